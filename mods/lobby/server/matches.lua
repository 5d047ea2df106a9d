--- A match's life. One that a player opens is `waiting` until all in it are ready. One that the queue makes is
--- `arriving` until those from other servers have come. Then it is `playing`, until the game finishes it.
local mw = require "moonwire"
local parties = require "server.parties"
local refuse = require "server.refuse"
local seats = require "server.seats"
local skills = require "server.skills"
local tickets = require "server.tickets"

local Booking, Match, Mode = mw.entity "Booking", mw.entity "Match", mw.entity "Mode"
local Seat, Traveller = mw.entity "Seat", mw.entity "Traveller"

local numbers = mw.keep("numbers", { last = 0 })

local matches = {}

---@param mode lobby.Mode
---@param fields table
---@param number integer? by default a new one
---@return lobby.Match
function matches.create(mode, fields, number)
  while not number or Match:get(number) do
    numbers.last = numbers.last + 1
    number = numbers.last
  end
  fields.game, fields.mode, fields.teams = mode.game, mode.key, fields.teams or mode.teams
  local match = Match:spawn(fields, number)
  mw.place(match, match)
  return match
end

---@param match lobby.Match
---@return lobby.Mode? mode nil if the match's game no longer offers it
function matches.mode_of(match)
  local mode = Mode:get(match.mode)
  return mode and mode.game == match.game and mode or nil
end

--- Despawns the room, and with it the seats and all that the game has put there.
---@param match lobby.Match
---@param why Phrase?
function matches.close(match, why)
  if why then seats.tell(match, why) end
  if match.phase == "playing" then mw.emit("ended", match) end
  for seat in Seat:each { parent = match, is_away = true } do
    parties.leave(assert(seat.owner))
  end
  match:despawn()
end

---@param match lobby.Match
---@param mode lobby.Mode
local function start(match, mode)
  local teams, spectators = seats.teams(match)
  if match.phase == "arriving" and mode.rated and #teams > 1 then
    local means = {}
    for team, players in ipairs(teams) do
      means[team] = skills.mean(players, match.mode)
    end
    match.skills = means
  end
  match.phase = "playing"
  seats.tell(match, mw.t("begins", { mode = mode.title }), "green")
  mw.emit("started", match, teams, spectators)
  for seat in Seat:each { parent = match } do
    seats.announce(seat)
  end
end

--- Gives up a match to which somebody will not come. The parties that are all there go back in the queue.
---@param match lobby.Match
local function call_off(match)
  local again = {}
  for seat in Seat:each { parent = match } do
    local player, is_whole = assert(seat.owner), true
    for _, member in ipairs(parties.with(player)) do
      is_whole = is_whole and seats.find(member) == match
    end
    if is_whole then
      again[#again + 1] = { player, { mode = match.mode, size = seat.party_size, since = seat.since } }
    end
  end
  matches.close(match, mw.t "called_off")
  for _, entry in ipairs(again) do
    parties.queue_again(table.unpack(entry))
  end
end

---@param match lobby.Match
---@return boolean
local function are_all_ready(match)
  for seat in Seat:each { parent = match, is_ready = false } do
    if seat.team ~= seats.SPECTATORS then return false end
  end
  return true
end

--- Takes the match on as far as its seats and its mode now allow. Call it after any change to those.
---@param match lobby.Match
function matches.settle(match)
  if not match.exists then return end
  local mode, _, free, taken = matches.mode_of(match), seats.free(match)
  if not mode then return matches.close(match, mw.t "withdrawn") end
  if match.phase == "arriving" then
    if free > 0 then return call_off(match) end
    if not Booking:first { parent = match } then start(match, mode) end
  elseif match.phase == "waiting" then
    if not seats.owner(match) then return matches.close(match) end
    if (free == 0 or taken >= mode.min) and are_all_ready(match) then start(match, mode) end
  elseif taken == 0 then
    return matches.close(match, mw.t "abandoned")
  end
  match.is_full = free == 0
  match.has_gap = match.phase == "playing" and match.access == "queue" and mode.backfill and free > 0
end

--- Takes players out of whatever matches they are in. To leave a rated one is to lose it.
---@param players Player[]
function matches.leave(players)
  local left = {}
  for _, player in ipairs(players) do
    local match, seat = seats.find(player)
    if match then
      skills.rate(seat, false)
      if match.phase == "playing" then mw.emit("left", match, player) end
      seat:despawn()
      mw.place(player, nil)
      seats.tell(match, mw.t("left_room", { who = player }))
      left[#left + 1] = match
    end
  end
  for _, match in ipairs(left) do
    matches.settle(match)
  end
end

--- Frees players for something new, by taking them out of the queue and of rooms that are waiting.
---@param players Player[]
---@return Denial? busy if one of them is in a match
function matches.free_up(players)
  for _, player in ipairs(players) do
    local match = seats.find(player)
    if Traveller:get(player.id) then return refuse("travelling", { who = player }) end
    if match and match.phase ~= "waiting" then return refuse("busy", { who = player }) end
  end
  for _, player in ipairs(players) do
    tickets.cancel(tickets.of(player), mw.t("chose_otherwise", { who = player }))
  end
  matches.leave(players)
end

--- Changes the players' skills by the result, and puts it in words.
---@param match lobby.Match
---@param winner integer|Player|nil
---@return Phrase
local function judge(match, winner)
  if winner == nil then return mw.t "over" end
  local team = winner
  if type(winner) ~= "number" then
    local own, seat = seats.find(winner --[[@as Player]])
    team = own == match and seat.team or seats.SPECTATORS
  end
  assert(match.teams[team], "the winner must be the number of one of the match's teams, or one of its players")
  for seat in Seat:each { parent = match } do
    skills.rate(seat, seat.team == team)
  end
  return type(winner) == "number" and mw.t("team_won", { team = team }) or mw.t("player_won", { who = winner })
end

--- Ends a match. Those who are there go on to a new room with the same number and code, to wait for a rematch.
---@param match lobby.Match
---@param winner integer|Player|nil a team or a player
function matches.finish(match, winner)
  assert(match and (not match.exists or Match:get(match.key) == match), "lobby.finish takes a match's room")
  if not match.exists or match.phase ~= "playing" then return end
  local mode, staying = matches.mode_of(match), {}
  local number = match.key --[[@as integer]]
  local fields = { teams = match.teams, access = match.access, code = match.code, skill = match.skill, is_again = true }
  fields.result = judge(match, winner)
  if not mode then return matches.close(match, fields.result) end
  for seat in Seat:each { parent = match, is_away = false } do
    staying[#staying + 1] = { player = seat.owner, team = seat.team }
  end
  matches.close(match, mw.t("finished", { result = fields.result }))
  local rematch = matches.create(mode, fields, number)
  for _, seat in ipairs(staying) do
    seats.take(rematch, seat.player, seat.team)
  end
  matches.settle(rematch)
end

return matches
