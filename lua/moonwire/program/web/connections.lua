--- Limits the gateway's HTTP connections until they have become WebSockets: how many each address has, and how long
--- they last. Otherwise a few slow ones could take all that the web server has room for.
local address = require "moonwire.shared.address"
local uv = require "luv"

local MAX_PER_ADDRESS, REQUEST_MS, ANSWER_MS = 128, 10000, 120000

---@class mw.WebConnections
---@field server mw.HttpServer
---@field visitors mw.Visitors
---@field open table<integer, {subscriber: string?, due_ms: integer}> by descriptor
---@field counts table<string, integer> by subscriber
local Connections = {}
Connections.__index = Connections

---@param server mw.HttpServer
---@param visitors mw.Visitors
---@return mw.WebConnections
function Connections.new(server, visitors)
  return setmetatable({ server = server, visitors = visitors, open = {}, counts = {} }, Connections)
end

---@param connection mw.HttpConnection
function Connections:add(connection)
  local subscriber = not self.visitors:is_proxy(connection.from) and address.subscriber(connection.from) or nil
  local count = subscriber and (self.counts[subscriber] or 0) + 1
  if count and count > MAX_PER_ADDRESS then return self.server:cut(connection.descriptor) end
  if subscriber then self.counts[subscriber] = count end
  self.open[connection.descriptor] = { subscriber = subscriber, due_ms = uv.now() + REQUEST_MS }
end

--- Its request has arrived, so it now has time for the answer.
---@param connection mw.HttpConnection
function Connections:begin_answer(connection)
  local own = self.open[connection.descriptor]
  if own then own.due_ms = uv.now() + ANSWER_MS end
end

--- It has closed, or has become a session, which has limits of its own.
---@param connection mw.HttpConnection
function Connections:remove(connection)
  local subscriber = (self.open[connection.descriptor] or {}).subscriber
  self.open[connection.descriptor] = nil
  if subscriber then self.counts[subscriber] = self.counts[subscriber] > 1 and self.counts[subscriber] - 1 or nil end
end

--- Breaks off those whose time is up.
function Connections:expire()
  for descriptor, own in pairs(self.open) do
    if uv.now() >= own.due_ms then self.server:cut(descriptor) end
  end
end

return Connections
