--- Coroutines of the trusted VM, for work that waits. They run only between transactions. A job fails by raising
--- { reason, text }.
local outbox = require "moonwire.node.outbox"
local time = require "moonwire.sys.time"

local jobs = {}

---@alias mw.Failure {reason: string, text: string}

local due = {} ---@type {at: number, thread: thread}[]

---@param reason string
---@param format string
---@param ... any
---@return any never
function jobs.fail(reason, format, ...) error({ reason = reason, text = format:format(...) }, 0) end

--- Like pcall, but whatever is raised comes back as a failure.
---@param fn function
---@param ... any
---@return boolean ok
---@return any ...
function jobs.try(fn, ...)
  local results = table.pack(pcall(fn, ...))
  if results[1] or type(results[2]) == "table" then return table.unpack(results, 1, results.n) end
  return false, { reason = "error", text = tostring(results[2]) }
end

---@param thread thread
---@param ... any
function jobs.resume(thread, ...)
  local ok, problem = coroutine.resume(thread, ...)
  if not ok then outbox.fault(nil, "the fleet: " .. tostring(type(problem) == "table" and problem.text or problem)) end
end

--- It starts at the next `run`.
---@param fn function
function jobs.start(fn) due[#due + 1] = { at = 0, thread = coroutine.create(fn) } end

---@param seconds number of real time
function jobs.sleep(seconds)
  due[#due + 1] = { at = time.realtime() + seconds, thread = coroutine.running() }
  coroutine.yield()
end

--- Looks at each `run`.
---@param is_done fun(): any
---@param seconds number
---@return any result nil if the time ran out
function jobs.wait_for(is_done, seconds)
  local deadline = time.realtime() + seconds
  while not is_done() and time.realtime() < deadline do
    jobs.sleep(0)
  end
  return is_done() or nil
end

function jobs.run()
  local all, now = due, time.realtime()
  if not all[1] then return end
  due = {}
  for _, job in ipairs(all) do
    if job.at > now then
      due[#due + 1] = job
    else
      jobs.resume(job.thread)
    end
  end
end

return jobs
