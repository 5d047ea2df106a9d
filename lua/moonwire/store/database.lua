--- Opens a node's database, refusing one that is damaged, newer or in use, and leaving it as it was.
---
--- `save` is '' for the live data, and otherwise the name of a save.
local sys = require "moonwire.sys"
local text = require "moonwire.text"

local APPLICATION_ID, FORMAT = 0x4D574442, 2 -- "MWDB"

local ENOENT = 2

--- The statements that lead to each format from the one before.
local STEPS = {}

STEPS[1] = {
  -- last_id, which no entity's id exceeds, game_s, and commits, which counts them
  "CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
  -- `roles` are separated by spaces
  "CREATE TABLE accounts (id INTEGER PRIMARY KEY, key TEXT NOT NULL, name TEXT NOT NULL, roles TEXT NOT NULL)",
  -- core/store/rows.h describes `fields`; `key` is a plain value, or empty
  [[CREATE TABLE entities (save TEXT, id INTEGER, type TEXT NOT NULL, version INTEGER NOT NULL,
    key BLOB NOT NULL, fields BLOB NOT NULL, PRIMARY KEY (save, id))]],
  "CREATE INDEX entities_by_type ON entities (save, type, id)",
  -- `key` and `value` are plain values
  "CREATE TABLE store (save TEXT, mod TEXT, key BLOB, value BLOB NOT NULL, PRIMARY KEY (save, mod, key))",
  -- `at` is in seconds since 1970
  "CREATE TABLE saves (name TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID",
}

-- `facts` gains name, password, allow_list and max_players, as plain values
STEPS[2] = {
  -- `target` is an account, an address or a range; `ends` is in seconds since 1970, or 0
  [[CREATE TABLE bans (target TEXT PRIMARY KEY, name TEXT NOT NULL, reason TEXT NOT NULL, by TEXT NOT NULL,
    ends INTEGER NOT NULL)]],
  "CREATE TABLE allowed (key TEXT PRIMARY KEY)",
}

local database = {
  path = nil, ---@type string? while one is open
}

---@param sql string
---@param ... any
---@return any value the first column of the first row
function database.value(sql, ...) return (sys.db_read(sql, ...)[1] or {})[1] end

--- Brings the open database to the newest format. This goes round the scripts' transactions: a client opens its
--- database inside one.
function database.upgrade()
  if database.value "PRAGMA user_version" == FORMAT then return end
  sys.db_read "BEGIN IMMEDIATE"
  for format = database.value "PRAGMA user_version" + 1, FORMAT do
    for _, statement in ipairs(STEPS[format]) do
      sys.db_read(statement)
    end
  end
  sys.db_read(("PRAGMA application_id = %d"):format(APPLICATION_ID))
  sys.db_read(("PRAGMA user_version = %d"):format(FORMAT))
  sys.db_read "COMMIT"
end

--- Not by opening it: closing a file drops every lock that this process has on it, SQLite's too.
---@param path string
---@return boolean
local function exists(path) return select(3, sys.list(path)) ~= ENOENT end

database.exists = exists

--- It appears whole or not at all, so a file that is empty is known to be damaged.
---@param path string
local function create_file(path)
  if exists(path .. "-wal") then error("it is missing, but its -wal file is there", 0) end
  local temporary = ("%s.%s.tmp"):format(path, text.hex(sys.random():sub(1, 4)))
  assert(io.open(temporary, "wb")):close()
  local ok, problem = pcall(function()
    sys.db_open(temporary)
    database.upgrade()
  end)
  sys.db_open(nil)
  if ok then return assert(os.rename(temporary, path)) end
  os.remove(temporary)
  error(problem, 0)
end

---@param path string
---@param exclusive boolean
local function open_file(path, exclusive)
  if not exists(path) then create_file(path) end
  sys.db_open(path)
  sys.db_read(exclusive and "PRAGMA locking_mode = EXCLUSIVE" or "PRAGMA busy_timeout = 1000")
  if database.value "PRAGMA application_id" ~= APPLICATION_ID then error("it is empty, or not Moonwire's", 0) end
  local format = database.value "PRAGMA user_version"
  if format > FORMAT then
    text.fail("it has format %d, from a newer Moonwire; this one reads format %d", format, FORMAT)
  end
  local verdict = database.value "PRAGMA integrity_check(1)"
  if verdict ~= "ok" then text.fail("it is damaged (%s)", verdict:match "[^\n]*$") end
  sys.db_read "PRAGMA journal_mode = WAL"
  sys.db_read "PRAGMA synchronous = NORMAL"
  sys.db_read "BEGIN IMMEDIATE" -- takes the lock
  sys.db_read "COMMIT"
  if exclusive then return end -- a server has more to check
  sys.db_trust()
  database.upgrade()
end

--- Without a path the data is in memory, and starts as a copy of `seed` if that is given.
---@param path string?
---@param exclusive boolean no other process may open it meanwhile
---@param seed string?
function database.open(path, exclusive, seed)
  if not path then
    sys.db_open(":memory:", seed)
    if not seed then database.upgrade() end
  else
    local _, unreachable = sys.list(path:match "^.*/" or ".")
    if unreachable then text.fail("cannot use %s, for its folder %s", path, unreachable) end
    local ok, problem = pcall(open_file, path, exclusive)
    if not ok then sys.db_open(nil) end
    if problem == "database is locked" then
      text.fail("another server is using %s; give this one its own --data", path)
    end
    if not ok then database.refuse(path, problem) end
  end
  database.path = path or "memory"
end

---@param path string
---@param problem any
function database.refuse(path, problem)
  local damaged = tostring(problem):find "malformed" or problem == "file is not a database"
  local cause = damaged and ("it is damaged (%s)"):format(problem) or problem
  text.fail(
    "cannot use %s: %s. It was left as it is. Move %s* away, then put a backup there or start afresh",
    path,
    cause,
    path
  )
end

function database.close()
  sys.db_open(nil)
  database.path = nil
end

return database
