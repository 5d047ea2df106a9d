--- Builds in the fleet's bucket `mods`. A build is a package, and the large assets that it names. Each is stored in
--- chunks under its own hash, so a deploy moves only the assets that are new. Call these functions from a job.
---
--- The key "contents.MOD" lists what each of a mod's builds has stored, so that it can be removed when it is no longer
--- needed. Only the holder of the deploys' lease may store or remove builds.
local crypto = require "moonwire.crypto"
local envelope = require "moonwire.node.fleet.envelope"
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

---@param link mw.NatsLink
---@param mod string
---@return table<string, table<string, integer>> contents by the hash of each package: sizes by hash, with its own
local function read_contents(link, mod)
  local stored = envelope.unpack(select(2, link:get("mods", "contents." .. mod)))
  return stored and stored.builds or {}
end

--- Stores a build. An asset's chunks are written in order, so if the fleet has the last one, it has them all.
---@param link mw.NatsLink
---@param blobs mw.Blobs
---@param found mw.Snapshot
---@return mw.Build
function builds.upload(link, blobs, found)
  local packed, named = package.pack(found, blobs)
  local blob, contents = blobs.of(packed), read_contents(link, found.name)
  contents[blob.hash] = { [blob.hash] = blob.size }
  for _, asset in pairs(named) do
    contents[blob.hash][asset.hash] = asset.size
  end
  link:put("mods", "contents." .. found.name, envelope.pack { builds = contents })
  for _, asset in pairs(named) do
    if not select(2, link:get("mods", key_of(asset.hash, asset.size - 1))) then put(link, blobs, asset) end
  end
  put(link, blobs, blob)
  local id = text.hex(crypto.random():sub(1, 8))
  return { id = id, mod = found.name, hash = found.hash, package_hash = blob.hash, size = blob.size }
end

--- Removes what a mod's other builds have stored, unless a build that the fleet runs has it too. The last chunk of each
--- file goes first, so that an upload never takes a partly removed asset to be whole.
---@param link mw.NatsLink
---@param mod string
---@param current table<string, mw.Build> the fleet's builds, by mod
---@param lease {is_lost: boolean?}
function builds.remove_unused(link, mod, current, lease)
  local contents, kept, unused = read_contents(link, mod), {}, {}
  for _, sizes in pairs(contents) do
    for hash, size in pairs(sizes) do
      unused[hash] = size
    end
  end
  for _, name in ipairs(text.sorted_keys(current)) do
    local package_hash = current[name].package_hash
    local sizes = (name == mod and contents or read_contents(link, name))[package_hash]
    for hash in pairs(sizes or {}) do
      unused[hash] = nil
    end
    if name == mod and package_hash then kept[package_hash] = sizes end
  end
  for hash, size in pairs(unused) do
    for offset = size - 1, 0, -CHUNK_BYTES do
      if lease.is_lost then return end
      link:purge("mods", key_of(hash, offset))
    end
  end
  if not lease.is_lost then link:put("mods", "contents." .. mod, envelope.pack { builds = kept }) end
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
