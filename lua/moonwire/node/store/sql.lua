--- The tables of a node's database, and the helpers that read them and write rows with their checksums.
---
--- `save` is '' for the live data, and otherwise the slot of a named save (slots.lua). A "plain value" is encoded as
--- core/wire/value.h says. Times named `at` and `ends` are in seconds since 1970.
local db = require "moonwire.sys.db"
local plain = require "moonwire.sys.plain"

local sql = {}

--- Each table ends in a column `checksum`, computed from these columns. `save` is left out of it, so that a row can
--- be copied to a named save unchanged.
sql.COLUMNS = {
  -- Small records by name, as plain values. But `last_id`, which no entity's id exceeds, is a bare integer, and
  -- `pass_salt` is bare bytes.
  facts = "name, value",
  -- One row, written by every commit. `run` is random, and new at each start.
  progress = "id, run, commits, game_s",
  -- One row, written only at the start. If it differs from `progress`, the -wal file is another copy's.
  runs = "id, run",
  -- `roles` are separated by spaces.
  accounts = "id, key, name, roles",
  -- `exact` and `folded` are the name's confusable skeletons; `chosen` is 0 for a generated name; `used` orders an
  -- account's names; `has_role` is 1 while the account has any.
  names = "account, name, exact, folded, chosen, used, has_role",
  -- `target` is an account, an address or a range; `ends` is 0 for ever.
  bans = "target, name, reason, by, ends",
  allowed = "key",
  -- The values of `secret` settings, which named saves leave alone.
  secrets = "mod, name, value",
  -- `package` is the build that runs in place of the files with that hash.
  rollbacks = "mod, files_hash, package",
  -- `data` is the part of an asset that begins at the offset `start`. node/server/saved_builds.lua says which are kept.
  assets = "hash, start, data",
  -- core/store/rows.h describes `fields`; `key` is a plain value, or empty.
  entities = "id, type, version, key, fields",
  -- `value` is a plain value. sandbox/store_key.lua encodes `key`.
  store = "mod, key, value",
  -- `name`, `key` and `value` are plain values. `due` is in game time. A `transient` schedule is keyed by an entity
  -- that is not saved.
  schedules = "mod, name, key, value, due, serial, player, transient",
  -- `game_s` is -1 for a save from format 2, which has no schedules. node/server/saves.lua explains `exchanges`.
  -- `mod` is empty, or else the save is an automatic one, of that mod alone.
  saves = "name, at, game_s, exchanges, mod, slot",
}

--- The tables that named saves copy.
sql.SAVED = { entities = true, store = true, schedules = true }

--- For each table, the statement that adds or replaces a row of the live data.
---@type table<string, string>
sql.PUT = {}
for name, listed in pairs(sql.COLUMNS) do
  local count = 0
  local parameters = listed:gsub("[%w_]+", function()
    count = count + 1
    return "?" .. count
  end)
  local save = sql.SAVED[name] and "'', " or ""
  sql.PUT[name] = ("REPLACE INTO %s VALUES (%s%s, checksum(%s))"):format(name, save, parameters, parameters)
end

---@param query string
---@param ... any its parameters
---@return any value the first column of the first row
function sql.value(query, ...) return (db.read(query, ...)[1] or {})[1] end

--- Reads whole rows, and raises if one does not match its checksum.
---@param name string the table
---@param condition string
---@param ... any its parameters
---@return any[][] rows with the columns of `sql.COLUMNS`
function sql.checked(name, condition, ...)
  local listed = sql.COLUMNS[name]
  local rows =
    db.read(("SELECT %s, checksum IS checksum(%s) FROM %s WHERE %s"):format(listed, listed, name, condition), ...)
  for _, row in ipairs(rows) do
    if table.remove(row) == 0 then
      error(
        ("the database is damaged (a row of %s does not match its checksum); put a backup in its place"):format(name),
        0
      )
    end
  end
  return rows
end

--- Adds or replaces a row of the live data, with its checksum, inside the scripts' transactions.
---@param name string the table
---@param ... any its columns; a string in a table is a blob
function sql.put(name, ...) db.write(sql.PUT[name], ...) end

--- Changes some rows, and gives them their new checksums.
---@param name string the table
---@param column string
---@param value string an SQL expression
---@param condition string
---@param ... any
---@return integer changed
function sql.update(name, column, value, condition, ...)
  local summed = sql.COLUMNS[name]:gsub("[%w_]+", { [column] = value })
  local statement = "UPDATE %s SET %s = %s, checksum = checksum(%s) WHERE %s"
  return db.write(statement:format(name, column, value, summed, condition), ...)
end

--- Reads a row of `facts` without decoding it.
---@param name string
---@return any
function sql.raw_fact(name) return sql.value("SELECT value FROM facts WHERE name = ?", name) end

---@param name string
---@return any value nil if there is no such fact
function sql.fact(name) return (plain.decode(sql.raw_fact(name) or "")) end

---@param name string
---@param value any plain data; nil removes the fact
function sql.set_fact(name, value)
  if value == nil then return db.write("DELETE FROM facts WHERE name = ?", name) end
  sql.put("facts", name, { plain.encode(name, value) })
end

return sql
