--- All that a player can do. The panels send these as requests, and commands.lua has a command for each.
local invitations = require "server.invitations"
local matches = require "server.matches"
local modes = require "server.modes"
local mw = require "moonwire"
local parties = require "server.parties"
local refuse = require "server.refuse"
local rooms = require "server.rooms"
local seats = require "server.seats"
local tickets = require "server.tickets"

local Traveller = mw.entity "Traveller"

---@type table<string, fun(player: Player, msg: table): Denial?>
local actions = {}

function actions.play(player, msg)
  local mode, players, ticket = modes.find(msg.mode, player), parties.with(player), tickets.of(player)
  if not mode then return refuse("no_mode", { mode = msg.mode }) end
  if not parties.leads(player) then return refuse "not_leader" end
  if not tickets.fits(mode, #players) then return refuse "too_many" end
  if ticket and ticket.mode == mode then return refuse "queued_already" end
  return matches.free_up(players, player) or tickets.add(players, mode, mw.now())
end

function actions.open(player, msg)
  local mode = modes.find(msg.mode, player)
  if not mode then return refuse("no_mode", { mode = msg.mode }) end
  return rooms.open(player, mode, msg.is_private)
end

function actions.join(player, msg) return rooms.join(player, msg.room) end

function actions.watch(player, msg) return rooms.watch(player, msg.room) end

function actions.team(player, msg) return rooms.choose_team(player, msg.team) end

function actions.ready(player) return rooms.toggle_ready(player) end

function actions.remove(player, msg) return rooms.remove(player, msg.who) end

function actions.leave(player)
  local ticket = tickets.of(player)
  if ticket then return tickets.cancel(ticket, mw.t("cancelled", { who = player })) end
  if Traveller:get(player.id) then return refuse("travelling", { who = player }) end
  if not seats.find(player) then return refuse "nothing_to_leave" end
  player:tell(mw.t "you_left", "grey")
  matches.leave { player }
end

local WITH_SOMEBODY = { invite = invitations.invite, remove = parties.remove, promote = parties.promote }

function actions.party(player, msg)
  if Traveller:get(player.id) then return refuse("travelling", { who = player }) end
  if msg.action == "accept" then return invitations.accept(player, msg.who) end
  if msg.action == "decline" then return invitations.decline(player, msg.who) end
  if msg.action == "leave" then return not parties.of(player) and refuse "no_party" or parties.leave(player) end
  if not msg.who then return refuse "whom" end
  return WITH_SOMEBODY[msg.action](player, msg.who)
end

-- A player who is put back in their match gets nothing else done, since a denial would undo that too.
-- To leave, or to see to their party, they need not be in their room.
for name, action in pairs(actions) do
  if name ~= "leave" and name ~= "party" then
    actions[name] = function(player, msg)
      if not matches.recover(player) then return action(player, msg) end
    end
  end
  mw.handle(name, actions[name])
end

return actions
