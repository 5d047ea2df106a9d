--- Keeps a server's data: opening it, the commit of each tick, backups, and what happens when a write fails.
local accounts = require "moonwire.node.server.accounts"
local bans = require "moonwire.node.server.bans"
local clock = require "moonwire.node.server.clock"
local connection = require "moonwire.sys.connection"
local crash_marker = require "moonwire.node.store.crash_marker"
local crypto = require "moonwire.crypto"
local database = require "moonwire.node.store.database"
local db = require "moonwire.sys.db"
local errors = require "moonwire.node.errors"
local formats = require "moonwire.node.store.formats"
local fs = require "moonwire.sys.fs"
local outbox = require "moonwire.node.outbox"
local sessions = require "moonwire.node.server.sessions"
local text = require "moonwire.shared.text"
local time = require "moonwire.sys.time"
local world = require "moonwire.sys.world"

--- Ids are claimed on disk in blocks, so that spawning what is not saved seldom writes.
local ID_BLOCK, STREAMS_EVERY_S = 4096, 5

local saving = {
  failure = nil, ---@type string? once set, the server only says goodbye
}

local claimed_id, streams_at, commits, run, is_closed = 0, 0, 0, "", false
local file ---@type string?

---@param value any
---@param what string
---@return number
local function require_number(value, what)
  return type(value) == "number" and value or database.refuse(database.path, what .. " is damaged")
end

--- Moves everything from the -wal file into the database's own.
---@return boolean moved if not, it is as safe in the -wal file
---@return string? problem
function saving.checkpoint()
  local ok, problem = pcall(db.read, "PRAGMA wal_checkpoint(TRUNCATE)")
  return ok, not ok and tostring(problem) or nil
end

--- Marks the database's own file with this run, so that its -wal file is known to belong to it and to no older copy.
local function begin_run()
  run = text.hex(crypto.random():sub(1, 8))
  database.put("runs", 1, run)
  saving.require_commit()
  saving.checkpoint()
end

---@param path string?
---@param seed string?
function saving.open(path, seed)
  local existed, expected, is_sure = path and fs.stat(path), nil, nil
  if path then
    expected, is_sure = crash_marker.read(path)
    if expected and not existed then database.refuse(path, "it is missing, though a server was running on it") end
  end
  database.open(path, true, seed)
  file, commits = path, math.floor(require_number(database.commits(), "commits"))
  if path and expected and expected > commits then
    local problem = ("its last %d commits are missing"):format(expected - commits)
    local advice = "%s, so its -wal file is damaged or gone (delete %s-running to go on without them)"
    if is_sure then database.refuse(path, advice:format(problem, path)) end
    outbox.log("warn", nil, ("%s: %s, as can happen when the machine goes down"):format(path, problem))
  end
  db.trust()
  local format = database.value "PRAGMA user_version"
  local ok, problem = errors.catch(database.upgrade)
  if not ok then text.fail("cannot bring %s up to date: %s. It was left as it is", database.path, problem) end
  if path then outbox.log("info", nil, (existed and "opened the world in " or "started a new world in ") .. path) end
  if format < formats.NEWEST then
    outbox.log("info", nil, ("upgraded it from format %d to format %d"):format(format, formats.NEWEST))
  end
  claimed_id =
    math.floor(require_number(database.value "SELECT value FROM facts WHERE name = 'last_id'" or 0, "last_id"))
  world.resume(claimed_id)
  clock.load(require_number(database.value "SELECT game_s FROM progress", "game_s"))
  accounts.load()
  bans.load()
  begin_run()
end

--- Nothing that was not saved may be claimed, so every answer that has not left yet is taken back.
---@param problem string
local function stop(problem)
  saving.failure = ("cannot write to %s: %s. The server stops; all that players were told is saved"):format(
    database.path,
    problem
  )
  connection.retract()
  for _, session in ipairs(sessions.all()) do
    sessions.drop(session, "unsaved", "The server could not save, and has stopped. Your last actions did not happen.")
  end
  outbox.push { type = "failed", text = saving.failure }
end

---@param everything boolean
---@param exact boolean? records game time as it is, and not ahead
local function write(everything, exact)
  local written, last_id = db.flush(everything)
  if last_id > claimed_id then
    claimed_id, written = last_id + ID_BLOCK, true
    database.put("facts", "last_id", claimed_id)
  end
  if everything and file and not fs.stat(file) then error("it has been removed", 0) end
  if not (written or exact or clock.needs_commit() and not is_closed) then return end
  database.put("progress", 1, run, commits + 1, clock.lease(exact or is_closed))
  db.commit()
  commits = commits + 1
  pcall(crash_marker.write, commits) -- it is only a check, and the commit stands
end

---@param everything boolean
---@param exact boolean?
---@return boolean saved
local function commit(everything, exact)
  if saving.failure then return false end
  if everything then streams_at = time.realtime() end
  local ok, problem = pcall(write, everything, exact)
  if not ok then
    stop(problem --[[@as string]])
  end
  return ok
end

--- Due before anything leaves the server. It syncs the disk once, if there is anything to write.
---@param everything boolean? stream fields too; they are written every few seconds anyway
---@return boolean saved
function saving.commit(everything) return commit(everything or time.realtime() >= streams_at + STREAMS_EVERY_S) end

--- Commits everything, or raises.
function saving.require_commit()
  if not commit(true, true) then error(saving.failure, 0) end
end

--- Commits some writes by themselves. Nobody has been told of them, so if they fail, the server goes on without them.
---@param fn fun() makes them
---@return boolean ok
---@return string? problem
function saving.commit_apart(fn)
  saving.require_commit()
  local ok, problem = pcall(function()
    fn()
    write(false)
  end)
  if not ok then db.roll_back() end
  return ok, problem
end

function saving.close()
  is_closed = true
  if commit(true, true) and saving.checkpoint() then crash_marker.remove() end
end

--- Writes a complete copy of the database, beside its place first.
---@param path string
function saving.backup(path)
  saving.require_commit()
  local temporary = ("%s.%s.tmp"):format(path, text.hex(crypto.random():sub(1, 4)))
  local empty, why = io.open(temporary, "wb")
  if not empty then text.fail("cannot write the backup %s: %s", path, assert(why):match("[^:]*$"):sub(2)) end
  assert(empty):close()
  local ok, problem = false, "it already exists, and a backup never overwrites a file" ---@type boolean?, any
  if not fs.stat(path) then
    ok, problem = pcall(db.read, "VACUUM INTO ?", temporary)
  end
  if ok then
    ok, problem = pcall(database.rename, temporary, path)
  end
  if ok then return end
  os.remove(temporary)
  text.fail("cannot write the backup %s: %s", path, problem)
end

return saving
