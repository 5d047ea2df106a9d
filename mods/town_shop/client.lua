--- Lists the items. A click chooses the one that the player buys next.
local items = require "shared.items"
local mw = require "moonwire"

local Order = mw.entity "Order"

mw.ui.panel(mw.t "shop", function()
  local order, rows = Order:get(mw.me.id), {}
  for index, item in ipairs(items.list) do
    local is_chosen = order and order.item == item.id
    rows[index] = {
      text = (is_chosen and "✓ " or "  ") .. item.glyph .. " " .. mw.t(item.id),
      note = tostring(item.price),
      style = is_chosen and "green" or "normal",
      on_click = function() mw.post("choose", { item = item.id }) end,
    }
  end
  return mw.ui.list(rows)
end)
