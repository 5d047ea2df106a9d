--- Entity types, their listeners and views, and settings. An entity's own fields are in C.
local arguments = require "moonwire.sandbox.arguments"
local budget = require "moonwire.sys.budget"
local callback = require "moonwire.sandbox.callback"
local events = require "moonwire.sandbox.events"
local filters = require "moonwire.sandbox.filters"
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.shared.text"
local trace = require "moonwire.sandbox.trace"
local transaction = require "moonwire.sys.transaction"
local world = require "moonwire.sys.world"

local entities = {}

--- What is behind each type that the mod holds, out of its reach.
---@type table<table, {name: string, id: integer}>
local infos = {}
local by_id = {} ---@type table<integer, table>
local views = {} ---@type table<integer, table<string, function>>

local Type = {}
local type_metatable = { __index = Type, __metatable = "entity type", __name = "entity type" }

---@param self any
---@return {name: string, id: integer}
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

function Type:get(key) return world.get(info_of(self).id, key) end

function mod.mw.bound(of, local_id) return sync.bound(info_of(of).id, local_id) end

function Type:count(filter)
  local info = info_of(self)
  return filter == nil and world.count(info.id) or #filters.select(info, filter)
end

function Type:spawn(fields, key)
  local entity = world.spawn(info_of(self).id, fields == nil and {} or fields, key)
  return entity
end

mod.server.add = world.add

function Type:each(filter)
  local info = info_of(self)
  local all, index = filter == nil and world.all(info.id) or filters.select(info, filter), 0
  return function()
    repeat
      index = index + 1
    until not all[index] or all[index].exists
    return all[index]
  end
end

function Type:on(change, fn)
  local info = info_of(self)
  if change ~= "spawn" and change ~= "change" and change ~= "despawn" then
    text.fail('an entity type has the events "spawn", "change" and "despawn", not "%s"', change)
  end
  world.observe(info.id)
  return events.listen(events.of_table(info.id, change), fn, info.name .. " " .. change)
end

arguments.make_strict(Type, "Type:")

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

--- Tells a client's new generation of every entity that is already there.
function entities.replay()
  for _, id in ipairs(text.sorted_keys(by_id)) do
    local event = events.of_table(id, "spawn")
    for _, entity in ipairs(events.has_listeners(event) and world.all(id) or {}) do
      events.fire(event, entity)
    end
  end
end

function mod.server.view(of, field, fn)
  local info = info_of(of)
  mod.expect(fn, "function", "mw.view's function")
  local own = mod.tables[info.name]
  if not own or own.fields[field] ~= "viewer" then
    text.fail('%s has no viewer field "%s" in this mod', info.name, field)
  end
  views[info.id] = views[info.id] or {}
  if views[info.id][field] then text.fail("%s.%s already has a view", info.name, field) end
  transaction.assign(views[info.id], field, fn)
end

---@param warnings string[]
function entities.warn(warnings)
  for _, name in ipairs(text.sorted_keys(mod.tables)) do
    local info = mod.tables[name]
    for _, field in ipairs(text.sorted_keys(info.fields)) do
      if info.fields[field] == "viewer" and not (views[info.id] or {})[field] then
        warnings[#warnings + 1] = ("%s: the viewer field %s.%s has no mw.view"):format(info.places[field], name, field)
      end
    end
  end
end

function mod.server.refresh(player)
  if player ~= nil then mod.expect(player, "player", "mw.refresh's argument") end
  transaction.defer(function() sync.refresh(mod.slot, player) end)
end

local function take_result(accept, context, ...)
  if callback.denial_in(...) then error("a view cannot deny; return nil for the field's default", 0) end
  accept(context, (...))
end

local function compute(fn, entity, player, accept, context) take_result(accept, context, fn(entity, player)) end

--- Without a result, or after an error, the field takes its default.
---@param id integer
---@param field string
---@param entity table
---@param player table
---@param accept fun(context: lightuserdata, value: any)
---@param context lightuserdata
function mod.entries.view(id, field, entity, player, accept, context)
  local fn = views[id] and views[id][field]
  if not fn or callback.is_off(fn) then return end
  local label = "the view of " .. field
  local ok, problem, code = budget.metered(label, 1, callback.explain, compute, fn, entity, player, accept, context)
  if not ok then callback.report(label, callback.blame(label, fn, problem, code)) end
end

---@param name any
---@return integer
local function settings_table(name)
  return mod.settings or text.fail('there is no setting "%s": a client-only mod has no schema', name)
end

---@return table<string, any>
function entities.all_settings()
  local all = {}
  for _, name in ipairs(mod.setting_names) do
    all[name] = mod.mw.settings[name]
  end
  return all
end

--- Until a client has the server's values, it reads the defaults.
mod.mw.settings = setmetatable({}, {
  __metatable = "settings",
  __index = function(_, name)
    local id = settings_table(name)
    local default, row = world.default(id, name), world.get(id, 0)
    if row then return row[name] end
    return default
  end,
  __newindex = function(_, name, value)
    if mod.side == "client" then error("only the server changes settings; send a request", 0) end
    world.get(settings_table(name), 0)[name] = value
  end,
})

return entities
