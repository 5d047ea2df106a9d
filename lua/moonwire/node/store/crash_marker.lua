--- Detects commits that have gone missing. After a crash the newest commits are only in SQLite's -wal file, and if that
--- is damaged or removed, SQLite silently opens the older state. So a running server keeps the number of its last
--- commit in a file of its own: "moonwire-running 2" and the number, on one line. The file is written after the commit
--- is synced, so it is never ahead of an intact database, even after a power cut.
local text = require "moonwire.text"

---@class mw.CrashMarker
---@field path string? nil once the marker is removed
local CrashMarker = {}
CrashMarker.__index = CrashMarker

---@param database_path string
---@return mw.CrashMarker
function CrashMarker.new(database_path) return setmetatable({ path = database_path .. "-running" }, CrashMarker) end

---@param name string
---@return string
local function read_line(name)
  local source <close> = io.open(name, "rb")
  return source and source:read "l" or ""
end

--- Returns how many commits the last server made, if it did not stop cleanly.
---@return integer? commits
---@return boolean? is_sure if not, a power cut may have lost some of them without any damage
function CrashMarker:read()
  local line = read_line(self.path)
  local commits = line:match "^moonwire%-running 2 (%d+)"
  if commits then return math.tointeger(commits + 0), true end
  -- Version 1 is from a server that did not sync. Its number holds only if the machine has not rebooted since.
  local boot, unsynced = line:match "^moonwire%-running 1 (%S*) (%d+)"
  return unsynced and math.tointeger(unsynced + 0), boot ~= "" and boot == read_line "/proc/sys/kernel/random/boot_id"
end

--- Returns what the file holds after a commit. It always has the same length, so it can be overwritten in place.
---@param commits integer
---@return string
function CrashMarker.text(commits) return ("moonwire-running 2 %020d\n"):format(commits) end

--- While the server plays, its writer does this instead.
---@param commits integer
function CrashMarker:write(commits)
  if not self.path then return end
  local file <close> = io.open(self.path, "r+b") or io.open(self.path, "wb") or text.fail("cannot write %s", self.path)
  assert(file:write(CrashMarker.text(commits)))
end

--- Removes the marker after a clean stop, when everything is in the database's own file.
function CrashMarker:remove()
  if self.path then os.remove(self.path) end
  self.path = nil
end

return CrashMarker
