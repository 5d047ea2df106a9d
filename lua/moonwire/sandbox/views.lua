--- `mw.view`: computes a `viewer` field separately for each player who sees the entity.
local budget = require "moonwire.sys.budget"
local callback = require "moonwire.sandbox.callback"
local denials = require "moonwire.sandbox.denials"
local entities = require "moonwire.sandbox.entities"
local mod = require "moonwire.sandbox.mod"
local overruns = require "moonwire.sandbox.overruns"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

local views = {}

local functions = {} ---@type table<integer, table<string, function>> by table id and field

function mod.server.view(of, field, fn)
  local info = entities.info_of(of)
  mod.expect(fn, "function", "mw.view's function")
  local own = mod.tables[info.name]
  if not own or own.fields[field] ~= "viewer" then
    text.fail('%s has no viewer field "%s" in this mod', info.name, field)
  end
  functions[info.id] = functions[info.id] or {}
  if functions[info.id][field] then text.fail("%s.%s already has a view", info.name, field) end
  transaction.assign(functions[info.id], field, fn)
end

--- Warns of each viewer field that has no view.
---@param warnings string[]
function views.warn(warnings)
  for _, name in ipairs(text.sorted_keys(mod.tables)) do
    local info = mod.tables[name]
    for _, field in ipairs(text.sorted_keys(info.fields)) do
      if info.fields[field] == "viewer" and not (functions[info.id] or {})[field] then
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
  if denials.among(...) then error("a view cannot deny; return nil for the field's default", 0) end
  accept(context, (...))
end

local function compute(fn, entity, player, accept, context) take_result(accept, context, fn(entity, player)) end

--- The core asks for one player's value of a viewer field, and takes it through `accept`. If the view returns nothing
--- or raises, the field has its default.
---@param id integer
---@param field string
---@param entity table
---@param player table
---@param accept fun(context: lightuserdata, value: any)
---@param context lightuserdata
function mod.entries.view(id, field, entity, player, accept, context)
  local fn = functions[id] and functions[id][field]
  if not fn or overruns.is_off(fn) then return end
  local label = "the view of " .. field
  local ok, problem, code = budget.metered(label, fn, 1, callback.explain, compute, fn, entity, player, accept, context)
  if not ok then callback.report(label, callback.blame(label, fn, problem, code)) end
end

return views
