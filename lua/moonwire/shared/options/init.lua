--- Every option of the program and the library is declared once, in server.lua, player.lua or tools.lua beside this
--- file. Its flag, help, shell completion, config key, library option, manual entry and reference row all come from
--- that declaration. After changing one, run spec/lua/options_spec.lua with MOONWIRE_UPDATE_DOCS=1.
local address = require "moonwire.shared.address"
local invite = require "moonwire.shared.invite"
local kinds = require "moonwire.shared.options.kinds"
local paths = require "moonwire.shared.paths"
local text = require "moonwire.text"

---@class mw.Option
---@field key string its name in the config file and the library
---@field kind mw.OptionKind
---@field used_by string the places that take it: commands, "config", "mw_serve" and "mw_join"
---@field help string one sentence or two, for --help. For a switch that is on by default, what turning it off does
---@field details string? more, for the manual and the reference
---@field default any
---@field flag string? by default "--" and the key, or "--no-" and the key for a switch that is on by default
---@field is_argument boolean? on the command line it is the plain arguments, and has no flag
---@field node_key string|false|nil its name in the table that starts a node, if not `key`; false if it is not passed
---@field is_live boolean? a running server applies it when it reads its config file again
---@field is_saved boolean? `ctl` can save a value for it, which applies in place of the default
---@field is_ctl_word boolean? `moonwire ctl` sends the flag to the server, as a word of the command
---@field check mw.Check? that of its kind; filled in here

---@class mw.OptionGroup
---@field title string its heading in the manual and the reference
---@field [integer] mw.Option

local options = {
  groups = {}, ---@type mw.OptionGroup[]
}

local lists = {} ---@type table<string, mw.Option[]> by place
local maps = {} ---@type table<string, table<string, mw.Option>> by place and key

---@param option mw.Option
local function register(option)
  local prefix = option.default == true and "--no-" or "--"
  option.flag, option.check = option.flag or prefix .. option.key:gsub("_", "-"), option.kind.check
  for place in option.used_by:gmatch "%S+" do
    lists[place], maps[place] = lists[place] or {}, maps[place] or {}
    if maps[place][option.key] then text.fail('the option "%s" is declared twice for %s', option.key, place) end
    table.insert(lists[place], option)
    maps[place][option.key] = option
  end
end

for _, groups in ipairs {
  (require "moonwire.shared.options.server"),
  (require "moonwire.shared.options.player"),
  (require "moonwire.shared.options.tools"),
} do
  for _, group in ipairs(groups) do
    table.insert(options.groups, group)
    for _, option in ipairs(group) do
      register(option)
    end
  end
end

--- The options of a server's config file, by key.
options.server = maps.config

--- The options that a place takes, in the order of their declarations.
---@param place string a command, "config", "mw_serve" or "mw_join"
---@return mw.Option[]
function options.of(place) return lists[place] or {} end

--- The name under which the parsed command line holds an option: "--no-lan" is `no_lan`.
---@param option mw.Option
---@return string
function options.flag_field(option) return (option.flag:sub(3):gsub("%-", "_")) end

--- The values that a parsed command line gives to the options of a place, by key.
---@param place string
---@param flags table
---@return table<string, any>
function options.from_flags(place, flags)
  local values = {}
  for _, option in ipairs(options.of(place)) do
    local value = flags[options.flag_field(option)]
    if value and option.default == true then value = false end
    if option.kind.is_list and value and not value[1] then value = nil end
    values[option.key] = value
  end
  return values
end

--- Converts checked values to the table that starts a node, with a default for each option that has no value.
--- An option that `ctl` can save is left out instead, since the node must prefer the saved value to the default.
---@param place string
---@param values table<string, any> by key
---@return table<string, any>
function options.for_node(place, values)
  local result = {}
  for _, option in ipairs(options.of(place)) do
    local value = values[option.key]
    if value == nil and not option.is_saved then value = option.default end
    if value ~= nil and option.node_key ~= false then
      result[option.node_key or option.key] = option.kind.decode and option.kind.decode(value) or value
    end
  end
  local listen = result.listen and address.parse(values.listen) or {} -- never the default: a library opens no socket
  result.listen, result.host, result.port = nil, listen.host, listen.port
  if result.target then invite.apply(result.target, result) end
  if result.allow and result.allow_list == nil then result.allow_list = true end
  return result
end

--- Checks the options that a game gave to `mw_serve` or `mw_join`, and raises at the first wrong one.
---@param role "serve"|"join"
---@param given any
---@return table<string, any> for_node
function options.from_library(role, given)
  if given ~= nil and type(given) ~= "table" then error("the options must be a table", 0) end
  local known, values = maps["mw_" .. role], {}
  for key, value in pairs(given or {}) do
    if not known[key] then text.fail('there is no option "%s"%s', key, text.instead(key, known)) end
    value = math.type(value) == "float" and math.tointeger(value) or value -- some languages have no integers
    local problem = known[key].check(value)
    if problem then text.fail('the option "%s" %s', key, problem) end
    values[key] = known[key].kind.is_path and paths.clean(tostring(value)) or value
  end
  if values.any_name == nil then values.any_name = not values.name end
  return options.for_node("mw_" .. role, values)
end

--- Raises if an option that only matters with `web` is given without it.
---@param values table<string, any> by key
function options.require_web(values)
  if values.web then return end
  if values.web_url then error("--web-url needs --web", 0) end
  if values.web_proxy and values.web_proxy[1] then error("--web-proxy needs --web", 0) end
end

---@param name any
---@return boolean
function options.is_fleet_name(name) return not kinds.fleet_name.check(name) end

return options
