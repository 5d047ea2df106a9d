local mw = require "moonwire"

local handled = 0

mw.handle("echo", function(_, msg)
  handled = handled + 1
  return { a = msg.a + 1, b = msg.b, c = msg.c }
end)

mw.command("/handled", { by = "host" }, function() return tostring(handled) end)
