--- What a player or a server keeps on disk: its own key, and the keys of servers that it has met.
---
--- Both are text. The first line names the format and its version; blank lines and "#" comments are ignored.
---   moonwire-key 1        then the secret key, in hex
---   moonwire-servers 1    then lines of "host:port key"
local text = require "moonwire.shared.text"
local uv = require "luv"

local OWNER_ONLY_FILE, OWNER_ONLY_FOLDER = tonumber("600", 8), tonumber("700", 8)
local OTHERS = tonumber("077", 8)
local KEY = ("%x"):rep(64)

local keys = {}

--- A new file's name survives a power cut only once its folder is synced.
---@param path string
local function sync_folder(path)
  local fd = uv.fs_open(path, "r", 0)
  if not fd then return end
  uv.fs_fsync(fd)
  uv.fs_close(fd)
end

--- Makes a folder that only this user can enter, and any above it.
---@param path string
function keys.make_folder(path)
  local parent = path:match "^(.+)/[^/]+/*$"
  if parent and not uv.fs_stat(parent) then keys.make_folder(parent) end
  local ok, problem, code = uv.fs_mkdir(path, OWNER_ONLY_FOLDER)
  if not ok and code ~= "EEXIST" then text.fail("cannot make a folder: %s", problem) end
  if (uv.fs_stat(path) or {}).type ~= "directory" then text.fail("%s is not a folder", path) end
  if ok then sync_folder(parent or ".") end
end

---@param path string
---@param format string
---@return {text: string, number: integer}[] lines those after the first
function keys.read(path, format)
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

--- The file appears whole or not at all, and of two processes that race, both get the first one's.
---@param path string
---@param contents string
local function create(path, contents)
  if uv.fs_stat(path) then return end
  keys.make_folder(path:match "^(.*)/")
  local temporary = ("%s.%d.tmp"):format(path, uv.os_getpid())
  write(temporary, "w", contents)
  local ok, problem, code = uv.fs_link(temporary, path)
  uv.fs_unlink(temporary)
  if not ok and code ~= "EEXIST" then text.fail("cannot write: %s", problem) end
  sync_folder(path:match "^.*/")
end

--- Whole, or not at all.
---@param path string
---@param contents string
function keys.replace(path, contents)
  local temporary = ("%s.%d.tmp"):format(path, uv.os_getpid())
  write(temporary, "w", contents)
  assert(uv.fs_rename(temporary, path))
end

--- Makes it empty, unless it is there.
---@param path string
function keys.make_private_file(path) create(path, "") end

--- Reads a secret key, making one the first time.
---@param path string
---@return string
function keys.secret(path)
  create(path, ("moonwire-key 1\n%s\n"):format(text.hex(assert(uv.random(32)))))
  local line = keys.read(path, "moonwire-key")[1]
  if uv.fs_stat(path).mode & OTHERS ~= 0 and not uv.fs_chmod(path, OWNER_ONLY_FILE) then
    text.fail("other users can read %s; run chmod 600 on it", path)
  end
  local hex = line and line.text:match("^" .. KEY .. "$")
  return text.unhex(
    hex or text.fail("%s is damaged: it holds no key. Restore it, or remove it to get a new identity", path)
  )
end

---@param path string
---@param address string
---@return string? key in hex
---@return integer? line
function keys.known_server(path, address)
  for _, line in ipairs(uv.fs_stat(path) and keys.read(path, "moonwire-servers") or {}) do
    local known, key = line.text:match("^(%S+)%s+(" .. KEY .. ")$")
    if not known then text.fail('%s:%d: expected "host:port key"', path, line.number) end
    if known == address then return key:lower(), line.number end
  end
end

---@param path string
---@param address string
---@param key string in hex
function keys.remember_server(path, address, key)
  create(path, "moonwire-servers 1\n")
  write(path, "a", ("\n%s %s\n"):format(address, key))
end

return keys
