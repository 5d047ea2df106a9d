--- A connection that is replaced gets no `leave`.
local running = require "moonwire.node.mods.running"

local fire = running.fire
function running.fire(event, ...)
  if select(2, ...) ~= "replaced" then fire(event, ...) end
end
