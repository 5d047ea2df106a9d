local mw = require "moonwire"

mw.handle("walk", function(_, msg) msg.pawn.at = msg.pawn.at + mw.vec(msg.step, 0) end)
