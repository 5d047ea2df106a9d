--- File operations that several parts of a node share.
local crypto = require "moonwire.crypto"
local fs = require "moonwire.sys.fs"
local text = require "moonwire.text"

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

return files
