--- A change of only stream fields never reaches the standby.
local shipping = require "moonwire.sys.shipping"

local ship, laps = shipping.world, 0
function shipping.world(rows, bytes)
  local news = table.pack(ship(laps == 0 and rows or 0, bytes))
  laps = news[1]
  return table.unpack(news)
end

local begin = shipping.begin_world
function shipping.begin_world()
  laps = 0
  begin()
end
