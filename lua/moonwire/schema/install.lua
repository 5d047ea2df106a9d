--- Hands a checked schema to the core. Equal types are built once, so a reload that changes no layout
--- touches no row, and one that goes back to an old layout costs no memory.
local sys = require "moonwire.sys"
local text = require "moonwire.text"

local install = {}

--- The name under which a mod's settings are kept, as the one row of a table.
install.SETTINGS = "$settings"

---@class mw.Layout one mod's schema as the core holds it
---@field tables table<string, mw.TableLayout> by entity type, the settings among them
---@field messages table<string, integer> ids

---@class mw.TableLayout
---@field id integer
---@field fields mw.Field[] hidden ones too
---@field type lightuserdata
---@field hidden boolean?

---@class mw.Ids what the server calls a mod's tables and messages on the wire
---@field tables table<string, integer>
---@field messages table<string, integer>

local AUDIENCE = { kind = "list", element = { kind = "player" }, size = 65000, optional = true }

local built = {} ---@type table<string, lightuserdata>
local table_ids, table_count = {}, 0 ---@type table<string, integer>, integer
local message_ids, message_count = {}, 0 ---@type table<string, integer>, integer

--- A text that is equal for equal descriptions.
---@param value any
---@return string
local function signature(value)
  if type(value) == "userdata" then return tostring(value) end
  if type(value) ~= "table" then return ("%q"):format(value) end
  local parts = {}
  for key, part in pairs(value) do
    parts[#parts + 1] = signature(key) .. "=" .. signature(part)
  end
  table.sort(parts)
  return "{" .. table.concat(parts, ",") .. "}"
end

---@generic T: table
---@param from T
---@return T
local function shallow_copy(from)
  local copy = {}
  for key, value in pairs(from) do
    copy[key] = value
  end
  return copy
end

---@param of mw.Type
---@return lightuserdata
local function build(of)
  local spec = shallow_copy(of) --[[@as table]]
  spec.table = of.target and table_ids[of.target]
  spec.element = of.element and build(of.element)
  spec.fields = of.fields and {}
  for index, field in ipairs(of.fields or {}) do
    spec.fields[index] = shallow_copy(field)
    spec.fields[index].type = field.type and build(field.type)
  end
  local key = signature(spec)
  built[key] = built[key] or sys.define_type(spec)
  return built[key]
end

--- The schema's fields, between those that every entity has and those that were dropped but keep their data.
---@param name string
---@param declared mw.Field[]
---@param old mw.TableLayout?
---@return mw.Field[]
local function lay_out(name, declared, old)
  local prefix = name == install.SETTINGS and "$" or ""
  local fields = {
    { name = prefix .. "owner", type = { kind = "player", optional = true } },
    { name = prefix .. "parent", type = { kind = "entity", optional = true } },
    { name = "$audience", type = AUDIENCE, server = true },
    table.unpack(declared),
  }
  local present = {}
  for _, field in ipairs(fields) do
    present[field.name] = true
  end
  for _, field in ipairs(old and old.fields or {}) do
    if not present[field.name] then
      fields[#fields + 1] = { name = field.name, type = field.type, default = field.default, hidden = true }
    end
  end
  return fields
end

---@param mod string
---@param slot integer
---@param name string
---@param id integer?
local function define_table(mod, slot, name, id)
  local full, is_settings = mod .. "." .. name, name == install.SETTINGS
  if table_ids[full] then return end
  sys.define_table(id or table_count + 1, slot, is_settings and mod .. ".settings" or full, is_settings)
  table_count = table_count + 1
  table_ids[full] = id or table_count
end

---@param mod string
---@param name string
---@param fields mw.Field[]
---@param hidden boolean?
---@return mw.TableLayout
local function reshape(mod, name, fields, hidden)
  local id, type = table_ids[mod .. "." .. name], build { kind = "record", fields = fields, hidden = hidden }
  local problem, row, key = sys.reshape(id, type)
  if problem then
    local which = name == install.SETTINGS and "a setting's value" or ("%s #%d"):format(name, row)
    if key and name ~= install.SETTINGS then which = ('%s (key "%s")'):format(which, key) end
    text.fail("%s/schema.mw: %s no longer fits: %s", mod, which, problem)
  end
  return { id = id, fields = fields, type = type, hidden = hidden }
end

---@param mod string
---@param slot integer
---@param message mw.Message
---@param id integer?
---@return integer
local function define_message(mod, slot, message, id)
  local name, fields, reply = mod .. "." .. message.name, build(message.fields), message.reply and build(message.reply)
  local key = signature { name, message.kind, fields, reply, id }
  if not message_ids[key] then
    sys.define_message(id or message_count + 1, slot, name, message.kind, fields, reply)
    message_count = message_count + 1
    message_ids[key] = id or message_count
  end
  return message_ids[key]
end

--- Gives a mod's tables their layouts, inside the open transaction. Raises if a row no longer fits.
---@param mod string
---@param slot integer
---@param schema mw.Schema
---@param old mw.Layout? the running generation's
---@param ids mw.Ids? on a client; a server chooses them
---@return mw.Layout
function install.schema(mod, slot, schema, old, ids)
  local declared = shallow_copy(schema.entities)
  declared[install.SETTINGS] = schema.settings
  local names, old_tables = text.sorted_keys(declared), old and old.tables or {}
  for _, name in ipairs(names) do
    define_table(mod, slot, name, ids and (ids.tables[name] or 0))
  end

  local layout = { tables = {}, messages = {} }
  for _, name in ipairs(names) do
    layout.tables[name] = reshape(mod, name, lay_out(name, declared[name], old_tables[name]))
  end
  for name, dropped in pairs(old_tables) do
    layout.tables[name] = layout.tables[name] or reshape(mod, name, dropped.fields, true)
  end
  for _, name in ipairs(text.sorted_keys(schema.messages)) do
    layout.messages[name] = define_message(mod, slot, schema.messages[name], ids and (ids.messages[name] or 0))
  end
  return layout
end

return install
