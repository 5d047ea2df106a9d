--- Named saves: copies of the saved entities, settings, stores and schedules, kept in the same database.
local crypto = require "moonwire.crypto"
local database = require "moonwire.node.store.database"
local db = require "moonwire.sys.db"
local formats = require "moonwire.node.store.formats"
local fs = require "moonwire.sys.fs"
local install = require "moonwire.node.mods.install"
local outbox = require "moonwire.node.outbox"
local relayout = require "moonwire.node.server.relayout"
local rows = require "moonwire.node.store.rows"
local running = require "moonwire.node.mods.running"
local saving = require "moonwire.node.server.saving"
local text = require "moonwire.shared.text"
local time = require "moonwire.sys.time"
local world = require "moonwire.sys.world"

local MAX_SAVES, MAX_AUTOMATIC, MAX_NAME_BYTES = 100, 5, 64

--- What a row takes on disk besides its key and value, with its indexes; and room for the ticks that follow a save.
local ROW_BYTES, SPARE_BYTES = 100, 256 * 1024

local saves = {}

---@return {name: string, at: integer}[] by name
function saves.list()
  local list = db.read "SELECT name, at FROM saves ORDER BY name"
  for index, columns in ipairs(list) do
    list[index] = { name = columns[1], at = columns[2] }
  end
  return list
end

--- A fingerprint of the moves in which data has gone to or come from other servers. Each save records it, and can be
--- restored safely only while it is the same. It is the exclusive-or of the moves' ids, so a move whose data was
--- given back, and is thus noted twice, cancels out.
---@return integer
local function exchanges() return database.fact "exchanges" or 0 end

--- Due in the transaction in which a mod gives up a move's data, and again when a mod here takes it.
---@param move_id string
function saves.note_exchange(move_id)
  database.set_fact("exchanges", exchanges() ~ (">i8"):unpack(text.unhex(crypto.hash(move_id))))
end

---@param name string
---@return string? problem
local function name_problem(name)
  local is_sound = #name <= MAX_NAME_BYTES and name:find "%S" and text.clean(name) == name
  return not is_sound and ("A save's name is 1 to %d bytes of plain text."):format(MAX_NAME_BYTES) or nil
end

---@param name string
---@return string? problem
local function absence(name)
  local exists = database.value("SELECT 1 FROM saves WHERE name = ?", name)
  return name_problem(name) or not exists and ('There is no save "%s".'):format(name) or nil
end

--- Why a save cannot be written under this name.
---@param name string
---@return string? problem
function saves.save_problem(name)
  local others = database.value("SELECT count(*) FROM saves WHERE mod = '' AND name != ?", name)
  return name_problem(name)
    or others >= MAX_SAVES and ("There are %d saves already; forget one first."):format(MAX_SAVES)
    or nil
end

--- Why this save cannot be restored.
---@param name string
---@return string? problem
function saves.restore_problem(name)
  local problem = absence(name)
  if problem or database.value("SELECT exchanges FROM saves WHERE name = ?", name) == exchanges() then
    return problem
  end
  return (
    'Players have carried data to or from other servers since "%s" was saved, and restoring it would duplicate or lose '
    .. 'that data. An operator can accept that with "restore --force".'
  ):format(name)
end

---@param name string
local function erase(name)
  for part in pairs(formats.SAVED) do
    db.write(("DELETE FROM %s WHERE save = ?"):format(part), name)
  end
  db.write("DELETE FROM saves WHERE name = ?", name)
end

---@param part string a table
---@param from string
---@param to string
---@param condition string
---@param ... any its parameters
local function copy(part, from, to, condition, ...)
  local statement = "REPLACE INTO %s SELECT ?, %s, checksum FROM %s WHERE save = ? AND %s"
  db.write(statement:format(part, formats.COLUMNS[part], part, condition), to, from, ...)
end

--- Copies a mod's rows from one save to another, or every mod's.
---@param from string
---@param to string
---@param mod string?
local function copy_mod(from, to, mod)
  copy("entities", from, to, "type GLOB ?", (mod or "*") .. ".*")
  copy("store", from, to, "mod GLOB ?", mod or "*")
  copy("schedules", from, to, "mod GLOB ? AND NOT transient", mod or "*")
end

---@param name string
---@param mod string? saves that one alone
local function write(name, mod)
  erase(name)
  copy_mod("", name, mod)
  database.put("saves", name, os.time(), time.now(), exchanges(), mod or "")
end

--- A save is written twice, first to the -wal file. One that filled the disk would stop the server at its next tick.
---@param name string
local function require_room(name)
  local free, bytes = database.path ~= "memory" and fs.free_bytes(database.path), 0
  if not free then return end
  for part, value in pairs { entities = "fields", store = "value", schedules = "value" } do
    local query = ("SELECT total(length(key) + length(%s) + ?) FROM %s WHERE save = ''"):format(value, part)
    bytes = bytes + database.value(query, ROW_BYTES)
  end
  local needed = math.ceil(2 * bytes) + SPARE_BYTES
  if free >= needed then return end
  text.fail(
    '"%s" was not saved: it needs %d KiB on the disk, which has %d KiB free',
    name,
    needed // 1024,
    free // 1024
  )
end

--- Writes everything now, and with a name also a copy under that name.
---@param name string?
function saves.save(name)
  local problem = name and saves.save_problem(name)
  if problem then error(problem, 0) end
  saving.require_commit()
  if name then
    require_room(name)
    local ok, why = saving.commit_apart(function() write(name) end)
    if not ok then text.fail('"%s" was not saved: %s', name, why) end
  end
  local moved, why = saving.checkpoint()
  if not moved then
    text.fail("the save is only in %s-wal, and the server will stop unless room is made: %s", database.path, why)
  end
  outbox.log("info", nil, name and ('saved as "%s"'):format(name) or "saved")
  running.fire("saved", name)
end

--- Saves one mod, inside the transaction of a load that will migrate its rows. Only the newest few such saves are kept.
---@param mod mw.Generation
---@return string name
function saves.save_before_migration(mod)
  local name = ("before-%s-%s"):format(mod.name, mod.snapshot.hash:sub(1, 8))
  local query = "SELECT name FROM saves WHERE mod != '' AND name != ? ORDER BY at DESC, game_s DESC LIMIT -1 OFFSET ?"
  for _, columns in ipairs(db.read(query, name, MAX_AUTOMATIC - 1)) do
    erase(columns[1])
  end
  require_room(name)
  write(name, mod.name)
  return name
end

---@param name string
function saves.forget(name)
  local problem = absence(name)
  if problem then error(problem, 0) end
  erase(name)
end

--- An entity that is both in the world and in the save stays the same entity. The others go first, to free their keys.
---@param batches mw.Batch[]
local function make_way(batches)
  local kept = {}
  for _, batch in ipairs(batches) do
    for _, row in ipairs(batch.rows) do
      local entity = world.entity(row.id)
      kept[row.id], row.restoring, row.entity = true, true, entity.exists and entity or nil
      if row.entity and batch.name ~= install.SETTINGS then entity.parent = nil end -- the save says whose child it is
    end
  end
  for _, batch in ipairs(batches) do
    for _, entity in ipairs(world.all(batch.layout.id)) do
      if not kept[entity.id] then entity:despawn() end
    end
  end
end

--- Replaces one mod's live rows on disk with a save's. Game time stays, so a schedule gets the time that it had left.
---@param name string
---@param mod string
local function copy_back(name, mod)
  db.write("DELETE FROM entities WHERE save = '' AND type GLOB ?", mod .. ".*")
  db.write("DELETE FROM store WHERE save = '' AND mod = ?", mod)
  local saved_s = database.value("SELECT game_s FROM saves WHERE name = ?", name)
  if saved_s < 0 then return copy_mod(name, "", mod) end -- it has no schedules, so those that there are stay
  db.write("DELETE FROM schedules WHERE save = '' AND mod = ? AND NOT transient", mod)
  copy_mod(name, "", mod)
  local restored = "save = '' AND mod = ?2 AND NOT transient"
  database.update("schedules", "due", "due + ?1", restored, time.now() - saved_s, mod)
end

--- Replaces the running mods' saved data with a named save's, or raises and changes nothing.
---@param name string
---@param force boolean? even if that duplicates or loses what players have carried between servers
function saves.restore(name, force)
  local problem = (force and absence or saves.restore_problem)(name)
  if problem then error(problem, 0) end
  local only, saved_exchanges = table.unpack(db.read("SELECT mod, exchanges FROM saves WHERE name = ?", name)[1])
  local mods = only == "" and running.list or { running.find(only) }
  saving.require_commit()
  relayout(function(layouts)
    local batches = {}
    if only == "" then database.set_fact("exchanges", saved_exchanges) end
    for _, mod in ipairs(mods) do
      copy_back(name, mod.name)
      layouts[mod] = install.schema(mod, mod.layout, batches, "reread")
    end
    make_way(batches)
    rows.restore(batches)
    for _, mod in ipairs(mods) do
      install.ensure_settings(layouts[mod])
      rows.migrate(batches, mod.name)
    end
  end)
  outbox.log("info", nil, ('restored "%s"'):format(name))
  running.fire("restored", name)
end

return saves
