--- A mod read once into memory. The snapshot is what runs and what is served, and its hash is its version.
---
--- A package is the client half as one string: "MWPK", a format byte (1), then for each file, in the
--- order of their paths, the path and the contents, each after its length in four little-endian bytes.
local crypto = require "moonwire.crypto"
local errors = require "moonwire.node.errors"
local fs = require "moonwire.sys.fs"
local manifest = require "moonwire.shared.mod.manifest"
local text = require "moonwire.shared.text"

local MAGIC, MAX_FILES, MAX_DEPTH = "MWPK\1", 1024, 8
local ENOENT, ENOTDIR, EACCES = 2, 20, 13

local snapshot = {
  MAX_BYTES = 16 * 1024 * 1024,
  shipped = nil, ---@type string? a second folder, for mods that are asked for by name and are not in the first
}

---@class mw.Snapshot
---@field name string
---@field manifest mw.Manifest
---@field files table<string, string> by path within the mod
---@field hash string of all the files
---@field public package string the client half
---@field client_hash string of the package

---@type table<string, "both"|"server"> the files and folders that are part of a mod, and who gets them
local PARTS = {
  ["mod.lua"] = "both",
  ["schema.mw"] = "both",
  ["client.lua"] = "both",
  client = "both",
  shared = "both",
  assets = "both",
  ["server.lua"] = "server",
  server = "server",
}

--- Hidden files, and what editors leave beside the file that they are saving.
---@param name string
---@return boolean
local function is_litter(name)
  return name == "4913" or (name:find "^[.#]" or name:find "~$" or name:find "%.sw[op]$" or name:find "%.bak$") ~= nil
end

---@param files table<string, string>
---@param everything boolean
---@return string
local function pack(files, everything)
  local parts = { MAGIC }
  for _, path in ipairs(text.sorted_keys(files)) do
    if everything or PARTS[path:match "^[^/]*"] == "both" then parts[#parts + 1] = ("<s4s4"):pack(path, files[path]) end
  end
  return table.concat(parts)
end

---@param name string
---@param files table<string, string>
---@return mw.Snapshot
local function new(name, files)
  if not files["mod.lua"] then text.fail('%s/mod.lua is missing; it can be: return { version = "1.0.0" }', name) end
  for _, side in ipairs { "server", "client" } do
    if files[side .. ".lua"] and files[side .. "/init.lua"] then
      text.fail("%s has both %s.lua and %s/init.lua; keep one", name, side, side)
    end
  end
  local parsed = manifest.parse(name, files["mod.lua"])
  if parsed.side == "client" and (files["schema.mw"] or files["server.lua"] or files["server/init.lua"]) then
    text.fail("%s is client-only, so it cannot have a schema or a server script", name)
  end
  local whole, package = pack(files, true), pack(files, false)
  if #whole > snapshot.MAX_BYTES then text.fail("%s is larger than %d MiB", name, snapshot.MAX_BYTES >> 20) end
  return {
    name = name,
    manifest = parsed,
    files = files,
    hash = crypto.hash(whole),
    package = package,
    client_hash = crypto.hash(package),
  }
end

--- Reads a file, but no more than `most` bytes of it.
---@param path string
---@param most integer
---@return string? contents
---@return string? problem
function snapshot.read_file(path, most)
  local file <close>, problem = io.open(path, "rb")
  if not file then return nil, problem end
  local size = file:seek "end"
  file:seek "set"
  local contents, why = file:read(math.min(size, most))
  if why then return nil, ("%s: %s"):format(path, why) end
  return contents or ""
end

--- Other files may lie beside a mod's, but not one that was surely meant to be a part of it.
---@param root string
---@param name string
local function refuse_misspelt(root, name)
  local place, meant = root:match "[^/]*$" .. "/" .. name, text.nearest(name, PARTS)
  if PARTS[name:lower()] then text.fail('%s:1: "%s" must be spelt "%s"', place, name, name:lower()) end
  if meant and meant:find "%." and meant:sub(-3) == name:sub(-3) and not fs.list(root)[meant] then
    text.fail("%s:1: this is no part of a mod%s", place, text.hint(name, PARTS))
  end
end

--- Lists a mod's files and folders.
---@param root string
---@return string[] paths of the files, within the mod
---@return string[] folders
function snapshot.walk(root)
  local paths, folders = {}, {}
  local function visit(prefix, depth)
    local entries, problem = fs.list(root .. "/" .. prefix)
    if not entries then error(problem, 0) end
    if depth > MAX_DEPTH then text.fail("%s/%s: folders nest deeper than %d", root, prefix, MAX_DEPTH) end
    folders[#folders + 1] = root .. "/" .. prefix
    for name, kind in pairs(entries) do
      if depth == 0 and not PARTS[name] and not is_litter(name) then refuse_misspelt(root, name) end
      if not is_litter(name) and (depth > 0 or PARTS[name]) then
        if kind == "folder" then visit(prefix .. name .. "/", depth + 1) end
        if kind == "file" then paths[#paths + 1] = prefix .. name end
        if #paths + #folders > MAX_FILES then text.fail("%s has more than %d files", root, MAX_FILES) end
      end
    end
  end
  visit("", 0)
  return paths, folders
end

--- A folder that cannot be read is not absent.
---@param path string
---@return boolean
local function is_absent(path)
  local code = select(3, fs.list(path))
  return code == ENOENT or code == ENOTDIR
end

--- The folders of `dir` that hold a mod.
---@param dir string
---@return string[]
function snapshot.list(dir)
  local entries, problem = fs.list(dir)
  if not entries then text.fail("cannot read the mods folder %s", problem) end
  if entries and entries["mod.lua"] then text.fail("%s is itself a mod; --mods takes the folder that holds it", dir) end
  local names = {}
  for _, name in ipairs(text.sorted_keys(entries or {})) do
    local inside, _, code = fs.list(dir .. "/" .. name)
    local holds_mod = inside and (inside["mod.lua"] or inside["server.lua"] or inside["schema.mw"])
    local might = code == EACCES and manifest.is_mod_name(name) -- reading it will say what is wrong
    if not is_litter(name) and (holds_mod or might) then names[#names + 1] = name end
  end
  return names
end

--- Those in both folders.
---@param dir string
---@return string[]
function snapshot.available(dir)
  local names, more =
    snapshot.shipped and is_absent(dir) and {} or snapshot.list(dir),
    snapshot.shipped and snapshot.list(snapshot.shipped) or {}
  return table.move(more, 1, #more, #names + 1, names)
end

---@param dir string
---@param name string
---@return string folder of that mod
function snapshot.root(dir, name)
  local own, shipped = dir .. "/" .. name, snapshot.shipped and snapshot.shipped .. "/" .. name
  return shipped and is_absent(own) and fs.list(shipped) and shipped or own
end

---@param dir string the mods folder
---@param name string
---@param overlay table<string, string|false>? files that replace, add to or (false) hide those on disk
---@return mw.Snapshot
function snapshot.read(dir, name, overlay)
  if name:find "/" then
    text.fail('"%s" is a path; give the mod\'s name, and the folder that holds it with --mods', name)
  end
  if not manifest.is_mod_name(name) then
    text.fail('"%s" cannot name a mod: use up to 48 letters, digits, "_" and "-", starting with a letter', name)
  end
  local root, paths = snapshot.root(dir, name), {}
  if not is_absent(root) then
    paths = snapshot.walk(root)
  elseif not overlay then
    local known = {}
    for _, other in ipairs(snapshot.available(dir)) do
      known[other] = true
    end
    text.fail('there is no mod "%s" in %s%s', name, dir, text.instead(name, known))
  end
  local files, room, sizes = {}, snapshot.MAX_BYTES, {}
  for _, path in ipairs(paths) do
    sizes[path] = fs.stat(root .. "/" .. path) or 0
  end
  table.sort(paths, function(a, b) return sizes[a] < sizes[b] end) -- so that the file which does not fit is a large one
  for _, path in ipairs(paths) do
    local contents, problem = snapshot.read_file(root .. "/" .. path, room + 1)
    if not contents then error(problem, 0) end
    if #contents > room then
      local size = ("%.1f MiB"):format(sizes[path] / 2 ^ 20)
      text.fail(
        "%s/%s:1: with this file, of %s, %s is larger than %d MiB",
        name,
        path,
        size,
        name,
        snapshot.MAX_BYTES >> 20
      )
    end
    files[path], room = contents, room - #contents
  end
  for path, contents in pairs(overlay or {}) do
    files[path] = contents or nil
  end
  return new(name, files)
end

--- Like its package, but with the server half too. Its hash is the snapshot's.
---@param found mw.Snapshot
---@return string
function snapshot.whole(found) return pack(found.files, true) end

--- Reads a package from a server or the cache. Its files stay in memory, so their paths touch no disk.
---@param name string
---@param package string
---@param is_whole boolean? it is from `whole`
---@return mw.Snapshot
function snapshot.unpack(name, package, is_whole)
  if package:sub(1, #MAGIC) ~= MAGIC then text.fail("the package of %s is in an unknown format", name) end
  local files, at = {}, #MAGIC + 1
  for _ = 1, MAX_FILES do
    if at > #package then break end
    local ok, path, contents, after = errors.catch(string.unpack, "<s4s4", package, at)
    if not ok then text.fail("the package of %s is damaged", name) end
    files[path], at = contents, after
  end
  local result = new(name, files)
  if (is_whole and pack(files, true) or result.package) ~= package then
    text.fail("the package of %s is damaged", name)
  end
  return result
end

return snapshot
