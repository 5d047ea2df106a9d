--- Puts a backup in place. All is written under temporary names first, and nothing that was there is deleted.
local Archive = require "moonwire.program.backups.archive"
local Placement = require "moonwire.program.backups.placement"
local core = require "moonwire.core"
local files = require "moonwire.program.base.files"
local text = require "moonwire.text"
local uv = require "luv"

local WORLD_FILES = { "world.db-running", "world.db-wal", "world.db-shm", "world.db" }
local OWNER_ONLY = tonumber("600", 8)

local restore = {}

---@param placement mw.Placement
---@param backup string
---@param data string
---@param keeps_access boolean? who may join stays as the present world has it
local function stage_world(placement, backup, data, keeps_access)
  for _, name in ipairs(WORLD_FILES) do
    placement:keep(data .. "/" .. name)
  end
  local temporary = placement:stage(data .. "/world.db")
  local ok, problem = uv.fs_copyfile(backup, temporary)
  if ok and keeps_access then core.node():call("backup_file", "carry_access", data .. "/world.db", temporary) end
  if not (ok and core.sync(temporary)) then text.fail("cannot copy the backup: %s", problem or "the disk failed") end
  uv.fs_chmod(temporary, OWNER_ONLY)
  Placement.give_owner(temporary, data)
end

--- Replaces only the world of a server that has stopped, with a backup that has been verified.
---@param backup string
---@param data string the folder
---@return string kept the folder that has the world from before
function restore.world(backup, data)
  local placement <close> = Placement.new()
  stage_world(placement, backup, data, true)
  placement:commit()
  return placement.kept[data]
end

--- Stages a private file, unless it is there already. It gets the owner and the mode of the one that it replaces.
---@param placement mw.Placement
---@param path string
---@param contents string
local function stage_file(placement, path, contents)
  local old <close> = io.open(path, "rb")
  if old and old:read "a" == contents then return end
  placement:keep(path)
  local temporary, facts = placement:stage(path), uv.fs_stat(path)
  files.replace(temporary, contents)
  Placement.give_owner(temporary, facts and path or Placement.folder_of(path))
  if facts then uv.fs_chmod(temporary, facts.mode) end
end

---@param archive mw.Archive
---@param path string within the backup
---@param target string
local function extract(archive, path, target)
  files.make_parents(target)
  local file <close>, problem = io.open(target, "wb")
  if not file then return text.fail("cannot write %s", problem) end
  archive:read_parts(path, function(part) assert(file:write(part)) end)
  if not (file:flush() and core.sync(target)) then text.fail("cannot write %s", target) end
end

--- Stages the mods, except those that a server would find unchanged anyway.
---@param placement mw.Placement
---@param archive mw.Archive
---@param dir string
---@param shipped string?
---@return string[] names
local function stage_mods(placement, archive, dir, shipped)
  local contents, names = assert(archive.contents), {}
  for _, mod in ipairs(contents.mods) do
    local root, prefix = dir .. "/" .. mod.name, ("mods/%s/"):format(mod.name)
    local source = not uv.fs_lstat(root) and contents.names_mods and shipped or dir
    if archive.node:call("backup_file", "hash_of_mod", source, mod.name) ~= mod.hash then
      placement:keep(root, ".")
      local temporary = placement:stage(root)
      for _, path in ipairs(archive.paths) do
        if path:sub(1, #prefix) == prefix then extract(archive, path, temporary .. "/" .. path:sub(#prefix + 1)) end
      end
      names[#names + 1] = mod.name
    end
  end
  table.sort(names)
  return names
end

--- Puts all of a backup in place. Raises if a server is using the data folder.
---@param backup string
---@param places {config: string, data: string, mods: string}
---@param shipped string? the folder of the mods that were installed with the program
---@param adapt fun(config: string, mods: string[]): string makes the backup's config lead to those places
---@return string[]? mods those that were written; nil if the backup has only a world
---@return table<string, string> kept by folder: where what was replaced in it now is
function restore.all(backup, places, shipped, adapt)
  local archive, world = Archive.open(backup), places.data .. "/world.db"
  if uv.fs_stat(world) and core.node():call("backup_file", "is_in_use", world) then
    text.fail("a server is using %s; stop it first, or restore to another folder with --data", places.data)
  end
  local config_folder = Placement.folder_of(places.config)
  if not uv.fs_stat(config_folder) then text.fail("there is no folder %s for the config", config_folder) end
  files.make_folder(places.data)
  local placement <close>, mods = Placement.new(), nil
  stage_world(placement, backup, places.data)
  if archive.contents then
    stage_file(placement, places.data .. "/server.key", archive:read "server.key")
    local names = {}
    for index, mod in ipairs(archive.contents.mods) do
      names[index] = mod.name
    end
    stage_file(placement, places.config, adapt(archive:read "server.lua", names))
    mods = stage_mods(placement, archive, places.mods, shipped)
  end
  archive:close()
  placement:commit()
  return mods, placement.kept
end

return restore
