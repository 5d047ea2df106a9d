--- Turns the keys and the pointer into a `move` and a `fire` for each tick.
local level = require "shared.level"
local mw = require "moonwire"

local Fighter = mw.entity "Fighter"

local ASSIST = math.cos(math.rad(30))

local facing ---@type Vector? the way that the arrows last pointed, until a click goes back to aiming with the pointer

local function axis(less, more) return (mw.ui.down(more) and 1 or 0) - (mw.ui.down(less) and 1 or 0) end

--- Arrows give only a few directions, so they aim at the nearest enemy who is roughly that way.
---@param me arena.Fighter
---@param way Vector
---@return Vector
local function assist(me, way)
  for _, other in ipairs(Fighter:near(me.at, level.WIDTH)) do
    local at = mw.smooth(other, "at")
    local is_that_way = (at - me.at):unit():dot(way) > ASSIST
    if other ~= me and other.health > 0 and is_that_way and level.is_in_sight(me.at, at) then return at - me.at end
  end
  return way
end

mw.on("tick", function()
  local me, pointer = Fighter:first { owner = mw.me }, mw.ui.pointer()
  if not me then return end
  local walk, arrows = mw.vec(axis("a", "d"), axis("w", "s")), mw.vec(axis("left", "right"), axis("up", "down"))
  local is_clicking, is_arrow_down = pointer and pointer.pressed, arrows:length() > 0
  if is_arrow_down or is_clicking then facing = is_arrow_down and arrows:unit() or nil end
  if me.health == 0 then return end

  local aim = facing and assist(me, facing) or pointer and mw.vec(pointer.x, pointer.y) - me.at
  local heading = aim and level.heading(aim) or me.heading
  if walk:length() > 0 or heading ~= me.heading then
    mw.post("move", { fighter = me, dir = walk, heading = heading })
  end

  local weapon = mw.ui.down "space" and "rocket" or (is_arrow_down or is_clicking) and "beam"
  if weapon then mw.post("fire", { fighter = me, weapon = weapon }) end
end)
