--- Key-value buckets in JetStream. libnats has functions for these, but they block, and fall short in two ways:
---
--- A cluster of NATS 2.9 checks a key's expected revision before it orders the write, so two that race both pass. And a
--- node that has crashed applies the end of its log again, where a check by id would let old writes through. Only the
--- check of the whole stream's revision is sound, so a conditional write has that too; and so that writes of different
--- keys seldom meet, the mods' data is spread over several streams.
---
--- A write whose answer is lost may have been taken. So a value starts with a line of receipts, "writer:revision" for
--- each of the last writers and the revision that it followed, and the next writer carries them on.
local crypto = require "moonwire.crypto"
local json = require "dkjson"
local text = require "moonwire.text"
local uv = require "luv"

local DATA_STREAMS, MAX_RECEIPTS, MAX_REMEMBERED, NS_PER_S = 8, 32, 1000, 1000000000
local NO_MESSAGE, NO_STREAM, NOT_CLUSTERED = 10037, 10059, 10074

--- The error codes for a write whose expected revision is wrong. The first names the revision that was found. The
--- second, from NATS 2.11 on, says only that another write is being ordered.
local WRONG_REVISION = { [10071] = true, [10164] = true }

--- For each bucket, after how many seconds a value expires.
local LIFETIMES = { servers = 15, rules = 0, moves = 0, mods = 0 }
for number = 1, DATA_STREAMS do
  LIFETIMES["data" .. number] = 0
end

---@alias mw.Version {revision: integer, receipts: string}

---@class mw.Buckets
---@field jetstream mw.JetStream
---@field writer string this server's name in receipts
---@field last_seen table<string, mw.Version> by subject: a cache that saves a read before most writes
---@field seen_count integer
---@field write_queues table<string, thread[]> for each stream that is being written, the writers that wait
---@field stream_revisions table<string, integer> the newest known revision of each stream
local Buckets = {}
Buckets.__index = Buckets

local function new_name() return text.hex(assert(uv.random(6))) end

---@param jetstream mw.JetStream
---@return mw.Buckets
function Buckets.new(jetstream)
  local self = { jetstream = jetstream, writer = new_name(), last_seen = {}, seen_count = 0 }
  self.write_queues, self.stream_revisions = {}, {}
  return setmetatable(self, Buckets)
end

local function stream_of(bucket, key)
  return bucket == "data" and "data" .. crypto.mac(("\0"):rep(32), key):byte() % DATA_STREAMS + 1 or bucket
end

local function subject_of(bucket, key) return ("$KV.moonwire_%s.%s"):format(bucket, key) end

local function api(verb, bucket) return ("$JS.API.STREAM.%s.KV_moonwire_%s"):format(verb, bucket) end

--- Makes the buckets that are missing, with three replicas in a cluster.
function Buckets:prepare()
  local deadline = self.jetstream:deadline()
  for _, bucket in ipairs(text.sorted_keys(LIFETIMES)) do
    local config = { name = "KV_moonwire_" .. bucket, subjects = { subject_of(bucket, ">") }, max_msgs_per_subject = 1 }
    config.discard, config.storage, config.allow_rollup_hdrs, config.deny_delete = "new", "file", true, true
    config.max_age = LIFETIMES[bucket] * NS_PER_S
    local is_missing = self.jetstream:retry(deadline, NO_STREAM, api("INFO", bucket)).error
    for _, replicas in ipairs { 3, 1 } do
      config.num_replicas = replicas
      is_missing = is_missing
        and self.jetstream:retry(deadline, NOT_CLUSTERED, api("CREATE", bucket), json.encode(config)).error
    end
  end
end

--- Reads a message. Only the stream's leader answers this request, so it is not a stale replica's.
---@return mw.Version
---@return string? value
---@return string? subject
local function fetch(self, bucket, query)
  local message =
    self.jetstream:retry(self.jetstream:deadline(), NO_MESSAGE, api("MSG.GET", bucket), json.encode(query)).message
  if not message then return { revision = 0, receipts = "" } end
  local data = crypto.unbase64(((message.data or ""):gsub("[+/=]", { ["+"] = "-", ["/"] = "_", ["="] = "" }))) or ""
  local receipts, at = data:match "^([^\n]*)\n?()"
  return { revision = message.seq, receipts = receipts }, at <= #data and data:sub(at) or nil, message.subject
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
  bucket = stream_of(bucket, key)
  local version, value = fetch(self, bucket, { last_by_subj = subject_of(bucket, key) })
  return remember(self, subject_of(bucket, key), version), value
end

--- The oldest value that is newer than this revision, and its key.
function Buckets:next(bucket, revision)
  local version, value, subject = fetch(self, bucket, { seq = revision + 1, next_by_subj = subject_of(bucket, ">") })
  return version.revision, value, subject and subject:sub(#subject_of(bucket, "") + 1)
end

function Buckets:purge(bucket, key)
  self.jetstream:retry(
    self.jetstream:deadline(),
    nil,
    api("PURGE", bucket),
    json.encode { filter = subject_of(bucket, key) }
  )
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
local function write_after(self, deadline, bucket, subject, value, base)
  local own = self.writer
  local list = text.words(("%s:%d %s"):format(own, base.revision, base.receipts:gsub(own .. "%S+", "")))
  local receipts, may_have_landed = table.concat(list, " ", 1, math.min(#list, MAX_RECEIPTS)) .. " ", false
  while true do
    self.stream_revisions[bucket] = math.max(self.stream_revisions[bucket] or 0, base.revision)
    local answer, unheard =
      self.jetstream:request(subject, receipts .. "\n" .. (value or ""), self.stream_revisions[bucket], base.revision)
    if answer and not answer.error then
      self.stream_revisions[bucket] = answer.seq
      return remember(self, subject, { revision = answer.seq, receipts = receipts })
    end
    may_have_landed = may_have_landed or not (answer or unheard)
    local is_refused, now = answer and WRONG_REVISION[answer.error.err_code], nil
    if answer and is_refused then -- by either check
      self.stream_revisions[bucket] = tonumber(answer.error.description:match "%d+$" or self.stream_revisions[bucket])
      is_refused, now = pcall(fetch, self, bucket, { last_by_subj = subject })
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
local function write(self, deadline, bucket, subject, value, expected)
  local base = expected == 0 and { revision = 0, receipts = "" } or self.last_seen[subject] ---@type mw.Version?
  repeat
    if not base or base.revision ~= (expected or base.revision) then
      base = fetch(self, bucket, { last_by_subj = subject })
    end
    local is_wanted = base.revision == (expected or base.revision)
    local revision = is_wanted and write_after(self, deadline, bucket, subject, value, base)
    if revision then return revision end
    base = nil
  until expected or uv.now() > deadline
  self.jetstream:fail("conflict", "Somebody else changed it first.")
end

--- Writes a value. If a conditional write or any write to "data" fails, it had no effect, unless the reason is
--- "unknown". Those writes go one at a time for each stream.
---@param bucket string
---@param key string
---@param value string? nil deletes
---@param expected integer?
---@return integer revision
function Buckets:put(bucket, key, value, expected)
  local deadline, stream = self.jetstream:deadline(), stream_of(bucket, key)
  local subject, queue = subject_of(stream, key), self.write_queues[stream]
  if not expected and bucket ~= "data" then
    return self.jetstream:retry(deadline, nil, subject, "\n" .. (value or "")).seq
  end
  if queue then
    table.insert(queue, (coroutine.running()))
    coroutine.yield()
  end
  self.write_queues[stream] = queue or {}
  local ok, result = pcall(write, self, deadline, stream, subject, value, expected) ---@type boolean, any
  -- A write with an unknown outcome may still land. Under a new name, its receipt cannot pass for a later write's.
  if not ok and result.reason == "unknown" then self.writer = new_name() end
  local waiter = table.remove(self.write_queues[stream], 1)
  if waiter then
    self.jetstream:wake_soon(waiter)
  else
    self.write_queues[stream] = nil
  end
  return ok and result or error(result, 0)
end

return Buckets
