--- A job that makes a backup of a copy of the world: it adds the key, the config and the mods, verifies the whole, and
--- only then gives the file its name.
local Archive = require "moonwire.program.backups.archive"
local core = require "moonwire.core"
local files = require "moonwire.program.base.files"
local json = require "moonwire.program.base.json"

---@param header {copy: string, path: string, key_file: string, config: string, names_mods: boolean}
---@param next_part fun(): integer?, string? each is a build
---@return table
return function(header, next_part)
  local node, mods = core.node(), {}
  node:call("backup_file", "begin", header.copy)
  for _, packed in next_part do
    mods[#mods + 1] = node:call("backup_file", "add_mod", packed)
  end
  local key <close> = assert(io.open(header.key_file, "rb"))
  local contents = { format = Archive.FORMAT, mods = mods, names_mods = header.names_mods }
  node:call("backup_file", "add", "backup.json", json.encode(contents))
  node:call("backup_file", "add", "server.key", key:read "a")
  node:call("backup_file", "add", "server.lua", header.config)
  node:call("backup_file", "finish")
  Archive.open(header.copy):close()
  if not core.sync(header.copy) then error("it cannot be synced to the disk", 0) end
  if not files.give_name(header.copy, header.path) then
    error("it already exists, and a backup never overwrites a file", 0)
  end
  return {}
end
