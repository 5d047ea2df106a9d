--- Finds a replay's counterpart of an entity that a recorded message names.
---
--- An entity of the opening has the same id in both. A later one need not, since the rules may spawn other things, or
--- at other times. Its counterpart has the same key; or else was spawned at the same place among its type in the same
--- tick; or else is the newest of its type that the recording has nothing to match, as when a timer runs out of step.
local plain = require "moonwire.sys.plain"
local world = require "moonwire.sys.world"

--- No entity has this id.
local NOTHING = 1 << 62

local MAX_SEARCHED = 1000

---@class mw.Spawn
---@field table integer
---@field moment string its table, its tick, and its place among those that share both
---@field key any
---@field id integer

---@class mw.SpawnList
---@field by_moment table<string, mw.Spawn>
---@field by_id table<integer, mw.Spawn>
---@field by_table table<integer, mw.Spawn[]>
---@field counts table<string, integer> by table and tick

---@class mw.Counterparts
---@field last_id integer
---@field recorded mw.SpawnList
---@field replayed mw.SpawnList
---@field found table<integer, integer> by the recorded id
---@field taken table<integer, true> by the replay's id
local Counterparts = {}
Counterparts.__index = Counterparts

---@return mw.SpawnList
local function new_list() return { by_moment = {}, by_id = {}, by_table = {}, counts = {} } end

---@param last_id integer of the opening
---@return mw.Counterparts
function Counterparts.new(last_id)
  local self = { last_id = last_id, recorded = new_list(), replayed = new_list(), found = {}, taken = {} }
  return setmetatable(self, Counterparts)
end

---@param side "recorded"|"replayed"
---@param tick integer
---@param table_id integer
---@param id integer
---@param key string encoded
function Counterparts:add(side, tick, table_id, id, key)
  local list, group = self[side], table_id .. " " .. tick
  list.counts[group], list.by_table[table_id] = (list.counts[group] or 0) + 1, list.by_table[table_id] or {}
  local spawn = { table = table_id, moment = group .. " " .. list.counts[group], key = (plain.decode(key)), id = id }
  list.by_moment[spawn.moment], list.by_id[id] = spawn, spawn
  table.insert(list.by_table[table_id], spawn)
end

---@param self mw.Counterparts
---@param spawn mw.Spawn
---@return integer? id
local function match(self, spawn)
  local simultaneous = self.replayed.by_moment[spawn.moment]
  if simultaneous then return simultaneous.id end
  local others = self.replayed.by_table[spawn.table] or {}
  for index = #others, math.max(1, #others - MAX_SEARCHED), -1 do
    local other = others[index]
    local is_free = not self.recorded.by_moment[other.moment] and not self.taken[other.id]
    if is_free and world.entity(other.id).exists then return other.id end
  end
end

---@param entity any as the recording names it
---@return any entity which need not exist
function Counterparts:find(entity)
  local spawn = self.recorded.by_id[entity.id]
  if not spawn then return entity end
  if spawn.key ~= nil then return world.get(spawn.table, spawn.key) or world.entity(NOTHING) end
  local id = self.found[spawn.id] or match(self, spawn)
  if id then
    self.found[spawn.id], self.taken[id] = id, true
  end
  return world.entity(id or NOTHING)
end

--- Replaces every entity in a message's fields by its counterpart.
---@param fields table
---@return table fields
function Counterparts:translate(fields)
  for key, value in pairs(fields) do
    local kind = plain.type(value)
    if kind == "entity" then fields[key] = self:find(value) end
    if kind == "table" then self:translate(value) end
  end
  return fields
end

--- Names an entity in a way that does not depend on the order of a replay's spawns.
---@param entity any
---@return string
function Counterparts:name(entity)
  if entity.key ~= nil then return ("the entity %q"):format(entity.key) end
  return entity.id > self.last_id and "a new entity" or "#" .. entity.id
end

return Counterparts
