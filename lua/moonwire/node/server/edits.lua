--- The server's side of `--watch`: it reloads the mods whose files were edited.
local text = require "moonwire.text"

---@class mw.Edits
---@field deploy mw.Deploy
---@field running mw.Running
---@field sources mw.Sources
---@field unapplied table<string, mw.Generation> by mod: the generation that ran when its last edit failed to load
local Edits = {}
Edits.__index = Edits

---@param server mw.Server
---@return mw.Edits
function Edits.new(server)
  return setmetatable({
    deploy = server.deploy,
    running = server.running,
    sources = server.sources,
    unapplied = {},
  }, Edits)
end

--- Reloads the mods that were edited since they were last read, so a rollback holds until the next edit. Earlier edits
--- that failed are tried again with them, since this edit may supply what those lacked.
function Edits:reload()
  local edited = {}
  for _, mod in ipairs(self.running.list) do
    local before, now = self.sources.last_read[mod.name], self.sources:fingerprint(mod.name)
    self.sources.last_read[mod.name] = now
    if now ~= before then
      self.unapplied[mod.name] = now ~= mod.snapshot.hash and mod or nil
      edited[#edited + 1] = self.unapplied[mod.name] and mod.name
    end
  end
  for name, mod in pairs(self.unapplied) do
    if self.running.by_name[name] ~= mod then self.unapplied[name] = nil end
  end
  local together = text.sorted_keys(self.unapplied)
  if edited[1] and not pcall(self.deploy.reload, self.deploy, together) and #together > #edited then
    pcall(self.deploy.reload, self.deploy, edited)
  end
end

--- Lists every path where an edit could appear, whether or not it exists now.
---@return string[] folders
---@return string[] files
function Edits:paths()
  local folders, files = {}, {}
  for _, mod in ipairs(self.running.list) do
    local root = self.sources:root(mod.name)
    local ok, paths, found = pcall(self.sources.folder.walk, self.sources.folder, mod.name)
    table.move(ok and found or { root }, 1, ok and #found or 1, #folders + 1, folders)
    if root ~= self.sources:own_root(mod.name) then folders[#folders + 1] = self.sources:own_root(mod.name) end
    for _, path in ipairs(ok and paths or {}) do
      files[#files + 1] = root .. "/" .. path
    end
  end
  return folders, files
end

return Edits
