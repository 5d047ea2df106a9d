--- One JetStream stream: reads its messages, and puts this server's conditional writes in order.
---
--- A cluster of NATS 2.9 checks a key's expected revision before it orders the write, so two that race both pass. And a
--- node that has crashed applies the end of its log again, where a check by id would let old writes through. Only the
--- check of the whole stream's revision is sound, so a conditional write has that too, with a revision that is known to
--- have been reached. Then nothing can come between the check of its key and the write.
---
--- That allows one write in a round trip. To make more, a server writes a *run*. Its first write reserves the next few
--- revisions, and once that is answered the rest leave together, each expecting the one before. They need not see each
--- other, since their keys differ, and no other server writes a key there: every message says how many revisions after
--- it are reserved, and a server writes only after one that says none. What is left of a run that has broken off is
--- filled with messages that mean nothing, by whoever needs the stream next.
local crypto = require "moonwire.crypto"
local json = require "dkjson"
local uv = require "luv"

local MAX_RUN_WRITES, MAX_RUN_BYTES = 64, 256 * 1024

--- A run that has not advanced for this long has broken off. Being wrong about that only costs its writer a retry.
local ABANDONED_MS = 500

--- A server that finds the stream reserved this many times in a row pauses, so that a large fleet does not crowd it.
local EAGER_LOOKS, PAUSE_MS = 8, 20

local NO_MESSAGE = 10037

--- The error codes for a write whose expected revision is wrong. The first names the revision that was found. The
--- second, from NATS 2.11 on, says only that another write is being ordered.
local WRONG_REVISION = { [10071] = true, [10164] = true }

---@class mw.StreamMessage
---@field revision integer 0 if there is none
---@field reserved integer how many revisions after it belong to its run
---@field data string
---@field subject string?

---@class mw.Attempt one try at a write
---@field subject string
---@field data string
---@field revision integer that its key must have
---@field deadline number
---@field thread thread? its writer
---@field answer table?
---@field unheard boolean? it certainly had no effect
---@field failure mw.Failure? why it could not be sent

---@class mw.Stream
---@field jetstream mw.JetStream
---@field bucket string
---@field has_runs boolean only a stream whose every write is conditional can
---@field newest integer a revision that it is known to have reached
---@field free integer? one of those after which nothing is reserved
---@field own_until integer the last revision of this server's latest run
---@field waiting mw.Attempt[]
---@field is_writing boolean
local Stream = {}
Stream.__index = Stream

---@param jetstream mw.JetStream
---@param bucket string
---@param has_runs boolean
---@return mw.Stream
function Stream.new(jetstream, bucket, has_runs)
  local self = { jetstream = jetstream, bucket = bucket, has_runs = has_runs }
  self.newest, self.own_until, self.waiting, self.is_writing = 0, 0, {}, false
  return setmetatable(self, Stream)
end

---@param key string
---@return string
function Stream:subject(key) return ("$KV.moonwire_%s.%s"):format(self.bucket, key) end

---@param verb string
---@return string subject of a request about the stream
function Stream:api(verb) return ("$JS.API.STREAM.%s.KV_moonwire_%s"):format(verb, self.bucket) end

--- Whether NATS refused a write for the revision of its key or of the stream.
---@param answer table?
---@return boolean
function Stream.is_refusal(answer)
  return answer ~= nil and answer.error ~= nil and WRONG_REVISION[answer.error.err_code] == true
end

--- Reads a message. Only the stream's leader answers this request, so it is not a stale replica's.
---@param query table
---@param deadline number?
---@return mw.StreamMessage
function Stream:read(query, deadline)
  local jetstream = self.jetstream
  local message =
    jetstream:retry(deadline or jetstream:deadline(), NO_MESSAGE, self:api "MSG.GET", json.encode(query)).message
  if not message then return { revision = 0, reserved = 0, data = "" } end
  local data = crypto.unbase64(((message.data or ""):gsub("[+/=]", { ["+"] = "-", ["/"] = "_", ["="] = "" }))) or ""
  local reserved, at = data:match "^%+(%d%d?) ()"
  self.newest = math.max(self.newest, message.seq)
  return {
    revision = message.seq,
    reserved = tonumber(reserved) or 0,
    data = data:sub(at or 1),
    subject = message.subject,
  }
end

--- A refusal may name an older revision than the newest known: that of a key, or of a stream that was made afresh. It
--- is believed either way, since being behind only costs another refusal.
---@param self mw.Stream
---@param answer table
local function learn_from(self, answer)
  if Stream.is_refusal(answer) then
    self.newest = tonumber(answer.error.description:match "%d+$") or self.newest
  elseif not answer.error then
    self.newest = math.max(self.newest, answer.seq or 0)
  end
end

--- Sends messages together, the first after this revision and each of the others after the one before, and waits for
--- their answers.
---@param self mw.Stream
---@param attempts mw.Attempt[]
---@param after integer
---@param last integer the revision with which their run ends
local function send(self, attempts, after, last)
  local left, waiter = #attempts, nil
  for index, attempt in ipairs(attempts) do
    local reserved = last - after - index
    local data = reserved > 0 and ("+%d %s"):format(reserved, attempt.data) or attempt.data
    coroutine.wrap(function()
      attempt.answer, attempt.unheard =
        self.jetstream:request(attempt.subject, data, after + index - 1, attempt.revision)
      learn_from(self, attempt.answer or {})
      left = left - 1
      if left == 0 and waiter then self.jetstream:wake_soon(waiter) end
    end)()
  end
  if left == 0 then return end
  waiter = coroutine.running()
  coroutine.yield()
end

---@param attempt mw.Attempt
---@return boolean
local function has_landed(attempt) return attempt.answer ~= nil and not attempt.answer.error end

--- Fills the revisions up to `last` with messages that mean nothing.
---@param self mw.Stream
---@param after integer
---@param last integer
---@param count integer? how many of them; by default all
---@return boolean has_landed the first of them
local function fill(self, after, last, count)
  local fillers = {}
  for index = 1, count or last - after do
    fillers[index] = { subject = self:subject "filler", data = "\n" }
  end
  send(self, fillers, after, last)
  return has_landed(fillers[1])
end

--- Waits for the stream to be in nobody's run, and returns its revision then. Raises if it cannot.
---@param self mw.Stream
---@param deadline number
---@return integer
local function find_free(self, deadline)
  local seen, since_ms, looks = nil, uv.now(), 0
  while uv.now() <= deadline do
    local known, last = self.newest, self:read({ last_by_subj = ">" }, deadline)
    local is_guess = last.revision < known
    if is_guess then -- somebody has deleted it, or a new leader is behind, so assume the longest run
      last.revision, last.reserved = known, MAX_RUN_WRITES
    end
    if last.reserved == 0 then return last.revision end
    if last.revision ~= seen then
      seen, since_ms = last.revision, uv.now()
    end
    local run_end = last.revision + last.reserved
    looks = looks + 1
    if run_end == self.own_until or uv.now() > since_ms + ABANDONED_MS then
      -- A guessed run exists only once its first message has landed. Until then the others could land in a real one.
      if fill(self, last.revision, run_end, is_guess and 1 or nil) then self.own_until = run_end end
    end
    if looks % EAGER_LOOKS == 0 then self.jetstream:wait(math.random(PAUSE_MS)) end
  end
  error({ reason = "unavailable", text = "The fleet's store is too busy." }, 0)
end

---@param self mw.Stream
---@return mw.Attempt[] run the oldest that are waiting, which stay in the queue
local function next_run(self)
  local run, bytes = {}, 0
  for index, attempt in ipairs(self.waiting) do
    bytes = bytes + #attempt.data
    if index > 1 and (not self.has_runs or index > MAX_RUN_WRITES or bytes > MAX_RUN_BYTES) then break end
    run[index] = attempt
  end
  return run
end

--- Gives one of the waiting attempts back to its writer.
---@param self mw.Stream
---@param place integer
local function finish(self, place) self.jetstream:wake_soon(table.remove(self.waiting, place).thread) end

--- Writes the next run. The writes after one that failed are refused for no fault of their own, and so wait again.
---@param self mw.Stream
---@param after integer
local function write_run(self, after)
  local rest = next_run(self)
  local last, first = after + #rest, table.remove(rest, 1)
  self.free = nil
  send(self, { first }, after, last)
  finish(self, 1)
  if not has_landed(first) then return end
  self.own_until = last
  send(self, rest, after + 1, last)
  local place, is_whole = 1, true
  for _, attempt in ipairs(rest) do
    if not is_whole and Stream.is_refusal(attempt.answer) then
      place = place + 1
    else
      finish(self, place)
    end
    is_whole = is_whole and has_landed(attempt)
  end
  self.free = is_whole and last or nil
end

---@param self mw.Stream
local function write_all(self)
  while self.waiting[1] do
    local is_free, after = true, self.newest ---@type boolean, any
    if self.has_runs and self.free ~= after then
      is_free, after = pcall(find_free, self, self.waiting[1].deadline)
    end
    if is_free then
      write_run(self, after)
    else
      self.waiting[1].failure = after
      finish(self, 1)
    end
  end
  self.is_writing = false
end

--- Tries once to write a key that has this revision. Only one attempt for a key may be under way.
---@param subject string
---@param data string
---@param revision integer
---@param deadline number
---@return table? answer
---@return boolean? unheard it certainly had no effect
---@return mw.Failure? failure why it could not be sent, which is final
function Stream:write(subject, data, revision, deadline)
  local attempt = { subject = subject, data = data, revision = revision, deadline = deadline }
  attempt.thread = coroutine.running()
  self.waiting[#self.waiting + 1] = attempt
  if not self.is_writing then
    self.is_writing = true
    coroutine.wrap(write_all)(self)
  end
  coroutine.yield()
  return attempt.answer, attempt.unheard, attempt.failure
end

return Stream
