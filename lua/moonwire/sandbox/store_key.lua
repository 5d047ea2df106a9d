--- How a key of `mw.store` is written in the database. An integer is a plain value. A string follows a mark, without
--- its length, so that the keys that share a prefix lie side by side, and a prefix is encoded like a key.
local plain = require "moonwire.sys.plain"

local STRING_MARK = "s"

local store_key = {}

---@param key string|integer
---@return string
function store_key.encode(key) return type(key) == "string" and STRING_MARK .. key or plain.encode("key", key) end

---@param encoded string
---@return string|integer
function store_key.decode(encoded)
  if encoded:sub(1, #STRING_MARK) == STRING_MARK then return encoded:sub(#STRING_MARK + 1) end
  return (plain.decode(encoded))
end

return store_key
