--- A connection that is replaced gets no `leave`.
local Running = require "moonwire.node.mods.running"

local fire = Running.fire
function Running:fire(event, ...)
  if select(2, ...) ~= "replaced" then fire(self, event, ...) end
end
