local mw = require "moonwire"
require "shared.rules"

local Thing = mw.entity "Thing"

local function look(thing, field) return thing[field or "parts"], mw.smooth(thing, "at"), mw.sampled(thing) end

Thing:on("spawn", look)
Thing:on("change", look)
mw.handle("changed", function() end)
mw.handle("blink", function() end)
mw.peer.on("wave", function() end)
mw.peer.on_ready(function(player) mw.peer.send("wave", { 1 }, player) end)
