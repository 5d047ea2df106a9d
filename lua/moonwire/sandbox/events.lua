--- Listeners: `mw.on`, and the lists behind an entity type's `:on`.
local callback = require "moonwire.sandbox.callback"
local mod = require "moonwire.sandbox.mod"
local overruns = require "moonwire.sandbox.overruns"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local transaction = require "moonwire.sys.transaction"

local MAX_LISTENERS = 1000
local BUILT_IN = text.word_set [[
  load tick setting join leave ready denied resync saved restored save_failed migrated mod_unloaded stop forgotten
  listener_failed
]]

--- Events that a mod cannot name, such as those behind `Type:on`, have names that start with this.
local INTERNAL = "\0"

local events = { PEER_READY = INTERNAL .. "peer ready", SPEAKING = INTERNAL .. "speaking" }

--- The listeners of each event. A list is replaced and never changed, so that a running listener may add or remove
--- others.
---@type table<string, {fn: function?, label: string, dependency: integer?}[]>
local listeners = {}

--- Both adding the listener and removing it are undone with their transaction.
---@param event string
---@param fn function
---@param label string? what an error calls it, if not the event's name
---@return fun() remove
function events.listen(event, fn, label)
  mod.expect(fn, "function", "the listener")
  local listener, old = { fn = fn, label = ('on "%s"'):format(label or event) }, listeners[event] or {}
  if #old == MAX_LISTENERS then text.fail("an event has at most %d listeners", MAX_LISTENERS) end
  local new = table.move(old, 1, #old, 1, {})
  new[#new + 1] = listener
  transaction.assign(listeners, event, new)
  if event == "tick" then time.end_idle() end
  return function()
    local remaining = {}
    for _, other in ipairs(listeners[event] or {}) do
      if other ~= listener then remaining[#remaining + 1] = other end
    end
    transaction.assign(listener, "fn", nil)
    transaction.assign(listeners, event, remaining[1] and remaining)
  end
end

--- Raises for a name that is one of Moonwire's own events, so that a mod cannot fire one.
---@param name string
---@param what string
function events.refuse_built_in(name, what)
  if BUILT_IN[name] or name:sub(1, 1) == INTERNAL then
    text.fail('"%s" is a built-in event, so it cannot name %s', name, what)
  end
end

--- The name under which an entity type's listeners are kept.
---@param id integer
---@param change string
---@return string
function events.of_table(id, change) return INTERNAL .. change .. id end

--- The name under which the vetoes of a proposal are kept.
---@param proposal string
---@return string
function events.of_proposal(proposal) return INTERNAL .. "veto " .. proposal end

--- An event's listeners, in the order in which they were added. One that has since been removed has no `fn`.
---@param event string
---@return {fn: function?, label: string}[]
function events.listeners_of(event) return listeners[event] or {} end

---@param event string
---@return boolean
function events.has_listeners(event) return listeners[event] ~= nil end

--- Whether one of the event's listeners is switched off, for the player whose action is running.
---@param event string
---@return boolean
function events.is_switched_off(event)
  for _, listener in ipairs(listeners[event] or {}) do
    if overruns.is_off(listener.fn) then return true end
  end
  return false
end

--- Runs each listener as a transaction of its own.
---@param event string
---@param ... any
---@return true? has_failed some listener has
function events.fire(event, ...)
  if not mod.started or not listeners[event] then return end
  local has_failed
  for _, listener in ipairs(listeners[event]) do
    if listener.fn and not callback.run(listener.label, listener.fn, ...) then has_failed = true end
  end
  return has_failed
end

--- Runs the `tick` listeners. Each carries on from its own last run, so it does not wait for what the others saved.
---@param dt number
function events.tick(dt)
  for _, listener in ipairs(listeners.tick or {}) do
    transaction.resume_after(listener.dependency or 0)
    if listener.fn then callback.run(listener.label, listener.fn, dt) end
    listener.dependency = transaction.dependency()
  end
end

--- Runs the `load` listeners. The first error ends it, and fails the reload.
function events.load()
  for _, listener in ipairs(listeners.load or {}) do
    if listener.fn then callback.call_undeniable(listener.label, listener.fn) end
  end
end

--- Warns of a listener whose event looks like a misspelt built-in one. Any other name may be that of a schedule.
---@param warnings string[]
function events.warn(warnings)
  for _, event in ipairs(text.sorted_keys(listeners)) do
    local hint = BUILT_IN[event] and "" or text.hint(event, BUILT_IN)
    local place = overruns.place_of(listeners[event][1].fn)
    warnings[#warnings + 1] = hint ~= "" and ('%s: there is no built-in event "%s"%s'):format(place, event, hint) or nil
  end
end

function mod.mw.on(event, fn)
  mod.expect(event, "string", "the event's name")
  return events.listen(event, fn)
end

return events
