--- Restores a named save: replaces the running mods' saved data with the save's, on disk and in the world.
local Slots = require "moonwire.node.store.slots"
local db = require "moonwire.sys.db"
local rows = require "moonwire.node.store.rows"
local sql = require "moonwire.node.store.sql"
local time = require "moonwire.sys.time"
local world = require "moonwire.sys.world"

---@class mw.Restore
---@field install mw.Install
---@field outbox mw.Outbox
---@field relayout mw.Relayout
---@field running mw.Running
---@field saves mw.Saves
---@field saving mw.Saving
local Restore = {}
Restore.__index = Restore

---@param server mw.Server
---@return mw.Restore
function Restore.new(server)
  return setmetatable({
    install = server.install,
    outbox = server.outbox,
    relayout = server.relayout,
    running = server.running,
    saves = server.saves,
    saving = server.saving,
  }, Restore)
end

--- Prepares the world for a restore. An entity that is also in the save stays the same entity. The others are despawned
--- first, to free their keys.
---@param batches mw.Batch[]
local function make_way(batches)
  local kept = {}
  for _, batch in ipairs(batches) do
    for _, row in ipairs(batch.rows) do
      local entity = world.entity(row.id)
      kept[row.id], row.restoring, row.entity = true, true, entity.exists and entity or nil
      if row.entity and batch.name ~= rows.SETTINGS then entity.parent = nil end -- the save says whose child it is
    end
  end
  for _, batch in ipairs(batches) do
    for _, entity in ipairs(world.all(batch.layout.id)) do
      if not kept[entity.id] then entity:despawn() end
    end
  end
end

--- Replaces one mod's live rows on disk with a save's. Game time is not restored, so each schedule is moved to keep the
--- time that it had left.
---@param name string
---@param mod string
local function copy_back(name, mod)
  db.write("DELETE FROM entities WHERE save = '' AND type GLOB ?", mod .. ".*")
  db.write("DELETE FROM store WHERE save = '' AND mod = ?", mod)
  local saved_s, slot = table.unpack(db.read("SELECT game_s, slot FROM saves WHERE name = ?", name)[1])
  -- A save from format 2 has no schedules, so the live ones stay.
  if saved_s < 0 then return Slots.copy_mod(slot, "", mod) end
  db.write("DELETE FROM schedules WHERE save = '' AND mod = ? AND NOT transient", mod)
  Slots.copy_mod(slot, "", mod)
  local restored = "save = '' AND mod = ?2 AND NOT transient"
  sql.update("schedules", "due", "due + ?1", restored, time.now() - saved_s, mod)
end

--- Replaces the running mods' saved data with a named save's, or raises and changes nothing.
---@param name string
---@param force boolean? even if that duplicates or loses what players have carried between servers
function Restore:run(name, force)
  self.saving:require_commit() -- which finishes any save that is being written
  local problem = self.saves:existence_problem(name) or not force and self.saves:restore_problem(name)
  if problem then error(problem, 0) end
  local only, saved_exchanges = table.unpack(db.read("SELECT mod, exchanges FROM saves WHERE name = ?", name)[1])
  local mods = only == "" and self.running.list or { self.running:find(only) }
  self.relayout:run(function(layouts)
    local batches = {}
    if only == "" then sql.set_fact("exchanges", saved_exchanges) end
    for _, mod in ipairs(mods) do
      copy_back(name, mod.name)
      layouts[mod] = self.install:schema(mod, mod.layout, batches, "reread")
    end
    make_way(batches)
    rows.restore(batches)
    for _, mod in ipairs(mods) do
      self.install:ensure_settings(layouts[mod])
      rows.migrate(batches, mod.name)
    end
  end)
  self.outbox:log("info", nil, ('restored "%s"'):format(name))
  self.running:fire("restored", name)
end

return Restore
