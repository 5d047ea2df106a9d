--- Defines types, tables and messages in the core's catalog, and numbers them. Equal types are defined only once, so a
--- reload that changes no layout touches no row, and one that goes back to an old layout costs no memory.
local catalog = require "moonwire.sys.catalog"
local check = require "moonwire.shared.schema.check"
local copy = require "moonwire.node.base.copy"
local errors = require "moonwire.node.base.errors"
local rows = require "moonwire.node.store.rows"
local signature = require "moonwire.shared.schema.signature"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

--- A message's id, its mod's slot, whether its first field is an entity, its kind and its name.
local LOG_ENTRY = "<I2BBs1s2"

--- With one for each mod's settings.
local MAX_TYPES = 1023

local MESSAGE_KINDS = text.word_set "request input hold event"

---@class mw.Definitions
---@field built table<string, lightuserdata> the core's types, by signature
---@field table_ids table<string, integer> by "mod.Type"
---@field last_table integer the highest id so far
---@field type_count integer the tables that count towards MAX_TYPES
---@field table_owners table<integer, string> by id: the table's slot and its use
---@field message_ids table<string, integer> by signature
---@field last_message integer
---@field message_log string an entry for each message id that the game has had, on this host or an earlier one
---@field inherited_messages table<string, integer> by "mod.message": an earlier host's ids, until each is defined
local Definitions = {}
Definitions.__index = Definitions

---@return mw.Definitions
function Definitions.new()
  return setmetatable({
    built = {},
    table_ids = {},
    last_table = 0,
    type_count = 0,
    table_owners = {},
    message_ids = {},
    last_message = 0,
    message_log = "",
    inherited_messages = {},
  }, Definitions)
end

--- Continues the numbering of the game's last host, before anything is defined.
---@param ids mw.SharedIds
function Definitions:inherit(ids)
  self.table_ids, self.last_table = ids.tables, ids.last_table
  self.inherited_messages, self.last_message = ids.messages, ids.last_message
end

---@param self mw.Definitions
---@param of mw.Type
---@return lightuserdata
local function build(self, of)
  local spec = copy(of) --[[@as table]]
  spec.table = of.target and self.table_ids[of.target]
  spec.element = of.element and build(self, of.element)
  spec.fields = of.fields and {}
  for index, field in ipairs(of.fields or {}) do
    spec.fields[index] = copy(field)
    spec.fields[index].type = field.type and build(self, field.type)
  end
  local key = signature(spec)
  self.built[key] = self.built[key] or catalog.define_type(spec)
  return self.built[key]
end

--- Makes sure that the core has a table for an entity type.
---@param mod string
---@param slot integer
---@param name string
---@param id integer? on a client, the server's number for it
function Definitions:define_table(mod, slot, name, id)
  local use = name == rows.SETTINGS and "settings" or rows.OCCUPANTS[name] ~= nil and "occupants" or "entities"
  local full, owner = mod .. "." .. name, ("%d %s"):format(slot, use)
  id = id or self.table_ids[full] or self.last_table + 1
  if self.table_owners[id] ~= owner then
    local type_count = self.type_count + (use == "occupants" and 0 or 1)
    if type_count > MAX_TYPES then
      text.fail("%s is one too many: a node knows at most %d entity types", full, MAX_TYPES)
    end
    catalog.define_table(id, slot, full, use)
    self.type_count = type_count
    self.last_table, self.table_owners[id] = math.max(self.last_table, id), owner
  end
  self.table_ids[full] = id
end

---@param mod string
---@param name string
---@return integer
function Definitions:table_id(mod, name) return self.table_ids[mod .. "." .. name] end

--- Gives a renamed type its old table, inside the open transaction.
---@param mod string
---@param old string
---@param new string
---@param id integer
function Definitions:rename_table(mod, old, new, id)
  transaction.assign(self.table_ids, mod .. "." .. new, id)
  transaction.assign(self.table_ids, mod .. "." .. old, nil)
end

--- Returns the core's type for a table's layout.
---@param mod string
---@param name string
---@param layout table an mw.TableLayout
---@return lightuserdata
function Definitions:type_of(mod, name, layout)
  return build(self, {
    kind = "record",
    name = mod .. "." .. (name == rows.SETTINGS and "settings" or name),
    saved_as = mod .. "." .. name,
    fields = layout.fields,
    hidden = layout.hidden,
    saved = layout.saved,
    version = layout.version,
  })
end

--- Gives a table a layout, inside the open transaction. Raises if a row no longer fits.
---@param mod string
---@param name string
---@param layout table an mw.TableLayout; this fills in its `id` and `type`
---@param migrating boolean? if so, a value that does not fit is left for the migration
---@return mw.TableLayout
function Definitions:reshape(mod, name, layout, migrating)
  layout.id = layout.id or self.table_ids[mod .. "." .. name]
  layout.type = self:type_of(mod, name, layout)
  local problem, row, key = catalog.reshape(layout.id, layout.type, migrating)
  if problem then
    local which = name == rows.SETTINGS and "a setting's value" or ("%s #%d"):format(name, row)
    if key and name ~= rows.SETTINGS then which = ('%s (key "%s")'):format(which, key) end
    text.fail("%s/schema.mw: %s no longer fits: %s", mod, which, problem)
  end
  return layout
end

--- A message's id stands for its name and layout, so a message whose layout has changed gets a new one.
---@param mod string
---@param slot integer
---@param message mw.Message
---@param id integer? on a client, the server's number for it
---@return integer
function Definitions:define_message(mod, slot, message, id)
  local name = mod .. "." .. message.name
  local fields, reply = build(self, message.fields), message.reply and build(self, message.reply)
  local key = signature { name, message.kind, fields, reply, id }
  if not self.message_ids[key] then
    id = id or self.inherited_messages[name] or self.last_message + 1
    local first = message.fields.fields[1]
    local subject = first and first.type.kind == "entity" and 1 or 0
    local log = self.message_log .. LOG_ENTRY:pack(id, slot, subject, message.kind, name)
    catalog.define_message(id, slot, name, message.kind, fields, reply)
    self.message_log = log
    self.message_ids[key], self.last_message, self.inherited_messages[name] = id, math.max(self.last_message, id), nil
  end
  return self.message_ids[key]
end

--- Defines the message ids that an earlier host had retired. A client that has yet to swap its mods still uses them,
--- and must be answered `stale`. Their fields are never read, except for the subject of a hold's release.
---@param log string that host's `message_log`; call this once its running messages are defined here
function Definitions:inherit_retired(log)
  local is_defined, at, entries = {}, 1, { self.message_log }
  for _, id in pairs(self.message_ids) do
    is_defined[id] = true
  end
  local samples = check("m", "hold none by anyone {}\nhold one by anyone { subject: entity }", {}).messages
  while at <= #log do
    local ok, id, slot, subject, kind, name, after = errors.catch(string.unpack, LOG_ENTRY, log, at)
    if not (ok and id > 0 and id <= self.last_message and MESSAGE_KINDS[kind]) then
      error("the host's list of messages is malformed", 0)
    end
    if not is_defined[id] then
      catalog.define_message(id, slot, name, kind, build(self, samples[subject == 1 and "one" or "none"].fields))
      is_defined[id], entries[#entries + 1] = true, log:sub(at, after - 1)
    end
    at = after
  end
  self.message_log = table.concat(entries)
end

return Definitions
