--- A package is a snapshot as one string, for a server's database and for the fleet. docs/reference/formats.md gives
--- its two formats. Format 1 holds every file. Format 2 names large assets by their hash instead.
local Blobs = require "moonwire.node.mods.blobs"
local crypto = require "moonwire.crypto"
local errors = require "moonwire.node.base.errors"
local index = require "moonwire.node.mods.index"
local snapshot = require "moonwire.node.mods.snapshot"
local text = require "moonwire.text"

local MAGIC = "MWPK"

--- The code, the small assets and the index of the assets.
local package = { MAX_BYTES = snapshot.MAX_CODE_BYTES + snapshot.MAX_FILES * Blobs.SMALL_BYTES + index.MAX_BYTES }

---@param format integer
---@param files table<string, string>
---@return string
local function encode(format, files)
  local parts = { MAGIC, string.char(format) }
  for _, path in ipairs(text.sorted_keys(files)) do
    parts[#parts + 1] = ("<s4I4"):pack(path, #files[path])
    parts[#parts + 1] = files[path]
  end
  return table.concat(parts)
end

--- Packs a snapshot.
---@param found mw.Snapshot
---@param blobs mw.Blobs the store that has its assets
---@return string package
---@return table<string, mw.Blob> named the assets that it only names, by path
function package.pack(found, blobs)
  local files, named = {}, {}
  for path, contents in pairs(found.files) do
    files[path] = contents
  end
  for path, blob in pairs(found.assets) do
    files[path] = (found.is_format_1 or blob.size <= Blobs.SMALL_BYTES) and blobs:read(blob, 0, blob.size) or nil
    named[path] = not files[path] and blob or nil
  end
  files[index.ASSETS] = not found.is_format_1 and index.encode(found.assets) or nil
  return encode(found.is_format_1 and 1 or 2, files), named
end

---@param name string
---@param bytes string
---@return table<string, string> files
---@return integer format
local function decode(name, bytes)
  local format = bytes:sub(1, #MAGIC) == MAGIC and bytes:byte(#MAGIC + 1)
  if format ~= 1 and format ~= 2 then text.fail("the package of %s is in an unknown format", name) end
  local files, at, last = {}, #MAGIC + 2, ""
  for _ = 1, snapshot.MAX_FILES + 1 do
    if at > #bytes then break end
    local ok, path, contents, after = errors.catch(string.unpack, "<s4s4", bytes, at)
    if not ok or path <= last or #path > 0xFFFF then break end
    files[path], at, last = contents, after, path
  end
  local has_index = files[index.ASSETS] ~= nil
  if at <= #bytes or has_index ~= (format == 2) then text.fail("the package of %s is damaged", name) end
  return files, format --[[@as integer]]
end

--- Reads a package, and puts the assets that it holds in a store. Raises if one that it only names cannot be had.
---@param name string
---@param bytes string
---@param blobs mw.Blobs
---@param fetch (fun(hash: string, size: integer): mw.Blob?)? gets an asset that the store lacks
---@return mw.Snapshot
function package.unpack(name, bytes, blobs, fetch)
  local files, format = decode(name, bytes)
  local assets, listed = {}, format == 2 and index.decode(name, files[index.ASSETS]) or {}
  files[index.ASSETS] = nil
  snapshot.measure(name, listed)
  for path, contents in pairs(files) do
    if snapshot.is_asset(path) then
      local stored = listed[path] and blobs:find(listed[path].hash)
      assets[path] = stored or #contents <= Blobs.SMALL_BYTES and Blobs.of(contents) or blobs:add(contents)
      files[path] = nil
    end
  end
  for path, entry in pairs(listed) do
    assets[path] = assets[path] or blobs:find(entry.hash) or fetch and fetch(entry.hash, entry.size)
    if not assets[path] then text.fail("its copy of %s is missing from %s", path, blobs.dir or "the server") end
    if assets[path].hash ~= entry.hash or not snapshot.is_asset(path) then
      text.fail("the package of %s is damaged", name)
    end
  end
  local found = snapshot.new(name, files, assets)
  if format == 1 then
    found.is_format_1, found.hash = true, crypto.hash(bytes)
  end
  return found
end

return package
