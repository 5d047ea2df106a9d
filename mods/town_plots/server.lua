--- Sells plots, and forbids building on another player's. The mod `town` has never heard of this one.
local mw = require "moonwire"
local plots = require "shared.plots"

local bank = mw.import "town_bank"
local Plot = mw.entity "Plot"

---@param player Player
---@param plot town_plots.Plot?
---@return Denial?
local function keep_out(player, plot)
  if not plot or plot.owner == player then return nil end
  return mw.deny("claimed", mw.t("belongs", { plot = plot.name, who = plot.owner }))
end

mw.veto("town.build", function(player, at) return keep_out(player, (plots.at(at))) end)

-- Claims the plot on which the player stands, or renames it if it is theirs.
mw.handle("claim", function(player, msg)
  if not msg.name:find "%S" then return mw.deny("name", mw.t "needs_name") end
  local plot, key = plots.under(player)
  local denial = keep_out(player, plot) or not plot and bank.charge(player, mw.settings.price)
  if denial then return denial end
  plot = plot or Plot:spawn({ owner = player }, key)
  plot.name = msg.name
end)
