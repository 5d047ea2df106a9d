--- The tables of a node's database, and the steps that bring an older file up to date.
---
--- `save` is '' for the live data, and otherwise the name of a save. A "plain value" is encoded as core/wire/value.h
--- says. Times named `at` and `ends` are in seconds since 1970.
local db = require "moonwire.sys.db"
local names = require "moonwire.shared.names"
local password = require "moonwire.node.password"
local plain = require "moonwire.sys.plain"

local formats = { OLDEST = 2, NEWEST = 3 }

--- Each table ends in a column `checksum`, of these. It leaves out `save`, so that a copy keeps its original's.
formats.COLUMNS = {
  -- Small records by name, as plain values; `last_id`, which no entity's id exceeds, is a bare integer.
  facts = "name, value",
  -- One row, written by every commit. `run` is random, and new at each start.
  progress = "id, run, commits, game_s",
  -- One row, written only at the start. If it differs from `progress`, the -wal file is another copy's.
  runs = "id, run",
  -- `roles` are separated by spaces.
  accounts = "id, key, name, roles",
  -- `exact` and `folded` are how the name looks; `chosen` is 0 for a generated one; `used` orders an account's names.
  names = "account, name, exact, folded, chosen, used",
  -- `target` is an account, an address or a range; `ends` is 0 for ever.
  bans = "target, name, reason, by, ends",
  allowed = "key",
  -- `package` is the whole mod that runs in place of the files with that hash.
  rollbacks = "mod, files_hash, package",
  -- core/store/rows.h describes `fields`; `key` is a plain value, or empty.
  entities = "id, type, version, key, fields",
  -- `key` and `value` are plain values.
  store = "mod, key, value",
  -- Likewise. `due` is in game time. A `transient` one is keyed by an entity that is not saved.
  schedules = "mod, name, key, value, due, serial, player, transient",
  -- `game_s` is -1 for a save from format 2, which has no schedules. node/server/saves.lua explains `exchanges`.
  -- `mod` is empty, or else the save is an automatic one, of that mod alone.
  saves = "name, at, game_s, exchanges, mod",
}

--- The tables that named saves copy.
formats.SAVED = { entities = true, store = true, schedules = true }

--- The statement that adds or replaces a row of the live data, given its columns.
---@param name string
---@return string
function formats.put_statement(name)
  local count = 0
  local parameters = formats.COLUMNS[name]:gsub("[%w_]+", function()
    count = count + 1
    return "?" .. count
  end)
  local save = formats.SAVED[name] and "'', " or ""
  return ("REPLACE INTO %s VALUES (%s%s, checksum(%s))"):format(name, save, parameters, parameters)
end

---@param statements string[]
local function run(statements)
  for _, statement in ipairs(statements) do
    db.read(statement)
  end
end

---@param name string
---@param ... any
local function put(name, ...) db.read(formats.put_statement(name), ...) end

---@param name string
---@return any
local function raw_fact(name) return (db.read("SELECT value FROM facts WHERE name = ?", name)[1] or {})[1] end

--- Of the accounts that have had one name, it goes to the first with a role, and otherwise to the first.
local function assign_names()
  for _, account in ipairs(db.read "SELECT id, name FROM accounts ORDER BY roles = '', id") do
    local id, name = account[1], account[2]
    if utf8.len(name) then
      local exact, folded = names.looks(name)
      local is_taken = db.read("SELECT 1 FROM names WHERE exact = ? OR folded = ? LIMIT 1", exact, folded)[1]
      put("names", id, name, exact, folded, is_taken and 0 or 1, 0)
    end
  end
end

--- Format 2 kept a password's salt and digest, which is the first step of the slow hash.
local function stretch_password()
  local salt, digest = (plain.decode(raw_fact "password" or "") or ""):match "^(%x+) (%x+)$"
  if not salt then return end
  put("facts", "password_salt", { plain.encode("salt", salt) })
  put("facts", "password", { plain.encode("password", password.verifier(password.stretch(salt, digest))) })
end

--- Each leads to its format from the one before; the first from an empty file.
---@type table<integer, fun()>
formats.steps = {}

formats.steps[2] = function()
  run {
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
    "CREATE TABLE accounts (id INTEGER PRIMARY KEY, key TEXT NOT NULL, name TEXT NOT NULL, roles TEXT NOT NULL)",
    [[CREATE TABLE entities (save TEXT, id INTEGER, type TEXT NOT NULL, version INTEGER NOT NULL,
      key BLOB NOT NULL, fields BLOB NOT NULL, PRIMARY KEY (save, id))]],
    "CREATE INDEX entities_by_type ON entities (save, type, id)",
    "CREATE TABLE store (save TEXT, mod TEXT, key BLOB, value BLOB NOT NULL, PRIMARY KEY (save, mod, key))",
    "CREATE TABLE saves (name TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID",
    [[CREATE TABLE bans (target TEXT PRIMARY KEY, name TEXT NOT NULL, reason TEXT NOT NULL, by TEXT NOT NULL,
      ends INTEGER NOT NULL)]],
    "CREATE TABLE allowed (key TEXT PRIMARY KEY)",
  }
end

formats.steps[3] = function()
  run {
    "ALTER TABLE saves ADD game_s NOT NULL DEFAULT -1",
    "ALTER TABLE saves ADD exchanges INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE saves ADD mod TEXT NOT NULL DEFAULT ''",
    "CREATE TABLE progress (id INTEGER PRIMARY KEY, run TEXT, commits INTEGER, game_s, checksum INTEGER)",
    "CREATE TABLE runs (id INTEGER PRIMARY KEY, run TEXT, checksum INTEGER)",
    [[CREATE TABLE names (account INTEGER, name TEXT, exact TEXT, folded TEXT, chosen INTEGER, used INTEGER,
      checksum INTEGER, PRIMARY KEY (account, name))]],
    "CREATE INDEX names_by_exact ON names (exact)",
    "CREATE INDEX names_by_folded ON names (folded)",
    "CREATE TABLE rollbacks (mod TEXT PRIMARY KEY, files_hash TEXT, package BLOB, checksum INTEGER)",
    [[CREATE TABLE schedules (save TEXT, mod TEXT, name BLOB, key BLOB, value BLOB, due, serial INTEGER,
      player INTEGER, transient INTEGER, checksum INTEGER, PRIMARY KEY (save, mod, name, key))]],
    "CREATE INDEX schedules_by_due ON schedules (save, mod, due, serial)",
  }
  for _, name in ipairs { "facts", "accounts", "bans", "allowed", "entities", "store", "saves" } do
    run {
      ("ALTER TABLE %s ADD checksum INTEGER"):format(name),
      ("UPDATE %s SET checksum = checksum(%s)"):format(name, formats.COLUMNS[name]),
    }
  end
  put("progress", 1, "none", raw_fact "commits" or 0, raw_fact "game_s" or 0)
  put("runs", 1, "none")
  run { "DELETE FROM facts WHERE name IN ('commits', 'game_s')" }
  assign_names()
  stretch_password()
end

return formats
