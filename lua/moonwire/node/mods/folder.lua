--- A folder of mods on disk, from which snapshots are read.
local files = require "moonwire.node.base.files"
local fs = require "moonwire.sys.fs"
local manifest = require "moonwire.shared.mod.manifest"
local set_of = require "moonwire.node.base.set_of"
local snapshot = require "moonwire.node.mods.snapshot"
local text = require "moonwire.text"

local MAX_DEPTH = 8
local ENOENT, ENOTDIR, EACCES = 2, 20, 13

---@class mw.ModFolder
---@field dir string
---@field shipped string? a second folder, for mods that are asked for by name and are not in the first
local ModFolder = {}
ModFolder.__index = ModFolder

---@param dir string
---@param shipped string?
---@return mw.ModFolder
function ModFolder.new(dir, shipped) return setmetatable({ dir = dir, shipped = shipped }, ModFolder) end

--- Whether a file is hidden, or is one that an editor leaves beside the file that it is saving.
---@param name string
---@return boolean
local function is_ignored(name)
  return name == "4913" or (name:find "^[.#]" or name:find "~$" or name:find "%.sw[op]$" or name:find "%.bak$") ~= nil
end

--- Raises for a file whose name is a likely misspelling of a part of a mod. Other files may lie beside a mod's.
---@param root string
---@param name string
local function refuse_misspelt(root, name)
  local place, meant = root:match "[^/]*$" .. "/" .. name, text.nearest(name, snapshot.PARTS)
  if snapshot.PARTS[name:lower()] then text.fail('%s:1: "%s" must be spelt "%s"', place, name, name:lower()) end
  if meant and meant:find "%." and meant:sub(-3) == name:sub(-3) and not fs.list(root)[meant] then
    text.fail("%s:1: this is no part of a mod%s", place, text.hint(name, snapshot.PARTS))
  end
end

--- Lists a mod's files and folders.
---@param name string
---@return string[] paths of the files, within the mod
---@return string[] folders
function ModFolder:walk(name)
  local root = self:root(name)
  local paths, folders = {}, {}
  local function visit(prefix, depth)
    local entries, problem = fs.list(root .. "/" .. prefix)
    if not entries then error(problem, 0) end
    if depth > MAX_DEPTH then text.fail("%s/%s: folders nest deeper than %d", root, prefix, MAX_DEPTH) end
    folders[#folders + 1] = root .. "/" .. prefix
    for entry, kind in pairs(entries) do
      if depth == 0 and not snapshot.PARTS[entry] and not is_ignored(entry) then refuse_misspelt(root, entry) end
      if not is_ignored(entry) and (depth > 0 or snapshot.PARTS[entry]) then
        if kind == "folder" then visit(prefix .. entry .. "/", depth + 1) end
        if kind == "file" then paths[#paths + 1] = prefix .. entry end
        if #paths + #folders > snapshot.MAX_FILES then
          text.fail("%s has more than %d files", root, snapshot.MAX_FILES)
        end
      end
    end
  end
  visit("", 0)
  return paths, folders
end

--- Whether there is no folder at this path. One that exists but cannot be read is not absent.
---@param path string
---@return boolean
local function is_absent(path)
  local code = select(3, fs.list(path))
  return code == ENOENT or code == ENOTDIR
end

---@param path string
---@return string[] names of the folders in it that hold a mod
local function list_mods(path)
  local entries, problem = fs.list(path)
  if not entries then return text.fail("cannot read the mods folder %s", problem) end
  if entries["mod.lua"] then
    text.fail("%s is itself a mod; --mods takes the folder that holds it", path)
  end
  local names = {}
  for _, name in ipairs(text.sorted_keys(entries)) do
    local inside, _, code = fs.list(path .. "/" .. name)
    local holds_mod = inside and (inside["mod.lua"] or inside["server.lua"] or inside["schema.mw"])
    local might = code == EACCES and manifest.is_mod_name(name) -- reading it will say what is wrong
    if not is_ignored(name) and (holds_mod or might) then names[#names + 1] = name end
  end
  return names
end

--- Lists the mods in the folder itself.
---@return string[]
function ModFolder:list() return list_mods(self.dir) end

--- Lists the mods in the folder, followed by the shipped ones.
---@return string[]
function ModFolder:available()
  local names = self.shipped and is_absent(self.dir) and {} or list_mods(self.dir)
  local more = self.shipped and list_mods(self.shipped) or {}
  return table.move(more, 1, #more, #names + 1, names)
end

---@param name string
---@return string path of that mod's own folder
function ModFolder:root(name)
  local own, fallback = self.dir .. "/" .. name, self.shipped and self.shipped .. "/" .. name
  return fallback and is_absent(own) and fs.list(fallback) and fallback or own
end

--- Reads the smallest files first, so that if the mod is too large, the error names a large file.
---@param self mw.ModFolder
---@param name string
---@return table<string, string> by path
local function read_files(self, name)
  local root, paths = self:root(name), self:walk(name)
  local found, room, sizes = {}, snapshot.MAX_BYTES, {}
  for _, path in ipairs(paths) do
    sizes[path] = fs.stat(root .. "/" .. path) or 0
  end
  table.sort(paths, function(a, b) return sizes[a] < sizes[b] end)
  for _, path in ipairs(paths) do
    local contents, problem = files.read(root .. "/" .. path, room + 1)
    if not contents then error(problem, 0) end
    if #contents > room then
      local message = "%s/%s:1: with this file, of %.1f MiB, %s is larger than %d MiB"
      text.fail(message, name, path, sizes[path] / 2 ^ 20, name, snapshot.MAX_BYTES >> 20)
    end
    found[path], room = contents, room - #contents
  end
  return found
end

---@param name string
---@param overlay table<string, string|false>? files that replace, add to or (false) hide those on disk
---@return mw.Snapshot
function ModFolder:read(name, overlay)
  if name:find "/" then
    text.fail('"%s" is a path; give the mod\'s name, and the folder that holds it with --mods', name)
  end
  manifest.require_mod_name(name)
  local found = {}
  if not is_absent(self:root(name)) then
    found = read_files(self, name)
  elseif not overlay then
    local known = set_of(self:available())
    text.fail('there is no mod "%s" in %s%s', name, self.dir, text.instead(name, known))
  end
  for path, contents in pairs(overlay or {}) do
    found[path] = contents or nil
  end
  return snapshot.new(name, found)
end

return ModFolder
