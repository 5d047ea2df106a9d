--- Stands between a harness's server and a real client, inside the encryption, so a spec can see and change packets.
local puppet = require "spec.support.puppet"

local meddler = {}

local Meddler = {}
Meddler.__index = Meddler

function Meddler:call() end

local function pass(from, to, change)
  for channel = 0, #from.packets do
    for _, packet in ipairs(from.packets[channel]) do
      if change then packet = change(channel, packet) end
      if packet then to:send(channel, packet) end
    end
    from.packets[channel] = {}
  end
end

function Meddler:update(now_ns)
  self.near:update(now_ns)
  self.far = self.far or self.near.greeting and puppet.connect(self.port, self.near.greeting)
  if not self.far then return end
  self.far:update(now_ns)
  if not self.far.opened then return end
  pass(self.near, self.far, self.up)
  pass(self.far, self.near, self.down)
end

--- Returns the client, and the meddler. Set its `up` or `down` to a function that takes a channel and a packet, and
--- returns the packet to pass on, or nil. The server must be on the simulated network, without loss.
function meddler.join(server, name)
  local self = setmetatable({ near = puppet.listen(), port = server.port }, Meddler)
  self.node = self
  table.insert(server.world.members, self)
  server.port = self.near.port
  local client = server:join(name)
  server.port = self.port
  return client, self
end

return meddler
