--- Runs a function as one transaction and then carries out its effects. If it raises, it is undone and raises again.
local transaction = require "moonwire.sys.transaction"

---@param fn function
---@param ... any its arguments
return function(fn, ...)
  transaction.begin()
  local ok, problem = pcall(fn, ...)
  transaction.finish(ok)
  if not ok then error(problem, 0) end
  transaction.settle()
end
