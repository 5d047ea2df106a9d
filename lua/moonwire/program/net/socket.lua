--- The program's own UDP sockets, and what it knows of this machine's network.
local text = require "moonwire.shared.text"
local uv = require "luv"

local socket = {}

--- May block.
---@param address mw.Address
---@return mw.Sender
function socket.resolve(address)
  local found = uv.getaddrinfo(address.host, nil, { family = "inet", socktype = "dgram" })
  if not found then text.fail("%s has no IPv4 address", address.host) end
  return { ip = found[1].addr, port = address.port }
end

---@param address mw.Address
---@param on_datagram fun(datagram: string, from: mw.Sender)
---@return table handle
function socket.open(address, on_datagram)
  local handle = uv.new_udp "inet"
  local ok, problem = handle:bind(socket.resolve(address).ip, address.port)
  if not ok then
    handle:close()
    text.fail("cannot listen on %s:%d: %s", address.host, address.port, problem)
  end
  handle:recv_start(function(_, datagram, from)
    if datagram and from then on_datagram(datagram, from) end
  end)
  return handle
end

--- Those that are up, but loopback.
---@return {ip: string, broadcast: string}[]
function socket.interfaces()
  local all, found = uv.interface_addresses(), {}
  for _, name in ipairs(text.sorted_keys(all)) do
    for _, item in ipairs(all[name]) do
      local mask = item.family == "inet" and not item.internal and item.netmask:gmatch "%d+"
      local broadcast = mask and item.ip:gsub("%d+", function(part) return tonumber(part) | 255 - tonumber(mask()) end)
      found[#found + 1] = mask and { ip = item.ip, broadcast = broadcast } or nil
    end
  end
  return found
end

--- This machine's address on the way out. Connecting a UDP socket sends nothing, and has the kernel choose.
---@return string?
function socket.own_host()
  local probe = uv.new_udp "inet"
  local own = probe:connect("192.0.2.1", 9) and probe:getsockname() or socket.interfaces()[1]
  probe:close()
  return own and own.ip
end

return socket
