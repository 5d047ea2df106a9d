--- Players fill matches of four as they come, and each has a pawn in theirs.
local mw = require "moonwire"
require "shared.rules"

local Match, Pawn = mw.entity "Match", mw.entity "Pawn"

local SEATS = 4

local function open_match()
  local match = Match:spawn()
  mw.place(match, match)
  return match
end

local filling

mw.on("join", function(player)
  if not filling or #mw.players(filling) == SEATS then filling = open_match() end
  mw.place(player, filling)
  Pawn:spawn({ owner = player, room = filling }, player.name)
end)

--- The ids of some of the crowd's pawns, in its order.
mw.command("/pawns <first:int> <last:int>", { by = "host" }, function(_, args)
  local ids = {}
  for number = args.first, args.last do
    ids[#ids + 1] = Pawn:get("Thin" .. number - 1).id
  end
  return table.concat(ids, " ")
end)

--- Opens matches that have their pawns, and no players.
mw.command("/abandon <count:int>", { by = "host" }, function(_, args)
  for _ = 1, args.count do
    local match = open_match()
    for _ = 1, SEATS do
      Pawn:spawn { room = match }
    end
  end
  return tostring(Match:count())
end)
