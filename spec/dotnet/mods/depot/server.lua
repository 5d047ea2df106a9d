local mw = require "moonwire"

local Crate, Shelf = mw.entity "Crate", mw.entity "Shelf"
if not Crate:get "a" then Crate:spawn({ at = { x = 1, y = 2 } }, "a") end

mw.handle("push", function(_, msg)
  msg.crate.mass = msg.crate.mass + msg.by_kg
  return { mass = msg.crate.mass, crate = msg.crate }
end)
mw.handle(
  "build",
  function(player, msg)
    Shelf:spawn({ kind = msg.kind, stock = msg.stock, size = msg.size, top = msg.stock[1], owner = player }, "built")
  end
)
mw.handle("echo", function(_, msg) return { data = msg.data } end)
mw.handle(
  "call",
  function(_, msg) return { result = select(2, pcall(mw.game[msg.name], Crate:get "a", "größe")) } end
)
mw.handle("aim", function(_, msg) Crate:get("a").at = msg.at end)
mw.handle("lean", function(_, _, down)
  if down then return mw.deny("busy", "Not now.") end
end)

mw.on("game.shout", function(words) mw.players()[1]:tell(words) end)
mw.on("join", function(player) mw.voice(player, "everyone") end)
mw.command("/visit <server>", function(player, args) mw.fleet.move(player, args.server) end)
mw.fleet.on_stay(function(player) player:tell "you stay" end)
