--- Takes mods out of a running server. To them it is as if the server had stopped: their players leave, what is
--- `saved` stays on disk, and the rest is gone.
local roster = require "moonwire.sys.roster"
local rows = require "moonwire.node.store.rows"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"
local vms = require "moonwire.sys.vms"
local world = require "moonwire.sys.world"

--- Detaches other mods' entities from their parents in this mod, or they would be despawned with them.
---@param server mw.Server
---@param mod mw.Generation
local function orphan_children(server, mod)
  local is_leaving = {}
  for _, layout in pairs(mod.layout.tables) do
    for _, entity in ipairs(world.all(layout.id)) do
      is_leaving[entity] = true
    end
  end
  for _, other in ipairs(server.running.list) do
    for name, layout in pairs(other ~= mod and other.layout.tables or {}) do
      for _, entity in ipairs(name ~= rows.SETTINGS and world.all(layout.id) or {}) do
        if is_leaving[entity.parent] then rows.detach(entity) end
      end
    end
  end
end

--- Takes a mod's entities out of the world, inside the open transaction. Its tables first stop being saved, so that the
--- rows on disk stay.
---@param server mw.Server
---@param mod mw.Generation
local function evict(server, mod)
  for name, old in pairs(mod.layout.tables) do
    server.definitions:reshape(mod.name, name, { id = old.id, fields = old.fields, version = old.version })
  end
  for _, layout in pairs(mod.layout.tables) do
    for _, entity in ipairs(world.all(layout.id)) do
      entity:despawn()
    end
  end
end

---@param server mw.Server
---@param mod mw.Generation
local function remove(server, mod)
  for _, player in ipairs(roster.players()) do
    vms.call(mod.slot, "fire", "leave", player, "stopped")
  end
  vms.call(mod.slot, "stop")
  server.saving:require_commit()
  transaction.begin()
  local ok, problem = pcall(function()
    orphan_children(server, mod)
    evict(server, mod)
  end)
  transaction.finish(ok)
  if not ok then error(problem, 0) end
  server.running:remove(mod)
  sync.lift_focuses(mod.slot)
  server.clock:release_absent_mods()
  server.overrides:record_unloaded(mod)
  server.hello:withdraw(mod)
  server.probation:dismiss(mod.name)
  server.sources.previous[mod.name] = nil
  transaction.settle()
  server.outbox:log("info", nil, "unloaded " .. mod.name, "shown")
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
