--- Carries operations to the program, which owns the connection to NATS, and brings their results back to jobs.

---@class mw.Bridge
---@field outbox mw.Outbox
---@field saving mw.Saving
---@field unsent mw.Notice[]
---@field waiting table<integer, thread> the jobs that wait for a result, by the operation's number
---@field last_number integer
local Bridge = {}
Bridge.__index = Bridge

---@param server mw.Server
---@return mw.Bridge
function Bridge.new(server)
  return setmetatable({
    outbox = server.outbox,
    saving = server.saving,
    unsent = {},
    waiting = {},
    last_number = 0,
  }, Bridge)
end

--- Queues an operation that has no result.
---@param verb string
---@param ... any
function Bridge:send(verb, ...)
  local args = table.pack(...)
  self.unsent[#self.unsent + 1] = { type = "fleet", verb = verb, args = args }
end

--- Hands the queued operations to the program, each once all that was saved before it is on the disk. So the fleet
--- hears of nothing that a crash could undo.
function Bridge:flush()
  if not self.unsent[1] then return end
  local newest, waiting = self.saving:commit(), {}
  if self.saving.failure then return end
  for _, notice in ipairs(self.unsent) do
    notice.commit = notice.commit or newest
    if not waiting[1] and self.saving:is_synced(notice.commit) then
      self.outbox:push(notice)
    else
      waiting[#waiting + 1] = notice
    end
  end
  self.unsent = waiting
end

--- Queues an operation, and waits for its result. Raises if it fails.
---@param verb string a function of program/fleet/buckets.lua
---@param ... any
---@return any ...
function Bridge:perform(verb, ...)
  self:send(verb, ...)
  self.last_number = self.last_number + 1
  self.unsent[#self.unsent].number, self.waiting[self.last_number] = self.last_number, coroutine.running()
  local ok, first, second, third = coroutine.yield()
  if not ok then error(first, 0) end
  return first, second, third
end

--- Takes the job that waits for an operation's result.
---@param number integer
---@return thread
function Bridge:take_waiter(number)
  local thread = self.waiting[number]
  self.waiting[number] = nil
  return thread
end

return Bridge
