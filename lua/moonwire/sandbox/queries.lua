--- An entity type's queries, their filters, and `mw.none`. The core answers them, from its indexes where it can. Only
--- conditions on tables, on `value` fields and on `id`, `key` and `exists` are tested here.
--- The trusted VM uses this module too, for the test harness.
local arguments = require "moonwire.sandbox.arguments"
local plain = require "moonwire.sys.plain"
local text = require "moonwire.text"
local world = require "moonwire.sys.world"

local MAX_LIST_LENGTH = 10000

local queries = {}

---@alias mw.TypeInfo {name: string, id: integer}

--- `mw.none` matches nil in a filter, since a table cannot hold nil itself.
local NONE = plain.sentinel "mw.none"
queries.NONE = NONE

--- The fields that every entity has outside its schema, and what each holds.
local BUILT_IN_FIELDS = { id = "an integer", key = "a string, an integer or mw.none", exists = "true or false" }

--- Where queries get their answers: the core's world, unless `queries.hide_all` has been called.
local source = world

--- Makes every query find nothing.
function queries.hide_all()
  local function empty() return {} end
  source = { all = empty, select = empty, near = empty, count = function() return 0 end, rank = function() end }
end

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
    if rawget(plain.thaw(wanted), key) == nil then return false end
  end
  return true
end

---@param entity table
---@param conditions table
---@return boolean
local function passes(entity, conditions)
  for field, wanted in pairs(conditions) do
    if not is_match(entity[field], wanted) then return false end
  end
  return true
end

--- Raises for an unknown field, and for a value of a kind that it never holds.
---@param info mw.TypeInfo
---@param field string
---@param wanted any
---@return boolean is_for_core whether the core can test it
local function check_condition(info, field, wanted)
  local expected = BUILT_IN_FIELDS[field]
  if not expected then return world.check_condition(info.id, field, wanted) end
  local fits = type(wanted) == "number" and math.tointeger(wanted) ~= nil
  if field == "key" then fits = fits or type(wanted) == "string" or wanted == NONE end
  if field == "exists" then fits = type(wanted) == "boolean" end
  if not fits then
    local given = type(wanted) == "number" and wanted or plain.type(wanted)
    text.fail("the filter can never match: %s.%s: expected %s, got %s", info.name, field, expected, given)
  end
  return false
end

--- Raises for a filter that is empty, or that no entity of the type could match.
---@param info mw.TypeInfo
---@param filter any
---@return table? filter one that the core can read
---@return table? others the conditions that the core ignores
local function check_filter(info, filter)
  if filter == nil then return nil end
  arguments.expect(filter, "table", "a filter")
  filter = plain.thaw(filter)
  if next(filter) == nil then
    error("the filter is empty, as { field = nil } is; write mw.none to match nil, or no filter to match all", 0)
  end
  local others
  for field, wanted in next, filter do
    arguments.expect(field, "string", "each key of a filter")
    if not check_condition(info, field, wanted) then
      others = others or {}
      others[field] = wanted
    end
  end
  return filter, others
end

--- Lists the entities that match.
---@param info mw.TypeInfo
---@param filter any
---@param limit integer?
---@param order string? the field to sort by, in place of the id
---@param is_descending boolean?
---@return table[]
local function find(info, filter, limit, order, is_descending)
  local checked, others = check_filter(info, filter)
  if not others then return source.select(info.id, checked, limit, order, is_descending) end
  local found = {}
  for _, entity in ipairs(source.select(info.id, checked, nil, order, is_descending)) do
    if #found == limit then break end
    if passes(entity, others) then found[#found + 1] = entity end
  end
  return found
end

---@param info mw.TypeInfo
---@param filter any
---@return table[] entities in the order of their ids
function queries.all(info, filter) return filter == nil and source.all(info.id) or find(info, filter) end

---@param info mw.TypeInfo
---@param filter any
---@return table?
function queries.first(info, filter) return find(info, filter, 1)[1] end

---@param info mw.TypeInfo
---@param filter any
---@return integer
function queries.count(info, filter)
  local checked, others = check_filter(info, filter)
  return others and #find(info, filter) or source.count(info.id, checked)
end

--- Raises for an unknown field. The core checks that it is one that has an order.
---@param info mw.TypeInfo
---@param field any
local function check_order(info, field)
  arguments.expect(field, "string", "the field to order by")
  if not BUILT_IN_FIELDS[field] then world.check_condition(info.id, field) end
end

---@param info mw.TypeInfo
---@param field any
---@param length any
---@param filter any
---@param is_descending boolean
---@return table[]
local function find_sorted(info, field, length, filter, is_descending)
  check_order(info, field)
  arguments.expect(length, "number", "the length of the list")
  local limit = math.tointeger(length)
  if not limit or limit < 0 or limit > MAX_LIST_LENGTH then
    text.fail("the length of the list must be a whole number from 0 to %d, not %s", MAX_LIST_LENGTH, length)
  end
  return find(info, filter, limit, field, is_descending)
end

---@param info mw.TypeInfo
---@param field any
---@param length any
---@param filter any
---@return table[]
function queries.top(info, field, length, filter) return find_sorted(info, field, length, filter, true) end

---@param info mw.TypeInfo
---@param field any
---@param length any
---@param filter any
---@return table[]
function queries.bottom(info, field, length, filter) return find_sorted(info, field, length, filter, false) end

---@param info mw.TypeInfo
---@param entity any
---@param field any
---@return integer?
function queries.rank(info, entity, field)
  arguments.expect(entity, "entity", "what is ranked")
  check_order(info, field)
  return (source.rank(info.id, entity, field))
end

---@param info mw.TypeInfo
---@param point any
---@param radius any
---@param ... any the room, if the script gave one. A nil that it gave stands for no room, as it does for mw.players
---@return table[]
function queries.near(info, point, radius, ...)
  local room = ...
  if select("#", ...) > 1 then error("Type:near takes at most 3 arguments", 0) end
  if room ~= nil and room ~= NONE then arguments.expect(room, "entity", "the room") end
  arguments.expect(point, "table", "the point")
  arguments.expect(radius, "number", "the radius")
  if radius < 0 or radius ~= radius then text.fail("the radius must be 0 or more, not %s", radius) end
  return source.near(info.id, radius, point.x, point.y, point.z, ...)
end

return queries
