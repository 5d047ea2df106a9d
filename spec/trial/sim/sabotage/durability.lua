--- Answers leave before their commit.
local Saving = require "moonwire.node.server.saving"
local time = require "moonwire.sys.time"

local commit = Saving.commit
function Saving:commit() return time.realtime() % 2 >= 0.1 or commit(self) end
