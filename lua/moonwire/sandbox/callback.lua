--- Runs a mod's code as a transaction, and reports what it raises.
local budget = require "moonwire.sys.budget"
local denials = require "moonwire.sandbox.denials"
local mod = require "moonwire.sandbox.mod"
local overruns = require "moonwire.sandbox.overruns"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

local MAX_FRAMES, MAX_LEVELS = 12, 200

--- A long error is cut in the middle, since its traceback is at the end, as is the cause of one that was raised again.
local HEAD_BYTES, TAIL_BYTES = 2000, 2000

--- While a mod loads, each callback gets this many times the usual time budget.
local LOAD_BUDGETS = 100

local callback = {}

--- Builds an error's text. It starts with the mod's own file and line, and ends with a traceback through the mod's
--- code.
---@param problem any
---@return string
local function explain(problem)
  local frames, prefix = {}, "@" .. mod.name .. "/"
  for level = 0, MAX_LEVELS do
    local info = debug.getinfo(level, "Sln")
    if not info or #frames == MAX_FRAMES then break end
    local place = info.source:sub(1, #prefix) == prefix and ("%s:%d"):format(info.source:sub(2), info.currentline)
    if place and not (frames[1] and frames[#frames].place == place) then
      frames[#frames + 1] = { place = place, name = info.name }
    end
  end
  local printable, message = pcall(tostring, problem)
  if not printable then message = "an error that cannot be shown" end
  if denials.among(problem) then message = "mw.deny's result must be returned, not raised" end
  message = message:gsub("^moonwire/sandbox/environment%.lua:%d+: ", "") -- from a function of Lua's that it wraps
  if frames[1] and not message:find "^[^\n:]+:%d+:" then message = frames[1].place .. ": " .. message end
  for index, frame in ipairs(frames) do
    if index > 1 or message:sub(1, #frame.place) ~= frame.place then
      message = ("%s\nfrom %s%s"):format(message, frame.place, frame.name and " in " .. frame.name or "")
    end
  end
  return message
end

--- Logs a callback's error.
---@param label string which callback
---@param problem string
function callback.report(label, problem) mod.node("fault", label, problem) end

--- The message handler for all of a mod's code.
callback.explain = budget.handler(explain)

--- Finishes the text of a callback's error, adding the callback's place if the error has none. An overrun is counted
--- against the callback.
---@param label string
---@param owner function the mod's function
---@param problem any
---@param code mw.ErrorCode
---@return string
function callback.blame(label, owner, problem, code)
  local place = overruns.place_of(owner)
  if code == "memory limit" then problem = "ran out of the memory that a mod may use, or recursed without end" end
  problem = tostring(problem)
  if #problem > HEAD_BYTES + TAIL_BYTES then
    problem = text.cut(problem, HEAD_BYTES) .. problem:sub(-TAIL_BYTES):match "^[\x80-\xBF]*(.*)"
  end
  if not problem:find "^[^\n:]+:%d+:" and not place:find "^moonwire/" then problem = place .. ": " .. problem end
  if code == "overrun" then overruns.count(label, place) end
  return problem
end

local function finish(label, owner, ok, ...)
  if ok then return true, ... end
  return false, callback.blame(label, owner, ...)
end

--- Like pcall, within the budget. What `fn` did is undone if it raises, overruns or returns a denial.
---@param label string
---@param owner function the mod's function that `fn` is, or calls
---@param fn function
---@param ... any
---@return boolean ok
---@return any ...
function callback.try(label, owner, fn, ...)
  local budgets = mod.started and 1 or LOAD_BUDGETS
  return finish(label, owner, transaction.run(label, owner, budgets, callback.explain, fn, ...))
end

--- Like `try`, for a callback that another mod's callback sets off. If it overruns, that other one still carries on.
---@param label string
---@param owner function
---@param fn function
---@param ... any
---@return boolean ok
---@return any ...
function callback.try_separately(label, owner, fn, ...)
  return finish(label, owner, budget.separately(transaction.run, label, owner, 1, callback.explain, fn, ...))
end

local function rethrow(ok, ...)
  if not ok then error((...), 0) end
  return ...
end

callback.rethrow = rethrow

--- Like `try`, but an error is raised again for the caller.
---@param label string
---@param fn function
---@param ... any
---@return any ...
function callback.call(label, fn, ...) return rethrow(callback.try(label, fn, fn, ...)) end

local function refuse_denial(label, fn, ok, ...)
  if not ok then error(callback.blame(label, fn, ...), 0) end
  local denial = transaction.find_denial(...)
  if denial then text.fail('%s: %s returned the denial "%s"', overruns.place_of(fn), label, denial.reason) end
  return (...)
end

--- Like `call`, for a step of loading. A denial would undo that step while the load went on, so it raises instead.
--- A migration calls this for every row, so it makes no table and few calls.
---@param label string
---@param fn function
---@param ... any
---@return any result
function callback.call_undeniable(label, fn, ...)
  local budgets = mod.started and 1 or LOAD_BUDGETS
  return refuse_denial(label, fn, transaction.run(label, fn, budgets, callback.explain, fn, ...))
end

local function conclude(label, ok, ...)
  if not ok then callback.report(label, (...)) end
  transaction.settle()
  return ok and not transaction.find_denial(...)
end

--- Like `try`, for a callback whose result nobody needs. It logs an error, and then carries out the committed effects.
---@param label string
---@param fn function
---@param ... any
---@return boolean ok false if it raised, overran, returned a denial or is switched off
function callback.run(label, fn, ...)
  if overruns.is_off(fn) then return false end
  return conclude(label, callback.try(label, fn, fn, ...))
end

--- Calls a function as a consequence of a player's action, so that an overrun in it counts against that player.
---@param player table
---@param fn function
---@param ... any
---@return any result
function callback.on_behalf_of(player, fn, ...)
  local before = transaction.actor()
  transaction.act_for(player.id)
  local result = fn(...)
  transaction.act_for(before)
  return result
end

mod.entries.costs, mod.entries.hint = budget.costs, text.hint

return callback
