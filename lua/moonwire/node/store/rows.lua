--- Reads saved rows, puts them back into the world, and migrates rows to a newer version of their type.
local adapt = require "moonwire.node.store.adapt"
local copy = require "moonwire.node.base.copy"
local db = require "moonwire.sys.db"
local errors = require "moonwire.node.base.errors"
local plain = require "moonwire.sys.plain"
local text = require "moonwire.text"
local vms = require "moonwire.sys.vms"
local world = require "moonwire.sys.world"

---@class mw.Row
---@field id integer
---@field key string encoded, or empty
---@field version integer
---@field fields table<string, any>
---@field named table<string, true> the fields that it has, since a value may be nil
---@field inherited table[][]? the audiences that mw.show had given its ancestors
---@field entity any once it is in the world
---@field restoring boolean? its entity is to be filled from this row, which was read from disk
---@field converting boolean? its entity is to be refilled with its own values, under new names or in new types

---@class mw.Batch the rows of one type
---@field mod string
---@field slot integer
---@field name string
---@field layout mw.TableLayout
---@field rows mw.Row[]
---@field aliases table<string, string>? each earlier name of a field, and the name that it has now

local REMEDY = ". Start with the old schema and change the value, or add a migration"

local INHERITED, AUDIENCE = "$inherited", "$audience"

local rows = {
  --- The type name under which a mod's settings are kept, as the only row of a table.
  SETTINGS = "$settings",
  NO_WAY_BACK = 'Mend the newer version instead. If its migration was wrong, then restore the save "before-…"',
}

--- Returns a schema's entity types, with its settings as one more.
---@param schema mw.Schema
---@return table<string, mw.EntityType>
function rows.types_of(schema)
  local types = copy(schema.entities)
  types[rows.SETTINGS] = { fields = schema.settings, saved = true, version = schema.settings_version }
  return types
end

---@param id integer
---@param key string
---@param version integer
---@param data string
---@return mw.Row
local function decode(id, key, version, data)
  local row, values = { id = id, key = key, version = version, fields = {}, named = {} }, table.pack(plain.decode(data))
  local kind = math.type(plain.decode(key) or 0) or type(plain.decode(key))
  assert(values.n % 2 == 0 and math.type(version) == "integer" and (kind == "integer" or kind == "string"))
  for index = 1, values.n, 2 do
    assert(type(values[index]) == "string")
    row.fields[values[index]], row.named[values[index]] = values[index + 1], true
  end
  row.inherited, row.fields[INHERITED], row.named[INHERITED] = row.fields[INHERITED], nil, nil
  return row
end

--- Reads a type's rows from disk. Raises if one is damaged.
---@param database mw.Database
---@param type string
---@param save string? by default the live data
---@return mw.Row[]
function rows.read(database, type, save)
  local is_intact = "checksum IS checksum(id, type, version, key, fields)"
  local found = db.read(
    ("SELECT id, key, version, fields, %s FROM entities WHERE save = ? AND type = ? ORDER BY id"):format(is_intact),
    save or "",
    type
  )
  for index, columns in ipairs(found) do
    local ok, row = errors.catch(decode, table.unpack(columns, 1, 4))
    if not ok or columns[5] == 0 then
      database:refuse(database.path, ("the row of %s #%s is damaged"):format(type, columns[1]))
    end
    found[index] = row
  end
  return found
end

--- Copies a table's rows out of the world, before its layout changes.
---@param layout mw.TableLayout
---@return mw.Row[]
function rows.capture(layout)
  local found = world.all(layout.id)
  for index, entity in ipairs(found) do
    found[index] =
      decode(entity.id, entity.key and plain.encode("key", entity.key) or "", layout.version, world.row(entity))
    found[index].entity = entity
  end
  return found
end

--- Raises an error that names the row.
---@param batch mw.Batch
---@param row mw.Row
---@param problem any
local function fail(batch, row, problem)
  local key = plain.decode(row.key)
  local which = batch.name == rows.SETTINGS and "a setting's value"
    or ("%s #%d%s"):format(batch.name, row.id, key and (' (key "%s")'):format(key) or "")
  text.fail("%s/schema.mw: %s %s", batch.mod, which, problem)
end

--- Converts a batch's rows to the names and types of the declared fields.
---@param batch mw.Batch
---@param declared mw.Field[]
---@param nodes table<string, mw.Lineage>
function rows.adapt(batch, declared, nodes)
  batch.aliases = {}
  for _, field in ipairs(declared) do
    for former in pairs(nodes[field.name].formerly) do
      batch.aliases[former] = field.name
    end
  end
  for _, row in ipairs(batch.rows) do
    local ok, problem = errors.catch(adapt.row, row, declared, nodes, row.version < batch.layout.version)
    if not ok then fail(batch, row, problem) end
  end
end

--- Narrows an entity's audience to that of its former ancestors, so that losing them reveals it to nobody.
---@param entity any
---@param inherited table[][]?
local function inherit_audience(entity, inherited)
  for _, list in ipairs(inherited or {}) do
    local is_listed, common = {}, {}
    for _, player in ipairs(list) do
      is_listed[player] = true
    end
    for _, player in ipairs(entity[AUDIENCE] or list) do
      if is_listed[player] then common[#common + 1] = player end
    end
    entity[AUDIENCE] = common
  end
end

--- Makes an entity a root, because its parent is about to go.
---@param entity any
function rows.detach(entity)
  inherit_audience(entity, decode(entity.id, "", 1, world.row(entity)).inherited)
  entity.parent = nil
end

--- Copies a row into its entity. A field that the row lacks, or that is transient, takes its default.
---@param batch mw.Batch
---@param row mw.Row
local function fill(batch, row)
  local put = row.converting and world.convert or world.put
  for _, field in ipairs(batch.layout.fields) do
    local name = field.name
    if not row.named[name] or (field.transient and not row.converting) or field.viewer then
      put(row.entity, name)
    else
      local fits, problem = errors.catch(put, row.entity, name, row.fields[name])
      if not fits and row.version == batch.layout.version then
        fail(batch, row, "no longer fits: " .. problem .. REMEDY)
      end
    end
  end
end

--- Puts saved rows into the world. All the entities are created before any is filled, since they refer to each other.
--- A row of an older version gets the values that fit, and `migrate` supplies the rest.
---@param batches mw.Batch[]
function rows.restore(batches)
  for _, batch in ipairs(batches) do
    for _, row in ipairs(batch.rows) do
      if row.version > batch.layout.version then
        local problem = ("has version %d, which is newer than the schema's %d. "):format(
          row.version,
          batch.layout.version
        )
        fail(batch, row, problem .. rows.NO_WAY_BACK)
      end
      if not row.entity then
        local ok, entity = errors.catch(world.revive, batch.layout.id, row.id, row.key)
        local advice = ". Despawn that one first, or erase this one with ctl purge"
        if not ok then fail(batch, row, "cannot be restored: " .. entity .. advice) end
        row.entity, row.restoring = entity, true
      end
    end
  end
  for _, batch in ipairs(batches) do
    for _, row in ipairs(batch.rows) do
      if row.restoring or row.converting then fill(batch, row) end
      if row.restoring and row.inherited and not row.entity.parent then inherit_audience(row.entity, row.inherited) end
    end
  end
end

---@param batch mw.Batch
---@param row mw.Row
local function migrate_row(batch, row)
  local fields, is_settings = {}, batch.name == rows.SETTINGS -- a setting that is nil follows its default
  for _, field in ipairs(batch.layout.fields) do
    local is_kept = row.named[field.name] and not field.transient
    local fresh = not is_kept and not field.hidden and not field.name:find "^%$" and not is_settings
    if fresh then
      fields[field.name] = row.entity[field.name]
    else
      fields[field.name] = row.fields[field.name]
    end
  end
  local ok, new = errors.catch(
    vms.call,
    batch.slot,
    "migrate",
    batch.layout.id,
    row.version,
    batch.layout.version,
    row.entity,
    fields,
    batch.aliases
  )
  if not ok then
    text.fail("%s\nwhile migrating %s", new, is_settings and "the settings" or ("%s #%d"):format(batch.name, row.id))
  end

  for _, field in ipairs(batch.layout.fields) do
    local name = field.name
    if is_settings and not field.hidden and new[name] == nil and (row.fields[name] ~= nil or not row.named[name]) then
      world.put(row.entity, name)
    elseif not field.hidden and not field.viewer then
      local fits, problem = errors.catch(world.put, row.entity, name, new[name])
      if not fits then fail(batch, row, "does not fit after its migrations: " .. problem) end
    end
    new[name] = nil
  end
  if next(new) then fail(batch, row, ('is given "%s" by a migration, but has no such field'):format((next(new)))) end
end

--- Whether a mod has saved rows that are older than their type.
---@param batches mw.Batch[]
---@param mod string
---@return boolean
function rows.will_migrate(batches, mod)
  for _, batch in ipairs(batches) do
    for _, row in ipairs(batch.mod == mod and batch.layout.saved and batch.rows or {}) do
      if row.version < batch.layout.version then return true end
    end
  end
  return false
end

--- Runs a mod's migrations on each of its rows that is older than its type.
---@param batches mw.Batch[]
---@param mod string
function rows.migrate(batches, mod)
  for _, batch in ipairs(batches) do
    for _, row in ipairs(batch.mod == mod and batch.rows or {}) do
      if row.version < batch.layout.version and row.entity.exists then migrate_row(batch, row) end
    end
  end
end

return rows
