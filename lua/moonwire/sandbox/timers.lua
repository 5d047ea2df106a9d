--- A queue of functions by game time: a binary heap, with ties in the order in which they were added.
local budget = require "moonwire.sys.budget"
local game_time = require "moonwire.shared.game_time"
local time = require "moonwire.sys.time"
local transaction = require "moonwire.sys.transaction"

local MAX_TIMERS, SLACK_S = 100000, game_time.SLACK_S

--- The memory that a timer uses, and a sleep with its task's stack. The mod's memory limit is raised by that much for
--- each, since otherwise it would run out long before it had MAX_TIMERS.
local TIMER_BYTES, SLEEP_BYTES = 512, 3072

local timers = {}

---@class mw.Timer
---@field fn fun()
---@field is_sleep boolean?
---@field actor integer? the player whose action started it, or 0
---@field dependency integer? the commit that the code which started it, or its last run, depends on
---@field due number?
---@field serial integer?
---@field index integer? in the heap, while it is there

local heap, serial, allowance = {}, 0, 0 ---@type mw.Timer[], integer, integer

---@param timer mw.Timer
---@param sign 1|-1
local function allow_for(timer, sign)
  allowance = allowance + sign * (timer.is_sleep and SLEEP_BYTES or TIMER_BYTES)
  budget.set_allowance(allowance)
end

---@param a mw.Timer
---@param b mw.Timer
local function before(a, b) return a.due < b.due or (a.due == b.due and a.serial < b.serial) end

---@param timer mw.Timer
---@param index integer
local function put(timer, index)
  heap[index], timer.index = timer, index
end

--- Moves a timer up or down from `index` to where it belongs.
---@param timer mw.Timer
---@param index integer
local function sift(timer, index)
  while index > 1 and before(timer, heap[index // 2]) do
    put(heap[index // 2], index)
    index = index // 2
  end
  while heap[index * 2] do
    local child = index * 2
    if heap[child + 1] and before(heap[child + 1], heap[child]) then child = child + 1 end
    if not before(heap[child], timer) then break end
    put(heap[child], index)
    index = child
  end
  put(timer, index)
end

---@param timer mw.Timer
function timers.remove(timer)
  local index = timer.index
  if not index then return end
  timer.index = nil
  allow_for(timer, -1)
  local last = table.remove(heap)
  if last ~= timer then sift(last, index) end
end

---@param timer mw.Timer
---@param due number
function timers.add(timer, due)
  timers.remove(timer)
  serial = serial + 1
  timer.due, timer.serial, timer.actor = due, serial, transaction.actor()
  timer.dependency = transaction.dependency()
  allow_for(timer, 1)
  heap[#heap + 1] = timer
  sift(timer, #heap)
  time.end_idle()
end

--- Raises if there is no room for another timer. Timers that an open transaction has yet to add are not counted.
function timers.require_room()
  if #heap >= MAX_TIMERS then error(("a mod has at most %d timers and sleeps"):format(MAX_TIMERS), 0) end
end

---@return number
function timers.next_due() return heap[1] and heap[1].due - SLACK_S or math.huge end

--- Runs the timers that are due. Those added meanwhile wait for the next call, and so do all that remain once the
--- timers have together used one callback's budget.
---@param now number
function timers.run(now)
  local newest, started = serial, heap[1] and heap[1].due <= now + SLACK_S and budget.used()
  while heap[1] and heap[1].due <= now + SLACK_S and heap[1].serial <= newest do
    local timer = heap[1]
    timers.remove(timer)
    transaction.act_for(timer.actor)
    transaction.resume_after(timer.dependency)
    timer.fn()
    timer.dependency = transaction.dependency()
    transaction.act_for(0)
    if budget.used() - started > 1 then return end
  end
end

return timers
