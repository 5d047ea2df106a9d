--- Where a server reads its mods from.
local errors = require "moonwire.node.errors"
local running = require "moonwire.node.mods.running"
local snapshot = require "moonwire.node.mods.snapshot"
local text = require "moonwire.shared.text"

local sources = {
  dir = "mods",
  overlays = {}, ---@type table<string, table<string, string|false>> files that stand in for those on disk
  pinned = {}, ---@type table<string, mw.Snapshot> builds from a fleet, which come before the files
  last_read = {}, ---@type table<string, string> each mod's fingerprint when `read` last had it
}

---@param name string
---@return mw.Snapshot
function sources.from_files(name) return snapshot.read(sources.dir, name, sources.overlays[name]) end

---@param name string
---@return mw.Snapshot
function sources.peek(name) return sources.pinned[name] or sources.from_files(name) end

--- A text that changes when the mod's files do: their hash, or why they cannot be read.
---@param name string
---@return string fingerprint
---@return mw.Snapshot? snapshot
function sources.fingerprint(name)
  local ok, result = errors.catch(sources.peek, name)
  if ok then return result.hash, result end
  return tostring(result)
end

--- `peek`, for a deploy. Raises if the mod cannot be read.
---@param name string
---@return mw.Snapshot
function sources.read(name)
  local fingerprint, found = sources.fingerprint(name)
  sources.last_read[name] = fingerprint
  return found or error(fingerprint, 0)
end

---@param name string
---@return "same"|"differs"|"unreadable"
---@return string? hash
---@return string? problem
function sources.compare_disk(name)
  local ok, result = pcall(sources.from_files, name)
  if not ok then return "unreadable", nil, tostring(result) end
  return running.by_name[name] and result.hash == running.by_name[name].snapshot.hash and "same" or "differs",
    result.hash
end

--- What `--test` tests.
---@param names string[] none for all that run
---@return {name: string, root: string, hash: string}[]
function sources.candidates(names)
  local list = {}
  for index, name in ipairs(names[1] and names or text.sorted_keys(running.by_name)) do
    list[index] = { name = name, hash = sources.peek(name).hash, root = snapshot.root(sources.dir, name) }
  end
  return list
end

return sources
