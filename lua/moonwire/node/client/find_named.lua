--- Finds the player who has exactly this name, or else the first whose name is another spelling of it.
local names = require "moonwire.shared.names"
local roster = require "moonwire.sys.roster"

---@param players userdata[]
---@param word string
---@return userdata? player
return function(players, word)
  local found
  for _, player in ipairs(players) do
    local _, name = roster.facts(player)
    if name == word then return player end
    found = found or names.match(word, name) and player or nil
  end
  return found
end
