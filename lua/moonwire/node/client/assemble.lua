--- Puts one offered build together: first its index, then the index of its assets, and then the files. Each is taken
--- from what the client has, or else downloaded. The build can run once its code is here, with the assets that its
--- scripts read. This runs as a sliced job, which yields while it waits.
local chunk = require "moonwire.node.base.chunk"
local crypto = require "moonwire.crypto"
local data_files = require "moonwire.node.mods.data_files"
local index = require "moonwire.node.mods.index"
local snapshot = require "moonwire.node.mods.snapshot"
local text = require "moonwire.text"

---@class mw.Fetch the getting of one build
---@field offer mw.Offer
---@field job mw.SlicedJob? until it ends
---@field needed table<string, integer> the sizes of its files by hash, as far as they are known
---@field transfers mw.Transfer[] of its files
---@field is_listed boolean? all of them are known, and those that are missing are queued
---@field is_waiting boolean? for the server, and not for its own turn
---@field snapshot mw.Snapshot? once it can run; the job then waits for the rest of its assets
---@field problem string? why it cannot be had
---@field reported integer? the bytes received at the last notice of progress

---@class mw.Assembly
---@field fetch mw.Fetch
---@field cache mw.Cache
---@field transfers mw.Transfers? none if downloads are off
---@field at_hand table<string, mw.Blob> by hash: the code of the running build, and the player's own copy of the mod
---@field earlier mw.IndexEntries the files of the build that the client had before

--- Returns the earlier version of a file, if the server could use it as a base.
---@param self mw.Assembly
---@param path string
---@return mw.Blob?
local function find_base(self, path)
  local entry = self.earlier[path]
  if not entry or entry.size > (snapshot.is_asset(path) and self.cache.blobs.SMALL_BYTES or chunk.MAX_BASE_BYTES) then
    return nil
  end
  local blob = self.at_hand[entry.hash] or self.cache:find(entry.hash)
  local ok, data = pcall(self.cache.blobs.contents, self.cache.blobs, blob)
  return ok and { hash = entry.hash, size = #data, data = data } or nil
end

--- Finds some files, and queues the downloads of those that are missing.
---@param self mw.Assembly
---@param entries mw.IndexEntries
---@param is_last boolean? these are the build's own files, and not an index
---@return table<string, {blob: mw.Blob?, problem: string?}> sources by path: the file, or its transfer
local function request(self, entries, is_last)
  local fetch, sources, counted = self.fetch, {}, {}
  for _, entry in pairs(entries) do
    fetch.needed[entry.hash] = entry.size
  end
  for _, path in ipairs(text.sorted_keys(entries)) do
    local entry = entries[path]
    sources[path] = { blob = self.at_hand[entry.hash] or self.cache:find(entry.hash) }
    if not sources[path].blob then
      if not self.transfers then error("downloads are switched off", 0) end
      local transfer = self.transfers:start(entry.hash, entry.size, find_base(self, path), snapshot.is_asset(path))
      if is_last and not counted[transfer] then table.insert(fetch.transfers, transfer) end
      sources[path], counted[transfer] = transfer, true
    end
  end
  fetch.is_listed = is_last
  return sources
end

--- Waits for a file that has been requested.
---@param self mw.Assembly
---@param source {blob: mw.Blob?, problem: string?}
---@param size integer as its index gives it
---@return mw.Blob
local function await(self, source, size)
  while not source.blob do
    if source.problem then error(source.problem, 0) end
    self.fetch.is_waiting = true
    coroutine.yield()
    self.fetch.is_waiting = false
  end
  if source.blob.size ~= size then text.fail("the index of %s is damaged", self.fetch.offer.name) end
  return source.blob
end

---@param self mw.Assembly
---@param path string
---@param entry {hash: string, size: integer}
---@return mw.IndexEntries
local function obtain_index(self, path, entry)
  local name = self.fetch.offer.name
  if entry.size > index.MAX_BYTES then text.fail("the index of %s is damaged", name) end
  local source = request(self, { [path] = entry })[path]
  return index.decode(name, self.cache.blobs:contents(await(self, source, entry.size)))
end

--- Stores the index that came with an offer, so that it need not be fetched.
---@param self mw.Assembly
---@param offer mw.Offer
local function take_included_index(self, offer)
  if not offer.index or not self.transfers or self.cache:find(offer.hash) then return end
  if type(offer.index) ~= "string" or crypto.hash(offer.index) ~= offer.hash then
    text.fail("the index of %s is damaged", offer.name)
  end
  self.fetch.needed[offer.hash] = #offer.index
  self.cache.blobs:add(offer.index)
end

--- Waits for some assets, and puts them in the snapshot, in place of their entries from the index.
---@param self mw.Assembly
---@param found mw.Snapshot
---@param sources table<string, {blob: mw.Blob?, problem: string?}>
---@param paths string[]
local function await_assets(self, found, sources, paths)
  for _, path in ipairs(paths) do
    found.assets[path] = await(self, sources[path], found.assets[path].size)
    found.client_blobs[path] = found.assets[path]
  end
end

--- Sets the fetch's `snapshot`, and returns once all the assets are here too. Raises if the build cannot be had.
--- The sizes are checked before any file is asked for, and the hash of the result is worked out afresh, so nothing is
--- run that the offer does not describe.
---@param self mw.Assembly
return function(self)
  local offer = self.fetch.offer
  take_included_index(self, offer)
  local entries = obtain_index(self, "", { hash = offer.hash, size = offer.index_size })
  for path, entry in pairs(entries[index.ASSETS] and obtain_index(self, index.ASSETS, entries[index.ASSETS]) or {}) do
    entries[path] = entry
  end
  entries[index.ASSETS] = nil
  if snapshot.measure(offer.name, entries) ~= offer.size then text.fail("the index of %s is damaged", offer.name) end
  local sources, code, assets = request(self, entries, true), {}, {}
  for path, entry in pairs(entries) do
    assets[path] = snapshot.is_asset(path) and entry or nil
    code[path] = not assets[path] and self.cache.blobs:contents(await(self, sources[path], entry.size)) or nil
  end
  local found = snapshot.new(offer.name, code, assets)
  if found.client_hash ~= offer.hash or found.hash ~= offer.hash then
    text.fail("the index of %s is damaged", offer.name)
  end
  local first, urgent = data_files.read_by_client(found), {}
  for _, path in ipairs(first) do
    urgent[#urgent + 1] = not sources[path].blob and sources[path] or nil
  end
  if urgent[1] then self.transfers:promote(urgent) end
  await_assets(self, found, sources, first)
  self.fetch.snapshot = found
  await_assets(self, found, sources, text.sorted_keys(assets))
end
