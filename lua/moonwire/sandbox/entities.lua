--- Entity types: `mw.entity`, with its methods. Reading and writing an entity's fields is done in C.
local arguments = require "moonwire.sandbox.arguments"
local events = require "moonwire.sandbox.events"
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"
local queries = require "moonwire.sandbox.queries"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.text"
local trace = require "moonwire.sandbox.trace"
local world = require "moonwire.sys.world"

local entities = {}

--- The name and table id behind each type object. They are kept here so that the mod cannot change them.
---@type table<table, mw.TypeInfo>
local infos = {}
local by_id = {} ---@type table<integer, table>

--- Where entities are found: the core's world, unless `entities.hide_all` has been called.
local source = world
local find_bound = sync.bound

--- Makes every query find nothing. A preflight runs on a server that has entities, but the client's main script must
--- see what it would see on joining, which is none.
function entities.hide_all()
  local function nothing() end
  source = { get = nothing, observe = nothing, all = function() return {} end }
  find_bound = nothing
  queries.hide_all()
end

local Type = {}
local type_metatable = { __index = Type, __metatable = "entity type", __name = "entity type" }

---@param self any
---@return mw.TypeInfo
local function info_of(self)
  return infos[self]
    or text.fail("expected an entity type from mw.entity, as in Type:get(key), got %s", plain.type(self))
end

entities.info_of = info_of

function mod.mw.entity(name)
  local id = mod.declared("tables", name).id
  if not by_id[id] then
    by_id[id] = setmetatable({ name = name }, type_metatable)
    infos[by_id[id]] = { name = name, id = id }
  end
  return by_id[id]
end

function Type:get(key) return source.get(info_of(self).id, key) end

function mod.mw.bound(of, local_id) return find_bound(info_of(of).id, local_id) end

function mod.mw.bind(entity, local_id) sync.bind(entity, local_id) end

function mod.mw.local_id(entity) return sync.local_id(entity) end

function Type:spawn(fields, key)
  local entity = world.spawn(info_of(self).id, fields == nil and {} or fields, key)
  return entity
end

mod.mw.add, mod.mw.vec = world.add, plain.vector_constructor()

mod.mw.none = queries.NONE

function Type:each(filter)
  local all, index = queries.all(info_of(self), filter), 0
  return function()
    repeat
      index = index + 1
    until not all[index] or all[index].exists
    return all[index]
  end
end

function Type:count(filter) return queries.count(info_of(self), filter) end

function Type:first(filter) return queries.first(info_of(self), filter) end

function Type:top(field, length, filter) return queries.top(info_of(self), field, length, filter) end

function Type:bottom(field, length, filter) return queries.bottom(info_of(self), field, length, filter) end

function Type:rank(entity, field) return queries.rank(info_of(self), entity, field) end

function Type:near(point, radius, ...) return queries.near(info_of(self), point, radius, ...) end

function Type:on(change, fn)
  local info = info_of(self)
  if change ~= "spawn" and change ~= "change" and change ~= "despawn" then
    text.fail('an entity type has the events "spawn", "change" and "despawn", not "%s"', change)
  end
  source.observe(info.id, change)
  return events.listen(events.of_table(info.id, change), fn, info.name .. " " .. change)
end

arguments.make_strict(Type, "Type:")

--- The core reports a committed spawn, change or despawn in a table that this VM observes.
---@param id integer
---@param change string
---@param entity table
---@param field string?
---@param old any
function mod.entries.notice(id, change, entity, field, old)
  for _, own in pairs(mod.traced and mod.tables or {}) do
    if own.id == id then trace.change(change, entity, field) end
  end
  if id ~= mod.settings then return events.fire(events.of_table(id, change), entity, field, old) end
  if change == "change" then events.fire("setting", field) end
end

--- Fires `spawn` for every entity that already exists, so that a client's new generation can build its picture.
function entities.replay()
  for _, id in ipairs(text.sorted_keys(by_id)) do
    local event = events.of_table(id, "spawn")
    for _, entity in ipairs(events.has_listeners(event) and source.all(id) or {}) do
      events.fire(event, entity)
    end
  end
end

return entities
