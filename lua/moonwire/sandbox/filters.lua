--- The filters of `Type:each` and `Type:count`, and `mw.none`.
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"
local text = require "moonwire.text"
local world = require "moonwire.sys.world"

local filters = {}

--- `mw.none` matches nil in a filter, since a table cannot hold nil itself.
local NONE = plain.sentinel "mw.none"
mod.mw.none = NONE

local BUILT_IN_FIELDS = { id = true, key = true, exists = true }

--- Whether a field holds what the filter asks for. Vectors, lists and records are compared by their contents.
---@param value any
---@param wanted any
---@return boolean
local function is_match(value, wanted)
  if wanted == NONE then return value == nil end
  if type(value) ~= "table" or type(wanted) ~= "table" then return value == wanted end
  for key, part in pairs(wanted) do
    if not is_match(value[key], part) then return false end
  end
  for key in pairs(value) do
    if wanted[key] == nil then return false end
  end
  return true
end

---@param entity table
---@param filter table
---@return boolean
local function passes(entity, filter)
  for field, wanted in pairs(filter) do
    if not is_match(entity[field], wanted) then return false end
  end
  return true
end

--- Raises for an unknown field, and for a value of a type that it cannot hold.
---@param info {name: string, id: integer}
---@param field string
---@param wanted any
local function check_condition(info, field, wanted)
  local expected, can_be_nil = world.field_type(info.id, field)
  local given = wanted == NONE and "nil" or plain.type(wanted)
  if (expected or given) == given or (given == "nil" and can_be_nil) then return end
  text.fail("the filter can never match: %s.%s holds the type %s, not %s", info.name, field, expected, given)
end

--- Raises for a filter that is empty, or that no entity of the type could match.
---@param info {name: string, id: integer}
---@param filter any
function filters.check(info, filter)
  mod.expect(filter, "table", "a filter")
  if next(plain.thaw(filter)) == nil then
    error("the filter is empty, as { field = nil } is; write mw.none to match nil, or no filter to match all", 0)
  end
  for field, wanted in pairs(filter) do
    mod.expect(field, "string", "each key of a filter")
    if not BUILT_IN_FIELDS[field] then check_condition(info, field, wanted) end
  end
end

---@param entities table[]
---@param filter table one that `filters.check` accepts
---@return table[] matching in the same order
function filters.select(entities, filter)
  local selected = {}
  for _, entity in ipairs(entities) do
    if passes(entity, filter) then selected[#selected + 1] = entity end
  end
  return selected
end

return filters
