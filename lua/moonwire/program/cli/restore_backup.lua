--- `moonwire restore-backup`.
local config = require "moonwire.program.cli.config"
local log = require "moonwire.program.base.log"
local lua_text = require "moonwire.shared.lua_text"
local options = require "moonwire.shared.options"
local paths = require "moonwire.shared.paths"
local restore = require "moonwire.program.backups.restore"
local system = require "moonwire.program.base.system"
local text = require "moonwire.text"
local uv = require "luv"

---@param path string
---@return string
local function quoted(path) return path:find "[^%w%./_:-]" and '"' .. path .. '"' or path end

---@param path string
---@return string
local function absolute(path)
  return system.real_path(path) or paths.is_absolute(path) and path or system.working_folder() .. "/" .. path
end

--- Returns a backup's config as it is, or written anew if it would lead a server elsewhere than to what is restored.
---@param places {config: string, data: string, mods: string}
---@param contents string
---@param mods string[] that ran
---@return string
local function adapt(places, contents, mods)
  local values, is_changed = config.parse(places.config, contents), false
  for _, key in ipairs { "data", "mods" } do
    local found = values[key] and config.locate(places.config, values[key]) or options.server[key].default
    if absolute(found) ~= absolute(places[key]) then
      values[key], is_changed = absolute(places[key]), true
    end
  end
  values.load = values.load or mods
  return is_changed and lua_text.file("From a backup, with the places that it was restored to.", values) or contents
end

--- Decides where each part goes. A config file that is there says so, unless flags do.
---@param flags {config: string?, data: string?, mods: string?}
---@return {config: string, data: string, mods: string}
local function choose_places(flags)
  local path = flags.config or "server.lua"
  local present = uv.fs_stat(path) and not (flags.data and flags.mods) and path or nil
  local ok, found = pcall(config.resolve, { config = present, data = flags.data, mods = flags.mods })
  if not ok then text.fail("%s\nMend that file, or say where the backup goes with --data and --mods.", found) end
  return { config = path, data = found.data:gsub("(.)/+$", "%1"), mods = found.mods }
end

---@param flags {file: string, config: string?, data: string?, mods: string?, program: string}
---@return integer exit_code
return function(flags)
  local places = choose_places(flags)
  local mods, kept = restore.all(flags.file, places, config.shipped_mods(), function(...) return adapt(places, ...) end)
  local lines = { ("Restored from %s:"):format(flags.file) }
  if mods then
    lines[2], lines[3] = "the world and the key, in " .. places.data, "the config, as " .. places.config
    lines[4] = mods[1] and ("%s, in %s"):format(table.concat(mods, ", "), places.mods) or "no mod, since none differs"
  else
    lines[2] = ("the world, in %s; that backup has no key, config or mods"):format(places.data)
  end
  log.print(table.concat(lines, "\n"))
  for _, folder in ipairs(text.sorted_keys(kept)) do
    log.print(("What was replaced is kept in %s"):format(kept[folder]))
  end
  if mods then
    log.print(("Start the server with: %s serve --config %s"):format(flags.program, quoted(places.config)))
  end
  return 0
end
