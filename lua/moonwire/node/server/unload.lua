--- Takes mods out of a running server. For them it is as if the server had stopped: their players leave, what is
--- `saved` stays on disk, and the rest is gone.
local clock = require "moonwire.node.server.clock"
local deploy = require "moonwire.node.server.deploy"
local hello = require "moonwire.node.server.hello"
local install = require "moonwire.node.mods.install"
local lineup = require "moonwire.node.server.lineup"
local outbox = require "moonwire.node.outbox"
local probation = require "moonwire.node.server.probation"
local roster = require "moonwire.sys.roster"
local rows = require "moonwire.node.store.rows"
local running = require "moonwire.node.mods.running"
local saving = require "moonwire.node.server.saving"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.shared.text"
local transaction = require "moonwire.sys.transaction"
local vms = require "moonwire.sys.vms"
local world = require "moonwire.sys.world"

--- Another mod's entity must not go with its parent.
---@param mod mw.Generation
local function orphan_children(mod)
  local doomed = {}
  for _, layout in pairs(mod.layout.tables) do
    for _, entity in ipairs(world.all(layout.id)) do
      doomed[entity] = true
    end
  end
  for _, other in ipairs(running.list) do
    for name, layout in pairs(other ~= mod and other.layout.tables or {}) do
      for _, entity in ipairs(name ~= install.SETTINGS and world.all(layout.id) or {}) do
        if doomed[entity.parent] then rows.detach(entity) end
      end
    end
  end
end

---@param mod mw.Generation
local function remove(mod)
  for _, player in ipairs(roster.players()) do
    vms.call(mod.slot, "fire", "leave", player, "stopped")
  end
  vms.call(mod.slot, "stop")
  saving.require_commit()
  transaction.begin()
  local ok, problem = pcall(function()
    orphan_children(mod)
    install.evict(mod)
  end)
  transaction.finish(ok)
  if not ok then error(problem, 0) end
  running.remove(mod)
  sync.lift_focuses(mod.slot)
  clock.release()
  lineup.note_unloaded(mod)
  hello.withdraw(mod)
  probation.dismiss(mod.name)
  deploy.previous[mod.name] = nil
  transaction.settle()
  outbox.log("info", nil, "unloaded " .. mod.name, "shown")
end

---@param names string[]
return function(names)
  local leaving = {}
  for _, name in ipairs(names) do
    leaving[running.find(name).name] = true
  end
  for _, mod in ipairs(running.list) do
    for needed in pairs(not leaving[mod.name] and mod.snapshot.manifest.depends or {}) do
      if leaving[needed] then text.fail("%s needs %s; unload both, or neither", mod.name, needed) end
    end
  end
  deploy.do_without(leaving)
  for index = #running.list, 1, -1 do
    if leaving[running.list[index].name] then remove(running.list[index]) end
  end
end
