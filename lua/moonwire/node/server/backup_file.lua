--- A backup's file, as a node without a role reads and writes it for the program. It is a world's database with one
--- more table, which holds other files: the server's key, its config and its mods. docs/reference/formats.md has the
--- format.
local Blobs = require "moonwire.node.mods.blobs"
local ModFolder = require "moonwire.node.mods.folder"
local budget = require "moonwire.sys.budget"
local carry_access = require "moonwire.node.server.carry_access"
local db = require "moonwire.sys.db"
local on_close = require "moonwire.shared.on_close"
local packed_builds = require "moonwire.node.mods.packed_builds"
local plain = require "moonwire.sys.plain"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"

local ROW_BYTES = 1024 * 1024

local CREATE =
  "CREATE TABLE backup_files (path TEXT, start INTEGER, data BLOB, checksum INTEGER, PRIMARY KEY (path, start))"
local INSERT = "INSERT INTO backup_files VALUES (?1, ?2, ?3, checksum(?1, ?2, ?3))"

--- Each function takes the node first.
local backup_file = {}

--- Opens a copy of a world, to add files to it.
---@param path string
function backup_file.begin(_, path)
  db.open(path)
  db.read "PRAGMA journal_mode = OFF" -- the file gets its name only once it is whole
  db.read "BEGIN"
  db.read(CREATE)
end

---@param path string within the backup
---@param contents string
function backup_file.add(_, path, contents)
  for start = 0, math.max(0, #contents - 1), ROW_BYTES do
    db.read(INSERT, path, start, { contents:sub(start + 1, start + ROW_BYTES) })
  end
end

--- Adds a mod's files. Raises if an asset is no longer what the server ran.
---@param node mw.Node
---@param packed string an encoded mw.PackedBuild
---@return {name: string, hash: string}
function backup_file.add_mod(node, packed)
  local blobs = Blobs.new()
  local found = packed_builds.unpack(plain.decode(packed), blobs)
  for path, contents in pairs(found.files) do
    backup_file.add(node, ("mods/%s/%s"):format(found.name, path), contents)
  end
  for path, blob in pairs(found.assets) do
    backup_file.add(node, ("mods/%s/%s"):format(found.name, path), blobs:contents(blob))
  end
  return { name = found.name, hash = found.hash }
end

function backup_file.finish()
  db.read "COMMIT"
  db.open(nil)
end

--- Opens a backup and checks all of it, or raises.
---@param node mw.Node
---@param path string
---@return string[] paths of its files; none if it is only a world
function backup_file.verify(node, path)
  local problem, paths = node.database:verify(path), {}
  local has_files = not problem and sql.value "SELECT 1 FROM sqlite_schema WHERE name = 'backup_files'"
  local damaged = has_files
    and sql.value "SELECT path FROM backup_files WHERE checksum IS NOT checksum(path, start, data) LIMIT 1"
  if damaged then problem = ("it is damaged (%s does not match its checksum)"):format(damaged) end
  if problem then text.fail("cannot use the backup %s: %s", path, problem) end
  for index, row in ipairs(has_files and db.read "SELECT path FROM backup_files WHERE start = 0 ORDER BY path" or {}) do
    paths[index] = row[1]
  end
  return paths
end

--- Reads a part of a file of the backup that is open.
---@param path string
---@param start integer 0, or where the last part ended
---@return string? part nil after the last
function backup_file.read(_, path, start)
  return sql.value("SELECT data FROM backup_files WHERE path = ? AND start = ?", path, start)
end

--- Gives the copy of a backup the accounts and the rules of access that a stopped server's world has.
---@param node mw.Node
---@param from string
---@param to string
function backup_file.carry_access(node, from, to)
  db.open(to)
  local _ <close> = on_close(function() db.open(nil) end)
  node.database:upgrade()
  carry_access(from)
end

--- Whether a server has this world open.
---@param path string
---@return boolean
function backup_file.is_in_use(_, path)
  local _, _, code = budget.try(function()
    db.open(path, nil, true)
    db.read "BEGIN IMMEDIATE"
  end)
  db.open(nil)
  return code == "busy"
end

--- Returns the hash of a mod's files in a folder of mods, or nil if they cannot be read.
---@param dir string
---@param name string
---@return string?
function backup_file.hash_of_mod(_, dir, name)
  local folder = ModFolder.new(dir)
  local ok, found = pcall(folder.read, folder, name)
  return ok and found.hash or nil
end

return backup_file
