--- The config file that goes into a backup. It is the server's own file if that says all, and is otherwise written from
--- the options in force, so that flags are not lost.
local lua_text = require "moonwire.shared.lua_text"
local options = require "moonwire.shared.options"
local paths = require "moonwire.shared.paths"
local system = require "moonwire.program.base.system"
local text = require "moonwire.text"

--- Where a restore puts these is for whoever restores to say.
local PLACES = text.word_set "config data mods"

---@param config mw.ServerConfig
---@param running string[]
---@return string? contents
local function own_file(config, running)
  if not config:is_file_in_force() then return nil end
  for key in pairs(options.from_flags("config", config.flags)) do
    if not PLACES[key] then return nil end
  end
  local is_running = text.word_set(table.concat(running, " "))
  for _, name in ipairs(config.current.load) do
    if not is_running[name] then return nil end
  end
  local file <close> = config.flags.config and io.open(config.flags.config, "rb") or nil
  local contents = file and file:read "a"
  return contents and utf8.len(contents) and contents or nil
end

---@param config mw.ServerConfig
---@param running string[] the mods
---@return string contents
---@return boolean names_mods it lists the mods to load
return function(config, running)
  local own = own_file(config, running)
  if own then return own, config.current.load[1] ~= nil end
  local values = {}
  for key, option in pairs(options.server) do
    local value = config.current[key]
    if key == "load" then value = running end
    if option.kind.is_path and value and not paths.is_absolute(value) then
      value = system.working_folder() .. "/" .. value
    end
    if not PLACES[key] and (value ~= option.default or option.is_saved) then values[key] = value end
  end
  return lua_text.file("The options that the server had when it was backed up.", values), true
end
