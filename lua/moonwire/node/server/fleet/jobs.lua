--- Jobs are coroutines in the trusted VM, for fleet work that must wait. They run only between transactions.
local time = require "moonwire.sys.time"

---@class mw.Jobs
---@field faults mw.Faults
---@field due {at: number, thread: thread}[]
local Jobs = {}
Jobs.__index = Jobs

---@param server mw.Server
---@return mw.Jobs
function Jobs.new(server) return setmetatable({ faults = server.faults, due = {} }, Jobs) end

--- Resumes a job, and logs its error if it raises one.
---@param thread thread
---@param ... any
function Jobs:resume(thread, ...)
  local ok, problem = coroutine.resume(thread, ...)
  if not ok then
    self.faults:report(nil, "the fleet: " .. tostring(type(problem) == "table" and problem.text or problem))
  end
end

--- Starts a job at the next `run`.
---@param fn function
function Jobs:start(fn) self.due[#self.due + 1] = { at = 0, thread = coroutine.create(fn) } end

---@param seconds number of real time
function Jobs:sleep(seconds)
  self.due[#self.due + 1] = { at = time.realtime() + seconds, thread = coroutine.running() }
  coroutine.yield()
end

--- Waits until `is_done` returns a value. It is asked at each `run`.
---@param is_done fun(): any
---@param seconds number
---@return any result nil if the time ran out
function Jobs:wait_for(is_done, seconds)
  local deadline = time.realtime() + seconds
  while not is_done() and time.realtime() < deadline do
    self:sleep(0)
  end
  return is_done() or nil
end

--- Resumes the jobs that are due.
function Jobs:run()
  if not self.due[1] then return end
  time.stay_awake()
  local all, now = self.due, time.realtime()
  self.due = {}
  for _, job in ipairs(all) do
    if job.at > now then
      self.due[#self.due + 1] = job
    else
      self:resume(job.thread)
    end
  end
end

return Jobs
