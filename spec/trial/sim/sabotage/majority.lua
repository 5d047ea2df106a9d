--- A standby takes over from a silent host without a majority of the ballots.
local Standby = require "moonwire.node.server.standby.standby"

function Standby.count_ballots() return 1, 1 end
