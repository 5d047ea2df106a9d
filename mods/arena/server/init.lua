--- The match: who is in it, where they come back, what rockets hit, and who wins.
--- With the lobby, each match has a room. Without it there is one match, whose `room` is nil.
local level = require "shared.level"
local mw = require "moonwire"
local play_bot = require "server.bot"
local rules = require "shared.rules"

local Fighter, Shot, Pickup = mw.entity "Fighter", mw.entity "Shot", mw.entity "Pickup"

local BOT_NAMES, FADE_S = { "Burr", "Cog", "Dowel", "Ferrule", "Gimbal", "Hasp", "Pawl", "Shim" }, 0.15

--- Puts a fighter at the start that has the fewest others near it.
---@param fighter arena.Fighter
local function respawn(fighter)
  local best, least = level.STARTS[1], math.huge
  for _, start in ipairs(level.STARTS) do
    local crowd = #Fighter:near(start, 15, fighter.room) + math.random()
    if crowd < least then
      best, least = start, crowd
    end
  end
  fighter.at, fighter.health, fighter.rockets = best, 100, 2
  mw.teleport(fighter)
end

---@param room Entity?
---@param player Player
local function enter(room, player)
  if Fighter:first { room = room or mw.none, owner = player } then return end
  respawn(Fighter:spawn { room = room, owner = player, name = player.name })
end

---@param player Player
local function leave(player)
  for fighter in Fighter:each { owner = player } do
    fighter:despawn()
  end
end

--- Adds whatever the match lacks, so it can run again after a reload or a change of a setting.
---@param room Entity?
---@param bots integer
local function set_up(room, bots)
  for kind, places in pairs(Pickup:count { room = room or mw.none } == 0 and level.PICKUPS or {}) do
    for _, at in ipairs(places) do
      Pickup:spawn { room = room, kind = kind, at = at }
    end
  end
  for number, name in ipairs(BOT_NAMES) do
    local bot = Fighter:first { room = room or mw.none, owner = mw.none, name = name }
    if bot and number > bots then bot:despawn() end
    if not bot and number <= bots then respawn(Fighter:spawn { room = room, name = name }) end
  end
end

---@param winner arena.Fighter
local function end_round(winner)
  for fighter in Fighter:each { room = winner.room or mw.none } do
    if fighter.owner then fighter.owner:tell(mw.t("won", { who = winner.name }), "yellow") end
    fighter.score = 0
    respawn(fighter)
  end
end

---@param shot arena.Shot
---@param dt number
local function fly(shot, dt)
  if shot.weapon == "rocket" and shot.checked < shot.range then
    rules.strike(shot, rules.find_victim(shot, shot.checked, rules.flown(shot)))
    shot.checked = rules.flown(shot)
  else
    shot.faded = shot.faded + dt
    if shot.faded > FADE_S then shot:despawn() end
  end
end

---@param room Entity?
---@param dt number
---@return arena.Fighter? winner if the round has ended
local function step(room, dt)
  local here, winner = { room = room or mw.none }, nil
  for shot in Shot:each(here) do
    fly(shot, dt)
  end
  for fighter in Fighter:each(here) do
    if fighter.score >= mw.settings.winning_score then
      winner = fighter
      end_round(fighter)
    end
    if fighter.health == 0 and mw.now() >= fighter.ready_at then respawn(fighter) end
    if not fighter.owner then play_bot(fighter, dt) end
  end
  return winner
end

if mw.import "lobby" then return require "server.matches"(set_up, enter, leave, step) end

mw.on("load", function()
  set_up(nil, mw.settings.bots)
  for _, player in ipairs(mw.players()) do
    if player:status() == "ready" then enter(nil, player) end
  end
end)
mw.on("setting", function() set_up(nil, mw.settings.bots) end)
mw.on("ready", function(player) enter(nil, player) end)
mw.on("leave", leave)
mw.on("tick", function(dt) step(nil, dt) end)
