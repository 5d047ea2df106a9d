--- Changes the layouts of running mods without a reload, for a restore or a purge.
local generation = require "moonwire.node.mods.generation"
local sync = require "moonwire.sys.sync"
local transaction = require "moonwire.sys.transaction"
local world = require "moonwire.sys.world"

---@class mw.Relayout
---@field schedules mw.Schedules
---@field subscriptions mw.Subscriptions
---@field values mw.Values
local Relayout = {}
Relayout.__index = Relayout

---@param server mw.Server
---@return mw.Relayout
function Relayout.new(server)
  return setmetatable({
    schedules = server.schedules,
    subscriptions = server.subscriptions,
    values = server.values,
  }, Relayout)
end

--- Runs a change as one transaction, and then sends the clients again each mod whose layout it changed.
---@param change fun(layouts: table<mw.Generation, mw.Layout>) fills in each mod's new layout
function Relayout:run(change)
  local layouts = {}
  transaction.begin()
  local ok, problem = pcall(change, layouts)
  transaction.finish(ok)
  world.release_journal()
  self.values:forget_sizes()
  self.schedules:forget_totals()
  if not ok then error(problem, 0) end
  for mod, layout in pairs(layouts) do
    local old = { layout = mod.layout }
    mod.layout = layout
    if generation.reshaped(old, mod)[1] then self.subscriptions:resend(mod) end
    sync.refresh(mod.slot)
    self.values:measure(mod.name)
  end
  transaction.settle()
end

return Relayout
