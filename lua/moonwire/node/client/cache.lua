--- Packages on disk, each in a file named by its hash. One that does not match its name is fetched again.
local outbox = require "moonwire.node.outbox"
local snapshot = require "moonwire.mod.snapshot"
local sys = require "moonwire.sys"
local text = require "moonwire.text"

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
  if not package or sys.hash(package) == hash then return package end
  outbox.log("warn", nil, ("%s is damaged, and is not used"):format(path_of(hash)))
end

--- Writes beside the file and renames, so that another client never reads half of it.
---@param hash string
---@param package string
local function write(hash, package)
  assert(sys.mkdir(cache.dir))
  local temporary = ("%s.%s.tmp"):format(path_of(hash), text.hex(sys.random():sub(1, 4)))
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
