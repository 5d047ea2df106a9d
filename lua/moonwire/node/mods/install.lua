--- Installs a checked schema: gives each of a mod's tables its layout, and on a server gathers the rows that must be
--- restored, converted or migrated to fit it.
local adapt = require "moonwire.node.store.adapt"
local copy = require "moonwire.node.base.copy"
local core = require "moonwire.sys.pages"
local db = require "moonwire.sys.db"
local pages = require "moonwire.node.store.pages"
local rooms = require "moonwire.sys.rooms"
local rows = require "moonwire.node.store.rows"
local text = require "moonwire.text"
local world = require "moonwire.sys.world"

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
---@field read boolean? its saved rows have been read into the world, which is then more recent than the disk
---@field hidden boolean? the schema no longer declares it

---@class mw.Ids the numbers by which a server refers to a mod's tables and messages on the wire
---@field tables table<string, integer>
---@field messages table<string, integer>
---@field uses string the dependencies that the mod runs with, which its client half must have too
---@field later string? its optional dependencies that load after it

---@class mw.Restoring what a server needs to install one type, besides its declaration
---@field batches mw.Batch[] gains the rows that must be restored, converted or migrated
---@field save string? the slot of the named save that is being restored
---@field is_whole boolean? that slot has every entity of the game's last host, with its transient fields
---@field nodes table<string, mw.Lineage> by type
---@field suspects mw.Suspect[] fields that may have been renamed without `was`
---@field inheritors table<string, true> the types that have just been given the rows on disk of an earlier name

local AUDIENCE = { kind = "list", element = { kind = "player" }, size = 65000, optional = true }
local ROOM = { name = "$room", type = { kind = "entity", optional = true, is_room = true } }

--- A change mask has a bit for this many fields. A type whose own fields take them all cannot be in a room.
local MAX_FIELDS = 64

---@class mw.Install
---@field database mw.Database
---@field definitions mw.Definitions
---@field renames mw.Renames
local Install = {}
Install.__index = Install

---@param node mw.Node
---@return mw.Install
function Install.new(node)
  return setmetatable({
    database = node.database,
    definitions = node.definitions,
    renames = node.renames,
  }, Install)
end

--- Lists a table's fields: those that every entity has, then the declared ones, then its room, then those that were
--- dropped from the schema and keep their data as hidden fields.
---@param name string
---@param declared mw.Field[]
---@param old mw.TableLayout?
---@param present table<string, true> old names that need no hidden field; it gains the new names
---@return mw.Field[]
local function lay_out(name, declared, old, present)
  local prefix = name == rows.SETTINGS and "$" or ""
  local fields = {
    { name = prefix .. "owner", type = { kind = "player", optional = true } },
    { name = prefix .. "parent", type = { kind = "entity", optional = true } },
    { name = "$audience", type = AUDIENCE, server = true },
    table.unpack(declared),
  }
  if name ~= rows.SETTINGS and #fields < MAX_FIELDS then table.insert(fields, ROOM) end
  for _, field in ipairs(fields) do
    present[field.name] = true
  end
  present[ROOM.name] = true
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

--- A saved row may have fields that this process has never seen in a schema. Each gets a hidden field of any type.
---@param fields mw.Field[]
---@param undeclared table<string, true>
local function add_unknown_fields(fields, undeclared)
  local unknown = copy(undeclared)
  for _, field in ipairs(fields) do
    unknown[field.name] = nil
  end
  for _, name in ipairs(text.sorted_keys(unknown)) do
    fields[#fields + 1] = { name = name, type = { kind = "value" }, hidden = true }
  end
end

--- Copies a running table's rows out of the world, if the core cannot convert them by itself.
---@param self mw.Install
---@param mod string
---@param name string
---@param declared mw.EntityType
---@param old mw.TableLayout
---@param restoring mw.Restoring
---@return string[]? pages
local function capture_if_needed(self, mod, name, declared, old, restoring)
  local is_needed = old.version < declared.version
    or adapt.is_needed(old.fields, declared.fields, restoring.nodes[name].parts)
  for _, suspect in ipairs(restoring.suspects) do
    is_needed = is_needed or suspect.path[1] == name
  end
  if not is_needed then return nil end
  if old.hidden then
    self.definitions:reshape(mod, name, { fields = old.fields, saved = old.saved, version = old.version })
  end
  return core.capture(old.id)
end

--- Raises if a type's version has gone down.
---@param mod string
---@param name string
---@param old mw.TableLayout?
---@param version integer
local function refuse_older(mod, name, old, version)
  if not old or old.version <= version then return end
  local what = name == rows.SETTINGS and "the settings are" or name .. " is"
  local message = "%s/schema.mw: %s at version(%d), and cannot go back to version(%d). %s"
  text.fail(message, mod, what, old.version, version, rows.NO_WAY_BACK)
end

--- Raises if a type has lost its room field while some of its entities are in rooms, since everyone would see them.
---@param batch mw.Batch
---@param old mw.TableLayout?
local function refuse_lost_rooms(batch, old)
  if #batch.declared + 3 < MAX_FIELDS or not (batch.undeclared[ROOM.name] or old and rooms.is_any_placed(old.id)) then
    return
  end
  local message = "%s/schema.mw: some %s is in a room, so that type can have at most %d fields"
  text.fail(message, batch.mod, batch.name, MAX_FIELDS - 4)
end

--- Gives a batch its pages. Raises if a field that has data seems to have been renamed without `was`.
---@param self mw.Install
---@param batch mw.Batch
---@param captured string[]? the pages that were copied from the world
---@param reads boolean whether to add the rows on disk
---@param suspects mw.Suspect[]
local function gather(self, batch, captured, reads, suspects)
  local type
  local function add(page, data)
    for _, suspect in ipairs(suspects) do
      if suspect.path[1] == batch.name then self.renames:refuse_if_lost(batch.mod, suspect, pages.decode(data)) end
    end
    type = type or self.definitions:type_of(batch.mod, batch.name, batch.layout)
    rows.add_page(batch, page, data, type)
  end
  for _, data in ipairs(captured or {}) do
    add({ data = data, is_live = true }, data)
  end
  if not reads then return end
  for data, after in pages.read(self.database, batch.mod .. "." .. batch.name, batch.save) do
    add({ after = after }, data)
  end
end

---@param self mw.Install
---@param mod mw.Generation
---@param name string
---@param declared mw.EntityType
---@param old mw.TableLayout?
---@param restoring mw.Restoring? on a server
---@return mw.TableLayout
local function install_table(self, mod, name, declared, old, restoring)
  local parts = restoring and restoring.nodes[name].parts or {}
  local layout = {
    fields = lay_out(name, declared.fields, old, restoring and adapt.superseded(declared.fields, parts) or {}),
    saved = declared.saved,
    version = declared.version,
    read = old and old.read and not (restoring and restoring.inheritors[name]),
  }
  if not restoring then return self.definitions:reshape(mod.name, name, layout) end
  refuse_older(mod.name, name, old, layout.version)

  local captured = old and not restoring.save and capture_if_needed(self, mod.name, name, declared, old, restoring)
  local reads = restoring.is_whole or layout.saved and (restoring.save ~= nil or not layout.read)
  if layout.saved and not reads and old and not old.saved then -- the reshape writes those that remain
    db.write("DELETE FROM entities WHERE save = '' AND type = ?", mod.name .. "." .. name)
  end
  local batch = {
    mod = mod.name,
    slot = mod.slot,
    name = name,
    save = restoring.save or "",
    is_whole = restoring.is_whole,
    layout = layout,
    declared = declared.fields,
    nodes = parts,
    aliases = adapt.aliases(declared.fields, parts),
    pages = {},
    undeclared = {},
  }
  gather(self, batch, captured or nil, reads or false, restoring.suspects)
  refuse_lost_rooms(batch, old)
  layout.read = layout.read or layout.saved and reads
  add_unknown_fields(layout.fields, batch.undeclared)
  self.definitions:reshape(mod.name, name, layout, captured ~= nil)
  if batch.pages[1] or (restoring.save and layout.saved) then table.insert(restoring.batches, batch) end
  return layout
end

--- On a server: a renamed type keeps its table, and so its entities keep their ids.
---@param self mw.Install
---@param mod string
---@param name string
---@param restoring mw.Restoring
---@param old_tables table<string, mw.TableLayout>
local function take_over_table(self, mod, name, restoring, old_tables)
  for former in pairs(restoring.nodes[name].formerly) do
    local own = old_tables[name]
    if old_tables[former] then
      if own then
        self.definitions:reshape(mod, name, { fields = own.fields, saved = own.saved, version = own.version })
      end
      if own and world.count(own.id) > 0 then self.renames:refuse_merge(mod, name, former) end
      self.definitions:rename_table(mod, former, name, old_tables[former].id)
      restoring.inheritors[name] = nil -- its rows come with the table
    end
  end
end

--- On a server: works out what has been renamed, unless the schema is the one that already runs.
---@param self mw.Install
---@param mod mw.Generation
---@param declared table<string, mw.EntityType>
---@param old mw.Layout?
---@param batches mw.Batch[]
---@param save string?
---@return mw.Restoring
local function begin_restoring(self, mod, declared, old, batches, save)
  local nodes, suspects, inheritors = old and old.lineage, {}, {}
  if not old or old.schema ~= mod.schema then
    nodes, suspects, inheritors = self.renames:trace(mod, declared)
  end
  return { batches = batches, save = save, nodes = nodes, suspects = suspects, inheritors = inheritors }
end

--- Gives a mod's tables their layouts, inside the open transaction. Raises if a row no longer fits.
---@param mod mw.Generation
---@param old mw.Layout? the running generation's
---@param batches mw.Batch[]? on a server: gains the rows that the caller must restore and migrate
---@param save string? the slot of a named save, whose rows are gathered in place of the live ones
---@param is_whole boolean? that slot has the unsaved entities and the transient fields too
---@return mw.Layout
function Install:schema(mod, old, batches, save, is_whole)
  local declared, ids, old_tables = rows.types_of(mod.schema), mod.ids, old and old.tables or {}
  local restoring = batches and begin_restoring(self, mod, declared, old, batches, save)
  if restoring then restoring.is_whole = is_whole end
  local names, unclaimed = text.sorted_keys(declared), {} ---@type string[], table<integer, string>
  for name, table_layout in pairs(old_tables) do
    unclaimed[table_layout.id] = name
  end
  for _, name in ipairs(names) do
    if restoring then take_over_table(self, mod.name, name, restoring, old_tables) end
    self.definitions:define_table(mod.name, mod.slot, name, ids and (ids.tables[name] or 0))
  end

  local layout = { tables = {}, messages = {}, schema = mod.schema, lineage = restoring and restoring.nodes }
  for _, name in ipairs(names) do
    local id = self.definitions:table_id(mod.name, name)
    layout.tables[name] = install_table(self, mod, name, declared[name], old_tables[unclaimed[id]], restoring)
    unclaimed[id] = nil
  end
  for _, name in pairs(unclaimed) do
    local hidden = copy(old_tables[name])
    hidden.hidden = true
    self.definitions:reshape(mod.name, name, hidden)
    layout.tables[name] = layout.tables[name] or hidden
  end
  for _, name in ipairs(text.sorted_keys(mod.schema.messages)) do
    layout.messages[name] =
      self.definitions:define_message(mod.name, mod.slot, mod.schema.messages[name], ids and (ids.messages[name] or 0))
  end
  return layout
end

--- On a server: creates a mod's row of settings, if none was restored.
---@param layout mw.Layout
function Install:ensure_settings(layout)
  local id = layout.tables[rows.SETTINGS].id
  if world.count(id) == 0 then world.spawn(id, {}, 0) end
end

return Install
