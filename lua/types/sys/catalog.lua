---@meta moonwire.sys.catalog
--- The types, tables and messages that the schemas declare. Only the trusted VM has it.
local catalog = {}

--- Takes an mw.Type whose parts are already built.
---@param spec table
---@return lightuserdata
function catalog.define_type(spec) end

---@param id integer
---@param slot integer
---@param name string
---@param use "entities"|"settings"|"occupants"
function catalog.define_table(id, slot, name, use) end

---@param id integer
---@param slot integer
---@param name string
---@param kind string
---@param fields lightuserdata
---@param reply lightuserdata?
function catalog.define_message(id, slot, name, kind, fields, reply) end

--- Says whether a message is part of the running generation, and at what rate.
---@param message integer
---@param current boolean
---@param per_s number?
---@param burst number?
---@param unreliable boolean?
---@param predicted boolean?
---@param guards_subject boolean? its guard is given its first entity field
function catalog.offer(message, current, per_s, burst, unreliable, predicted, guards_subject) end

--- Returns nothing, or why a row does not fit; then the transaction must be undone.
---@param table integer
---@param layout lightuserdata
---@param lenient boolean? a value that does not fit takes the default
---@return string? problem
---@return integer? id
---@return any key
function catalog.reshape(table, layout, lenient) end

---@param id integer
---@param is_table boolean?
---@return integer
function catalog.bytes_sent(id, is_table) end

return catalog
