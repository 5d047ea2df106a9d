--- `moonwire relay`: a socket, a clock and a log around net/relay.lua.
local Relay = require "moonwire.program.net.relay"
local address = require "moonwire.shared.address"
local log = require "moonwire.program.base.log"
local loop = require "moonwire.program.base.loop"
local options = require "moonwire.shared.options"
local socket = require "moonwire.program.net.socket"
local system = require "moonwire.program.base.system"
local text = require "moonwire.text"
local uv = require "luv"

local REPORT_EVERY_S = 60

---@param message string
local function say(message) log.write { type = "log", level = "info", side = "relay", text = message } end

---@param message string
local function warn(message) log.write { type = "log", level = "warn", side = "relay", text = message } end

---@param relay mw.Relay
local function report(relay)
  local dropped = text.sorted_keys(relay.dropped)
  if relay.forwarded == 0 and not dropped[1] then return end
  for index, reason in ipairs(dropped) do
    dropped[index] = reason .. "=" .. relay.dropped[reason]
  end
  local line = "relay rooms: %d; bytes forwarded: %d; datagrams dropped: %s"
  say(line:format(relay:count("rooms", 0), relay.forwarded, dropped[1] and table.concat(dropped, " ") or "none"))
  relay.forwarded, relay.dropped = 0, {}
end

---@param flags table the command line
---@return integer exit_code
return function(flags)
  log.set_format(flags.log or options.server.log.default)
  log.never_block()
  local limits = { rooms = flags.max_rooms, room_bytes = flags.room_rate * 1024, total_bytes = flags.total_rate * 1024 }
  local where, listener = assert(address.parse(flags.listen, address.RELAY_PORT)), nil
  local guests ---@type mw.RelayGuests?
  local function send(datagram, to)
    if not to.session then return assert(listener):send(datagram, to) end
    assert(guests):deliver(to.session, datagram)
    assert(guests).web.gateway:flush()
  end
  local relay = Relay.new(limits, assert(uv.random(32)), send, say)
  listener = socket.open(where, loop.guard(function(datagram, from) relay:receive(datagram, from) end))
  options.require_web(flags)
  if flags.web then
    system.require_linux("--web", "run this relay on Linux")
    guests = require("moonwire.program.web.relay_guests").open(relay, flags, socket.own_host(), warn)
    local is_everywhere = not flags.web_url and address.is_any(assert(address.parse(flags.web)).host)
    relay.site = is_everywhere and ":" .. guests.web.port or guests.web.url
    say(("serving browsers at %s; each host is given its link"):format(guests.web.url))
  end
  local function tick()
    relay:tick(relay.now + 1)
    if relay.now % REPORT_EVERY_S == 0 then report(relay) end
  end
  uv.new_timer():start(1000, 1000, loop.guard(tick))
  loop.stop_at_signals()
  say("listening on " .. address.show { host = where.host, port = listener.port })
  local code = loop.run()
  report(relay)
  return code
end
