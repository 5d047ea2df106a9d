--- Serialises a value so that equal values give equal text, whatever the order of their keys.
---@param value any
---@return string
local function signature(value)
  if type(value) == "userdata" then return getmetatable(value) and "#" .. value.id or tostring(value) end
  if type(value) ~= "table" then return ("%q"):format(value) end
  local parts = {}
  for key, part in pairs(value) do
    parts[#parts + 1] = signature(key) .. "=" .. signature(part)
  end
  table.sort(parts)
  return "{" .. table.concat(parts, ",") .. "}"
end

return signature
