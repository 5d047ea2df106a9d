--- A snapshot is a mod's files, read once into memory. It is what runs and what is served, and its hash is its version.
---
--- A package is the client half as one string: "MWPK", a format byte (1), then for each file, in the
--- order of their paths, the path and the contents, each after its length in four little-endian bytes.
local crypto = require "moonwire.crypto"
local errors = require "moonwire.node.base.errors"
local manifest = require "moonwire.shared.mod.manifest"
local text = require "moonwire.text"

local MAGIC = "MWPK\1"

local snapshot = { MAX_BYTES = 16 * 1024 * 1024, MAX_FILES = 1024 }

---@class mw.Snapshot
---@field name string
---@field manifest mw.Manifest
---@field files table<string, string> by path within the mod
---@field hash string of all the files
---@field public package string the client half
---@field client_hash string of the package

--- The files and folders that are part of a mod, and which sides get each.
---@type table<string, "both"|"server">
snapshot.PARTS = {
  ["mod.lua"] = "both",
  ["schema.mw"] = "both",
  ["client.lua"] = "both",
  client = "both",
  shared = "both",
  assets = "both",
  ["server.lua"] = "server",
  server = "server",
}

---@param files table<string, string>
---@param everything boolean
---@return string
local function pack(files, everything)
  local parts = { MAGIC }
  for _, path in ipairs(text.sorted_keys(files)) do
    if everything or snapshot.PARTS[path:match "^[^/]*"] == "both" then
      parts[#parts + 1] = ("<s4s4"):pack(path, files[path])
    end
  end
  return table.concat(parts)
end

--- Whether a mod has a main script for this side.
---@param files table<string, string>
---@param side "server"|"client"
---@return boolean
function snapshot.has_main(files, side) return (files[side .. ".lua"] or files[side .. "/init.lua"]) ~= nil end

--- Checks a mod's files and its manifest, and hashes them.
---@param name string
---@param files table<string, string>
---@return mw.Snapshot
function snapshot.new(name, files)
  if not files["mod.lua"] then text.fail('%s/mod.lua is missing; it can be: return { version = "1.0.0" }', name) end
  for _, side in ipairs { "server", "client" } do
    if files[side .. ".lua"] and files[side .. "/init.lua"] then
      text.fail("%s has both %s.lua and %s/init.lua; keep one", name, side, side)
    end
  end
  local parsed = manifest.parse(name, files["mod.lua"])
  if parsed.side == "client" and (files["schema.mw"] or snapshot.has_main(files, "server")) then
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

--- Packs a snapshot with its server half too. The hash of the result is the snapshot's own.
---@param found mw.Snapshot
---@return string
function snapshot.whole(found) return pack(found.files, true) end

--- Reads a package from a server or the cache. Its files stay in memory, so their paths never reach the disk.
---@param name string
---@param package string
---@param is_whole boolean? it was made by `whole`
---@return mw.Snapshot
function snapshot.unpack(name, package, is_whole)
  if package:sub(1, #MAGIC) ~= MAGIC then text.fail("the package of %s is in an unknown format", name) end
  local files, at = {}, #MAGIC + 1
  for _ = 1, snapshot.MAX_FILES do
    if at > #package then break end
    local ok, path, contents, after = errors.catch(string.unpack, "<s4s4", package, at)
    if not ok then text.fail("the package of %s is damaged", name) end
    files[path], at = contents, after
  end
  local result = snapshot.new(name, files)
  if (is_whole and pack(files, true) or result.package) ~= package then
    text.fail("the package of %s is damaged", name)
  end
  return result
end

return snapshot
