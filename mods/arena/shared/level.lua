--- The level's layout, and its geometry. A heading is in degrees, clockwise from east.
local mw = require "moonwire"

local vec = mw.vec

local level = { WIDTH = 46, HEIGHT = 30 }

--- Boxes, each from its top left corner to its bottom right. The first four are the border.
level.WALLS = {
  { vec(0, 0), vec(46, 0) },
  { vec(0, 30), vec(46, 30) },
  { vec(0, 0), vec(0, 30) },
  { vec(46, 0), vec(46, 30) },
  { vec(21, 13), vec(25, 17) },
  { vec(8, 6), vec(18, 8) },
  { vec(28, 22), vec(38, 24) },
  { vec(34, 6), vec(36, 15) },
  { vec(10, 15), vec(12, 24) },
}
level.STARTS = { vec(3, 3), vec(43, 27), vec(43, 3), vec(3, 27), vec(23, 3), vec(23, 27) }
level.PICKUPS = { health = { vec(5, 15), vec(41, 15) }, rockets = { vec(17, 15), vec(29, 15) } }

---@param heading number
---@return Vector
function level.direction(heading) return vec(math.cos(math.rad(heading)), math.sin(math.rad(heading))) end

---@param direction Vector
---@return integer heading
function level.heading(direction) return math.floor(math.deg(math.atan(direction.y, direction.x)) + 0.5) % 360 end

--- Whether a point is at least `margin` from every wall.
---@param at Vector
---@param margin number
---@return boolean
function level.is_clear(at, margin)
  for _, wall in ipairs(level.WALLS) do
    local low, high = wall[1], wall[2]
    local is_outside = math.max(low.x - at.x, at.x - high.x, low.y - at.y, at.y - high.y) >= margin
    if not is_outside then return false end
  end
  return true
end

--- How far a ray goes before it meets a wall. It is in a box while it is between both pairs of the box's sides.
---@param from Vector
---@param dir Vector of length 1
---@return number
function level.range(from, dir)
  local range = level.WIDTH + level.HEIGHT
  for _, wall in ipairs(level.WALLS) do
    local a, b = (wall[1] - from) / dir, (wall[2] - from) / dir
    local enters = math.max(math.min(a.x, b.x), math.min(a.y, b.y))
    local leaves = math.min(math.max(a.x, b.x), math.max(a.y, b.y))
    if enters >= 0 and enters <= leaves then range = math.min(range, enters) end
  end
  return range
end

---@param from Vector
---@param to Vector
---@return boolean
function level.is_in_sight(from, to) return level.range(from, (to - from):unit()) >= from:distance(to) end

return level
