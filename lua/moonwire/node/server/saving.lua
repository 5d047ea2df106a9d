--- Keeps a server's data safe: it opens the database, commits at each tick that has something to save, and stops the
--- server if a write fails. docs/internals/saving.md explains the whole.
local CrashMarker = require "moonwire.node.store.crash_marker"
local Sweep = require "moonwire.node.store.sweep"
local Writer = require "moonwire.node.store.writer"
local connection = require "moonwire.sys.connection"
local crypto = require "moonwire.crypto"
local db = require "moonwire.sys.db"
local disk = require "moonwire.sys.disk"
local errors = require "moonwire.node.base.errors"
local formats = require "moonwire.node.store.formats"
local fs = require "moonwire.sys.fs"
local phrase = require "moonwire.shared.phrase"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local world = require "moonwire.sys.world"

--- Entity ids are reserved on disk in blocks of this size, so that spawning unsaved entities seldom needs a write.
local ID_BLOCK = 4096

--- A write that nobody waits for, such as the sweep's, is committed within this time.
local LAZY_COMMIT_S = 1

local FILE_CHECK_S = 5

---@class mw.Saving
---@field accounts mw.Accounts
---@field bans mw.Bans
---@field chores mw.Chores
---@field clock mw.Clock
---@field database mw.Database
---@field outbox mw.Outbox
---@field sessions mw.Sessions
---@field sweep mw.Sweep
---@field writer mw.Writer
---@field failure string? why a write failed; from then on, the server only says goodbye
---@field marker mw.CrashMarker? if the database has a file
---@field file string? its path
---@field run string a random name for this start of the server
---@field commits integer how many the database has had
---@field reserved_id integer no entity's id exceeds this
---@field committed_at number when the last commit was made
---@field checked_at number when the file was last seen to exist
---@field chores_commit integer the newest commit at the end of the chores' last step
---@field has_stepped boolean? the chores have had a step since the last `tick`
---@field is_open boolean? the game's data is loaded, as it is not on a standby
---@field is_new boolean? its file was created at this start
---@field is_closed boolean
local Saving = {}
Saving.__index = Saving

---@param server mw.Server
---@param mode mw.WriterMode
---@return mw.Saving
function Saving.new(server, mode)
  return setmetatable({
    accounts = server.accounts,
    bans = server.bans,
    chores = server.chores,
    clock = server.clock,
    database = server.database,
    outbox = server.outbox,
    sessions = server.sessions,
    sweep = Sweep.new(),
    writer = Writer.new(server.outbox, mode),
    run = "",
    commits = 0,
    reserved_id = 0,
    committed_at = 0,
    checked_at = 0,
    chores_commit = 0,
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

--- Writes this run's name into the database's own file, so that a -wal file from another copy can be recognised.
---@param self mw.Saving
local function begin_run(self)
  self.run = text.hex(crypto.random():sub(1, 8))
  sql.put("runs", 1, self.run)
  self:require_checkpoint()
end

--- Opens the database, and changes nothing in it. Raises if the crash marker shows that it has lost commits.
---@param path string? without one, the data is in memory
---@param seed string? a backup that the data in memory starts from
function Saving:open_database(path, seed)
  local expected, is_sure
  self.marker, self.is_new = nil, path and not fs.stat(path)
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

--- Upgrades the open database, and loads the clock, the accounts and the bans from it.
function Saving:load()
  local path = self.file
  self.is_open = true
  db.trust()
  local format = sql.value "PRAGMA user_version"
  local ok, problem = errors.catch(self.database.upgrade, self.database)
  if not ok then text.fail("cannot bring %s up to date: %s. It was left as it is", self.database.path, problem) end
  if path then
    self.outbox:log("info", nil, (self.is_new and "started a new world in " or "opened the world in ") .. path)
  end
  if format < formats.NEWEST then
    self.outbox:log("info", nil, ("upgraded it from format %d to format %d"):format(format, formats.NEWEST))
  end
  if sql.value "SELECT 1 FROM sqlite_schema WHERE name = 'backup_files'" then
    db.read "DROP TABLE backup_files" -- the world came from a backup, whose key must not reach a standby
  end
  self.reserved_id = math.floor(require_number(self, sql.raw_fact "last_id" or 0, "last_id"))
  world.resume(self.reserved_id)
  self.clock:load(require_number(self, sql.value "SELECT game_s FROM progress", "game_s"))
  self.accounts:load()
  self.bans:load()
  begin_run(self)
end

--- Ends the start-up, during which each write is made at once. From now on the writer makes them.
function Saving:start_writer()
  self:require_checkpoint()
  if self.marker then self.writer:start(self.marker.path) end
end

--- Stops the server after a failed write. The answers that are not on the disk by now are taken back.
---@param self mw.Saving
---@param problem string
local function stop(self, problem)
  local message = "cannot write to %s: %s. The server stops; all that players were told is saved"
  self.failure = message:format(self.database.path, problem)
  disk.wait()
  connection.retract()
  for _, session in ipairs(self.sessions:all()) do
    self.sessions:drop(session, "unsaved", phrase.built_in "closed_unsaved")
  end
  self.outbox:push { type = "failed", text = self.failure }
end

--- Runs a function that writes, and stops the server if it raises.
---@param self mw.Saving
---@param fn fun(self: mw.Saving, ...: any)
---@param ... any
---@return boolean ok
local function attempt(self, fn, ...)
  if self.failure or not self.is_open then return false end
  local ok, problem = pcall(fn, self, ...)
  if not ok then
    stop(self, problem --[[@as string]])
  end
  return ok
end

--- Writes the entities that must be saved now, and reserves their ids.
---@param self mw.Saving
---@return boolean is_uncommitted
local function save_rows(self)
  local is_uncommitted, last_id = disk.save_rows()
  if last_id + ID_BLOCK // 2 <= self.reserved_id then return is_uncommitted end
  self.reserved_id = last_id + ID_BLOCK
  sql.put("facts", "last_id", self.reserved_id)
  return true
end

---@param self mw.Saving
local function require_file(self)
  self.checked_at = time.realtime()
  if self.file and not fs.stat(self.file) then error("it has been removed", 0) end
end

---@param self mw.Saving
---@param with_checkpoint boolean? also moves everything from the -wal file into the database's own
local function commit(self, with_checkpoint)
  sql.put("progress", 1, self.run, self.commits + 1, self.clock:time_to_commit(self.is_closed))
  self.commits, self.committed_at = self.commits + 1, time.realtime()
  self.writer:commit(CrashMarker.text(self.commits), with_checkpoint)
  -- The marker is only a check, so the commit stands even if the marker cannot be written.
  if self.marker and not self.writer.is_running then pcall(self.marker.write, self.marker, self.commits) end
end

--- While the disk works on one commit, the next goes on gathering writes. So a slow disk gets fewer and larger ones.
---@param self mw.Saving
local function commit_if_due(self)
  local is_uncommitted = save_rows(self)
  if self.writer:is_busy() then return end
  local _, newest, open = disk.commits()
  local is_due = newest == open or is_uncommitted and time.realtime() >= self.committed_at + LAZY_COMMIT_S
  if is_due or self.clock:needs_commit() and not self.is_closed then commit(self) end
end

---@param self mw.Saving
local function tick(self)
  if time.realtime() >= self.checked_at + FILE_CHECK_S then require_file(self) end
  self.writer:watch()
  commit_if_due(self)
end

--- Saves what has changed, without waiting for the disk. It must be called before anything is sent.
function Saving:tick()
  self.has_stepped = false
  attempt(self, tick)
end

--- Does a tick's share of the saving that can wait. The sweep pauses while the disk is behind, and the chores take a
--- step only once the disk has all that they wrote before. Ticks that come together, after a stall, share one step.
---@param tick_hz integer
function Saving:work_ahead(tick_hz)
  if self.failure then return end
  if self.chores.queue[1] then time.stay_awake() end
  if not self.writer.is_behind then self.sweep:tick(tick_hz) end
  if self.has_stepped or not self:is_synced(self.chores_commit) then return end
  self.has_stepped = true
  if self.chores:step() then self.chores_commit = select(2, disk.commits()) end
end

--- Begins to commit what has changed, between two ticks.
---@return integer commit once this one is synced, so is every write so far that anybody may be waiting for
function Saving:commit()
  attempt(self, commit_if_due)
  return (select(2, disk.commits()))
end

--- Whether a commit is on the disk, and on the standby if there is one.
---@param number integer
---@return boolean
function Saving:is_synced(number) return number <= select(4, disk.commits()) end

--- Waits until all that has changed is on the disk, or the server has stopped. It is for a host that needs an answer
--- before it next updates the node.
function Saving:wait()
  disk.wait()
  attempt(self, commit_if_due)
  disk.wait()
  attempt(self, save_rows) -- which notices a failure
end

--- The writes that players wait for get a commit of their own first. Otherwise a checkpoint that failed would take back
--- their answers, though the writes are on the disk.
---@param self mw.Saving
local function checkpoint(self)
  require_file(self)
  save_rows(self)
  if self.writer.is_running then commit(self) end
  commit(self, true)
end

--- Commits whether or not the disk is busy, with a checkpoint. Raises if the server has stopped.
---@return integer commit once this one is synced, the checkpoint is done
function Saving:require_checkpoint()
  if not attempt(self, checkpoint) then error(self.failure, 0) end
  return (select(2, disk.commits()))
end

--- Brings the database up to date with the world at once, for a change that reads or rewrites its tables. So it also
--- finishes any named save. Raises if the server has stopped.
function Saving:flush_world()
  self.chores:finish_copies()
  if not attempt(self, save_rows) or not attempt(self, Sweep.write_all) then error(self.failure, 0) end
end

--- Finishes every chore and saves everything, waiting for the disk.
function Saving:close()
  if not self.is_open then return end
  self.chores:finish()
  self.is_closed = true
  self.writer:stop()
  local ok = attempt(self, Sweep.write_all) and pcall(self.require_checkpoint, self)
  if ok and self.writer.is_wal_empty and self.marker then self.marker:remove() end
end

--- Lets go of the database after a start that has failed, and saves nothing more.
function Saving:abandon()
  self.writer:stop()
  self.database:open(nil, true)
  self.is_open = false
end

return Saving
