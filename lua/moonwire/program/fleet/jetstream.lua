--- Requests to JetStream, from coroutines. One that fails raises { reason, text }.
local json = require "dkjson"
local nats = require "moonwire.nats"
local text = require "moonwire.shared.text"
local uv = require "luv"

--- The election of a new leader takes up to 9 s. A connection that is lost is usually back at once.
local PATIENCE_MS, ANSWER_MS, PAUSE_MS, GRACE_MS = 15000, 1000, 250, 2000

local jetstream = {
  INBOX = "_INBOX." .. text.hex(assert(uv.random(12))) .. ".",
  down_since = -math.huge, ---@type number? in the loop's milliseconds
}

local woken = {} ---@type thread[]
local waiting, last_number = {}, 0 ---@type table<string, {thread: thread, until_ms: number}>, integer

---@param reason string
---@param why string
function jetstream.fail(reason, why) error({ reason = reason, text = why }, 0) end

---@param thread thread
function jetstream.wake_soon(thread) woken[#woken + 1] = thread end

local function wake()
  while woken[1] do
    assert(coroutine.resume(table.remove(woken, 1)))
  end
end

---@param reply string the subject
---@param ... any
function jetstream.answer(reply, ...)
  local waiter = waiting[reply]
  waiting[reply] = nil
  if waiter then assert(coroutine.resume(waiter.thread, ...)) end
  wake()
end

--- Due several times a second.
function jetstream.expire()
  local late = {}
  for reply, waiter in pairs(waiting) do
    late[#late + 1] = uv.now() >= waiter.until_ms and reply or nil
  end
  for _, reply in ipairs(late) do
    jetstream.answer(reply, "silence")
  end
  wake()
end

---@param ms integer
---@param send fun(reply: string)?
---@return "message"|"unheard"|"silence"
---@return string data
function jetstream.wait(ms, send)
  last_number = last_number + 1
  local reply = jetstream.INBOX .. last_number
  waiting[reply] = { thread = coroutine.running(), until_ms = uv.now() + ms }
  if send then send(reply) end
  return coroutine.yield()
end

---@return table? answer
---@return boolean? unheard it surely had no effect
function jetstream.request(subject, data, stream_revision, revision)
  if jetstream.down_since then return nil, true end
  local kind, body = jetstream.wait(
    ANSWER_MS,
    function(reply) nats.send("publish", subject, data, reply, stream_revision, revision) end
  )
  local answer = kind == "message" and json.decode(body)
  return type(answer) == "table" and answer or nil, kind == "unheard"
end

--- Pauses before another attempt, or gives up.
---@param deadline number
---@param answer table?
---@param reason string?
function jetstream.bear_with(deadline, answer, reason)
  local problem = answer and answer.error
  if jetstream.down_since and uv.now() > jetstream.down_since + GRACE_MS then
    jetstream.fail(reason or "offline", "The fleet cannot be reached.")
  elseif uv.now() > deadline or (problem and problem.code ~= 503 and not reason) then
    jetstream.fail(
      reason or "unavailable",
      ("The fleet's store does not work (%s)."):format(problem and problem.description or "JetStream does not answer")
    )
  end
  jetstream.wait(PAUSE_MS)
end

--- Repeats a request that does no harm twice, until it has an answer that is no error, or is this one.
---@param deadline number
---@param wanted_error integer?
---@param ... any for `request`
---@return table
function jetstream.insist(deadline, wanted_error, ...)
  while true do
    local answer = jetstream.request(...)
    if answer and (not answer.error or answer.error.err_code == wanted_error) then return answer end
    jetstream.bear_with(deadline, answer)
  end
end

---@return number
function jetstream.deadline() return uv.now() + PATIENCE_MS end

return jetstream
