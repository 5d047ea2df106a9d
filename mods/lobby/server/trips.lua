--- Takes a ticket's players from their home server to the host that has booked seats for them: all of them, or none.
--- Each moves separately, and any move may fail. So each server has a `Trip`, in one of these phases:
---
--- - `leaving`: at home, until every move has worked or failed.
--- - `gathering`: on the host, which seats nobody until all have come.
--- - `returning`: on the host, if some did not. It sends the others back.
--- - `awaiting`: at home, until they are back. The party then goes in the queue again.
---
--- Every phase lapses, so that no lost message or dead server holds a player for long.
local bookings = require "server.bookings"
local matches = require "server.matches"
local mw = require "moonwire"
local parties = require "server.parties"
local skills = require "server.skills"
local tickets = require "server.tickets"

local Traveller, Trip = mw.entity "Traveller", mw.entity "Trip"

--- A move fails after 30 s. The host gives up first, so that those whom it sends back are still awaited.
local LAPSE_S = { leaving = 45, gathering = 35, returning = 45, awaiting = 45 }

--- A move that fails for one of these reasons may work next time. After another, the match must come to the player.
local PASSING = { absent = true, down = true, offline = true, full = true }

---@class lobby.Luggage what goes with a player who moves
---@field key string of the trip and its booking
---@field home string
---@field host string
---@field mode string
---@field size integer
---@field waited number
---@field rank integer
---@field skills lobby.Skills

---@param trip lobby.Trip
---@param phase "leaving"|"gathering"|"returning"|"awaiting"
local function begin_phase(trip, phase)
  trip.phase = phase
  mw.schedule("trip lapses", trip, LAPSE_S[phase])
end

---@param trip lobby.Trip
---@return Player[] players those on this server, the leader first
local function players_of(trip)
  local players = {}
  for traveller in Traveller:each { parent = trip } do
    players[#players + 1] = traveller.owner
  end
  table.sort(players, function(a, b) return Traveller:get(a.id).rank < Traveller:get(b.id).rank end)
  return players
end

---@param trip lobby.Trip
---@param player Player
---@param rank integer
local function add(trip, player, rank)
  Traveller:spawn({ parent = trip, owner = player, rank = rank }, player.id)
  mw.show(trip, players_of(trip))
end

---@param trip lobby.Trip
---@param server string
---@param why Phrase
local function move_all(trip, server, why)
  for traveller in Traveller:each { parent = trip } do
    local player = assert(traveller.owner)
    traveller.is_moving = true
    player:tell(why, "green")
    mw.fleet.move(player, server, {
      key = trip.key,
      home = trip.home,
      host = trip.host,
      mode = trip.mode,
      size = trip.size,
      waited = mw.now() - trip.since,
      rank = traveller.rank,
      skills = skills.all(player),
    })
  end
end

--- Ends a trip. Those who are on this server are a party again, and get their seats or go back in the queue.
---@param trip lobby.Trip
local function finish(trip)
  local key = trip.key --[[@as string]]
  local players = players_of(trip)
  local ticket = { mode = trip.mode, size = trip.size, since = trip.since, stays = trip.stays }
  mw.schedule("trip lapses", trip, nil)
  trip:despawn()
  parties.reunite(players)
  bookings.claim(key, players, ticket)
end

--- Takes a trip on as far as it can go. Call it after any change to its travellers.
---@param trip lobby.Trip
local function settle(trip)
  if Traveller:first { parent = trip, is_moving = true } then return end
  local have_all_gone = trip.phase == "leaving" and trip.missing == trip.size
  if have_all_gone or trip.missing <= 0 or trip.phase == "returning" then return finish(trip) end
  if trip.phase ~= "leaving" then return end
  begin_phase(trip, "awaiting")
  mw.fleet.publish("recall " .. trip.host, trip.key)
end

---@param trip lobby.Trip?
local function turn_back(trip)
  if not trip or trip.phase ~= "gathering" then return end
  begin_phase(trip, "returning")
  move_all(trip, trip.home, mw.t("returning", { server = trip.home }))
  settle(trip)
end

---@param ticket lobby.Ticket
---@param host string
---@param key string
local function set_out(ticket, host, key)
  local fields =
    { home = mw.fleet.name(), host = host, mode = ticket.mode.key, size = ticket.size, since = ticket.since }
  local trip = Trip:spawn(fields, key)
  for rank, player in ipairs(tickets.players(ticket)) do
    add(trip, player, parties.leads(player) and 0 or rank)
  end
  ticket:despawn()
  begin_phase(trip, "leaving")
  move_all(trip, host, mw.t("going", { server = host }))
end

--- Takes a player off whatever trip they are on.
---@param player Player
---@param has_moved boolean?
local function drop_out(player, has_moved)
  local traveller = Traveller:get(player.id)
  if not traveller then return end
  local trip = traveller.parent --[[@as lobby.Trip]]
  if has_moved and traveller.is_moving then trip.missing = trip.missing + 1 end
  traveller:despawn()
  mw.show(trip, players_of(trip))
  settle(trip)
end

--- Finds the trip of a player who arrives. The first of a party begins it, as does one who comes after it has lapsed.
---@param luggage lobby.Luggage
---@return lobby.Trip
local function trip_for(luggage)
  local trip = Trip:get(luggage.key)
  if trip then return trip end
  trip = Trip:spawn({ home = luggage.home, host = luggage.host, mode = luggage.mode, size = luggage.size }, luggage.key)
  trip.missing, trip.since = luggage.size, mw.now() - luggage.waited
  mw.show(trip, {})
  begin_phase(trip, luggage.host == mw.fleet.name() and "gathering" or "awaiting")
  return trip
end

mw.fleet.subscribe("call", function(call, host)
  for _, called in ipairs(call.tickets) do
    if called.server == mw.fleet.name() then
      local ticket = tickets.find(called.id, call.mode)
      if ticket then set_out(ticket, host, bookings.key(called)) end
      if not ticket then mw.fleet.publish("decline " .. host, bookings.key(called)) end
    end
  end
end)

mw.fleet.subscribe("recall " .. mw.fleet.name(), function(key) turn_back(Trip:get(key)) end)

mw.on("trip lapses", function(trip)
  if not trip.exists then return end
  if trip.phase == "gathering" then return turn_back(trip) end
  finish(trip)
end)

mw.on("leave", function(player, why) drop_out(player, why == "moved") end)

mw.fleet.on_arrive(function(player, luggage)
  if not luggage then return end
  skills.merge(player, luggage.skills)
  drop_out(player)
  local trip = trip_for(luggage)
  trip.missing = trip.missing - 1
  if player.online then
    parties.leave(player)
    matches.leave { player }
    tickets.cancel(tickets.of(player), mw.t("chose_otherwise", { who = player }))
    add(trip, player, luggage.rank)
  end
  settle(trip)
end)

mw.fleet.on_stay(function(player, luggage, denial)
  mw.fleet.publish("decline " .. luggage.host, luggage.key)
  local trip, traveller = Trip:get(luggage.key), Traveller:get(player.id)
  if not trip or not traveller or traveller.parent ~= trip then return end
  player:tell(mw.t("staying", { server = trip.phase == "returning" and trip.home or trip.host }), "red")
  traveller.is_moving, trip.stays = false, trip.stays or not PASSING[denial.reason]
  settle(trip)
end)
