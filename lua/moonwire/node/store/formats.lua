--- The steps that create a database, and bring one from an older format up to date. sql.lua describes the tables.
local db = require "moonwire.sys.db"
local names = require "moonwire.shared.names"
local plain = require "moonwire.sys.plain"
local scram = require "moonwire.node.base.scram"
local sql = require "moonwire.node.store.sql"

local formats = { OLDEST = 2, NEWEST = 3 }

---@param statements string[]
local function run(statements)
  for _, statement in ipairs(statements) do
    db.read(statement)
  end
end

--- Like sql.put, but outside the scripts' transactions.
---@param name string
---@param ... any
local function put(name, ...) db.read(sql.PUT[name], ...) end

--- Format 2 let several accounts have one name. It goes to the first of them that has a role, or else to the first.
local function assign_names()
  for _, account in ipairs(db.read "SELECT id, name, roles != '' FROM accounts ORDER BY roles = '', id") do
    local id, name = account[1], account[2]
    if utf8.len(name) then
      local exact, folded = names.skeletons(name)
      local is_taken = db.read("SELECT 1 FROM names WHERE exact = ? OR folded = ? LIMIT 1", exact, folded)[1]
      put("names", id, name, exact, folded, is_taken and 0 or 1, 0, account[3])
    end
  end
end

--- Format 2 kept a password's salt and fast digest. That digest is Argon2id's input, so the password carries over.
local function stretch_password()
  local salt, digest = (plain.decode(sql.raw_fact "password" or "") or ""):match "^(%x+) (%x+)$"
  if not salt then return end
  put("facts", "password_salt", { plain.encode("salt", salt) })
  put("facts", "password", { plain.encode("password", scram.verifier(scram.stretch(salt, digest))) })
end

--- Format 2 kept a store's string key as a plain value: the tag 5, a length of one or two bytes, and the text.
local function drop_key_lengths()
  local text = "substr(key, CASE WHEN substr(key, 2, 1) < x'80' THEN 3 ELSE 4 END)"
  db.read(("UPDATE store SET key = CAST('s' || %s AS BLOB) WHERE substr(key, 1, 1) = x'05'"):format(text))
end

--- Step N turns format N - 1 into format N. The first step starts from an empty file.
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

--- Format 2 had two indexes of entities, and one will do. The table keeps its rowid, because without one SQLite gives
--- every row of more than a kilobyte an overflow page of its own.
local function rekey_entities()
  run {
    "ALTER TABLE entities RENAME TO old_entities",
    [[CREATE TABLE entities (save TEXT, id INTEGER, type TEXT NOT NULL, version INTEGER NOT NULL,
      key BLOB NOT NULL, fields BLOB NOT NULL, checksum INTEGER, PRIMARY KEY (save, type, id))]],
    ("INSERT INTO entities SELECT *, checksum(%s) FROM old_entities ORDER BY save, type, id"):format(
      sql.COLUMNS.entities
    ),
    "DROP TABLE old_entities",
  }
end

formats.steps[3] = function()
  run {
    "ALTER TABLE saves ADD game_s NOT NULL DEFAULT -1",
    "ALTER TABLE saves ADD exchanges INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE saves ADD mod TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE saves ADD slot TEXT NOT NULL DEFAULT ''",
    "UPDATE saves SET slot = name",
    "CREATE TABLE progress (id INTEGER PRIMARY KEY, run TEXT, commits INTEGER, game_s, checksum INTEGER)",
    "CREATE TABLE runs (id INTEGER PRIMARY KEY, run TEXT, checksum INTEGER)",
    [[CREATE TABLE names (account INTEGER, name TEXT, exact TEXT, folded TEXT, chosen INTEGER, used INTEGER,
      has_role INTEGER, checksum INTEGER, PRIMARY KEY (account, name))]],
    "CREATE INDEX names_by_exact ON names (exact, has_role, chosen, account)",
    "CREATE INDEX names_by_folded ON names (folded, has_role, chosen, account)",
    "CREATE INDEX accounts_by_key ON accounts (key)",
    "CREATE INDEX accounts_by_key_start ON accounts (substr(key, 1, 8))", -- confirms that a key has no account
    "CREATE INDEX accounts_with_roles ON accounts (id) WHERE roles != ''",
    "CREATE TABLE rollbacks (mod TEXT PRIMARY KEY, files_hash TEXT, package BLOB, checksum INTEGER)",
    "CREATE TABLE secrets (mod TEXT, name TEXT, value TEXT, checksum INTEGER, PRIMARY KEY (mod, name))",
    "CREATE TABLE assets (hash TEXT, start INTEGER, data BLOB, checksum INTEGER, PRIMARY KEY (hash, start))",
    [[CREATE TABLE schedules (save TEXT, mod TEXT, name BLOB, key BLOB, value BLOB, due, serial INTEGER,
      player INTEGER, transient INTEGER, checksum INTEGER, PRIMARY KEY (save, mod, name, key))]],
    "CREATE INDEX schedules_by_due ON schedules (save, mod, due, serial)",
  }
  drop_key_lengths()
  for _, name in ipairs { "facts", "accounts", "bans", "allowed", "store", "saves" } do
    run {
      ("ALTER TABLE %s ADD checksum INTEGER"):format(name),
      ("UPDATE %s SET checksum = checksum(%s)"):format(name, sql.COLUMNS[name]),
    }
  end
  rekey_entities()
  put("progress", 1, "none", sql.raw_fact "commits" or 0, sql.raw_fact "game_s" or 0)
  put("runs", 1, "none")
  run { "DELETE FROM facts WHERE name IN ('commits', 'game_s')" }
  assign_names()
  stretch_password()
end

return formats
