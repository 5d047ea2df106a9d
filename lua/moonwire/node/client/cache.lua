--- Downloaded packages on disk, each in a file named by its hash. A file that does not match its name is fetched again.
--- When the cache is full, the packages that were used longest ago are removed.
local crypto = require "moonwire.crypto"
local files = require "moonwire.node.base.files"
local fs = require "moonwire.sys.fs"
local snapshot = require "moonwire.node.mods.snapshot"

local MAX_BYTES = 512 * 1024 * 1024

---@class mw.Cache
---@field outbox mw.Outbox
---@field dir string? without one, nothing is cached
local Cache = {}
Cache.__index = Cache

---@param node mw.Node
---@param dir string?
---@return mw.Cache
function Cache.new(node, dir) return setmetatable({ outbox = node.outbox, dir = dir }, Cache) end

---@param self mw.Cache
---@param hash string
---@return string
local function path_of(self, hash) return ("%s/%s.mwpk"):format(self.dir, hash) end

---@param hash string
---@return string? package
function Cache:read(hash)
  local package = self.dir and files.read(path_of(self, hash), snapshot.MAX_BYTES)
  if not package then return nil end
  if crypto.hash(package) == hash then
    fs.touch(path_of(self, hash))
    return package
  end
  self.outbox:log("warn", nil, ("%s is damaged, and is not used"):format(path_of(self, hash)))
end

--- Removes old packages until `bytes` more fit. Temporary files that a killed client left behind count as packages;
--- any other file in the folder is left alone.
---@param self mw.Cache
---@param bytes integer
local function make_room(self, bytes)
  local packages = {}
  for name in pairs(fs.list(self.dir) or {}) do
    local path = self.dir .. "/" .. name
    local size, used_at = fs.stat(path)
    if size and name:find "^%x+%.mwpk" then
      packages[#packages + 1], bytes = { path = path, size = size, used_at = used_at }, bytes + size
    end
  end
  table.sort(packages, function(a, b) return a.used_at < b.used_at end)
  for _, file in ipairs(packages) do
    if bytes > MAX_BYTES and os.remove(file.path) then bytes = bytes - file.size end
  end
end

--- Writes to a temporary file and renames it, so that another client never reads half a package.
---@param self mw.Cache
---@param hash string
---@param package string
local function write(self, hash, package)
  assert(fs.mkdir(self.dir))
  make_room(self, #package)
  local temporary = files.temporary_name(path_of(self, hash))
  local file = assert(io.open(temporary, "wb"))
  local written, problem = file:write(package)
  local closed, late_problem = file:close()
  if written and closed then return assert(os.rename(temporary, path_of(self, hash))) end
  os.remove(temporary)
  error(problem or late_problem, 0)
end

--- Stores a package. A failure is only a warning, since it costs no more than a download next time.
---@param hash string
---@param package string
function Cache:write(hash, package)
  if not self.dir then return end
  local ok, problem = pcall(write, self, hash, package)
  if not ok then self.outbox:log("warn", nil, "cannot write to the mod cache: " .. problem) end
end

return Cache
