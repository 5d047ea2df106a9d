--- The program's small files, such as keys. They are private to the user, and are synced to disk when written. The
--- folder is synced too, since only then does a new file's name survive a power cut.
local core = require "moonwire.core"
local text = require "moonwire.text"
local uv = require "luv"

local OWNER_ONLY_FILE, OWNER_ONLY_FOLDER = tonumber("600", 8), tonumber("700", 8)

local files = {}

--- Makes a folder that only this user can enter, and any above it.
---@param path string
function files.make_folder(path)
  local parent = path:match "^(.+)/[^/]+/*$"
  if parent and not uv.fs_stat(parent) then files.make_folder(parent) end
  local ok, problem, code = uv.fs_mkdir(path, OWNER_ONLY_FOLDER)
  if not ok and code ~= "EEXIST" then text.fail("cannot make a folder: %s", problem) end
  if (uv.fs_stat(path) or {}).type ~= "directory" then text.fail("%s is not a folder", path) end
  if ok then core.sync(parent or ".") end
end

--- Makes the ordinary folders that lead to a file. A failure shows when the file is written.
---@param path string
function files.make_parents(path)
  for slash in path:gmatch ".()/" do
    uv.fs_mkdir(path:sub(1, slash - 1), tonumber("777", 8))
  end
end

--- Reads a text file whose first line is the name of its format and the version 1, and raises for any other.
--- Blank lines and "#" comments are skipped.
---@param path string
---@param format string
---@return {text: string, number: integer}[] lines those after the first
function files.read_lines(path, format)
  local file <close>, problem = io.open(path, "rb")
  local contents = file and file:read "a" or text.fail("cannot read %s", problem or path)
  local lines, number = {}, 0
  for line in (text.without_bom(contents) .. "\n"):gmatch "(.-)\n" do
    number = number + 1
    if line:find "^%s*[^%s#]" then lines[#lines + 1] = { text = text.trim(line), number = number } end
  end
  local name, version = (lines[1] and table.remove(lines, 1).text or ""):match "^(%S+)%s+(%d+)$"
  if name ~= format then text.fail('%s is damaged: it should start with "%s 1". It was left as it is', path, format) end
  if version ~= "1" then
    text.fail("%s has format %s, from a newer Moonwire; this one reads format 1", path, version)
  end
  return lines
end

---@param path string
---@param flags string
---@param contents string
local function write(path, flags, contents)
  local fd, problem = uv.fs_open(path, flags, OWNER_ONLY_FILE)
  if not fd then text.fail("cannot write: %s", problem) end
  local written, why = uv.fs_write(fd, contents)
  local synced, why_not = uv.fs_fsync(fd)
  uv.fs_close(fd)
  if written ~= #contents or not synced then
    text.fail("cannot write %s: %s", path, why or why_not or "the disk is full")
  end
end

--- Lists the names in a folder; none if it cannot be read.
---@param path string
---@return string[]
function files.list(path)
  local names, listing = {}, uv.fs_scandir(path)
  while listing do
    local name = uv.fs_scandir_next(listing)
    if not name then break end
    names[#names + 1] = name
  end
  return names
end

--- Gives a finished file its name, unless another has that by now. The temporary name goes in either case.
---@param temporary string
---@param path string
---@return boolean has_named
function files.give_name(temporary, path)
  local has_named, problem = uv.fs_link(temporary, path), nil
  if not has_named and not uv.fs_stat(path) then -- FAT, as on a USB stick, has no links
    has_named, problem = os.rename(temporary, path)
  end
  uv.fs_unlink(temporary)
  if not has_named and problem then text.fail("cannot write: %s", problem) end
  core.sync(path:match "^.*/" or ".")
  return has_named == true
end

--- Creates a file unless it exists. It appears whole or not at all, and if two processes race, the first one's stays.
---@param path string
---@param contents string
function files.create(path, contents)
  if uv.fs_stat(path) then return end
  files.make_folder(path:match "^(.*)/")
  local temporary = ("%s.%d.tmp"):format(path, uv.os_getpid())
  write(temporary, "w", contents)
  files.give_name(temporary, path)
end

--- Replaces a file atomically.
---@param path string
---@param contents string
function files.replace(path, contents)
  local temporary = ("%s.%d.tmp"):format(path, uv.os_getpid())
  write(temporary, "w", contents)
  assert(os.rename(temporary, path))
  core.sync(path:match "^.*/")
end

--- Adds to the end of a file.
---@param path string
---@param contents string
function files.append(path, contents) write(path, "a", contents) end

return files
