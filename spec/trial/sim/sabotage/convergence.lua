--- Some players are never sent one of the tables.
local connection = require "moonwire.sys.connection"

local running = require("moonwire.node").node.running

local subscribe = connection.subscribe
function connection.subscribe(peer, table, on)
  subscribe(peer, table, on and not (peer % 4 == 0 and table == running.by_name.ledger.layout.tables.Shape.id))
end
