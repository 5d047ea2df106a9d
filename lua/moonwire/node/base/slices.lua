--- Spreads work on large files over several calls, so that it holds up neither a tick nor a game's frame.
---
--- The work calls `slices.spend` as it goes. Inside a job that pauses it once the slice is used up, and anywhere else
--- it does nothing, so the same code can also run to its end in one go. Each job is run by its owner, on either side.
--- A server's saves and backups, which must take turns on its database, are in store/chores.lua's queue instead.
local slices = {}

local current ---@type mw.SlicedJob? the job that is running

---@class mw.SlicedJob
---@field thread thread
---@field bytes_left number of this slice
local Job = {}
Job.__index = Job

---@param work fun()
---@return mw.SlicedJob
function slices.job(work) return setmetatable({ thread = coroutine.create(work), bytes_left = 0 }, Job) end

--- Counts work, as the bytes that could have been hashed in the same time.
---@param bytes integer
function slices.spend(bytes)
  if not current or current.thread ~= coroutine.running() then return end
  current.bytes_left = current.bytes_left - bytes
  if current.bytes_left < 0 and coroutine.isyieldable() then coroutine.yield() end
end

--- Runs the job until it ends, yields or has spent `bytes`. If the work raises, the job ends.
---@param bytes number
---@return number bytes_left
---@return string? problem
function Job:run(bytes)
  current, self.bytes_left = self, bytes
  local ok, problem = coroutine.resume(self.thread)
  current = nil
  if not ok then self:cancel() end
  return self.bytes_left, problem
end

---@return boolean
function Job:is_done() return coroutine.status(self.thread) == "dead" end

--- Ends the job, and closes the files that it has open.
function Job:cancel() coroutine.close(self.thread) end

return slices
