--- Makes a value for a to-be-closed variable, which calls a function when its block is left, also by an error.

---@param fn fun()
---@return table closable
return function(fn) return setmetatable({}, { __close = fn }) end
