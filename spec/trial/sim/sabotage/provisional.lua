--- A client that draws its screen forgets to take back the provisional entities that it has just then.
local entries = require "moonwire.node"
local forget_provisional = require "trial.forget_provisional"

local screen = entries.screen
function entries.screen(...)
  if entries.node.running.side == "client" then forget_provisional() end
  return screen(...)
end
