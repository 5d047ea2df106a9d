--- Asks a relay for the URL of its page for browsers, until it answers.
local address = require "moonwire.shared.address"
local loop = require "moonwire.program.base.loop"
local out_of_band = require "moonwire.program.net.out_of_band"
local socket = require "moonwire.program.net.socket"
local uv = require "luv"

local FIRST_WAIT_MS, LONGEST_WAIT_MS = 500, 60000

---@param relay mw.Address
---@param on_found fun(url: string) is not called for a relay that has no page
return function(relay, on_found)
  local token, timer, wait_ms, asker = assert(uv.random(out_of_band.TOKEN_BYTES)), uv.new_timer(), FIRST_WAIT_MS, nil
  local function stop()
    if timer:is_closing() then return end
    timer:close()
    assert(asker):close()
  end
  local function receive(datagram)
    local page = out_of_band.read(datagram)
    if not page or page.kind ~= "page" or page.token ~= token then return end
    token = ""
    timer:start(0, 0, loop.guard(stop)) -- the socket is being read just now
    local port = tonumber(page.part:match "^:(%d%d?%d?%d?%d?)$")
    local url = address.parse_url(port and "http://" .. address.show { host = relay.host, port = port } or page.part)
    if url then on_found(url) end
  end
  local function ask()
    socket.resolve(
      relay,
      loop.guard(function(found)
        if token == "" or timer:is_closing() then return end
        for _, to in ipairs(found) do
          assert(asker):send(out_of_band.query("site", token, 0), to)
        end
        timer:start(wait_ms, 0, loop.guard(ask))
        wait_ms = math.min(2 * wait_ms, LONGEST_WAIT_MS)
      end)
    )
  end
  asker = socket.open({ host = "::", port = 0 }, loop.guard(receive))
  loop.at_reset(stop)
  ask()
end
