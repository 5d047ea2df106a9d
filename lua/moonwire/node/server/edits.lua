--- The server's side of `--watch`.
local deploy = require "moonwire.node.server.deploy"
local running = require "moonwire.node.mods.running"
local snapshot = require "moonwire.node.mods.snapshot"
local sources = require "moonwire.node.server.sources"
local text = require "moonwire.shared.text"

local edits = {}

local unapplied = {} ---@type table<string, mw.Generation> mods whose last edit failed to load, and what ran then

--- Reloads the mods that were edited since they were last read, so a rollback stays until the next edit.
--- Earlier edits that failed go along, since this one may be what they lacked.
function edits.reload()
  local edited = {}
  for _, mod in ipairs(running.list) do
    local before, now = sources.last_read[mod.name], sources.fingerprint(mod.name)
    sources.last_read[mod.name] = now
    if now ~= before then
      unapplied[mod.name] = now ~= mod.snapshot.hash and mod or nil
      edited[#edited + 1] = unapplied[mod.name] and mod.name
    end
  end
  for name, mod in pairs(unapplied) do
    if running.by_name[name] ~= mod then unapplied[name] = nil end
  end
  local together = text.sorted_keys(unapplied)
  if edited[1] and not pcall(deploy.reload, together) and #together > #edited then pcall(deploy.reload, edited) end
end

--- Every place where an edit could appear, whether or not it exists just now.
---@return string[] folders
---@return string[] files
function edits.paths()
  local folders, files = {}, {}
  for _, mod in ipairs(running.list) do
    local root = snapshot.root(sources.dir, mod.name)
    local ok, paths, found = pcall(snapshot.walk, root)
    table.move(ok and found or { root }, 1, ok and #found or 1, #folders + 1, folders)
    folders[#folders + 1] = root ~= sources.dir .. "/" .. mod.name and sources.dir .. "/" .. mod.name or nil
    for _, path in ipairs(ok and paths or {}) do
      files[#files + 1] = root .. "/" .. path
    end
  end
  return folders, files
end

return edits
