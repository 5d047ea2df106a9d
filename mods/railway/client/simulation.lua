--- This client's own railway: bodies that it moves by the shared physics, known by its own numbers.
--- The server's corrections say only where vehicles were; speed is derived from one correction to the next.
local fleet = require "shared.fleet"
local mw = require "moonwire"
local physics = require "shared.physics"
local track = require "shared.track"

local drift = mw.import "drift"
local Consist, Vehicle = mw.entity "Consist", mw.entity "Vehicle"

local DRIFT = { large = 8, streak = 6, cooldown = 15 }
local STEP_S, MAX_CATCH_UP_S, MIN_BASELINE_S, EASE_S, SNAP = 1 / 30, 2, 0.15, 0.4, 30

---@class railway.Train: railway.Motion
---@field ease number what is left to hide of the last corrections, for the whole train alike
---@field fix {time: number, head: number}? the correction that speed is measured from
---@field logged boolean?

local simulation = {}

local bodies = mw.keep "bodies" ---@type table<integer, number> each vehicle's place, by local number
local trains = mw.keep "trains" ---@type table<Entity, railway.Train>

---@param vehicles railway.Vehicle[]
---@param metres number
local function push(vehicles, metres)
  for _, vehicle in ipairs(vehicles) do
    local number = mw.local_id(vehicle)
    bodies[number] = (bodies[number] + metres) % track.LENGTH
  end
end

--- Estimates a train's speed from two corrections. The average between them is taken as the speed halfway between.
---@param train railway.Train
---@param loco railway.Vehicle
---@param time number
---@param head number
local function derive_speed(train, loco, time, head)
  local span = train.fix and time - train.fix.time
  if span and span < MIN_BASELINE_S then return end
  if span then
    local motion = { head = head, lane = train.lane, speed = track.offset(train.fix.head, head) / span }
    physics.step(motion, loco, fleet.world(), math.min(span, MAX_CATCH_UP_S) / 2)
    train.speed = motion.speed
  end
  train.fix = { time = time, head = head }
end

--- Puts every body where the server had it, and runs the physics from then until now.
---@param consist table
---@param vehicles railway.Vehicle[]
---@return number error how far off this client was
local function correct(consist, vehicles)
  local head, time = vehicles[1].at + track.VEHICLE / 2, mw.sampled(consist) or mw.now()
  local train = trains[consist] or { head = head, speed = 0, ease = 0 }
  local believed, world = train.head, fleet.world()
  trains[consist], train.head, train.lane = train, head, consist.lane
  derive_speed(train, vehicles[1], time, head)
  for _, vehicle in ipairs(vehicles) do
    fleet.number(vehicle)
    bodies[mw.local_id(vehicle)] = vehicle.at
  end
  if consist.resting then
    train.speed, train.fix = 0, nil
  else
    for _ = 1, math.floor(math.min(mw.now() - time, MAX_CATCH_UP_S) / STEP_S + 0.5) do
      push(vehicles, physics.step(train, vehicles[1], world, STEP_S))
    end
  end
  local error = track.offset(train.head, believed)
  train.ease = math.abs(train.ease + error) < SNAP and train.ease + error or 0
  return math.abs(error)
end

Consist:on("change", function(consist, field)
  local vehicles = field == "step" and fleet.by_consist()[consist]
  if not vehicles then return end
  drift.observe(consist, correct(consist, vehicles), DRIFT)
  local train = trains[consist]
  if train.logged or physics.hash(train) == consist.hash then return end
  train.logged = true
  mw.log.info(
    ("the %s hashes to %04x here and %04x on the server, as is normal"):format(
      consist.name,
      physics.hash(train),
      consist.hash
    )
  )
end)

Consist:on("spawn", function(consist) correct(consist, fleet.by_consist()[consist]) end)
Consist:on("despawn", function(consist) trains[consist] = nil end)
Vehicle:on("despawn", function(vehicle) bodies[mw.local_id(vehicle) or 0] = nil end)

mw.on("tick", function(dt)
  local world = fleet.world()
  for consist, vehicles in pairs(fleet.by_consist()) do
    local train = trains[consist]
    if not consist.resting then push(vehicles, physics.step(train, vehicles[1], world, dt)) end
    train.ease = train.ease * math.exp(-dt / EASE_S)
  end
end)

--- Where to draw a vehicle.
---@param vehicle railway.Vehicle
---@return number
function simulation.place(vehicle) return bodies[mw.local_id(vehicle)] + trains[vehicle.parent].ease end

---@param vehicle railway.Vehicle
---@return number metres a second
function simulation.speed(vehicle) return trains[vehicle.parent].speed end

return simulation
