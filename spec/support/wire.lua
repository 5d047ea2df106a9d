--- Raw datagrams on loopback, for specs of real processes.
local process = require "spec.support.process"
local uv = require "luv"

local wire = {}

--- ENet's request for a connection, with Moonwire's code.
function wire.connect_datagram(number)
  return (">I2I2BBI2I2BB" .. ("I4"):rep(10)):pack(
    0x8FFF,
    0,
    0x82,
    255,
    1,
    0,
    255,
    255,
    1200,
    65536,
    3,
    0,
    0,
    5000,
    2,
    2,
    number,
    0x4D570002
  )
end

--- A socket at 127.0.0.`host`, which is closed with the scene.
function wire.socket(scene, host, on_datagram)
  local socket = uv.new_udp()
  assert(socket:bind("127.0.0." .. host, 0))
  socket:recv_start(function(_, data, from)
    if data and on_datagram then on_datagram(data, from) end
  end)
  table.insert(scene.handles, socket)
  return socket
end

function wire.port(scene) return tonumber(scene.address:match "%d+$") end

--- Stands between one client and the scene's server. `meddle(datagram, pass)` gets what the client sends.
function wire.proxy(scene, meddle)
  local near, far, client
  local function pass(data) far:try_send(data, "127.0.0.1", wire.port(scene)) end
  far = wire.socket(scene, 1, function(data) near:try_send(data, client.ip, client.port) end)
  near = wire.socket(scene, 1, function(data, from)
    client = from
    meddle(data, pass)
  end)
  return "127.0.0.1:" .. near:getsockname().port
end

--- Updates a puppet until the scene closes, unless it is `paused`.
function wire.animate(scene, puppet)
  local timer = uv.new_timer()
  timer:start(0, 5, function()
    if not puppet.paused then puppet:update(math.floor(uv.hrtime())) end
  end)
  table.insert(scene.handles, timer)
  return puppet
end

--- Waits until `status` has counted at least so many of these.
function wire.counted(scene, heading, reason, least)
  process.wait_for(reason, function() return (scene:status()[heading][reason] or 0) >= least end)
end

return wire
