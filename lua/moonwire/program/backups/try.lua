--- A job that verifies a backup, and starts a server's mods on a copy of its world, in memory.
local Archive = require "moonwire.program.backups.archive"
local core = require "moonwire.core"

---@class mw.TriedBackup
---@field starting table<string, string> the hash of each mod on disk
---@field changed string[] the mods that differ in the backup
---@field newest {id: integer, account: string}? of its accounts

---@param header {path: string, dir: string, shipped: string?, mods: string[], budget_ms: integer, memory_mib: integer}
---@return mw.TriedBackup
return function(header)
  local archive, node = Archive.open(header.path), core.node()
  archive:close()
  local serving = { copy_of = header.path, virtual_clock = true, stubs_fetch = true, reclaim = true, utc = os.time() }
  for _, key in ipairs { "dir", "shipped", "mods", "budget_ms", "memory_mib" } do
    serving[key] = header[key]
  end
  local ok, problem = pcall(node.call, node, "serve", serving)
  if not ok then error("the mods on disk do not start on that world: " .. problem, 0) end
  local hashes, starting, changed = {}, {}, {}
  for _, mod in ipairs(archive.contents and archive.contents.mods or {}) do
    hashes[mod.name] = mod.hash
  end
  for _, mod in ipairs(node:call("overview", false).mods) do
    starting[mod.name], changed[#changed + 1] = mod.hash, hashes[mod.name] ~= mod.hash and mod.name or nil
  end
  local newest = node:call("ctl", { "accounts" }).data.accounts[1]
  return { starting = starting, changed = changed, newest = newest }
end
