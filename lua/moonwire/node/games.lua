--- Lists the games that a player can host: the mods that have both a server script and a client script, unless
--- their manifest says that they are no game.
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
    local has_scripts = snapshot.has_main(files, "client") and snapshot.has_main(files, "server")
    games[name] = has_scripts and snapshot.check(name, files).game ~= false or nil
    has_chat = has_chat or ok and name == "chat"
  end
  return text.sorted_keys(games), has_chat
end
