--- A snapshot is a mod's files as they were at one moment. It is what runs and what is served, and its hash is its
--- version. That is the hash of its index, which lists the hash of each file.
---
--- A snapshot has its code in memory: every file that is not under assets/. Its assets are blobs, which may be on disk.
local Blobs = require "moonwire.node.mods.blobs"
local crypto = require "moonwire.crypto"
local index = require "moonwire.node.mods.index"
local manifest = require "moonwire.shared.mod.manifest"
local text = require "moonwire.text"

local MIB = 1024 * 1024

local snapshot = { MAX_CODE_BYTES = 16 * MIB, MAX_ASSET_BYTES = 256 * MIB, MAX_FILES = index.MAX_FILES }

---@class mw.Snapshot
---@field name string
---@field manifest mw.Manifest
---@field files table<string, string> the code, by path within the mod
---@field assets table<string, mw.Blob> by path
---@field hashes table<string, string> of both, by path
---@field hash string of the whole mod
---@field client_blobs table<string, mw.Blob> all that a client downloads, by path. The index itself has the path ""
---@field client_hash string of the client half's index
---@field client_size integer of the client half's files
---@field is_format_1 boolean? it came from a package of format 1, and keeps that package's hash as its own

--- The files and folders that are part of a mod, and which sides get each.
---@type table<string, "both"|"server">
snapshot.PARTS = {
  ["mod.lua"] = "both",
  ["schema.mw"] = "both",
  ["client.lua"] = "both",
  client = "both",
  shared = "both",
  assets = "both",
  locale = "both",
  ["server.lua"] = "server",
  server = "server",
}

---@param path string within a mod
---@return boolean
function snapshot.is_asset(path) return path:find "^assets/." ~= nil end

--- Whether a mod has a main script for this side.
---@param files table<string, any>
---@param side "server"|"client"
---@return boolean
function snapshot.has_main(files, side) return (files[side .. ".lua"] or files[side .. "/init.lua"]) ~= nil end

---@param found mw.Snapshot
---@return table<string, string> scripts of both sides, by path
function snapshot.scripts(found)
  local scripts = {}
  for path, contents in pairs(found.files) do
    if manifest.is_script(path) and path ~= "mod.lua" then scripts[path] = contents end
  end
  return scripts
end

--- Adds up a mod's files. Raises if its code or its assets are too large, and names the largest file among those.
---@param name string
---@param entries table<string, {size: integer}> by path
---@return integer bytes
function snapshot.measure(name, entries)
  local code = { what = "code is", most = snapshot.MAX_CODE_BYTES, total = 0, largest = -1 }
  local assets = { what = "assets are", most = snapshot.MAX_ASSET_BYTES, total = 0, largest = -1 }
  for path, entry in pairs(entries) do
    local kind = snapshot.is_asset(path) and assets or code
    kind.total = kind.total + entry.size
    if entry.size > kind.largest then
      kind.largest, kind.path = entry.size, path
    end
  end
  for _, kind in ipairs { code, assets } do
    local message = "%s/%s:1: with this file, of %.1f MiB, the mod's %s larger than %d MiB"
    if kind.total > kind.most then
      text.fail(message, name, kind.path, kind.largest / MIB, kind.what, kind.most // MIB)
    end
  end
  return code.total + assets.total
end

--- Checks which files a mod has, and parses its manifest.
---@param name string
---@param files table<string, string> its code
---@return mw.Manifest
function snapshot.check(name, files)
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
  return parsed
end

--- Checks a mod's files, and hashes its code.
---@param name string
---@param files table<string, string> the code
---@param assets table<string, mw.Blob>
---@return mw.Snapshot
function snapshot.new(name, files, assets)
  local found = { name = name, manifest = snapshot.check(name, files), files = files, assets = assets, hashes = {} }
  local all, client, listed, client_listed = {}, {}, {}, {}
  for path, contents in pairs(files) do
    listed[path] = Blobs.of(contents)
    client_listed[path] = snapshot.PARTS[path:match "^[^/]*"] == "both" and listed[path] or nil
    all[path], client[path], found.hashes[path] = listed[path], client_listed[path], listed[path].hash
  end
  for path, blob in pairs(assets) do
    all[path], client[path], found.hashes[path] = blob, blob, blob.hash
  end
  snapshot.measure(name, all)
  found.client_size = snapshot.measure(name, client)
  local asset_index = next(assets) and Blobs.of(index.encode(assets))
  listed[index.ASSETS], client_listed[index.ASSETS], client[index.ASSETS] = asset_index, asset_index, asset_index
  client[""] = Blobs.of(index.encode(client_listed))
  found.hash, found.client_hash, found.client_blobs = crypto.hash(index.encode(listed)), client[""].hash, client
  return found
end

return snapshot
