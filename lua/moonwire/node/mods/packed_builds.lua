--- A build as it is handed to another process on this machine, which reads its large assets where they lie.
local package = require "moonwire.node.mods.package"

local packed_builds = {}

---@class mw.PackedBuild
---@field name string
---@field hash string
---@field package string
---@field assets table<string, string> the file of each asset that the package only names, by its hash

---@param found mw.Snapshot
---@param blobs mw.Blobs
---@return mw.PackedBuild
function packed_builds.pack(found, blobs)
  local bytes, named = package.pack(found, blobs)
  local assets = {}
  for _, blob in pairs(named) do
    assets[blob.hash] = blob.path
  end
  return { name = found.name, hash = found.hash, package = bytes, assets = assets }
end

--- An asset whose file has gone fails only when it is read.
---@param packed mw.PackedBuild
---@param blobs mw.Blobs
---@return mw.Snapshot
function packed_builds.unpack(packed, blobs)
  local function locate(hash, size) return { hash = hash, size = size, path = packed.assets[hash] or "" } end
  return package.unpack(packed.name, packed.package, blobs, locate)
end

return packed_builds
