--- `--http`: runs the web server in the program's loop, within a small share of its time.
local keys = require "moonwire.program.base.keys"
local loop = require "moonwire.program.base.loop"
local microhttpd = require "moonwire.microhttpd"
local routes = require "moonwire.program.http.routes"
local text = require "moonwire.shared.text"
local uv = require "luv"

--- After working it rests this many times as long, so that no flood of requests gets more than a tenth of the time.
local REST_RATIO, LONGEST_REST_MS = 9, 500

---@param node mw.CoreNode
---@param address mw.Address
---@param folder string the server's data
---@return string url
return function(node, address, folder)
  local found = uv.getaddrinfo(address.host, nil, { family = "inet" })
  local server, port, fd = nil, "that name has no IPv4 address", nil ---@type mw.HttpServer?, integer|string, integer?
  if found then
    server, port, fd = microhttpd.listen(found[1].addr, address.port)
  end
  if not server then
    return text.fail(
      "cannot serve HTTP on %s:%d: %s. Choose another with --http, or in the config file",
      address.host,
      address.port,
      port
    )
  end
  local token = text.hex(keys.secret(folder .. "/dashboard.key"))
  local url = ("http://%s:%d/"):format(address.host == "0.0.0.0" and "127.0.0.1" or address.host, port)
  node:call("dashboard", url .. "#token=" .. token)

  local handler, poll, timer = loop.guard(routes(node, token)), uv.new_poll(fd), uv.new_timer()
  local work
  ---@param wait_ms integer?
  local function await(wait_ms)
    poll:start("r", work)
    if wait_ms then timer:start(wait_ms, 0, work) end
  end
  work = loop.guard(function()
    poll:stop()
    local started = uv.hrtime()
    local wait_ms = server:run(handler)
    local rest_ms = math.min(math.ceil((uv.hrtime() - started) * REST_RATIO / 1e6), LONGEST_REST_MS)
    uv.update_time()
    timer:start(rest_ms, 0, function() await(wait_ms) end)
  end)
  await()
  return url
end
