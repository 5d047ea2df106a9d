--- Notices commits that have gone missing. After a crash the newest are only in SQLite's -wal file, and if that is
--- damaged or removed SQLite opens the older state without a word. So a running server keeps the number of its last
--- commit in a file of its own: "moonwire-running 2" and the number, on one line. It is written after the commit is
--- synced, so it is never ahead of a sound database, even after a power cut.
local text = require "moonwire.shared.text"

local crash_marker = {}

local file, path ---@type file*?, string?

---@param name string
---@return string
local function read_line(name)
  local source <close> = io.open(name, "rb")
  return source and source:read "l" or ""
end

--- How many commits the last server made, if it did not stop cleanly.
---@param database string
---@return integer? commits
---@return boolean? is_sure if not, a power cut may have lost some of them without any damage
function crash_marker.read(database)
  path = database .. "-running"
  local line = read_line(path)
  local commits = line:match "^moonwire%-running 2 (%d+)"
  if commits then return math.tointeger(commits + 0), true end
  -- Version 1 is from a server that did not sync. Its number is sure only if the machine has not been down since.
  local boot, unsynced = line:match "^moonwire%-running 1 (%S*) (%d+)"
  return unsynced and math.tointeger(unsynced + 0), boot ~= "" and boot == read_line "/proc/sys/kernel/random/boot_id"
end

---@param commits integer
function crash_marker.write(commits)
  if not path then return end
  file = file or io.open(path, "wb") or text.fail("cannot write %s", path)
  file:seek "set"
  assert(file:write(("moonwire-running 2 %020d\n"):format(commits)))
  assert(file:flush())
end

--- After a clean stop, when everything is in the database's own file.
function crash_marker.remove()
  if file then file:close() end
  if path then os.remove(path) end
  file, path = nil, nil
end

return crash_marker
