--- Lists the games that a player can host: the mods that have both a server script and a client script.
local snapshot = require "moonwire.node.mods.snapshot"
local text = require "moonwire.text"

---@param folder mw.ModFolder
---@return string[] games
---@return boolean has_chat
return function(folder)
  local games, has_chat = {}, false
  local listed, names = pcall(folder.available, folder)
  for _, name in ipairs(listed and names or {}) do
    local ok, found = pcall(folder.read_code, folder, name)
    local files = ok and found or {}
    games[name] = snapshot.has_main(files, "client") and snapshot.has_main(files, "server") or nil
    has_chat = has_chat or ok and name == "chat"
  end
  return text.sorted_keys(games), has_chat
end
