--- A host that has lost its standby goes on without recalling the ballots.
local Ballots = require "moonwire.node.server.standby.ballots"

function Ballots.has_quorum() return true end
