--- Gets the client halves that a server offers: from memory, the player's own mods, the cache or the server.
local crypto = require "moonwire.crypto"
local snapshot = require "moonwire.node.mods.snapshot"

local CHUNK_HEADER, CHUNK_HEADER_BYTES = "<c64I4", 68

---@class mw.Fetch
---@field offer mw.Offer
---@field public package string? once it is whole and verified
---@field problem string? why it cannot be had
---@field chunks string[]? while it downloads
---@field received integer

---@class mw.Fetcher
---@field uplink mw.Uplink
---@field cache mw.Cache
---@field outbox mw.Outbox
---@field allowed boolean if false, nothing is downloaded
---@field installed table<string, mw.Snapshot> the player's own mods, by name
---@field wanted table<string, mw.Fetch> by hash
local Fetcher = {}
Fetcher.__index = Fetcher

---@param client mw.Client
---@param allowed boolean
---@return mw.Fetcher
function Fetcher.new(client, allowed)
  return setmetatable({
    uplink = client.uplink,
    cache = client.cache,
    outbox = client.outbox,
    allowed = allowed,
    installed = {},
    wanted = {},
  }, Fetcher)
end

--- Reads the player's own mods. One that cannot be read is logged, and does not keep them from playing.
---@param own mw.ModFolder
function Fetcher:read_installed(own)
  for _, name in ipairs(own:list()) do
    local ok, found = pcall(own.read, own, name)
    if ok then
      self.installed[name] = found
    else
      self.outbox:log("error", name, found --[[@as string]])
    end
  end
end

---@param self mw.Fetcher
---@param item mw.Fetch
local function report_progress(self, item)
  self.outbox:push { type = "progress", mod = item.offer.name, received = item.received, size = item.offer.size }
end

---@param self mw.Fetcher
---@param offer mw.Offer
---@return mw.Fetch
local function begin(self, offer)
  local own = self.installed[offer.name]
  local item = { offer = offer, received = 0 }
  item.package = own and own.client_hash == offer.hash and own.package or self.cache:read(offer.hash)
  if item.package then return item end
  if self.allowed then
    item.chunks = {}
    self.uplink:send("fetch", offer.hash)
    report_progress(self, item)
  else
    item.problem = "downloads are switched off"
  end
  return item
end

--- Starts fetching the packages that are missing or failed before, and forgets those that are no longer offered.
---@param offers mw.Offer[]
function Fetcher:want(offers)
  local before = self.wanted
  self.wanted = {}
  for _, offer in ipairs(offers) do
    local item = self.wanted[offer.hash] or before[offer.hash]
    self.wanted[offer.hash] = item and not item.problem and item or begin(self, offer)
  end
end

--- Takes a chunk from the download channel. Chunks of a download that was abandoned are ignored.
---@param chunk string
function Fetcher:receive(chunk)
  if #chunk < CHUNK_HEADER_BYTES then return end
  local hash, offset, start = CHUNK_HEADER:unpack(chunk)
  local item = self.wanted[hash]
  if not item or not item.chunks or offset ~= item.received then return end
  item.chunks[#item.chunks + 1] = chunk:sub(start)
  item.received = math.min(item.offer.size, item.received + #chunk - start + 1)
  report_progress(self, item)
  if item.received < item.offer.size then return end

  local package = table.concat(item.chunks)
  item.chunks = nil
  if crypto.hash(package) == hash then
    item.package = package
    self.cache:write(hash, package)
  else
    item.problem = "the download does not match its hash"
  end
end

--- Returns how far the downloads have come, or nil if none is running.
---@return {received: integer, size: integer}?
function Fetcher:progress()
  local received, size = 0, 0
  for _, item in pairs(self.wanted) do
    if item.chunks then
      received, size = received + item.received, size + item.offer.size
    end
  end
  return size > 0 and { received = received, size = size } or nil
end

---@param offer mw.Offer
---@return mw.Snapshot? snapshot
---@return string? problem
function Fetcher:result(offer)
  local item = self.wanted[offer.hash]
  if not item.package then return nil, item.problem end
  local ok, result = pcall(snapshot.unpack, offer.name, item.package)
  if ok then return result end
  return nil, result --[[@as string]]
end

--- Describes each offered mod that is not here, for a player who has switched downloads off.
---@param offers mw.Offer[]
---@return string[] lines
function Fetcher:list_missing(offers)
  self:want(offers)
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
