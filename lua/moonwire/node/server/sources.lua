--- Where a server gets the builds of its mods: from their files, from the fleet, or from before their last reload.
local ModFolder = require "moonwire.node.mods.folder"
local changes = require "moonwire.shared.mod.changes"
local errors = require "moonwire.node.base.errors"
local text = require "moonwire.text"

---@class mw.Sources
---@field running mw.Running
---@field folder mw.ModFolder
---@field overlays table<string, table<string, string|false>> files that stand in for those on disk
---@field pinned table<string, mw.Snapshot> the fleet's builds, which come before the files
---@field unpinned table<string, mw.Snapshot> what ran before the fleet's first build, in case that is undone
---@field previous table<string, mw.Snapshot> what a rollback goes back to
---@field already_read table<string, mw.Snapshot> the files as the running command has already read them
---@field last_read table<string, string> each mod's fingerprint when it was last read for a deploy
local Sources = {}
Sources.__index = Sources

---@param server mw.Server
---@param given mw.ServeOptions
---@return mw.Sources
function Sources.new(server, given)
  return setmetatable({
    running = server.running,
    folder = ModFolder.new(given.dir, given.shipped, server.blobs),
    overlays = given.overlays or {},
    pinned = {},
    unpinned = {},
    previous = {},
    already_read = {},
    last_read = {},
  }, Sources)
end

---@param name string
---@return string path of a mod's folder, whether or not it exists
function Sources:root(name) return self.folder:root(name) end

---@param name string
---@return string path that a mod has if it is the server's own, and not a shipped one
function Sources:own_root(name) return self.folder.dir .. "/" .. name end

---@param name string
---@return mw.Snapshot
function Sources:from_files(name) return self.folder:read(name, self.overlays[name]) end

--- Returns the build that a reload would get. Raises if the mod cannot be read.
---@param name string
---@return mw.Snapshot
function Sources:peek(name) return self.pinned[name] or self.already_read[name] or self:from_files(name) end

--- Returns a text that changes whenever a mod's files do: their hash, or why they cannot be read.
---@param name string
---@return string fingerprint
---@return mw.Snapshot? snapshot
function Sources:fingerprint(name)
  local ok, result = errors.catch(self.peek, self, name)
  if ok then return result.hash, result end
  return tostring(result)
end

--- Like `peek`, but for a deploy: it remembers the fingerprint, so that `--watch` does not reload the same files again.
---@param name string
---@return mw.Snapshot
function Sources:read(name)
  local fingerprint, found = self:fingerprint(name)
  self.last_read[name] = fingerprint
  return found or error(fingerprint, 0)
end

--- Compares a mod's files with the build that runs.
---@param name string
---@return "same"|"differs"|"unreadable"
---@return string? hash
---@return string? problem
---@return mw.Difference? files
function Sources:compare_disk(name)
  local ok, result = pcall(self.from_files, self, name)
  if not ok then return "unreadable", nil, tostring(result) end
  local running = self.running.by_name[name] and self.running.by_name[name].snapshot
  if running and result.hash == running.hash then return "same", result.hash end
  return "differs", result.hash, nil, changes.compare(running and running.hashes or {}, result.hashes)
end

--- Lists the mods that are on disk and do not run.
---@return string[]
function Sources:loadable()
  local is_listed, available = pcall(self.folder.available, self.folder)
  local names = {}
  for _, name in ipairs(is_listed and available or {}) do
    names[name] = not self.running.by_name[name] or nil
  end
  return text.sorted_keys(names)
end

--- Raises unless the mods are as a request from the dashboard expects them.
---@param expected table<string, {running: string?, disk: string?}> hashes by mod; "" for one that does not run
function Sources:require_builds(expected)
  for name, builds in pairs(expected) do
    local mod = self.running.by_name[name]
    if builds.running and builds.running ~= (mod and mod.snapshot.hash or "") then
      local now = mod and "runs build " .. mod.snapshot.hash:sub(1, 8) or "is not running"
      text.fail("%s %s now, which is not what this request expected, so nothing was changed", name, now)
    end
    if builds.disk and builds.disk ~= self:fingerprint(name) then
      text.fail("the files of %s have changed since they were shown, so nothing was changed", name)
    end
  end
end

--- Lists the builds that `--test` and `--rehearse` try.
---@param names string[] none for all that run
---@return {name: string, root: string, hash: string, running_hash: string?}[]
function Sources:candidates(names)
  local list = {}
  for index, name in ipairs(self.running:named_or_all(names)) do
    local running = self.running.by_name[name]
    list[index] = { name = name, hash = self:peek(name).hash, root = self:root(name) }
    list[index].running_hash = running and running.snapshot.hash
  end
  return list
end

return Sources
