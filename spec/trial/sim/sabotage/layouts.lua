--- A table goes on being sent while its layout changes.
local connection = require "moonwire.sys.connection"

local subscribe, on = connection.subscribe, {}
function connection.subscribe(peer, table, wanted)
  on[peer] = on[peer] or {}
  on[peer][table] = wanted or on[peer][table]
  subscribe(peer, table, on[peer][table])
end
