--- A harness server whose database is a file, on a disk that works only when the spec says so.
local core = require "moonwire.core"
local inline = require "spec.support.inline"

local stepped_disk = {}

--- Starts a server with one mod. Its disk keeps up until `server.is_disk_stalled` is set.
function stepped_disk.serve(parts, folder)
  local methods = getmetatable(core.node())
  local call = methods.call
  function methods.call(node, entry, given, ...)
    if entry == "serve" then
      given.database, given.stepped_disk = folder .. "/world.db", true
    end
    return call(node, entry, given, ...)
  end
  local _ <close> = setmetatable({}, { __close = function() methods.call = call end })
  local server = inline.serve(parts)
  server:each_step(function()
    if not server.is_disk_stalled then server.node:call "step_disk" end
  end)
  return server
end

return stepped_disk
