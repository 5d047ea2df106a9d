--- The characters, and who plays whom.
local mw = require "moonwire"
local rules = require "shared.rules"

local Character, Round = mw.entity "Character", mw.entity "Round"

local FIRST_NAMES =
  { "Mara", "Idris", "Noor", "Tomas", "Yuki", "Oren", "Lucia", "Kofi", "Signe", "Ravi", "Wren", "Anouk" }
local LAST_NAMES = {
  "Voss",
  "Okafor",
  "Haddad",
  "Lindqvist",
  "Tanaka",
  "Pike",
  "Serrano",
  "Mensah",
  "Dahl",
  "Iyer",
  "Calloway",
  "Marais",
  "Quill",
}
local JOBS = { "captain", "engineer", "medic", "pilot", "mechanic", "cook", "gunner", "botanist" }
local SPARE = 3 -- members without a home or owner, so that there is always somebody to switch to

local crew = {}

---@class crewswap.Record what only the server knows about a player
---@field placed boolean?
---@field traitor boolean?
---@field switched_at number?

---@type table<Player, crewswap.Record>
local records = mw.keep "players"

---@param player Player
---@return crewswap.Record
function crew.record(player)
  records[player] = records[player] or {}
  return records[player]
end

function crew.forget_roles()
  for _, record in pairs(records) do
    record.traitor, record.switched_at = nil, nil
  end
end

---@param player Player
---@return crewswap.Character?
function crew.current(player) return Character:first { controller = player } end

---@param player Player
---@return crewswap.Character?
function crew.home(player) return Character:first { home = player } end

--- By full name, or by first name, last name or job, in any letter case.
---@param name string
---@param player Player? who may also name the job in their language
---@return crewswap.Character?
function crew.find(name, player)
  local wanted, partial = name:lower():gsub('"', ""), nil
  for character in Character:each() do
    local full = character.name:lower()
    if full == wanted then return character end
    local has_job = character.job == wanted or mw.translate(mw.t(character.job), player):lower() == wanted
    if not partial and (full:match "^%S+" == wanted or full:match "%S+$" == wanted or has_job) then
      partial = character
    end
  end
  return partial
end

---@param filter table
---@return crewswap.Character[]
function crew.list(filter)
  local found = {}
  for character in Character:each(filter) do
    found[#found + 1] = character
  end
  return found
end

--- Adds a member, if there is a berth. The two lists of names differ in length, so names repeat only after 156.
---@return crewswap.Character?
local function recruit()
  local count = Character:count { crew = true }
  if count >= mw.settings.berths then return nil end
  local name = FIRST_NAMES[count % #FIRST_NAMES + 1] .. " " .. LAST_NAMES[count % #LAST_NAMES + 1]
  return Character:spawn({ name = name, job = JOBS[count % #JOBS + 1], activity = "coming aboard" }, count + 1)
end

function crew.populate()
  for _ = 1, #JOBS do
    recruit()
  end
  Character:spawn({ name = "Biscuit", job = "cat", activity = "asleep", crew = false }, "cat")
end

--- Picks a player's home character: a spare member, or else a new one, or else the home of someone who is offline.
---@param player Player
local function assign_home(player)
  local spare, abandoned = {}, nil
  for _, character in ipairs(crew.list { crew = true, health = "fit" }) do
    if not character.controller and rules.unclaimed(character) then spare[#spare + 1] = character end
    if not character.controller and character.home and not character.home.online then
      abandoned = abandoned or character
    end
  end
  local recruited = #spare <= SPARE and recruit() or nil
  local home = spare[1] or recruited or abandoned
  if home then home.home = player end
end

--- Hands a character to a bot.
---@param character crewswap.Character?
function crew.release(character)
  if not character then return end
  character.controller, character.talking = nil, false
end

--- Puts a player in their home character, unless it is taken or unfit. This does not count as a switch, so it works
--- even when the setting `enabled` is off.
---@param player Player
---@return string? reason
---@return crewswap.Wording?
function crew.go_home(player)
  local home = crew.home(player)
  if not home then return "nohome", { key = "nohome" } end
  local reason, wording = rules.target_denial(home, player, mw.settings)
  if not reason then home.controller = player end
  return reason, wording
end

---@param player Player
function crew.place(player)
  if not crew.home(player) then assign_home(player) end
  crew.go_home(player)
  crew.record(player).placed = true
end

--- The one way to switch, for a click and for /swap.
---@param player Player
---@param target crewswap.Character?
---@return string? reason
---@return crewswap.Wording?
function crew.swap(player, target)
  local record, current, status = crew.record(player), crew.current(player), player:status()
  local reason, wording = rules.denial({
    player = player,
    active = status ~= "stale" and status ~= "broken",
    round = Round:get("round").running,
    placed = record.placed == true,
    home = crew.home(player),
    current = current,
    traitor = record.traitor == true,
    switched_at = record.switched_at,
    now = mw.now(),
  }, target, mw.settings)
  if reason or not target then return reason, wording end

  crew.release(current)
  target.controller = player
  if mw.settings.pool == "own" and rules.unclaimed(target) then target.owner = player end
  record.switched_at = mw.now()
  mw.refresh(player)
end

return crew
