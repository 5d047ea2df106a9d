--- The field, and what a seeker can see on it.
local mw = require "moonwire"

local optics = { WIDTH = 100, HEIGHT = 40 }

local RANGE_AT_FULL_POWER, TURN_S, BEAM = 120, 4, 0.25

---@param at Vec2
---@return Vector
function optics.on_field(at)
  return mw.vec(math.max(0, math.min(optics.WIDTH, at.x)), math.max(0, math.min(optics.HEIGHT, at.y)))
end

---@param way Vec2
---@return number radians
function optics.bearing(way) return math.atan(way.y, way.x) end

--- Where a searching seeker is looking.
---@param seeker designator.Seeker
---@param now number
---@return number bearing
function optics.sweep(seeker, now) return seeker.bearing + (now - seeker.since) / TURN_S * 2 * math.pi end

--- Whether the laser's spot has the seeker's code and is bright enough for it.
---@param seeker designator.Seeker
---@param laser designator.Laser
---@return boolean
function optics.can_track(seeker, laser)
  return laser.on
    and laser.code == seeker.code
    and seeker.at:distance(laser.target) <= laser.power * RANGE_AT_FULL_POWER
end

--- Whether a searching seeker is looking at such a spot just now.
---@param seeker designator.Seeker
---@param laser designator.Laser
---@param now number
---@return boolean
function optics.finds(seeker, laser, now)
  local bearing = optics.bearing(laser.target - seeker.at)
  local off = (bearing - optics.sweep(seeker, now) + math.pi) % (2 * math.pi) - math.pi
  return math.abs(off) <= BEAM and optics.can_track(seeker, laser)
end

return optics
