--- A bare TCP connection to a gateway, which can become a WebSocket.
local json = require "dkjson"
local process = require "spec.support.process"
local uv = require "luv"
local wire = require "spec.support.wire"

local WebSocket = { TEXT = 1, BINARY = 2, CLOSE = 8, PING = 9 }
WebSocket.__index = WebSocket

local REQUEST = "GET /play HTTP/1.1\r\nHost: %s\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
  .. "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: MDEyMzQ1Njc4OWFiY2RlZg==\r\n"
  .. "Sec-WebSocket-Protocol: moonwire.1%s\r\n%s\r\n"

local function take_frames(self)
  while self.head and #self.unread >= 2 do
    local size, at = self.unread:byte(2), 3
    if size == 126 and #self.unread >= 4 then
      size, at = (">I2"):unpack(self.unread, 3)
    end
    if #self.unread < at + size - 1 then return end
    local kind, body = self.unread:byte() & 15, self.unread:sub(at, at + size - 1)
    self.unread = self.unread:sub(at + size)
    if kind == WebSocket.TEXT then self.greeting = json.decode(body) end
    if kind == WebSocket.CLOSE then self.reason = body:sub(3) end
    if kind == WebSocket.BINARY and self.on_datagram then self.on_datagram(body) end
  end
end

function WebSocket:read()
  self.tcp:read_start(function(_, data)
    self.unread, self.received, self.has_ended = self.unread .. (data or ""), self.received + #(data or ""), not data
    if not self.head and self.unread:find "^HTTP/1.1 101.-\r\n\r\n" then
      self.head, self.unread = self.unread:match "^(.-\r\n\r\n)(.*)"
    end
    take_frames(self)
  end)
end

--- Connects from 127.0.0.`host`, and is closed with the scene.
function WebSocket.connect(scene, link, host)
  local self, is_connected = setmetatable({ tcp = uv.new_tcp(), unread = "", received = 0 }, WebSocket), false
  table.insert(scene.handles, self.tcp)
  assert(self.tcp:bind("127.0.0." .. host, 0))
  self.tcp:recv_buffer_size(16384)
  self.tcp:connect("127.0.0.1", tonumber(link:match ":(%d+)/"), function() is_connected = true end)
  process.wait_for("a connection", function() return is_connected end)
  self:read()
  return self
end

--- Returns once it has been greeted or refused. `more` may have `room`, `host` and `headers`.
function WebSocket.open(scene, link, host, more)
  more = more or {}
  local self = WebSocket.connect(scene, link, host)
  local room = more.room and ", room." .. more.room or ""
  self.tcp:write(REQUEST:format(more.host or link:match "//([^/]*)", room, more.headers or ""))
  process.wait_for("a greeting", function() return self.greeting or self.has_ended end)
  return self
end

--- Its mask is zeros.
function WebSocket.frame(kind, body)
  local size = #body < 126 and string.char(128 | #body) or (">BI2"):pack(254, #body)
  return string.char(128 | kind) .. size .. "\0\0\0\0" .. body
end

function WebSocket:await_end()
  process.wait_for("the connection to end", function() return self.has_ended end)
end

--- Makes this the way of a native client, and returns the address for that to join.
function WebSocket:bridge(scene)
  local client
  local near = wire.socket(scene, 1, function(datagram, from)
    client = from
    self.tcp:write(WebSocket.frame(WebSocket.BINARY, datagram))
  end)
  function self.on_datagram(datagram) near:try_send(datagram, client.ip, client.port) end
  return "127.0.0.1:" .. near:getsockname().port
end

return WebSocket
