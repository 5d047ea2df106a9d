--- A server that stands by for another. It offers itself to that host, keeps a copy of its game once it is accepted,
--- and takes over when the host hands over, or has gone and most of its players say so too.
local Copy = require "moonwire.node.server.standby.copy"
local Volunteers = require "moonwire.node.server.standby.volunteers"
local address = require "moonwire.shared.address"
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local copy_value = require "moonwire.node.base.copy"
local crypto = require "moonwire.crypto"
local dial = require "moonwire.node.base.dial"
local invite = require "moonwire.shared.invite"
local takeover = require "moonwire.node.server.standby.takeover"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local warrant = require "moonwire.node.base.warrant"

--- The host must have been silent for this long before ballots count. It freezes sooner than that (succession.lua).
local SILENCE_S = 3.5

--- A player who comes within HEARD_S of a packet from the host is sent back. Otherwise they wait until no ballot has
--- come for WAIT_S.
local HEARD_S, WAIT_S = 1, 5

--- The wait before calling the host again doubles each time that it drops this standby, so that one which cannot
--- keep up does not hold up the game again and again.
local FIRST_REDIAL_S, LONGEST_REDIAL_S, OFFER_EVERY_S = 1, 60, 1

---@class mw.Standby
---@field server mw.Server
---@field target mw.Target the host
---@field own mw.Reign what this server's own data says
---@field player_secret string? the key of the player who offers this server
---@field peer integer? the connection to the host
---@field is_open boolean? the host has asked for an offer on it
---@field stage "calling"|"offering"|"offered"|"locating"|"copying"
---@field copy mw.GameCopy?
---@field host_key string? in hex
---@field heard_s number when the host last sent anything
---@field due_s number when to call it, or to repeat the offer
---@field redial_s number
---@field counts_since_s number?
---@field waiting table<integer, integer|false> by peer: the players who have come, each with their ballot
---@field wait_until_s number
---@field last_logged string?
---@field take_over fun(copy: mw.GameCopy, waiting: integer[])
local Standby = {}
Standby.__index = Standby

---@param server mw.Server
---@param given mw.ServeOptions
---@param own mw.Reign
---@param take_over fun(copy: mw.GameCopy, waiting: integer[])
---@return mw.Standby
function Standby.new(server, given, own, take_over)
  if own.number > 1 and not own.successor then
    local message = "this server hosted the game last, as far as its own data shows. If no other hosts it now, "
      .. "host from that data instead of standing by"
    server.outbox:log("warn", nil, message, "shown")
  end
  return setmetatable({
    server = server,
    target = copy_value(given.standby_for),
    own = own,
    player_secret = given.player_secret,
    stage = "calling",
    heard_s = 0,
    due_s = 0,
    redial_s = FIRST_REDIAL_S,
    waiting = {},
    wait_until_s = 0,
    take_over = take_over,
  }, Standby)
end

--- Logs a line, unless it is the one that was logged last.
---@param self mw.Standby
---@param level "info"|"warn"|"error"
---@param message string
local function say(self, level, message)
  if message ~= self.last_logged then self.server.outbox:log(level, nil, message, "shown") end
  self.last_logged = message
end

--- Whether this server may take the game over.
---@return boolean
function Standby:has_warrant() return self.copy ~= nil and self.copy.warrant ~= nil end

--- Whether the host has been silent for so long that it must have frozen the game, if it runs at all.
---@return boolean
function Standby:has_lost_host() return time.realtime() >= self.heard_s + SILENCE_S end

--- Sends the players who are waiting back to their host. The reason tells each that its ballot has not been used.
---@param self mw.Standby
local function release_players(self)
  for peer in pairs(self.waiting) do
    connection.close(peer, "standing_by", "")
    self.waiting[peer] = nil
  end
end

--- Discards the copy, and the warrant with it.
---@param self mw.Standby
local function discard_copy(self)
  if self.copy then self.copy:discard() end
  self.copy, self.counts_since_s = nil, nil
  release_players(self)
end

--- Gives up the warrant, and tells the host so.
---@param why string
function Standby:resign(why)
  discard_copy(self)
  if self.is_open then control.send_now(assert(self.peer), "resigned", text.cut(why, 1000)) end
  if self.is_open then self.stage = "offered" end
end

--- Resigns, and ends the connection to the host.
---@param why string
function Standby:hang_up(why)
  self:resign(why)
  if self.peer then connection.close(self.peer, "quit", "") end
end

--- Resigns for good. If the host is silent, this may be the only copy of its data that is left, so it is kept.
function Standby:stop()
  local copy = self.copy
  if copy and copy.warrant and copy.path and time.realtime() >= self.heard_s + HEARD_S then
    local ok, result = pcall(takeover.keep_as_backup, self.server, copy)
    local outcome = ok and "is kept as the backup " or "could not be kept: "
    say(self, ok and "warn" or "error", "the host is silent, and its saved data " .. outcome .. tostring(result))
  end
  self:hang_up "it has stopped"
end

---@param self mw.Standby
local function offer(self)
  local secret = self.player_secret
  local account = secret and text.hex(assert(crypto.agree(secret)))
  local vouch = secret and Volunteers.vouch(secret, assert(self.host_key), self.server.key)
  control.send_now(assert(self.peer), "offer", self.own.game, self.own.number, account, vouch)
  self.due_s = time.realtime() + OFFER_EVERY_S
end

--- The connection to the host has ended, or was never made. Any warrant stays good.
---@param reason string
function Standby:closed(reason)
  local host = invite.describe(self.target)
  if not self.is_open and not self:has_warrant() then
    local problem = reason == "key" and "it has another key" or reason == "protocol" and "it has another protocol"
    say(self, "warn", ("cannot offer to stand by for %s: %s; still trying"):format(host, problem or "no answer"))
  end
  self.due_s = time.realtime() + (self.is_open and self.redial_s or FIRST_REDIAL_S)
  self.peer, self.is_open, self.stage = nil, false, "calling"
end

--- Stands by for another host from now on.
---@param target mw.Target
function Standby:change_host(target)
  self:hang_up "it stands by for another host now"
  self.target, self.peer, self.is_open, self.stage, self.due_s = target, nil, false, "calling", 0
end

--- Takes the game over now. The caller must have made sure that the host cannot go on.
function Standby:succeed()
  local waiting = text.sorted_keys(self.waiting)
  self.waiting = {}
  self.take_over(assert(self.copy), waiting)
end

---@param self mw.Standby
---@param ... any the arguments of `piece`
local function take_piece(self, ...)
  local copy, peer = assert(self.copy), assert(self.peer)
  local applied, had_warrant = copy.applied, copy.warrant
  copy:receive(peer, ...)
  if copy.warrant ~= had_warrant or copy.is_final then
    local is_own = warrant.is_from(copy.warrant, assert(self.host_key)) and copy.warrant.key == self.server.key
    control.require(is_own, "a warrant that is not this server's")
    if not had_warrant and not self.player_secret then -- a player is told by their own client
      say(self, "info", "this server is the standby now, and has the whole game")
    end
    self.counts_since_s = self.counts_since_s or time.realtime()
  end
  if copy.applied > applied then control.send_now(peer, "applied", copy.applied) end
end

--- What a standby does with each message from its host.
local messages = {}

--- Handles a packet from the host.
---@param packet string
function Standby:receive(packet)
  self.heard_s = time.realtime()
  control.dispatch(assert(self.peer), packet, messages, self)
end

--- The host takes a new offer to mean that any old warrant is given up. A handshake alone is no reason to give it up,
--- since a host that has stopped may still complete one.
---@param self mw.Standby
function messages.invited(self)
  control.require(not self.is_open, "a misplaced invitation")
  local key = connection.facts(assert(self.peer))
  discard_copy(self)
  self.is_open, self.stage, self.host_key, self.target.key = true, "offering", text.hex(key), key
  offer(self)
end

---@param self mw.Standby
function messages.offered(self, word)
  control.require(control.is_text(word, 200), "a malformed name")
  if self.stage ~= "offering" then return end
  self.stage = "offered"
  local quoted = word:find "%s" and ('"%s"'):format(word) or word
  say(self, "info", ("offered to stand by; the host's operator accepts that with: ctl standby %s"):format(quoted))
end

---@param self mw.Standby
function messages.accepted(self, relay)
  control.require(self.stage == "offering" or self.stage == "offered", "a misplaced acceptance")
  self.stage = "locating"
  if relay ~= nil and not self.server.lobby.target.relay then
    control.require(address.parse(relay), "a malformed address")
    self.server.lobby:open_room(relay)
  end
end

---@param self mw.Standby
function messages.piece(self, ...)
  if self.stage ~= "copying" then return end -- it has resigned, and the host has yet to hear
  local ok, problem = pcall(take_piece, self, ...)
  if ok and assert(self.copy).is_final then self:succeed() end
  if ok then return end
  local why = type(problem) == "table" and "the host sent " .. problem.what or tostring(problem)
  say(self, "error", "cannot keep a copy of the game: " .. why)
  self:resign(why)
end

---@param self mw.Standby
function messages.dismissed(self) self:resign "the operator dismissed it" end

---@param self mw.Standby
function messages.goodbye(self, why, successor)
  control.require(control.is_text(why, 2000), "a malformed goodbye")
  say(self, "warn", "the host has dropped this standby for now: " .. why)
  local has_lasted = self.counts_since_s and time.realtime() > self.counts_since_s + LONGEST_REDIAL_S
  local was_used = self.stage == "copying"
  self.redial_s = was_used and not has_lasted and math.min(2 * self.redial_s, LONGEST_REDIAL_S) or FIRST_REDIAL_S
  local target = successor ~= nil and invite.read(successor)
  local is_self = target and target.key and self.server.key:find(text.hex(target.key), 1, true) == 1
  if target and not is_self then return self:change_host(target) end
  connection.close(assert(self.peer), "quit", "")
end

--- Takes a player who has come to see whether this server is the host now. Only one who quotes the warrant may wait,
--- since no other is sure to be following the game that this server has a copy of.
---@param peer integer
---@param greeting table
function Standby:receive_player(peer, greeting)
  if not self:has_warrant() or greeting.warrant ~= assert(self.copy).warrant.signature then
    return connection.close(peer, "standing_by", "")
  end
  local seat, account = assert(self.copy).seats[greeting.ballot], text.hex((connection.facts(peer)))
  local ballot = seat and seat.votes and seat.account == account and greeting.ballot or false
  for other, its_ballot in pairs(ballot and self.waiting or {}) do
    if its_ballot == ballot then
      self.waiting[other] = nil
      connection.close(other, "replaced", "")
    end
  end
  if ballot or not next(self.waiting) then self.wait_until_s = time.realtime() + WAIT_S end
  self.waiting[peer] = ballot
  if time.realtime() < self.heard_s + HEARD_S then release_players(self) end
end

--- Counts the ballots that have come, and those that the host gave out.
---@return integer cast
---@return integer all
function Standby:count_ballots()
  local seats, cast, all = assert(self.copy).seats, 0, 0
  for _, ballot in pairs(self.waiting) do
    cast = cast + (seats[ballot] and 1 or 0)
  end
  for _, seat in pairs(seats) do
    all = all + (seat.votes and 1 or 0)
  end
  return cast, all
end

--- Tells an operator why this server has not taken over from a host that is silent, and how to make it.
---@return string
function Standby:describe_silence()
  local all = select(2, self:count_ballots())
  local why = all == 0 and "it had no players who could say that it has gone"
    or ("too few of its %d players say so too"):format(all)
  return ('the host is silent, and %s. If it has really gone, "ctl takeover" hosts the game here'):format(why)
end

--- Takes over, if the host is silent and most of its players have come.
---@param self mw.Standby
local function decide(self)
  local now = time.realtime()
  if not self:has_warrant() then return end
  if not self:has_lost_host() then
    if now < self.heard_s + HEARD_S or now > self.wait_until_s then release_players(self) end
    return
  end
  local cast, all = self:count_ballots()
  if 2 * cast > all then return self:succeed() end
  if now > self.wait_until_s then release_players(self) end
  if now < self.heard_s + SILENCE_S + WAIT_S then return end
  say(self, "warn", self:describe_silence())
  if self.is_open then connection.close(assert(self.peer), "timeout", "") end
end

---@param self mw.Standby
local function report_addresses(self)
  local server, given = self.server, self.server.migration.given
  local own = server.lobby.target
  if server.lobby.relay_state == "connecting" then return end
  self.stage, self.copy = "copying", Copy.new(server, given.database and given.database .. "-standby")
  control.send_now(assert(self.peer), "located", {
    listens = server.address,
    advertises = given.advertise and address.show(assert(own.direct)),
    relay = server.lobby.relay_state == "open" and address.show(assert(own.relay)) or nil,
    web = own.web,
  })
end

function Standby:tick()
  local now = time.realtime()
  if not self.peer and now >= self.due_s then
    self.peer = dial.call(self.target, { volunteers = true })
    if not self.peer then self:closed "unreachable" end
  end
  if self.stage == "offering" and now >= self.due_s then offer(self) end
  if self.stage == "locating" then report_addresses(self) end
  decide(self)
end

return Standby
