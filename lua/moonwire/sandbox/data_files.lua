--- A mod's data files: `mw.asset` reads one, and `mw.json` reads and writes JSON.
local arguments = require "moonwire.sandbox.arguments"
local json = require "moonwire.sys.json"
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"

local NULL = plain.sentinel "mw.json.null"

--- The metatable that marks a table as a JSON object, so that an empty one is not written as an array.
local OBJECT = {}

local ENCODE_OPTIONS = { pretty = true }

local sort = table.sort

function mod.mw.asset(path)
  mod.expect(path, "string", "mw.asset's path")
  return mod.node("asset", mod.build, mod.side, path)
end

mod.mw.json = { null = NULL }

function mod.mw.json.decode(text, name)
  mod.expect(text, "string", "mw.json.decode's text")
  if name ~= nil then mod.expect(name, "string", "mw.json.decode's name") end
  local value, problem = json.decode(text, NULL, OBJECT)
  if not problem then return value end
  return nil, name and name .. ": " .. problem or problem
end

function mod.mw.json.encode(value, options)
  if options ~= nil then arguments.check_keys(options, "mw.json.encode's options", ENCODE_OPTIONS) end
  return json.encode(value, NULL, OBJECT, sort, options and options.pretty)
end

function mod.mw.json.object(fields)
  if fields ~= nil then mod.expect(fields, "table", "mw.json.object's argument") end
  local object = {}
  for key, value in pairs(fields or {}) do
    object[key] = value
  end
  return setmetatable(object, OBJECT)
end
