--- The authority: moves the trains, and writes the memory cells that the signals read.
local fleet = require "shared.fleet"
local mw = require "moonwire"
local physics = require "shared.physics"
local track = require "shared.track"

local crew = mw.import "crew"
local Cell, Consist, Switch, Vehicle = mw.entity "Cell", mw.entity "Consist", mw.entity "Switch", mw.entity "Vehicle"

local CAB_PLACES, CLEARANCE, REST_AFTER_S = 2, 4, 1
local NAMES = { "Local", "Express", "Goods", "Mail", "Special" }
local DEPOTS = { { 100, "loop" }, { 100, "main" }, { 250, "main" }, { 385, "main" }, { 50, "loop" } }

local line = {}

---@class railway.Extent the track that a train takes up
---@field head number
---@field length number
---@field lane string

---@return table<Entity, railway.Extent>
local function extents()
  local all = {}
  for consist, vehicles in pairs(fleet.by_consist()) do
    all[consist] = { head = consist.head, length = #vehicles * track.VEHICLE, lane = consist.lane }
  end
  return all
end

--- Whether any train is between two places. If a lane is given, a train that passes in the other lane does not count.
---@param trains table<Entity, railway.Extent>
---@param from number
---@param to number
---@param lane string?
---@param except Entity?
---@return boolean
local function occupied(trains, from, to, lane, except)
  local apart = lane
    and track.in_station(from % track.LENGTH - CLEARANCE)
    and track.in_station(to % track.LENGTH + CLEARANCE)
  for consist, train in pairs(trains) do
    local in_the_way = consist ~= except and not (apart and train.lane ~= lane)
    if in_the_way and track.overlaps(train.head, train.length, from, to) then return true end
  end
  return false
end

---@param switch Entity
---@return boolean
function line.is_locked(switch)
  local at = track.switches[switch.key]
  return occupied(extents(), at - CLEARANCE, at + CLEARANCE)
end

---@param consist table
---@param vehicles railway.Vehicle[]
local function place_vehicles(consist, vehicles)
  for place, vehicle in ipairs(vehicles) do
    vehicle.at = (consist.head - (place - 0.5) * track.VEHICLE) % track.LENGTH
  end
end

--- Puts a cold train on the first depot track that is free.
---@param coaches integer
---@return railway.Vehicle? loco
function line.add_train(coaches)
  local name, trains, length = NAMES[Consist:count() + 1], extents(), (coaches + 1) * track.VEHICLE
  for _, depot in ipairs(name and DEPOTS or {}) do
    if not occupied(trains, depot[1] - length - 1, depot[1] + 1, depot[2]) then
      local consist, vehicles = Consist:spawn({ name = name, head = depot[1], lane = depot[2] }, name), {}
      for place = 1, coaches + 1 do
        local fields = { parent = consist, place = place, kind = place == 1 and "loco" or "coach" }
        vehicles[place] = Vehicle:spawn(fields, name .. " " .. place)
        fleet.number(vehicles[place])
      end
      place_vehicles(consist, vehicles)
      crew.offer(vehicles[1], CAB_PLACES)
      return vehicles[1]
    end
  end
end

---@param consist table
---@param vehicles railway.Vehicle[]
---@param trains table<Entity, railway.Extent>
---@param world railway.World
---@param dt number
local function move(consist, vehicles, trains, world, dt)
  local train, motion = trains[consist], { head = consist.head, speed = consist.speed, lane = consist.lane }
  local moved = physics.step(motion, vehicles[1], world, dt)
  local edge = moved > 0 and motion.head or motion.head - train.length - 1
  if moved ~= 0 and occupied(trains, edge, edge + 1, motion.lane, consist) then
    moved, motion.head, motion.speed = 0, consist.head, 0
  end
  if moved ~= 0 and not track.overlaps(consist.head, train.length, track.switches.west, track.switches.east) then
    consist.lane = Switch:get(moved > 0 and "west" or "east").lane
  end
  if moved == 0 and consist.resting then return end

  consist.head, consist.speed, train.head = motion.head, motion.speed, motion.head
  consist.idle = moved == 0 and consist.idle + dt or 0
  consist.resting, consist.step, consist.hash = consist.idle >= REST_AFTER_S, consist.step + 1, physics.hash(motion)
  place_vehicles(consist, vehicles)
end

---@param name string
---@param value boolean
function line.set_cell(name, value)
  local cell = Cell:get(name) or Cell:spawn({}, name)
  cell.value = value and 1 or 0
end

---@param trains table<Entity, railway.Extent>
---@param world railway.World
local function set_signals(trains, world)
  local west, east, way_out = Switch:get("west").lane, Switch:get("east").lane, not occupied(trains, 112, 260)
  line.set_cell("home", not occupied(trains, 397, 20) and not occupied(trains, 20, 110, west))
  line.set_cell("main_exit", way_out and east == "main")
  line.set_cell("loop_exit", way_out and east == "loop")
  line.set_cell("hill", not occupied(trains, 262, 395) and world.cell "landslide" == 0)
end

mw.on("tick", function(dt)
  if dt == 0 then return end -- a pause
  local vehicles, trains, world = fleet.by_consist(), extents(), fleet.world()
  for consist in Consist:each() do
    move(consist, vehicles[consist], trains, world, dt)
  end
  set_signals(trains, world)
end)

return line
