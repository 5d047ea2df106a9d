---@meta moonwire.sys.disk
--- How a server's data gets from the world to the disk. Only the trusted VM has it. The functions that write rows
--- cannot be called inside a transaction.
local disk = {}

--- Writes the entities that must be saved now. Raises if the database or its writer has failed.
---@return boolean is_uncommitted whether the database has writes, of any kind, that are not committed
---@return integer last_id
function disk.save_rows() end

--- Moves on the sweep that saves stream fields, until it has visited `rows`, has written about `bytes`, or has finished
--- its lap.
---@param rows integer
---@param bytes integer
---@return integer laps how many are complete
function disk.sweep(rows, bytes) end

---@return integer rows in a lap
---@return integer laps how many are complete
---@return boolean is_midway
function disk.sweep_facts() end

--- Begins to copy the world's saved entities, as they are now. core/store/snapshots.h explains.
---@param slot string
---@return table<string, true> types the names that they are saved under
function disk.begin_snapshot(slot) end

--- Writes about this much of the snapshots to their slots.
---@param bytes integer
---@return boolean has_more
function disk.write_snapshots(bytes) end

---@param slot string
function disk.end_snapshot(slot) end

--- From now on, the database's writes and syncs are queued for a writer, and it makes no checkpoint by itself.
---@param marker string the path of the crash marker, which must exist
---@param has_thread boolean if not, only `wait` performs them
function disk.start_writer(marker, has_thread) end

--- Waits for the writer, and ends it.
function disk.stop_writer() end

--- Follows `db.commit`, and opens the next commit. This one counts as synced once all that is queued now is done.
---@param marker string what the writer then writes to the crash marker
---@return integer wal_pages
function disk.finish_commit(marker) end

--- The numbers of four commits. core/world/commits.h explains them.
---@return integer on_disk
---@return integer newest
---@return integer open
---@return integer synced
function disk.commits() end

--- How long writes have waited for room in the writer's queue, since the start.
---@return number
function disk.waited_s() end

--- Waits until the writer has performed this many operations; by default, until it has performed all, or has failed.
---@param count integer?
function disk.wait(count) end

--- core/store/backup.h explains the arguments.
---@param target string
---@param temporary string
---@param folder string
---@param on_thread boolean
function disk.start_backup(target, temporary, folder, on_thread) end

---@param wait boolean
---@return boolean is_done
---@return string? problem
function disk.backup_result(wait) end

--- From now on a commit counts as synced only if it is this one or earlier.
---@param commit integer? the last that the standby has; nil if there is no standby to wait for
function disk.set_on_standby(commit) end

return disk
