--- A relay's rules, with no socket and no clock of their own. A host keeps a room open here, and a guest calls it. The
--- relay tells each the other's address, and forwards their datagrams if they cannot reach each other directly.
--- It keeps nothing for an address, and forwards nothing to one, until that address has echoed a cookie. Only a query
--- for a room is passed on without a cookie, and its answer is no larger than it was.
local address = require "moonwire.shared.address"
local crypto = require "moonwire.crypto"
local out_of_band = require "moonwire.program.net.out_of_band"
local text = require "moonwire.text"

local SILENCE_S, RINGING_S, COOKIE_S, MAX_DATAGRAM_BYTES = 20, 5, 600, 1500
local ROOMS_PER_ADDRESS, CALLS_PER_ROOM, CALLS_PER_ADDRESS = 8, 64, 16
local MESSAGES_PER_S, MESSAGES_PER_S_PER_ADDRESS, QUERIES_PER_S_PER_ROOM = 20000, 500, 25
local RINGS_PER_S = 6 -- for one call, so that a host's answers cannot use up its own rate
local GUESTS_SHARE = 4 -- one guest may send a quarter of a room's bandwidth

---@class mw.RelayLimits
---@field rooms integer
---@field room_bytes integer a second, and at once
---@field total_bytes integer likewise

---@class mw.RelayEnd: mw.Sender
---@field subscriber string what the limits for each address count by
---@field inside string? its packed address on its own network

---@class mw.Room
---@field id string
---@field host mw.RelayEnd
---@field token string
---@field proof string
---@field listed boolean
---@field heard number

---@class mw.Call
---@field token string
---@field room string
---@field guest mw.RelayEnd
---@field key string the guest's, which only a move to a new address needs
---@field moves integer
---@field counted string the tally of calls from one address that this call is in
---@field answered boolean?
---@field heard number

---@class mw.Relay
---@field limits mw.RelayLimits
---@field send fun(datagram: string, to: mw.Sender)
---@field say fun(message: string)
---@field secret string
---@field public_key string
---@field now number
---@field rooms table<string, mw.Room> by the start of their key
---@field calls table<string, mw.Call> by token
---@field tally table<string, integer> how many of something an address or a room has
---@field spent table<string, number> of each rate, in this second
---@field askers table<string, {to: mw.Sender, room: mw.Room, bytes: integer}>[] by token: of this second and the last
---@field site string the URL of its page for browsers; or ":" and a port, on the host that was asked; or empty
---@field list string? of rooms; nil once it is out of date
---@field edition integer
---@field forwarded integer bytes
---@field dropped table<string, integer> by reason
local Relay = {}
Relay.__index = Relay

---@param limits mw.RelayLimits
---@param secret string 32 random bytes
---@param send fun(datagram: string, to: mw.Sender)
---@param say fun(message: string)
---@return mw.Relay
function Relay.new(limits, secret, send, say)
  local self = { limits = limits, secret = secret, public_key = crypto.agree(secret), send = send, say = say }
  self.rooms, self.calls, self.tally, self.spent, self.askers = {}, {}, {}, {}, { {}, {} }
  self.now, self.edition, self.forwarded, self.dropped, self.site = 0, 0, 0, {}, ""
  return setmetatable(self, Relay)
end

---@param sender mw.Sender
---@return string
local function name_of(sender) return address.show { host = sender.ip, port = sender.port } end

---@param a mw.Sender
---@param b mw.Sender
---@return boolean
local function is_same(a, b) return a.port == b.port and a.ip == b.ip end

---@param reason string
function Relay:drop(reason) self.dropped[reason] = (self.dropped[reason] or 0) + 1 end

--- Takes an amount from a rate, if this second has that much left.
---@param what string
---@param amount integer
---@param most number
---@return boolean taken
function Relay:spend(what, amount, most)
  local spent = (self.spent[what] or 0) + amount
  if spent <= most then self.spent[what] = spent end
  return spent <= most
end

--- Changes a tally, and returns it.
---@param what string
---@param change integer
---@return integer
function Relay:count(what, change)
  local count = (self.tally[what] or 0) + change
  self.tally[what] = count > 0 and count or nil
  return count
end

--- The cookie that an address must echo. Each move of a call needs a new one, so a replay cannot move it back.
---@param from mw.Sender
---@param periods_ago integer
---@param call mw.Call?
---@return string
function Relay:cookie(from, periods_ago, call)
  local moves = call and call.moves + (is_same(from, call.guest) and 0 or 1) or 0
  local subject = ("%s %d %d"):format(name_of(from), self.now // COOKIE_S - periods_ago, moves)
  return crypto.mac(self.secret, subject):sub(1, 16)
end

--- Whether a message proves that its sender has the secret half of its key. If not, it is counted as dropped.
---@param message mw.OutOfBand
---@param from mw.RelayEnd
---@return boolean?
function Relay:check_proof(message, from)
  if not self:spend("proofs " .. from.subscriber, 1, 2 * ROOMS_PER_ADDRESS) then return self:drop "rate" end
  local shared = crypto.agree(self.secret, message.key)
  if shared and crypto.mac(shared, "moonwire room" .. message.cookie):sub(1, 16) == message.proof then return true end
  self:drop "proof"
end

---@param room mw.Room
---@param why string
function Relay:close_room(room, why)
  self.rooms[room.id], self.list = nil, nil
  self:count("rooms", -1)
  self:count("rooms " .. room.host.subscriber, -1)
  self.say(("relay room %s closed: %s"):format(text.hex(room.id:sub(1, 4)), why))
end

---@param call mw.Call
function Relay:hang_up(call)
  self.calls[call.token] = nil
  self:count("calls " .. call.room, -1)
  self:count(call.counted, -1)
end

--- The fields that tell one end where the other is. An inside address is of use only behind the same NAT, so nobody
--- else learns it, or is made to send to it.
---@param other mw.RelayEnd
---@param to mw.RelayEnd
---@return table
local function introduce(other, to)
  return { outside = out_of_band.pack_address(other), inside = other.ip == to.ip and other.inside or nil }
end

--- `messages` handle what came with a valid cookie, and `queries` need none.
---@alias mw.RelayHandler fun(relay: mw.Relay, message: mw.OutOfBand, from: mw.RelayEnd, datagram: string)
local messages, queries = {}, {} ---@type table<string, mw.RelayHandler>, table<string, mw.RelayHandler>

function messages.open(relay, message, from)
  local function reply(flag) relay.send(out_of_band.message("opened", message.token, { flag = flag }), from) end
  local id = message.key:sub(1, out_of_band.ROOM_BYTES)
  local room = relay.rooms[id]
  local is_refresh = room and is_same(room.host, from)
  if not (is_refresh and room.proof == message.proof) and not relay:check_proof(message, from) then return end
  if room and (message.flag == out_of_band.CLOSING or not is_refresh) then
    relay:close_room(room, "its host has left")
  end
  if message.flag == out_of_band.CLOSING then return end
  if not is_refresh then
    local own = "rooms " .. from.subscriber
    if relay:count("rooms", 0) >= relay.limits.rooms or relay:count(own, 0) >= ROOMS_PER_ADDRESS then
      relay:drop "full"
      return reply(out_of_band.FULL)
    end
    relay:count("rooms", 1)
    relay:count(own, 1)
    room = { id = id, host = from, listed = message.flag == out_of_band.LISTED, token = "", proof = "", heard = 0 }
    relay.rooms[id], relay.list = room, nil
    relay.say(("relay room %s opened by %s"):format(text.hex(id:sub(1, 4)), name_of(from)))
  end
  room.host, room.token, room.proof, room.heard = from, message.token, message.proof, relay.now
  reply(out_of_band.YES)
end

---@param message mw.OutOfBand
---@param from mw.RelayEnd
---@return mw.Call? call nil if the room or the address has too many
function Relay:add_call(message, from)
  local room = message.subject
  local all, own = "calls " .. room, "calls " .. room .. from.subscriber
  if self:count(all, 0) >= CALLS_PER_ROOM or self:count(own, 0) >= CALLS_PER_ADDRESS then return self:drop "full" end
  self:count(all, 1)
  self:count(own, 1)
  self.calls[message.token] =
    { token = message.token, room = room, guest = from, key = message.key, moves = 0, counted = own, heard = self.now }
  return self.calls[message.token]
end

--- A guest repeats its call until it is matched, and again whenever it stops hearing the host, since its own address
--- may have changed.
function messages.call(relay, message, from)
  local function reply(flag) relay.send(out_of_band.message("matched", message.token, { flag = flag }), from) end
  local call, room = relay.calls[message.token], relay.rooms[message.subject]
  if not message.token:find "[^\0]" then return relay:drop "stray" end -- to a host, zeros stand for no call
  if call and (call.room ~= message.subject or call.key ~= message.key) then return relay:drop "stray" end
  if call and not is_same(call.guest, from) then
    if not relay:check_proof(message, from) then return end
    call.guest, call.moves = from, call.moves + 1
  end
  if not room then return reply(out_of_band.ABSENT) end
  if not (call or relay:add_call(message, from)) then return reply(out_of_band.FULL) end
  if not relay:spend("rings " .. message.token, 1, RINGS_PER_S) then return relay:drop "rate" end
  local ring = introduce(from, room.host)
  ring.subject = message.token
  relay.send(out_of_band.message("ring", room.token, ring), room.host)
  reply(out_of_band.WAIT)
end

function messages.answer(relay, message, from)
  local call = relay.calls[message.subject:sub(1, out_of_band.TOKEN_BYTES)]
  local room = call and relay.rooms[call.room]
  if not room or not is_same(room.host, from) or room.token ~= message.token then return relay:drop "stray" end
  if message.flag == out_of_band.FULL then
    relay.send(out_of_band.message("matched", call.token, { flag = out_of_band.FULL }), call.guest)
    if not call.answered then relay:hang_up(call) end
    return
  end
  if not call.answered then
    call.answered, call.heard = true, relay.now
  end
  relay.send(out_of_band.message("matched", call.token, introduce(room.host, call.guest)), call.guest)
end

function queries.list(relay, query, from, datagram)
  if not relay.list then
    local ids = {}
    for _, id in ipairs(text.sorted_keys(relay.rooms)) do
      ids[#ids + 1] = relay.rooms[id].listed and id or nil
    end
    relay.list, relay.edition = table.concat(ids), relay.edition + 1
  end
  relay.send(out_of_band.page(query, #datagram, relay.list, relay.edition), from)
end

function queries.site(relay, query, from, datagram)
  local page = out_of_band.page(query, #datagram, relay.site, 0)
  relay.send(page, from)
end

function queries.query(relay, query, from, datagram)
  local room = relay.rooms[query.room]
  if not room then return relay:drop "stray" end
  if not relay:spend("queries " .. room.id, 1, QUERIES_PER_S_PER_ROOM) then return relay:drop "rate" end
  relay.askers[1][query.token] = { to = from, room = room, bytes = #datagram }
  relay.send(datagram, room.host)
end

function queries.page(relay, page, from, datagram)
  local asker = relay.askers[1][page.token] or relay.askers[2][page.token]
  if not asker or not is_same(asker.room.host, from) or #datagram > asker.bytes then return relay:drop "stray" end
  relay.askers[1][page.token], relay.askers[2][page.token] = nil, nil
  relay.send(datagram, asker.to)
end

---@param call mw.Call?
---@param datagram string
---@param from mw.Sender
function Relay:forward(call, datagram, from)
  local room, size, limits = call and call.answered and self.rooms[call.room], #datagram, self.limits
  if not call or not room then return self:drop "stray" end
  local is_guest = is_same(from, call.guest)
  if not is_guest and not is_same(from, room.host) then return self:drop "stray" end
  local allowed = (not is_guest or self:spend("guest " .. call.token, size, limits.room_bytes / GUESTS_SHARE))
    and self:spend("room " .. call.room, size, limits.room_bytes)
    and self:spend("all", size, limits.total_bytes)
  if not allowed then return self:drop "bandwidth" end
  if not is_guest then call.heard = self.now end -- so a guest cannot keep a call that the host has ended
  self.forwarded = self.forwarded + size
  self.send(datagram, is_guest and room.host or call.guest)
end

---@param datagram string
---@param sender mw.Sender
function Relay:receive(datagram, sender)
  if #datagram > MAX_DATAGRAM_BYTES then return self:drop "oversized" end
  local token = out_of_band.relayed_call(datagram)
  if token then return self:forward(self.calls[token], datagram, sender) end
  if (self.spent.messages or 0) >= MESSAGES_PER_S then return self:drop "rate" end
  local message = out_of_band.read(datagram)
  if not message or not (queries[message.kind] or messages[message.kind]) then return self:drop "junk" end
  local subscriber = sender.ip:find ":" and address.subscriber(sender.ip) or sender.ip
  if not self:spend("messages " .. subscriber, 1, MESSAGES_PER_S_PER_ADDRESS) then return self:drop "rate" end
  self:spend("messages", 1, MESSAGES_PER_S)

  local from = { ip = sender.ip, port = sender.port, route = sender.route, session = sender.session }
  from.subscriber, from.inside = subscriber, message.inside
  if queries[message.kind] then return queries[message.kind](self, message, from, datagram) end
  local call = message.kind == "call" and self.calls[message.token] or nil
  local cookie = self:cookie(from, 0, call)
  if message.cookie == cookie or message.cookie == self:cookie(from, 1, call) then
    return messages[message.kind](self, message, from, datagram)
  end
  self.send(out_of_band.message("challenge", message.token, { cookie = cookie, key = self.public_key }), from)
end

--- Must be called each second. It starts the rates afresh, and forgets the rooms and calls that have fallen silent.
---@param now integer
function Relay:tick(now)
  self.now, self.spent, self.askers = now, {}, { {}, self.askers[1] }
  for _, room in pairs(self.rooms) do
    if now - room.heard > SILENCE_S then self:close_room(room, "its host fell silent") end
  end
  for _, call in pairs(self.calls) do
    if now - call.heard > (call.answered and SILENCE_S or RINGING_S) then self:hang_up(call) end
  end
end

return Relay
