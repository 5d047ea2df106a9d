--- The shop's items. Both sides read them from the same file, and an edit that is not sound fails its reload.
local mw = require "moonwire"

---@class town_shop.Item
---@field id string
---@field glyph string
---@field price integer

local items = {
  list = assert(mw.json.decode(mw.asset "assets/items.json", "items.json")), ---@type town_shop.Item[]
  by_id = {}, ---@type table<string, town_shop.Item>
}

for index, item in ipairs(items.list) do
  local is_sound = type(item.id) == "string" and type(item.glyph) == "string" and math.type(item.price) == "integer"
  assert(is_sound and item.price >= 0, ("item %d of assets/items.json needs an id, a glyph and a price"):format(index))
  items.by_id[item.id] = item
end

return items
