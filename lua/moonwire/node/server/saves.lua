--- Named saves: copies of the saved entities, settings, stores and schedules, kept in the same database.
local crypto = require "moonwire.crypto"
local db = require "moonwire.sys.db"
local fs = require "moonwire.sys.fs"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"

local MAX_SAVES, MAX_AUTOMATIC, MAX_NAME_BYTES = 100, 5, 64

--- An estimate of what a row takes on disk besides its key and value, with its indexes.
local ROW_BYTES = 100

--- The room that a save leaves on the disk for the ticks that follow it.
local SPARE_BYTES = 256 * 1024

--- For each table that a save copies: its column of data, and the condition for the rows of the mods that match a GLOB.
local PARTS = {
  entities = { data = "fields", of_mods = "type GLOB ? || '.*'" },
  store = { data = "value", of_mods = "mod GLOB ?" },
  schedules = { data = "value", of_mods = "mod GLOB ? AND NOT transient" },
}

---@class mw.Saves
---@field database mw.Database
---@field outbox mw.Outbox
---@field running mw.Running
---@field saving mw.Saving
local Saves = {}
Saves.__index = Saves

---@param server mw.Server
---@return mw.Saves
function Saves.new(server)
  return setmetatable({
    database = server.database,
    outbox = server.outbox,
    running = server.running,
    saving = server.saving,
  }, Saves)
end

---@return {name: string, at: integer}[] by name
function Saves:list()
  local list = db.read "SELECT name, at FROM saves ORDER BY name"
  for index, columns in ipairs(list) do
    list[index] = { name = columns[1], at = columns[2] }
  end
  return list
end

--- Returns a fingerprint of the moves that have carried data to or from other servers. Each save records it, and is
--- safe to restore only while it is unchanged. It is the exclusive-or of the moves' ids, so a move whose data came
--- back, which is recorded twice, cancels out.
---@return integer
local function exchanges() return sql.fact "exchanges" or 0 end

--- Records a move in that fingerprint. Call it in the transaction in which a mod here gives up or takes the move's
--- data.
---@param move_id string
function Saves:record_exchange(move_id)
  sql.set_fact("exchanges", exchanges() ~ (">i8"):unpack(text.unhex(crypto.hash(move_id))))
end

---@param name string
---@return string? problem
local function name_problem(name)
  local is_valid = #name <= MAX_NAME_BYTES and name:find "%S" and text.clean(name) == name
  return not is_valid and ("A save's name is 1 to %d bytes of plain text."):format(MAX_NAME_BYTES) or nil
end

---@param name string
---@return boolean
local function exists(name) return sql.value("SELECT 1 FROM saves WHERE name = ?", name) ~= nil end

---@param name string
---@return string? problem
function Saves:existence_problem(name)
  return name_problem(name) or not exists(name) and ('There is no save "%s".'):format(name) or nil
end

--- Says why a save cannot be written under this name, if it cannot.
---@param name string
---@return string? problem
function Saves:save_problem(name)
  local others = sql.value("SELECT count(*) FROM saves WHERE mod = '' AND name != ?", name)
  return name_problem(name)
    or others >= MAX_SAVES and ("There are %d saves already; forget one first."):format(MAX_SAVES)
    or nil
end

--- Says why this save cannot be restored, if it cannot.
---@param name string
---@return string? problem
function Saves:restore_problem(name)
  local problem = self:existence_problem(name)
  if problem or sql.value("SELECT exchanges FROM saves WHERE name = ?", name) == exchanges() then return problem end
  return (
    'Players have carried data to or from other servers since "%s" was saved, and restoring it would duplicate or lose '
    .. 'that data. An operator can accept that with "restore --force".'
  ):format(name)
end

---@param name string
local function erase(name)
  for part in pairs(sql.SAVED) do
    db.write(("DELETE FROM %s WHERE save = ?"):format(part), name)
  end
  db.write("DELETE FROM saves WHERE name = ?", name)
end

--- Copies a mod's rows from one save to another, or every mod's.
---@param from string
---@param to string
---@param mod string?
function Saves.copy_mod(from, to, mod)
  local statement = "REPLACE INTO %s SELECT ?, %s, checksum FROM %s WHERE save = ? AND %s"
  for name, part in pairs(PARTS) do
    db.write(statement:format(name, sql.COLUMNS[name], name, part.of_mods), to, from, mod or "*")
  end
end

---@param name string
---@param mod string? saves that one alone
local function write(name, mod)
  erase(name)
  Saves.copy_mod("", name, mod)
  sql.put("saves", name, os.time(), time.now(), exchanges(), mod or "")
end

--- Raises unless the disk has room for a save, which is written twice: first to the -wal file. A save that filled the
--- disk would stop the server at its next tick.
---@param self mw.Saves
---@param name string
---@param mod string? the save is of that mod alone
local function require_room(self, name, mod)
  local free, bytes = self.database.path ~= "memory" and fs.free_bytes(self.database.path), 0
  if not free then return end
  local query = "SELECT total(length(key) + length(%s) + ?) FROM %s WHERE save = '' AND %s"
  for table_name, part in pairs(PARTS) do
    bytes = bytes + sql.value(query:format(part.data, table_name, part.of_mods), ROW_BYTES, mod or "*")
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
function Saves:save(name)
  local problem = name and self:save_problem(name)
  if problem then error(problem, 0) end
  self.saving:require_commit()
  if name then
    require_room(self, name)
    local ok, why = self.saving:commit_separately(function() write(name) end)
    if not ok then text.fail('"%s" was not saved: %s', name, why) end
  end
  local moved, why = self.saving:checkpoint()
  if not moved then
    text.fail("the save is only in %s-wal, and the server will stop unless room is made: %s", self.database.path, why)
  end
  self.outbox:log("info", nil, name and ('saved as "%s"'):format(name) or "saved")
  self.running:fire("saved", name)
end

--- Names an automatic save "before-MOD-BUILD". If a save has that name already, a number is added, and the mod's name
--- is shortened as far as the limit on names requires.
---@param mod mw.Generation
---@return string
local function automatic_name(mod)
  local number = 0
  while true do
    number = number + 1
    local ending = "-" .. mod.snapshot.hash:sub(1, 8) .. (number > 1 and "-" .. number or "")
    local name = ("before-" .. mod.name):sub(1, MAX_NAME_BYTES - #ending) .. ending
    if not exists(name) then return name end
  end
end

--- Saves one mod, inside the transaction of a load that will migrate its rows. Only the newest few such saves are kept.
---@param mod mw.Generation
---@return string name
function Saves:save_before_migration(mod)
  local name = automatic_name(mod)
  local query = "SELECT name FROM saves WHERE mod != '' ORDER BY at DESC, game_s DESC LIMIT -1 OFFSET ?"
  for _, columns in ipairs(db.read(query, MAX_AUTOMATIC - 1)) do
    erase(columns[1])
  end
  require_room(self, name, mod.name)
  write(name, mod.name)
  return name
end

---@param name string
function Saves:forget(name)
  local problem = self:existence_problem(name)
  if problem then error(problem, 0) end
  erase(name)
end

return Saves
