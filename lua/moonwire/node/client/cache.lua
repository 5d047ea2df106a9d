--- The files that a client has downloaded, in a folder of blobs. When it is full, those that were used longest ago are
--- removed. Without a folder, the files last only as long as the node.
local Blobs = require "moonwire.node.mods.blobs"
local crypto = require "moonwire.crypto"
local files = require "moonwire.node.base.files"
local fs = require "moonwire.sys.fs"
local index = require "moonwire.node.mods.index"
local package = require "moonwire.node.mods.package"
local slices = require "moonwire.node.base.slices"
local snapshot = require "moonwire.node.mods.snapshot"
local text = require "moonwire.text"

--- The folder's name ends in the version of its layout.
local FOLDER = "files-1"

--- A file counts for at least this much, which also limits how many there are.
local MIN_FILE_BYTES = 32 * 1024

---@class mw.Cache
---@field outbox mw.Outbox
---@field dir string?
---@field blobs mw.Blobs
---@field imported table<string, true> the packages that have been looked at, by name
local Cache = {}
Cache.__index = Cache

Cache.MAX_BYTES = 1024 * 1024 * 1024

---@param node mw.Node
---@param dir string?
---@return mw.Cache
function Cache.new(node, dir)
  local function warn(problem) node.outbox:log("warn", nil, "cannot write to the mod cache: " .. problem) end
  local blobs = Blobs.new(dir and dir .. "/" .. FOLDER, warn)
  return setmetatable({ outbox = node.outbox, dir = dir, blobs = blobs, imported = {} }, Cache)
end

---@param self mw.Cache
---@param path string
local function warn_damaged(self, path) self.outbox:log("warn", nil, path .. " is damaged, and is not used") end

--- Looks for a file, and marks it as used.
---@param hash string
---@return mw.Blob?
function Cache:find(hash)
  local is_checked = self.blobs.by_hash[hash]
  local blob, damaged = self.blobs:find(hash)
  if damaged then warn_damaged(self, damaged) end
  if blob and blob.path and not is_checked then fs.touch(blob.path) end
  return blob
end

--- Stores the files of one package.
---@param self mw.Cache
---@param path string
---@param hash string
---@return boolean is_on_disk all of them are now in the folder
local function import(self, path, hash)
  local bytes = files.read(path, snapshot.MAX_CODE_BYTES + 1) or ""
  slices.spend(#bytes)
  local ok, found = pcall(package.unpack, "a_cached_mod", crypto.hash(bytes) == hash and bytes or "", self.blobs)
  if not ok then
    warn_damaged(self, path)
    return false
  end
  local is_on_disk = true
  for _, blob in pairs(found.client_blobs) do
    is_on_disk = (blob.data and self.blobs:add(blob.data) or blob).path ~= nil and is_on_disk
  end
  return is_on_disk
end

--- Converts the packages that the first release cached, each a whole client half. A package is removed once its files
--- are in the folder.
function Cache:import_packages()
  for name in pairs(self.dir and fs.list(self.dir) or {}) do
    local hash, path = name:match "^(%x+)%.mwpk$", self.dir .. "/" .. name
    if hash and not self.imported[name] and import(self, path, hash) then os.remove(path) end
    self.imported[name] = true
  end
end

--- Reads an index.
---@param name string the mod's
---@param hash string
---@return mw.IndexEntries? entries nil if it is missing or damaged
function Cache:read_index(name, hash)
  local blob = self:find(hash)
  if not blob or blob.size > index.MAX_BYTES then return nil end
  local ok, entries = pcall(function() return index.decode(name, self.blobs:contents(blob)) end)
  return ok and entries or nil
end

--- Lists the files of a build, as far as its indexes are here.
---@param name string
---@param hash string
---@return mw.IndexEntries entries its indexes among them
---@return boolean is_complete the list is
function Cache:list_build(name, hash)
  local entries = self:read_index(name, hash)
  if not entries then return {}, false end
  local assets = not entries[index.ASSETS] and {} or self:read_index(name, entries[index.ASSETS].hash)
  for path, entry in pairs(assets or {}) do
    entries[path] = entry
  end
  entries[""] = self:find(hash)
  return entries, assets ~= nil
end

--- Whether every file of a build seems to be here. Only its indexes are checked against their hashes.
---@param name string
---@param hash string
---@return boolean
function Cache:has_build(name, hash)
  self:import_packages()
  local entries, is_complete = self:list_build(name, hash)
  for _, entry in pairs(entries) do
    if not self.blobs.by_hash[entry.hash] and fs.stat(self.blobs.dir .. "/" .. entry.hash) ~= entry.size then
      return false
    end
  end
  return is_complete
end

--- Each server has its own record of a mod's last build. The client names that build's files in its requests, and a
--- server that knows a file's hash can have its own scripts load that file from the cache.
---@param self mw.Cache
---@param server_key string
---@param name string
---@return string
local function record_path(self, server_key, name) return ("%s/%s.%s.last"):format(self.blobs.dir, name, server_key) end

--- Records which build of a mod was last used, so that the next download can ask for only what differs from it.
---@param server_key string in hex
---@param name string
---@param hash string
function Cache:set_last_build(server_key, name, hash)
  local file <close> = self.dir and io.open(record_path(self, server_key, name), "wb")
  if file then file:write(hash) end
end

--- Lists the files of the build that was last used on this server.
---@param server_key string in hex
---@param name string
---@return mw.IndexEntries
function Cache:last_build(server_key, name)
  local hash = self.dir and files.read(record_path(self, server_key, name), 64)
  return text.is_hash(hash) and self:list_build(name, hash --[[@as string]]) or {}
end

--- Removes old files until the cache fits its limit. Unfinished downloads count, and so do packages; any other file
--- beside the folder is left alone. When this runs in slices, a file that comes into use meanwhile is spared too.
---@param needed table<string, integer> sizes by hash: these are spared, and count in full even if they have yet to come
function Cache:make_room(needed)
  self.blobs:retain(needed)
  local old, bytes = {}, 0
  for _, size in pairs(needed) do
    bytes = bytes + math.max(size, MIN_FILE_BYTES)
  end
  for dir, pattern in pairs(self.dir and { [self.dir] = "^%x+%.mwpk", [self.blobs.dir] = "^[^.]" } or {}) do
    for name in pairs(fs.list(dir) or {}) do
      local size, used_at = fs.stat(dir .. "/" .. name)
      if size and name:find(pattern) and not needed[name:match "^%x*"] then
        old[#old + 1] = { name = name, dir = dir, size = math.max(size, MIN_FILE_BYTES), used_at = used_at }
        bytes = bytes + old[#old].size
      end
      slices.spend(1024)
    end
  end
  if bytes <= Cache.MAX_BYTES then return end
  table.sort(old, function(a, b) return a.used_at < b.used_at end)
  for _, file in ipairs(old) do
    if bytes <= Cache.MAX_BYTES then return end
    if not self.blobs.by_hash[file.name] and os.remove(file.dir .. "/" .. file.name) then bytes = bytes - file.size end
    slices.spend(Blobs.SMALL_BYTES)
  end
end

return Cache
