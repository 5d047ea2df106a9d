--- The match: who is in it, where they come back, what rockets hit, and who wins.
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
    local crowd = #Fighter:near(start, 15) + math.random()
    if crowd < least then
      best, least = start, crowd
    end
  end
  fighter.at, fighter.health, fighter.rockets = best, 100, 2
  mw.teleport(fighter)
end

--- Adds whatever the match lacks, so it can run again after a reload or a change of a setting.
local function set_up()
  for kind, places in pairs(Pickup:count() == 0 and level.PICKUPS or {}) do
    for _, at in ipairs(places) do
      Pickup:spawn { kind = kind, at = at }
    end
  end
  for number, name in ipairs(BOT_NAMES) do
    local bot = Fighter:first { owner = mw.none, name = name }
    if bot and number > mw.settings.bots then bot:despawn() end
    if not bot and number <= mw.settings.bots then respawn(Fighter:spawn { name = name }) end
  end
end

---@param winner arena.Fighter
local function end_round(winner)
  for fighter in Fighter:each() do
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

mw.on("load", set_up)
mw.on("setting", set_up)
mw.on("ready", function(player) respawn(Fighter:spawn { owner = player, name = player.name }) end)
mw.on("leave", function(player)
  for fighter in Fighter:each { owner = player } do
    fighter:despawn()
  end
end)

mw.on("tick", function(dt)
  for shot in Shot:each() do
    fly(shot, dt)
  end
  for fighter in Fighter:each() do
    if fighter.score >= mw.settings.winning_score then end_round(fighter) end
    if fighter.health == 0 and mw.now() >= fighter.ready_at then respawn(fighter) end
    if not fighter.owner then play_bot(fighter, dt) end
  end
end)
