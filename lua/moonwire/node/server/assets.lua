--- Looks after a server's copies of its mods' assets: it makes them ahead of a reload, between ticks, and removes those
--- that no build needs any more.
local Blobs = require "moonwire.node.mods.blobs"
local copy = require "moonwire.node.base.copy"
local files = require "moonwire.node.base.files"
local fs = require "moonwire.sys.fs"
local on_close = require "moonwire.shared.on_close"
local slices = require "moonwire.node.base.slices"
local time = require "moonwire.sys.time"

--- How much one call of `read_ahead` hashes and copies, which takes a few milliseconds.
local SLICE_BYTES = 512 * 1024

---@class mw.Assets
---@field blobs mw.Blobs
---@field probation mw.Probation
---@field running mw.Running
---@field sources mw.Sources
---@field readers table<string, mw.SlicedJob> by the mods that each reads
---@field holds integer while there are any, nothing is removed
---@field cleaned table what the last clean-up went by
---@field cleaner mw.SlicedJob?
local Assets = {}
Assets.__index = Assets

--- Makes the store. Its folder is beside the database, and its name ends in the version of its layout.
---@param server mw.Server
---@param database string?
---@return mw.Blobs
function Assets.new_store(server, database)
  return Blobs.new(
    database and database .. "-assets-1",
    function(problem) server.outbox:log("warn", nil, "assets are kept in a temporary file, since " .. problem) end
  )
end

---@param server mw.Server
---@return mw.Assets
function Assets.new(server)
  return setmetatable({
    blobs = server.blobs,
    probation = server.probation,
    running = server.running,
    sources = server.sources,
    readers = {},
    holds = 0,
    cleaned = {},
  }, Assets)
end

--- Keeps every copy until the result is closed. It is for work that takes several ticks, and has a build of its own.
---@return table
function Assets:hold()
  self.holds = self.holds + 1
  return on_close(function() self.holds = self.holds - 1 end)
end

--- Does a slice of reading these mods' files. A host that repeats this until it is done, and only then reloads, keeps
--- new assets out of the reload's pause. Errors are left for the reload to report.
---@param names string[] none for all that run
---@return boolean is_done
function Assets:read_ahead(names)
  local key = table.concat(names, " ")
  local job = self.readers[key]
    or slices.job(function()
      local _ <close> = self:hold()
      for _, name in ipairs(self.running:named_or_all(names)) do
        pcall(self.sources.folder.read_assets, self.sources.folder, name, self.sources.overlays[name])
      end
    end)
  job:run(SLICE_BYTES)
  self.readers[key] = not job:is_done() and job or nil
  return job:is_done()
end

--- Lists the assets of every build that runs or could be gone back to, and those that the mods' files last had.
---@param self mw.Assets
---@return table<string, true> hashes
local function list_needed(self)
  local needed, sources = {}, self.sources
  local function add(found)
    for _, blob in pairs(found and found.assets or {}) do
      needed[blob.hash] = true
    end
  end
  for _, builds in ipairs { sources.previous, sources.pinned, sources.unpinned } do
    for _, found in pairs(builds) do
      add(found)
    end
  end
  for name, mod in pairs(self.running.by_name) do
    add(mod.snapshot)
    local fallback = self.probation.trials[name] and self.probation.trials[name].fallbacks[name]
    while fallback do
      add(fallback.snapshot)
      add(fallback.previous)
      fallback = fallback.proven
    end
  end
  for _, assets in pairs(sources.folder.known) do
    for _, known in pairs(assets) do
      needed[known.blob.hash] = true
    end
  end
  return needed
end

--- Removes the copies that are not needed, and the temporary files that a killed server left. A file that is checked or
--- written again meanwhile is spared.
---@param self mw.Assets
local function clean(self)
  self.blobs:retain(list_needed(self))
  local dir = self.blobs.dir
  for name in pairs(dir and fs.list(dir) or {}) do
    if name:find "^%x+" and not self.blobs.by_hash[name] then files.remove_in_slices(dir .. "/" .. name) end
  end
end

--- Cleans up, a slice at a time, after anything that may have left a copy unused.
function Assets:tick()
  if self.holds > 0 then return end
  local list, last, has_trials = self.running.list, self.cleaned, next(self.probation.trials) ~= nil
  if last.list ~= list or last.count ~= #list or last.added ~= self.blobs.added or last.has_trials ~= has_trials then
    for name in pairs(last.running or {}) do
      if not self.running.by_name[name] then self.sources.folder.known[name] = nil end
    end
    self.cleaned = { list = list, count = #list, added = self.blobs.added, has_trials = has_trials }
    self.cleaned.running, self.cleaner = copy(self.running.by_name), slices.job(function() clean(self) end)
  end
  if not self.cleaner then return end
  time.stay_awake()
  self.cleaner:run(SLICE_BYTES)
  if self.cleaner:is_done() then self.cleaner = nil end
end

return Assets
