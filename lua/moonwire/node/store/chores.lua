--- Chores are long pieces of saving, such as a named save or a backup, that are spread over many ticks. Each is a
--- coroutine that pauses after each slice of its work. They run only between transactions.
local time = require "moonwire.sys.time"

local MAX_UNFINISHED = 16

--- A step has up to this many slices. On a real clock, it also ends once it has taken this share of a tick.
local SLICES_PER_STEP, SHARE_OF_TICK = 8, 1 / 8

--- Chores that have ended are remembered for whoever waits for them, up to this many.
local MAX_REMEMBERED = 64

--- `pause` may let a tick pass. Its result is true if the chore is being finished at once, and must then wait by itself
--- for whatever it needs.
---@alias mw.ChoreBody fun(pause: fun(): boolean)

---@class mw.Chore
---@field number integer
---@field thread thread
---@field is_copy boolean it copies or erases the rows of a named save
---@field on_end fun(problem: string?)?
---@field has_ended boolean?
---@field problem string? why it failed

---@class mw.Chores
---@field queue mw.Chore[] those that have not ended, oldest first
---@field ended mw.Chore[] those whose `on_end` is due
---@field by_number table<integer, mw.Chore>
---@field step_s number
---@field last_number integer
local Chores = {}
Chores.__index = Chores

---@param tick_hz integer? nil on a virtual clock, where nothing may depend on the machine's speed
---@return mw.Chores
function Chores.new(tick_hz)
  local step_s = tick_hz and SHARE_OF_TICK / tick_hz or math.huge
  return setmetatable({ queue = {}, ended = {}, by_number = {}, step_s = step_s, last_number = 0 }, Chores)
end

---@param self mw.Chores
---@param chore mw.Chore
---@param is_urgent boolean
local function resume(self, chore, is_urgent)
  local ok, problem = coroutine.resume(chore.thread, is_urgent)
  if coroutine.status(chore.thread) ~= "dead" then return end
  if not ok then coroutine.close(chore.thread) end
  chore.has_ended, chore.problem = true, not ok and tostring(problem) or nil
  for index, other in ipairs(self.queue) do
    if other == chore then table.remove(self.queue, index) end
  end
  self.by_number[chore.number - MAX_REMEMBERED] = nil
  if chore.on_end then table.insert(self.ended, chore) end
end

--- Calls `on_end` for the chores that have ended. That runs the mods' listeners, which may add chores, so it is never
--- done inside a loop that waits for the queue to empty.
function Chores:announce()
  if not self.ended[1] then return end
  local ended = self.ended
  self.ended = {}
  for _, chore in ipairs(ended) do
    chore.on_end(chore.problem)
  end
end

--- Says why no other save or backup can begin now, if none can.
---@return string? problem
function Chores:room_problem()
  return #self.queue >= MAX_UNFINISHED and ("%d saves and backups are still being written."):format(#self.queue) or nil
end

--- Adds a chore. If no other is ahead of it, it takes its first step now, which is all that a small world needs.
---@param kind "copy"|"other"
---@param body mw.ChoreBody
---@param on_end fun(problem: string?)?
---@return mw.Chore
function Chores:add(kind, body, on_end)
  self.last_number = self.last_number + 1
  local thread = coroutine.create(function() body(coroutine.yield) end)
  local chore = { number = self.last_number, thread = thread, is_copy = kind == "copy", on_end = on_end }
  self.by_number[chore.number] = chore
  table.insert(self.queue, chore)
  if self.queue[1] == chore then self:step() end
  return chore
end

--- Moves the chores on by one step, oldest first.
---@return boolean has_worked
function Chores:step()
  local has_work, deadline = self.queue[1] ~= nil, time.monotonic() + self.step_s
  for _ = 1, has_work and SLICES_PER_STEP or 0 do
    resume(self, self.queue[1], false)
    if not self.queue[1] or time.monotonic() >= deadline then break end
  end
  self:announce()
  return has_work
end

--- Runs every chore to its end, or with `last`, those up to that one.
---@param last mw.Chore?
function Chores:finish(last)
  while self.queue[1] and not (last and last.has_ended) do
    resume(self, self.queue[1], true)
  end
  self:announce()
end

--- Runs the chores of named saves to their end. That is announced at the next step, if not before.
function Chores:finish_copies()
  local index = 1
  while self.queue[index] do
    if self.queue[index].is_copy then
      resume(self, self.queue[index], true)
    else
      index = index + 1
    end
  end
end

return Chores
