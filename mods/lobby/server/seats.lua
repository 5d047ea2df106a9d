--- Who sits where in a match. A player who has a seat is in that match's room, unless another mod has
--- placed them elsewhere. Nothing tells the lobby of that, so it looks whenever it matters.
local mw = require "moonwire"
local sides = require "server.sides"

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

--- Lists the teams in which anybody has a seat, including those who are away.
---@param match lobby.Match
---@return integer[]
function seats.teams_left(match)
  local left = {}
  for team, players in ipairs((seats.teams(match))) do
    if players[1] then left[#left + 1] = team end
  end
  return left
end

--- The player who has been in a room longest, and may remove others from it.
---@param match lobby.Match
---@return Player?
function seats.owner(match) return (Seat:first { parent = match } or {}).owner end

---@param seat lobby.Seat
function seats.announce(seat)
  mw.emit("entered", seat.parent, seat.owner, seat.team ~= seats.SPECTATORS and seat.team or nil)
end

--- Puts a seat's player in its room, and notes where they came from.
---@param seat lobby.Seat
function seats.bring_in(seat)
  local player = assert(seat.owner)
  if mw.room(player) == seat.parent then return end
  seat.home = mw.room(player)
  mw.place(player, seat.parent)
end

--- Puts a seat's player back where they came from. One whom another mod has placed elsewhere stays there.
---@param seat lobby.Seat
function seats.send_home(seat)
  local player, home = assert(seat.owner), seat.home
  if mw.room(player) == seat.parent then mw.place(player, home and home.exists and home or nil) end
end

--- Raises if the player has a seat already.
---@param match lobby.Match
---@param player Player
---@param team integer
---@return lobby.Seat
function seats.take(match, player, team)
  local seat = Seat:spawn({ parent = match, owner = player, team = team }, player.id)
  seats.bring_in(seat)
  if match.phase == "playing" then
    player:tell(mw.t "under_way", "green")
    sides.introduce(seat, (seats.teams(match)))
    seats.announce(seat)
  end
  return seat
end

---@param match lobby.Match
---@param text Phrase
---@param style string?
function seats.tell(match, text, style)
  for seat in Seat:each { parent = match, is_away = false } do
    assert(seat.owner):tell(text, style or "grey")
  end
end

return seats
