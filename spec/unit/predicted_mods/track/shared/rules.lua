local mw = require "moonwire"

local Cart, Flag = mw.entity "Cart", mw.entity "Flag"

mw.handle("roll", function(_, msg)
  local cart = Cart:get "own"
  cart.at, cart.steps = cart.at + mw.vec(msg.by, 0), cart.steps + 1
end)

mw.handle("ring", function()
  local cart = Cart:get "own"
  mw.game.sound(cart.steps)
  cart.bell = mw.game.ground(cart.steps)
end)

mw.handle("plant", function() Flag:spawn { height = 3 } end)
