---@meta moonwire.sys.zstd
--- Zstandard frames. Only the trusted VM has it.
local zstd = {}

---@param data string
---@param prefix string? text that the frame may refer to; the reader must have the same
---@return string? frame nil if it would be larger than the data
function zstd.compress(data, prefix) end

---@param frame string
---@param most integer
---@param prefix string?
---@return string? data nil if the frame is malformed, or holds more than `most` bytes
function zstd.decompress(frame, most, prefix) end

return zstd
