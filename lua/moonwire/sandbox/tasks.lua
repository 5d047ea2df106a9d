--- Tasks are callbacks that may wait, as in `mw.sleep` or `mw.ask`. Each is a coroutine, and the code that it runs
--- between two waits is one transaction. The timer functions of `mw` are here, since each starts or resumes a task.
local budget = require "moonwire.sys.budget"
local callback = require "moonwire.sandbox.callback"
local mod = require "moonwire.sandbox.mod"
local overruns = require "moonwire.sandbox.overruns"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local timers = require "moonwire.sandbox.timers"
local transaction = require "moonwire.sys.transaction"

local mw = mod.mw
local tasks = {}

---@class mw.Task
---@field thread thread
---@field label string
---@field owner function the mod's function, against which an overrun counts
---@field actor integer the player whose action started it, or 0
---@field number integer its position in the order in which tasks started
---@field unwound boolean? it was ended while it waited
---@field on_end fun(ok: boolean, result: any)?

---@type table<thread, mw.Task>
local by_thread = setmetatable({}, { __mode = "k" })
local last_number = 0

---@param thread any
---@return boolean
function tasks.owns(thread) return by_thread[thread] ~= nil end

local function step(thread, ...) return callback.rethrow(budget.switch(coroutine.resume, thread, ...)) end

--- Ends a task where it waits. Its to-be-closed variables are closed, as one transaction.
---@param task mw.Task
function tasks.unwind(task)
  task.unwound = true
  local ok, problem = callback.try(
    task.label,
    task.owner,
    function() callback.rethrow(budget.switch(coroutine.close, task.thread)) end
  )
  if not ok then callback.report(task.label, problem) end
  transaction.settle()
end

--- Lists the tasks that are waiting, oldest first.
---@return mw.Task[]
function tasks.waiting()
  local list = {}
  for thread, task in pairs(by_thread) do
    if coroutine.status(thread) == "suspended" then list[#list + 1] = task end
  end
  table.sort(list, function(a, b) return a.number < b.number end)
  return list
end

--- Runs a task until it next waits or ends, and logs its error.
---@param task mw.Task
---@param ... any what its wait returns
function tasks.resume(task, ...)
  if task.unwound then return end
  transaction.act_for(task.actor)
  if overruns.is_off(task.owner) then
    tasks.unwind(task)
    return task.on_end and task.on_end(false)
  end
  local ok, result = callback.try(task.label, task.owner, step, task.thread, ...)
  if not ok then callback.report(task.label, result) end
  transaction.settle()
  if task.on_end and (not ok or coroutine.status(task.thread) == "dead") then task.on_end(ok, result) end
end

---@param label string
---@param owner function the mod's function that `fn` is, or calls
---@param fn function
---@param on_end fun(ok: boolean, result: any)?
---@return mw.Task
function tasks.create(label, owner, fn, on_end)
  local thread = coroutine.create(function(...) return callback.rethrow(xpcall(fn, callback.explain, ...)) end)
  last_number = last_number + 1
  by_thread[thread] = {
    thread = thread,
    number = last_number,
    label = label,
    owner = owner,
    actor = transaction.actor(),
    on_end = on_end,
  }
  return by_thread[thread]
end

--- Runs a function as a task, now.
---@param label string
---@param fn function
---@param ... any
function tasks.start(label, fn, ...) tasks.resume(tasks.create(label, fn, fn), ...) end

--- The running task, which the caller then suspends with coroutine.yield.
---@param what string the function that wants to wait
---@return mw.Task
function tasks.current(what)
  local task = by_thread[coroutine.running()]
  if task and coroutine.isyieldable() then return task end
  error(what .. " waits, so it only works in a task: a timer, a command, a UI action or mw.task(fn)", 0)
end

---@param seconds any
---@param what string
---@return number due
function tasks.due_in(seconds, what)
  mod.expect(seconds, "number", what .. "'s seconds")
  if seconds < 0 or seconds ~= seconds then text.fail("%s's seconds must be 0 or more, not %s", what, seconds) end
  return time.now() + seconds
end

--- Starts the timer, and later stops it, as part of the caller's transaction.
---@param timer mw.Timer
---@param due number
---@return fun() cancel
local function arm(timer, due)
  timers.require_room()
  transaction.defer(function() timers.add(timer, due) end)
  return function()
    transaction.defer(function() timers.remove(timer) end)
  end
end

function mw.after(seconds, fn)
  mod.expect(fn, "function", "mw.after's callback")
  return arm({ fn = function() tasks.start("mw.after", fn) end }, tasks.due_in(seconds, "mw.after"))
end

function mw.every(seconds, fn)
  mod.expect(fn, "function", "mw.every's callback")
  local timer = {}
  function timer.fn()
    timers.add(timer, math.max(timer.due + seconds, time.now()))
    tasks.start("mw.every", fn)
  end
  return arm(timer, tasks.due_in(seconds, "mw.every"))
end

function mw.sleep(seconds)
  local task = tasks.current "mw.sleep"
  arm({ fn = function() tasks.resume(task) end, is_sleep = true }, tasks.due_in(seconds, "mw.sleep"))
  coroutine.yield()
end

function mw.task(fn)
  mod.expect(fn, "function", "mw.task's argument")
  local timer = { fn = function() tasks.start("mw.task", fn) end }
  transaction.defer(function()
    if mod.started then return timer.fn() end
    timers.add(timer, time.now())
  end, fn)
end

return tasks
