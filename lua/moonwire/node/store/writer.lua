--- The trusted VM's side of the writer (core/store/writer.h): it hands it commits, makes the checkpoints, and tells the
--- operator when the disk cannot keep up.
local db = require "moonwire.sys.db"
local disk = require "moonwire.sys.disk"
local time = require "moonwire.sys.time"

--- A checkpoint moves pages from the -wal file into the database's own. One is made when the -wal file has this many.
--- The tick reads them all for it, so there are fewer than SQLite would wait for.
local CHECKPOINT_PAGES = 400

--- SQLite keeps up to this many changed pages in memory. While a commit waits for the disk, a page that changes again
--- and again then takes no room in the writer's queue. SQLite also reads the number's low byte as on or off, so it must
--- not be a multiple of 256.
local SPILL_PAGES = 8000

--- The disk is behind once a commit has taken it this long.
local BEHIND_S = 1

local WARNING_EVERY_S = 10

--- "inline" has no thread, and waits for the disk at each commit. "stepped" has none either, and leaves it to a
--- simulation to call `disk.wait`.
---@alias mw.WriterMode "thread"|"inline"|"stepped"

---@class mw.Writer
---@field outbox mw.Outbox
---@field mode mw.WriterMode
---@field is_running boolean if not, SQLite writes and syncs by itself
---@field is_frozen boolean a backup is reading the database's own file, so no checkpoint may change it
---@field is_wal_empty boolean the last commit ended in a checkpoint that worked
---@field is_behind boolean
---@field busy_since number when the disk was last given a commit while it had none
---@field warned_at number
---@field waited_s number for room in the queue, as last logged
local Writer = {}
Writer.__index = Writer

---@param outbox mw.Outbox
---@param mode mw.WriterMode
---@return mw.Writer
function Writer.new(outbox, mode)
  return setmetatable({
    outbox = outbox,
    mode = mode,
    is_running = false,
    is_frozen = false,
    is_wal_empty = false,
    is_behind = false,
    busy_since = 0,
    warned_at = -math.huge,
    waited_s = 0,
  }, Writer)
end

---@param marker string the path of the crash marker
function Writer:start(marker)
  db.read(("PRAGMA cache_spill = %d"):format(SPILL_PAGES))
  disk.start_writer(marker, self.mode == "thread")
  self.is_running = true
end

function Writer:stop()
  disk.stop_writer()
  self.is_running = false
end

--- Whether there is a thread that takes the waiting off the node's.
---@return boolean
function Writer:has_thread() return self.is_running and self.mode == "thread" end

--- Whether the disk has yet to finish a commit.
---@return boolean
function Writer:is_busy()
  local on_disk, _, open = disk.commits()
  return on_disk < open - 1
end

--- Commits, or raises. A checkpoint that fails leaves the data safe in the -wal file. If it was queued, the writer
--- reports the failure later.
---@param marker string what the crash marker is to hold once the commit is synced
---@param with_checkpoint boolean? the commit counts as synced only after a checkpoint
function Writer:commit(marker, with_checkpoint)
  if not self:is_busy() then self.busy_since = time.realtime() end
  db.commit()
  self.is_wal_empty = with_checkpoint and not self.is_frozen and pcall(db.read, "PRAGMA wal_checkpoint(TRUNCATE)")
    or false
  local wal_pages = disk.finish_commit(marker)
  if wal_pages >= CHECKPOINT_PAGES and not self.is_frozen and not with_checkpoint then
    pcall(db.read, "PRAGMA wal_checkpoint")
  end
  if self.mode == "inline" then disk.wait() end
end

--- Notices when the disk falls behind, and logs it. Call it at each tick.
function Writer:watch()
  local now = time.realtime()
  local busy_s = self:is_busy() and now - self.busy_since or 0
  self.is_behind = busy_s >= BEHIND_S

  local waited_s = disk.waited_s()
  if now < self.warned_at + WARNING_EVERY_S then return end
  if waited_s > self.waited_s then
    local message = "the disk is too slow for what is being saved: its queue was full, and writing had to wait %.1f s"
    self.outbox:log("warn", nil, message:format(waited_s - self.waited_s))
    self.warned_at, self.waited_s = now, waited_s
  elseif self.is_behind then
    local message = "the disk is slow: a commit has taken %.1f s so far. Answers that reveal saved data wait for it"
    self.outbox:log("warn", nil, message:format(busy_s))
    self.warned_at = now
  end
end

return Writer
