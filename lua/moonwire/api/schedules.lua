--- `mw.schedule`: timers that outlast reloads and restarts. The trusted VM keeps them, in store/schedules.lua.
local events = require "moonwire.api.events"
local mod = require "moonwire.api.mod"
local sys = require "moonwire.sys"
local tasks = require "moonwire.api.tasks"
local text = require "moonwire.text"

local KEY_TYPES = { string = true, number = true, boolean = true, entity = true, player = true }

--- A schedule whose listener is switched off is not lost, but put off by this long.
local RETRY_S = 5

---@param key any
---@return boolean
local function is_transient(key) return sys.type(key) == "entity" and not sys.is_saved(key) end

function mod.server.schedule(name, key, seconds, value)
  mod.expect(name, "string", "mw.schedule's name")
  events.refuse_built_in(name, "a schedule")
  if not KEY_TYPES[sys.type(key)] or key ~= key then
    text.fail("mw.schedule's key must be a string, number, entity or player, not %s", sys.type(key))
  end
  local encoded_key = sys.encode("key", math.type(key) and math.tointeger(key) or key)
  if seconds == nil and value == nil then
    return sys.defer(function() mod.node("schedule", "cancel", name, encoded_key) end)
  end
  local due, encoded = tasks.due_in(seconds, "mw.schedule"), sys.encode("value", value)
  local transient = is_transient(key)
  mod.node("schedule", "require_room", name, encoded_key, #encoded)
  sys.defer(function() mod.node("schedule", "set", name, encoded_key, encoded, due, transient) end)
end

---@param name string
---@param key string encoded
---@param value string encoded
---@param actor integer
function mod.entries.schedule(name, key, value, actor)
  if not events.has_listeners(name) then
    mod.node("log", "warn", ('schedule "%s" fired, but nothing listens for it'):format(name))
  end
  sys.act_for(actor)
  if events.is_switched_off(name) then
    return mod.node("schedule", "set", name, key, value, sys.now() + RETRY_S, is_transient(sys.decode(key)))
  end
  events.fire(name, sys.decode(key), sys.decode(value))
end
