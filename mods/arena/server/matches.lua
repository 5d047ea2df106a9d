--- Plays many matches at once, each in a room that the lobby has filled.
local mw = require "moonwire"

local MODES = {
  brawl = { title = mw.t "brawl", teams = { 4 }, min = 1, backfill = true },
  duel = { title = mw.t "duel", teams = { 1, 1 } },
}

return function(set_up, enter, leave, step)
  local lobby, Match = assert(mw.import "lobby"), mw.entity "lobby.Match"
  local function furnish(room) set_up(room, room.mode == "brawl" and mw.settings.bots or 0) end

  --- A task is a transaction with a time budget of its own, so no match can spoil another.
  local function in_each_match(fn)
    for room in Match:each { game = mw.name, phase = "playing" } do
      mw.task(function() fn(room) end)
    end
  end

  mw.on("load", function()
    lobby.offer(mw.name, MODES)
    -- The lobby may be new. What is left of the one match would then be seen from every room.
    for _, name in ipairs { "Fighter", "Shot", "Pickup" } do
      for entity in mw.entity(name):each { room = mw.none } do
        entity:despawn()
      end
    end
  end)

  mw.on("setting", function() in_each_match(furnish) end)
  mw.on("lobby.started", function(room)
    if room.game == mw.name then furnish(room) end
  end)
  mw.on("lobby.entered", function(room, player, team)
    if room.game == mw.name and team then enter(room, player) end
  end)
  mw.on("lobby.left", function(_, player) leave(player) end)

  mw.on("tick", function(dt)
    in_each_match(function(room)
      local winner = step(room, dt)
      if winner then lobby.finish(room, winner.owner) end
    end)
  end)
end
