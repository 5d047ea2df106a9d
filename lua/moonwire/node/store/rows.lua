--- Puts saved rows into the world, and migrates rows to a newer version of their type.
---
--- The rows of a type form a batch, which goes through four steps, a page at a time:
--- 1. `add_page` finds out what the rows hold, and applies renames, before the table gets its layout.
--- 2. `restore` spawns the entities of every batch, since they refer to each other, and
--- 3. then fills them.
--- 4. `migrate` runs the mod's migrations, once its main script has registered them.
---
--- Each step reads the pages from the database again, so they are never all in memory. The core has a row written only
--- if its entity ends up holding something else.
local adapt = require "moonwire.node.store.adapt"
local copy = require "moonwire.node.base.copy"
local core = require "moonwire.sys.pages"
local errors = require "moonwire.node.base.errors"
local pages = require "moonwire.node.store.pages"
local plain = require "moonwire.sys.plain"
local text = require "moonwire.text"
local vms = require "moonwire.sys.vms"
local world = require "moonwire.sys.world"

---@class mw.Page
---@field data string? the page, unless it can be read from the database again
---@field after integer? the id that it starts after there
---@field is_live boolean? its rows were copied from entities that are in the world
---@field heads string? unless it is live; see core/store/load.h
---@field oldest integer? the lowest version of its rows

---@class mw.Batch the rows of one type
---@field mod string
---@field slot integer
---@field name string
---@field save string where its rows are on disk: a named save's slot, or "" for the live data
---@field is_whole boolean? those rows have their transient fields
---@field layout mw.TableLayout
---@field declared mw.Field[]
---@field nodes table<string, mw.Lineage> the lineage of each of those
---@field aliases table<string, string> each earlier name of a field, and the name that it has now
---@field pages mw.Page[]
---@field undeclared table<string, true> the fields that some row has, and the schema does not

local REMEDY = ". Start with the old schema and change the value, or add a migration"

local AUDIENCE = "$audience"

local rows = {
  --- The type name under which a mod's settings are kept, as the only row of a table.
  SETTINGS = "$settings",
  --- The types that say which players are in a mod's rooms, and whether each is saved; see core/world/rooms.h.
  OCCUPANTS = { ["$visitors"] = false, ["$residents"] = true },
  NO_WAY_BACK = 'Mend the newer version instead. If its migration was wrong, then restore the save "before-…"',
}

--- Returns a schema's entity types, with its settings and the occupants of its rooms as more.
---@param schema mw.Schema
---@return table<string, mw.EntityType>
function rows.types_of(schema)
  local types = copy(schema.entities)
  types[rows.SETTINGS] = { fields = schema.settings, saved = true, version = schema.settings_version }
  for name, is_saved in pairs(next(schema.entities) and rows.OCCUPANTS or {}) do
    types[name] = { fields = {}, saved = is_saved or nil, version = 1 }
  end
  return types
end

--- Raises an error that names a row.
---@param batch mw.Batch
---@param id integer
---@param key string encoded, or empty
---@param problem any
local function fail(batch, id, key, problem)
  local decoded = plain.decode(key)
  local which = batch.name == rows.SETTINGS and "a setting's value"
    or ("%s #%d%s"):format(batch.name, id, decoded and (' (key "%s")'):format(decoded) or "")
  text.fail("%s/schema.mw: %s %s", batch.mod, which, problem)
end

---@param batch mw.Batch
---@param page mw.Page
---@return string
local function data_of(batch, page)
  return page.data or core.fetch(batch.save, batch.mod .. "." .. batch.name, page.after) --[[@as string]]
end

---@param batch mw.Batch
---@param names table<string, true>
---@return boolean
local function has_alias(batch, names)
  for former in pairs(batch.aliases) do
    if names[former] then return true end
  end
  return false
end

--- Converts a page's rows to the names and types of the declared fields.
---@param batch mw.Batch
---@param data string
---@return string? data nil if no row has changed
local function adapt_page(batch, data)
  local list, has_changed = pages.decode(data), false
  for _, row in ipairs(list) do
    local before = not has_alias(batch, row.named) and adapt.signature { row.fields, row.named }
    local ok, problem = errors.catch(adapt.row, row, batch.declared, batch.nodes, row.version < batch.layout.version)
    if not ok then fail(batch, row.id, row.key, problem) end
    if not before or before ~= adapt.signature { row.fields, row.named } then
      row.encoded, has_changed = nil, true
    end
  end
  return has_changed and pages.encode(list) or nil
end

--- Raises for a row whose version is newer than its type's.
---@param batch mw.Batch
---@param heads string
local function refuse_newer(batch, heads)
  for _, row in ipairs(pages.decode(heads)) do
    if row.version > batch.layout.version then
      local problem = "has version %d, which is newer than the schema's %d. %s"
      fail(batch, row.id, row.key, problem:format(row.version, batch.layout.version, rows.NO_WAY_BACK))
    end
  end
end

--- Adds a page to a batch. Raises if a row cannot be given the declared names, or is too new.
---@param batch mw.Batch
---@param page mw.Page
---@param data string its rows
---@param type lightuserdata the core's type for the batch's layout so far
function rows.add_page(batch, page, data, type)
  local undeclared, heads, oldest, newest, is_misshapen = core.survey(type, data)
  local needs_adapting = is_misshapen or has_alias(batch, undeclared) or adapt.has_hidden_parts(undeclared)
  local adapted = needs_adapting and adapt_page(batch, data)
  if adapted then
    page.data, undeclared = adapted, core.survey(type, adapted)
  end
  if newest > batch.layout.version then refuse_newer(batch, heads) end
  for name in pairs(undeclared) do
    batch.undeclared[name] = true
  end
  page.heads, page.oldest = not page.is_live and heads or nil, oldest
  table.insert(batch.pages, page)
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
  inherit_audience(entity, pages.decode_fields(world.row(entity)).inherited)
  entity.parent = nil
end

--- Prepares the world for the batches of a named save. An entity that is also in the save stays the same entity. The
--- others are despawned, to free their keys.
---@param batches mw.Batch[]
function rows.make_way(batches)
  local arguments = {}
  for index, batch in ipairs(batches) do
    local heads = {}
    for number, page in ipairs(batch.pages) do
      heads[number] = page.heads
    end
    arguments[2 * index - 1], arguments[2 * index] = batch.layout.id, table.concat(heads)
  end
  world.make_way(table.unpack(arguments))
end

---@param batch mw.Batch
---@param page mw.Page
local function revive(batch, page)
  if page.is_live then return end
  local problem, id, key = world.revive(batch.layout.id, page.heads, batch.save ~= "")
  local message = "cannot be restored: %s. Despawn that one first, or erase this one with ctl purge"
  if problem then fail(batch, id, key, message:format(problem)) end
end

--- A live row that is about to be migrated keeps what the reshape left it.
---@param batch mw.Batch
---@param page mw.Page
local function fill(batch, page)
  if page.is_live and page.oldest < batch.layout.version then return end
  local problem, id, key = world.fill(batch.layout.id, data_of(batch, page), page.is_live or batch.is_whole)
  if problem then fail(batch, id, key, "no longer fits: " .. problem .. REMEDY) end
end

--- Keeps each entity that has come back without its parent as hidden as it was.
---@param _ mw.Batch
---@param page mw.Page
local function hide_orphans(_, page)
  for _, row in ipairs(page.is_live and {} or pages.decode(world.check_ancestors(page.heads))) do
    local entity = world.entity(row.id)
    if row.inherited and not entity.parent then inherit_audience(entity, row.inherited) end
  end
end

--- Puts the batches' rows into the world. A row of an older version gets the values that fit, and `migrate` supplies
--- the rest.
---@param batches mw.Batch[]
function rows.restore(batches)
  for _, step in ipairs { revive, fill, hide_orphans } do
    for _, batch in ipairs(batches) do
      for _, page in ipairs(batch.pages) do
        step(batch, page)
      end
    end
  end
  if batches[1] then world.rejoin_parents() end
end

--- Whether a mod has saved rows that are older than their type.
---@param batches mw.Batch[]
---@param mod string
---@return boolean
function rows.will_migrate(batches, mod)
  for _, batch in ipairs(batches) do
    for _, page in ipairs(batch.mod == mod and batch.layout.saved and batch.pages or {}) do
      if page.oldest < batch.layout.version then return true end
    end
  end
  return false
end

---@param batch mw.Batch
---@param page mw.Page
local function migrate_page(batch, page)
  local layout = batch.layout
  local problem, id, key, is_misfit =
    vms.call(batch.slot, "migrate", layout.id, layout.version, data_of(batch, page), batch.aliases)
  if not problem then return end
  if is_misfit then fail(batch, id, plain.encode("key", key), problem) end
  local which = batch.name == rows.SETTINGS and "the settings" or ("%s #%d"):format(batch.name, id)
  text.fail("%s\nwhile migrating %s", problem, which)
end

--- Runs a mod's migrations on each of its rows that is older than its type.
---@param batches mw.Batch[]
---@param mod string
function rows.migrate(batches, mod)
  for _, batch in ipairs(batches) do
    for _, page in ipairs(batch.mod == mod and batch.pages or {}) do
      if page.oldest < batch.layout.version then migrate_page(batch, page) end
    end
  end
end

return rows
