--- Applies news of another server's world to a slot of this one's database. core/store/shipping.h has the encoding.
local shipping = require "moonwire.sys.shipping"

local EMPTY = "DELETE FROM entities WHERE save = ? AND type = ?"
local DELETE = EMPTY .. " AND id = ?"
local WRITE = "REPLACE INTO entities VALUES (?1, ?2, ?3, ?4, ?5, ?6, checksum(?2, ?3, ?4, ?5, ?6))"

---@param slot string
---@param emptied any
---@param deleted any
---@param written any
---@return boolean is_sound
return function(slot, emptied, deleted, written)
  for _, step in ipairs { { EMPTY, "s", emptied }, { DELETE, "si", deleted }, { WRITE, "isiss", written } } do
    if type(step[3]) ~= "string" or not shipping.apply(step[1], step[2], step[3], slot) then return false end
  end
  return true
end
