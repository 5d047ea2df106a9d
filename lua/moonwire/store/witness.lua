--- Notices commits that have gone missing. After a crash the newest are only in SQLite's -wal file, and if that is
--- damaged or removed SQLite opens the older state without a word. So a running server keeps the number of its last
--- commit in a file of its own: "moonwire-running 1", the machine's boot id and the number, on one line.
local text = require "moonwire.text"

local witness = {}

local file, path, boot ---@type file*?, string?, string?

---@param name string
---@return string
local function read_line(name)
  local source <close> = io.open(name, "rb")
  return source and source:read "l" or ""
end

--- How many commits the last server made, if it did not stop cleanly.
---@param database string
---@return integer? commits
---@return boolean? same_boot a power cut may lose the last commits, and a crash may not
function witness.read(database)
  path, boot = database .. "-running", read_line "/proc/sys/kernel/random/boot_id"
  local its_boot, commits = read_line(path):match "^moonwire%-running 1 (%S*) (%d+)"
  return tonumber(commits or ""), --[[@as integer?]]
    its_boot == boot
end

---@param commits integer
function witness.note(commits)
  if not path then return end
  file = file or io.open(path, "wb") or text.fail("cannot write %s", path)
  file:seek "set"
  assert(file:write(("moonwire-running 1 %s %020d\n"):format(boot, commits)))
  assert(file:flush())
end

--- After a clean stop, when everything is in the database's own file.
function witness.dismiss()
  if file then file:close() end
  if path then os.remove(path) end
  file, path = nil, nil
end

return witness
