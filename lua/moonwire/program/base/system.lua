--- What the program asks of the system, where Linux and Windows answer differently. Each path comes clean.
local paths = require "moonwire.shared.paths"
local text = require "moonwire.text"
local uv = require "luv"

local system = {}

---@return string
function system.working_folder() return (paths.clean(uv.cwd()):gsub("(:)/$", "%1")) end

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

---@return string?
function system.user_name() return os.getenv(paths.is_windows and "USERNAME" or "USER") end

--- Raises on Windows.
---@param what string a part of Moonwire that only Linux has
---@param instead string what a user can do there
function system.require_linux(what, instead)
  if paths.is_windows then text.fail("%s is not in Moonwire for Windows; %s", what, instead) end
end

return system
