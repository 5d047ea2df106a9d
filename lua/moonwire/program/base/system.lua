--- What the program asks of the system, where Linux and Windows answer differently. Each path comes clean.
local crypto = require "moonwire.crypto"
local paths = require "moonwire.shared.paths"
local text = require "moonwire.text"
local uv = require "luv"

--- libuv reaches no path of over 260 characters there, and this leaves room for the files in a folder.
local MAX_WINDOWS_PATH = 200

local system = {
  --- The signals that stop the program. On Windows, libuv reports the closing of the console as SIGHUP.
  STOP_SIGNALS = paths.is_windows and { "sigint", "sigbreak", "sighup" } or { "sigint", "sigterm" },
}

---@return string
function system.working_folder() return (paths.clean(uv.cwd()):gsub("(:)/$", "%1")) end

--- Reads a path from the command line.
---@param word string
---@return string? path
---@return string? problem
function system.read_path(word)
  local path = paths.clean(word)
  local whole = paths.is_windows and (paths.is_absolute(path) and path or system.working_folder() .. "/" .. path) or ""
  if (utf8.len(whole) or #whole) <= MAX_WINDOWS_PATH then return path end
  return nil, ("%s is too deep: on Windows, a whole path has at most %d characters"):format(path, MAX_WINDOWS_PATH)
end

---@return string
function system.program() return paths.clean(uv.exepath()) end

---@param path string
---@return string? path absolute, and without links; nil if there is no such file
function system.real_path(path)
  local real = uv.fs_realpath(path)
  return real and paths.clean(real)
end

--- Finds a folder that was installed with the program.
---@param name string
---@return string?
function system.shared_folder(name)
  return system.real_path(system.program():match "^.*/" .. "../share/moonwire/" .. name)
end

--- Finds a part of the program that is loaded on demand: beside a program that was just built, or under an installed
--- one's lib.
---@param name string
---@return string? path
function system.program_part(name)
  local folder = system.program():match "^.*/"
  return system.real_path(folder .. name) or system.real_path(folder .. "../lib/moonwire/" .. name)
end

--- A path that starts this program again. On Linux it does so even if an upgrade has replaced the file.
---@return string
function system.running_program() return paths.is_windows and uv.exepath() or "/proc/self/exe" end

---@param variable string
---@param fallback string within the user's home
---@return string
local function xdg_folder(variable, fallback)
  local base = os.getenv(variable)
  return (base and base:find "^/" and base or uv.os_homedir() .. "/" .. fallback) .. "/moonwire"
end

--- Where a player's files go by default.
---@return string data
---@return string cache
function system.user_folders()
  if not paths.is_windows then
    return xdg_folder("XDG_DATA_HOME", ".local/share"), xdg_folder("XDG_CACHE_HOME", ".cache")
  end
  local folder = paths.clean(os.getenv "LOCALAPPDATA" or error("%LOCALAPPDATA% is not set; give --home", 0))
  return folder .. "/moonwire", folder .. "/moonwire/cache"
end

--- Keeps other users from reading a file. On Windows that is up to its folder.
---@param path string
---@return boolean ok
function system.make_private(path)
  local group_and_others, owner_only = tonumber("077", 8), tonumber("600", 8)
  return paths.is_windows or uv.fs_stat(path).mode & group_and_others == 0 or uv.fs_chmod(path, owner_only) == true
end

--- Names the socket on which a data folder's server listens. On Linux its path is limited to 107 bytes, so it is
--- reached through the folder's descriptor. On Windows it is a pipe, which lies in no folder, and is named after one.
---@param folder string
---@return string? path
---@return integer? descriptor to close once the path has been used
---@return string? error_code
function system.control_socket(folder)
  if paths.is_windows then
    local real = system.real_path(folder)
    return real and [[\\.\pipe\moonwire-]] .. text.hex(crypto.mac(("\0"):rep(32), real))
  end
  local fd, _, code = uv.fs_open(folder, "r", 0)
  return fd and ("/proc/self/fd/%d/control.sock"):format(fd), fd, code
end

---@return string?
function system.user_name() return os.getenv(paths.is_windows and "USERNAME" or "USER") end

--- Raises on Windows.
---@param what string a part of Moonwire that only Linux has
---@param instead string what a user can do there
function system.require_linux(what, instead)
  if paths.is_windows then text.fail("%s is not in Moonwire for Windows; %s", what, instead) end
end

return system
