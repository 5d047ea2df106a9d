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
---@return any[]
function world.near(table, radius, x, y, z) end

--- In id order.
---@param table integer
---@return any[]
function world.all(table) end

---@param table integer
---@param field string
---@return any
function world.default(table, field) end

---@param table integer
---@param field string
---@return string? type as `plain.type` names it; nil for any
---@return boolean can_be_nil
---@return boolean is_scalar
function world.field_type(table, field) end

--- From now on this VM's `notice` entry hears of the table's changes.
---@param table integer
function world.observe(table) end

---@param entity any
---@return boolean
function world.is_saved(entity) end

--- The handle for an id, whether or not it exists.
---@param id integer
---@return any
function world.entity(id) end

--- Nothing, if there is no such entity or field.
---@param entity any
---@param field string
---@return integer table
---@return number stream_hz 0 if it is no stream
---@return boolean sent
function world.field_facts(entity, field) end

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

--- Spawns an entity with the id and encoded key that it had.
---@param table integer
---@param id integer
---@param key string
---@return any
function world.revive(table, id, key) end

--- Assigns a field, hidden or not. Without a value, not even nil, it takes its default.
---@param entity any
---@param field string
---@param value any?
function world.put(entity, field, value) end

--- `put` for a value that only has a new name or form. No listener hears of it.
world.convert = world.put

return world
