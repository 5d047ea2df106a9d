--- File operations that several parts of a node share.
local crypto = require "moonwire.crypto"
local fs = require "moonwire.sys.fs"
local slices = require "moonwire.node.base.slices"
local text = require "moonwire.text"

local TRUNCATE_BYTES = 4 * 1024 * 1024

local files = {}

--- Reads a file, but no more than `most` bytes of it.
---@param path string
---@param most integer
---@return string? contents
---@return string? problem
function files.read(path, most)
  local file <close>, problem = io.open(path, "rb")
  if not file then return nil, problem end
  local size = file:seek "end"
  file:seek "set"
  local contents, why = file:read(math.min(size, most))
  if why then return nil, ("%s: %s"):format(path, why) end
  return contents or ""
end

--- Returns a random name beside `path`, for a file that is written first and renamed when it is complete.
---@param path string
---@return string
function files.temporary_name(path) return ("%s.%s.tmp"):format(path, text.hex(crypto.random():sub(1, 4))) end

--- Renames a file, and syncs both it and its folder, so that the new name survives a power cut too.
---@param temporary string
---@param path string
function files.rename_durably(temporary, path)
  assert(fs.sync(temporary))
  assert(os.rename(temporary, path))
  assert(fs.sync(path:match "^.*/" or "."))
end

--- Removes a file. Freeing a large one at once takes longer than a tick, so it is cut down in slices. It is renamed
--- first, in case a new file gets its name meanwhile.
---@param path string
function files.remove_in_slices(path)
  local size, doomed = fs.stat(path) or 0, files.temporary_name(path)
  if size <= TRUNCATE_BYTES or not os.rename(path, doomed) then
    os.remove(path)
    return slices.spend(16 * 1024 + size // 8)
  end
  for left = size - TRUNCATE_BYTES, 0, -TRUNCATE_BYTES do
    fs.truncate(doomed, left)
    slices.spend(TRUNCATE_BYTES // 8)
  end
  os.remove(doomed)
end

return files
