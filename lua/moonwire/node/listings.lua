--- Reads the card with which a server answers a lobby query, and compares its mods with a player's.
local cache = require "moonwire.node.client.cache"
local control = require "moonwire.node.control"
local manifest = require "moonwire.shared.mod.manifest"
local network = require "moonwire.sys.network"
local plain = require "moonwire.sys.plain"
local snapshot = require "moonwire.node.mods.snapshot"
local text = require "moonwire.shared.text"

local KEY_BYTES, MAX_MODS = 32, 255

---@class mw.Card
---@field key string in hex
---@field name string not yet cleaned for display
---@field players integer
---@field max_players integer
---@field protocol integer
---@field compatible boolean this Moonwire speaks it
---@field password boolean
---@field allow_list boolean
---@field mods {name: string, version: string, hash: string, size: integer, here: "same"|"differs"|"missing"}[]

local installed = {} ---@type table<string, string|false> client hashes, by name
local cached = {} ---@type table<string, boolean> by hash

---@param value any
---@return integer
local function count(value)
  assert(math.type(value) == "integer" and value >> 32 == 0)
  return value
end

---@param mod any
---@param dir string?
---@return table
local function read_mod(mod, dir)
  assert(control.is_text(mod.name, 48) and manifest.is_mod_name(mod.name) and control.is_text(mod.version, 32))
  assert(control.is_text(mod.hash, 64) and #mod.hash == 64 and mod.hash:find "^%x+$")
  if installed[mod.name] == nil then
    local ok, own = pcall(snapshot.read, dir, mod.name)
    installed[mod.name] = dir ~= nil and ok and own.client_hash
  end
  if cached[mod.hash] == nil then cached[mod.hash] = cache.read(mod.hash) ~= nil end
  local same = installed[mod.name] == mod.hash or cached[mod.hash]
  local here = same and "same" or installed[mod.name] and "differs" or "missing"
  return { name = mod.name, version = mod.version, hash = mod.hash, size = count(mod.size), here = here }
end

---@param bytes string
---@param dir string?
---@return mw.Card
local function read(bytes, dir)
  local given = plain.decode(bytes:sub(KEY_BYTES + 1))
  assert(control.is_text(given.name, 200) and #given.mods <= MAX_MODS)
  local card = { key = text.hex(bytes:sub(1, KEY_BYTES)), name = given.name, mods = {} }
  card.players, card.max_players, card.protocol = count(given.players), count(given.max_players), count(given.protocol)
  card.password, card.allow_list = given.password == true, given.allow_list == true
  card.compatible = card.protocol == network.traffic().protocol
  for index, mod in ipairs(given.mods) do
    card.mods[index] = read_mod(mod, dir)
  end
  return card
end

---@param bytes string as anybody may have sent them
---@param dir string? the player's own mods
---@param cache_dir string?
---@return mw.Card?
return function(bytes, dir, cache_dir)
  cache.dir = cache_dir
  local ok, card = pcall(read, bytes, dir)
  return ok and card or nil
end
