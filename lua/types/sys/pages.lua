---@meta moonwire.sys.pages
--- Pages of rows, as core/store/pages.h describes them. Only the trusted VM has this.
local pages = {}

--- Reads the next page of a type's rows from the database.
---@param save string
---@param type string
---@param after integer? an id
---@param verifies boolean? whether to look for damage
---@return string? page empty if no rows are left; nil if one is damaged
---@return integer id of the last row, or of the damaged one
function pages.fetch(save, type, after, verifies) end

--- Copies a table's entities, with their transient fields.
---@param table integer
---@return string[] pages
function pages.capture(table) end

--- Compares a page's rows with a layout.
---@param layout lightuserdata
---@param page string
---@return table<string, true> undeclared the names in them that the layout lacks or hides
---@return string heads see core/store/load.h
---@return integer oldest version
---@return integer newest
---@return boolean is_misshapen some list, record or vector is not just what its type describes
function pages.survey(layout, page) end

return pages
