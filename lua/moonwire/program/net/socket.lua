--- The program's own UDP sockets, and what it knows of this machine's network.
local address = require "moonwire.shared.address"
local text = require "moonwire.text"
local udp = require "moonwire.udp"
local uv = require "luv"

local DATAGRAMS_PER_WAKE = 1024 -- so that a flood leaves time for the loop's timers
local LOOKUP_POLL_MS = 10

---@class mw.Socket
---@field carrier mw.Carrier
---@field port integer
---@field polls table[]
---@field reading boolean? what is sent meanwhile leaves in bundles
local Socket = {}
Socket.__index = Socket

local socket = {}

--- Looks up every address of a name, in the background. A name that has none gives an empty list.
---@param where mw.Address
---@param done fun(found: mw.Sender[])
function socket.resolve(where, done)
  if address.pack_ip(where.host) then return done { { ip = where.host, port = where.port } } end
  local poll, timer = udp.look_up(where.host, where.port), uv.new_timer()
  timer:start(1, LOOKUP_POLL_MS, function()
    local words, found = poll(), {}
    if not words then return end
    timer:close()
    for index, word in ipairs(words) do
      found[index] = { ip = assert(address.parse(word)).host, port = where.port }
    end
    done(found)
  end)
end

--- Listens as a server does: "0.0.0.0" and "::" both mean every address of both families.
---@param where mw.Address
---@param on_datagram fun(datagram: string, from: mw.Sender)
---@return mw.Socket
function socket.open(where, on_datagram)
  local carrier, port = udp.open(where.host, where.port)
  if not carrier then text.fail("cannot listen on %s: %s", address.show(where), port) end
  local self = setmetatable({ carrier = carrier, port = port, polls = {} }, Socket)
  for index, descriptor in ipairs { self.carrier:descriptors() } do
    self.polls[index] = uv.new_socket_poll(descriptor)
    self.polls[index]:start("r", function() self:read(on_datagram) end)
  end
  return self
end

---@param on_datagram fun(datagram: string, from: mw.Sender)
function Socket:read(on_datagram)
  self.reading = true
  for _ = 1, DATAGRAMS_PER_WAKE do
    local datagram, sender, route = self.carrier:receive()
    if not datagram then break end
    local ip, port = sender:match "^%[?(.-)%]?:(%d+)$"
    on_datagram(datagram, {
      ip = ip,
      port = tonumber(port) --[[@as integer]],
      route = route,
    })
  end
  self.reading = false
  self.carrier:flush()
end

---@param datagram string
---@param to mw.Sender
function Socket:send(datagram, to)
  to.route = to.route or udp.route(to.ip, to.port)
  if to.route then self.carrier:send(datagram, to.route) end
  if not self.reading then self.carrier:flush() end
end

function Socket:close()
  for _, poll in ipairs(self.polls) do
    poll:close()
  end
  self.carrier:close()
end

--- The addresses of the interfaces that are up, except loopback, each with the address that reaches its neighbours.
---@return {ip: string, broadcast: string}[]
function socket.interfaces()
  local all, found = uv.interface_addresses(), {}
  for _, name in ipairs(text.sorted_keys(all)) do
    for _, item in ipairs(all[name]) do
      local mask = item.family == "inet" and item.netmask:gmatch "%d+"
      local broadcast = mask and item.ip:gsub("%d+", function(part) return tonumber(part) | 255 - tonumber(mask()) end)
      if not item.internal then table.insert(found, { ip = item.ip, broadcast = broadcast or ("ff02::1%" .. name) }) end
    end
  end
  return found
end

--- Connecting a UDP socket sends nothing, but makes the kernel choose the source address.
---@param destination string
---@return string?
local function source_towards(destination)
  local probe = uv.new_udp()
  local own = probe:connect(destination, 9) and probe:getsockname()
  probe:close()
  return own and own.ip
end

--- The address by which others most likely reach this machine: IPv4 if it has that, and otherwise IPv6.
---@return string?
function socket.own_host()
  local own, ipv6 = source_towards "192.0.2.1", source_towards "2001:db8::1"
  for _, interface in ipairs(socket.interfaces()) do
    if not interface.ip:find ":" then own = own or interface.ip end
    if not interface.ip:find "^fe80:" then ipv6 = ipv6 or interface.ip end
  end
  return own or ipv6
end

return socket
