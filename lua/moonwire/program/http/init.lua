--- `--http`: serves the dashboard, the metrics and the health check.
local address = require "moonwire.shared.address"
local http = require "moonwire.program.base.http"
local keys = require "moonwire.program.base.keys"
local loop = require "moonwire.program.base.loop"
local routes = require "moonwire.program.http.routes"
local text = require "moonwire.text"

local MAX_CONNECTIONS = 512

---@param node mw.CoreNode
---@param at mw.Address
---@param folder string the server's data
---@return string url
return function(node, at, folder)
  local server, port, descriptor = http.listen(at, "--http", MAX_CONNECTIONS)
  local token = text.hex(keys.secret(folder .. "/dashboard.key"))
  local url = ("http://%s/"):format(
    address.show { host = address.is_any(at.host) and "127.0.0.1" or at.host, port = port }
  )
  node:call("dashboard", url .. "#token=" .. token)
  http.drive(server, descriptor, { request = loop.guard(routes(node, token)) })
  return url
end
