--- The town is cut into square plots. One that nobody has claimed has no entity.
local mw = require "moonwire"

local Plot, Walker = mw.entity "Plot", mw.entity "town.Walker"

local SIZE = 5

local plots = {}

---@param at Vector
---@return town_plots.Plot?
---@return string key
function plots.at(at)
  local key = ("%d,%d"):format(at.x // SIZE, at.y // SIZE)
  return Plot:get(key), key
end

--- Returns the plot on which a player stands, or nothing if they are not in the town yet.
---@param player Player
---@return town_plots.Plot?
---@return string? key
function plots.under(player)
  local walker = Walker:get(player.id)
  if walker then return plots.at(walker.at) end
end

return plots
