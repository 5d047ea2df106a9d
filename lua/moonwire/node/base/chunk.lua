--- A chunk is one packet of a download: a byte of flags, and then part of a file, compressed if that makes it smaller.
local zstd = require "moonwire.sys.zstd"

local COMPRESSED, USES_BASE, LAST, UNAVAILABLE = 1, 2, 4, 8

local chunk = {
  MAX_BYTES = 32 * 1024, -- of the file, in one chunk
  MAX_BASE_BYTES = 256 * 1024,
  MAX_REQUESTS = 512, -- that a client has waiting
  UNAVAILABLE = string.char(UNAVAILABLE | LAST),
}

---@param data string
---@param base string? an earlier version of the file, which the client has
---@param is_last boolean
---@return string
function chunk.encode(data, base, is_last)
  local frame = zstd.compress(data, base)
  local flags = (frame and COMPRESSED or 0) | (frame and base and USES_BASE or 0) | (is_last and LAST or 0)
  return string.char(flags) .. (frame or data)
end

--- Reads a chunk, which may come from anyone. It never inflates more than MAX_BYTES.
---@param bytes string
---@param base string? what the request named as its base
---@return string? data
---@return boolean is_last
---@return string? problem
function chunk.decode(bytes, base)
  local flags, data = bytes:byte() or 0xFF, bytes:sub(2) ---@type integer, string?
  if bytes == chunk.UNAVAILABLE then return nil, true, "the server no longer has one of its files" end
  if flags & COMPRESSED ~= 0 then
    data = zstd.decompress(data --[[@as string]], chunk.MAX_BYTES, flags & USES_BASE ~= 0 and base or nil)
  end
  local is_last = flags & LAST ~= 0
  if data and flags < UNAVAILABLE and #data <= chunk.MAX_BYTES then return data, is_last end
  return nil, is_last, "the download is malformed"
end

return chunk
