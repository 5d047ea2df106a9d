--- Host migration, on a server. docs/internals/migration.md explains the whole.
---
--- This file gives each connection and message to the part that it concerns: succession.lua while this server is the
--- host, standby.lua while it stands by for another, and seats.lua just after it has taken over. transitions.lua
--- moves it from one of those to the next.
local Seats = require "moonwire.node.server.standby.seats"
local Standby = require "moonwire.node.server.standby.standby"
local Succession = require "moonwire.node.server.standby.succession"
local Volunteers = require "moonwire.node.server.standby.volunteers"
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local messages = require "moonwire.node.server.standby.messages"
local reign = require "moonwire.node.server.standby.reign"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local transitions = require "moonwire.node.server.standby.transitions"
local vms = require "moonwire.sys.vms"

--- After its last message to another server, a server waits this long for that one to hang up. Closing at once could
--- lose the message, since the BYE frame travels on another channel and may overtake it.
local LINGER_S = 5

--- A player who connects while the host is in doubt is held this long, in case the standby is about to answer.
local HOLD_S = 3

---@class mw.Lifecycle what migration needs of role/lifecycle.lua
---@field open_game fun(server: mw.Server, start: fun()?)
---@field stop fun(server: mw.Server, why: mw.Text?)

---@class mw.Migration
---@field server mw.Server
---@field given mw.ServeOptions
---@field lifecycle mw.Lifecycle
---@field volunteers mw.Volunteers
---@field succession mw.Succession
---@field seats mw.Seats
---@field standby mw.Standby? while this server stands by
---@field lingering table<integer, number> by peer: when to hang up
---@field held {peer: integer, greeting: table, since_s: number}[] players who have connected while the game is frozen
---@field departed [integer, string, string][] connections that have ended meanwhile, of which the mods have not heard
---@field unreported_start boolean|string|table true or an error, until the program has been told how a start went
---@field stop_reason mw.Text|false|nil set while a stop waits for its handover
local Migration = {}
Migration.__index = Migration

---@param server mw.Server
---@param given mw.ServeOptions
---@param lifecycle mw.Lifecycle
---@return mw.Migration
function Migration.new(server, given, lifecycle)
  local secret = assert(given.secret)
  local self = setmetatable({ server = server, given = given, lifecycle = lifecycle }, Migration)
  self.volunteers, self.seats = Volunteers.new(server, secret), Seats.new(server)
  self.unreported_start = false -- so that setting it later needs no memory
  self.lingering, self.held, self.departed = {}, {}, {}
  self.succession = Succession.new(server, secret, {
    on_thaw = function() transitions.thaw(self) end,
    on_doubt = function() transitions.report_doubt(self) end,
    on_superseded = function(...) transitions.give_way(self, ...) end,
  })
  function server.joins.on_joined(session)
    if self.succession.appointment then self.succession.appointment:tell(session) end
  end
  return self
end

--- Whether the game runs on this server just now.
---@return boolean
function Migration:is_hosting() return not self.standby and self.succession.state == "hosting" end

--- Whether this server has stopped, or is about to because its disk has failed. It then leaves its standby alone, so
--- that the standby keeps its warrant and the players can vote it in.
---@return boolean
function Migration:has_stopped() return self.server.joins.is_closed or self.server.saving.failure ~= nil end

--- Begins to stand by for the host that the options name.
---@param own mw.Reign what this server's own data says
function Migration:stand_by(own)
  self.standby = Standby.new(self.server, self.given, own, function(...) transitions.take_over(self, ...) end)
end

--- Ignores a connection to another server from now on, and hangs up in a while.
---@param peer integer
function Migration:linger(peer) self.lingering[peer] = time.realtime() + LINGER_S end

--- Tells another server why it is not wanted, and leaves it to hang up.
---@param peer integer
---@param why string
---@param successor string? an invite to the host that it might offer itself to instead
function Migration:send_off(peer, why, successor)
  control.send_now(peer, "goodbye", text.cut(why, 2000), successor)
  self.volunteers.by_peer[peer] = nil
  self:linger(peer)
end

--- Closes a player's connection without the answers that were waiting, since this server may no longer be the host.
---@param peer integer
function Migration:fence(peer)
  local successor = self.succession.successor
  connection.retract(peer)
  connection.close(peer, "fenced", successor and successor.name or "")
end

--- Ends the work that cannot move to another host: waiting tasks, named saves, and the hashing of a new password.
function Migration:wind_down()
  self.server.password:poll(true)
  self.server.chores:finish_copies()
  for _, mod in ipairs(self.server.running.list) do
    vms.call(mod.slot, "wind_down")
  end
end

--- Answers a former host that asks whether this server has taken over. If it has not, it first gives up its warrant.
---@param self mw.Migration
---@param peer integer
---@param greeting table
local function answer_inquiry(self, peer, greeting)
  local standby = self.standby
  local own = standby and standby.own or reign.read()
  local is_from_host = standby and text.hex((connection.facts(peer))) == standby.host_key
  if standby and is_from_host and greeting.revokes and standby:has_warrant() then
    standby:resign "its host took its warrant back"
  end
  control.send_now(peer, "answer", own.game, own.number)
  self:linger(peer)
end

--- Lets a player into the running game: into the seat that is kept for them, or else as a newcomer. A client that has
--- an epoch is following the game, and its ids are of use only if that epoch is this server's.
---@param peer integer
---@param greeting table
function Migration:admit(peer, greeting)
  if greeting.epoch and greeting.epoch ~= self.server.hello.epoch then
    return connection.close(peer, "restarted", "")
  end
  if not (greeting.epoch and self.seats:fill(peer)) then self.server.joins:opened(peer, greeting) end
end

--- Takes back a player's ballot, which may thaw the game, and then admits the player or holds them.
---@param self mw.Migration
---@param peer integer
---@param greeting table
local function receive_player(self, peer, greeting)
  if greeting.epoch == self.server.hello.epoch then
    self.succession:take_ballot(greeting.returns, text.hex((connection.facts(peer))))
  end
  if self:is_hosting() then return self:admit(peer, greeting) end
  table.insert(self.held, { peer = peer, greeting = greeting, since_s = time.realtime() })
end

--- Handles a connection whose handshake is done.
---@param peer integer
---@param greeting table
function Migration:opened(peer, greeting)
  local succession, standby = self.succession, self.standby
  local is_own_call = standby and peer == standby.peer or succession:find_inquiry(peer)
  if is_own_call or self.lingering[peer] then return end
  if succession.state == "superseded" and not greeting.inquires then
    connection.close(peer, "superseded", assert(succession.successor).invite)
  elseif greeting.returns and (self:has_stopped() or succession.state == "in_doubt" and not succession.ballots) then
    connection.close(peer, "uncounted", "") -- the ballot is of no use here, so the client may give it to the standby
  elseif succession.state ~= "superseded" and self:has_stopped() then
    connection.close(peer, "stopped", "")
  elseif greeting.inquires then
    answer_inquiry(self, peer, greeting)
  elseif greeting.volunteers then
    self.volunteers:add(peer, succession.appointment and succession.appointment.volunteer.peer)
  elseif standby then
    standby:receive_player(peer, greeting)
  else
    receive_player(self, peer, greeting)
  end
end

--- Handles the end of a connection.
---@param peer integer
---@param reason string
---@param message string
---@return boolean is_taken the mods are not to hear of it, or not yet
function Migration:closed(peer, reason, message)
  local succession, standby = self.succession, self.standby
  local appointment = succession.appointment
  self.volunteers.by_peer[peer], self.lingering[peer] = nil, nil
  if standby then standby.waiting[peer] = nil end
  if standby and peer == standby.peer then standby:closed(reason) end
  if appointment and peer == appointment.volunteer.peer and not self:has_stopped() then
    succession:lose_standby "its connection ended"
  end
  if self:is_hosting() or not self.server.sessions.by_peer[peer] then return false end
  table.insert(self.departed, { peer, reason, message })
  return true
end

--- Handles a packet of the standby channel.
---@param peer integer
---@param packet string
function Migration:receive(peer, packet)
  local standby = self.standby
  if standby and peer == standby.peer then return standby:receive(packet) end
  if self.lingering[peer] or self:has_stopped() then return end
  control.dispatch(peer, packet, messages, { migration = self, peer = peer })
end

--- Disconnects the held players whose wait is over, so that they try the standby. The host's own player stays.
---@param self mw.Migration
local function fence_held(self)
  local held = {}
  for _, player in ipairs(self.held) do
    local key = connection.facts(player.peer)
    local may_wait = key and text.hex(key) == self.server.accounts.host_key
    may_wait = may_wait or key and time.realtime() < player.since_s + HOLD_S
    if not may_wait then self:fence(player.peer) end
    held[#held + 1] = may_wait and player or nil
  end
  self.held = held
end

function Migration:tick()
  if not self:is_hosting() or self.succession.appointment or self.succession.inquiry then time.stay_awake() end
  for peer, due_s in pairs(self.lingering) do
    if time.realtime() >= due_s then connection.close(peer, "quit", "") end
  end
  if self.unreported_start then transitions.report_start(self) end
  if self.succession.unfinished or not self:has_stopped() then self.succession:recover() end
  if self:has_stopped() then return end
  if self.standby then return self.standby:tick() end
  self.succession:tick()
  if self.succession.state == "in_doubt" and self.held[1] then fence_held(self) end
  if self:is_hosting() then self.seats:tick() end
end

return Migration
