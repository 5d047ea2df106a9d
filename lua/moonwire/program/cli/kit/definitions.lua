--- Generates definitions for the Lua language server: the whole API, plus a mod's own entity types and messages.
local api = require "moonwire.api_definitions"
local text = require "moonwire.text"

local SIMPLE = {
  bool = "boolean",
  int = "integer",
  float = "number",
  string = "string",
  bytes = "string",
  player = "Player",
  value = "any",
}

---@param name string "mod.Type"
---@return string
local function class_of(name) return (name:gsub("%-", "_")) end

---@param type mw.Type
---@return string
local function lua_type(type)
  local name, parts = SIMPLE[type.kind], {}
  for index, field in ipairs(type.fields or {}) do
    parts[index] = field.type and ("%s: %s"):format(field.name, lua_type(field.type)) or ('"%s"'):format(field.name)
  end
  if type.kind == "vector" then name = "Vector" end
  if type.kind == "entity" then name = type.target and class_of(type.target) or "Entity" end
  if type.kind == "list" then name = lua_type(type.element) .. "[]" end
  if type.kind == "enum" then name = "(" .. table.concat(parts, "|") .. ")" end
  if type.kind == "record" then name = "{" .. table.concat(parts, ", ") .. "}" end
  return type.optional and name .. "|nil" or name
end

---@param lines string[]
---@param heading string
---@param fields mw.Field[]
local function add_class(lines, heading, fields)
  lines[#lines + 1] = "\n---@class (exact) " .. heading
  for _, field in ipairs(fields) do
    lines[#lines + 1] = ("---@field public %s %s"):format(field.name, lua_type(field.type))
  end
end

local ENTITY_TYPE = [[

---@class @.Type
---@field get fun(self: @.Type, key: string|integer): @
---@field each fun(self: @.Type, equal: table?): fun(): @
---@field count fun(self: @.Type, equal: table?): integer
---@field first fun(self: @.Type, equal: table?): @?
---@field top fun(self: @.Type, field: string, count: integer, equal: table?): @[]
---@field bottom fun(self: @.Type, field: string, count: integer, equal: table?): @[]
---@field rank fun(self: @.Type, entity: @, field: string): integer?
---@field near fun(self: @.Type, point: table, radius: number, room: any): @[]
---@field spawn fun(self: @.Type, fields: table?, key: string|integer|nil): @
---@field on fun(self: @.Type, event: "spawn"|"change"|"despawn", fn: fun(entity: @, field: string, old: any)): fun()]]

---@param message mw.Message
---@param class string
---@return string
local function handler_of(message, class)
  if message.kind == "event" then return ("fun(msg: %s)"):format(class) end
  local third = message.kind == "hold" and ", down: boolean"
    or message.kind == "input" and message.predicted and ", dt: number"
  return ("fun(player: Player, msg: %s%s): any"):format(class, third or "")
end

--- Replaces the general signatures of `mw.entity` and `mw.handle` with one overload for each name in the schema, so
--- that the editor flags any other name.
---@param mod string
---@param schemas table<string, mw.Schema> the mod's, and those of the mods loaded with it
---@return string
return function(mod, schemas)
  local lines, entities, handlers = {}, {}, {}
  for _, owner in ipairs(text.sorted_keys(schemas)) do
    for _, name in ipairs(text.sorted_keys(schemas[owner].entities)) do
      local class = class_of(owner .. "." .. name)
      add_class(lines, class .. ": Entity", schemas[owner].entities[name].fields)
      lines[#lines + 1] = "---@field parent any"
      lines[#lines + 1] = ENTITY_TYPE:gsub("([ (])@", "%1" .. class)
      entities[#entities + 1] = ('---@overload fun(name: "%s"): %s.Type\n'):format(
        owner == mod and name or owner .. "." .. name,
        class
      )
    end
  end
  for _, name in ipairs(text.sorted_keys(schemas[mod].messages)) do
    local message, class = schemas[mod].messages[name], class_of(("%s.message.%s"):format(mod, name))
    add_class(lines, class, message.fields.fields)
    handlers[#handlers + 1] = ('---@overload fun(name: "%s", fn: %s)\n'):format(name, handler_of(message, class))
  end
  add_class(lines, "Settings", schemas[mod].settings)

  local handle = '---@param name ""\n---@param fn function\n' .. table.concat(handlers) .. "function mw.handle"
  local definitions = api
    :gsub(
      "%-%-%-@param name string\n%-%-%-@return EntityType\n",
      function() return '---@param name ""\n' .. table.concat(entities) end
    )
    :gsub("%-%-%-@param name string\n%-%-%-@param fn function\nfunction mw%.handle", function() return handle end)
    :gsub("mw.settings = {} %-%-%-@type any", "mw.settings = nil ---@type Settings")
    :gsub("return mw\n$", function() return table.concat(lines, "\n") .. "\n\nreturn mw\n" end)
  return definitions
end
