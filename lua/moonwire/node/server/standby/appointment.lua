--- One standby, from the operator's acceptance until it counts and beyond. succession.lua decides how that ends.
---
---   locating      it has been asked where players can reach it
---   checking      the host is calling it there
---   catching_up   it is being sent the game
---   appointing    answers wait for it, and it is sent its warrant once the host's own disk knows of that
---   counting      the players have been told, and have their ballots
local Feed = require "moonwire.node.server.standby.feed"
local Inquiry = require "moonwire.node.server.standby.inquiry"
local Seats = require "moonwire.node.server.standby.seats"
local Volunteers = require "moonwire.node.server.standby.volunteers"
local address = require "moonwire.shared.address"
local control = require "moonwire.node.base.control"
local disk = require "moonwire.sys.disk"
local invite = require "moonwire.shared.invite"
local reign = require "moonwire.node.server.standby.reign"
local text = require "moonwire.text"
local warrant = require "moonwire.node.base.warrant"
local warrant_chain = require "moonwire.node.base.warrant_chain"

--- A standby that has everything begins to count once it lags by less than this.
local CAUGHT_UP_S = 1

---@class mw.StandbyAddresses what a standby says of its addresses
---@field listens string its socket's
---@field advertises string? where others are to call, if not there
---@field relay string? where it has a room
---@field web string? the URL of its page for browsers

---@class mw.Appointment
---@field server mw.Server
---@field volunteer mw.Volunteer
---@field name string
---@field stage "locating"|"checking"|"catching_up"|"appointing"|"counting"
---@field target mw.Target? where players reach it
---@field own_target mw.Target? where the player on its own machine does
---@field inquiry mw.StandbyInquiry?
---@field feed mw.Feed?
---@field successor mw.Successor? from "appointing" on
---@field recorded_in integer? the commit that saves the successor
---@field warranted_in integer? the record that carries the warrant
---@field problem string? why it cannot be the standby, or cannot stay so
local Appointment = {}
Appointment.__index = Appointment

---@param server mw.Server
---@param volunteer mw.Volunteer
---@return mw.Appointment
function Appointment.new(server, volunteer)
  local relay = server.lobby.target.relay
  control.send_now(volunteer.peer, "accepted", relay and address.show(relay))
  local self = { server = server, volunteer = volunteer, name = Volunteers.name_of(volunteer), stage = "locating" }
  return setmetatable(self, Appointment)
end

--- Works out where players can reach the standby.
---@param self mw.Appointment
---@param given mw.StandbyAddresses
---@return string? problem
local function locate(self, given)
  local listens, key = address.parse(given.listens), text.unhex(self.volunteer.key)
  local advertises, relay = address.parse(given.advertises), address.parse(given.relay)
  control.require(listens and listens.port > 0, "a malformed address")
  ---@cast listens mw.Address
  local is_everywhere, seen_at = address.is_any(listens.host), address.parse(self.volunteer.address)
  local direct = advertises
    or { host = is_everywhere and seen_at and seen_at.host or listens.host, port = listens.port }
  local loopback = listens.host:find ":" and "::1" or "127.0.0.1"
  self.own_target = { key = key, direct = { host = is_everywhere and loopback or listens.host, port = listens.port } }
  local own = address.parse(self.server.address)
  local is_hidden = not advertises and address.is_loopback(listens.host)
  self.target = { key = key, direct = not (is_hidden and relay) and direct or nil, relay = relay }
  self.target.web = address.parse_url(given.web)
  if is_hidden and not relay and own and not address.is_loopback(own.host) then
    return "it listens only on its own machine; start it with --listen 0.0.0.0:PORT"
  end
  if relay and self.volunteer.key == self.server.key then
    return "it has this server's key, so both cannot use a relay"
  end
  if
    #warrant_chain.extend(self.server.hello.chain, self.server.key, { key = self.volunteer.key })
    >= warrant_chain.MAX_HOSTS
  then
    return ("this game has had %d hosts with different keys; give it the server.key of one"):format(
      warrant_chain.MAX_HOSTS
    )
  end
end

--- Handles `located`.
---@param given any
function Appointment:locate(given)
  control.require(self.stage == "locating" and type(given) == "table", "a misplaced address")
  self.stage, self.problem = "checking", locate(self, given)
  if self.problem then return end
  self.inquiry = Inquiry.begin(assert(self.target), nil, function(answer)
    self.stage = "catching_up"
    local advice = "it cannot be reached at %s. Let that port through, or give it --advertise or --relay"
    self.problem = not answer and advice:format(invite.describe(assert(self.target))) or nil
  end)
end

--- Tells a player who the standby is, and gives them their ballot.
---@param session mw.Session
function Appointment:tell(session)
  if self.stage ~= "counting" or not session.follows then return end
  local is_own = session.account == self.volunteer.account
  control.send(session.peer, "standby", {
    name = self.volunteer.account and self.name or invite.describe(assert(self.target)), -- a key means nothing to them
    invite = assert(self.successor).invite,
    own_invite = is_own and invite.write(assert(self.own_target)) or nil,
    warrant = assert(self.successor).warrant,
    ballot = Seats.votes(self.server, session) and session.peer or nil,
  })
end

--- Signs the warrant, and makes answers wait for the standby. The database must name the standby before the warrant is
--- sent, or this server could restart with no idea that the game may be elsewhere.
---@param self mw.Appointment
---@param secret string
local function appoint(self, secret)
  local record = reign.read()
  if not record.game then reign.write(record) end
  local latest = reign.latest(record, self.volunteer.game, self.volunteer.reign)
  if latest > record.number then
    local message = "%s has a later copy of this game, from reign %d. That copy is kept there, and is not used"
    self.server.outbox:log("warn", nil, message:format(self.name, latest), "shown")
  end
  local issued = warrant.issue(secret, assert(record.game), latest + 1, self.volunteer.key)
  self.successor = { name = self.name, invite = invite.write_link(assert(self.target)), warrant = issued }
  record.successor = self.successor
  reign.write(record)
  self.stage, self.recorded_in = "appointing", select(2, disk.commits())
  disk.set_on_standby(assert(self.feed).acknowledged.commit)
end

--- Sends the tick's record, and moves on to the next stage if it is time. Raises if the standby cannot be fed.
---@param secret string
---@param is_last boolean?
function Appointment:feed_tick(secret, is_last)
  if self.problem or self.stage == "locating" or self.stage == "checking" then return end
  self.feed = self.feed or Feed.begin(self.server, self.volunteer.peer, self.volunteer.account ~= nil)
  local may_warrant = self.stage == "appointing" and not self.warranted_in and disk.commits() >= self.recorded_in
  local number = self.feed:send { warrant = may_warrant and assert(self.successor).warrant or nil, is_last = is_last }
  if may_warrant then self.warranted_in = number end
  if self.stage == "catching_up" and self.feed:is_through() and self.feed:lag_s() < CAUGHT_UP_S then
    appoint(self, secret)
  end
end

--- Handles `applied`.
---@param number any
function Appointment:acknowledge(number)
  local feed = self.feed
  control.require(feed and math.type(number) == "integer", "a malformed acknowledgement")
  ---@cast feed mw.Feed
  feed:acknowledge(number)
  if self.successor then disk.set_on_standby(feed.acknowledged.commit) end
  if self.stage ~= "appointing" or feed.acknowledged.number < (self.warranted_in or math.huge) then return end
  self.stage = "counting"
  self.server.outbox:log("info", nil, ("%s is the standby, and has the whole game"):format(self.name))
  for _, session in ipairs(self.server.sessions:all()) do
    self:tell(session)
  end
end

--- Stops calling and feeding the standby.
function Appointment:finish()
  if self.inquiry then self.inquiry:cancel() end
  if self.feed then self.feed:finish() end
end

return Appointment
