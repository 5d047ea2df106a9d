--- How a train moves. The server and every client run this, each on its own clock.
local track = require "shared.track"

local PULL, BRAKE, SPRING_BRAKE, DRAG, ROLLING = 0.4, 0.6, 1.5, 0.12, 0.1
local SIGNAL_BRAKE, SIGNAL_MARGIN = 2.5, 4
local GRIP = { clear = 1, rain = 0.75, snow = 0.5 }

local physics = {}

---@class railway.Motion
---@field head number
---@field speed number metres a second
---@field lane string

---@class railway.World
---@field weather string
---@field cell fun(name: string): integer

--- The steps of starting a locomotive. Each works only if all those before it are on.
physics.START_UP = { "battery", "pantographs", "breaker", "converter", "compressor" }

--- Derives a locomotive's state from its controls. Each machine does this itself, so the result is never sent.
---@param loco railway.Vehicle
---@return boolean traction
---@return boolean air without it the brakes stay on
---@return string? missing what the driver should see to next
function physics.power(loco)
  for _, input in ipairs(physics.START_UP) do
    if not loco[input] then return false, false, input end
  end
  local missing = loco.cab == "off" and "cab" or loco.doors and "doors" or nil
  return not missing, true, missing
end

--- The highest speed from which it can still stop at the next red signal.
---@param motion railway.Motion
---@param world railway.World
---@return number
local function speed_limit(motion, world)
  local limit = math.huge
  for _, signal in ipairs(track.signals) do
    if (signal.lane or motion.lane) == motion.lane and world.cell(signal.cell) == 0 then
      limit =
        math.min(limit, math.sqrt(2 * SIGNAL_BRAKE * math.max(0, track.ahead(motion.head, signal.at) - SIGNAL_MARGIN)))
    end
  end
  return limit
end

--- Advances `motion`.
---@param motion railway.Motion
---@param loco railway.Vehicle
---@param world railway.World
---@param dt number
---@return number metres that it moved
function physics.step(motion, loco, world, dt)
  local traction, air = physics.power(loco)
  local grip, before = GRIP[world.weather], motion.speed
  local pull = traction and loco.throttle * PULL * (loco.cab == "rear" and -1 or 1) * grip or 0
  local speed = before + (pull - DRAG * before) * dt
  local friction = (ROLLING + (air and loco.brakes * BRAKE or SPRING_BRAKE) * grip) * dt
  speed = speed > 0 and math.max(0, speed - friction) or math.min(0, speed + friction)
  if speed > 0 then speed = math.min(speed, math.max(speed_limit(motion, world), before - 2 * SIGNAL_BRAKE * dt)) end
  motion.head, motion.speed = (motion.head + speed * dt) % track.LENGTH, speed
  return speed * dt
end

---@param motion railway.Motion
---@return integer
function physics.hash(motion)
  local hash = 0
  for _, byte in ipairs { ("<dd"):pack(motion.head, motion.speed):byte(1, -1) } do
    hash = (hash * 31 + byte) % 65521
  end
  return hash
end

return physics
