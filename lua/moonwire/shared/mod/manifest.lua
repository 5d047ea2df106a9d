--- Reads a mod's manifest, mod.lua. It looks like Lua, but is parsed as data and never run, because a client also reads
--- the manifests that a server sends.
local language = require "moonwire.shared.language"
local lpeg = require "lpeg"
local source = require "moonwire.shared.schema.source"
local text = require "moonwire.text"
local version = require "moonwire.shared.mod.version"

local blank, expect = source.blank, source.expect

local grammar = blank
  * expect(source.keyword "return", '"return"; a manifest is one table of data, as in return { version = "1.0.0" }')
  * blank
  * lpeg.Cp()
  * source.last_table '"{"'

---@class mw.Manifest
---@field version string
---@field description string?
---@field language string that of its texts, for a reader whose own it does not have
---@field was string[] the names that the mod had, oldest first. It takes over their data
---@field side "client"?
---@field game boolean? false for a mod that is only a part of games
---@field depends table<string, string> a constraint for each mod
---@field optional table<string, string> likewise, for mods that it uses if they are loaded

local manifest = {}

---@param name any
---@return boolean
function manifest.is_mod_name(name)
  return type(name) == "string" and #name <= 48 and name:match "^[%a_][%w_%-]*$" ~= nil and name ~= "moonwire"
end

--- Raises unless a name can be a mod's.
---@param name string
function manifest.require_mod_name(name)
  if manifest.is_mod_name(name) then return end
  local without_dots = name:gsub("%.", "_")
  if manifest.is_mod_name(without_dots) then
    local message = '"%s" cannot name a mod, since a dot ends the name, as in "town.build"; rename its folder to "%s"'
    text.fail(message, name, without_dots)
  end
  text.fail('"%s" cannot name a mod: use up to 48 letters, digits, "_" and "-", starting with a letter', name)
end

---@type table<string, fun(value: any): string?>
local problems = {}

function problems.version(value) return not version.parse(value) and 'must be a string such as "1.0.0"' or nil end
function problems.description(value) return type(value) ~= "string" and "must be a string" or nil end
function problems.side(value) return value ~= "client" and 'can only be "client"' or nil end
function problems.game(value) return type(value) ~= "boolean" and "must be true or false" or nil end

function problems.language(value)
  return not language.parse(value) and 'must be a language such as "en" or "pt-BR"' or nil
end

function problems.was(value)
  for key, name in pairs(type(value) == "table" and value or { value }) do
    if math.type(key) ~= "integer" or not manifest.is_mod_name(name) then
      return "must be the name that the mod had, or a list of them"
    end
  end
end

function problems.depends(value)
  if type(value) ~= "table" then return 'must be a table such as { chat = ">=1.0" }' end
  for name, constraint in pairs(value) do
    if not manifest.is_mod_name(name) then return 'must map mod names to versions, as in { chat = ">=1.0" }' end
    if type(constraint) ~= "string" or version.meets("0", constraint) == nil then
      return ('has a bad constraint for %s; write one such as ">=1.0", ">=1.2, <2" or "*"'):format(name)
    end
  end
end

problems.optional = problems.depends

--- Raises "file:line:column: message" at the first fault.
---@param mod string
---@param contents string
---@return mw.Manifest
function manifest.parse(mod, contents)
  local file = source.new(mod .. "/mod.lua", contents)
  local start, data = grammar:match(file.text, 1, file)
  for key, value in pairs(data) do
    local at = tostring(key):match "^[%w_]+$" and file.text:find("%f[%w_]" .. key .. "%s*=", start) or start
    if not problems[key] then file:fail(at, 'unknown key "%s"%s', key, text.instead(key, problems)) end
    local problem = problems[key](value)
    if problem then file:fail(at, '"%s" %s', key, problem) end
  end
  if not data.version then file:fail(start, 'the manifest needs a version, as in return { version = "1.0.0" }') end
  data.language = language.parse(data.language) or language.DEFAULT
  data.was = type(data.was) == "table" and data.was or { data.was }
  data.depends, data.optional = data.depends or {}, data.optional or {}
  return data
end

--- Whether a file of a mod is Lua source. A file under assets/ or locale/ is data, whatever its name ends in.
---@param path string within the mod
---@return boolean
function manifest.is_script(path)
  return path:find "%.lua$" ~= nil and not path:find "^assets/" and not path:find "^locale/"
end

return manifest
