local mw = require "moonwire"

local datacenter = mw.import "datacenter"

mw.on(
  "load",
  function() datacenter.register_job { key = "barista", title = "Barista", glyph = "b", fee = 150, wage = 2 } end
)

mw.on("datacenter.shift", function(worker)
  if worker.job == "barista" then datacenter.reward { reputation = 1 } end
end)
