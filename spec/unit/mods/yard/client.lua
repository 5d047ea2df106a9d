local mw = require "moonwire"

mw.on("game.poke", function(poke)
  print(mw.game.inspect(poke.crate, nil, "").y, mw.game.missing)
  print(pcall(mw.game.inspect, nil, nil, "too heavy"))
end)

local function push() mw.ui.toast(mw.ask("push", { crate = mw.entity("Crate"):get "a" }).mass) end

mw.ui.panel("Yard", function() return mw.ui.list { { text = "push", on_click = push } } end)

local function report(line)
  local at = mw.ui.pointer()
  mw.ui.toast(("%s %s %s"):format(line, mw.ui.down "w", at and ("%g,%g,%s"):format(at.x, at.y, at.pressed)))
end

mw.ui.panel(
  "Plan",
  function() return { mw.ui.input { max_bytes = 4, on_submit = report }, mw.ui.map { width = 9, height = 9 } } end
)
