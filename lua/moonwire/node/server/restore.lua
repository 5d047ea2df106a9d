--- Restores a named save: replaces the running mods' saved data with the save's, on disk and in the world.
local copy = require "moonwire.node.base.copy"
local db = require "moonwire.sys.db"
local evict = require "moonwire.node.server.evict"
local pages = require "moonwire.node.store.pages"
local rows = require "moonwire.node.store.rows"
local sql = require "moonwire.node.store.sql"
local time = require "moonwire.sys.time"

---@class mw.Restore
---@field chores mw.Chores
---@field definitions mw.Definitions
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
    chores = server.chores,
    definitions = server.definitions,
    install = server.install,
    outbox = server.outbox,
    relayout = server.relayout,
    running = server.running,
    saves = server.saves,
    saving = server.saving,
  }, Restore)
end

--- Makes some of a table's live rows on disk the same as a save's, and writes only those that differ.
---@param slot string
---@param name string the table
---@param group string the column that has the same value in all those rows
---@param value string
---@param key string the column that tells them apart
local function copy_differences(slot, name, group, value, key)
  local words = { T = name, GROUP = group, KEY = key, COLUMNS = sql.COLUMNS[name] }
  for _, statement in ipairs {
    [[DELETE FROM $T AS live WHERE save = '' AND $GROUP = ?2
      AND NOT EXISTS (SELECT 1 FROM $T WHERE save = ?1 AND $GROUP = ?2 AND $KEY = live.$KEY)]],
    [[REPLACE INTO $T SELECT '', $COLUMNS, checksum FROM $T AS saved WHERE save = ?1 AND $GROUP = ?2
      AND NOT EXISTS (SELECT 1 FROM $T
        WHERE save = '' AND $GROUP = ?2 AND $KEY = saved.$KEY AND checksum = saved.checksum)]],
  } do
    db.write((statement:gsub("$(%u+)", words)), slot, value)
  end
end

--- Restores the rows of a mod's types that it does not save now. The others go by way of the world.
---@param slot string
---@param mod mw.Generation
local function restore_unused_types(slot, mod)
  local prefix, declared, seen = mod.name .. ".", rows.types_of(mod.schema), {}
  for _, save in ipairs { "", slot } do
    for _, type in ipairs(pages.types(save, prefix)) do
      local is_saved = (declared[type:sub(#prefix + 1)] or {}).saved
      if not is_saved and not seen[type] then copy_differences(slot, "entities", "type", type, "id") end
      seen[type] = true
    end
  end
end

--- A type that a reload has dropped keeps its entities in the world, hidden. The restore outdates them, so they go, and
--- a reload that declares the type again reads its rows from the disk.
---@param self mw.Restore
---@param mod mw.Generation
---@return mw.Layout layout the mod's, afterwards
local function evict_hidden_types(self, mod)
  local hidden, layout = {}, copy(mod.layout)
  for name, old in pairs(layout.tables) do
    hidden[name] = old.hidden and old.saved and old or nil
  end
  if not next(hidden) then return layout end
  layout.tables = copy(layout.tables)
  for name, emptied in pairs(evict(self.definitions, self.running, mod.name, hidden)) do
    layout.tables[name] = emptied
  end
  return layout
end

--- Game time is not restored, so each schedule is moved to keep the time that it had left.
---@param slot string
---@param mod string
---@param saved_s number the game time of the save; negative for one from format 2, which has no schedules
local function restore_schedules(slot, mod, saved_s)
  if saved_s < 0 then return end
  local columns = sql.COLUMNS.schedules:gsub("due", "due + ?3")
  local statement = "REPLACE INTO schedules SELECT '', %s, checksum(%s) FROM schedules WHERE save = ?1 AND mod = ?2"
  db.write("DELETE FROM schedules WHERE save = '' AND mod = ? AND NOT transient", mod)
  db.write(statement:format(columns, columns), slot, mod, time.now() - saved_s)
end

--- Replaces the running mods' saved data with a named save's, or raises and changes nothing.
---@param name string
---@param force boolean? even if that duplicates or loses what players have carried between servers
function Restore:run(name, force)
  self.chores:finish_copies()
  self.chores:announce() -- so that the mods hear of those saves before they hear of the restore
  self.saving:flush_world()
  local problem = self.saves:existence_problem(name) or not force and self.saves:restore_problem(name)
  if problem then error(problem, 0) end
  local query = "SELECT slot, mod, exchanges, game_s FROM saves WHERE name = ?"
  local slot, only, saved_exchanges, saved_s = table.unpack(db.read(query, name)[1])
  local mods = only == "" and self.running.list or { self.running:find(only) }
  self.relayout:run(function(layouts)
    local batches = {}
    if only == "" then sql.set_fact("exchanges", saved_exchanges) end
    for _, mod in ipairs(mods) do
      layouts[mod] = evict_hidden_types(self, mod)
    end
    for _, mod in ipairs(mods) do
      restore_unused_types(slot, mod)
      copy_differences(slot, "store", "mod", mod.name, "key")
      restore_schedules(slot, mod.name, saved_s)
      layouts[mod] = self.install:schema(mod, layouts[mod], batches, slot)
    end
    rows.make_way(batches)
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
