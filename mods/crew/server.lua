--- Lets players claim places on an entity, such as the seats of a vehicle. Another mod offers the places, and guards
--- the entity's controls with `by crew(field)`.
local mw = require "moonwire"

local Crew = mw.entity "Crew"

mw.wording { unknown = "There is no place for a crew there.", full = "That crew is full." }

---@param target Entity?
---@return crew.Crew?
local function crew_of(target) return target and Crew:get(target.id) end

---@param crew crew.Crew?
---@param player Player
---@return integer? place
local function place_in(crew, player)
  for place, member in ipairs(crew and crew.members or {}) do
    if member == player then return place end
  end
end

---@param player Player
---@param target Entity?
---@return Denial?
local function claim(player, target)
  local crew = crew_of(target)
  if not crew then return mw.deny "unknown" end
  if place_in(crew, player) then return nil end
  if #crew.members >= crew.capacity then return mw.deny "full" end
  local members = mw.copy(crew.members)
  members[#members + 1] = player
  crew.members = members
  if not player.online then mw.schedule("expire", player, mw.settings.hold) end
  mw.emit("claimed", player, target)
end

---@param player Player
---@param target Entity?
---@return Denial?
local function release(player, target)
  local crew = crew_of(target)
  if not crew then return mw.deny "unknown" end
  local place = place_in(crew, player)
  if not place then return nil end
  local members = mw.copy(crew.members)
  table.remove(members, place)
  crew.members = members
  mw.emit("released", player, target)
end

---@param player Player
---@return Entity[]
local function claims_of(player)
  local targets = {}
  for crew in Crew:each() do
    if place_in(crew, player) then targets[#targets + 1] = crew.parent end
  end
  return targets
end

---@param player Player
local function release_all(player)
  for _, target in ipairs(claims_of(player)) do
    release(player, target)
  end
end

mw.guard("crew", function(player, ...)
  assert(select("#", ...) == 1, 'write "by crew(field)", naming the field that holds the entity')
  return place_in(crew_of(...), player) ~= nil
end)
mw.handle("claim", function(player, msg) return claim(player, msg.target) end)
mw.handle("release", function(player, msg) return release(player, msg.target) end)

mw.on("leave", function(player, why)
  if why == "kicked" or why == "banned" then
    release_all(player)
  else
    mw.schedule("expire", player, mw.settings.hold)
  end
end)
mw.on("join", function(player) mw.schedule("expire", player, nil) end)
mw.on("expire", release_all)

mw.export {
  --- Gives an entity places, or changes their number. If there are now fewer, those who already have one keep it.
  ---@param target Entity
  ---@param capacity integer
  offer = function(target, capacity)
    assert(target, "crew.offer takes the entity, and how many places it has")
    local crew = crew_of(target) or Crew:spawn({ parent = target }, target.id)
    crew.capacity = capacity
  end,
  ---@param target Entity
  members = function(target) return (crew_of(target) or { members = {} }).members end,
  claims = claims_of,
  claim = claim,
  release = release,
}
