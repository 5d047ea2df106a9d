--- `--http`: serves the dashboard, the metrics and the health check.
local Tokens = require "moonwire.program.http.tokens"
local address = require "moonwire.shared.address"
local http = require "moonwire.program.base.http"
local loop = require "moonwire.program.base.loop"
local routes = require "moonwire.program.http.routes"

local MAX_CONNECTIONS = 512

---@param server mw.ServerProcess
---@param at mw.Address
---@param folder string the server's data
---@return string url
return function(server, at, folder)
  local listener, port, descriptor = http.listen(at, "--http", MAX_CONNECTIONS)
  local url = ("http://%s/"):format(
    address.show { host = address.is_any(at.host) and "127.0.0.1" or at.host, port = port }
  )
  server.tokens = Tokens.new(folder, url)
  server.node:call("dashboard", url .. "#token=" .. server.tokens.own)
  local stop = http.drive(listener, descriptor, { request = loop.guard(routes(server)) })
  loop.at_reset(stop)
  return url
end
