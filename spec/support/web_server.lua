--- A small HTTP server on loopback, for the specs of `mw.fetch`. It answers one request on each connection.
local uv = require "luv"

local web_server = {}

--- A whole response.
function web_server.response(status, headers, body)
  body = body or ""
  return ("HTTP/1.1 %d X\r\n%sContent-Length: %d\r\n\r\n%s"):format(status, headers or "", #body, body)
end

local function read_request(bytes)
  local method, path, lines, body = bytes:match "^(%u+) (%S+) HTTP/1.1\r\n(.-\r\n)\r\n(.*)$"
  if not method then return nil end
  local headers = {}
  for name, value in lines:gmatch "([^:]+): ?(.-)\r\n" do
    headers[name:lower()] = value
  end
  if #body < tonumber(headers["content-length"] or "0") then return nil end
  return { method = method, path = path, headers = headers, body = body }
end

--- Starts a server, which the scene closes. `answer(request)` returns the bytes to send, or nil to keep silent.
function web_server.start(scene, answer, host)
  local listener, site = uv.new_tcp(), { requests = {}, connections = 0, hangups = 0 }
  assert(listener:bind(host or "127.0.0.1", 0))
  table.insert(scene.handles, listener)
  site.port = listener:getsockname().port
  site.entry = ("%s:%d"):format(host or "127.0.0.1", site.port)
  site.url = "http://" .. site.entry
  listener:listen(64, function()
    local connection, bytes = uv.new_tcp(), ""
    listener:accept(connection)
    table.insert(scene.handles, connection)
    site.connections = site.connections + 1
    connection:read_start(function(_, data)
      if not data then
        site.hangups = site.hangups + 1
        return connection:read_stop()
      end
      bytes = bytes .. data
      local request = read_request(bytes)
      if not request then return end
      table.insert(site.requests, request)
      local response = answer(request)
      if response then connection:write(response, function() connection:shutdown() end) end
    end)
  end)
  return site
end

return web_server
