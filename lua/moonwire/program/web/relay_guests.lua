--- Lets browsers reach the hosts of a relay. For each session this plays a guest's part of the relay's protocol, so the
--- relay's limits and a host's bans meet a browser as they do anybody. Its port is given as 0, so that no host
--- punches there.
local Web = require "moonwire.program.web"
local loop = require "moonwire.program.base.loop"
local out_of_band = require "moonwire.program.net.out_of_band"
local uv = require "luv"

--- A call is repeated this often until the host answers it, and whenever the host seems to have restarted or moved.
local REPEAT_MS, STALL_MS = 300, 400
local MAX_GUESTS = 4000

--- Of one session. More are dropped, so that a flood of tiny ones costs little.
local DATAGRAMS_PER_WAKE = 128

local REFUSALS = { [out_of_band.ABSENT] = "no_room", [out_of_band.FULL] = "crowded" }

---@class mw.BrowserGuest: mw.Sender
---@field room string
---@field token string
---@field cookie string?
---@field called_ms integer
---@field is_matched boolean?
---@field early string? the last datagram that it sent before it was matched
---@field waiting_since_ms integer? when it first sent something that nothing has followed from the host

---@class mw.RelayGuests
---@field relay mw.Relay
---@field web mw.Web
---@field by_id table<integer, mw.BrowserGuest>
local Guests = {}
Guests.__index = Guests

---@param self mw.RelayGuests
---@param guest mw.BrowserGuest
local function call(self, guest)
  guest.called_ms = uv.now()
  self.relay:receive(out_of_band.message("call", guest.token, { cookie = guest.cookie, subject = guest.room }), guest)
end

---@param self mw.RelayGuests
---@param guest mw.BrowserGuest
---@param datagram string from the browser
local function forward(self, guest, datagram)
  guest.waiting_since_ms = guest.waiting_since_ms or uv.now()
  if guest.is_matched then return self.relay:receive(out_of_band.relayed(guest.token, datagram), guest) end
  guest.early = datagram
end

--- Takes what the relay sends to a browser. The caller must flush the gateway.
---@param id integer
---@param datagram string
function Guests:deliver(id, datagram)
  local guest = self.by_id[id]
  if not guest then return end
  local token, inner = out_of_band.relayed_call(datagram)
  if token then
    guest.waiting_since_ms = nil
    return self.web.gateway:send(id, assert(inner))
  end
  local message = assert(out_of_band.read(datagram))
  if message.kind == "challenge" then
    guest.cookie = message.cookie
    call(self, guest)
  elseif message.flag == out_of_band.YES and not guest.is_matched then
    guest.is_matched = true
    if guest.early then forward(self, guest, guest.early) end
  elseif REFUSALS[message.flag] and not guest.is_matched then
    self.web.gateway:end_session(id, REFUSALS[message.flag])
  end
end

---@param self mw.RelayGuests
local function call_again(self)
  for _, guest in pairs(self.by_id) do
    local is_stalled = uv.now() - (guest.waiting_since_ms or math.huge) >= STALL_MS
    if (is_stalled or not guest.is_matched) and uv.now() - guest.called_ms >= REPEAT_MS then call(self, guest) end
  end
end

---@param self mw.RelayGuests
local function read(self)
  local gateway, counts = self.web.gateway, {}
  for id, datagram in gateway.receive, gateway do
    counts[id] = (counts[id] or 0) + 1
    if self.by_id[id] and counts[id] <= DATAGRAMS_PER_WAKE then forward(self, self.by_id[id], datagram) end
  end
  gateway:flush()
end

--- A session's call would otherwise count against its address until it had long been silent.
---@param self mw.RelayGuests
---@param id integer
local function forget(self, id)
  local own = self.by_id[id] and self.relay.calls[self.by_id[id].token]
  if own then self.relay:hang_up(own) end
  self.by_id[id] = nil
end

---@param relay mw.Relay
---@param settings mw.WebSettings
---@param own_host string?
---@param warn fun(message: string)
---@return mw.RelayGuests
function Guests.open(relay, settings, own_host, warn)
  local self = setmetatable({ relay = relay, by_id = {} }, Guests)
  self.web = Web.open(settings, {
    capacity = MAX_GUESTS,
    own_host = own_host,
    warn = warn,
    tend = function() call_again(self) end,
    forget = function(id) forget(self, id) end,
    admit = function(id, from, room)
      if not room then return "needs_link" end
      local token = assert(uv.random(out_of_band.TOKEN_BYTES))
      self.by_id[id] = { ip = from.host, port = 0, session = id, room = room, token = token, called_ms = 0 }
      call(self, self.by_id[id])
    end,
  })
  uv.new_poll(self.web.descriptor):start("r", loop.guard(function() read(self) end))
  return self
end

return Guests
