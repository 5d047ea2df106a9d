--- Answers do not wait for the standby.
local disk = require "moonwire.sys.disk"

function disk.set_on_standby() end
