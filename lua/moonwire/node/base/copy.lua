--- Makes a shallow copy of a table.

---@generic T: table
---@param from T
---@return T
return function(from)
  local copy = {}
  for key, value in pairs(from) do
    copy[key] = value
  end
  return copy
end
