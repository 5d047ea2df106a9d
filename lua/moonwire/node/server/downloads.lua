--- Serves the files of client halves on the download channel, after each tick's live traffic and within a budget.
--- Each client's requests are answered in order, so a chunk need not say which file it belongs to.
local Window = require "moonwire.node.server.download_window"
local chunk = require "moonwire.node.base.chunk"
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local token_bucket = require "moonwire.node.base.token_bucket"

local KIB = 1024

--- What one tick may send, and what it may read and compress. Each chunk counts for CHUNK_WORK more than its size.
local BYTES_PER_TICK, WORK_PER_TICK, CHUNK_WORK = 256 * KIB, 1024 * KIB, 2 * KIB

--- How much is remembered of the files that reloads have replaced, as bases for their new versions.
local MAX_REPLACED_BYTES = 4096 * KIB

--- A client is taken to be downloading for this long after its last chunk, since it asks for its files in rounds.
local ACTIVE_S = 10

--- How often a client may ask for its held events, since each time all of them are looked through.
local RELEASES_PER_S, RELEASE_BURST = 2, 10

--- A player who is joining waits for the assets too, until this much of their events is held.
local HURRY_BYTES = 512 * KIB

--- Takes the place of a request that the client has taken back. No file has its hash.
local CANCELLED = { hash = "", offset = 0 }

---@alias mw.FileRequest {hash: string, offset: integer, base: string?}

---@class mw.Download
---@field session mw.Session
---@field requests mw.FileRequest[]
---@field is_hurried boolean? the client has been sent `hurry`

---@class mw.Downloads
---@field blobs mw.Blobs
---@field outbox mw.Outbox
---@field running mw.Running
---@field listed {list: mw.Generation[]?, count: integer?} what `offered` was made from
---@field offered table<string, mw.Blob> by hash: all that a client may ask for
---@field replaced table<string, mw.Blob> by hash
---@field replaced_order mw.Blob[] the oldest first
---@field replaced_bytes integer
---@field queue mw.Download[] served in turn
---@field budget mw.DownloadBudget
---@field active table<mw.Session, mw.Download>
---@field served_at table<mw.Session, number> its keys are weak
---@field windows table<mw.Session, mw.DownloadWindow> likewise
---@field may_release table<mw.Session, fun(): boolean> likewise
local Downloads = {}
Downloads.__index = Downloads

---@param server mw.Server
---@return mw.Downloads
function Downloads.new(server)
  return setmetatable({
    blobs = server.blobs,
    outbox = server.outbox,
    running = server.running,
    listed = {},
    offered = {},
    replaced = {},
    replaced_order = {},
    replaced_bytes = 0,
    queue = {},
    budget = { bytes = 0, work = 0, chunks = {} },
    active = {},
    served_at = setmetatable({}, { __mode = "k" }),
    windows = setmetatable({}, { __mode = "k" }),
    may_release = setmetatable({}, { __mode = "k" }),
  }, Downloads)
end

---@param request any
---@return boolean
local function is_request(request)
  return type(request) == "table"
    and text.is_hash(request[1])
    and math.type(request[2]) == "integer"
    and request[2] >= 0
    and (request[3] == nil or text.is_hash(request[3]))
end

--- Handles `fetch`.
---@param session mw.Session
---@param requests any
function Downloads:request(session, requests)
  local download = self.active[session] or { session = session, requests = {} }
  control.require(type(requests) == "table" and requests[1], "a malformed fetch")
  control.require(#download.requests + #requests <= chunk.MAX_REQUESTS, "a fetch of too many files")
  for _, request in ipairs(requests) do
    control.require(is_request(request), "a malformed fetch")
    table.insert(download.requests, { hash = request[1], offset = request[2], base = request[3] })
  end
  if not self:is_active(session) then self.windows[session] = Window.new() end
  if not self.active[session] then table.insert(self.queue, download) end
  self.active[session] = download
end

--- Handles `cancel`: each request that is waiting ends as unavailable, so that the client can ask for others first.
---@param session mw.Session
function Downloads:cancel(session)
  local requests = self.active[session] and self.active[session].requests or {}
  for place in ipairs(requests) do
    requests[place] = CANCELLED
  end
end

--- Handles `downloading`: the events that a client's old builds can read flow until it says that it is done. The answer
--- to that follows the last of them, so a new build never gets an event before its `load`.
---@param session mw.Session
---@param ids any
function Downloads:set_readable(session, ids)
  control.require(ids == nil or type(ids) == "table", "a malformed list of events")
  self.may_release[session] = self.may_release[session] or token_bucket(RELEASES_PER_S, RELEASE_BURST)
  connection.set_readable(session.peer, ids and self.may_release[session]() and ids or {})
  if not ids then control.send(session.peer, "holding") end
end

---@param session mw.Session
---@return boolean
function Downloads:is_active(session)
  return self.active[session] ~= nil or time.realtime() < (self.served_at[session] or -math.huge) + ACTIVE_S
end

---@param blob mw.Blob?
---@return string? contents if the blob can be a base
local function as_base(blob) return blob and blob.size <= chunk.MAX_BASE_BYTES and blob.data or nil end

---@param self mw.Downloads
---@param blob mw.Blob
local function remember_replaced(self, blob)
  self.replaced[blob.hash], self.replaced_bytes = blob, self.replaced_bytes + blob.size + KIB
  table.insert(self.replaced_order, blob)
  while self.replaced_bytes > MAX_REPLACED_BYTES do
    local oldest = table.remove(self.replaced_order, 1)
    self.replaced[oldest.hash], self.replaced_bytes = nil, self.replaced_bytes - oldest.size - KIB
  end
end

--- Brings `offered` up to date after a deploy or an unload.
---@param self mw.Downloads
local function follow_mods(self)
  local list, before = self.running.list, self.offered
  if self.listed.list == list and self.listed.count == #list then return end
  local offered = {}
  for _, mod in ipairs(list) do
    for _, blob in pairs(mod.snapshot.client_blobs) do
      offered[blob.hash] = blob
    end
  end
  self.listed, self.offered = { list = list, count = #list }, offered
  for hash, blob in pairs(before) do
    if not offered[hash] and not self.replaced[hash] and as_base(blob) then remember_replaced(self, blob) end
  end
end

---@class mw.DownloadBudget what is left of one tick's
---@field bytes integer
---@field work integer
---@field chunks table<string, string> those made in this tick, since many clients want the same after a reload

--- Makes the next chunk of a request, and moves the request on.
---@param self mw.Downloads
---@param request mw.FileRequest
---@param room integer
---@param budget mw.DownloadBudget
---@return string chunk
---@return boolean is_last
local function next_chunk(self, request, room, budget)
  local blob, offset = self.offered[request.hash], request.offset
  if not blob or offset > blob.size then return chunk.UNAVAILABLE, true end
  local count = math.min(chunk.MAX_BYTES, room, blob.size - offset)
  local key, is_last = ("%s %d %d %s"):format(blob.hash, offset, count, request.base), offset + count == blob.size
  if not budget.chunks[key] then
    local data, base = self.blobs:read(blob, offset, count), as_base(self.replaced[request.base])
    if not data and self.blobs:has(blob) then
      local message = "cannot read %s, the server's copy of an asset; reload its mod to copy it again"
      self.outbox:log("error", nil, message:format(blob.path or "a temporary file"))
      self.blobs:forget(blob)
    end
    if not data then return chunk.UNAVAILABLE, true end
    budget.chunks[key], budget.work = chunk.encode(data, base, is_last), budget.work - count - #(base or "")
  end
  request.offset = offset + count
  return budget.chunks[key], is_last
end

--- Sends a client as many chunks as its connection has room for.
---@param self mw.Downloads
---@param download mw.Download
---@param is_between_ticks boolean
---@return boolean was_served
local function advance(self, download, is_between_ticks)
  local session, requests, budget = download.session, download.requests, self.budget
  local _, _, in_flight, _, _, ordered_in_flight, round_trip_ms = connection.facts(session.peer)
  if not in_flight or session.account.session ~= session then
    download.requests = {}
    return false
  end
  local window = self.windows[session]
  if is_between_ticks and in_flight > window.bytes / 2 then return false end -- small chunks would compress badly
  if not session.ready and not download.is_hurried and connection.held_bytes(session.peer) > HURRY_BYTES then
    download.is_hurried = true
    control.send(session.peer, "hurry")
  end
  local room, was_served = window:room(in_flight, ordered_in_flight, round_trip_ms), false
  while requests[1] and room >= KIB and budget.bytes > 0 and budget.work > 0 do
    local bytes, is_last = next_chunk(self, requests[1], room, budget)
    connection.download(session.peer, bytes)
    window:add(#bytes)
    room, budget.bytes, budget.work = room - #bytes, budget.bytes - #bytes, budget.work - CHUNK_WORK
    self.served_at[session], was_served = time.realtime(), true
    if is_last then table.remove(requests, 1) end
  end
  return was_served
end

--- Gives each download a turn. Those that got nothing go first next time.
---@param self mw.Downloads
---@param is_between_ticks boolean
local function serve(self, is_between_ticks)
  local budget, passed_over, served = self.budget, {}, {}
  for _, download in ipairs(self.queue) do
    local was_served = budget.bytes > 0 and budget.work > 0 and advance(self, download, is_between_ticks)
    if download.requests[1] then
      table.insert(was_served and served or passed_over, download)
    else
      self.active[download.session] = nil
    end
  end
  self.queue = table.move(served, 1, #served, #passed_over + 1, passed_over)
end

--- Renews the budget, and sends this tick's first chunks.
function Downloads:pump()
  follow_mods(self)
  local budget = self.budget
  budget.bytes, budget.work = BYTES_PER_TICK, WORK_PER_TICK
  if next(budget.chunks) then budget.chunks = {} end
  if not self.queue[1] then return end
  time.stay_awake()
  serve(self, false)
end

--- Spends what is left of the tick's budget on the clients that have acknowledged half of their window.
function Downloads:refill()
  if not self.queue[1] or self.budget.bytes <= 0 or self.budget.work <= 0 then return end
  follow_mods(self)
  serve(self, true)
end

return Downloads
