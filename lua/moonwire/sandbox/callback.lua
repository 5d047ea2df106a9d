--- Runs a mod's code as a transaction, and reports what it raises.
local budget = require "moonwire.sys.budget"
local mod = require "moonwire.sandbox.mod"
local overruns = require "moonwire.sandbox.overruns"
local text = require "moonwire.shared.text"
local transaction = require "moonwire.sys.transaction"

local MAX_FRAMES, MAX_LEVELS, MAX_REASON_BYTES, MAX_TEXT_BYTES = 12, 200, 32, 2000

--- What is kept of a long error. Its traceback is at the end, and so is the cause of one that was raised again.
local HEAD_BYTES, TAIL_BYTES = 2000, 2000

--- A load gets this many budgets.
local LOAD_BUDGETS = 100

local callback = {}

---@class mw.Denial
---@field reason string
---@field text string?

local Denial = { __name = "denial" }
transaction.set_denial(Denial)

---@param reason string
---@param why string?
---@return mw.Denial
function callback.deny(reason, why)
  mod.expect(reason, "string", "mw.deny's reason")
  if why ~= nil then mod.expect(why, "string", "mw.deny's text") end
  if #reason == 0 or #reason > MAX_REASON_BYTES then
    text.fail("a denial's reason is a word of 1 to %d bytes; put the sentence in its text", MAX_REASON_BYTES)
  end
  return setmetatable({ reason = reason, text = why and text.cut(why, MAX_TEXT_BYTES) }, Denial)
end

--- The denial among a callback's results, wherever it stands: `return nil, mw.deny(...)` refuses too.
---@param ... any
---@return mw.Denial?
function callback.denial_in(...) return (transaction.find_denial(...)) end

--- Makes a denial of a failure that came from outside this VM, so that a callback which returns it refuses.
---@param failure {reason: string, text: string?}
---@return mw.Denial
function callback.as_denial(failure) return setmetatable(failure, Denial) end

--- An error's text, starting with the mod's own file and line, with a traceback through the mod's code.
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
  if callback.denial_in(problem) then message = "mw.deny's result must be returned, not raised" end
  if frames[1] and not message:find "^[^\n:]+:%d+:" then message = frames[1].place .. ": " .. message end
  for index, frame in ipairs(frames) do
    if index > 1 or message:sub(1, #frame.place) ~= frame.place then
      message = ("%s\nfrom %s%s"):format(message, frame.place, frame.name and " in " .. frame.name or "")
    end
  end
  return message
end

---@param label string which callback
---@param problem string
function callback.report(label, problem) mod.node("fault", label, problem) end

--- The message handler for all of a mod's code.
callback.explain = budget.handler(explain)

callback.place_of, callback.is_off = overruns.place_of, overruns.is_off

--- Gives an error that has no place that of the callback, and counts an overrun against it.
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
  return finish(label, owner, transaction.run(label, mod.started and 1 or LOAD_BUDGETS, callback.explain, fn, ...))
end

local function rethrow(ok, ...)
  if not ok then error((...), 0) end
  return ...
end

callback.rethrow = rethrow

--- `try` for a caller who is to get the error.
---@param label string
---@param fn function
---@param ... any
---@return any ...
function callback.call(label, fn, ...) return rethrow(callback.try(label, fn, fn, ...)) end

--- `call` for a step of loading. A denial would undo the step while the load went on, so it raises.
---@param label string
---@param fn function
---@param ... any
---@return any result
function callback.call_undeniable(label, fn, ...)
  local results = table.pack(callback.call(label, fn, ...))
  local denial = callback.denial_in(table.unpack(results, 1, results.n))
  if denial then text.fail('%s: %s returned the denial "%s"', overruns.place_of(fn), label, denial.reason) end
  return results[1]
end

--- `try` for a callback that nobody waits for: an error is logged, and its effects are carried out.
---@param label string
---@param fn function
---@param ... any
function callback.run(label, fn, ...)
  if callback.is_off(fn) then return end
  local ok, problem = callback.try(label, fn, fn, ...)
  if not ok then callback.report(label, problem) end
  transaction.settle()
end

--- Calls a function as the result of a player's action, so that what goes wrong in it counts against them first.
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
