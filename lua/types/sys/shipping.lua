---@meta moonwire.sys.shipping
--- What a host sends its standby. core/store/shipping.h has the encoding of rows. Only a server's trusted VM has it.
local shipping = {}

--- Encodes the rows of a query, without their first column, until they come to `bytes`.
---@param query string
---@param bytes integer
---@param ... integer its parameters
---@return string rows
---@return integer last the first column of the last row
function shipping.query(query, bytes, ...) end

--- Runs a statement once for each row. Raises if the database fails.
---@param statement string
---@param types string a letter for each column of a row; see core/store/shipping.h
---@param rows string
---@param first string? the first parameter; the rest take each row's columns
---@return boolean is_sound false if the rows are malformed
function shipping.apply(statement, types, rows, first) end

--- Begins a new walk through the world.
function shipping.begin_world() end

--- Encodes this tick's changes to the world, and the next part of the walk.
---@param rows integer how many entities the walk may look at
---@param bytes integer about how much it may add
---@param is_last boolean? adds every change of stream fields too, however many there are
---@return integer laps that the walk has completed
---@return string emptied
---@return string deleted
---@return string written
function shipping.world(rows, bytes, is_last) end

--- Encodes what a mod's `export_state` has offered; see core/script/kept_bytes.h.
---@param slot integer
---@param most integer? bytes
---@return string kept nothing if there are more
function shipping.kept(slot, most) end

return shipping
