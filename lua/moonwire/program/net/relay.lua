--- A relay's rules, with no socket and no clock of its own. It keeps nothing for an address, and forwards nothing to
--- one, until that has echoed a cookie; only a query for a room is passed on without one, and its answer is no larger.
local aside = require "moonwire.program.net.out_of_band"
local crypto = require "moonwire.crypto"
local text = require "moonwire.shared.text"

local SILENCE_S, RINGING_S, COOKIE_S, MAX_DATAGRAM_BYTES = 20, 5, 600, 1500
local ROOMS_PER_ADDRESS, CALLS_PER_ROOM, CALLS_PER_ADDRESS = 8, 64, 16
local ASIDES_PER_S, ASIDES_PER_S_PER_ADDRESS, QUERIES_PER_S_PER_ROOM = 20000, 500, 25
local GUESTS_SHARE = 4 -- one guest may send this part of a room's bandwidth

---@class mw.RelayLimits
---@field rooms integer
---@field room_bytes integer a second, and at once
---@field total_bytes integer likewise

---@class mw.Room
---@field id string
---@field desk mw.Sender
---@field token string
---@field proof string
---@field listed boolean
---@field heard number

---@class mw.Call
---@field token string
---@field room string
---@field guest mw.End
---@field host mw.End?
---@field heard number

---@class mw.End: mw.Sender
---@field inside string

---@class mw.Relay
---@field limits mw.RelayLimits
---@field send fun(datagram: string, to: mw.Sender)
---@field say fun(message: string)
---@field secret string
---@field public_key string
---@field now number
---@field rooms table<string, mw.Room> by the start of their key
---@field calls table<string, mw.Call> by token
---@field ends table<string, mw.Call> by address
---@field tally table<string, integer> how many of something an address or room has
---@field spent table<string, number> of each rate, in this second
---@field askers table<string, {to: mw.Sender, room: mw.Room, bytes: integer}>[] by token: of this second and the last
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
  self.rooms, self.calls, self.ends, self.tally, self.spent, self.askers = {}, {}, {}, {}, {}, { {}, {} }
  self.now, self.edition, self.forwarded, self.dropped = 0, 0, 0, {}
  return setmetatable(self, Relay)
end

---@param sender mw.Sender
---@return string
local function name_of(sender) return sender.ip .. ":" .. sender.port end

---@param reason string
function Relay:drop(reason) self.dropped[reason] = (self.dropped[reason] or 0) + 1 end

--- Whether there is this much left of a rate, which it then takes.
---@param what string
---@param amount integer
---@param most number
---@return boolean
function Relay:spend(what, amount, most)
  local spent = (self.spent[what] or 0) + amount
  if spent <= most then self.spent[what] = spent end
  return spent <= most
end

---@param what string
---@param change integer
---@return integer
function Relay:count(what, change)
  local count = (self.tally[what] or 0) + change
  self.tally[what] = count > 0 and count or nil
  return count
end

---@param from mw.Sender
---@param periods_ago integer
---@return string
function Relay:cookie(from, periods_ago)
  return crypto.mac(self.secret, ("%s %d"):format(name_of(from), self.now // COOKIE_S - periods_ago)):sub(1, 16)
end

---@param room mw.Room
---@param why string
function Relay:close_room(room, why)
  self.rooms[room.id], self.list = nil, nil
  self:count("rooms", -1)
  self:count("rooms " .. room.desk.ip, -1)
  self.say(("room %s closed: %s"):format(text.hex(room.id:sub(1, 4)), why))
end

---@param call mw.Call
function Relay:hang_up(call)
  self.calls[call.token], self.ends[name_of(call.guest)] = nil, nil
  if call.host then self.ends[name_of(call.host)] = nil end
  self:count("calls " .. call.room, -1)
  self:count("calls " .. call.room .. call.guest.ip, -1)
end

---@alias mw.RelayHandlers table<string, fun(relay: mw.Relay, note: mw.Aside, from: mw.Sender, datagram: string)>
local notes, queries = {}, {} ---@type mw.RelayHandlers, mw.RelayHandlers

function notes.open(relay, note, from)
  local id = note.key:sub(1, aside.ROOM_BYTES)
  local room = relay.rooms[id]
  local is_same = room and name_of(room.desk) == name_of(from)
  if not (is_same and room.proof == note.proof) then
    if not relay:spend("proofs " .. from.ip, 1, 2 * ROOMS_PER_ADDRESS) then return relay:drop "rate" end
    local shared = crypto.agree(relay.secret, note.key)
    if not shared or crypto.mac(shared, "moonwire room" .. note.cookie):sub(1, 16) ~= note.proof then
      return relay:drop "proof"
    end
  end
  if room and (note.flag == aside.CLOSING or not is_same) then relay:close_room(room, "its host has left") end
  if note.flag == aside.CLOSING then return end
  if not is_same then
    if relay:count("rooms", 0) >= relay.limits.rooms or relay:count("rooms " .. from.ip, 0) >= ROOMS_PER_ADDRESS then
      relay:drop "full"
      return relay.send(aside.note("opened", note.token, { flag = aside.FULL }), from)
    end
    relay:count("rooms", 1)
    relay:count("rooms " .. from.ip, 1)
    relay.rooms[id], relay.list =
      { id = id, desk = from, listed = note.flag == aside.LISTED, token = "", proof = "", heard = 0 }, nil
    relay.say(("room %s opened by %s"):format(text.hex(id:sub(1, 4)), name_of(from)))
  end
  room = relay.rooms[id]
  room.token, room.proof, room.heard = note.token, note.proof, relay.now
  relay.send(aside.note("opened", note.token, { flag = aside.YES }), from)
end

--- An address on the inside is of use only behind the same NAT, so nobody else learns it, or is made to send to it.
---@param call mw.Call
---@param to mw.End
function Relay:introduce(call, to)
  local other = to == call.guest and call.host or call.guest
  local fields = { flag = aside.YES, outside = aside.place(other), inside = other.ip == to.ip and other.inside or nil }
  self.send(aside.note("matched", call.token, fields), to)
end

function notes.call(relay, note, from)
  local function reply(flag) relay.send(aside.note("matched", note.token, { flag = flag }), from) end
  local call, room = relay.calls[note.token], relay.rooms[note.key:sub(1, aside.ROOM_BYTES)]
  if call ~= relay.ends[name_of(from)] or (call and name_of(call.guest) ~= name_of(from)) then
    return relay:drop "stray"
  end
  if call and call.host then return relay:introduce(call, call.guest) end
  if not room then return reply(aside.ABSENT) end
  if not call then
    local all, own = "calls " .. room.id, "calls " .. room.id .. from.ip
    if relay:count(all, 0) >= CALLS_PER_ROOM or relay:count(own, 0) >= CALLS_PER_ADDRESS then
      relay:drop "full"
      return reply(aside.FULL)
    end
    relay:count(all, 1)
    relay:count(own, 1)
    call = {
      token = note.token,
      room = room.id,
      guest = { ip = from.ip, port = from.port, inside = note.inside },
      heard = relay.now,
    }
    relay.calls[call.token], relay.ends[name_of(from)] = call, call
  end
  if call.room ~= room.id then return relay:drop "stray" end
  relay.send(aside.note("ring", room.token, { proof = call.token, outside = aside.place(from) }), room.desk)
  reply(aside.WAIT)
end

--- Only the guest and the host that was rung know the token.
function notes.answer(relay, note, from)
  local call, taken = relay.calls[note.token], relay.ends[name_of(from)]
  if not call or (call.host or taken) and (taken ~= call or name_of(call.guest) == name_of(from)) then
    return relay:drop "stray"
  end
  if note.flag == aside.FULL then
    relay.send(aside.note("matched", call.token, { flag = aside.FULL }), call.guest)
    return relay:hang_up(call)
  end
  if not call.host then
    call.host, call.heard = { ip = from.ip, port = from.port, inside = note.inside }, relay.now
    relay.ends[name_of(from)] = call
    relay:introduce(call, call.guest)
  end
  relay:introduce(call, call.host)
end

function queries.list(relay, query, from, datagram)
  if not relay.list then
    local ids = {}
    for _, id in ipairs(text.sorted_keys(relay.rooms)) do
      ids[#ids + 1] = relay.rooms[id].listed and id or nil
    end
    relay.list, relay.edition = table.concat(ids), relay.edition + 1
  end
  relay.send(aside.page(query, #datagram, relay.list, relay.edition), from)
end

function queries.query(relay, query, from, datagram)
  local room = relay.rooms[query.room]
  if not room then return relay:drop "stray" end
  if not relay:spend("queries " .. room.id, 1, QUERIES_PER_S_PER_ROOM) then return relay:drop "rate" end
  relay.askers[1][query.token] = { to = from, room = room, bytes = #datagram }
  relay.send(datagram, room.desk)
end

function queries.page(relay, page, from, datagram)
  local asker = relay.askers[1][page.token] or relay.askers[2][page.token]
  if not asker or name_of(asker.room.desk) ~= name_of(from) or #datagram > asker.bytes then
    return relay:drop "stray"
  end
  relay.askers[1][page.token], relay.askers[2][page.token] = nil, nil
  relay.send(datagram, asker.to)
end

---@param datagram string
---@param from mw.Sender
function Relay:forward(datagram, from)
  local call, size, limits = self.ends[name_of(from)], #datagram, self.limits
  if not call or not call.host then return self:drop "stray" end
  local is_guest = from.port == call.guest.port and from.ip == call.guest.ip
  local allowed = (not is_guest or self:spend("guest " .. call.token, size, limits.room_bytes / GUESTS_SHARE))
    and self:spend("room " .. call.room, size, limits.room_bytes)
    and self:spend("all", size, limits.total_bytes)
  if not allowed then return self:drop "bandwidth" end
  if not is_guest then call.heard = self.now end -- so a guest cannot keep a call that the host has ended
  self.forwarded = self.forwarded + size
  self.send(datagram, is_guest and call.host or call.guest)
end

---@param datagram string
---@param from mw.Sender
function Relay:receive(datagram, from)
  if #datagram > MAX_DATAGRAM_BYTES then return self:drop "oversized" end
  if not aside.is_one(datagram) then return self:forward(datagram, from) end
  if (self.spent.asides or 0) >= ASIDES_PER_S or not self:spend("asides " .. from.ip, 1, ASIDES_PER_S_PER_ADDRESS) then
    return self:drop "rate"
  end
  self:spend("asides", 1, ASIDES_PER_S)
  local note = aside.read(datagram)
  if note and queries[note.kind] then return queries[note.kind](self, note, from, datagram) end
  if not note or not notes[note.kind] then return self:drop "junk" end
  local cookie = self:cookie(from, 0)
  if note.cookie == cookie or note.cookie == self:cookie(from, 1) then
    return notes[note.kind](self, note, from, datagram)
  end
  self.send(aside.note("challenge", note.token, { cookie = cookie, key = self.public_key }), from)
end

--- Due each second.
---@param now integer
function Relay:tick(now)
  self.now, self.spent, self.askers = now, {}, { {}, self.askers[1] }
  for _, room in pairs(self.rooms) do
    if now - room.heard > SILENCE_S then self:close_room(room, "its host fell silent") end
  end
  for _, call in pairs(self.calls) do
    if now - call.heard > (call.host and SILENCE_S or RINGING_S) then self:hang_up(call) end
  end
end

return Relay
