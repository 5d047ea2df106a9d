--- Life aboard: bots go about their jobs, and now and then somebody is hurt or stops to talk.
local crew = require "server.crew"
local mw = require "moonwire"

local Character, Round = mw.entity "Character", mw.entity "Round"

local STEP_S, RECOVERY_S, CONVERSATION_S = 2, 15, 6
local INJURY_ODDS, CONVERSATION_ODDS = 1 / 20, 1 / 12

local WORK = {
  captain = { "reading the charts", "writing the log", "pacing the bridge" },
  engineer = { "tuning the reactor", "tracing a fault", "rewiring a panel" },
  medic = { "counting bandages", "doing the rounds", "mixing a tonic" },
  pilot = { "holding the course", "watching the sonar", "trimming the tanks" },
  mechanic = { "patching a leak", "greasing a pump", "looking for a wrench" },
  cook = { "stirring the soup", "peeling potatoes", "baking bread" },
  gunner = { "loading shells", "polishing the sights", "on watch" },
  botanist = { "watering the ferns", "pruning tomatoes", "testing the soil" },
  cat = { "asleep", "in the galley", "hunting a bolt" },
}

local simulation = {}

---@generic T
---@param list T[]
---@return T
local function pick(list) return list[math.random(math.max(1, #list))] end

--- A character who dies loses their player. One who is unconscious keeps theirs, who may switch away.
---@param character crewswap.Character
---@param health "fit"|"unconscious"|"dead"
function simulation.set_health(character, health)
  character.health, character.talking = health, false
  if health == "dead" then crew.release(character) end
  mw.schedule("recover", character, nil)
end

---@param character crewswap.Character
function simulation.start_talking(character)
  character.talking = true
  mw.schedule("hush", character, CONVERSATION_S)
end

mw.on("recover", function(character) character.health = "fit" end)
mw.on("hush", function(character) character.talking = false end)

--- Only a bot that is nobody's home gets hurt, so chance never costs a player their place.
local function mishaps()
  local victim = pick(crew.list { crew = true, health = "fit" })
  if victim and not victim.controller and not victim.home and math.random() < INJURY_ODDS then
    simulation.set_health(victim, "unconscious")
    mw.schedule("recover", victim, RECOVERY_S)
  end
  local idle = crew.list { crew = true, health = "fit", talking = false }
  if #idle >= 2 and math.random() < CONVERSATION_ODDS then
    simulation.start_talking(table.remove(idle, math.random(#idle)))
    simulation.start_talking(pick(idle))
  end
end

function simulation.give_work()
  for character in Character:each() do
    character.activity = pick(WORK[character.job])
  end
end

mw.every(STEP_S, function()
  if not Round:get("round").running then return end
  local worker = pick(crew.list { health = "fit" })
  if worker and not worker.controller then worker.activity = pick(WORK[worker.job]) end
  if mw.settings.simulate then mishaps() end
end)

return simulation
