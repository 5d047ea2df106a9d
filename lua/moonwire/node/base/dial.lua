--- Opens a connection to a server: directly, by way of its relay, or from a browser through a gateway.
local network = require "moonwire.sys.network"
local plain = require "moonwire.sys.plain"

local dial = {}

---@param target mw.Target
---@param is_urgent boolean?
---@return integer? peer
---@return string? problem
local function open_udp(target, is_urgent)
  local direct, relay = target.direct or {}, target.relay
  if relay then return network.call_room(relay.host, relay.port, direct.host, direct.port, is_urgent) end
  return network.connect(direct.host, direct.port)
end

--- A server that names no gateway is looked for at the last one, since a relay's reaches all of its rooms.
---@param target mw.Target
---@return integer? peer
---@return string? problem
local function open_gateway(target)
  local connect = target.key and network.call_room or network.connect
  return connect(target.web or "", 0)
end

local open = open_udp

--- In a browser, the core takes a gateway's URL in place of a host's name.
function dial.use_gateways() open = open_gateway end

--- A node dials one server at a time, since the core keeps only one greeting and one expected key.
---@param target mw.Target
---@param greeting table for the last message of the handshake
---@param is_urgent boolean? begins through the relay, without waiting for a hole
---@return integer? peer
---@return string? problem
function dial.call(target, greeting, is_urgent)
  network.expect_key(target.key or "")
  network.set_greeting(plain.encode("greeting", greeting))
  return open(target, is_urgent)
end

return dial
