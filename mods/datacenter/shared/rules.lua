--- The floor, the prices and the network's rules. Pure, and the same on both sides.
local mw = require "moonwire"

local rules = { ROOM_WIDTH = 16, ROOMS = 3, DEPTH = 12, SLOTS = 4 }

rules.ITEMS = { "rack", "server", "switch", "cable" }
rules.PRICES = { rack = 400, server = 300, switch = 200, cable = 10 }
rules.WALL_PRICES = { [2] = 1500, [3] = 4000 }
rules.PORTS = { server = 2, switch = 8 }

---@param basket table<string, integer>
---@return integer
function rules.price(basket)
  local total = 0
  for item, price in pairs(rules.PRICES) do
    total = total + price * (basket[item] or 0)
  end
  return total
end

--- The nearest place on the floor that is open.
---@param at Vec2
---@param rooms integer
---@return Vector
function rules.on_floor(at, rooms)
  local x = math.max(0.5, math.min(rooms * rules.ROOM_WIDTH - 0.5, at.x))
  return mw.vec(x, math.max(0.5, math.min(rules.DEPTH - 0.5, at.y)))
end

---@param from Vector
---@param to Vec2
---@param most number
---@return Vector
function rules.towards(from, to, most) return from:lerp(to, math.min(1, most / math.max(from:distance(to), 1e-9))) end

--- What is wrong with a switch's address, if anything.
---@param address string
---@param prefix integer
---@return string?
function rules.address_problem(address, prefix)
  local octets, number = { address:match "^(%d+)%.(%d+)%.(%d+)%.(%d+)$" }, 0
  for index = 1, 4 do
    local octet = tonumber(octets[index] or "")
    if not octet or octet > 255 or tostring(octet) ~= octets[index] then return "An address looks like 10.0.0.1." end
    number = number * 256 + octet
  end
  local hosts = (1 << 32 - prefix) - 1
  if number & hosts == 0 or number & hosts == hosts then
    return "That is the subnet's own address, or its broadcast."
  end
end

--- The servers that work, and have a cable to a switch that has an address.
---@param cables fun(): {a: datacenter.Device?, b: datacenter.Device?}?
---@return table<datacenter.Device, true> online
---@return integer count
function rules.online(cables)
  local online, count = {}, 0
  for cable in cables do
    for _, ends in ipairs { { cable.a, cable.b }, { cable.b, cable.a } } do
      local server, switch = ends[1], ends[2]
      if
        server
        and switch
        and server.kind == "server"
        and not server.broken
        and switch.address ~= ""
        and not online[server]
      then
        online[server], count = true, count + 1
      end
    end
  end
  return online, count
end

return rules
