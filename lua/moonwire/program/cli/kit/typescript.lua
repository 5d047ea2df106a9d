--- Generates the TypeScript type of a game's schemas, for the JavaScript client's `join<Schema>`.
--- core/browser/client/types.js has its shape, and values.js beside that makes the values which it describes.
local entity_fields = require "moonwire.program.cli.kit.entity_fields"
local text = require "moonwire.text"

local MAX_SAFE_INTEGER = (1 << 53) - 1

local SIMPLE = {
  bool = "boolean",
  float = "number",
  string = "string",
  bytes = "string | Uint8Array",
  player = "Player",
  value = "unknown",
}

--- A record with every field nil reaches JavaScript as an empty array, on which these names are not undefined.
local ARRAY_MEMBERS = text.word_set [[
  at concat entries every fill filter find flat includes join keys length map pop push reduce reverse shift slice some
  sort splice unshift values with
]]

local MODULE = [[
// Written by "moonwire types --typescript". Run that again after changing a schema.
import type { %s } from "moonwire";

export type Schema = %s;
]]

---@class mw.TypeScriptView how one direction of the traffic is written
---@field is_sent boolean the game gives these values; otherwise it is given them
---@field bare table<string, string> by "mod.Type": "Type", if no other mod declares that

---@param members string[]
---@return string
local function block(members)
  if not members[1] then return "{}" end
  return "{\n  " .. table.concat(members, ";\n"):gsub("\n", "\n  ") .. ";\n}"
end

--- Whether a message cannot do without a value of this type, which is so if its default would lack a reference.
---@param type mw.Type
---@return boolean
local function is_required(type)
  if type.optional then return false end
  for _, field in ipairs(type.kind == "record" and type.fields or {}) do
    if is_required(field.type) then return true end
  end
  return type.kind == "entity" or type.kind == "player"
end

--- Even a reference that is not optional reads nil once its target is gone.
---@param type mw.Type
---@return boolean
local function can_read_nil(type)
  return type.optional or type.kind == "entity" or type.kind == "player" or type.kind == "value"
end

---@param record mw.Type
---@return boolean
local function can_be_mistaken_for_array(record)
  local has_member = false
  for _, field in ipairs(record.fields) do
    if not can_read_nil(field.type) then return false end
    has_member = has_member or ARRAY_MEMBERS[field.name] ~= nil
  end
  return has_member
end

local write_fields

--- Writes a type, less its being optional.
---@param view mw.TypeScriptView
---@param type mw.Type
---@return string
local function write_type(view, type)
  if type.kind == "int" then
    return type.low and type.low >= -MAX_SAFE_INTEGER and type.high <= MAX_SAFE_INTEGER and "number"
      or "number | bigint"
  elseif type.kind == "vector" then
    return type.size == 2 and "{ x: number; y: number }" or "{ x: number; y: number; z: number }"
  elseif type.kind == "entity" then
    return type.target and ('Entity<"%s">'):format(view.bare[type.target] or type.target) or "Entity"
  elseif type.kind == "list" then
    return (view.is_sent and "ReadonlyArray<%s>" or "Array<%s>"):format(write_type(view, type.element))
  elseif type.kind == "record" then
    return write_fields(view, type.fields) .. (not view.is_sent and can_be_mistaken_for_array(type) and " | []" or "")
  elseif type.kind == "enum" then
    local names = {}
    for index, field in ipairs(type.fields) do
      names[index] = ('"%s"'):format(field.name)
    end
    return table.concat(names, " | ")
  end
  return SIMPLE[type.kind]
end

---@param view mw.TypeScriptView
---@param fields mw.Field[]
---@return string
function write_fields(view, fields)
  local members = {}
  for _, field in ipairs(fields) do
    local type = field.type --[[@as mw.Type]]
    local may_be_absent = view.is_sent and not is_required(type) or not view.is_sent and can_read_nil(type)
    local nils = view.is_sent and type.optional and " | null | undefined" or ""
    local member = ("%s%s: %s%s"):format(field.name, may_be_absent and "?" or "", write_type(view, type), nils)
    members[#members + 1] = not field.server and member or nil
  end
  return members[1] and block(members) or "Record<string, never>"
end

--- Lists one kind of declaration in all the mods.
---@param schemas table<string, mw.Schema>
---@param section "entities"|"messages"
---@return table<string, any> declared by "mod.name"
---@return table<string, string> bare by "mod.name": "name", if no other mod declares that
local function gather(schemas, section)
  local declared, counts, bare = {}, {}, {}
  for mod, schema in pairs(schemas) do
    for name, declaration in pairs(schema[section]) do
      declared[mod .. "." .. name], counts[name] = declaration, (counts[name] or 0) + 1
    end
  end
  for full in pairs(declared) do
    local name = full:match "[^.]*$"
    bare[full] = counts[name] == 1 and name or nil
  end
  return declared, bare
end

--- Writes one member of `Schema`, with each declaration under its full name and any bare one.
---@param section string
---@param written table<string, string> by "mod.name"
---@param bare table<string, string>
---@return string
local function write_section(section, written, bare)
  local members = {}
  for _, full in ipairs(text.sorted_keys(written)) do
    members[#members + 1] = ('"%s": %s'):format(full, written[full])
    members[#members + 1] = bare[full] and ('%s: Schema["%s"]["%s"]'):format(bare[full], section, full)
  end
  return ("%s: %s"):format(section, block(members))
end

---@param schemas table<string, mw.Schema> by mod
---@return string module
return function(schemas)
  local entities, bare_types = gather(schemas, "entities")
  local messages, bare_messages = gather(schemas, "messages")
  local sent, received = { is_sent = true, bare = bare_types }, { is_sent = false, bare = bare_types }
  local written, aliases = { entity = {}, request = {}, hold = {}, input = {}, event = {} }, {}
  for _, full in ipairs(text.sorted_keys(entities)) do
    written.entity[full] = write_fields(received, entity_fields(entities[full]))
    aliases[#aliases + 1] = bare_types[full] and ('"%s": "%s"'):format(full, bare_types[full])
  end
  for full, message in pairs(messages) do
    local fields = write_fields(sent, message.fields.fields)
    local reply = message.reply and write_fields(received, message.reply.fields) or "true"
    written[message.kind][full] = message.kind == "request" and block { "fields: " .. fields, "reply: " .. reply }
      or fields
  end
  local schema = block {
    write_section("entities", written.entity, bare_types),
    write_section("requests", written.request, bare_messages),
    write_section("holds", written.hold, bare_messages),
    write_section("inputs", written.input, bare_messages),
    "aliases: " .. block(aliases),
  }
  local imports = {} -- only those that are used, for the sake of `noUnusedLocals`
  for _, name in ipairs { "Entity", "Player" } do
    imports[#imports + 1] = (schema:find(": " .. name) or schema:find("<" .. name)) and name or nil
  end
  return MODULE:format(table.concat(imports, ", "), schema)
end
