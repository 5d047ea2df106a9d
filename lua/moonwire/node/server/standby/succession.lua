--- A host's side of migration: what happens when it hands over to its standby, loses it, or is succeeded by it.
--- docs/internals/migration.md explains why two hosts never both answer. The states are:
---
---   hosting        the game runs, with or without a standby
---   handing_over   the game is frozen, and the standby is sent the last record
---   recalling      the game is frozen, because the standby may take over. The players are asked for their ballots
---   in_doubt       too few came back, or this server has restarted. It admits nobody, and keeps calling the standby
---   superseded     the standby has taken over, and this server has stopped
local Appointment = require "moonwire.node.server.standby.appointment"
local Inquiry = require "moonwire.node.server.standby.inquiry"
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local disk = require "moonwire.sys.disk"
local invite = require "moonwire.shared.invite"
local reign = require "moonwire.node.server.standby.reign"
local seats = require "moonwire.sys.seats"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"

--- A standby that lags by this much is dropped. It is less than the silence after which one takes over (standby.lua),
--- so the host has frozen by then.
local MAX_LAG_S = 2.5

--- How long a host waits for the ballots, and for its standby to start the game.
local RECALL_S, HANDOVER_S = 3, 20

local HEARTBEAT_S = 0.5

---@class mw.Succession
---@field server mw.Server
---@field secret string
---@field state "hosting"|"handing_over"|"recalling"|"in_doubt"|"superseded"
---@field since_s number
---@field appointment mw.Appointment? while the standby is connected
---@field successor mw.Successor? in any state but "hosting"
---@field ballots mw.Ballots? while they can still decide
---@field inquiry mw.StandbyInquiry?
---@field last_record integer? of a handover, once it is sent
---@field last_shared_commit integer? once superseded: the successor may lack any later one
---@field unfinished fun()? the rest of a change of state, to be tried again because it ran out of memory
---@field problem string? why the last standby was dropped, or the last handover failed
---@field heartbeat_s number when the players were last sent one
---@field on_thaw fun() the game may go on, or begin
---@field on_doubt fun() the standby's silence has lasted
---@field on_superseded fun(successor: mw.Successor, is_clean: boolean)
local Succession = {}
Succession.__index = Succession

---@param server mw.Server
---@param secret string
---@param hooks {on_thaw: function, on_doubt: function, on_superseded: function}
---@return mw.Succession
function Succession.new(server, secret, hooks)
  local self = setmetatable(hooks, Succession) --[[@as mw.Succession]]
  self.server, self.secret, self.state, self.since_s, self.heartbeat_s = server, secret, "hosting", 0, 0
  return self
end

---@param self mw.Succession
---@param state string
local function enter(self, state)
  self.state, self.since_s = state, time.realtime()
  seats.freeze(state ~= "hosting")
end

--- Runs the steps that complete a change of state. If they raise, the next tick runs them again.
---@param self mw.Succession
---@param steps fun()
local function run_until_done(self, steps)
  self.unfinished = steps
  steps()
  if self.unfinished == steps then self.unfinished = nil end
end

--- Calls `act` for each player whose client can follow a migration.
---@param self mw.Succession
---@param act fun(peer: integer)
local function for_followers(self, act)
  for peer, session in pairs(self.server.sessions.by_peer) do
    if session.follows then act(peer) end
  end
end

--- Stops feeding the standby, and remembers it as the successor if it has a warrant. With `why`, also sends it off.
---@param self mw.Succession
---@param why string? for the standby's log
local function end_appointment(self, why)
  local appointment = self.appointment
  if not appointment then return end
  self.appointment, self.successor = nil, appointment.successor
  appointment:finish()
  if why then self.server.migration:send_off(appointment.volunteer.peer, why) end
end

--- Goes on without the standby. The caller must be sure that it has not taken over, and never will.
---@param why string
function Succession:go_on_alone(why)
  local name = (self.appointment or self.successor or {}).name
  local had_warrant = (self.appointment or self).successor ~= nil
  run_until_done(self, function()
    end_appointment(self, why)
    if self.inquiry then self.inquiry:cancel() end
    self.successor, self.ballots, self.inquiry, self.last_record, self.problem = nil, nil, nil, nil, why
    self.server.outbox:log("warn", nil, ("%s does not count as the standby: %s"):format(name, why), "shown")
    disk.set_on_standby(nil)
    if not had_warrant then return end
    local record = reign.read()
    record.successor = nil
    reign.write(record)
    for_followers(self, function(peer) control.send(peer, "standby") end)
    enter(self, "hosting")
    self.on_thaw()
  end)
end

--- Stops for good, because the standby has the game.
---@param last_record any the last that the standby applied, if it says so
function Succession:give_way(last_record)
  local is_clean = self.last_record ~= nil and last_record == self.last_record
  run_until_done(self, function()
    if self.appointment then connection.close(self.appointment.volunteer.peer, "quit", "") end
    end_appointment(self)
    if self.inquiry then self.inquiry:cancel() end
    if self.state ~= "superseded" then
      if not is_clean then connection.retract() end
      self.last_shared_commit = is_clean and select(3, disk.commits()) - 1 or select(4, disk.commits())
      disk.set_on_standby(nil)
      enter(self, "superseded")
    end
    self.on_superseded(assert(self.successor), is_clean)
  end)
end

--- Acts on the reign that the successor reports for its own data. It has either used its warrant or given it up.
---@param game any
---@param number any
function Succession:hear_from_successor(game, number)
  local successor = self.successor or assert(assert(self.appointment).successor)
  if reign.has_begun(successor, game, number) then return self:give_way() end
  self:go_on_alone "it lost touch with this server, and has not taken over"
end

--- Returns the call that this server is making to its standby, if it is on this connection.
---@param peer integer
---@return mw.StandbyInquiry?
function Succession:find_inquiry(peer)
  local inquiry = self.inquiry or self.appointment and self.appointment.inquiry
  return inquiry and inquiry.peer == peer and inquiry or nil
end

--- Calls the successor until it answers.
---@param self mw.Succession
---@param on_silence fun()? runs if the first call gets no answer
local function inquire(self, on_silence)
  local successor = assert(self.successor)
  self.inquiry = Inquiry.begin(assert(invite.read(successor.invite)), successor.warrant, function(answer)
    if answer then return self:hear_from_successor(answer.game, answer.reign) end
    inquire(self)
    if on_silence then on_silence() end
  end)
end

--- Begins in doubt, because the database names a standby that may have taken over while this server was down.
---@param successor mw.Successor
function Succession:resume_in_doubt(successor)
  self.successor = successor
  if successor.has_taken_over then return self:give_way() end
  enter(self, "in_doubt")
  self.server.outbox:log(
    "info",
    nil,
    ("asking %s, the standby, whether it has taken over"):format(successor.name),
    "shown"
  )
  inquire(self, self.on_doubt)
end

--- Drops a standby that has not said that it gives up.
---@param why string
function Succession:lose_standby(why)
  local appointment = assert(self.appointment)
  if appointment.stage ~= "counting" then return self:go_on_alone(why) end -- nobody has a ballot for it
  -- One that has the last record needs no ballots to take over, so they cannot stop it.
  self.ballots, self.problem = not self.last_record and assert(appointment.feed).ballots or nil, why
  enter(self, "recalling")
  end_appointment(self, why)
  local signature = assert(self.successor).warrant.signature
  if self.ballots then for_followers(self, function(peer) control.send_now(peer, "recall", signature) end) end
  inquire(self)
  self:take_ballot(nil, "")
end

--- Ends the appointment, and forgets that the operator accepted that standby. The feed stops at once, and the game
--- waits for the ballots as if the standby were lost, because a standby need not do as it is told.
---@param why string
function Succession:dismiss(why)
  local record = reign.read()
  record.accepted = nil
  reign.write(record)
  if not self.appointment then return end
  control.send_now(self.appointment.volunteer.peer, "dismissed")
  self:lose_standby(why)
end

--- Takes back a player's ballot, and goes on if that settles it.
---@param ballot any
---@param account string
function Succession:take_ballot(ballot, account)
  local ballots = self.ballots or self.appointment and self.appointment.feed and self.appointment.feed.ballots
  if not ballots then return end
  ballots:take_back(ballot, account)
  if self.ballots and ballots:has_quorum() then self:go_on_alone(assert(self.problem)) end
end

---@param volunteer mw.Volunteer
function Succession:appoint(volunteer)
  self.appointment, self.problem = Appointment.new(self.server, volunteer), nil
end

--- Freezes the game, so that the next record is the last. The game must be running. Raises unless a standby counts.
function Succession:hand_over()
  local appointment = self.appointment
  if not appointment then error('there is no standby; "standby" lists the offers', 0) end
  if appointment.stage ~= "counting" then text.fail("%s is still catching up; try again shortly", appointment.name) end
  self.server.migration:wind_down()
  self.problem = nil
  enter(self, "handing_over")
  self.server.outbox:log("info", nil, ("handing the game over to %s"):format(appointment.name), "shown")
end

--- Feeds the standby. It must come after the tick's commit.
function Succession:after_commit()
  local appointment = self.appointment
  if not appointment or self.server.saving.failure then return end
  if self.last_record then return assert(appointment.feed).pipe:pump() end
  local is_last = self.state == "handing_over"
  local ok, problem = pcall(appointment.feed_tick, appointment, self.secret, is_last)
  if not ok then appointment.problem = tostring(problem) end
  if ok and is_last then self.last_record = assert(appointment.feed).last.number end
end

--- Says why the standby must be dropped, if it must.
---@param self mw.Succession
---@param appointment mw.Appointment
---@return string? problem
local function find_problem(self, appointment)
  if self.state == "handing_over" then
    return time.realtime() > self.since_s + HANDOVER_S and "it did not finish the handover" or appointment.problem
  end
  local lags = appointment.successor and assert(appointment.feed):lag_s() > MAX_LAG_S
  return lags and ("it fell %.1f s behind"):format(MAX_LAG_S) or appointment.problem
end

--- Sends the remote players away to look for the standby, since this server can answer none of them.
---@param self mw.Succession
local function begin_doubt(self)
  enter(self, "in_doubt")
  for peer, session in pairs(self.server.sessions.by_peer) do
    if session.account.key ~= self.server.accounts.host_key then self.server.migration:fence(peer) end
  end
  self.on_doubt()
end

--- Repeats a change of state, or an inquiry, that ran out of memory. The game would otherwise stay frozen for ever.
function Succession:recover()
  if self.unfinished then return run_until_done(self, self.unfinished) end
  local is_asking = self.state == "recalling" or self.state == "in_doubt"
  if is_asking and not (self.inquiry and self.inquiry.on_end) then inquire(self) end
end

--- A client that knows of a standby leaves a host that is silent, so it must hear something even when the game is idle.
---@param self mw.Succession
local function send_heartbeats(self)
  local has_ballots_out = self.successor or self.appointment and self.appointment.stage == "counting"
  if not has_ballots_out or time.realtime() < self.heartbeat_s + HEARTBEAT_S then return end
  self.heartbeat_s = time.realtime()
  for_followers(self, function(peer) control.send_now(peer, "heartbeat") end)
end

function Succession:tick()
  local inquiry = self.inquiry or self.appointment and self.appointment.inquiry
  if inquiry then inquiry:tick() end
  local appointment = self.appointment
  local problem = appointment and find_problem(self, appointment)
  if problem then
    self:lose_standby(problem)
  elseif
    appointment
    and self.state == "hosting"
    and self.server.migration.volunteers:is_banned(appointment.volunteer)
  then
    self:dismiss "it is banned"
  end
  if self.state == "recalling" and time.realtime() > self.since_s + RECALL_S then begin_doubt(self) end
  send_heartbeats(self)
end

return Succession
