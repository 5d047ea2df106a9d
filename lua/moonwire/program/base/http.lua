--- Runs a web server in the program's loop, within a small share of its time.
local address = require "moonwire.shared.address"
local loop = require "moonwire.program.base.loop"
local microhttpd = require "moonwire.microhttpd"
local text = require "moonwire.text"
local uv = require "luv"

local http = {}

--- After working, the web server pauses this many times as long. So a flood of requests gets a tenth of the time.
local PAUSE_RATIO, LONGEST_PAUSE_MS = 9, 500

--- The web server has one socket, so a name with addresses of both families is served at its IPv4 one.
---@param host string
---@return string? ip
function http.resolve(host)
  local found = uv.getaddrinfo(host, nil, { family = "inet" }) or uv.getaddrinfo(host, nil, { family = "inet6" })
  return found and found[1].addr
end

--- Raises if it cannot listen there.
---@param at mw.Address
---@param flag string that names the address, for an error
---@param most_connections integer
---@return mw.HttpServer
---@return integer port
---@return integer descriptor readable when the server has work
function http.listen(at, flag, most_connections)
  local ip = http.resolve(at.host)
  local server, port, descriptor = nil, "it " .. address.why_unresolved(at.host), nil ---@type mw.HttpServer?, any, any
  if ip then
    server, port, descriptor = microhttpd.listen(ip, at.port, most_connections)
  end
  local failure = "cannot serve HTTP on %s: %s. Choose another with %s, or in the config file"
  return server or text.fail(failure, address.show(at), port, flag), port, descriptor
end

--- Runs the server whenever its descriptor is readable or its timeout is due, with a pause after each run.
---@param server mw.HttpServer
---@param descriptor integer
---@param callbacks mw.HttpCallbacks
---@return fun() stop
---@return fun() wake has it run soon, which it must after `release`
function http.drive(server, descriptor, callbacks)
  local poll, timer, work = uv.new_poll(descriptor), uv.new_timer(), nil
  local is_woken = false
  ---@param wait_ms integer?
  local function await(wait_ms)
    poll:start("r", work)
    if wait_ms or is_woken then timer:start(is_woken and 0 or wait_ms, 0, work) end
  end
  work = loop.guard(function()
    poll:stop()
    is_woken = false
    local started = uv.hrtime()
    local wait_ms = server:run(callbacks)
    local pause_ms = math.min(math.ceil((uv.hrtime() - started) * PAUSE_RATIO / 1e6), LONGEST_PAUSE_MS)
    uv.update_time()
    timer:start(pause_ms, 0, function() await(wait_ms) end)
  end)
  await()
  local function stop()
    poll:close()
    timer:close()
    server:close()
  end
  local function wake()
    is_woken = true
    if poll:is_active() then await() end
  end
  return stop, wake
end

return http
