--- The list of open rooms and of matches to watch. It is one entity, which only those without a seat see, and changes
--- at most twice a second.
local mw = require "moonwire"
local seats = require "server.seats"

local Board, Match, Seat = mw.entity "Board", mw.entity "Match", mw.entity "Seat"

local MAX_LISTED, DELAY_S = 20, 0.5

local board = {}

--- The order of the list. Those that can only be watched come last, so that they cannot crowd out the others.
local KINDS = {
  { access = "open", is_full = false, phase = "waiting" },
  { access = "open", is_full = false, phase = "playing" },
  { access = "open", is_full = true },
  { access = "queue", phase = "playing" },
}

---@return table[]
function board.list()
  local listed = {}
  for _, kind in ipairs(KINDS) do
    for match in Match:each(kind) do
      if #listed == MAX_LISTED then return listed end
      local _, free, taken = seats.free(match)
      local owner = seats.owner(match) -- nil while its only players are on their way from another server
      listed[#listed + 1] = owner
        and {
          number = match.key,
          mode = match.mode,
          owner = owner,
          players = taken,
          seats = free + taken,
          is_playing = match.phase == "playing",
          is_queued = match.access == "queue",
        }
    end
  end
  return listed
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
Match:on("change", refresh_soon)
for _, event in ipairs { "spawn", "despawn", "change" } do
  Seat:on(event, refresh_soon)
end

return board
