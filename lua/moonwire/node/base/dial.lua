--- Opens a connection to a server, directly or by way of its relay.
local network = require "moonwire.sys.network"
local plain = require "moonwire.sys.plain"

--- A node dials one server at a time, since the core keeps only one greeting and one expected key.
---@param target mw.Target
---@param greeting table for the last message of the handshake
---@param is_urgent boolean? begins through the relay, without waiting for a hole
---@return integer? peer
---@return string? problem
return function(target, greeting, is_urgent)
  local direct, relay = target.direct or {}, target.relay
  network.expect_key(target.key or "")
  network.set_greeting(plain.encode("greeting", greeting))
  if relay then return network.call_room(relay.host, relay.port, direct.host, direct.port, is_urgent) end
  return network.connect(direct.host, direct.port)
end
