--- Receives messages: `mw.handle`, and what runs around a handler. On a server the core calls each handler directly,
--- through the function that `install` gives it. On a client it calls `entries.message` for an event, and
--- prediction.lua runs the handlers of predicted messages.
local callback = require "moonwire.sandbox.callback"
local denials = require "moonwire.sandbox.denials"
local guards = require "moonwire.sandbox.guards"
local messages = require "moonwire.sandbox.messages"
local mod = require "moonwire.sandbox.mod"
local overruns = require "moonwire.sandbox.overruns"
local rpc = require "moonwire.sys.rpc"
local text = require "moonwire.text"
local trace = require "moonwire.sandbox.trace"
local transaction = require "moonwire.sys.transaction"

local mw, entries = mod.mw, mod.entries
local handlers = {}

---@alias mw.Handler {info: mw.MessageInfo, fn: function, label: string}

local by_id = {} ---@type table<integer, mw.Handler>

---@param name string
---@return mw.Handler?
function handlers.find(name) return by_id[mod.messages[name].id] end

---@param id integer
---@return mw.Handler?
function handlers.with_id(id) return by_id[id] end

--- Denies the players for whom the handler is switched off.
---@param owner function the mod's handler
---@param fn function
---@return function
local function restricted(owner, fn)
  return function(...)
    if overruns.is_off(owner) then return denials.new "error" end
    return fn(...)
  end
end

--- Logs whether each message had an effect.
---@param info mw.MessageInfo
---@param fn function
---@return function
local function traced(info, fn)
  return function(player, fields, down)
    local results = table.pack(fn(player, fields, down))
    local result = results[1]
    if not rpc.check_reply(info.id, table.unpack(results, 1, results.n)) then
      return table.unpack(results, 1, results.n)
    end
    if transaction.touched() or result ~= nil or info.kind == "hold" then
      trace.message("effect", info, " from " .. player.name, fields)
    else
      trace.message("drop", info, (" from %s: it changed nothing"):format(player.name), fields)
    end
    return result
  end
end

--- Gives a server's core the function to call for a message. It has only the wrappers that are needed now, so that an
--- ordinary request reaches the mod's handler with no Lua in between.
---@param handler mw.Handler
local function install(handler)
  local info, fn = handler.info, handler.fn
  if mod.side == "client" then return end
  fn = guards.wrap(info.by, fn)
  if overruns.is_restricted(handler.fn) then fn = restricted(handler.fn, fn) end
  rpc.set_handler(info.id, handler.label, handler.fn, callback.explain, mod.traced and traced(info, fn) or fn)
end

--- Wraps every handler afresh, after tracing has changed or a callback has been switched off.
function handlers.reinstall()
  for _, handler in pairs(by_id) do
    install(handler)
  end
end

overruns.on_switch_off(handlers.reinstall)

function mw.handle(name, fn)
  mod.expect(fn, "function", "the handler")
  local info = mod.declared("messages", name)
  if not mod.messages[name] then text.fail('only the mod that declares "%s" can handle it', name) end
  if (info.kind == "event") ~= (mod.side == "client") and not info.predicted then
    local unless = (info.kind == "request" or info.kind == "input") and ' unless it is "predicted"' or ""
    text.fail('"%s" is declared as %s, so it is not handled on the %s%s', name, info.kind, mod.side, unless)
  end
  if by_id[info.id] then text.fail('"%s" already has a handler', name) end
  local handler = { info = info, fn = fn, label = ('the handler of "%s"'):format(name) }
  transaction.assign(by_id, info.id, handler)
  transaction.defer(function() install(handler) end)
end

--- Warns of a message with no handler or an unknown guard, which would otherwise show only when a player sends it.
---@param warnings string[]
function handlers.warn(warnings)
  for _, name in ipairs(text.sorted_keys(mod.messages)) do
    local info = mod.messages[name]
    local what = ('%s: %s "%s"'):format(info.place, info.kind, name)
    if info.by and not by_id[info.id] then warnings[#warnings + 1] = what .. " has no mw.handle" end
    warnings[#warnings + 1] = info.by and guards.warning(info.by, what)
  end
end

--- The core calls this for a request that has no handler.
function entries.unhandled() return entries.refuse "error" end

--- The core calls this when a handler has raised. It logs the error, and returns the denial to send.
---@param id integer
---@param problem any
---@param code mw.ErrorCode
function entries.failed(id, problem, code)
  local handler = by_id[id]
  callback.report(handler.label, callback.blame(handler.label, handler.fn, problem, code))
  return entries.refuse "error"
end

--- A client has received an event.
---@param id integer
---@param fields table
function entries.message(id, fields)
  local handler = by_id[id]
  if not handler then
    trace.message("drop", messages.info(id), ": there is no handler", fields)
    return mod.node("unhandled", messages.info(id).name)
  end
  trace.message("effect", handler.info, "", fields)
  callback.run(handler.label, handler.fn, fields)
end

return handlers
