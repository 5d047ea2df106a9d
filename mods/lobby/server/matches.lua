--- A match's life. One that a player opens is `waiting` until all in it are ready. One that the queue makes is
--- `arriving` until those from other servers have come. Then it is `playing`, until the game finishes it.
local mw = require "moonwire"
local parties = require "server.parties"
local refuse = require "server.refuse"
local seats = require "server.seats"
local sides = require "server.sides"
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
  for seat in Seat:each { parent = match } do
    if seat.is_away then parties.leave(assert(seat.owner)) end
    seats.send_home(seat)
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
    seats.bring_in(seat)
    sides.introduce(seat, teams)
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

--- A match that its game could not set up is off. Its players are not queued again, since the next would fail too.
--- It closes in the next tick, after the other events of its start.
mw.on("listener_failed", function(mod, name, match)
  if name ~= "started" or not match.exists or mod ~= match.game then return end
  match.skills = {}
  mw.schedule("start failed", match, 0)
end)

mw.on("start failed", function(match)
  if match.exists then matches.close(match, mw.t "start_failed") end
end)

--- Takes players out of whatever matches they are in. To leave a rated one is to lose it, unless there is nobody left
--- to lose to.
---@param players Player[]
function matches.leave(players)
  local left = {}
  for _, player in ipairs(players) do
    local match, seat = seats.find(player)
    if match then
      if match.phase == "playing" then
        mw.emit("left", match, player)
        if seat.team ~= seats.SPECTATORS and seats.teams_left(match)[2] then
          skills.rate(seat, false)
          -- That waits for the game's `lobby.left` listener, which may want to finish the match itself.
          mw.schedule("forfeit", match, 0)
        end
      end
      seats.send_home(seat)
      seat:despawn()
      seats.tell(match, mw.t("left_room", { who = player }))
      left[#left + 1] = match
    end
  end
  for _, match in ipairs(left) do
    matches.settle(match)
  end
end

--- The match that a player plays in or watches. A room that waits for its players to be ready does not count.
---@param player Player
---@return lobby.Match?
function matches.of(player)
  local match = seats.find(player)
  return match and match.phase ~= "waiting" and match or nil
end

--- Puts things right if another mod has placed a player outside their room. They go back into a match, but have left a
--- room that was only waiting.
---@param player Player
---@return boolean is_back
function matches.recover(player)
  local match, seat = seats.find(player)
  if not match or mw.room(player) == match then return false end
  if match.phase == "waiting" then
    matches.leave { player }
    return false
  end
  seats.bring_in(seat)
  player:tell(mw.t "put_back", "green")
  return true
end

--- Frees players for something new, by taking them out of the queue and of rooms that are waiting.
---@param players Player[]
---@param asker Player
---@return Denial? busy if one of them is in a match
function matches.free_up(players, asker)
  if matches.of(asker) then return mw.deny("busy", mw.t "you_are_busy") end
  for _, player in ipairs(players) do
    if Traveller:get(player.id) then return refuse("travelling", { who = player }) end
    if matches.of(player) then return refuse("busy", { who = player }) end
  end
  for _, player in ipairs(players) do
    tickets.cancel(tickets.of(player), mw.t("chose_otherwise", { who = player }))
  end
  matches.leave(players)
end

return matches
