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
local jetstream = require "moonwire.program.fleet.jetstream"
local json = require "dkjson"
local text = require "moonwire.shared.text"
local uv = require "luv"

local DATA_STREAMS, MAX_RECEIPTS, MAX_REMEMBERED, NS_PER_S = 8, 32, 1000, 1000000000
local NO_MESSAGE, NO_STREAM, NOT_CLUSTERED = 10037, 10059, 10074

--- How a write is refused for its revision. The first names the revision that it found. The second, from NATS 2.11 on,
--- says only that another write is being ordered.
local WRONG_REVISION = { [10071] = true, [10164] = true }

--- For each bucket, after how many seconds a value expires.
local LIFETIMES = { servers = 15, rules = 0, moves = 0, mods = 0 }
for number = 1, DATA_STREAMS do
  LIFETIMES["data" .. number] = 0
end

local buckets = {}

---@alias mw.Version {revision: integer, receipts: string}

local function new_name() return text.hex(assert(uv.random(6))) end

local writer = new_name()
local last_seen, seen_count = {}, 0 ---@type table<string, mw.Version>, integer
local turns = {} ---@type table<string, thread[]> for each stream that is being written, who waits
local ends = {} ---@type table<string, integer> a revision that each stream has had

local function stream_of(bucket, key)
  return bucket == "data" and "data" .. crypto.mac(("\0"):rep(32), key):byte() % DATA_STREAMS + 1 or bucket
end

local function subject_of(bucket, key) return ("$KV.moonwire_%s.%s"):format(bucket, key) end

local function api(verb, bucket) return ("$JS.API.STREAM.%s.KV_moonwire_%s"):format(verb, bucket) end

--- Makes the buckets that are missing, with three replicas in a cluster.
function buckets.prepare()
  local deadline = jetstream.deadline()
  for _, bucket in ipairs(text.sorted_keys(LIFETIMES)) do
    local config = { name = "KV_moonwire_" .. bucket, subjects = { subject_of(bucket, ">") }, max_msgs_per_subject = 1 }
    config.discard, config.storage, config.allow_rollup_hdrs, config.deny_delete = "new", "file", true, true
    config.max_age = LIFETIMES[bucket] * NS_PER_S
    local is_missing = jetstream.insist(deadline, NO_STREAM, api("INFO", bucket)).error
    for _, replicas in ipairs { 3, 1 } do
      config.num_replicas = replicas
      is_missing = is_missing
        and jetstream.insist(deadline, NOT_CLUSTERED, api("CREATE", bucket), json.encode(config)).error
    end
  end
end

--- Only the leader answers this.
---@return mw.Version
---@return string? value
---@return string? subject
local function fetch(bucket, query)
  local message = jetstream.insist(jetstream.deadline(), NO_MESSAGE, api("MSG.GET", bucket), json.encode(query)).message
  if not message then return { revision = 0, receipts = "" } end
  local data = crypto.unbase64(((message.data or ""):gsub("[+/=]", { ["+"] = "-", ["/"] = "_", ["="] = "" }))) or ""
  local receipts, at = data:match "^([^\n]*)\n?()"
  return { revision = message.seq, receipts = receipts }, at <= #data and data:sub(at) or nil, message.subject
end

---@param subject string
---@param version mw.Version
---@return integer revision
local function remember(subject, version)
  if seen_count == MAX_REMEMBERED then
    last_seen, seen_count = {}, 0
  end
  last_seen[subject], seen_count = version, seen_count + 1
  return version.revision
end

---@return integer revision 0 if there is none
---@return string? value
function buckets.get(bucket, key)
  bucket = stream_of(bucket, key)
  local version, value = fetch(bucket, { last_by_subj = subject_of(bucket, key) })
  return remember(subject_of(bucket, key), version), value
end

--- The oldest value that is newer than this revision, and its key.
function buckets.next(bucket, revision)
  local version, value, subject = fetch(bucket, { seq = revision + 1, next_by_subj = subject_of(bucket, ">") })
  return version.revision, value, subject and subject:sub(#subject_of(bucket, "") + 1)
end

function buckets.purge(bucket, key)
  jetstream.insist(jetstream.deadline(), nil, api("PURGE", bucket), json.encode { filter = subject_of(bucket, key) })
end

--- Others may have written since a write whose answer was lost.
---@param now mw.Version
---@param base mw.Version
---@param own string
---@return integer? revision if it was taken; an old one if it is no longer the newest
local function find_receipt(now, base, own)
  local at = now.receipts:find(("%s:%d "):format(own, base.revision), 1, true)
  if at then return at == 1 and now.revision or base.revision end
  local is_cut = #text.words(now.receipts) == MAX_RECEIPTS and tonumber(now.receipts:match "(%d+) $") > base.revision
  if is_cut then jetstream.fail("unknown", "The fleet's store cannot say whether that was written.") end
end

---@param base mw.Version
---@return integer? revision nil if another write of the key came first
local function write_after(deadline, bucket, subject, value, base)
  local own = writer
  local list = text.words(("%s:%d %s"):format(own, base.revision, base.receipts:gsub(own .. "%S+", "")))
  local receipts, is_unsure = table.concat(list, " ", 1, math.min(#list, MAX_RECEIPTS)) .. " ", false
  while true do
    ends[bucket] = math.max(ends[bucket] or 0, base.revision)
    local answer, unheard = jetstream.request(subject, receipts .. "\n" .. (value or ""), ends[bucket], base.revision)
    if answer and not answer.error then
      ends[bucket] = answer.seq
      return remember(subject, { revision = answer.seq, receipts = receipts })
    end
    is_unsure = is_unsure or not (answer or unheard)
    local is_refused, now = answer and WRONG_REVISION[answer.error.err_code], nil
    if answer and is_refused then -- by either check
      ends[bucket] = tonumber(answer.error.description:match "%d+$" or ends[bucket])
      is_refused, now = pcall(fetch, bucket, { last_by_subj = subject })
      is_refused = is_refused and not (is_unsure and now.revision < base.revision) -- a new leader may be behind
    end
    if is_refused and now and now.revision ~= base.revision then
      return is_unsure and find_receipt(now, base, own) or nil
    end
    if not is_refused or uv.now() > deadline then
      jetstream.bear_with(deadline, not now and answer or nil, is_unsure and "unknown" or nil)
    end
  end
end

local function write(deadline, bucket, subject, value, expected)
  local base = expected == 0 and { revision = 0, receipts = "" } or last_seen[subject] ---@type mw.Version?
  repeat
    if not base or base.revision ~= (expected or base.revision) then
      base = fetch(bucket, { last_by_subj = subject })
    end
    local is_wanted = base.revision == (expected or base.revision)
    local revision = is_wanted and write_after(deadline, bucket, subject, value, base)
    if revision then return revision end
    base = nil
  until expected or uv.now() > deadline
  jetstream.fail("conflict", "Somebody else changed it first.")
end

--- A conditional write, or any of the mods' data, that fails has had no effect, unless it fails as "unknown".
---@param bucket string
---@param key string
---@param value string? nil deletes
---@param expected integer?
---@return integer revision
function buckets.put(bucket, key, value, expected)
  local deadline, stream = jetstream.deadline(), stream_of(bucket, key)
  local subject, queue = subject_of(stream, key), turns[stream]
  if not expected and bucket ~= "data" then
    return jetstream.insist(deadline, nil, subject, "\n" .. (value or "")).seq
  end
  if queue then
    table.insert(queue, (coroutine.running()))
    coroutine.yield()
  end
  turns[stream] = queue or {}
  local ok, result = pcall(write, deadline, stream, subject, value, expected) ---@type boolean, any
  if not ok and result.reason == "unknown" then writer = new_name() end -- it may yet land, and pass for the next
  local waiter = table.remove(turns[stream], 1)
  if waiter then
    jetstream.wake_soon(waiter)
  else
    turns[stream] = nil
  end
  return ok and result or error(result, 0)
end

return buckets
