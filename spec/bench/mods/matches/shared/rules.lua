local mw = require "moonwire"

mw.handle("move", function(_, msg, dt) msg.pawn.at = msg.pawn.at + msg.dir * (5 * dt) end)
