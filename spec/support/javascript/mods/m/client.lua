local mw = require "moonwire"
require "shared.walk"

mw.on("game.call", function(call) mw.game.report(pcall(mw.game[call.name], call.first, nil, call.third)) end)
mw.on("game.tables", function() mw.game.report({ "a", b = true }, { [5] = 1.5 }, {}, mw.me) end)
