--- Makes requests to NATS JetStream from coroutines, with retries. A request that fails raises { reason, text }.
local json = require "dkjson"
local nats = require "moonwire.nats"
local text = require "moonwire.text"
local uv = require "luv"

--- The deadline allows for the election of a new leader, which takes up to 9 s. A lost connection is usually back at
--- once, so requests fail as "offline" only after GRACE_MS.
local DEADLINE_MS, ANSWER_TIMEOUT_MS, RETRY_PAUSE_MS, GRACE_MS = 15000, 1000, 250, 2000

---@class mw.JetStream
---@field inbox string the prefix of the subjects that replies come to
---@field down_since_ms number? on the loop's clock, while there is no connection
---@field waiting table<string, {thread: thread, until_ms: number}> by the subject of the reply
---@field woken thread[] to be resumed soon
---@field last_number integer
local JetStream = {}
JetStream.__index = JetStream

---@return mw.JetStream
function JetStream.new()
  local inbox = "_INBOX." .. text.hex(assert(uv.random(12))) .. "."
  return setmetatable(
    { inbox = inbox, down_since_ms = -math.huge, waiting = {}, woken = {}, last_number = 0 },
    JetStream
  )
end

---@param is_up boolean
function JetStream:set_connected(is_up) self.down_since_ms = not is_up and (self.down_since_ms or uv.now()) or nil end

---@param reason string
---@param why string
function JetStream:fail(reason, why) error({ reason = reason, text = why }, 0) end

--- Resumes a coroutine after the running one has yielded.
---@param thread thread
function JetStream:wake_soon(thread) self.woken[#self.woken + 1] = thread end

---@param self mw.JetStream
local function wake(self)
  while self.woken[1] do
    assert(coroutine.resume(table.remove(self.woken, 1)))
  end
end

--- Resumes the coroutine that waits for this reply, if one still does.
---@param reply string the subject
---@param ... any
function JetStream:answer(reply, ...)
  local waiter = self.waiting[reply]
  self.waiting[reply] = nil
  if waiter then assert(coroutine.resume(waiter.thread, ...)) end
  wake(self)
end

--- Times out the requests that have waited too long. Call it several times a second.
function JetStream:expire()
  local late = {}
  for reply, waiter in pairs(self.waiting) do
    late[#late + 1] = uv.now() >= waiter.until_ms and reply or nil
  end
  for _, reply in ipairs(late) do
    self:answer(reply, "silence")
  end
  wake(self)
end

--- Suspends the running coroutine until a reply comes or the time is over.
---@param ms integer
---@param send fun(reply: string)?
---@return "message"|"unheard"|"silence"
---@return string data
function JetStream:wait(ms, send)
  self.last_number = self.last_number + 1
  local reply = self.inbox .. self.last_number
  self.waiting[reply] = { thread = coroutine.running(), until_ms = uv.now() + ms }
  if send then send(reply) end
  return coroutine.yield()
end

--- Makes one attempt at a request.
---@return table? answer
---@return boolean? unheard nothing received it, so it certainly had no effect
function JetStream:request(subject, data, stream_revision, revision)
  if self.down_since_ms then return nil, true end
  local kind, body = self:wait(
    ANSWER_TIMEOUT_MS,
    function(reply) nats.send("publish", subject, data, reply, stream_revision, revision) end
  )
  local answer = kind == "message" and json.decode(body)
  return type(answer) == "table" and answer or nil, kind == "unheard"
end

--- Pauses before another attempt. It raises instead if the connection is down, the deadline has passed, or the error is
--- not a temporary one.
---@param deadline number
---@param answer table?
---@param reason string?
function JetStream:back_off(deadline, answer, reason)
  local problem = answer and answer.error
  if self.down_since_ms and uv.now() > self.down_since_ms + GRACE_MS then
    self:fail(reason or "offline", "The fleet cannot be reached.")
  elseif uv.now() > deadline or (problem and problem.code ~= 503 and not reason) then
    self:fail(
      reason or "unavailable",
      ("The fleet's store does not work (%s)."):format(problem and problem.description or "JetStream does not answer")
    )
  end
  self:wait(RETRY_PAUSE_MS)
end

--- Repeats an idempotent request until it succeeds, or fails with the one error that the caller expects.
---@param deadline number
---@param wanted_error integer?
---@param ... any for `request`
---@return table
function JetStream:retry(deadline, wanted_error, ...)
  while true do
    local answer = self:request(...)
    if answer and (not answer.error or answer.error.err_code == wanted_error) then return answer end
    self:back_off(deadline, answer)
  end
end

--- When an operation that starts now must give up.
---@return number
function JetStream:deadline() return uv.now() + DEADLINE_MS end

return JetStream
