--- Hands a checked schema to the core. Equal types are built once, so a reload that changes no layout
--- touches no row, and one that goes back to an old layout costs no memory.
local adapt = require "moonwire.node.store.adapt"
local catalog = require "moonwire.sys.catalog"
local db = require "moonwire.sys.db"
local renames = require "moonwire.node.store.renames"
local rows = require "moonwire.node.store.rows"
local signature = require "moonwire.shared.schema.signature"
local text = require "moonwire.shared.text"
local transaction = require "moonwire.sys.transaction"
local world = require "moonwire.sys.world"

local install = {}

--- The name under which a mod's settings are kept, as the one row of a table.
install.SETTINGS = "$settings"

---@class mw.Layout one mod's schema as the core holds it
---@field tables table<string, mw.TableLayout> by entity type, the settings among them
---@field messages table<string, integer> ids
---@field schema mw.Schema? what it was made from
---@field lineage table<string, mw.Lineage>? on a server

---@class mw.TableLayout
---@field id integer
---@field fields mw.Field[] hidden ones too
---@field type lightuserdata
---@field saved boolean?
---@field version integer
---@field read boolean? its saved rows are in the world, so the world is the truth
---@field hidden boolean?

---@class mw.Ids what the server calls a mod's tables and messages on the wire
---@field tables table<string, integer>
---@field messages table<string, integer>
---@field uses string the dependencies that it runs with, which its client half must too

local AUDIENCE = { kind = "list", element = { kind = "player" }, size = 65000, optional = true }

local built = {} ---@type table<string, lightuserdata>
local table_ids, table_count = {}, 0 ---@type table<string, integer>, integer
local table_owners = {} ---@type table<integer, string> by id: its slot, and whether it holds settings
local message_ids, message_count = {}, 0 ---@type table<string, integer>, integer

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
  built[key] = built[key] or catalog.define_type(spec)
  return built[key]
end

--- The schema's fields, between those that every entity has and those that were dropped but keep their data.
---@param name string
---@param declared mw.Field[]
---@param old mw.TableLayout?
---@param present table<string, true> the old names that need no place; it gains the new ones
---@return mw.Field[]
local function lay_out(name, declared, old, present)
  local prefix = name == install.SETTINGS and "$" or ""
  local fields = {
    { name = prefix .. "owner", type = { kind = "player", optional = true } },
    { name = prefix .. "parent", type = { kind = "entity", optional = true } },
    { name = "$audience", type = AUDIENCE, server = true },
    table.unpack(declared),
  }
  for _, field in ipairs(fields) do
    present[field.name] = true
  end
  for _, field in ipairs(old and old.fields or {}) do
    if not present[field.name] then
      fields[#fields + 1] = {
        name = field.name,
        type = field.type,
        default = field.default,
        transient = field.transient or field.viewer,
        hidden = true,
      }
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
  local owner = ("%d %s"):format(slot, is_settings)
  id = id or table_ids[full] or table_count + 1
  if table_owners[id] ~= owner then
    catalog.define_table(id, slot, full, is_settings)
    table_count, table_owners[id] = table_count + 1, owner
  end
  table_ids[full] = id
end

---@param mod string
---@param name string
---@param layout table an mw.TableLayout, less what this fills in
---@param migrating boolean? then a value that does not fit is left to the migration
---@return mw.TableLayout
local function reshape(mod, name, layout, migrating)
  layout.id = layout.id or table_ids[mod .. "." .. name]
  layout.type = build {
    kind = "record",
    name = mod .. "." .. (name == install.SETTINGS and "settings" or name),
    saved_as = mod .. "." .. name,
    fields = layout.fields,
    hidden = layout.hidden,
    saved = layout.saved,
    version = layout.version,
  }
  local problem, row, key = catalog.reshape(layout.id, layout.type, migrating)
  if problem then
    local which = name == install.SETTINGS and "a setting's value" or ("%s #%d"):format(name, row)
    if key and name ~= install.SETTINGS then which = ('%s (key "%s")'):format(which, key) end
    text.fail("%s/schema.mw: %s no longer fits: %s", mod, which, problem)
  end
  return layout
end

--- A saved row may have fields that no schema of this process had. They are hidden, and hold any value.
---@param fields mw.Field[]
---@param saved mw.Row[]
local function add_strangers(fields, saved)
  local known, strangers = {}, {}
  for _, field in ipairs(fields) do
    known[field.name] = true
  end
  for _, row in ipairs(saved) do
    for name in pairs(row.named) do
      strangers[name] = not known[name] or nil
    end
  end
  for _, name in ipairs(text.sorted_keys(strangers)) do
    fields[#fields + 1] = { name = name, type = { kind = "value" }, hidden = true }
  end
end

--- What a server needs to install one type, besides its declaration.
---@class mw.Restoring
---@field batches mw.Batch[] gains the rows that must be restored, converted or migrated
---@field reread "reread"?
---@field nodes table<string, mw.Lineage> by type
---@field suspects mw.Suspect[]
---@field heirs table<string, true> the types that have just been given the rows on disk of an earlier name

--- The rows of a running table, if they cannot simply be reshaped.
---@param mod string
---@param name string
---@param declared mw.EntityType
---@param old mw.TableLayout
---@param restoring mw.Restoring
---@return mw.Row[]?
local function capture_if_needed(mod, name, declared, old, restoring)
  local is_needed = old.version < declared.version
    or adapt.is_needed(old.fields, declared.fields, restoring.nodes[name].parts)
  for _, suspect in ipairs(restoring.suspects) do
    is_needed = is_needed or suspect.path[1] == name
  end
  if not is_needed then return nil end
  if old.hidden then reshape(mod, name, { fields = old.fields, saved = old.saved, version = old.version }) end
  local found = rows.capture(old)
  for _, row in ipairs(found) do
    row.converting = old.version == declared.version
  end
  return found
end

---@param mod mw.Generation
---@param name string
---@param declared mw.EntityType
---@param old mw.TableLayout?
---@param restoring mw.Restoring? on a server
---@return mw.TableLayout
local function install_table(mod, name, declared, old, restoring)
  local parts = restoring and restoring.nodes[name].parts or {}
  local layout = {
    fields = lay_out(name, declared.fields, old, restoring and adapt.superseded(declared.fields, parts) or {}),
    saved = declared.saved,
    version = declared.version,
    read = old and old.read and not (restoring and restoring.heirs[name]),
  }
  if not restoring then return reshape(mod.name, name, layout) end
  if old and old.version > layout.version then
    local what = name == install.SETTINGS and "the settings are" or name .. " is"
    text.fail(
      "%s/schema.mw: %s at version(%d), and cannot go back to version(%d). %s",
      mod.name,
      what,
      old.version,
      layout.version,
      rows.NO_WAY_BACK
    )
  end

  local full, captured =
    mod.name .. "." .. name,
    old and not restoring.reread and capture_if_needed(mod.name, name, declared, old, restoring)
  local batch = { mod = mod.name, slot = mod.slot, name = name, layout = layout, rows = captured or {} }
  if layout.saved and (restoring.reread or not layout.read) then
    local saved = rows.read(full)
    table.move(saved, 1, #saved, #batch.rows + 1, batch.rows)
    layout.read = true
  elseif layout.saved and old and not old.saved then
    db.write("DELETE FROM entities WHERE save = '' AND type = ?", full) -- the reshape writes those that remain
  end
  for _, suspect in ipairs(restoring.suspects) do
    if suspect.path[1] == name then renames.refuse_if_lost(mod.name, suspect, batch.rows) end
  end
  rows.adapt(batch, declared.fields, parts)
  add_strangers(layout.fields, batch.rows)
  reshape(mod.name, name, layout, captured ~= nil)
  if batch.rows[1] or (restoring.reread and layout.saved) then table.insert(restoring.batches, batch) end
  return layout
end

--- On a server: a renamed type keeps its table, and so its entities keep their ids.
---@param mod string
---@param name string
---@param restoring mw.Restoring
---@param old_tables table<string, mw.TableLayout>
local function take_over_table(mod, name, restoring, old_tables)
  for former in pairs(restoring.nodes[name].formerly) do
    local own = old_tables[name]
    if old_tables[former] then
      if own then reshape(mod, name, { fields = own.fields, saved = own.saved, version = own.version }) end
      if own and world.count(own.id) > 0 then renames.refuse_merge(mod, name, former) end
      transaction.assign(table_ids, mod .. "." .. name, old_tables[former].id)
      transaction.assign(table_ids, mod .. "." .. former, nil)
      restoring.heirs[name] = nil -- its rows come with the table
    end
  end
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
    catalog.define_message(id or message_count + 1, slot, name, message.kind, fields, reply)
    message_count = message_count + 1
    message_ids[key] = id or message_count
  end
  return message_ids[key]
end

--- A schema's entity types, and its settings as one more.
---@param schema mw.Schema
---@return table<string, mw.EntityType>
function install.types_of(schema)
  local types = shallow_copy(schema.entities)
  types[install.SETTINGS] = { fields = schema.settings, saved = true, version = schema.settings_version }
  return types
end

--- Gives a mod's tables their layouts, inside the open transaction. Raises if a row no longer fits.
---@param mod mw.Generation
---@param old mw.Layout? the running generation's
---@param batches mw.Batch[]? on a server: gains the rows that the caller must restore and migrate
---@param reread "reread"? gathers the saved rows even if they are in the world already
---@return mw.Layout
function install.schema(mod, old, batches, reread)
  local declared, ids, old_tables = install.types_of(mod.schema), mod.ids, old and old.tables or {}
  local restoring = batches and { batches = batches, reread = reread, suspects = {}, heirs = {} } ---@type mw.Restoring?
  if restoring and old and old.schema == mod.schema then
    restoring.nodes = old.lineage
  elseif restoring then
    restoring.nodes, restoring.suspects, restoring.heirs = renames.trace(mod, declared)
  end
  local names, unclaimed = text.sorted_keys(declared), {} ---@type string[], table<integer, string>
  for name, table_layout in pairs(old_tables) do
    unclaimed[table_layout.id] = name
  end
  for _, name in ipairs(names) do
    if restoring then take_over_table(mod.name, name, restoring, old_tables) end
    define_table(mod.name, mod.slot, name, ids and (ids.tables[name] or 0))
  end

  local layout = { tables = {}, messages = {}, schema = mod.schema, lineage = restoring and restoring.nodes }
  for _, name in ipairs(names) do
    local id = table_ids[mod.name .. "." .. name]
    layout.tables[name], unclaimed[id] =
      install_table(mod, name, declared[name], old_tables[unclaimed[id]], restoring), nil
  end
  for _, name in pairs(unclaimed) do
    local hidden = shallow_copy(old_tables[name])
    hidden.hidden = true
    reshape(mod.name, name, hidden)
    layout.tables[name] = layout.tables[name] or hidden
  end
  for _, name in ipairs(text.sorted_keys(mod.schema.messages)) do
    layout.messages[name] =
      define_message(mod.name, mod.slot, mod.schema.messages[name], ids and (ids.messages[name] or 0))
  end
  return layout
end

--- On a server, once any saved row is restored.
---@param layout mw.Layout
function install.ensure_settings(layout)
  local id = layout.tables[install.SETTINGS].id
  if world.count(id) == 0 then world.spawn(id, {}, 0) end
end

--- Takes a mod's rows out of the world and leaves the saved ones on disk, inside the open transaction.
---@param mod mw.Generation
function install.evict(mod)
  for name, old in pairs(mod.layout.tables) do
    reshape(mod.name, name, { id = old.id, fields = old.fields, version = old.version })
  end
  for _, layout in pairs(mod.layout.tables) do
    for _, entity in ipairs(world.all(layout.id)) do
      entity:despawn()
    end
  end
end

--- Erases a mod's hidden fields, and the rows of its hidden types, inside the open transaction.
---@param mod mw.Generation
---@param erased string[] gains their names
---@return mw.Layout
function install.purge(mod, erased)
  local layout = { tables = {}, messages = mod.layout.messages, schema = mod.schema, lineage = mod.layout.lineage }
  for _, name in ipairs(text.sorted_keys(mod.layout.tables)) do
    local old = mod.layout.tables[name]
    local new = shallow_copy(old)
    new.fields = {}
    for _, field in ipairs(old.fields) do
      if field.hidden then
        erased[#erased + 1] = ("%s.%s.%s"):format(mod.name, name:gsub("%$", ""), field.name)
      else
        table.insert(new.fields, field)
      end
    end
    if old.hidden then
      reshape(mod.name, name, { id = old.id, fields = old.fields, saved = old.saved, version = old.version })
      local all = world.all(old.id)
      if all[1] and not old.saved then erased[#erased + 1] = mod.name .. "." .. name end
      for _, entity in ipairs(all) do
        entity:despawn()
      end
      new.version = 1
    end
    layout.tables[name] = reshape(mod.name, name, new)
  end
  return layout
end

return install
