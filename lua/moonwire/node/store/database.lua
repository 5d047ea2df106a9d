--- Opens a node's database, refusing one that is damaged, newer or in use, and leaving it as it was.
--- formats.lua has its tables.
local budget = require "moonwire.sys.budget"
local crypto = require "moonwire.crypto"
local db = require "moonwire.sys.db"
local formats = require "moonwire.node.store.formats"
local fs = require "moonwire.sys.fs"
local plain = require "moonwire.sys.plain"
local text = require "moonwire.shared.text"

local APPLICATION_ID = 0x4D574442 -- "MWDB"

local database = {
  path = nil, ---@type string? while one is open
}

local put_statements = {} ---@type table<string, string> by table

---@param sql string
---@param ... any
---@return any value the first column of the first row
function database.value(sql, ...) return (db.read(sql, ...)[1] or {})[1] end

--- Adds or replaces a row of the live data, with its checksum, inside the scripts' transactions.
---@param name string the table
---@param ... any its columns; a string in a table is a blob
function database.put(name, ...)
  put_statements[name] = put_statements[name] or formats.put_statement(name)
  db.write(put_statements[name], ...)
end

--- Changes some rows, and gives them their new checksums.
---@param name string the table
---@param column string
---@param value string an SQL expression
---@param condition string
---@param ... any
---@return integer changed
function database.update(name, column, value, condition, ...)
  local summed = formats.COLUMNS[name]:gsub("[%w_]+", { [column] = value })
  local statement = "UPDATE %s SET %s = %s, checksum = checksum(%s) WHERE %s"
  return db.write(statement:format(name, column, value, summed, condition), ...)
end

---@param name string
---@return any value nil if there is no such fact
function database.fact(name)
  local encoded = database.value("SELECT value FROM facts WHERE name = ?", name)
  return (plain.decode(encoded or ""))
end

---@param name string
---@param value any plain data; nil removes the fact
function database.set_fact(name, value)
  if value == nil then return db.write("DELETE FROM facts WHERE name = ?", name) end
  database.put("facts", name, { plain.encode(name, value) })
end

--- Runs a function in a transaction that goes round the scripts' own: a client opens its database inside one of those.
---@param fn fun()
local function transact(fn)
  db.read "BEGIN IMMEDIATE"
  fn()
  db.read "COMMIT"
end

--- Brings the open database to the newest format.
function database.upgrade()
  if database.value "PRAGMA user_version" == formats.NEWEST then return end
  local erases = database.value "PRAGMA secure_delete"
  db.read "PRAGMA secure_delete = 1" -- so that an old hash of a password does not stay in a free page
  transact(function()
    for format = math.max(formats.OLDEST, database.value "PRAGMA user_version" + 1), formats.NEWEST do
      formats.steps[format]()
    end
    db.read(("PRAGMA application_id = %d"):format(APPLICATION_ID))
    db.read(("PRAGMA user_version = %d"):format(formats.NEWEST))
  end)
  db.read(("PRAGMA secure_delete = %d"):format(erases))
end

--- How many commits a server has made to the open database, in whichever format that is.
---@return any
function database.commits()
  if database.value "PRAGMA user_version" == formats.NEWEST then
    return database.value "SELECT commits FROM progress"
  end
  return database.value "SELECT value FROM facts WHERE name = 'commits'" or 0
end

--- Makes a file's name, and not only its contents, survive a power cut.
---@param temporary string
---@param path string
function database.rename(temporary, path)
  assert(fs.sync(temporary))
  assert(os.rename(temporary, path))
  assert(fs.sync(path:match "^.*/" or "."))
end

--- It appears whole or not at all, so a file that is empty is known to be damaged.
---@param path string
local function create_file(path)
  local temporary = ("%s.%s.tmp"):format(path, text.hex(crypto.random():sub(1, 4)))
  assert(io.open(temporary, "wb")):close()
  local ok, problem = pcall(function()
    db.open(temporary)
    database.upgrade()
  end)
  db.open(nil)
  if ok then return database.rename(temporary, path) end
  os.remove(temporary)
  error(problem, 0)
end

---@return string? name of a table with a row that does not match its checksum
local function find_damaged_table()
  for _, name in ipairs(text.sorted_keys(formats.COLUMNS)) do
    local query = "SELECT 1 FROM %s WHERE checksum IS NOT checksum(%s) LIMIT 1"
    if database.value(query:format(name, formats.COLUMNS[name])) then return name end
  end
end

local START_OVER = "Move @* away, then put a backup there or start afresh"
local STRAY_WAL =
  "its -wal file belongs to another copy of it, as when a backup is put in the place of a world that crashed"
local DROP_WAL = "To go on from @ as it is, move @-wal and @-running away"

--- Opens a file and looks it over, changing nothing.
---@param path string
---@param exclusive boolean
---@return string? problem
---@return string? advice in which "@" stands for the path
local function examine(path, exclusive)
  local has_wal = (fs.stat(path .. "-wal") or 0) > 0
  if not fs.stat(path) then
    if fs.stat(path .. "-wal") then return "it is missing, but its -wal file is there" end
    create_file(path)
  end
  db.open(path)
  if has_wal and fs.stat(path) > 0 and not db.expects_wal() then return STRAY_WAL, DROP_WAL end
  db.read(exclusive and "PRAGMA locking_mode = EXCLUSIVE" or "PRAGMA busy_timeout = 1000")
  if database.value "PRAGMA application_id" ~= APPLICATION_ID then return "it is empty, or not Moonwire's" end
  local format = database.value "PRAGMA user_version"
  if format > formats.NEWEST then
    return ("it has format %d, from a newer Moonwire; this one reads format %d"):format(format, formats.NEWEST),
      "Update Moonwire"
  end
  if format < formats.OLDEST then return ("it has format %d, which was never released"):format(format) end
  local is_checked = format == formats.NEWEST
  if is_checked and has_wal and database.value "SELECT 1 FROM progress, runs WHERE progress.run IS NOT runs.run" then
    return STRAY_WAL, DROP_WAL
  end
  local verdict = database.value "PRAGMA integrity_check(1)"
  if verdict ~= "ok" then return ("it is damaged (%s)"):format(verdict:match "[^\n]*$") end
  local damaged = is_checked and find_damaged_table()
  if damaged then return ("it is damaged (a row of %s does not match its checksum)"):format(damaged) end
end

---@param path string
---@param exclusive boolean
---@return string? problem
---@return string? advice
local function open_file(path, exclusive)
  local problem, advice = examine(path, exclusive)
  if problem then return problem, advice end
  db.read "PRAGMA journal_mode = WAL"
  db.read "PRAGMA synchronous = FULL" -- a commit is on the disk when it returns
  transact(function() end) -- takes the lock
  if exclusive then return end -- a server has more to check
  db.trust()
  database.upgrade()
end

--- Raises for a file that cannot be used as it is.
---@param path string
---@param problem string
---@param advice string? by default that for damage
function database.refuse(path, problem, advice)
  local message = ("cannot use %s: %s. It was left as it is. "):format(path, problem)
  error(message .. (advice or START_OVER):gsub("@", function() return path end), 0)
end

--- Without a path the data is in memory, and starts as a copy of `seed` if that is given.
---@param path string?
---@param exclusive boolean no other process may open it meanwhile
---@param seed string?
function database.open(path, exclusive, seed)
  if not path then
    db.open(":memory:", seed)
    database.upgrade()
    database.path = "memory"
    return
  end
  local _, unreachable = fs.list(path:match "^.*/" or ".")
  if unreachable then text.fail("cannot use %s, for its folder %s", path, unreachable) end
  local ok, problem, detail = budget.try(open_file, path, exclusive)
  if ok and not problem then
    database.path = path
    return
  end
  db.open(nil)
  if ok then database.refuse(path, problem, detail) end
  if detail == "memory" then error(problem, 0) end
  if detail == "busy" then text.fail("another server is using %s; give this one its own --data", path) end
  if detail == "damaged" then database.refuse(path, ("it is damaged (%s)"):format(problem)) end
  text.fail("cannot use %s: %s. It was left as it is", path, problem)
end

function database.close()
  db.open(nil)
  database.path = nil
end

return database
