--- `mw.schedule`: timers that outlast reloads and restarts. The trusted VM keeps them, in node/store/schedules.lua.
local events = require "moonwire.sandbox.events"
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"
local tasks = require "moonwire.sandbox.tasks"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local transaction = require "moonwire.sys.transaction"
local world = require "moonwire.sys.world"

local KEY_TYPES = { string = true, number = true, boolean = true, entity = true, player = true }

--- A schedule whose listener is switched off is not lost, but put off by this long.
local RETRY_S = 5

--- Whether the key is an entity that is not saved, in which case the schedule ends with it at a restart.
---@param key any
---@return boolean
local function is_transient(key) return plain.type(key) == "entity" and not world.is_saved(key) end

function mod.server.schedule(name, key, seconds, value)
  mod.expect(name, "string", "mw.schedule's name")
  events.refuse_built_in(name, "a schedule")
  if not KEY_TYPES[plain.type(key)] or key ~= key then
    text.fail("mw.schedule's key must be a string, number, entity or player, not %s", plain.type(key))
  end
  local encoded_key = plain.encode("key", math.type(key) and math.tointeger(key) or key)
  if seconds == nil then
    mod.node("schedule", "prepare", name, encoded_key)
    return transaction.defer(function() mod.node("schedule", "cancel", name, encoded_key) end)
  end
  local due, encoded = tasks.due_in(seconds, "mw.schedule"), plain.encode("value", value)
  local transient = is_transient(key)
  mod.node("schedule", "prepare", name, encoded_key, #encoded)
  transaction.defer(function() mod.node("schedule", "set", name, encoded_key, encoded, due, transient) end)
end

--- A schedule has come due.
---@param name string
---@param key string encoded
---@param value string encoded
---@param actor integer
function mod.entries.schedule(name, key, value, actor)
  if not events.has_listeners(name) then
    mod.node("log", "warn", ('schedule "%s" fired, but nothing listens for it'):format(name))
  end
  transaction.act_for(actor)
  if events.is_switched_off(name) then
    return mod.node("schedule", "set", name, key, value, time.now() + RETRY_S, is_transient(plain.decode(key)))
  end
  events.fire(name, plain.decode(key), plain.decode(value))
end
