--- Answers leave before their commit.
local saving = require "moonwire.node.server.saving"
local time = require "moonwire.sys.time"

local commit = saving.commit
function saving.commit(everything) return not (everything or time.realtime() % 2 < 0.1) or commit(everything) end
