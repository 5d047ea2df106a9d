--- Has a server hash and copy new assets a slice at a time, so that a reload of them holds up no tick.
local loop = require "moonwire.program.base.loop"

--- Calls `done` once the mods' assets have been read. If few are new, that is before this returns.
---@param node mw.CoreNode
---@param names string[] none for all that run
---@param done fun()
local function read_ahead(node, names, done)
  if loop.is_stopping() or node:call("read_ahead", names) then return done() end
  loop.after(1, function() read_ahead(node, names, done) end)
end

return read_ahead
