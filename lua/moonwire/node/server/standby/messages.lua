--- What a host does with each message on the standby channel. docs/reference/protocol.md lists them.
local Volunteers = require "moonwire.node.server.standby.volunteers"
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local reign = require "moonwire.node.server.standby.reign"

---@alias mw.StandbySender {migration: mw.Migration, peer: integer}

---@type table<string, fun(from: mw.StandbySender, ...: any)>
local messages = {}

--- Returns the appointment, if the sender is the standby. Its messages may cross the end of its appointment.
---@param from mw.StandbySender
---@return mw.Appointment?
local function appointment_of(from)
  local appointment = from.migration.succession.appointment
  return appointment and appointment.volunteer.peer == from.peer and appointment or nil
end

--- Says why this server takes no standby, if it takes none.
---@param migration mw.Migration
---@return string?
local function find_refusal(migration)
  if migration.standby then return "it is a standby itself" end
  if migration.server.member then return "it is in a fleet, whose players move with mw.fleet.move" end
end

--- If the volunteer holds this server's warrant, coming again means that it has given that up, or has used it.
---@param succession mw.Succession
---@param volunteer mw.Volunteer
---@param game any
---@param number any
local function settle_earlier_appointment(succession, volunteer, game, number)
  local appointment = succession.appointment
  local successor = succession.successor or appointment and appointment.successor
  if successor and successor.warrant.key == volunteer.key then
    succession:hear_from_successor(game, number)
  elseif appointment and appointment.volunteer.key == volunteer.key then
    succession:go_on_alone "it has started again"
  end
end

function messages.offer(from, game, number, account, vouch)
  local migration, succession = from.migration, from.migration.succession
  local volunteer = migration.volunteers.by_peer[from.peer]
  control.require(volunteer, "a misplaced offer")
  if not volunteer.may_offer() then return connection.close(from.peer, "flood", "") end
  if volunteer.has_offered then return end
  settle_earlier_appointment(succession, volunteer, game, number)
  local refusal = find_refusal(migration)
  if refusal then return migration:send_off(from.peer, refusal) end
  if not migration:is_hosting() or migration:has_stopped() then return end -- the volunteer offers again later
  if not migration.volunteers:take_offer(volunteer, account, vouch) then return end
  if migration.volunteers:is_banned(volunteer) then return migration:send_off(from.peer, "it is banned there") end
  volunteer.game, volunteer.reign = game, number
  local name = Volunteers.name_of(volunteer)
  if not succession.appointment and reign.read().accepted == volunteer.key then return succession:appoint(volunteer) end
  control.send_now(from.peer, "offered", name)
  if volunteer.account and volunteer.account.session then -- anybody else could fill the log
    local message = '%s offers to be the standby; "ctl standby %s" accepts that'
    migration.server.outbox:log("info", nil, message:format(name, name), "shown")
  end
end

function messages.located(from, addresses)
  local appointment = appointment_of(from)
  if appointment then appointment:locate(addresses) end
end

function messages.applied(from, number)
  local appointment = appointment_of(from)
  if appointment then appointment:acknowledge(number) end
end

function messages.need(from, mod, path, hash)
  local appointment = appointment_of(from)
  if not appointment or appointment.feed and appointment.feed:offer_asset(mod, path, hash) then return end
  appointment.problem = "it needs an asset of a build that no longer runs"
end

function messages.resigned(from, why)
  control.require(control.is_text(why, 1000), "a malformed resignation")
  if appointment_of(from) then from.migration.succession:go_on_alone(why) end
end

function messages.reigning(from, last_record)
  local appointment = appointment_of(from)
  if appointment and appointment.stage == "counting" then from.migration.succession:give_way(last_record) end
end

--- From the standby, on a connection that the host made.
function messages.answer(from, game, number)
  local inquiry = from.migration.succession:find_inquiry(from.peer)
  if inquiry then inquiry:finish { game = game, reign = number } end
end

--- From a player, in answer to `recall`.
function messages.ballot(from, signature)
  local succession = from.migration.succession
  local session = from.migration.server.sessions.by_peer[from.peer]
  if not session then return connection.close(from.peer, "malformed", "a misplaced ballot") end
  if succession.successor and succession.successor.warrant.signature == signature then
    succession:take_ballot(from.peer, session.account.key)
  end
end

return messages
