--- A folder of mods on disk, from which snapshots are read.
local Blobs = require "moonwire.node.mods.blobs"
local files = require "moonwire.node.base.files"
local fs = require "moonwire.sys.fs"
local manifest = require "moonwire.shared.mod.manifest"
local misplaced = require "moonwire.node.mods.misplaced"
local set_of = require "moonwire.node.base.set_of"
local slices = require "moonwire.node.base.slices"
local snapshot = require "moonwire.node.mods.snapshot"
local text = require "moonwire.text"

local MAX_DEPTH = 8

---@class mw.KnownAsset
---@field stamp string? of its file; for an overlay, its contents
---@field blob mw.Blob

---@class mw.ModFolder
---@field dir string
---@field shipped string? a second folder, for mods that are asked for by name and are not in the first
---@field blobs mw.Blobs? gets a copy of each large asset. Without it they are only hashed
---@field known table<string, table<string, mw.KnownAsset>> by mod and path: the assets as they were last read
local ModFolder = {}
ModFolder.__index = ModFolder

---@param dir string
---@param shipped string?
---@param blobs mw.Blobs?
---@return mw.ModFolder
function ModFolder.new(dir, shipped, blobs)
  return setmetatable({ dir = dir, shipped = shipped, blobs = blobs, known = {} }, ModFolder)
end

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
local function is_absent(path) return select(3, fs.list(path)) == "absent" end

---@param path string
---@return string[] names of the folders in it that hold a mod
local function list_mods(path)
  local entries, problem = fs.list(path)
  if not entries then return text.fail("cannot read the mods folder %s", problem) end
  if entries["mod.lua"] then text.fail("%s is itself a mod; --mods takes the folder that holds it", path) end
  local names = {}
  for _, name in ipairs(text.sorted_keys(entries)) do
    local inside, _, cause = fs.list(path .. "/" .. name)
    local holds_mod = misplaced.is_mod(inside)
    local might = cause == "forbidden" and manifest.is_mod_name(name) -- reading it will say what is wrong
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

---@alias mw.ModFile {size: integer, place: string?, contents: string?} a file on disk, or one of an overlay

--- Lists the files of a mod with their sizes. Raises if it is too large.
---@param self mw.ModFolder
---@param name string
---@param overlay table<string, string|false>?
---@return table<string, mw.ModFile> by path
local function list_files(self, name, overlay)
  if name:find "/" then
    text.fail('"%s" is a path; give the mod\'s name, and the folder that holds it with --mods', name)
  end
  manifest.require_mod_name(name)
  local root, listed = self:root(name), {}
  if not is_absent(root) then
    for _, path in ipairs((self:walk(name))) do
      listed[path] = { size = fs.stat(root .. "/" .. path) or 0, place = root .. "/" .. path }
    end
  elseif not overlay then
    local known = set_of(self:available())
    text.fail('there is no mod "%s" in %s%s', name, self.dir, text.instead(name, known))
  end
  for path, contents in pairs(overlay or {}) do
    listed[path] = contents and { size = #contents, contents = contents } or nil
  end
  local stray = not listed["mod.lua"] and misplaced.find(root)[1]
  if stray then text.fail("%s/%s:1: %s", name, stray.path, stray.advice) end
  snapshot.measure(name, listed)
  return listed
end

---@param file mw.ModFile
---@return string
local function read_whole(file)
  if file.contents then return file.contents end
  local contents, problem = files.read(assert(file.place), snapshot.MAX_CODE_BYTES + 1)
  return contents or error(problem, 0)
end

---@param listed table<string, mw.ModFile>
---@return table<string, string> by path
local function read_code(listed)
  local code = {}
  for path, file in pairs(listed) do
    code[path] = not snapshot.is_asset(path) and read_whole(file) or nil
  end
  return code
end

--- Makes a blob of an asset.
---@param self mw.ModFolder
---@param file mw.ModFile
---@param may_be_stored boolean the store probably has it, so it is worth hashing before it is copied
---@return mw.Blob
local function read_asset(self, file, may_be_stored)
  local blobs, most = self.blobs, snapshot.MAX_ASSET_BYTES
  if file.size <= Blobs.SMALL_BYTES or (file.contents and not blobs) then
    slices.spend(file.size + Blobs.SMALL_BYTES)
    return Blobs.of(read_whole(file))
  end
  if not blobs then return Blobs.in_place(file.place, most) end
  if file.contents then return blobs:add(file.contents) end
  return may_be_stored and blobs:find(Blobs.in_place(file.place, most).hash) or blobs:add_file(file.place, most)
end

--- Reads the assets that have changed since the last time. A stamp is taken before its file is read, so that a write
--- during the reading shows as a change next time.
---@param self mw.ModFolder
---@param name string
---@param listed table<string, mw.ModFile>
---@return table<string, mw.Blob> by path
local function read_assets(self, name, listed)
  local before, known, assets = self.known[name], {}, {}
  local may_be_stored = not before and self.blobs and self.blobs.dir and fs.stat(self.blobs.dir) and true or false
  for path, file in pairs(listed) do
    if snapshot.is_asset(path) then
      local stamp, old = file.contents or fs.stamp(file.place), before and before[path]
      local is_same = stamp and old and old.stamp == stamp and (not self.blobs or self.blobs:has(old.blob))
      known[path] = is_same and old or { stamp = stamp, blob = read_asset(self, file, may_be_stored) }
      assets[path] = known[path].blob
    end
  end
  self.known[name] = known
  return assets
end

--- Reads only a mod's assets, so that the next `read` has little left to do.
---@param name string
---@param overlay table<string, string|false>?
function ModFolder:read_assets(name, overlay) read_assets(self, name, list_files(self, name, overlay)) end

--- Reads and checks only a mod's code, which is quick however large its assets are.
---@param name string
---@return table<string, string> by path
function ModFolder:read_code(name)
  local code = read_code(list_files(self, name))
  snapshot.check(name, code)
  return code
end

---@param name string
---@param overlay table<string, string|false>? files that replace, add to or (false) hide those on disk
---@return mw.Snapshot
function ModFolder:read(name, overlay)
  local listed = list_files(self, name, overlay)
  local assets = read_assets(self, name, listed)
  return snapshot.new(name, read_code(listed), assets)
end

return ModFolder
