--- A `rogue` end that speaks just enough of the protocol. It can be a member of a harness's world.
local rogue = require "rogue"

local puppet = {}

function puppet.uint(n) return n >> 7 == 0 and string.char(n) or string.char(n & 127 | 128) .. puppet.uint(n >> 7) end

function puppet.blob(bytes) return puppet.uint(#bytes) .. bytes end

local uint, blob = puppet.uint, puppet.blob

--- Strings, booleans, whole numbers from 0, and tables of them.
function puppet.plain(value)
  if type(value) == "string" then return "\5" .. blob(value) end
  if type(value) == "number" then return "\3" .. uint(value << 1) end
  if type(value) == "boolean" then return value and "\2" or "\1" end
  local parts = { "\6\0" }
  for key, part in pairs(value) do
    parts[#parts + 1] = puppet.plain(key) .. puppet.plain(part)
  end
  return table.concat(parts) .. "\0"
end

function puppet.control(...)
  local body = ""
  for _, value in ipairs { ... } do
    body = body .. puppet.plain(value)
  end
  return "\20" .. blob(body)
end

function puppet.request(id, fields) return "\19" .. uint(id) .. blob(fields) end

local Puppet = {}
Puppet.__index = Puppet

--- `packets[channel]` lists what has arrived.
local function new(own, port)
  local self = setmetatable({ own = own, port = port, packets = { [0] = {}, {}, {}, {}, {} } }, Puppet)
  self.node = self
  return self
end

function puppet.connect(port, greeting)
  return new(rogue.connect(port, type(greeting) == "table" and puppet.plain(greeting) or greeting))
end

function puppet.listen() return new(rogue.listen()) end

function Puppet:update(now_ns)
  for _, event in ipairs(self.own:step(now_ns)) do
    if event[1] == "packet" then table.insert(self.packets[event[2]], event[3]) end
    if event[1] == "opened" then self.greeting = event[2] end
    self.opened, self.closed = self.opened or event[1] == "opened", self.closed or event[1] == "closed" and event[2]
  end
end

function Puppet:call() end

function Puppet:send(channel, bytes) self.own:send(channel, self.own:seal(channel, bytes)) end

--- How often these bytes are in what has arrived on the ordered channel.
function Puppet:heard(part) return select(2, table.concat(self.packets[0]):gsub(part:gsub("%p", "%%%0"), "")) end

--- For a server whose one mod is `m`, and has not been reloaded.
function Puppet:hello(build)
  self:send(0, puppet.control("hello", { m = { serial = 1, build = build, status = "ready", probes = {} } }))
end

--- Joins a harness's server, which must be on the simulated network. With `wait` false, it only starts to.
function puppet.join(server, greeting, wait)
  server.world.simnet.set_link(0, 0, 0, 0, 1)
  local self = puppet.connect(server.port, greeting)
  table.insert(server.world.members, self)
  if wait == false then return self end
  server.world:wait_for("a puppet", function() return self.packets[0][1] or self.closed end)
  self:hello(select(2, server:command "mods").mods[1].client_hash)
  server:advance(0.2)
  return self
end

return puppet
