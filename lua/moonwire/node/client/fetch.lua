--- Gets the client halves that a server offers, and says how far that has come. assemble.lua does the work for one.
local Cache = require "moonwire.node.client.cache"
local Transfers = require "moonwire.node.client.transfers"
local assemble = require "moonwire.node.client.assemble"
local data_files = require "moonwire.node.mods.data_files"
local slices = require "moonwire.node.base.slices"

--- How fast cached files are checked. That takes about a third of the client's time while it lasts.
local CHECKED_BYTES_PER_S = 64 * 1024 * 1024

--- What may be checked at once when an offer or a chunk arrives, so that a small mod does not wait for a tick.
local FIRST_SLICE_BYTES = 1024 * 1024

--- The cache is cleaned after this many chunks, which add at most 16 MiB to it, even if they never make a build.
local CHUNKS_PER_CLEANING = 512

---@class mw.Progress
---@field received integer
---@field size integer of the files that the client lacked; at least 1
---@field checking boolean? it is still finding out which those are

---@class mw.Fetcher
---@field cache mw.Cache
---@field outbox mw.Outbox
---@field running mw.Running
---@field uplink mw.Uplink
---@field transfers mw.Transfers
---@field allowed boolean if false, nothing is downloaded
---@field installed table<string, mw.Snapshot> the player's own mods, by name
---@field wanted table<string, mw.Fetch> by mod
---@field active mw.Fetch[] those that have not ended
---@field cleaner mw.SlicedJob? makes room in the cache
---@field must_clean boolean? the cache has grown, or is about to, since the last cleaner began
---@field chunks integer received so far
local Fetcher = {}
Fetcher.__index = Fetcher

---@param client mw.Client
---@param allowed boolean
---@return mw.Fetcher
function Fetcher.new(client, allowed)
  return setmetatable({
    cache = client.cache,
    outbox = client.outbox,
    running = client.running,
    uplink = client.uplink,
    transfers = Transfers.new(client),
    allowed = allowed,
    installed = {},
    wanted = {},
    active = {},
    chunks = 0,
  }, Fetcher)
end

--- Reads one of the player's own mods. Its assets stay where they are on the disk, except those that its scripts read,
--- which an edit must not change while it runs.
---@param self mw.Fetcher
---@param own mw.ModFolder
---@param name string
---@return mw.Snapshot
local function read_own(self, own, name)
  local found = own:read(name)
  for _, path in ipairs(data_files.read_by_client(found)) do
    found.assets[path].data = self.cache.blobs:contents(found.assets[path])
  end
  return found
end

--- Reads the player's own mods. One that cannot be read is logged, and does not keep them from playing.
---@param own mw.ModFolder
function Fetcher:read_installed(own)
  for _, name in ipairs(own:list()) do
    local ok, found = pcall(read_own, self, own, name)
    if ok then
      self.installed[name] = found
    else
      self.outbox:log("error", name, found --[[@as string]])
    end
  end
end

--- The work of one fetch's job.
---@param self mw.Fetcher
---@param fetch mw.Fetch
local function get_build(self, fetch)
  local name, server_key, at_hand = fetch.offer.name, assert(self.uplink.server_key), {}
  local own, current = self.installed[name], (self.running.by_name[name] or {}).snapshot
  if own and own.client_hash == fetch.offer.hash then
    fetch.snapshot = own
    return
  end
  for _, found in pairs { own, current } do
    for _, blob in pairs(found.client_blobs) do
      at_hand[blob.hash] = (found == own or blob.data) and blob or at_hand[blob.hash]
    end
  end
  self.cache:import_packages()
  assemble {
    fetch = fetch,
    cache = self.cache,
    transfers = self.allowed and self.transfers or nil,
    at_hand = at_hand,
    earlier = current and current.client_blobs or self.cache:last_build(server_key, name),
  }
  self.cache:set_last_build(server_key, name, fetch.offer.hash)
end

--- Lists the files of the builds that are wanted, and of those that run, from which a new build may take some.
--- A build runs on if its successor fails, so those need a limit of their own.
---@param self mw.Fetcher
---@return table<string, integer> sizes by hash
local function list_needed(self)
  local needed, running_bytes = {}, 0
  for _, mod in ipairs(self.running.list) do
    running_bytes = running_bytes + mod.snapshot.client_size
    for _, blob in pairs(running_bytes <= Cache.MAX_BYTES and mod.snapshot.client_blobs or {}) do
      needed[blob.hash] = blob.size
    end
  end
  for _, fetch in pairs(self.wanted) do
    for hash, size in pairs(fetch.needed) do
      needed[hash] = size
    end
  end
  return needed
end

---@param fetch mw.Fetch
---@return integer received
---@return integer size
local function count_bytes(fetch)
  local received, size = 0, 0
  for _, transfer in ipairs(fetch.transfers) do
    received, size = received + transfer.writer.size, size + transfer.size
  end
  return received, size
end

--- Runs a fetch for a slice, and reports its progress.
---@param self mw.Fetcher
---@param fetch mw.Fetch
---@param bytes number
---@return number bytes_left
local function advance(self, fetch, bytes)
  local job, was_listed = assert(fetch.job), fetch.is_listed
  bytes, fetch.problem = job:run(bytes)
  if job:is_done() then fetch.job = nil end
  local mod = fetch.problem and self.running.by_name[fetch.offer.name]
  if mod and mod.snapshot == fetch.snapshot then
    self.outbox:log("error", mod.name, "it runs without some of its assets: " .. fetch.problem)
  end
  if fetch.problem then fetch.snapshot = nil end
  if fetch.is_listed and not was_listed then self.must_clean = true end
  local received, size = count_bytes(fetch)
  if fetch.is_listed and size > 0 and received ~= fetch.reported then
    fetch.reported = received
    self.outbox:push { type = "progress", mod = fetch.offer.name, received = received, size = size }
  end
  return bytes
end

--- Gives the fetches their turns, in the order of the offers, and sends the requests that they have made.
---@param self mw.Fetcher
---@param bytes number
---@param only_waiting boolean? skips those that are checking the cache
local function run(self, bytes, only_waiting)
  local active = {}
  for _, fetch in ipairs(self.active) do
    if bytes >= 0 and (fetch.is_waiting or not only_waiting) then bytes = advance(self, fetch, bytes) end
    active[#active + 1] = fetch.job and fetch
  end
  self.active = active
  for _, fetch in pairs(active[1] and {} or self.wanted) do
    fetch.transfers = {} -- they count towards the progress only until every fetch has ended
  end
  self.transfers:send()
end

--- Cleans the cache for a slice, if that is due. A cleaner is never restarted, or a stream of offers could keep it from
--- ever finishing.
---@param self mw.Fetcher
---@param bytes number
local function clean(self, bytes)
  if self.must_clean and not self.cleaner then
    self.must_clean, self.cleaner = false, slices.job(function() self.cache:make_room(list_needed(self)) end)
  end
  if not self.cleaner then return end
  self.cleaner:run(bytes)
  if self.cleaner:is_done() then self.cleaner = nil end
end

---@param self mw.Fetcher
---@param offer mw.Offer
---@param fits boolean
---@return mw.Fetch
local function begin(self, offer, fits)
  local fetch = { offer = offer, needed = {}, transfers = {} }
  if fits then
    fetch.job = slices.job(function() get_build(self, fetch) end)
  else
    fetch.problem = ("with it, the server's mods are larger than %d MiB"):format(Cache.MAX_BYTES >> 20)
  end
  return fetch
end

--- Starts fetching the builds that are missing or failed before, and gives up those that are no longer offered.
--- The builds that it has begun already count first towards the limit, wherever the list has them.
---@param offers mw.Offer[]
function Fetcher:want(offers)
  local before, total = self.wanted, 0
  self.wanted, self.active = {}, {}
  for _, offer in ipairs(offers) do
    local fetch = before[offer.name]
    if fetch and not fetch.problem and fetch.offer.hash == offer.hash then
      self.wanted[offer.name], total = fetch, total + fetch.offer.size
    end
  end
  for _, offer in ipairs(offers) do
    local fetch = self.wanted[offer.name]
    if not fetch then
      total = total + offer.size
      fetch = begin(self, offer, total <= Cache.MAX_BYTES)
    end
    self.wanted[offer.name], self.active[#self.active + 1] = fetch, fetch.job and fetch
  end
  for name, fetch in pairs(before) do
    if fetch.job and self.wanted[name] ~= fetch then fetch.job:cancel() end
  end
  if self.transfers.unsent[1] then self.transfers:retain(list_needed(self)) end
  run(self, FIRST_SLICE_BYTES)
end

--- Takes a chunk from the download channel.
---@param chunk string
function Fetcher:receive(chunk)
  self.transfers:receive(chunk)
  self.chunks = self.chunks + 1
  if self.chunks % CHUNKS_PER_CLEANING == 0 then self.must_clean = true end
  run(self, FIRST_SLICE_BYTES, true)
end

--- Does a tick's share of checking and cleaning the cache.
---@return boolean is_idle
function Fetcher:tick()
  if self.active[1] then run(self, CHECKED_BYTES_PER_S // self.running.tick_hz) end
  if self.must_clean or self.cleaner then clean(self, CHECKED_BYTES_PER_S // self.running.tick_hz) end
  return not (self.active[1] or self.must_clean or self.cleaner)
end

--- Whether the fetches that have not ended wait only for assets that no script reads.
---@return boolean
function Fetcher:has_code()
  for _, fetch in ipairs(self.active) do
    if not fetch.snapshot then return false end
  end
  return true
end

--- Returns how far the downloads have come, or nil if none is running.
---@return mw.Progress?
function Fetcher:progress()
  if not self.active[1] then return nil end
  local progress = { received = 0, size = 0 }
  for _, fetch in pairs(self.wanted) do
    local received, size = count_bytes(fetch)
    progress.received, progress.size = progress.received + received, progress.size + size
    progress.checking = progress.checking or fetch.job and not fetch.is_listed or nil
  end
  progress.size = math.max(1, progress.size)
  return progress
end

---@param offer mw.Offer
---@return mw.Snapshot? snapshot
---@return string? problem
function Fetcher:result(offer) return self.wanted[offer.name].snapshot, self.wanted[offer.name].problem end

--- Describes each offered mod that is not here, for a player who has switched downloads off.
---@param offers mw.Offer[]
---@return string[] lines
function Fetcher:list_missing(offers)
  local lines = {}
  for _, offer in ipairs(offers) do
    local own = self.installed[offer.name]
    if not self:result(offer) then
      local found = own and ("%s (%s)"):format(own.manifest.version, own.client_hash:sub(1, 8)) or "nothing"
      lines[#lines + 1] = ("%s: wanted %s (%s), found %s"):format(
        offer.name,
        offer.version,
        offer.hash:sub(1, 8),
        found
      )
    end
  end
  return lines
end

return Fetcher
