--- The panel of the rack that this player is using.
local floor = require "client.floor"
local mw = require "moonwire"
local rules = require "shared.rules"

local Cable, Device, Rack = mw.entity "Cable", mw.entity "Device", mw.entity "Rack"

local rack = {}

local hands = mw.keep "hands" ---@type {cable_from: datacenter.Device?}

---@return datacenter.Rack?
local function mine() return Rack:first { user = mw.me } end

local USAGE = "/switch <slot:int> <address> <vlan:int> [aggregate:bool]"

mw.command(USAGE, { help = "Configure a switch in your rack: /switch 1 10.0.0.1/24 10 on" }, function(_, args)
  local switch = mine() and Device:first { parent = mine(), slot = args.slot }
  local address, prefix = args.address:match "^([%d.]+)/(%d%d?)$"
  if not switch then return "Use a rack first, and name the slot of its switch." end
  prefix = tonumber(prefix or "")
  if not prefix or #address > 15 or prefix < 8 or prefix > 30 then
    return "Write the address with its subnet, /8 to /30: 10.0.0.1/24."
  end
  if args.vlan < 1 or args.vlan > 4094 then return "A VLAN is from 1 to 4094." end
  mw.post(
    "configure",
    { switch = switch, address = address, prefix = prefix, vlan = args.vlan, aggregate = args.aggregate }
  )
end)

--- Handles a click on a device. With a cable in hand, it plugs in one end. Otherwise it gives a new switch its first
--- address.
---@param device datacenter.Device
local function touch(device)
  local me, from = floor.me(), hands.cable_from
  if me and me.carrying == "cable" then
    hands.cable_from = not (from and from.exists) and device or nil
    if from and from.exists and from ~= device then mw.post("pull_cable", { a = from, b = device }) end
  elseif device.kind == "switch" and device.address == "" then
    local address = ("10.%d.%d.%d"):format(device.parent.x, device.parent.y, device.slot)
    mw.post("configure", { switch = device, address = address, vlan = 1 })
  end
end

---@param device datacenter.Device
---@param online table<datacenter.Device, true>
---@return string note
---@return string style
local function describe(device, online)
  if device == hands.cable_from then return "cable from here…", "cyan" end
  if device.broken then return "broken", "red" end
  if device.kind == "server" then
    return online[device] and "online" or "offline", online[device] and "green" or "normal"
  end
  if device.address == "" then return "click to set up", "yellow" end
  return ("%s/%d v%d%s"):format(device.address, device.prefix, device.vlan, device.aggregate and " LAG" or ""), "green"
end

---@return Widget?
function rack.panel()
  local used = mine()
  if not used then return nil end
  local rows, online = {}, rules.online(Cable:each())
  for slot = 1, rules.SLOTS do
    local device = Device:first { parent = used, slot = slot }
    local function fill() mw.post("place_device", { rack = used, slot = slot }) end
    rows[slot] = { text = slot .. " empty", style = "grey", on_click = fill }
    if device then
      local note, style = describe(device, online)
      rows[slot] =
        { text = slot .. " " .. device.kind, note = note, style = style, on_click = function() touch(device) end }
    end
  end
  rows[#rows + 1] = { text = "Finish", on_click = function() mw.post("use", {}) end }
  return mw.ui.list(rows)
end

return rack
