--- The map of the line, and the list of vehicles.
local cab = require "client.cab"
local fleet = require "shared.fleet"
local mw = require "moonwire"
local simulation = require "client.simulation"
local track = require "shared.track"

local Consist, Switch, Vehicle = mw.entity "Consist", mw.entity "Switch", mw.entity "Vehicle"

local COLOURS = { Local = "yellow", Express = "blue", Goods = "magenta", Mail = "red", Special = "cyan" }
local NEXT_WEATHER = { clear = "rain", rain = "snow", snow = "clear" }

mw.wording { forbidden = "That is for the vehicle's crew, or for the host." }
mw.on("denied", function(_, denial) mw.ui.toast(denial.text, "red") end)
mw.handle("news", function(msg) mw.ui.chat(msg.text, "yellow") end)

local RAILS = {}
for at = 0, track.LENGTH - 1, 2 do
  RAILS[#RAILS + 1] = { from = track.point(at), to = track.point(at + 2) }
  if track.in_station(at + 1) then
    RAILS[#RAILS + 1] = { from = track.point(at, "loop"), to = track.point(at + 2, "loop") }
  end
end

---@param items MapItem[]
local function draw_lineside(items)
  local world = fleet.world()
  for _, signal in ipairs(track.signals) do
    local item = track.point(signal.at, signal.lane) --[[@as MapItem]]
    item.glyph, item.style = "●", world.cell(signal.cell) ~= 0 and "green" or "red"
    items[#items + 1] = item
  end
  for switch in Switch:each() do
    local item = track.point(track.switches[switch.key]) --[[@as MapItem]]
    item.glyph, item.style = switch.lane == "main" and "═" or switch.key == "west" and "╲" or "╱", "bold"
    function item.on_click() mw.post("throw", { switch = switch }) end
    items[#items + 1] = item
  end
end

---@param items MapItem[]
---@param vehicle railway.Vehicle
local function draw_vehicle(items, vehicle)
  local consist, is_loco = vehicle.parent, vehicle.kind == "loco" ---@type table, boolean
  for metres = -3, 3, 2 do
    local item = track.point(simulation.place(vehicle) + metres, consist.lane) --[[@as MapItem]]
    item.glyph, item.style = is_loco and "█" or "▒", COLOURS[consist.name]
    item.label = is_loco and metres == 3 and consist.name .. (#vehicle.horn > 0 and " ♪" or "") or nil
    function item.on_click() cab.board(mw.local_id(vehicle)) end
    items[#items + 1] = item
  end
end

mw.ui.panel("Line", function()
  local items, area = {}, track.MAP
  draw_lineside(items)
  for _, kind in ipairs { "coach", "loco" } do
    for vehicle in Vehicle:each { kind = kind } do
      draw_vehicle(items, vehicle)
    end
  end
  return mw.ui.map { x = area.x, y = area.y, width = area.width, height = area.height, lines = RAILS, items = items }
end)

mw.ui.panel("Cab", cab.panel)

---@param loco railway.Vehicle
---@return string
local function crew_names(loco)
  local names = {}
  for index, player in ipairs(cab.crew(loco)) do
    names[index] = player.online and player.name or player.name .. " (away)"
  end
  return names[1] and table.concat(names, ", ") or "[board]"
end

mw.ui.panel("Vehicles", function()
  local rows, vehicles, mine = {}, fleet.by_consist(), cab.mine()
  for consist in Consist:each() do
    local loco = vehicles[consist][1]
    rows[#rows + 1] = {
      text = ("%d %s"):format(mw.local_id(loco), consist.name),
      detail = ("%2.0f km/h"):format(math.abs(simulation.speed(loco)) * 3.6),
      note = crew_names(loco),
      style = COLOURS[consist.name],
      on_click = loco == mine and cab.leave or function() cab.board(mw.local_id(loco)) end,
    }
  end
  return mw.ui.list(rows)
end)

mw.ui.panel("Dispatch", function()
  local rows, closed = {}, fleet.world().cell "landslide" ~= 0
  local function add(text, note, name, msg)
    rows[#rows + 1] = { text = text, note = note, on_click = function() mw.post(name, msg) end }
  end
  for switch in Switch:each() do
    add(switch.key .. " switch", switch.lane, "throw", { switch = switch })
  end
  add("weather (host)", mw.settings.weather, "weather", { kind = NEXT_WEATHER[mw.settings.weather] })
  add("hill (host)", closed and "landslide" or "open", "trigger", { scenario = closed and "reopen" or "landslide" })
  add("new train (host)", nil, "train", {})
  return mw.ui.list(rows)
end)
