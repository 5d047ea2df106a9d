--- Key-value buckets in JetStream. libnats has functions for these, but they block, and their conditional writes are
--- not sound; stream.lua says why. So that writes of different keys seldom meet, the mods' data is spread over several
--- streams.
---
--- A write whose answer is lost may have been taken. So a value starts with a line of receipts, which the next writer
--- carries on: "writer.number:revision" for each of the last writers' latest write, and the revision that it followed.
local Stream = require "moonwire.program.fleet.stream"
local crypto = require "moonwire.crypto"
local json = require "dkjson"
local text = require "moonwire.text"
local uv = require "luv"

local DATA_STREAMS, MAX_RECEIPTS, MAX_REMEMBERED, NS_PER_S = 8, 32, 1000, 1000000000
local NO_STREAM, NOT_CLUSTERED = 10059, 10074

--- For each bucket, after how many seconds a value expires.
local LIFETIMES = { servers = 15, rules = 0, moves = 0, mods = 0 }
for number = 1, DATA_STREAMS do
  LIFETIMES["data" .. number] = 0
end

---@alias mw.Version {revision: integer, receipts: string}

---@class mw.Buckets
---@field jetstream mw.JetStream
---@field writer string this server's name in receipts
---@field write_count integer numbers its receipts, so that one write's cannot pass for another's
---@field last_seen table<string, mw.Version> by subject: a cache that saves a read before most writes
---@field seen_count integer
---@field write_queues table<string, thread[]> for each subject that is being written, the writers that wait
---@field streams table<string, mw.Stream> by bucket
local Buckets = {}
Buckets.__index = Buckets

---@param jetstream mw.JetStream
---@return mw.Buckets
function Buckets.new(jetstream)
  local self =
    { jetstream = jetstream, writer = text.hex(assert(uv.random(6))), write_count = 0, last_seen = {}, seen_count = 0 }
  self.write_queues, self.streams = {}, {}
  for bucket in pairs(LIFETIMES) do
    self.streams[bucket] = Stream.new(jetstream, bucket, bucket:find "^data" ~= nil)
  end
  return setmetatable(self, Buckets)
end

---@param self mw.Buckets
---@param bucket string
---@param key string?
---@return mw.Stream
local function stream_of(self, bucket, key)
  if bucket ~= "data" then return self.streams[bucket] end
  return self.streams["data" .. crypto.mac(("\0"):rep(32), assert(key)):byte() % DATA_STREAMS + 1]
end

--- Makes the buckets that are missing, with three replicas in a cluster.
function Buckets:prepare()
  local deadline = self.jetstream:deadline()
  for _, bucket in ipairs(text.sorted_keys(LIFETIMES)) do
    local stream = self.streams[bucket]
    local config = { name = "KV_moonwire_" .. bucket, subjects = { stream:subject ">" }, max_msgs_per_subject = 1 }
    config.discard, config.storage, config.allow_rollup_hdrs, config.deny_delete = "new", "file", true, true
    config.max_age = LIFETIMES[bucket] * NS_PER_S
    local is_missing = self.jetstream:retry(deadline, NO_STREAM, stream:api "INFO").error
    for _, replicas in ipairs { 3, 1 } do
      config.num_replicas = replicas
      is_missing = is_missing
        and self.jetstream:retry(deadline, NOT_CLUSTERED, stream:api "CREATE", json.encode(config)).error
    end
  end
end

---@param stream mw.Stream
---@param query table
---@return mw.Version
---@return string? value
---@return string? subject
local function fetch(stream, query)
  local message = stream:read(query)
  local receipts, at = message.data:match "^([^\n]*)\n?()"
  local value = at <= #message.data and message.data:sub(at) or nil
  return { revision = message.revision, receipts = receipts }, value, message.subject
end

---@param subject string
---@param version mw.Version
---@return integer revision
local function remember(self, subject, version)
  if self.seen_count == MAX_REMEMBERED then
    self.last_seen, self.seen_count = {}, 0
  end
  self.last_seen[subject], self.seen_count = version, self.seen_count + 1
  return version.revision
end

---@return integer revision 0 if there is none
---@return string? value
function Buckets:get(bucket, key)
  local stream = stream_of(self, bucket, key)
  local version, value = fetch(stream, { last_by_subj = stream:subject(key) })
  return remember(self, stream:subject(key), version), value
end

--- The oldest value that is newer than this revision, and its key.
function Buckets:next(bucket, revision)
  local stream = stream_of(self, bucket)
  local version, value, subject = fetch(stream, { seq = revision + 1, next_by_subj = stream:subject ">" })
  return version.revision, value, subject and subject:sub(#stream:subject "" + 1)
end

function Buckets:purge(bucket, key)
  local stream = stream_of(self, bucket, key)
  self.jetstream:retry(self.jetstream:deadline(), nil, stream:api "PURGE", json.encode { filter = stream:subject(key) })
end

--- Searches the receipts for a write whose answer was lost. Others may have written on top of it since. Raises if so
--- many have that its receipt would have been dropped.
---@param now mw.Version
---@param base mw.Version
---@param own string
---@return integer? revision if it was taken; an old one if it is no longer the newest
local function find_receipt(self, now, base, own)
  local at = now.receipts:find(("%s:%d "):format(own, base.revision), 1, true)
  if at then return at == 1 and now.revision or base.revision end
  local is_truncated = #text.words(now.receipts) == MAX_RECEIPTS
    and tonumber(now.receipts:match "(%d+) $") > base.revision
  if is_truncated then self.jetstream:fail("unknown", "The fleet's store cannot say whether that was written.") end
end

--- Writes a value on top of the version `base`, and retries while only other keys of the stream are in the way.
---@param base mw.Version
---@return integer? revision nil if another write of the key came first
local function write_after(self, deadline, stream, subject, value, base)
  self.write_count = self.write_count + 1
  local own = ("%s.%x"):format(self.writer, self.write_count)
  local list = text.words(("%s:%d %s"):format(own, base.revision, base.receipts:gsub(self.writer .. "%S+", "")))
  local receipts, may_have_landed = table.concat(list, " ", 1, math.min(#list, MAX_RECEIPTS)) .. " ", false
  while true do
    local answer, unheard, failure = stream:write(subject, receipts .. "\n" .. (value or ""), base.revision, deadline)
    if failure then self.jetstream:fail(may_have_landed and "unknown" or failure.reason, failure.text) end
    if answer and not answer.error then
      return remember(self, subject, { revision = answer.seq, receipts = receipts })
    end
    may_have_landed = may_have_landed or not (answer or unheard)
    local is_refused, now = Stream.is_refusal(answer), nil
    if is_refused then -- by either check
      is_refused, now = pcall(fetch, stream, { last_by_subj = subject })
      is_refused = is_refused and not (may_have_landed and now.revision < base.revision) -- a new leader may be behind
    end
    if is_refused and now and now.revision ~= base.revision then
      return may_have_landed and find_receipt(self, now, base, own) or nil
    end
    if not is_refused or uv.now() > deadline then
      self.jetstream:back_off(deadline, not now and answer or nil, may_have_landed and "unknown" or nil)
    end
  end
end

--- Writes a value on top of the expected revision, or without one on top of whatever is newest.
local function write(self, deadline, stream, subject, value, expected)
  local base = expected == 0 and { revision = 0, receipts = "" } or self.last_seen[subject] ---@type mw.Version?
  repeat
    if not base or base.revision ~= (expected or base.revision) then
      base = fetch(stream, { last_by_subj = subject })
    end
    local is_wanted = base.revision == (expected or base.revision)
    local revision = is_wanted and write_after(self, deadline, stream, subject, value, base)
    if revision then return revision end
    base = nil
  until expected or uv.now() > deadline
  self.jetstream:fail("conflict", "Somebody else changed it first.")
end

--- Writes a value. If a conditional write or any write to "data" fails, it had no effect, unless the reason is
--- "unknown". Those writes go one at a time for each key.
---@param bucket string
---@param key string
---@param value string? nil deletes
---@param expected integer?
---@return integer revision
function Buckets:put(bucket, key, value, expected)
  local deadline, stream = self.jetstream:deadline(), stream_of(self, bucket, key)
  local subject = stream:subject(key)
  local queue = self.write_queues[subject]
  if not expected and bucket ~= "data" then
    return self.jetstream:retry(deadline, nil, subject, "\n" .. (value or "")).seq
  end
  if queue then
    table.insert(queue, (coroutine.running()))
    coroutine.yield()
  end
  self.write_queues[subject] = queue or {}
  local ok, result = pcall(write, self, deadline, stream, subject, value, expected) ---@type boolean, any
  local waiter = table.remove(self.write_queues[subject], 1)
  if waiter then
    self.jetstream:wake_soon(waiter)
  else
    self.write_queues[subject] = nil
  end
  return ok and result or error(result, 0)
end

return Buckets
