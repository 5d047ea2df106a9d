--- Who sits where in a match. A player who has a seat is in that match's room.
local mw = require "moonwire"

local Booking, Seat = mw.entity "Booking", mw.entity "Seat"

local seats = { SPECTATORS = 0 }

---@param player Player
---@return lobby.Match? match
---@return lobby.Seat seat
function seats.find(player)
  local seat = Seat:get(player.id)
  return seat and seat.parent, --[[@as lobby.Match?]]
    seat --[[@as lobby.Seat]]
end

--- Lists those who have a seat, including any who are away.
---@param match lobby.Match
---@return Player[][] teams
---@return Player[] spectators
function seats.teams(match)
  local teams, spectators = {}, {}
  for team in ipairs(match.teams) do
    teams[team] = {}
  end
  for seat in Seat:each { parent = match } do
    table.insert(teams[seat.team] or spectators, seat.owner)
  end
  return teams, spectators
end

--- Counts the seats that are neither taken nor booked.
---@param match lobby.Match
---@return integer[] by_team
---@return integer free in all teams
---@return integer taken
function seats.free(match)
  local by_team, free, taken = {}, 0, 0
  for team, size in ipairs(match.teams) do
    by_team[team], free = size, free + size
  end
  local function take(team, count)
    if by_team[team] then
      by_team[team], taken = by_team[team] - count, taken + count
    end
  end
  for seat in Seat:each { parent = match } do
    take(seat.team, 1)
  end
  for booking in Booking:each { parent = match } do
    take(booking.team, booking.seats)
  end
  return by_team, free - taken, taken
end

--- The player who has been in a room longest, and may remove others from it.
---@param match lobby.Match
---@return Player?
function seats.owner(match) return (Seat:first { parent = match } or {}).owner end

---@param seat lobby.Seat
function seats.announce(seat)
  mw.emit("entered", seat.parent, seat.owner, seat.team ~= seats.SPECTATORS and seat.team or nil)
end

--- Raises if the player has a seat already.
---@param match lobby.Match
---@param player Player
---@param team integer
---@return lobby.Seat
function seats.take(match, player, team)
  local seat = Seat:spawn({ parent = match, owner = player, team = team }, player.id)
  mw.place(player, match)
  if match.phase == "playing" then
    player:tell(mw.t "under_way", "green")
    seats.announce(seat)
  end
  return seat
end

---@param match lobby.Match
---@param text Phrase
---@param style string?
function seats.tell(match, text, style)
  for _, player in ipairs(mw.players(match)) do
    player:tell(text, style or "grey")
  end
end

return seats
