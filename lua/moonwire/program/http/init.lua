--- `--http`: runs the web server in the program's loop, within a small share of its time.
local address = require "moonwire.shared.address"
local keys = require "moonwire.program.base.keys"
local loop = require "moonwire.program.base.loop"
local microhttpd = require "moonwire.microhttpd"
local routes = require "moonwire.program.http.routes"
local text = require "moonwire.text"
local uv = require "luv"

--- After working, the web server pauses this many times as long. So a flood of requests gets a tenth of the time.
local PAUSE_RATIO, LONGEST_PAUSE_MS = 9, 500

--- The web server has one socket, so a name with addresses of both families is served at its IPv4 one.
---@param host string
---@return string? ip
local function resolve(host)
  local found = uv.getaddrinfo(host, nil, { family = "inet" }) or uv.getaddrinfo(host, nil, { family = "inet6" })
  return found and found[1].addr
end

--- Raises if it cannot listen there.
---@param at mw.Address
---@return mw.HttpServer
---@return integer port
---@return integer descriptor readable when the server has work
local function listen(at)
  local ip = resolve(at.host)
  local server, port, descriptor = nil, "it " .. address.why_unresolved(at.host), nil ---@type mw.HttpServer?, any, any
  if ip then
    server, port, descriptor = microhttpd.listen(ip, at.port)
  end
  local failure = "cannot serve HTTP on %s: %s. Choose another with --http, or in the config file"
  return server or text.fail(failure, address.show(at), port), port, descriptor
end

--- Runs the server whenever its descriptor is readable or its timeout is due, with a pause after each run.
---@param server mw.HttpServer
---@param descriptor integer
---@param handler mw.HttpHandler
local function drive(server, descriptor, handler)
  local poll, timer, work = uv.new_poll(descriptor), uv.new_timer(), nil
  ---@param wait_ms integer?
  local function await(wait_ms)
    poll:start("r", work)
    if wait_ms then timer:start(wait_ms, 0, work) end
  end
  work = loop.guard(function()
    poll:stop()
    local started = uv.hrtime()
    local wait_ms = server:run(handler)
    local pause_ms = math.min(math.ceil((uv.hrtime() - started) * PAUSE_RATIO / 1e6), LONGEST_PAUSE_MS)
    uv.update_time()
    timer:start(pause_ms, 0, function() await(wait_ms) end)
  end)
  await()
end

---@param node mw.CoreNode
---@param at mw.Address
---@param folder string the server's data
---@return string url
return function(node, at, folder)
  local server, port, descriptor = listen(at)
  local token = text.hex(keys.secret(folder .. "/dashboard.key"))
  local url = ("http://%s/"):format(
    address.show { host = address.is_any(at.host) and "127.0.0.1" or at.host, port = port }
  )
  node:call("dashboard", url .. "#token=" .. token)
  drive(server, descriptor, loop.guard(routes(node, token)))
  return url
end
