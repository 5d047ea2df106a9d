--- Serialises a value so that equal values give equal text, whatever the order of their keys.
---@param value any
---@param of_player (fun(player: any): string)? is needed if the value may hold a player
---@return string
local function signature(value, of_player)
  if of_player and getmetatable(value) == "player" then return of_player(value) end
  if type(value) == "userdata" then return getmetatable(value) and "#" .. value.id or tostring(value) end
  if type(value) ~= "table" then return ("%q"):format(value) end
  local parts = {}
  for key, part in pairs(value) do
    parts[#parts + 1] = signature(key, of_player) .. "=" .. signature(part, of_player)
  end
  table.sort(parts)
  return "{" .. table.concat(parts, ",") .. "}"
end

return signature
