--- What players do with the rooms that they open themselves: joining, watching, choosing a team and getting ready.
local matches = require "server.matches"
local mw = require "moonwire"
local parties = require "server.parties"
local refuse = require "server.refuse"
local seats = require "server.seats"
local title = require "shared.title"

local Match, Mode, Seat = mw.entity "Match", mw.entity "Mode", mw.entity "Seat"
local Removal = mw.entity "Removal"

--- That makes 2^50 codes, of which a player can try 20 a second. No two of the characters look alike.
local CODE_LENGTH, CODE_CHARACTERS = 10, "23456789ABCDEFGHJKLMNPQRSTUVWXYZ"

local rooms = {}

---@return string
local function new_code()
  local code = ""
  for _ = 1, CODE_LENGTH do
    local at = math.random(#CODE_CHARACTERS)
    code = code .. CODE_CHARACTERS:sub(at, at)
  end
  return Match:first { code = code } and new_code() or code
end

--- Finds a room by its code, or else by its number unless it is private. Punctuation that was copied too is ignored.
---@param word string
---@return lobby.Match?
local function find(word)
  local code, number = word:upper():gsub("[%s%p]", ""), math.tointeger(tonumber((word:gsub("[.,:]$", "")), 10))
  local match = number and Match:get(number)
  return #code == CODE_LENGTH and Match:first { code = code } or match and match.access ~= "private" and match or nil
end

---@param match lobby.Match
---@param players Player[]
---@param asker Player
---@return Denial?
local function check_welcome(match, players, asker)
  for _, player in ipairs(players) do
    if Removal:first { number = match.key, who = player } then
      return mw.deny("was_removed", mw.t(player == asker and "you_were_removed" or "was_removed", { who = player }))
    end
  end
end

--- A leader takes their party along.
---@param player Player
---@return Player[]
local function company_of(player)
  local players = { player }
  for _, member in ipairs(parties.leads(player) and parties.with(player) or {}) do
    if member ~= player then players[#players + 1] = member end
  end
  return players
end

--- Seats players in the emptiest team, and those who do not fit there in the next.
---@param match lobby.Match
---@param players Player[]
---@return Denial?
local function seat_together(match, players)
  local free, total = seats.free(match)
  if total < #players then return refuse "room_full" end
  local team
  for _, player in ipairs(players) do
    if not team or free[team] == 0 then
      team = 1
      for other, count in ipairs(free) do
        if count > free[team] then team = other end
      end
    end
    seats.tell(match, mw.t("joined_room", { who = player }))
    seats.take(match, player, team)
    free[team] = free[team] - 1
    if match.phase == "waiting" then player:tell(title(match) .. " " .. mw.t "say_ready", "green") end
  end
  matches.settle(match)
end

---@param player Player
---@param mode lobby.Mode
---@param is_private boolean
---@return Denial?
function rooms.open(player, mode, is_private)
  local players, fields = company_of(player), is_private and { access = "private", code = new_code() } or {}
  return matches.free_up(players, player) or seat_together(matches.create(mode, fields), players)
end

---@param player Player
---@param word string a number or a code
---@return Denial?
function rooms.join(player, word)
  local match = find(word)
  if not match or match.access == "queue" then return refuse "no_room" end
  if seats.find(player) == match then return refuse "there_already" end
  if match.phase == "playing" and not assert(Mode:get(match.mode)).backfill then return refuse "has_begun" end
  local players = {}
  for _, member in ipairs(company_of(player)) do
    if seats.find(member) ~= match then players[#players + 1] = member end
  end
  return check_welcome(match, players, player) or matches.free_up(players, player) or seat_together(match, players)
end

---@param match lobby.Match
---@return boolean
local function takes_spectator(match)
  return Seat:count { parent = match, team = seats.SPECTATORS } < mw.settings.spectators
end

---@param player Player
---@param word string a number, a code, or the name of somebody in a room that is not private
---@return Denial?
function rooms.watch(player, word)
  local match, other = find(word), mw.find_player(word)
  if not match and other then
    match = seats.find(other)
    if match and match.access == "private" then match = nil end
  end
  if not match or match.phase == "arriving" then return refuse "no_room" end
  if seats.find(player) == match then return refuse "there_already" end
  if not takes_spectator(match) then return refuse "no_spectators" end
  local denial = check_welcome(match, { player }, player) or matches.free_up({ player }, player)
  if denial then return denial end
  seats.tell(match, mw.t("watches", { who = player }))
  player:tell(title(match), "green")
  seats.take(match, player, seats.SPECTATORS)
end

---@param player Player
---@param team integer
---@return Denial?
function rooms.choose_team(player, team)
  local match, seat = seats.find(player)
  if not match or match.phase ~= "waiting" then return refuse "not_waiting" end
  if team == seat.team then return end
  if team == seats.SPECTATORS then
    if not takes_spectator(match) then return refuse "no_spectators" end
  elseif (seats.free(match)[team] or 0) == 0 then
    return refuse(match.teams[team] and "team_full" or "no_team")
  end
  seat.team, seat.is_ready = team, false
  seats.tell(match, mw.t(team == seats.SPECTATORS and "watches" or "changed_team", { who = player, team = team }))
  matches.settle(match)
end

--- Says that the player is ready, or takes that back.
---@param player Player
---@return Denial?
function rooms.toggle_ready(player)
  local match, seat = seats.find(player)
  if not match or match.phase ~= "waiting" then return refuse "not_waiting" end
  if seat.team == seats.SPECTATORS then return refuse "only_watching" end
  seat.is_ready = not seat.is_ready
  seats.tell(match, mw.t(seat.is_ready and "is_ready" or "is_not_ready", { who = player }))
  matches.settle(match)
end

--- Lets a room's owner remove somebody who holds up the start, and keeps them out for a while.
---@param player Player
---@param other Player
---@return Denial?
function rooms.remove(player, other)
  local match = seats.find(player)
  if not match or match.phase ~= "waiting" then return refuse "not_waiting" end
  if seats.owner(match) ~= player then return refuse("not_owner", { who = seats.owner(match) }) end
  if seats.find(other) ~= match then return refuse("not_here", { who = other }) end
  other:tell(mw.t("removed", { who = player }), "red")
  if other ~= player then
    local removal = Removal:spawn { number = match.key, who = other }
    mw.show(removal, {})
    mw.schedule("removal lapses", removal, mw.settings.removal)
  end
  matches.leave { other }
end

mw.on("removal lapses", function(removal)
  if removal.exists then removal:despawn() end
end)

return rooms
