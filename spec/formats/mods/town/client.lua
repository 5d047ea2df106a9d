local mw = require "moonwire"

mw.on("ready", function()
  mw.store.set("visits", (mw.store.get "visits" or 0) + 1)
  print("visit " .. mw.store.get "visits")
end)
