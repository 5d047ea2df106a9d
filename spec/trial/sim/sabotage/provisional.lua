--- A client that draws its screen forgets to take back the provisional entities that it has just then.
local entries = require "moonwire.node"
local forget_provisional = require "trial.forget_provisional"

local join = entries.join
function entries.join(...)
  local joined, screen = join(...), entries.screen
  function entries.screen()
    forget_provisional()
    return screen()
  end
  return joined
end
