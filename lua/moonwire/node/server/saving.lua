--- Keeps a server's data safe: it opens the database, commits each tick, makes backups, and stops the server if a write
--- fails.
local CrashMarker = require "moonwire.node.store.crash_marker"
local connection = require "moonwire.sys.connection"
local crypto = require "moonwire.crypto"
local db = require "moonwire.sys.db"
local errors = require "moonwire.node.base.errors"
local files = require "moonwire.node.base.files"
local formats = require "moonwire.node.store.formats"
local fs = require "moonwire.sys.fs"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local world = require "moonwire.sys.world"

--- Entity ids are reserved on disk in blocks of this size, so that spawning unsaved entities seldom needs a write.
local ID_BLOCK = 4096

--- Stream fields change all the time, so they are written only this often.
local STREAMS_EVERY_S = 5

---@class mw.Saving
---@field accounts mw.Accounts
---@field bans mw.Bans
---@field clock mw.Clock
---@field database mw.Database
---@field outbox mw.Outbox
---@field sessions mw.Sessions
---@field failure string? why a write failed; from then on, the server only says goodbye
---@field marker mw.CrashMarker? if the database has a file
---@field file string? its path
---@field run string a random name for this start of the server
---@field commits integer
---@field reserved_id integer no entity's id exceeds this
---@field streams_at number when the stream fields were last written
---@field is_closed boolean
local Saving = {}
Saving.__index = Saving

---@param server mw.Server
---@return mw.Saving
function Saving.new(server)
  return setmetatable({
    accounts = server.accounts,
    bans = server.bans,
    clock = server.clock,
    database = server.database,
    outbox = server.outbox,
    sessions = server.sessions,
    run = "",
    commits = 0,
    reserved_id = 0,
    streams_at = 0,
    is_closed = false,
  }, Saving)
end

---@param self mw.Saving
---@param value any
---@param what string
---@return number
local function require_number(self, value, what)
  return type(value) == "number" and value or self.database:refuse(self.database.path, what .. " is damaged")
end

--- Moves everything from the -wal file into the database's own.
---@return boolean moved if not, the data is still safe in the -wal file
---@return string? problem
function Saving:checkpoint()
  local ok, problem = pcall(db.read, "PRAGMA wal_checkpoint(TRUNCATE)")
  return ok, not ok and tostring(problem) or nil
end

--- Writes this run's name into the database's own file, so that a -wal file from another copy can be recognised.
---@param self mw.Saving
local function begin_run(self)
  self.run = text.hex(crypto.random():sub(1, 8))
  sql.put("runs", 1, self.run)
  self:require_commit()
  self:checkpoint()
end

--- Opens the database. Raises if the crash marker shows that it has lost commits.
---@param self mw.Saving
---@param path string?
---@param seed string?
local function open_database(self, path, seed)
  local expected, is_sure
  if path then
    self.marker = CrashMarker.new(path)
    expected, is_sure = self.marker:read()
    if expected and not fs.stat(path) then
      self.database:refuse(path, "it is missing, though a server was running on it")
    end
  end
  self.database:open(path, true, seed)
  self.file, self.commits = path, math.floor(require_number(self, self.database:commits(), "commits"))
  if path and expected and expected > self.commits then
    local problem = ("its last %d commits are missing"):format(expected - self.commits)
    local advice = "%s, so its -wal file is damaged or gone (delete %s-running to go on without them)"
    if is_sure then self.database:refuse(path, advice:format(problem, path)) end
    self.outbox:log("warn", nil, ("%s: %s, as can happen when the machine goes down"):format(path, problem))
  end
end

--- Opens and upgrades the database, and loads the clock, the accounts and the bans from it.
---@param path string? without one, the data is in memory
---@param seed string? a backup that the data in memory starts from
function Saving:open(path, seed)
  local existed = path and fs.stat(path)
  open_database(self, path, seed)
  db.trust()
  local format = sql.value "PRAGMA user_version"
  local ok, problem = errors.catch(self.database.upgrade, self.database)
  if not ok then text.fail("cannot bring %s up to date: %s. It was left as it is", self.database.path, problem) end
  if path then
    self.outbox:log("info", nil, (existed and "opened the world in " or "started a new world in ") .. path)
  end
  if format < formats.NEWEST then
    self.outbox:log("info", nil, ("upgraded it from format %d to format %d"):format(format, formats.NEWEST))
  end
  self.reserved_id = math.floor(require_number(self, sql.raw_fact "last_id" or 0, "last_id"))
  world.resume(self.reserved_id)
  self.clock:load(require_number(self, sql.value "SELECT game_s FROM progress", "game_s"))
  self.accounts:load()
  self.bans:load()
  begin_run(self)
end

--- Stops the server after a failed write. Every answer that has not been sent yet is taken back, since it might report
--- something that was not saved.
---@param self mw.Saving
---@param problem string
local function stop(self, problem)
  local message = "cannot write to %s: %s. The server stops; all that players were told is saved"
  self.failure = message:format(self.database.path, problem)
  connection.retract()
  local goodbye = "The server could not save, and has stopped. Your last actions did not happen."
  for _, session in ipairs(self.sessions:all()) do
    self.sessions:drop(session, "unsaved", goodbye)
  end
  self.outbox:push { type = "failed", text = self.failure }
end

---@param self mw.Saving
---@param everything boolean stream fields too
---@param exact boolean? records game time as it is, and not ahead
local function write(self, everything, exact)
  local written, last_id = db.flush(everything)
  if last_id > self.reserved_id then
    self.reserved_id, written = last_id + ID_BLOCK, true
    sql.put("facts", "last_id", self.reserved_id)
  end
  if everything and self.file and not fs.stat(self.file) then error("it has been removed", 0) end
  if not (written or exact or self.clock:needs_commit() and not self.is_closed) then return end
  sql.put("progress", 1, self.run, self.commits + 1, self.clock:time_to_commit(exact or self.is_closed))
  db.commit()
  self.commits = self.commits + 1
  -- The marker is only a check, so the commit stands even if the marker cannot be written.
  if self.marker then pcall(self.marker.write, self.marker, self.commits) end
end

---@param self mw.Saving
---@param everything boolean
---@param exact boolean?
---@return boolean saved
local function try_commit(self, everything, exact)
  if self.failure then return false end
  if everything then self.streams_at = time.realtime() end
  local ok, problem = pcall(write, self, everything, exact)
  if not ok then
    stop(self, problem --[[@as string]])
  end
  return ok
end

--- Commits what has changed, with one sync of the disk. It must be called before anything is sent.
---@return boolean saved
function Saving:commit() return try_commit(self, time.realtime() >= self.streams_at + STREAMS_EVERY_S) end

--- Commits everything, or raises.
function Saving:require_commit()
  if not try_commit(self, true, true) then error(self.failure, 0) end
end

--- Commits some writes by themselves. No player has been told of them, so if they fail, the server carries on.
---@param fn fun() makes the writes
---@return boolean ok
---@return string? problem
function Saving:commit_separately(fn)
  self:require_commit()
  local ok, problem = pcall(function()
    fn()
    write(self, false)
  end)
  if not ok then db.roll_back() end
  return ok, problem
end

function Saving:close()
  self.is_closed = true
  if try_commit(self, true, true) and self:checkpoint() and self.marker then self.marker:remove() end
end

--- Writes a complete copy of the database. It gets its name only once it is whole.
---@param path string
function Saving:backup(path)
  self:require_commit()
  local temporary = files.temporary_name(path)
  local empty, why = io.open(temporary, "wb")
  if not empty then text.fail("cannot write the backup %s: %s", path, assert(why):match("[^:]*$"):sub(2)) end
  assert(empty):close()
  local ok, problem = false, "it already exists, and a backup never overwrites a file" ---@type boolean?, any
  if not fs.stat(path) then
    ok, problem = pcall(db.read, "VACUUM INTO ?", temporary)
  end
  if ok then
    ok, problem = pcall(files.rename_durably, temporary, path)
  end
  if ok then return end
  os.remove(temporary)
  text.fail("cannot write the backup %s: %s", path, problem)
end

return Saving
