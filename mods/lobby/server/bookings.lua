--- Turns the matcher's plan into seats, on this server or across a fleet.
---
--- 1. The plan's host takes all its seats in one transaction. It seats its own players, and books for the others.
--- 2. It calls for the booked tickets, and trips.lua brings their players. Only a ticket's own server can use it, and
---    only once, so no race or crash seats anybody twice.
--- 3. The match starts when all have arrived. If a booking is declined or lapses, they go back in the queue.
local matches = require "server.matches"
local mw = require "moonwire"
local parties = require "server.parties"
local seats = require "server.seats"
local tickets = require "server.tickets"

local Booking, Match, Mode = mw.entity "Booking", mw.entity "Match", mw.entity "Mode"

---@class lobby.Plan
---@field mode string
---@field host string
---@field into integer? the number of a match that is under way
---@field places lobby.Place[]

local bookings = {}

--- Names a ticket within the fleet.
---@param ticket {server: string, id: integer}
---@return string
function bookings.key(ticket) return ticket.server .. " " .. ticket.id end

--- Whether the plan's tickets are still to be had, as far as this server knows, and fit the seats that are free.
---@param plan lobby.Plan
---@param free integer[] by team
---@return boolean
local function is_possible(plan, free)
  for _, place in ipairs(plan.places) do
    local ticket, is_own = place.ticket, place.ticket.server == plan.host
    if is_own and not tickets.find(ticket.id, plan.mode) or Booking:get(bookings.key(ticket)) then return false end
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
    local ticket = place.ticket.server == plan.host and tickets.find(place.ticket.id, plan.mode)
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

--- Seats a ticket that has come from another server. If its booking is gone, it goes back in the queue instead.
---@param key string
---@param players Player[] those who have come, and are in one party; a booking is given up unless that is all of them
---@param ticket lobby.FormerTicket
function bookings.claim(key, players, ticket)
  local booking = Booking:get(key)
  if not booking or #players ~= booking.seats then
    give_up(booking)
    if players[1] then parties.queue_again(players[1], ticket) end
    return
  end
  local match = booking.parent --[[@as lobby.Match]]
  for _, player in ipairs(players) do
    seat_from_queue(match, player, booking.team, ticket)
  end
  booking:despawn()
  matches.settle(match)
end

return bookings
