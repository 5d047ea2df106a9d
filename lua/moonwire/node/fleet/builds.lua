--- Builds in the fleet's bucket `mods`. A build is a package, and the large assets that it names. Each is stored in
--- chunks under its own hash, so a deploy moves only the assets that are new. Call these functions from a job.
local crypto = require "moonwire.crypto"
local package = require "moonwire.node.mods.package"
local text = require "moonwire.text"

local CHUNK_BYTES = 128 * 1024

---@class mw.Build
---@field id string of the deploy
---@field mod string
---@field hash string of the snapshot
---@field package_hash string? a package of format 1 has none, since its hash is the snapshot's
---@field size integer of the package

local builds = {}

---@param hash string
---@param offset integer
---@return string
local function key_of(hash, offset) return ("%s.%d"):format(hash, offset // CHUNK_BYTES) end

---@param link mw.NatsLink
---@param blobs mw.Blobs
---@param blob mw.Blob
local function put(link, blobs, blob)
  for offset = 0, blob.size - 1, CHUNK_BYTES do
    local data = blobs:read(blob, offset, math.min(CHUNK_BYTES, blob.size - offset))
    link:put("mods", key_of(blob.hash, offset), data or text.fail("cannot read %s", blob.path or "a temporary file"))
  end
end

--- Stores a build. An asset's chunks are written in order, so if the fleet has the last one, it has them all.
---@param link mw.NatsLink
---@param blobs mw.Blobs
---@param found mw.Snapshot
---@return mw.Build
function builds.upload(link, blobs, found)
  local packed, named = package.pack(found, blobs)
  for _, blob in pairs(named) do
    if not select(2, link:get("mods", key_of(blob.hash, blob.size - 1))) then put(link, blobs, blob) end
  end
  local blob = blobs.of(packed)
  put(link, blobs, blob)
  local id = text.hex(crypto.random():sub(1, 8))
  return { id = id, mod = found.name, hash = found.hash, package_hash = blob.hash, size = blob.size }
end

---@param link mw.NatsLink
---@param hash string
---@param size integer
---@param take fun(data: string)
local function get(link, hash, size, take)
  for offset = 0, size - 1, CHUNK_BYTES do
    take(select(2, link:get("mods", key_of(hash, offset))) or "")
  end
end

--- Gets a build's package, and those of its assets that the store lacks.
---@param link mw.NatsLink
---@param blobs mw.Blobs
---@param build mw.Build
---@return mw.Snapshot
function builds.download(link, blobs, build)
  local function require_sound(is_sound)
    if not is_sound then text.fail("the fleet's copy of build %s is damaged", build.hash:sub(1, 8)) end
  end
  local function fetch(hash, size)
    local writer <close> = blobs:writer()
    get(link, hash, size, function(data) writer:write(data) end)
    require_sound(writer.hasher() == hash)
    return blobs:finish(writer)
  end
  local parts, package_hash = {}, build.package_hash or build.hash
  get(link, package_hash, math.min(build.size, package.MAX_BYTES), function(data) parts[#parts + 1] = data end)
  local packed = table.concat(parts)
  require_sound(crypto.hash(packed) == package_hash)
  local found = package.unpack(build.mod, packed, blobs, fetch)
  require_sound(found.hash == build.hash)
  return found
end

return builds
