--- What a player can choose to host: each mod that has both rules and a screen.
local snapshot = require "moonwire.node.mods.snapshot"
local text = require "moonwire.shared.text"

---@param dir string
---@param shipped string?
---@return string[] games
---@return boolean has_chat
return function(dir, shipped)
  snapshot.shipped = shipped
  local games, has_chat = {}, false
  local listed, names = pcall(snapshot.available, dir)
  for _, name in ipairs(listed and names or {}) do
    local ok, found = pcall(snapshot.read, dir, name)
    local files = ok and found.files or {}
    games[name] = (files["client.lua"] or files["client/init.lua"])
      and (files["server.lua"] or files["server/init.lua"])
    has_chat = has_chat or ok and name == "chat"
  end
  return text.sorted_keys(games), has_chat
end
