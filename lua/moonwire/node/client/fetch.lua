--- Gets the client halves that a server offers: from memory, the player's own mods, the cache or the server.
local cache = require "moonwire.node.client.cache"
local control = require "moonwire.node.control"
local crypto = require "moonwire.crypto"
local outbox = require "moonwire.node.outbox"
local snapshot = require "moonwire.node.mods.snapshot"

local fetch = {
  allowed = true, -- false: never download
  installed = {}, ---@type table<string, mw.Snapshot> the player's own folder, by name
}

---@class mw.Fetch
---@field offer mw.Offer
---@field public package string? once it is whole and verified
---@field problem string? why it never will be
---@field chunks string[]? while it downloads
---@field received integer

local wanted = {} ---@type table<string, mw.Fetch> by hash

---@param item mw.Fetch
local function report_progress(item)
  outbox.push { type = "progress", mod = item.offer.name, received = item.received, size = item.offer.size }
end

---@param peer integer
---@param offer mw.Offer
---@return mw.Fetch
local function begin(peer, offer)
  local own = fetch.installed[offer.name]
  local item = { offer = offer, received = 0 }
  item.package = own and own.client_hash == offer.hash and own.package or cache.read(offer.hash)
  if item.package then return item end
  if fetch.allowed then
    item.chunks = {}
    control.send(peer, "fetch", offer.hash)
    report_progress(item)
  else
    item.problem = "downloads are switched off"
  end
  return item
end

--- Starts on what is missing or failed before, and forgets what is no longer offered.
---@param peer integer
---@param offers mw.Offer[]
function fetch.want(peer, offers)
  local before = wanted
  wanted = {}
  for _, offer in ipairs(offers) do
    local item = wanted[offer.hash] or before[offer.hash]
    wanted[offer.hash] = item and not item.problem and item or begin(peer, offer)
  end
end

--- Takes a chunk from the download channel. Leftovers of a download that was given up are ignored.
---@param chunk string
function fetch.receive(chunk)
  if #chunk < 68 then return end
  local hash, offset, start = ("<c64I4"):unpack(chunk)
  local item = wanted[hash]
  if not item or not item.chunks or offset ~= item.received then return end
  item.chunks[#item.chunks + 1] = chunk:sub(start)
  item.received = math.min(item.offer.size, item.received + #chunk - start + 1)
  report_progress(item)
  if item.received < item.offer.size then return end

  local package = table.concat(item.chunks)
  item.chunks = nil
  if crypto.hash(package) == hash then
    item.package = package
    cache.write(hash, package)
  else
    item.problem = "the download does not match its hash"
  end
end

--- How far the downloads are, or nothing if none is running.
---@return {received: integer, size: integer}?
function fetch.progress()
  local received, size = 0, 0
  for _, item in pairs(wanted) do
    if item.chunks then
      received, size = received + item.received, size + item.offer.size
    end
  end
  return size > 0 and { received = received, size = size } or nil
end

---@param offer mw.Offer
---@return mw.Snapshot? snapshot
---@return string? problem
function fetch.result(offer)
  local item = wanted[offer.hash]
  if not item.package then return nil, item.problem end
  local ok, result = pcall(snapshot.unpack, offer.name, item.package)
  if ok then return result end
  return nil, result --[[@as string]]
end

return fetch
