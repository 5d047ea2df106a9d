--- Writes one blob as its bytes come, and hashes them on the way. They go to a file in the store's folder, or to the
--- spool if there is no folder or a write to it fails, or else to memory.
local crypto = require "moonwire.crypto"
local fs = require "moonwire.sys.fs"
local slices = require "moonwire.node.base.slices"

local BLOCK_BYTES = 64 * 1024

---@class mw.BlobWriter
---@field spool mw.Spool
---@field warn fun(problem: string) hears why the folder cannot be used
---@field size integer written so far
---@field hasher fun(part: string?): string
---@field path string? of the unfinished file
---@field file file*? opened at the first write, so that a long queue of writers holds no descriptors
---@field pages integer[]? in the spool
---@field parts string[]? in memory
local BlobWriter = {}
BlobWriter.__index = BlobWriter

---@param spool mw.Spool
---@param warn fun(problem: string)
---@param place {path: string?, pages: integer[]?, parts: string[]?} one of the three
---@return mw.BlobWriter
function BlobWriter.new(spool, warn, place)
  local self = setmetatable(place, BlobWriter) --[[@as mw.BlobWriter]]
  self.spool, self.warn, self.size, self.hasher = spool, warn, 0, crypto.hasher()
  return self
end

--- Takes up what an earlier writer left in the unfinished file.
---@param most integer the bytes to take at most
function BlobWriter:resume(most)
  self.file = self.path and io.open(self.path, "r+b")
  if self.file then self.file:setvbuf "no" end
  while self.file and self.size < most do
    local block = self.file:read(math.min(BLOCK_BYTES, most - self.size))
    if not block then return end
    self.hasher(block)
    self.size = self.size + #block
    slices.spend(#block)
  end
end

--- Writes at the writer's own offset. Two clients that share a cache may have the same file open, and then each writes
--- the same bytes in the same places.
---@param self mw.BlobWriter
---@param data string
---@return any ok
---@return string? problem
local function write_file(self, data)
  if not self.file then
    local created <close>, problem = io.open(self.path, "ab")
    self.file = created and io.open(self.path, "r+b")
    if not self.file then return nil, problem or self.path .. " cannot be opened" end
    self.file:setvbuf "no"
  end
  self.file:seek("set", self.size)
  local ok, problem = self.file:write(data)
  return ok, problem and ("%s: %s"):format(self.path, problem)
end

--- Moves what has been written to the spool, after the folder has failed.
---@param self mw.BlobWriter
---@param problem string
local function move_to_spool(self, problem)
  self.warn(problem)
  local file <close>, path = self.file, assert(self.path)
  self.file, self.path, self.pages = nil, nil, {}
  os.remove(path)
  for offset = 0, self.size - 1, BLOCK_BYTES do
    local block = file and file:seek("set", offset) and file:read(math.min(BLOCK_BYTES, self.size - offset))
    self.spool:append(self.pages, offset, block or error(problem, 0))
  end
end

--- Raises if there is no room for the data anywhere.
---@param data string
function BlobWriter:write(data)
  if self.path then
    local ok, problem = write_file(self, data)
    if not ok then
      move_to_spool(self, problem --[[@as string]])
    end
  end
  if self.pages then self.spool:append(self.pages, self.size, data) end
  if self.parts then self.parts[#self.parts + 1] = data end
  self.hasher(data)
  self.size = self.size + #data
end

--- Ends the writing, and gives the file its name.
---@param path string? where the file is to be, if it is one
---@return mw.Blob
function BlobWriter:finish(path)
  local is_named = not self.path or not path or os.rename(self.path, path)
  if
    not is_named and fs.stat(path --[[@as string]]) ~= self.size
  then -- another client may have finished it first
    move_to_spool(self, ("%s cannot be renamed"):format(self.path))
  end
  local blob = { hash = self.hasher(), size = self.size, path = self.path and path, pages = self.pages }
  blob.data, self.path, self.pages = self.parts and table.concat(self.parts), nil, nil
  self:close()
  return blob
end

--- Stops writing. An unfinished file stays, so that a later writer can resume it.
function BlobWriter:close()
  if self.file then self.file:close() end
  if self.pages then self.spool:release(self.pages) end
  self.file = nil
end

--- Stops writing, and removes what was written unless it was finished.
function BlobWriter:discard()
  self:close()
  if self.path then os.remove(self.path) end
end

BlobWriter.__close = BlobWriter.discard

return BlobWriter
