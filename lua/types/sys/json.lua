---@meta moonwire.sys.json
--- JSON texts. docs/guide/data-files.md says how each kind of value is read and written.
local json = {}

---@param text string
---@param null userdata stands for a null that cannot be nil
---@param object_metatable table each object gets it
---@return any value nil if the text is bad
---@return string? problem with its line and column
function json.decode(text, null, object_metatable) end

--- Raises, with a path, for a value that JSON cannot hold.
---@param value any
---@param null userdata
---@param object_metatable table a table that has it is an object even when it is empty
---@param sort fun(keys: string[])
---@param is_pretty boolean?
---@return string
function json.encode(value, null, object_metatable, sort, is_pretty) end

return json
