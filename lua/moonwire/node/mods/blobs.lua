--- A store of blobs: the contents of files, each known by its hash. A server copies its mods' assets into one, so that
--- an edit on disk cannot change what it serves, and a client keeps its downloads in one.
---
--- In the store's folder a blob is a file named by its hash, and an unfinished download has ".part" after that. The
--- files are never synced. Instead each is checked against its name when a process first uses it.
local BlobWriter = require "moonwire.node.mods.blob_writer"
local Spool = require "moonwire.node.mods.spool"
local crypto = require "moonwire.crypto"
local files = require "moonwire.node.base.files"
local fs = require "moonwire.sys.fs"
local slices = require "moonwire.node.base.slices"
local text = require "moonwire.text"

local BLOCK_BYTES = 64 * 1024

---@class mw.Blob
---@field hash string SHA-256, in hex
---@field size integer
---@field data string? if it is in memory
---@field path string? if it is a file
---@field pages integer[]? if it is in the spool

---@class mw.Blobs
---@field dir string? without one, large blobs go to the spool
---@field warn fun(problem: string)
---@field spool mw.Spool
---@field by_hash table<string, mw.Blob> those that this process has written or checked
---@field added integer counts them, so that an owner can tell when there may be something to clean up
local Blobs = {}
Blobs.__index = Blobs

--- A blob of up to this size stays in memory. Opening a file costs about as much as hashing this many bytes.
Blobs.SMALL_BYTES = 4096

--- Makes a blob that is in memory, and needs no store.
---@param data string
---@return mw.Blob
function Blobs.of(data) return { hash = crypto.hash(data), size = #data, data = data } end

---@param dir string? it is made when it is first needed
---@param warn fun(problem: string)? hears of the first failure to write to the folder
---@return mw.Blobs
function Blobs.new(dir, warn)
  local function warn_once(problem)
    if warn then warn(problem) end
    warn = nil
  end
  return setmetatable({ dir = dir, warn = warn_once, spool = Spool.new(), by_hash = {}, added = 0 }, Blobs)
end

--- Passes a file to `take` block by block. Raises if it cannot be read, or has more than `most` bytes.
---@param path string
---@param most integer
---@param take fun(block: string)
---@return integer size
local function read_blocks(path, most, take)
  local file <close>, problem = io.open(path, "rb")
  if not file then error(problem, 0) end
  local size = 0
  while true do
    local block, why = file:read(BLOCK_BYTES)
    if why then text.fail("%s: %s", path, why) end
    slices.spend(#(block or "") + Blobs.SMALL_BYTES)
    if not block then return size end
    size = size + #block
    if size > most then text.fail("%s grew while it was being read", path) end
    take(block)
  end
end

--- Hashes a file where it is. The blob is good only for as long as nobody changes the file.
---@param path string
---@param most integer
---@return mw.Blob
function Blobs.in_place(path, most)
  local hasher = crypto.hasher()
  local size = read_blocks(path, most, hasher)
  return { hash = hasher(), size = size, path = path }
end

---@param self mw.Blobs
---@param blob mw.Blob
---@return mw.Blob
local function register(self, blob)
  self.by_hash[blob.hash], self.added = blob, self.added + 1
  return blob
end

--- Looks for a blob. A file in the folder that does not match its name is removed.
---@param hash string
---@return mw.Blob? blob
---@return string? damaged the path of such a file
function Blobs:find(hash)
  if self.by_hash[hash] or not self.dir then return self.by_hash[hash] end
  local path = self.dir .. "/" .. hash
  local size = fs.stat(path)
  slices.spend(Blobs.SMALL_BYTES)
  if not size then return nil end
  local ok, blob = pcall(Blobs.in_place, path, size)
  if not ok then return nil end
  if blob.hash == hash then return self.by_hash[hash] or register(self, blob) end
  os.remove(path)
  return nil, path
end

--- Starts writing a blob.
---@param hash string? if it is known. The unfinished file is then named after it, so that it can be resumed
---@param in_memory boolean? where the blob goes if the store has no folder
---@return mw.BlobWriter
function Blobs:writer(hash, in_memory)
  if not self.dir then return BlobWriter.new(self.spool, self.warn, in_memory and { parts = {} } or { pages = {} }) end
  fs.mkdir(self.dir:match "^(.+)/" or ".")
  fs.mkdir(self.dir)
  local path = hash and ("%s/%s.part"):format(self.dir, hash) or files.temporary_name(self.dir .. "/0")
  return BlobWriter.new(self.spool, self.warn, { path = path })
end

--- Makes a blob of what a writer has written.
---@param writer mw.BlobWriter
---@return mw.Blob
function Blobs:finish(writer)
  local hash = writer.hasher()
  if not self.by_hash[hash] then return register(self, writer:finish(self.dir and self.dir .. "/" .. hash)) end
  local known = self.by_hash[hash]
  writer:close()
  if writer.path then files.remove_in_slices(writer.path) end
  return known
end

--- Copies a file into the store. The bytes that are hashed are the bytes that are copied, whoever writes to it.
---@param path string
---@param most integer
---@return mw.Blob
function Blobs:add_file(path, most)
  local writer <close> = self:writer()
  writer:write ""
  read_blocks(path, most, function(block) writer:write(block) end)
  return self:finish(writer)
end

---@param data string
---@return mw.Blob
function Blobs:add(data)
  local writer <close> = self:writer(nil, #data <= Blobs.SMALL_BYTES)
  writer:write(data)
  slices.spend(#data + Blobs.SMALL_BYTES)
  return self:finish(writer)
end

--- Whether a blob can still be read, as far as is known.
---@param blob mw.Blob
---@return boolean
function Blobs:has(blob) return blob.data ~= nil or self.by_hash[blob.hash] == blob end

--- Reads part of a blob.
---@param blob mw.Blob
---@param offset integer
---@param count integer it must not reach past the blob's end
---@return string? data nil if the blob's file is gone or cut short
function Blobs:read(blob, offset, count)
  if blob.data then return blob.data:sub(offset + 1, offset + count) end
  local data
  if blob.pages then
    data = (blob.pages[1] or blob.size == 0) and self.spool:read(blob.pages, offset, count)
  else
    local file <close> = io.open(blob.path, "rb")
    data = file and file:setvbuf "no" and file:seek("set", offset) and (file:read(count) or "")
  end
  return data and #data == count and data or nil
end

--- Reads a whole blob. Raises unless the bytes still match its hash.
---@param blob mw.Blob
---@return string
function Blobs:contents(blob)
  if blob.data then return blob.data end
  local data = self:read(blob, 0, blob.size)
  if data and crypto.hash(data) == blob.hash then return data end
  self:forget(blob)
  return text.fail("%s has changed or gone", blob.path or "a temporary file")
end

--- Stops trusting a blob, and frees its pages. A file stays in the folder, and is checked again at its next use.
---@param blob mw.Blob
function Blobs:forget(blob)
  if self.by_hash[blob.hash] ~= blob then return end
  self.by_hash[blob.hash] = nil
  if blob.pages then self.spool:release(blob.pages) end
end

--- Forgets every blob but these.
---@param kept table<string, any> by hash
function Blobs:retain(kept)
  for hash, blob in pairs(self.by_hash) do
    if not kept[hash] then self:forget(blob) end
  end
end

return Blobs
