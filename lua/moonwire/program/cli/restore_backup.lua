--- `moonwire restore-backup`.
local config = require "moonwire.program.cli.config"
local log = require "moonwire.program.base.log"
local restore = require "moonwire.program.backups.restore"
local system = require "moonwire.program.base.system"
local text = require "moonwire.text"
local uv = require "luv"

---@param path string
---@return string
local function quoted(path) return path:find "[^%w%./_:-]" and '"' .. path .. '"' or path end

--- The restored config may name other folders than those that were restored to.
---@param flags table
---@param places {config: string, data: string, mods: string}
---@return string
local function start_command(flags, places)
  local is_read, restored = pcall(config.resolve, { config = places.config })
  local command = ("%s serve --config %s"):format(flags.program, quoted(places.config))
  for _, key in ipairs { "data", "mods" } do
    local real = system.real_path(places[key])
    local is_same = is_read and (restored[key] == places[key] or real and system.real_path(restored[key]) == real)
    command = command .. (is_same and "" or (" --%s %s"):format(key, quoted(places[key])))
  end
  return command
end

---@param flags {file: string, config: string?, data: string?, mods: string?, program: string}
---@return integer exit_code
return function(flags)
  local present = flags.config and uv.fs_stat(flags.config) and not (flags.data and flags.mods) and flags.config or nil
  local places = config.resolve { config = present, data = flags.data, mods = flags.mods }
  places.config, places.data = flags.config or "server.lua", places.data:gsub("(.)/+$", "%1")
  local mods, kept = restore.all(flags.file, places, config.shipped_mods())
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
  if mods then log.print("Start the server with: " .. start_command(flags, places)) end
  return 0
end
