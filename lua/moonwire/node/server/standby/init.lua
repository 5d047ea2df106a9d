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

--- A server that has said its last leaves it to the other to hang up, for this long. A goodbye travels on another
--- channel, and could otherwise overtake those words.
local LINGER_S = 5

--- A player who comes while the host is in doubt waits this long, in case the doubt is about to end.
local DOUBT_WAIT_S = 3

---@class mw.Lifecycle what migration needs of role/lifecycle.lua
---@field open_game fun(server: mw.Server, start: fun()?)
---@field stop fun(server: mw.Server, why: string?)

---@class mw.Migration
---@field server mw.Server
---@field given mw.ServeOptions
---@field lifecycle mw.Lifecycle
---@field volunteers mw.Volunteers
---@field succession mw.Succession
---@field seats mw.Seats
---@field standby mw.Standby? while this server stands by
---@field lingering table<integer, number> by peer: when to hang up
---@field held {peer: integer, greeting: table, since_s: number}[] players who have come while the game is frozen
---@field departed [integer, string, string][] connections that have ended meanwhile, of which the mods have not heard
---@field stop_reason string|false|nil set while a stop waits for its handover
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

--- Begins to stand by for the host that the options name.
---@param own mw.Reign what this server's own data says
function Migration:stand_by(own)
  self.standby = Standby.new(self.server, self.given, own, function(...) transitions.take_over(self, ...) end)
end

--- Ignores a connection to another server from now on, and hangs up in a while.
---@param peer integer
function Migration:linger(peer) self.lingering[peer] = time.realtime() + LINGER_S end

--- Says a last word to another server, which then hangs up.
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

--- Ends what cannot move to another host, as a reload does: waiting tasks, and named saves that are being written.
function Migration:wind_down()
  self.server.chores:finish_copies()
  for _, mod in ipairs(self.server.running.list) do
    vms.call(mod.slot, "wind_down")
  end
end

--- Answers a former host that asks whether this server has taken over.
---@param self mw.Migration
---@param peer integer
---@param greeting table
local function answer_inquiry(self, peer, greeting)
  local standby = self.standby
  local own = standby and standby.own or reign.read()
  if standby and standby:has_warrant() and text.hex((connection.facts(peer))) == standby.host_key then
    if greeting.revokes == assert(standby.copy).warrant.signature then
      standby:resign "its host took its warrant back"
    end
  end
  control.send_now(peer, "answer", own.game, own.number)
  self:linger(peer)
end

--- Takes a connection whose handshake is done, unless it is a player who can simply join.
---@param peer integer
---@param greeting table
---@return boolean is_taken
function Migration:opened(peer, greeting)
  local server, succession, standby = self.server, self.succession, self.standby
  local inquiry = succession.inquiry or succession.appointment and succession.appointment.inquiry
  if standby and peer == standby.peer then
    standby:opened()
  elseif inquiry and peer == inquiry.peer or self.lingering[peer] then
    return true
  elseif server.joins.is_closed then
    connection.close(
      peer,
      succession.successor and "superseded" or "stopped",
      (succession.successor or {}).invite or ""
    )
  elseif greeting.inquires then
    answer_inquiry(self, peer, greeting)
  elseif greeting.volunteers then
    self.volunteers:add(peer, succession.appointment and succession.appointment.volunteer.peer)
  elseif standby then
    standby:receive_player(peer, greeting)
  elseif greeting.epoch and greeting.epoch ~= server.hello.epoch and server.saving.is_open then
    connection.close(peer, "restarted", "")
  else
    succession:take_ballot(greeting.returns, text.hex((connection.facts(peer))))
    if self:is_hosting() then return greeting.epoch ~= nil and self.seats:fill(peer) end
    table.insert(self.held, { peer = peer, greeting = greeting, since_s = time.realtime() })
  end
  return true
end

--- Takes note of a connection that has ended.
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
  if appointment and peer == appointment.volunteer.peer then succession:lose_standby "its connection ended" end
  if self:is_hosting() or not self.server.sessions.by_peer[peer] then return false end
  table.insert(self.departed, { peer, reason, message })
  return true
end

--- Handles a packet of the standby channel.
---@param peer integer
---@param packet string
function Migration:receive(peer, packet)
  local standby = self.standby
  if standby and peer == standby.peer then
    standby.heard_s = time.realtime()
    return control.dispatch(peer, packet, Standby.messages, standby)
  end
  if not self.lingering[peer] then control.dispatch(peer, packet, messages, { migration = self, peer = peer }) end
end

--- Sends away the players who have waited in vain for a doubt to end. The host's own has nowhere else to go.
---@param self mw.Migration
local function fence_held(self)
  local held = {}
  for _, player in ipairs(self.held) do
    local key = connection.facts(player.peer)
    local may_wait = key and text.hex(key) == self.server.accounts.host_key
    may_wait = may_wait or key and time.realtime() < player.since_s + DOUBT_WAIT_S
    if not may_wait then self:fence(player.peer) end
    held[#held + 1] = may_wait and player or nil
  end
  self.held = held
end

function Migration:tick()
  for peer, due_s in pairs(self.lingering) do
    if time.realtime() >= due_s then connection.close(peer, "quit", "") end
  end
  if self.succession.unfinished or not self.server.joins.is_closed then self.succession:recover() end
  if self.server.joins.is_closed then return end
  if self.standby then return self.standby:tick() end
  self.succession:tick()
  if self.succession.state == "in_doubt" and self.held[1] then fence_held(self) end
  if self:is_hosting() then self.seats:tick() end
end

return Migration
