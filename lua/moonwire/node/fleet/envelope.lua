--- The encoding of every value in the fleet's buckets, and of every question between servers: FORMAT, and then a value.
local plain = require "moonwire.sys.plain"
local text = require "moonwire.text"

local FORMAT = 1

local envelope = {}

---@param value any
---@return string
function envelope.pack(value) return plain.encode("a record", FORMAT, value) end

---@param data string?
---@return any
function envelope.unpack(data)
  if not data then return nil end
  local format, value = plain.decode(data)
  if format ~= FORMAT then text.fail("the fleet has data in format %s, from a newer Moonwire", format) end
  return value
end

return envelope
