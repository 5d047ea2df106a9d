local mw = require "moonwire"
require "shared.walk"

local Pawn, Box, Twin = mw.entity "Pawn", mw.entity "Box", mw.entity "Twin"

mw.view(Pawn, "mine", function(pawn, player) return pawn.owner == player end)

mw.on("load", function()
  if not Twin:get(7) then Twin:spawn({}, 7) end
end)
mw.on("join", function(player) Pawn:spawn({ owner = player, secret = 1 }, player.name) end)
mw.on("leave", function(player) Pawn:get(player.name):despawn() end)

mw.handle("pack", function(player, msg)
  local fields = { owner = player, parent = msg.pawn }
  for name, value in pairs(msg) do
    fields[name] = value
  end
  return { box = Box:spawn(fields), seen = ("%d %d %d %s"):format(msg.wide, #msg.text, #msg.blob, msg.who.name) }
end)

mw.handle("halve", function(_, msg)
  if msg.number % 2 == 1 then return mw.deny("odd", "That is odd.") end
  return { half = msg.number // 2 }
end)

mw.handle("echo", function(_, msg) return { data = msg.data } end)
mw.handle("remove", function(_, msg) msg.box:despawn() end)
mw.handle("horn", function(_, msg, down) msg.pawn.honking = down end)
mw.handle("feel", function(_, msg) msg.pawn.mood = msg.mood end)
for _, name in ipairs { "blank", "ping", "claim", "shout" } do
  mw.handle(name, function() end)
end
