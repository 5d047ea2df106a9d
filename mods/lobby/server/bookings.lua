--- Turns the matcher's plan into seats, on this server or across a fleet.
---
--- 1. The plan's host takes all its seats in one transaction. It seats its own players, and books for the others.
--- 2. It calls for the booked tickets. A ticket's own server gives it up and moves its players, or declines if the
---    ticket is gone. Only that server can use a ticket, and only once, so no race or crash seats anybody twice.
--- 3. The match starts when all have arrived. If a booking is declined or lapses, they go back in the queue.
local matches = require "server.matches"
local mw = require "moonwire"
local parties = require "server.parties"
local seats = require "server.seats"
local skills = require "server.skills"
local tickets = require "server.tickets"

local Booking, Match, Mode = mw.entity "Booking", mw.entity "Match", mw.entity "Mode"
local Ticket, Trip = mw.entity "Ticket", mw.entity "Trip"

--- A move that fails for one of these reasons may work next time. After another, the match must come to the player.
local PASSING = { absent = true, down = true, offline = true, full = true }

---@class lobby.Plan
---@field mode string
---@field host string
---@field into integer? the number of a match that is under way
---@field places lobby.Place[]

---@class lobby.Luggage what goes with a player who moves
---@field booking string
---@field host string
---@field mode string
---@field size integer of their party
---@field waited number
---@field is_leader boolean
---@field skills lobby.Skills

local bookings = {}

--- Names a ticket within the fleet.
---@param ticket {server: string, id: integer}
---@return string
function bookings.key(ticket) return ticket.server .. " " .. ticket.id end

--- Finds this server's ticket, unless it was cancelled or matched after the plan was made.
---@param id integer
---@param mode string
---@return lobby.Ticket?
local function find_ticket(id, mode)
  local ticket = Ticket:get(id)
  return ticket and ticket.mode.key == mode and ticket or nil
end

-- The host

--- Whether the plan's tickets are still to be had, as far as this server knows, and fit the seats that are free.
---@param plan lobby.Plan
---@param free integer[] by team
---@return boolean
local function is_possible(plan, free)
  for _, place in ipairs(plan.places) do
    local ticket, is_own = place.ticket, place.ticket.server == plan.host
    if is_own and not find_ticket(ticket.id, plan.mode) or Booking:get(bookings.key(ticket)) then return false end
    if (free[place.team] or 0) < ticket.size then return false end
    free[place.team] = free[place.team] - ticket.size
  end
  return plan.into ~= nil or math.max(table.unpack(free)) == 0
end

---@param plan lobby.Plan
---@return lobby.Match? match nil if the plan has been overtaken
local function match_for(plan)
  local mode, match = Mode:get(plan.mode), plan.into and Match:get(plan.into)
  if match then
    return match.has_gap and match.mode == plan.mode and is_possible(plan, (seats.free(match))) and match or nil
  end
  if plan.into or not mode or not is_possible(plan, mw.copy(mode.teams)) then return nil end
  local sum, count = 0, 0
  for _, place in ipairs(plan.places) do
    sum, count = sum + place.ticket.skill * place.ticket.size, count + place.ticket.size
  end
  return matches.create(mode, { access = "queue", phase = "arriving", skill = sum // count })
end

---@param match lobby.Match
---@param player Player
---@param team integer
---@param ticket {size: integer, since: number}
local function seat_from_queue(match, player, team, ticket)
  local seat = seats.take(match, player, team)
  seat.party_size, seat.since = ticket.size, ticket.since
end

---@param plan lobby.Plan
local function book(plan)
  local match, called = match_for(plan), {}
  if not match then return end
  for _, place in ipairs(plan.places) do
    local ticket = place.ticket.server == plan.host and find_ticket(place.ticket.id, plan.mode)
    if ticket then
      for _, player in ipairs(tickets.players(ticket)) do
        seat_from_queue(match, player, place.team, ticket)
      end
      ticket:despawn()
    else
      local fields = { parent = match, team = place.team, seats = place.ticket.size }
      mw.schedule("booking lapses", Booking:spawn(fields, bookings.key(place.ticket)), mw.settings.arrival)
      called[#called + 1] = { server = place.ticket.server, id = place.ticket.id }
    end
  end
  if called[1] then mw.fleet.publish("call", { mode = plan.mode, tickets = called }) end
  matches.settle(match)
end

---@param plan lobby.Plan
function bookings.submit(plan)
  if plan.host == mw.fleet.name() then return book(plan) end
  mw.fleet.publish("plan " .. plan.host, plan)
end

---@param booking lobby.Booking?
local function give_up(booking)
  if not booking or not booking.exists then return end
  local match = booking.parent --[[@as lobby.Match]]
  booking:despawn()
  matches.settle(match)
end

mw.fleet.subscribe("plan " .. mw.fleet.name(), book)
mw.fleet.subscribe("decline " .. mw.fleet.name(), function(key) give_up(Booking:get(key)) end)
mw.on("booking lapses", give_up)

---@param luggage lobby.Luggage
---@param stays boolean?
local function ticket_in(luggage, stays)
  return { mode = luggage.mode, size = luggage.size, since = mw.now() - luggage.waited, stays = stays }
end

mw.fleet.on_arrive(function(player, luggage)
  if not luggage then return end
  skills.merge(player, luggage.skills)
  if not player.online then return give_up(Booking:get(luggage.booking)) end
  matches.leave { player }
  tickets.cancel(tickets.of(player), mw.t("chose_otherwise", { who = player }))
  if luggage.size > 1 then parties.reunite(player, luggage.booking, luggage.is_leader) end
  local booking = Booking:get(luggage.booking)
  if not booking then return parties.queue_again(player, ticket_in(luggage)) end
  local match = booking.parent --[[@as lobby.Match]]
  seat_from_queue(match, player, booking.team, ticket_in(luggage))
  booking.seats = booking.seats - 1
  if booking.seats == 0 then booking:despawn() end
  matches.settle(match)
end)

-- A ticket's own server

---@param ticket lobby.Ticket
---@param host string
---@param key string
local function send_off(ticket, host, key)
  for _, player in ipairs(tickets.players(ticket)) do
    mw.show(Trip:spawn({ server = host }, player.id), { player })
    player:tell(mw.t("going", { server = host }), "green")
    mw.fleet.move(player, host, {
      booking = key,
      host = host,
      mode = ticket.mode.key,
      size = ticket.size,
      waited = mw.now() - ticket.since,
      is_leader = parties.leads(player),
      skills = skills.all(player),
    })
  end
  ticket:despawn()
end

mw.fleet.subscribe("call", function(call, host)
  for _, called in ipairs(call.tickets) do
    if called.server == mw.fleet.name() then
      local ticket = find_ticket(called.id, call.mode)
      if ticket then send_off(ticket, host, bookings.key(called)) end
      if not ticket then mw.fleet.publish("decline " .. host, bookings.key(called)) end
    end
  end
end)

--- Returns whether the player was on their way.
---@param player Player
---@return boolean
local function end_trip(player)
  local trip = Trip:get(player.id)
  if trip then trip:despawn() end
  return trip ~= nil
end

mw.on("leave", function(player) end_trip(player) end)

mw.fleet.on_stay(function(player, luggage, denial)
  mw.fleet.publish("decline " .. luggage.host, luggage.booking)
  if not end_trip(player) then return end
  player:tell(mw.t("staying", { server = luggage.host }), "red")
  parties.queue_again(player, ticket_in(luggage, not PASSING[denial.reason]))
end)

return bookings
