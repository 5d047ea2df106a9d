--- The list of open rooms. It is one entity, which only those without a seat see, and changes at most twice a second.
local mw = require "moonwire"
local seats = require "server.seats"

local Board, Match, Seat = mw.entity "Board", mw.entity "Match", mw.entity "Seat"

local MAX_LISTED, DELAY_S = 20, 0.5

local board = {}

--- Lists the rooms that are waiting and then those that are playing, the oldest first. Full ones come only if there is
--- space left, so that they cannot crowd out the others.
---@return table[]
function board.list()
  local listed, full = {}, {}
  for _, phase in ipairs { "waiting", "playing" } do
    for match in Match:each { access = "open", phase = phase } do
      if #listed == MAX_LISTED then break end
      local _, free, taken = seats.free(match)
      local owner = seats.owner(match)
      table.insert(free > 0 and listed or full, {
        number = match.key,
        mode = match.mode,
        owner = owner,
        players = taken,
        seats = free + taken,
        is_playing = phase == "playing",
      })
    end
  end
  return table.move(full, 1, math.min(#full, MAX_LISTED - #listed), #listed + 1, listed)
end

local is_due = false

local function refresh()
  is_due = false
  local entity, outsiders = Board:first() or Board:spawn {}, {}
  for _, player in ipairs(mw.players()) do
    if not Seat:get(player.id) then outsiders[#outsiders + 1] = player end
  end
  entity.rooms = board.list()
  mw.show(entity, outsiders)
end

local function refresh_soon()
  if not is_due then mw.after(DELAY_S, refresh) end
  is_due = true
end

mw.on("load", refresh)
mw.on("join", refresh_soon)
for _, event in ipairs { "spawn", "despawn", "change" } do
  Seat:on(event, refresh_soon)
end

return board
