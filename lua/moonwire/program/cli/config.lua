--- A server's options: flags win over the config file, and that over the defaults.
--- The file looks like Lua, but is parsed as data and never run.
local options = require "moonwire.shared.options"
local paths = require "moonwire.shared.paths"
local source = require "moonwire.shared.schema.source"
local system = require "moonwire.program.base.system"
local text = require "moonwire.text"
local uv = require "luv"

local MAX_BYTES = 256 * 1024
local FIRST_GAME = { "crewswap", "chat" }

local blank = source.blank

local grammar = blank
  * (source.keyword "return" * blank) ^ -1
  * source.last_table 'one table of data, as in return { name = "My server" }'

local config = {}

--- The folder of the mods that were installed with the program, if there is one.
---@return string?
function config.shipped_mods() return system.shared_folder "mods" end

--- Raises at the first entry that has no key, an unknown or repeated key, or a wrong value.
---@param file mw.Source
local function check_entries(file)
  local seen = {}
  for _, entry in ipairs(file.entries) do
    if not entry.key then file:fail(entry.at, "this value has no key; write key = value") end
    local key = tostring(entry.key)
    if not options.server[key] then
      local hint = text.hint(key, options.server)
      if hint == "" then hint = "; there are: " .. text.choices(options.server) end
      file:fail(entry.at, 'unknown key "%s"%s', key, hint)
    end
    if seen[key] then file:fail(entry.at, '"%s" is given twice', key) end
    seen[key] = true
    local problem = options.server[key].check(entry.value)
    if problem then file:fail(entry.at, '"%s" %s', key, problem) end
  end
end

--- Returns the values as they are written. Raises "file:line:column: message" at the first fault.
---@param path string
---@param contents string
---@return table<string, any>
function config.parse(path, contents)
  local file = source.new(path, contents)
  file.is_secret = true
  local values = grammar:match(file.text, 1, file)
  check_entries(file)
  return values
end

--- A path in a config file starts from the file's folder.
---@param path string of the file
---@param written string
---@return string
function config.locate(path, written)
  local clean = paths.clean(written)
  return paths.is_absolute(clean) and clean or (path:match "^.*/" or "") .. clean
end

---@param path string
---@return table<string, any>
local function read(path)
  local handle <close>, problem = io.open(path, "rb")
  if not handle then text.fail("cannot read the config file %s", problem) end
  local contents, why = assert(handle):read(MAX_BYTES + 1)
  if why then text.fail("cannot read the config file %s: %s", path, why) end
  local values = config.parse(path, contents or "")
  for key, value in pairs(values) do
    if options.server[key].kind.is_path then values[key] = config.locate(path, value) end
  end
  return values
end

--- Combines the flags, the config file and the defaults. An option that `ctl` can save gets no default here, since the
--- node must prefer the saved value.
---@param flags table the command line
---@return table<string, any> settings by the keys of the config file
function config.resolve(flags)
  local settings = flags.config and read(flags.config) or {}
  for key, value in pairs(options.from_flags("config", flags)) do
    settings[key] = value
  end
  -- An installed program that is run outside any project starts the shipped game.
  if not settings.mods and not settings.load and not uv.fs_stat "mods" and config.shipped_mods() then
    settings.load = FIRST_GAME
  end
  for key, option in pairs(options.server) do
    if settings[key] == nil and not option.is_saved then settings[key] = option.default end
  end
  settings.load = settings.load or {}
  return settings
end

return config
