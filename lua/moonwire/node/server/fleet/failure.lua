--- The errors of fleet work. Each is a table with a reason for code and a text for people, like a denial.

local failure = {}

---@alias mw.Failure {reason: string, text: string}

---@param reason string
---@param format string
---@param ... any
---@return any never
function failure.raise(reason, format, ...) error({ reason = reason, text = format:format(...) }, 0) end

--- Like pcall, but any error comes back as an mw.Failure.
---@param fn function
---@param ... any
---@return boolean ok
---@return any ...
function failure.catch(fn, ...)
  local results = table.pack(pcall(fn, ...))
  if results[1] or type(results[2]) == "table" then return table.unpack(results, 1, results.n) end
  return false, { reason = "error", text = tostring(results[2]) }
end

return failure
