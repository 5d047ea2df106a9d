--- Takes mods out of a running server. To them it is as if the server had stopped: their players leave, what is
--- `saved` stays on disk, and the rest is gone.
local evict = require "moonwire.node.server.evict"
local roster = require "moonwire.sys.roster"
local routes = require "moonwire.sys.routes"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"
local vms = require "moonwire.sys.vms"

---@param server mw.Server
---@param mod mw.Generation
local function remove(server, mod)
  for _, player in ipairs(roster.players()) do
    vms.call(mod.slot, "fire", "leave", player, "stopped")
  end
  vms.call(mod.slot, "stop")
  server.saving:flush_world()
  transaction.begin()
  local ok, problem = pcall(evict, server.definitions, server.running, mod.name, mod.layout.tables)
  transaction.finish(ok)
  if not ok then error(problem, 0) end
  server.running:remove(mod)
  sync.lift_focuses(mod.slot)
  routes.lift(mod.slot)
  server.clock:release_absent_mods()
  server.overrides:record_unloaded(mod)
  server.hello:withdraw(mod)
  server.probation:dismiss(mod.name)
  server.sources.previous[mod.name] = nil
  transaction.settle()
  server.recorder:begin_anew()
  server.deploy_log:add("unload", { { name = mod.name } }, "done")
  server.outbox:log("info", nil, "unloaded " .. mod.name, "shown")
  server.running:fire("mod_unloaded", mod.name)
  transaction.settle()
end

---@param server mw.Server
---@param names string[]
return function(server, names)
  local leaving = {}
  for _, name in ipairs(names) do
    leaving[server.running:find(name).name] = true
  end
  for _, mod in ipairs(server.running.list) do
    for needed in pairs(not leaving[mod.name] and mod.snapshot.manifest.depends or {}) do
      if leaving[needed] then text.fail("%s needs %s; unload both, or neither", mod.name, needed) end
    end
  end
  server.deploy:restart_without(leaving)
  for index = #server.running.list, 1, -1 do
    if leaving[server.running.list[index].name] then remove(server, server.running.list[index]) end
  end
end
