--- Racks, devices, cables and the switches' settings.
local actions = require "server.actions"
local avatars = require "server.avatars"
local mw = require "moonwire"
local rules = require "shared.rules"

local Cable, Device, Rack = mw.entity "Cable", mw.entity "Device", mw.entity "Rack"

actions.define("place_rack", 10, function(player, msg)
  local key = msg.x .. "," .. msg.y
  if msg.x >= actions.company().rooms * rules.ROOM_WIDTH then return mw.deny("wall", "That is behind a wall.") end
  if Rack:get(key) then return mw.deny("occupied", "There already is a rack there.") end
  Rack:spawn({ x = msg.x, y = msg.y }, key)
  return select(2, avatars.take(player, "rack"))
end)

actions.define("place_device", 10, function(player, msg)
  local denial = avatars.reach(player, msg.rack)
  if denial then return denial end
  if Device:first { parent = msg.rack, slot = msg.slot } then return mw.deny("occupied", "That slot is taken.") end
  local kind, empty_handed = avatars.take(player, "server", "switch")
  if not kind then return empty_handed end
  Device:spawn { parent = msg.rack, slot = msg.slot, kind = kind }
end)

--- Why no cable can join two devices, if none can.
---@param a datacenter.Device
---@param b datacenter.Device
---@return Denial?
local function check_cable(a, b)
  if a == b or (a.kind == "server" and b.kind == "server") then
    return mw.deny("ends", "A cable joins a switch to something else.")
  end
  local parallel = Cable:first { a = a, b = b } or Cable:first { a = b, b = a }
  for _, device in ipairs { a, b } do
    if Cable:count { a = device } + Cable:count { b = device } >= rules.PORTS[device.kind] then
      return mw.deny("ports", ("That %s has no free port."):format(device.kind))
    end
    if parallel and device.kind == "switch" and not device.aggregate then
      return mw.deny("loop", "A second cable between the two needs link aggregation on the switch.")
    end
  end
end

actions.define("pull_cable", 5, function(player, msg)
  local denial = avatars.reach(player, msg.a.parent) or avatars.reach(player, msg.b.parent) or check_cable(msg.a, msg.b)
  if denial then return denial end
  Cable:spawn { a = msg.a, b = msg.b }
  return select(2, avatars.take(player, "cable"))
end)

actions.define("configure", 0, function(player, msg)
  local switch = msg.switch
  if switch.kind ~= "switch" then return mw.deny("kind", "That is not a switch.") end
  local problem = rules.address_problem(msg.address, msg.prefix)
  local denial = avatars.reach(player, switch.parent) or problem and mw.deny("address", problem)
  if denial then return denial end
  for other in Device:each { address = msg.address, vlan = msg.vlan } do
    if other ~= switch then return mw.deny("address", "Another switch on that VLAN has that address.") end
  end
  switch.address, switch.prefix, switch.vlan, switch.aggregate = msg.address, msg.prefix, msg.vlan, msg.aggregate
end)
