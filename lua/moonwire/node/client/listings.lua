--- Reads the listing with which a server answers a listing query, and compares its mods with the player's.
local Cache = require "moonwire.node.client.cache"
local ModFolder = require "moonwire.node.mods.folder"
local control = require "moonwire.node.base.control"
local manifest = require "moonwire.shared.mod.manifest"
local network = require "moonwire.sys.network"
local plain = require "moonwire.sys.plain"
local text = require "moonwire.text"

local KEY_BYTES, MAX_MODS = 32, 255

---@class mw.Listing
---@field key string in hex
---@field name string not yet cleaned for display
---@field players integer
---@field max_players integer
---@field protocol integer
---@field compatible boolean this Moonwire speaks that protocol
---@field password boolean
---@field allow_list boolean
---@field mods {name: string, version: string, hash: string, size: integer, here: "same"|"differs"|"missing"}[]

---@class mw.ListingReader
---@field own_mods mw.ModFolder?
---@field cache mw.Cache
---@field installed table<string, string|false> the client hashes of the player's mods, by name
---@field cached table<string, boolean> by hash
local ListingReader = {}
ListingReader.__index = ListingReader

---@param node mw.Node
---@param dir string?
---@param cache_dir string?
---@return mw.ListingReader
function ListingReader.new(node, dir, cache_dir)
  return setmetatable({
    own_mods = dir and ModFolder.new(dir),
    cache = Cache.new(node, cache_dir),
    installed = {},
    cached = {},
  }, ListingReader)
end

---@param value any
---@return integer
local function count(value)
  assert(math.type(value) == "integer" and value >> 32 == 0)
  return value
end

---@param self mw.ListingReader
---@param mod any
---@return table
local function read_mod(self, mod)
  assert(manifest.is_mod_name(mod.name) and control.is_text(mod.version, 32))
  assert(text.is_hash(mod.hash))
  if self.own_mods and self.installed[mod.name] == nil then
    local ok, own = pcall(self.own_mods.read, self.own_mods, mod.name)
    self.installed[mod.name] = ok and own.client_hash
  end
  if self.cached[mod.hash] == nil then self.cached[mod.hash] = self.cache:has_build(mod.name, mod.hash) end
  local same = self.installed[mod.name] == mod.hash or self.cached[mod.hash]
  local here = same and "same" or self.installed[mod.name] and "differs" or "missing"
  return { name = mod.name, version = mod.version, hash = mod.hash, size = count(mod.size), here = here }
end

---@param self mw.ListingReader
---@param bytes string
---@return mw.Listing
local function decode(self, bytes)
  local given = plain.decode(bytes:sub(KEY_BYTES + 1))
  assert(control.is_text(given.name, 200) and #given.mods <= MAX_MODS)
  local listing = { key = text.hex(bytes:sub(1, KEY_BYTES)), name = given.name, mods = {} }
  listing.players, listing.max_players = count(given.players), count(given.max_players)
  listing.protocol = count(given.protocol)
  listing.password, listing.allow_list = given.password == true, given.allow_list == true
  listing.compatible = listing.protocol == network.traffic().protocol
  for index, mod in ipairs(given.mods) do
    listing.mods[index] = read_mod(self, mod)
  end
  return listing
end

---@param bytes string from the network, so they may be anything
---@return mw.Listing? listing nil if they are malformed
function ListingReader:read(bytes)
  local ok, listing = pcall(decode, self, bytes)
  return ok and listing or nil
end

return ListingReader
