--- Sells each player the item that they have chosen, when another mod calls `sell`.
local items = require "shared.items"
local mw = require "moonwire"

local bank = mw.import "town_bank"
local Order = mw.entity "Order"

mw.on("join", function(player) mw.show(Order:spawn({ item = items.list[1].id }, player.id), { player }) end)
mw.on("leave", function(player) assert(Order:get(player.id)):despawn() end)

mw.handle("choose", function(player, msg)
  if not items.by_id[msg.item] then return mw.deny("unknown", mw.t "unknown") end
  assert(Order:get(player.id)).item = msg.item
end)

---@param player Player
---@return {glyph: string, name: Phrase}? item
---@return Denial?
local function sell(player)
  local item = items.by_id[assert(Order:get(player.id)).item]
  if not item then return nil, mw.deny("unknown", mw.t "unknown") end -- a reload has taken it out of the file
  local denial = bank.charge(player, item.price)
  if denial then return nil, denial end
  return { glyph = item.glyph, name = mw.t(item.id) }
end

mw.export { sell = sell }
