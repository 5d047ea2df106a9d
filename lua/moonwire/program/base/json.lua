--- Encodes any value that a node can return as JSON, with sorted keys.
local core = require "moonwire.core"
local dkjson = require "dkjson"
local text = require "moonwire.text"

--- Tables that are objects even when they are empty.
local OBJECTS = { refusals = true, settings = true, mod_status = true }

local json = { decode = dkjson.decode }

--- Converts a value to what JSON can hold: text becomes valid UTF-8, and an entity or a player becomes its id.
---@param value any
---@param key any
---@return any
local function for_json(value, key)
  if type(value) == "string" then return utf8.len(value) and value or text.clean(value) end
  if type(value) == "userdata" then return (select(2, core.identify(value))) end
  if type(value) ~= "table" then return value end
  local copy, order = {}, {}
  for name, part in pairs(value) do
    local plain = type(name) == "number" and name or tostring(for_json(name))
    copy[plain] = for_json(part, name)
    if type(plain) == "string" then order[#order + 1] = plain end
  end
  table.sort(order)
  return setmetatable(copy, { __jsonorder = order, __jsontype = OBJECTS[key] and "object" or nil })
end

--- Also escapes the few control characters that dkjson leaves alone, since a terminal would obey them.
---@param value table
---@return string
function json.encode(value)
  local encoded = dkjson.encode(for_json(value)) --[[@as string]]
  return (
    encoded:gsub("[\xC2\xE2][\x80-\xBF]+", function(char)
      if text.clean(char) ~= char then return ("\\u%04x"):format(utf8.codepoint(char)) end
    end)
  )
end

return json
