--- A client's runs of the handlers of predicted messages. The core decides when they run, and takes back what they
--- change (core/client/predictor.h). The other modules ask `transaction.prediction` whether one is running.
local callback = require "moonwire.sandbox.callback"
local denials = require "moonwire.sandbox.denials"
local environment = require "moonwire.sandbox.environment"
local guards = require "moonwire.sandbox.guards"
local handlers = require "moonwire.sandbox.handlers"
local messages = require "moonwire.sandbox.messages"
local mod = require "moonwire.sandbox.mod"
local overruns = require "moonwire.sandbox.overruns"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.text"
local trace = require "moonwire.sandbox.trace"
local transaction = require "moonwire.sys.transaction"

local prediction = {}

--- The server's functions that a prediction leaves out, since the rest of a handler does not depend on them.
prediction.SKIPPED = text.word_set "broadcast send show focus refresh schedule voice silence save"

function mod.mw.predicting() return transaction.prediction() ~= nil end

function mod.client.corrections() return sync.corrections() end

--- Makes `math.random` end a prediction, which would otherwise roll again at every rerun. Only a mod with a predicted
--- message pays for the check.
function prediction.guard_dice()
  for _, info in pairs(mod.side == "client" and mod.messages or {}) do
    if info.predicted then
      function environment.math.random(...)
        if transaction.prediction() then error("it calls math.random, which gives the server another number", 0) end
        return math.random(...)
      end
      return
    end
  end
end

---@param handler mw.Handler
---@param fields table
---@param dt number?
---@return any ...
local function run_guarded(handler, fields, dt)
  local denial = guards.foresee(handler.info.by, mod.mw.me, fields)
  if denial then return denial end
  return handler.fn(mod.mw.me, fields, dt)
end

---@param info mw.MessageInfo
---@param why string
---@param fields table
---@return false
local function give_up(info, why, fields)
  trace.message("drop", info, " is not predicted: " .. why:match "[^\n]*", fields)
  return false
end

---@param handler mw.Handler
---@param fields table
---@param ok boolean
---@param ... any the handler's results, or its error
---@return boolean may_rerun
local function conclude(handler, fields, ok, ...)
  if not ok then return give_up(handler.info, (...), fields) end
  if mod.traced and not select(2, transaction.prediction()) then
    local denial = denials.among(...)
    local detail = denial and " is predicted to be denied: " .. denial.reason or " is predicted"
    trace.message(denial and "drop" or "effect", handler.info, detail, fields)
  end
  return true
end

--- Runs a message's handler, for the first time or again. A denial undoes this run, but the next may pass.
---@param id integer
---@param fields table
---@param dt number? for an input
---@return boolean may_rerun false if the handler is missing or has raised
function mod.entries.predict(id, fields, dt)
  local handler = handlers.with_id(id)
  if not handler then return give_up(messages.info(id), "this client has no handler for it", fields) end
  if overruns.is_off(handler.fn) then return give_up(handler.info, "its handler is switched off", fields) end
  return conclude(handler, fields, callback.try(handler.label, handler.fn, run_guarded, handler, fields, dt))
end

--- After a preflight: warns of each predicted message that a client has no handler for.
---@return string[] warnings
function mod.entries.unpredicted()
  local warnings = {}
  for _, name in ipairs(text.sorted_keys(mod.messages)) do
    local info = mod.messages[name]
    if info.predicted and not handlers.with_id(info.id) then
      local warning = '%s: %s "%s" is predicted, but a client has no mw.handle for it; '
        .. "put the handler in a script that both server.lua and client.lua require"
      warnings[#warnings + 1] = warning:format(info.place, info.kind, name)
    end
  end
  return warnings
end

return prediction
