--- Opens a node's database. One that is damaged, too new or in use is refused, and left as it was.
local budget = require "moonwire.sys.budget"
local db = require "moonwire.sys.db"
local files = require "moonwire.node.base.files"
local formats = require "moonwire.node.store.formats"
local fs = require "moonwire.sys.fs"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"

local APPLICATION_ID = 0x4D574442 -- "MWDB"

--- How long to wait for another process's lock. A killed server keeps its own until its last write has returned.
local SERVER_LOCK_WAIT_MS, CLIENT_LOCK_WAIT_MS = 3000, 1000

---@class mw.Database
---@field path string? set while a database is open; "memory" if it has no file
local Database = { MAX_CHECKED_ACCOUNTS = 1000 }
Database.__index = Database

---@return mw.Database
function Database.new() return setmetatable({}, Database) end

--- Runs a function in an SQLite transaction that bypasses the scripts' own, because a client opens its database from
--- inside a script's transaction.
---@param fn fun()
local function transact(fn)
  db.read "BEGIN IMMEDIATE"
  fn()
  db.read "COMMIT"
end

--- Brings the open database to a format.
---@param target integer? the newest, by default
function Database:upgrade(target)
  target = target or formats.NEWEST
  if sql.value "PRAGMA user_version" == target then return end
  local erases = sql.value "PRAGMA secure_delete"
  db.read "PRAGMA secure_delete = 1" -- so that an old hash of a password does not stay in a free page
  transact(function()
    for format = math.max(formats.OLDEST, sql.value "PRAGMA user_version" + 1), target do
      formats.steps[format]()
    end
    db.read(("PRAGMA application_id = %d"):format(APPLICATION_ID))
    db.read(("PRAGMA user_version = %d"):format(target))
  end)
  db.read(("PRAGMA secure_delete = %d"):format(erases))
end

--- Returns how many commits a server has made to the open database, which need not have been upgraded yet.
---@return any
function Database:commits()
  if sql.value "PRAGMA user_version" == formats.NEWEST then return sql.value "SELECT commits FROM progress" end
  return sql.raw_fact "commits" or 0
end

--- Creates a database under a temporary name and then renames it, so an empty file at `path` is known to be damaged.
---@param self mw.Database
---@param path string
local function create_file(self, path)
  local temporary = files.temporary_name(path)
  assert(io.open(temporary, "wb")):close()
  local ok, problem = pcall(function()
    db.open(temporary)
    self:upgrade()
  end)
  db.open(nil)
  if ok then return files.rename_durably(temporary, path) end
  os.remove(temporary)
  error(problem, 0)
end

--- Checks the open file's structure, and its rows against their checksums. Past MAX_CHECKED_ACCOUNTS it leaves out the
--- accounts and their names, so that they do not slow the start. node/server/account_check.lua checks those afterwards.
---@param has_checksums boolean
---@param is_thorough boolean? leaves out nothing
---@return string? damage
local function find_damage(has_checksums, is_thorough)
  local is_large = has_checksums
    and not is_thorough
    and sql.value "SELECT coalesce(max(id), 0) FROM accounts" > Database.MAX_CHECKED_ACCOUNTS
  local tables = {}
  for _, name in ipairs(has_checksums and text.sorted_keys(sql.COLUMNS) or {}) do
    if not is_large or name ~= "accounts" and name ~= "names" then tables[#tables + 1] = name end
  end
  for _, part in ipairs(is_large and { "sqlite_schema", table.unpack(tables) } or { "1" }) do
    local integrity = sql.value(("PRAGMA integrity_check(%s)"):format(part))
    if integrity ~= "ok" then return integrity:match "[^\n]*$" end
  end
  for _, name in ipairs(tables) do
    local query = "SELECT 1 FROM %s WHERE checksum IS NOT checksum(%s) LIMIT 1"
    if sql.value(query:format(name, sql.COLUMNS[name])) then
      return ("a row of %s does not match its checksum"):format(name)
    end
  end
  local has_gap = not is_large and sql.value "SELECT count(*) != coalesce(max(id), 0) FROM accounts" == 1
  return has_gap and "an account is missing" or nil
end

local START_OVER = "Move @ and its -wal and -running files away, then put a backup there or start afresh"
local STRAY_WAL =
  "its -wal file belongs to another copy of it, as when a backup is put in the place of a world that crashed"
local DROP_WAL = "To go on from @ as it is, move @-wal and @-running away"

--- Says why the open file cannot be a world, by its header.
---@return string? problem
---@return string? advice
local function check_format()
  if sql.value "PRAGMA application_id" ~= APPLICATION_ID then return "it is empty, or not Moonwire's" end
  local format = sql.value "PRAGMA user_version"
  if format > formats.NEWEST then
    return ("it has format %d, from a newer Moonwire; this one reads format %d"):format(format, formats.NEWEST),
      "Update Moonwire"
  end
  if format < formats.OLDEST then return ("it has format %d, which was never released"):format(format) end
end

--- Opens a backup and checks all of it, without changing it.
---@param path string
---@return string? problem
function Database.verify(_, path)
  if not fs.stat(path) then return "there is no such file" end
  local ok, problem, code = budget.try(function()
    db.open(path)
    local wrong = check_format()
    local damage = not wrong and find_damage(sql.value "PRAGMA user_version" == formats.NEWEST, true)
    return wrong or damage and ("it is damaged (%s)"):format(damage) or nil
  end)
  return not ok and code == "damaged" and ("it is damaged (%s)"):format(problem) or problem
end

--- Opens a file and checks it, without changing it. A missing file is created.
---@param self mw.Database
---@param path string
---@param exclusive boolean
---@return string? problem
---@return string? advice in which "@" stands for the path
local function examine(self, path, exclusive)
  local has_wal = (fs.stat(path .. "-wal") or 0) > 0
  if not fs.stat(path) then
    if fs.stat(path .. "-wal") then return "it is missing, but its -wal file is there" end
    create_file(self, path)
  end
  db.open(path, nil, exclusive)
  if has_wal and fs.stat(path) > 0 and not db.expects_wal() then return STRAY_WAL, DROP_WAL end
  db.read(("PRAGMA busy_timeout = %d"):format(exclusive and SERVER_LOCK_WAIT_MS or CLIENT_LOCK_WAIT_MS))
  local problem, advice = check_format()
  if problem then return problem, advice end
  local is_checked = sql.value "PRAGMA user_version" == formats.NEWEST
  if is_checked and has_wal and sql.value "SELECT 1 FROM progress, runs WHERE progress.run IS NOT runs.run" then
    return STRAY_WAL, DROP_WAL
  end
  local damage = find_damage(is_checked)
  return damage and ("it is damaged (%s)"):format(damage)
end

---@param self mw.Database
---@param path string
---@param exclusive boolean
---@return string? problem
---@return string? advice
local function open_file(self, path, exclusive)
  local problem, advice = examine(self, path, exclusive)
  if problem then return problem, advice end
  db.read "PRAGMA journal_mode = WAL"
  db.read "PRAGMA synchronous = FULL" -- a commit is on the disk when it returns
  db.read "PRAGMA temp_store = MEMORY" -- a savepoint's journal would otherwise be a file
  transact(function() end) -- takes the lock
  if exclusive then return end -- a server checks its crash marker before it trusts and upgrades the file
  db.trust()
  self:upgrade()
end

--- Raises the error for a file that cannot be used as it is.
---@param path string
---@param problem string
---@param advice string? by default, the advice for a damaged file
function Database:refuse(path, problem, advice)
  local message = ("cannot use %s: %s. It was left as it is. "):format(path, problem)
  error(message .. (advice or START_OVER):gsub("@", function() return path end), 0)
end

--- Opens the database, or raises. Without a path the data is in memory, and starts as a copy of `seed` if that is
--- given.
---@param path string?
---@param exclusive boolean no other process may open it meanwhile
---@param seed string?
function Database:open(path, exclusive, seed)
  if not path then
    db.open(":memory:", seed)
    self:upgrade()
    self.path = "memory"
    return
  end
  local _, unreachable = fs.list(path:match "^.*/" or ".")
  if unreachable then text.fail("cannot use %s, for its folder %s", path, unreachable) end
  local ok, problem, detail = budget.try(open_file, self, path, exclusive)
  if ok and not problem then
    self.path = path
    return
  end
  db.open(nil)
  if ok then self:refuse(path, problem, detail) end
  if detail == "memory" then error(problem, 0) end
  if detail == "busy" then text.fail("another server is using %s; give this one its own --data", path) end
  if detail == "damaged" then self:refuse(path, ("it is damaged (%s)"):format(problem)) end
  text.fail("cannot use %s: %s. It was left as it is", path, problem)
end

--- Opens a new, empty database that need not survive a crash, and so never waits for the disk.
---@param path string? any file there is replaced; without one, the data is in memory
---@param format integer
---@param most_bytes integer
function Database:open_scratch(path, format, most_bytes)
  self:close()
  if path then assert(io.open(path, "wb")):close() end
  db.open(path or ":memory:")
  self.path = path or "memory"
  db.read "PRAGMA journal_mode = OFF"
  db.read "PRAGMA synchronous = OFF"
  self:limit_size(most_bytes)
  self:upgrade(format)
end

--- Makes a write that would take the open database past this size fail, as on a full disk.
---@param most_bytes integer
function Database.limit_size(_, most_bytes)
  db.read(("PRAGMA max_page_count = %d"):format(most_bytes // sql.value "PRAGMA page_size"))
end

function Database:close()
  db.open(nil)
  self.path = nil
end

return Database
