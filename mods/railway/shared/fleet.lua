--- What both sides read of the trains, and the numbers by which this machine knows their vehicles.
local mw = require "moonwire"

local Cell, Vehicle = mw.entity "Cell", mw.entity "Vehicle"

local fleet = {}

--- As a game's own object table would, each machine hands out numbers in the order in which it meets vehicles,
--- from a start of its own. A number means nothing anywhere else, so it never goes in a message.
local numbering = mw.keep("numbering", { last = mw.me and mw.me.id * 100 or 0 })

---@param vehicle railway.Vehicle
function fleet.number(vehicle)
  if mw.local_id(vehicle) then return end
  numbering.last = numbering.last + 1
  mw.bind(vehicle, numbering.last)
end

--- Each consist's vehicles, from the front.
---@return table<railway.Consist, railway.Vehicle[]>
function fleet.by_consist()
  local trains = {}
  for vehicle in Vehicle:each() do
    local consist = vehicle.parent
    trains[consist] = trains[consist] or {}
    trains[consist][vehicle.place] = vehicle
  end
  return trains
end

---@return railway.World
function fleet.world()
  return {
    weather = mw.settings.weather,
    cell = function(name) return (Cell:get(name) or { value = 0 }).value end,
  }
end

return fleet
