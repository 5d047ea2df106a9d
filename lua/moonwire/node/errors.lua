--- Keeps a shortage of memory from being mistaken for bad data.
local budget = require "moonwire.sys.budget"

local errors = {}

---@param ok boolean
---@param ... any
---@return boolean ok
---@return any ...
local function raise_if_memory(ok, ...)
  if not ok and select(2, ...) == "memory" then error((...), 0) end
  return ok, ...
end

--- pcall, for a caller who takes an error to mean that its input is wrong. Running out of memory is raised again.
---@param fn function
---@param ... any
---@return boolean ok
---@return any ... after an error, its text and its mw.ErrorCode
function errors.catch(fn, ...) return raise_if_memory(budget.try(fn, ...)) end

return errors
