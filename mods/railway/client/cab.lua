--- Boarding, and the driver's desk.
local mw = require "moonwire"
local physics = require "shared.physics"
local simulation = require "client.simulation"

local Crew, Vehicle = mw.entity "crew.Crew", mw.entity "Vehicle"

local TOGGLES = { "battery", "pantographs", "breaker", "converter", "compressor", "lights", "doors" }
local NEXT_CAB = { off = "front", front = "rear", rear = "off" }
local ADVICE = { cab = "The cab is off", doors = "The doors are open" }
local LEVERS_SETTLE_S, RADIO_CHANNELS = 1, 4

local cab = {}

---@param loco railway.Vehicle
---@return Player[]
function cab.crew(loco) return (Crew:get(loco.id) or { members = {} }).members end

---@param list Player[]
---@return boolean
local function has_me(list)
  for _, player in ipairs(list) do
    if player == mw.me then return true end
  end
  return false
end

---@return railway.Vehicle?
function cab.mine()
  for loco in Vehicle:each { kind = "loco" } do
    if has_me(cab.crew(loco)) then return loco end
  end
end

--- Asks to board a vehicle, which is given by this machine's own number for it.
---@param number integer
function cab.board(number)
  local vehicle = mw.bound(Vehicle, number)
  if vehicle then return mw.post("crew.claim", { target = vehicle }) end
  mw.ui.toast(("No vehicle is %d here; each player has their own numbers."):format(number), "red")
end

function cab.leave()
  local loco = cab.mine()
  if loco then mw.post("crew.release", { target = loco }) end
end

mw.command(
  "/board <number:int>",
  { help = "Board the cab with this number." },
  function(_, args) cab.board(args.number) end
)

---@param key string
---@param label string
---@param act fun(loco: railway.Vehicle)
local function desk_key(key, label, act)
  mw.ui.key(key, label, function()
    local loco = cab.mine()
    if loco then
      act(loco)
    else
      mw.ui.toast("Board a cab first: click a locomotive.", "yellow")
    end
  end)
end

--- Where this player last put the levers. Key presses come faster than the server's answers, so each moves a lever from
--- here and not from its replicated position.
local levers = { at = -math.huge }

---@param lever "throttle"|"brakes"
---@param step integer
---@param most integer
local function move_lever(lever, step, most)
  return function(loco)
    if levers.vehicle ~= loco or mw.realtime() > levers.at + LEVERS_SETTLE_S then
      levers = { vehicle = loco, throttle = loco.throttle, brakes = loco.brakes }
    end
    levers[lever], levers.at = math.max(0, math.min(most, levers[lever] + step)), mw.realtime()
    mw.post("drive", { vehicle = loco, throttle = levers.throttle, brakes = levers.brakes })
  end
end

desk_key("w", "throttle", move_lever("throttle", 1, 5))
desk_key("s", "throttle", move_lever("throttle", -1, 5))
desk_key("d", "brakes", move_lever("brakes", 1, 4))
desk_key("a", "brakes", move_lever("brakes", -1, 4))

-- A terminal reports no key going up, so the key presses the horn and then lets it go.
desk_key("h", "horn", function(loco) mw.hold("horn", { vehicle = loco }, not has_me(loco.horn)) end)

desk_key("p", "start up", function(loco)
  local msg = { vehicle = loco, cab = loco.cab == "off" and "front" or nil, lights = true, doors = false }
  for _, input in ipairs(physics.START_UP) do
    msg[input] = true
  end
  mw.post("operate", msg)
end)

---@param loco railway.Vehicle
---@return Row[]
local function controls(loco)
  local rows = {}
  for index, input in ipairs(TOGGLES) do
    rows[index] = {
      text = input,
      note = loco[input] and (input == "doors" and "open" or "on") or (input == "doors" and "shut" or "off"),
      style = loco[input] and "green" or "grey",
      on_click = function() mw.post("operate", { vehicle = loco, [input] = not loco[input] }) end,
    }
  end
  local function turn_cab() mw.post("operate", { vehicle = loco, cab = NEXT_CAB[loco.cab] }) end
  rows[#rows + 1] =
    { text = "cab", note = loco.cab, style = loco.cab ~= "off" and "green" or "grey", on_click = turn_cab }
  rows[#rows + 1] = {
    text = "radio",
    note = loco.radio > 0 and "channel " .. loco.radio or "off",
    style = loco.radio > 0 and "green" or "grey",
    on_click = function() mw.post("operate", { vehicle = loco, radio = (loco.radio + 1) % (RADIO_CHANNELS + 1) }) end,
  }
  return rows
end

---@return Widget[]?
function cab.panel()
  local loco = cab.mine()
  if not loco then return nil end
  local traction, _, missing = physics.power(loco)
  local speed = math.abs(simulation.speed(loco)) * 3.6
  return {
    mw.ui.gauge { label = "Speed", value = speed, max = 60, text = ("%.0f km/h"):format(speed), style = "cyan" },
    mw.ui.gauge { label = "Power", value = loco.throttle, max = 5, style = traction and "green" or "grey" },
    mw.ui.gauge { label = "Brakes", value = loco.brakes, max = 4, style = "red" },
    mw.ui.text(
      traction and "Ready to pull" or ADVICE[missing] or "No power: " .. missing,
      traction and "grey" or "yellow"
    ),
    mw.ui.list(controls(loco)),
  }
end

return cab
