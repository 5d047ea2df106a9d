--- The town's size, and how far a player can build from where they stand.
local mw = require "moonwire"

local ground = { WIDTH = 40, HEIGHT = 10, REACH = 6 }

--- Returns the nearest point that is inside the town.
---@param at Vector
---@return Vector
function ground.clamp(at)
  return mw.vec(math.max(0, math.min(at.x, ground.WIDTH - 0.01)), math.max(0, math.min(at.y, ground.HEIGHT - 0.01)))
end

--- Returns the corner of the square that a point is in. A square holds one building.
---@param at Vector
---@return Vector
function ground.square_at(at)
  local inside = ground.clamp(at)
  return mw.vec(math.floor(inside.x), math.floor(inside.y))
end

return ground
