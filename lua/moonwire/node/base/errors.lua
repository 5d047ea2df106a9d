--- Catches errors without mistaking a shortage of memory for bad input.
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

--- Like pcall, for a caller that takes any error to mean bad input. An out-of-memory error is raised again.
---@param fn function
---@param ... any
---@return boolean ok
---@return any ... after an error, its text and its mw.ErrorCode
function errors.catch(fn, ...) return raise_if_memory(budget.try(fn, ...)) end

return errors
