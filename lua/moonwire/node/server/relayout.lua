--- Changes the layouts of running mods without a reload, for a restore or a purge.
local hello = require "moonwire.node.server.hello"
local running = require "moonwire.node.mods.running"
local schedules = require "moonwire.node.store.schedules"
local sync = require "moonwire.sys.sync"
local transaction = require "moonwire.sys.transaction"
local values = require "moonwire.node.store.values"

--- Runs the change as one transaction. Then the mods whose layouts it changed are sent again.
---@param change fun(layouts: table<mw.Generation, mw.Layout>) fills in each mod's new layout
return function(change)
  local layouts = {}
  transaction.begin()
  local ok, problem = pcall(change, layouts)
  transaction.finish(ok)
  values.forget_sizes()
  schedules.forget_totals()
  if not ok then error(problem, 0) end
  for mod, layout in pairs(layouts) do
    local old = { layout = mod.layout }
    mod.layout = layout
    if running.reshaped(old, mod)[1] then hello.resend(mod) end
    sync.refresh(mod.slot)
    values.measure(mod.name)
  end
  transaction.settle()
end
