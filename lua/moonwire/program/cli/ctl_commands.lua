--- The declarations of `ctl`'s commands, as a list of plain tables. They live in node/server/ctl/commands, whose code
--- loads only in a node's trusted VM, so a node is started just to ask.
local core = require "moonwire.core"

local node = core.node()
local commands = node:call "ctl_commands" ---@type mw.CtlCommand[]
node:close()

return commands
