--- The files that a mod's scripts read with `mw.asset`.
local manifest = require "moonwire.shared.mod.manifest"
local snapshot = require "moonwire.node.mods.snapshot"
local text = require "moonwire.text"

local MIB = 1024 * 1024
local MAX_BYTES = 16 * MIB

local data_files = {}

---@param path string
---@param side "server"|"client"
---@return boolean
local function is_for(path, side) return side == "server" or snapshot.PARTS[path:match "^[^/]*"] == "both" end

--- Finds how the paths start that a client's scripts give to `mw.asset`. That is the quoted text at the start of each
--- call's argument, or "" where there is none, and any path is possible.
---@param found mw.Snapshot
---@return table<string, true>
local function list_prefixes(found)
  local prefixes = {}
  for path, source in pairs(found.files) do
    if manifest.is_script(path) and is_for(path, "client") and source:find("asset", 1, true) then
      for after in source:gmatch "[.\"']asset%f[^%w_]()" do
        local prefix = source:sub(after --[[@as integer]], after + 256):match "^[%s(]*[\"'](%l+/[^\"'\\%%]*)"
        prefixes[prefix or ""] = true
      end
    end
  end
  return prefixes
end

--- Lists the assets that a client's scripts may read, which it must therefore have before they start.
---@param found mw.Snapshot
---@return string[] paths
function data_files.read_by_client(found)
  local prefixes, paths = next(found.assets) and list_prefixes(found) or {}, {}
  for _, path in ipairs(next(prefixes) and text.sorted_keys(found.assets) or {}) do
    local is_read = false
    for length = 0, math.min(#path, 256) do
      is_read = is_read or prefixes[path:sub(1, length)]
    end
    paths[#paths + 1] = is_read and found.assets[path].size <= MAX_BYTES and path or nil
  end
  return paths
end

--- Raises for a path that names none of a side's files, with the one that was probably meant.
---@param found mw.Snapshot
---@param side "server"|"client"
---@param path string
local function fail_missing(found, side, path)
  local shown = text.clean(text.cut(path, 200))
  if side == "client" and path:find "^server/" then
    text.fail('a client cannot read "%s", since server/ is never sent to players; move it to assets/', shown)
  end
  local known, by_name = {}, {}
  for _, other in ipairs(text.sorted_keys(found.hashes)) do
    if is_for(other, side) then
      known[other], by_name[other:match "[^/]*$"] = true, other
    end
  end
  local meant = text.nearest(path, known) or by_name[text.nearest(shown:match "[^/\\]*$", by_name)]
  if meant then text.fail('%s has no file "%s"; did you mean "%s"?', found.name, shown, meant) end
  text.fail('%s has no file "%s"; a data file goes in assets/, or in server/ if it is secret', found.name, shown)
end

--- Returns a file's contents, or raises. The path is only ever a key in the snapshot, and never reaches the disk.
---@param found mw.Snapshot
---@param blobs mw.Blobs the store that has its assets
---@param side "server"|"client" of the script that asks
---@param path string
---@return string
function data_files.read(found, blobs, side, path)
  if not found.hashes[path] or not is_for(path, side) then fail_missing(found, side, path) end
  local blob = found.assets[path]
  if not blob then return found.files[path] end
  if blob.size > MAX_BYTES then
    text.fail('mw.asset reads at most %d MiB, and "%s" is larger', MAX_BYTES // MIB, path)
  end
  if blob.data then return blob.data end
  blob = blobs.by_hash[blob.hash] or blob
  if not blob.data and not blob.path and not blob.pages then text.fail('"%s" has not been downloaded yet', path) end
  return blobs:contents(blob)
end

return data_files
