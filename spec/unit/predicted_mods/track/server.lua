local mw = require "moonwire"
require "shared.rules"

local Cart = mw.entity "Cart"
Cart:spawn({}, "own")
Cart:spawn({}, "other")

-- The other cart rolls at 3 units a second. It makes state arrive in every tick, so a client reruns its predictions.
mw.on("tick", function()
  local other = Cart:get "other"
  if other then other.at = mw.vec(3 * mw.now(), 0) end
end)
