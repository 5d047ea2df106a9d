---@meta moonwire.sys.world
--- Entities and their tables.
local world = {}

---@param table integer
---@param fields table
---@param key any
---@return any
function world.spawn(table, fields, key) end

---@param entity table
---@param field string
---@param ... number
function world.add(entity, field, ...) end

---@param table integer
---@param key any
---@return any
function world.get(table, key) end

--- Here and in `select`, a filter's conditions on fields that are not scalars are ignored.
---@param table integer
---@param filter table?
---@return integer
function world.count(table, filter) end

--- The first `limit` matches, in the order of a field and then of their ids.
---@param table integer
---@param filter table?
---@param limit integer?
---@param field string?
---@param descending boolean?
---@return any[]
function world.select(table, filter, limit, field, descending) end

--- The entity's place, from 1, in the descending order of a field. Nothing, if it has no place.
---@param table integer
---@param entity any
---@param field string
---@return integer?
function world.rank(table, entity, field) end

--- Nearest first.
---@param table integer
---@param radius number
---@param x any
---@param y any
---@param z any
---@param room any an entity, or nil or `mw.none`; if it is left out, that of the acting player
---@return any[]
function world.near(table, radius, x, y, z, room) end

--- Builds the indexes that the schema asks for in large tables, so that no query has to.
function world.build_indexes() end

--- In id order.
---@param table integer
---@return any[]
function world.all(table) end

---@param table integer
---@param field string
---@return any
function world.default(table, field) end

--- Raises for an unknown field, and for a filter's value of a kind that the field never holds.
---@param table integer
---@param field string
---@param wanted any nil checks only the field
---@return boolean is_scalar the core can test the condition
function world.check_condition(table, field, wanted) end

--- From now on this VM's `notice` entry hears of the table's changes.
---@param table integer
---@param change "spawn"|"change"|"despawn"|nil the only kind that it needs, though it may hear of others
function world.observe(table, change) end

---@param entity any
---@return boolean
function world.is_saved(entity) end

--- The handle for an id, whether or not it exists.
---@param id integer
---@return any
function world.entity(id) end

--- Whether clients are sent the field. Nothing, if there is no such entity or field.
---@param entity any
---@param field string
---@return boolean?
function world.is_sent(entity, field) end

--- All that this side can read of an entity; nil once it is reaped.
---@param entity any
---@return table<string, any>?
function world.fields(entity) end

--- Entity ids go on from here.
---@param last_id integer
function world.resume(last_id) end

--- An entity's fields as they are saved, and its transient ones too.
---@param entity any
---@return string
function world.row(entity) end

--- Despawns the entities of these tables that the heads do not name, and keeps the others.
---@param ... integer|string each table, and its heads
function world.make_way(...) end

--- Gives each entity that was loaded without its parent back to that parent, if it is now in the world.
function world.rejoin_parents() end

--- Spawns an entity for each head, with the id and key that it had.
---@param table integer
---@param heads string
---@param is_restore boolean the heads are a named save's: an entity that exists is kept, and a new one must be written
---@return string? problem
---@return integer id
---@return string key encoded
function world.revive(table, heads, is_restore) end

--- Copies a page's rows into their entities.
---@param table integer
---@param page string
---@param converts boolean? they are the entities' own values under new names or in new types, so no listener is told
---@return string? problem
---@return integer id
---@return string key encoded
function world.fill(table, page, converts) end

--- Returns the heads whose ancestors no longer have the audiences that they record, and has their rows written.
---@param heads string
---@return string heads
function world.check_ancestors(heads) end

--- Frees the undo journal, if it is empty. A load makes it as large as the world.
function world.release_journal() end

--- Migrates each of a page's rows that is older than its type, and raises if a result does not fit.
---@param table integer
---@param page string
---@param run_steps fun(id: integer, key: any, version: integer, old: table, copy: table): table
function world.migrate(table, page, run_steps) end

return world
