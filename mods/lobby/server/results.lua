--- The end of a match, by the game's word or by forfeit: its skills, what its players are told, and its rematch.
local matches = require "server.matches"
local mw = require "moonwire"
local seats = require "server.seats"
local skills = require "server.skills"

local Match, Seat = mw.entity "Match", mw.entity "Seat"

local results = {}

--- What one player is told at the end.
---@param seat lobby.Seat
---@param result Phrase
---@param team integer? the winner
---@param has_rematch boolean
---@return Phrase
local function verdict(seat, result, team, has_rematch)
  local is_watching = seat.team == seats.SPECTATORS
  local match = seat.parent --[[@as lobby.Match]]
  if team and match.teams[2] and not is_watching then
    local own = mw.t(seat.team == team and "you_won" or "you_lost")
    local says_more = mw.translate(result) ~= mw.translate(mw.t("team_won", { team = seat.team }))
    result = says_more and own .. " " .. result or own
  end
  return has_rematch and mw.t(is_watching and "finished_watching" or "finished", { result = result }) or result
end

--- Those who are there go on to a new room with the same number and code, to wait for a rematch.
---@param match lobby.Match
---@param result Phrase
---@param team integer? the winner
local function conclude(match, result, team)
  local mode, staying = matches.mode_of(match), {}
  local number = match.key --[[@as integer]]
  local fields = { teams = match.teams, access = match.access, code = match.code, skill = match.skill }
  fields.is_again, fields.result = true, result
  for seat in Seat:each { parent = match } do
    local player = assert(seat.owner)
    local is_there = not seat.is_away and mw.room(player) == match
    if team then skills.rate(seat, seat.team == team) end
    if not seat.is_away then player:tell(verdict(seat, result, team, is_there and mode ~= nil), "grey") end
    if is_there then staying[#staying + 1] = { player = player, team = seat.team } end
  end
  matches.close(match)
  if not mode then return end
  local rematch = matches.create(mode, fields, number)
  for _, seat in ipairs(staying) do
    seats.take(rematch, seat.player, seat.team)
  end
  matches.settle(rematch)
end

--- A room that has gone passes, since its match may have ended a moment ago.
---@param value any
---@return boolean
local function is_room(value)
  local can_read, is_one = pcall(function() return value.exists == false or Match:get(value.key) == value end)
  return can_read and is_one
end

---@param match lobby.Match
---@param winner integer|Player|nil a team or a player; nil for a draw
function results.finish(match, winner)
  if not is_room(match) then
    error(("lobby.finish takes a match's room, not %s; for an entity in a match, pass its .room"):format(match), 0)
  end
  if not match.exists or match.phase ~= "playing" then return end
  if winner == nil then return conclude(match, mw.t "over") end
  local team = winner
  if type(winner) ~= "number" then
    local own, seat = seats.find(winner --[[@as Player]])
    team = own == match and seat.team or seats.SPECTATORS
  end
  assert(match.teams[team], "the winner must be the number of one of the match's teams, or one of its players")
  local result = type(winner) == "number" and mw.t("team_won", { team = team }) or mw.t("player_won", { who = winner })
  conclude(match, result, team --[[@as integer]])
end

mw.on("forfeit", function(match)
  local mode = match.exists and matches.mode_of(match)
  if not mode or mode.backfill then return end
  local left = seats.teams_left(match)
  if #left ~= 1 then return end
  conclude(match, mw.t("forfeit", { team = left[1] }), left[1])
end)

return results
