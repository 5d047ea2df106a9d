---@meta moonwire.sys.plain
--- Plain values: what can be copied between VMs and sent over the network.
local plain = {}

--- Encodes plain values. `what` starts the path in an error.
---@param what string
---@param ... any
---@return string
function plain.encode(what, ...) end

--- Raises unless the data is well formed.
---@param data string
---@return any ...
function plain.decode(data) end

--- The table behind a read-only one; anything else as it is.
---@param value any
---@return any
function plain.thaw(value) end

--- `type`, but it knows "entity", "player" and "phrase".
---@param value any
---@return string
function plain.type(value) end

--- Returns `mw.vec`.
---@return fun(x: number|table, y: number?, z: number?): table
function plain.vector_constructor() end

--- Sets the metatable of the phrases that are copied into this VM.
---@param metatable table
function plain.set_phrase_metatable(metatable) end

--- A unique value that is not plain data.
---@param name string
---@return userdata
function plain.sentinel(name) end

return plain
