--- Delta debugging: finds a small part of a list that still fails.

--- Leaves out halves of the list, then quarters and so on, for as long as the rest fails and there is time.
---@generic T
---@param list T[] that fails
---@param fails fun(part: T[]): boolean
---@param deadline number by os.clock
---@return T[] part in the same order
return function(list, fails, deadline)
  local size = #list
  while size >= 1 and os.clock() < deadline do
    local first, count = 1, #list
    while first <= #list and os.clock() < deadline do
      local rest = table.move(list, first + size, #list, first, table.move(list, 1, first - 1, 1, {}))
      if fails(rest) then
        list = rest
      else
        first = first + size
      end
    end
    size = size > 1 and (size + 1) // 2 or #list < count and 1 or 0
  end
  return list
end
