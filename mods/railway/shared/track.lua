--- The line: an oval, with a passing loop at the station. A place on it is metres from the start, anticlockwise.
local track = { LENGTH = 400, VEHICLE = 8 }

local STRAIGHT, CURVE, RAMP, LOOP_OFFSET = 140, 60, 14, 11
local RADIUS = CURVE / math.pi

track.MAP = { x = -24, y = -6, width = 188, height = 62 }

track.switches = { west = 10, east = 130 }

--- A signal shows green while its memory cell is not 0. A signal with a lane applies only to trains in that lane.
---@type {cell: string, at: number, lane: string?}[]
track.signals = {
  { cell = "home", at = 395 },
  { cell = "main_exit", at = 110, lane = "main" },
  { cell = "loop_exit", at = 110, lane = "loop" },
  { cell = "hill", at = 260 },
}

--- How far forwards it is from one place to another.
---@param from number
---@param to number
---@return number
function track.ahead(from, to) return (to - from) % track.LENGTH end

--- The shorter way from one place to another; negative if that is backwards.
---@param from number
---@param to number
---@return number
function track.offset(from, to) return (to - from + track.LENGTH / 2) % track.LENGTH - track.LENGTH / 2 end

--- Whether a train of this length, with its head here, has any part between two places.
---@param head number
---@param length number
---@param from number
---@param to number
---@return boolean
function track.overlaps(head, length, from, to) return track.ahead(from, head) <= track.ahead(from, to) + length end

---@param at number
---@return boolean
function track.in_station(at) return at > track.switches.west and at < track.switches.east end

---@param at number
---@param lane string?
---@return Vec2
function track.point(at, lane)
  at = at % track.LENGTH
  local half = at % (STRAIGHT + CURVE)
  local angle = math.max(0, half - STRAIGHT) / RADIUS
  local x, y = math.min(half, STRAIGHT) + RADIUS * math.sin(angle), RADIUS + RADIUS * math.cos(angle)
  if at >= STRAIGHT + CURVE then return { x = STRAIGHT - x, y = 2 * RADIUS - y } end
  if lane == "loop" and track.in_station(at) then
    y = y + LOOP_OFFSET * math.min(1, (at - track.switches.west) / RAMP, (track.switches.east - at) / RAMP)
  end
  return { x = x, y = y }
end

return track
