--- Each player has a pawn, and all see all.
local mw = require "moonwire"
require "shared.rules"

local Pawn = mw.entity "Pawn"

mw.on("join", function(player) Pawn:spawn({ owner = player }, player.name) end)

--- The ids of the crowd's pawns, in its order.
mw.command("/pawns", { by = "host" }, function()
  local ids = {}
  for number = 1, Pawn:count() do
    ids[number] = Pawn:get("Thin" .. number - 1).id
  end
  return table.concat(ids, " ")
end)
