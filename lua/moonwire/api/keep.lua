--- What a mod carries from one generation to the next: kept tables and schedules.
local events = require "moonwire.api.events"
local mod = require "moonwire.api.mod"
local sys = require "moonwire.sys"
local tasks = require "moonwire.api.tasks"
local text = require "moonwire.text"
local timers = require "moonwire.api.timers"

local LOST = "a kept table cannot be carried over: %s. Keep it under a new name to start afresh"

local keep = {}

--- Those that this generation has not asked for stay encoded, so that a rollback still finds them.
local carried = {} ---@type table<string, {data: string?, problem: string?, told: boolean?}>
local kept = {} ---@type table<string, table>
local schedules = {} ---@type table<string, table<any, mw.Timer|{value: string}>>

function mod.mw.keep(name, initial)
  mod.expect(name, "string", "mw.keep's name")
  if initial ~= nil then mod.expect(initial, "table", "mw.keep's initial value") end
  local before = carried[name]
  if before and before.problem then text.fail(LOST, before.problem) end
  kept[name] = kept[name] or before and sys.decode(before.data) or initial or {}
  carried[name] = nil
  return kept[name]
end

--- A table that no script asked for while loading cannot fail the reload, since that is how to be rid of it.
---@param warnings string[]
function keep.warn(warnings)
  for _, name in ipairs(text.sorted_keys(carried)) do
    local before = carried[name]
    if before.problem and not before.told then warnings[#warnings + 1] = LOST:format(before.problem) end
    before.told = true
  end
end

---@param name string
---@param key any
---@param due number? nil cancels
---@param value string encoded
local function set_schedule(name, key, due, value)
  schedules[name] = schedules[name] or {}
  local named = schedules[name]
  if named[key] then timers.remove(named[key]) end
  named[key] = due and { value = value }
  if not due then return end
  named[key].fn = function()
    named[key] = nil
    if not events.has_listeners(name) then
      mod.node("log", "warn", ('schedule "%s" fired, but nothing listens for it'):format(name))
    end
    events.fire(name, key, sys.decode(value))
  end
  timers.add(named[key], due)
end

local KEY_TYPES = { string = true, number = true, boolean = true, entity = true, player = true }

function mod.server.schedule(name, key, seconds, value)
  mod.expect(name, "string", "mw.schedule's name")
  events.refuse_built_in(name, "a schedule")
  if not KEY_TYPES[sys.type(key)] or key ~= key then
    text.fail("mw.schedule's key must be a string, number, entity or player, not %s", sys.type(key))
  end
  local due, encoded =
    (seconds ~= nil or value ~= nil) and tasks.due_in(seconds, "mw.schedule"), sys.encode("value", value)
  sys.defer(function() set_schedule(name, key, due, encoded) end)
end

mod.carry("tables", function()
  local tables = {}
  for name, before in pairs(carried) do
    tables[name] = before
  end
  for name, value in pairs(kept) do
    local ok, data = pcall(sys.encode, name, value)
    tables[name] = ok and { data = data } or { problem = data }
  end
  return tables
end, function(tables) carried = tables end)

mod.carry("schedules", function()
  local due = {}
  for name, named in pairs(schedules) do
    for key, timer in pairs(named) do
      due[#due + 1] = { name = name, key = key, due = timer.due, value = timer.value, serial = timer.serial }
    end
  end
  table.sort(due, function(a, b) return a.serial < b.serial end)
  return due
end, function(due)
  for _, schedule in ipairs(due) do
    set_schedule(schedule.name, schedule.key, schedule.due, schedule.value)
  end
end)

function mod.mw.copy(value) return (sys.decode(sys.encode("mw.copy's argument", value))) end

return keep
