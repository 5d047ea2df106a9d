--- Turns a list into a set.

---@generic T
---@param list T[]
---@return table<T, true>
return function(list)
  local set = {}
  for _, item in ipairs(list) do
    set[item] = true
  end
  return set
end
