local mw = require "moonwire"

mw.on("game.poke", function(poke)
  print(mw.game.inspect(poke.crate, nil, "").y, mw.game.missing)
  print(pcall(mw.game.inspect, nil, nil, "too heavy"))
end)

local function push() mw.ui.toast(mw.ask("push", { crate = mw.entity("Crate"):get "a" }).mass) end

mw.ui.panel("Yard", function() return mw.ui.list { { text = "push", on_click = push } } end)
