--- Puts a backup in place. All is written under temporary names first, and nothing that was there is deleted.
local Archive = require "moonwire.program.backups.archive"
local Placement = require "moonwire.program.backups.placement"
local config = require "moonwire.program.cli.config"
local core = require "moonwire.core"
local files = require "moonwire.program.base.files"
local log = require "moonwire.program.base.log"
local system = require "moonwire.program.base.system"
local text = require "moonwire.text"
local uv = require "luv"

local WORLD_FILES = { "world.db-running", "world.db-wal", "world.db-shm", "world.db" }
local OWNER_ONLY, ANYONE = tonumber("600", 8), tonumber("777", 8)

local restore = {}

---@param placement mw.Placement
---@param backup string
---@param data string
local function stage_world(placement, backup, data)
  for _, name in ipairs(WORLD_FILES) do
    placement:keep(data .. "/" .. name)
  end
  local temporary = placement:stage(data .. "/world.db")
  local ok, problem = uv.fs_copyfile(backup, temporary)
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
  stage_world(placement, backup, data)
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
  for slash in target:gmatch ".()/" do
    uv.fs_mkdir(target:sub(1, slash - 1), ANYONE)
  end
  local file <close>, problem = io.open(target, "wb")
  if not file then return text.fail("cannot write %s", problem) end
  archive:read_parts(path, function(part) assert(file:write(part)) end)
  if not (file:flush() and core.sync(target)) then text.fail("cannot write %s", target) end
end

--- Stages the mods, except those that a server would find unchanged anyway.
---@param placement mw.Placement
---@param archive mw.Archive
---@param dir string
---@return string[] names
local function stage_mods(placement, archive, dir)
  local contents, shipped, names = assert(archive.contents), config.shipped_mods(), {}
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

---@param path string
---@return string
local function quoted(path) return path:find "[^%w%./_:-]" and '"' .. path .. '"' or path end

--- The restored config may name other folders than those that were restored to.
---@param flags table
---@param places {config: string, data: string, mods: string}
---@return string
local function start_command(flags, places)
  local is_read, restored = pcall(config.resolve, { config = places.config })
  local command = ("%s serve --config %s"):format(flags.program, quoted(places.config))
  for _, key in ipairs { "data", "mods" } do
    local real = system.real_path(places[key])
    local is_same = is_read and (restored[key] == places[key] or real and system.real_path(restored[key]) == real)
    command = command .. (is_same and "" or (" --%s %s"):format(key, quoted(places[key])))
  end
  return command
end

--- `moonwire restore-backup`.
---@param flags {file: string, config: string?, data: string?, mods: string?, program: string}
---@return integer exit_code
function restore.command(flags)
  local archive, probe = Archive.open(flags.file), core.node()
  local present = flags.config and uv.fs_stat(flags.config) and not (flags.data and flags.mods) and flags.config or nil
  local places = config.resolve { config = present, data = flags.data, mods = flags.mods }
  places.config, places.data = flags.config or "server.lua", places.data:gsub("(.)/+$", "%1")
  if uv.fs_stat(places.data .. "/world.db") and probe:call("backup_file", "is_in_use", places.data .. "/world.db") then
    text.fail("a server is using %s; stop it first, or restore to another folder with --data", places.data)
  end
  files.make_folder(places.data)
  local placement <close>, restored = Placement.new(), { "the world, in " .. places.data }
  stage_world(placement, flags.file, places.data)
  if archive.contents then
    stage_file(placement, places.data .. "/server.key", archive:read "server.key")
    stage_file(placement, places.config, archive:read "server.lua")
    local mods = stage_mods(placement, archive, places.mods)
    restored[1], restored[2] = "the world and the key, in " .. places.data, "the config, as " .. places.config
    restored[3] = mods[1] and ("%s, in %s"):format(table.concat(mods, ", "), places.mods) or "no mod, since none has changed"
  end
  archive:close()
  placement:commit()
  log.print(("Restored from %s:\n%s"):format(flags.file, table.concat(restored, "\n")))
  for _, folder in ipairs(text.sorted_keys(placement.kept)) do
    log.print(("What that replaced in %s is in %s"):format(folder, placement.kept[folder]))
  end
  log.print(archive.contents and "Start the server with: " .. start_command(flags, places) or "That backup has no key, mods or config.")
  return 0
end

return restore
