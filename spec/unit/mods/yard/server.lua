local mw = require "moonwire"

local Crate = mw.entity "Crate"
if not Crate:get "a" then Crate:spawn({ at = { x = 1, y = 2 } }, "a") end

mw.handle("push", function(_, msg)
  msg.crate.mass = msg.crate.mass + 1
  return { mass = msg.crate.mass }
end)
mw.handle("aim", function(_, msg) Crate:get("a").at = { x = msg.x, y = 0 } end)
mw.handle("lean", function() return mw.deny("busy", "Not now.") end)

if mw.game.weigh then
  mw.game.weigh(Crate:get "a")
  Crate:on("despawn", mw.game.weigh)
end

mw.on("join", function(player) mw.voice(player, "everyone") end)
