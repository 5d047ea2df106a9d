--- The modes that games offer.
local matches = require "server.matches"
local mw = require "moonwire"
local tickets = require "server.tickets"

local Match, Mode, Ticket = mw.entity "Match", mw.entity "Mode", mw.entity "Ticket"

local MAX_MODES, MAX_SEATS = 32, 64

local modes = {}

--- Checks a mode as a game gave it, and fills in its defaults. The schema checks the rest when it is assigned.
---@param name any
---@param given table
---@return table<string, any> fields
local function complete(name, given)
  local function check(is_true, problem)
    if not is_true then error(('the mode "%s" %s'):format(name, problem), 0) end
  end
  check(type(name) == "string" and #name <= 32 and name:find "^[%l%d_]+$", "needs a name of up to 32 of a-z, 0-9 and _")
  check(type(given) == "table" and type(given.teams) == "table" and given.teams[1], "needs teams, such as { 2, 2 }")
  local seats = 0
  for _, size in ipairs(given.teams) do
    check(math.type(size) == "integer", "needs a whole number as the size of each team")
    seats = seats + size
  end
  check(seats <= MAX_SEATS, ("has more than %d seats"):format(MAX_SEATS))
  local fields = { title = name, teams = {}, min = seats, backfill = false, rated = true, window = 50, widen = 10 }
  for key, value in pairs(given) do
    check(fields[key] ~= nil, ('has the unknown option "%s"'):format(key))
    fields[key] = value
  end
  check(type(fields.min) == "number" and fields.min <= seats, "needs a min that is at most its number of seats")
  check(pcall(mw.translate, fields.title) and type(fields.title) ~= "number", "needs a text or a phrase as its title")
  return fields
end

--- Each match is settled in a task of its own, since there may be too many for the caller's time budget.
---@param match lobby.Match
local function settle_soon(match)
  mw.task(function() matches.settle(match) end)
end

--- Ends the tickets and matches whose modes are gone. A reload can end the tasks that do so, so `load` calls it too.
local function end_orphans()
  for ticket in Ticket:each() do
    if not ticket.mode then
      mw.task(function() tickets.cancel(ticket.exists and ticket or nil, mw.t "withdrawn") end)
    end
  end
  for match in Match:each() do
    if not matches.mode_of(match) then settle_soon(match) end
  end
end

--- Changes a mode, and brings its tickets and matches into line.
---@param mode lobby.Mode
---@param fields table<string, any>
local function update(mode, fields)
  local min, backfill = mode.min, mode.backfill
  for key, value in pairs(fields) do
    mode[key] = value
  end
  for ticket in Ticket:each { mode = mode } do
    if not tickets.fits(mode, ticket.size) then tickets.cancel(ticket, mw.t "too_many") end
  end
  if mode.min == min and mode.backfill == backfill then return end
  for match in Match:each { mode = mode.key } do
    settle_soon(match)
  end
end

--- Replaces a game's modes. A match keeps the teams that it began with, and ends only if its mode is gone.
---@param game string
---@param offered table<string, table>
function modes.offer(game, offered)
  assert(type(game) == "string" and type(offered) == "table", "lobby.offer takes mw.name, and a table of modes by name")
  local count = Mode:count()
  for mode in Mode:each { game = game } do
    if not offered[mode.key] then mode:despawn() end
  end
  if Mode:count() < count then end_orphans() end
  local names, completed = {}, {}
  for name, given in pairs(offered) do
    names[#names + 1], completed[name] = name, complete(name, given)
  end
  table.sort(names)
  for _, name in ipairs(names) do
    local mode = Mode:get(name) or Mode:spawn({ game = game }, name)
    if mode.game ~= game then error(('%s already offers a mode "%s"'):format(mode.game, name), 0) end
    update(mode, completed[name])
  end
  if Mode:count() > MAX_MODES then error(("the lobby takes at most %d modes"):format(MAX_MODES), 0) end
end

--- Finds a mode by its name, or else by its title in the player's language or the default one.
---@param words string
---@param player Player
---@return lobby.Mode?
function modes.find(words, player)
  local wanted = words:lower()
  local named = #wanted <= 32 and Mode:get(wanted)
  if named then return named end
  for mode in Mode:each() do
    if mw.translate(mode.title, player):lower() == wanted or mw.translate(mode.title):lower() == wanted then
      return mode
    end
  end
end

mw.on("load", end_orphans)
mw.on("mod_unloaded", function(game) modes.offer(game, {}) end)

return modes
