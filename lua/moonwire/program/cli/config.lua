--- A server's options: flags win over the config file, and that over the defaults.
--- The file looks like Lua, but is parsed as data and never run.
local lpeg = require "lpeg"
local options = require "moonwire.shared.options"
local source = require "moonwire.shared.schema.source"
local text = require "moonwire.shared.text"
local uv = require "luv"

local MAX_BYTES = 256 * 1024
local DEFAULTS = { data = "data", listen = "127.0.0.1", tick = 30, budget = 20, memory = 64, log = "text" }
local FIRST_GAME = { "crewswap", "chat" }

local blank, expect = source.blank, source.expect

local grammar = blank
  * (source.keyword "return" * blank) ^ -1
  * expect(#lpeg.P "{" * source.literal, 'one table of data, as in return { name = "My server" }')
  * blank
  * (";" * blank) ^ -1
  * expect(lpeg.P(-1), "the end of the file")

local config = {}

--- The mods that were installed with the program.
---@return string?
function config.shipped_mods() return (uv.fs_realpath(uv.exepath():match "^.*/" .. "../share/moonwire/mods")) end

--- Raises "file:line:column: message" at the first fault. A path in the file starts from the file's folder.
---@param path string
---@return table<string, any>
local function read(path)
  local handle <close>, problem = io.open(path, "rb")
  if not handle then text.fail("cannot read the config file %s", problem) end
  local contents, why = assert(handle):read(MAX_BYTES + 1)
  if why then text.fail("cannot read the config file %s: %s", path, why) end
  local file = source.new(path, contents or "")
  file.is_secret = true
  local values, seen = grammar:match(file.text, 1, file), {}
  for _, entry in ipairs(file.entries) do
    if not entry.key then file:fail(entry.at, "this value has no key; write key = value") end
    local key = tostring(entry.key)
    if not options.problems[key] then
      local hint = text.hint(key, options.problems)
      file:fail(
        entry.at,
        'unknown key "%s"%s',
        key,
        hint ~= "" and hint or "; there are: " .. text.choices(options.problems)
      )
    end
    if seen[key] then file:fail(entry.at, '"%s" is given twice', key) end
    seen[key], problem = true, options.problems[key](entry.value)
    if problem then file:fail(entry.at, '"%s" %s', key, problem) end
  end
  for _, key in ipairs { "data", "mods", "fleet_creds", "fleet_ca", "fleet_cert", "fleet_key" } do
    if values[key] and not values[key]:find "^/" then values[key] = (path:match "^.*/" or "") .. values[key] end
  end
  return values
end

---@param flags table the command line
---@return table<string, any>
function config.resolve(flags)
  local merged, own = {}, { load = flags.names and flags.names[1] and flags.names, name = flags.server_name }
  for key in pairs(options.problems) do
    if key ~= "name" and key ~= "load" then own[key] = flags[key] end -- `host --name` is the player's
  end
  if flags.no_peer_messages then own.peer_messages = false end
  for _, layer in ipairs { DEFAULTS, flags.config and read(flags.config) or {}, own } do
    for key, value in pairs(layer) do
      merged[key] = value
    end
  end
  if merged.allow_list == nil and merged.allow then merged.allow_list = true end
  if not merged.mods and not uv.fs_stat "mods" and config.shipped_mods() then
    merged.load = merged.load or FIRST_GAME
  end
  merged.mods, merged.load = merged.mods or "mods", merged.load or {}
  return merged
end

return config
