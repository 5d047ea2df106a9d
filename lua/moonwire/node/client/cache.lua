--- Packages on disk, each in a file named by its hash. One that does not match its name is fetched again.
--- Past its limit, those that were used longest ago are removed.
local crypto = require "moonwire.crypto"
local fs = require "moonwire.sys.fs"
local outbox = require "moonwire.node.outbox"
local snapshot = require "moonwire.node.mods.snapshot"
local text = require "moonwire.shared.text"

local MAX_BYTES = 512 * 1024 * 1024

local cache = {
  dir = nil, ---@type string? nothing is kept without one
}

---@param hash string
---@return string
local function path_of(hash) return ("%s/%s.mwpk"):format(cache.dir, hash) end

---@param hash string
---@return string? package
function cache.read(hash)
  local package = cache.dir and snapshot.read_file(path_of(hash), snapshot.MAX_BYTES)
  if not package then return nil end
  if crypto.hash(package) == hash then
    fs.touch(path_of(hash))
    return package
  end
  outbox.log("warn", nil, ("%s is damaged, and is not used"):format(path_of(hash)))
end

--- Also counts what a client that was killed left half written. Other files in the folder are not the cache's.
---@param bytes integer
local function make_room(bytes)
  local files = {}
  for name in pairs(fs.list(cache.dir) or {}) do
    local path = cache.dir .. "/" .. name
    local size, used_at = fs.stat(path)
    if size and name:find "^%x+%.mwpk" then
      files[#files + 1], bytes = { path = path, size = size, used_at = used_at }, bytes + size
    end
  end
  table.sort(files, function(a, b) return a.used_at < b.used_at end)
  for _, file in ipairs(files) do
    if bytes > MAX_BYTES and os.remove(file.path) then bytes = bytes - file.size end
  end
end

--- Writes beside the file and renames, so that another client never reads half of it.
---@param hash string
---@param package string
local function write(hash, package)
  assert(fs.mkdir(cache.dir))
  make_room(#package)
  local temporary = ("%s.%s.tmp"):format(path_of(hash), text.hex(crypto.random():sub(1, 4)))
  local file = assert(io.open(temporary, "wb"))
  local written, problem = file:write(package)
  local closed, late_problem = file:close()
  if written and closed then return assert(os.rename(temporary, path_of(hash))) end
  os.remove(temporary)
  error(problem or late_problem, 0)
end

--- A cache that cannot be written costs a download next time, and nothing else.
---@param hash string
---@param package string
function cache.write(hash, package)
  if not cache.dir then return end
  local ok, problem = pcall(write, hash, package)
  if not ok then outbox.log("warn", nil, "cannot write to the mod cache: " .. problem) end
end

return cache
