local mw = require "moonwire"

local Coin, totals = mw.entity "Coin", mw.keep "totals"

mw.on("game.level", function(coins)
  for worth = 1, coins do
    Coin:spawn { at = { x = worth * 10, y = 50 }, worth = worth }
  end
end)

mw.handle("take", function(player, msg)
  totals[player] = (totals[player] or 0) + msg.coin.worth
  msg.coin:despawn()
  return { total = totals[player] }
end)
