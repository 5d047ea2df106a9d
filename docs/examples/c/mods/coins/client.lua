local mw = require "moonwire"

mw.entity("Coin"):on("despawn", function()
  if mw.game.play_sound then mw.game.play_sound "chime" end -- the terminal client has no such function
end)
