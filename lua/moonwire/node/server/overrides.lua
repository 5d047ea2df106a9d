--- Remembers the operator's loads, unloads and rollbacks, so that a restart does not undo them. An override ends when
--- the mod's files change, or when the options name other mods, since that is the operator's more recent decision.
local db = require "moonwire.sys.db"
local errors = require "moonwire.node.base.errors"
local fs = require "moonwire.sys.fs"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"

local FACT = "mod_overrides"

---@class mw.SavedOverrides
---@field configured string the mods that the options named
---@field loaded table<string, true>
---@field inherited table<string, true>? the mods that came from another host, and have not been deployed since
---@field unloaded table<string, string> each with the fingerprint that its files had

---@class mw.ModOverrides
---@field outbox mw.Outbox
---@field saved_builds mw.SavedBuilds
---@field sources mw.Sources
---@field saved mw.SavedOverrides
local ModOverrides = {}
ModOverrides.__index = ModOverrides

---@param server mw.Server
---@return mw.ModOverrides
function ModOverrides.new(server)
  return setmetatable({
    outbox = server.outbox,
    saved_builds = server.saved_builds,
    sources = server.sources,
    saved = { configured = "", loaded = {}, unloaded = {} },
  }, ModOverrides)
end

---@param configured string[]
---@return string
local function as_text(configured)
  local sorted = table.move(configured, 1, #configured, 1, {})
  table.sort(sorted)
  return table.concat(sorted, " ")
end

--- Lists the mods that the options ask for. A server whose game came from another host need have no mods folder.
---@param self mw.ModOverrides
---@param configured string[]
---@return string[]
local function list_wanted(self, configured)
  if configured[1] or next(self.saved.loaded) and not fs.list(self.sources.folder.dir) then return configured end
  return self.sources.folder:list()
end

--- Loads the saved overrides, and returns the mods to start with.
---@param configured string[] as the options name them; none for all in the folder
---@return string[]
function ModOverrides:resume(configured)
  local before = sql.fact(FACT)
  self.saved.configured = as_text(configured)
  if before and before.configured == self.saved.configured then
    self.saved = before
  elseif before and (next(before.loaded) or next(before.unloaded)) then
    local message = 'the options name other mods than before, so "ctl load" and "ctl unload" are forgotten'
    self.outbox:log("warn", nil, message)
  end

  local wanted = {}
  for _, name in ipairs(list_wanted(self, configured)) do
    if self.saved.unloaded[name] and self.saved.unloaded[name] == self.sources:fingerprint(name) then
      local message = '%s stays unloaded until its files change, or until "ctl load %s"'
      self.outbox:log("warn", nil, message:format(name, name), "shown")
    else
      wanted[name], self.saved.unloaded[name] = true, nil
    end
  end
  for name in pairs(self.saved.loaded) do
    local has_files = self.sources.overlays[name] or fs.list(self.sources:root(name))
    local exists = (has_files or sql.value("SELECT 1 FROM rollbacks WHERE mod = ?", name)) and true
    if not wanted[name] then
      local outcome = exists and "and stays" or "but is no longer in the mods folder"
      self.outbox:log(exists and "info" or "warn", nil, ('%s was added with "ctl load", %s'):format(name, outcome))
    end
    self.saved.loaded[name], wanted[name] = exists, wanted[name] or exists
  end
  if before then sql.set_fact(FACT, self.saved) end
  return text.sorted_keys(wanted)
end

--- Returns the build that a mod was rolled back to, and logs that, unless its files have changed since.
---@param name string
---@return string? package
function ModOverrides:stays_rolled_back(name)
  local row = not self.sources.pinned[name]
    and db.read("SELECT files_hash, package FROM rollbacks WHERE mod = ?", name)[1]
  if not row or row[1] ~= self.sources:fingerprint(name) then return nil end
  local advice = (self.saved.inherited or {})[name] and "%s keeps the build of the game's last host"
    or "%s stays rolled back"
  advice = advice .. ' until its files change, or until "ctl reload %s"'
  self.outbox:log("warn", nil, advice:format(name, name), "shown")
  self.sources.last_read[name] = row[1]
  return row[2]
end

--- Reads a mod at start-up: the build that it stays rolled back to, or else its files. Raises if that build is
--- lost, because the files hold the one that was rejected.
---@param name string
---@return mw.Snapshot
function ModOverrides:read(name)
  local packed = self:stays_rolled_back(name)
  if packed then
    local ok, found = errors.catch(self.saved_builds.unpack, self.saved_builds, name, packed)
    if ok then return found end
    local advice = "Put the build that you want in %s; any change to the files there ends the rollback"
    text.fail("%s cannot stay rolled back: %s. %s", name, found, advice:format(self.sources:root(name)))
  end
  self:record_build(name)
  return self.sources:read(name)
end

--- Records which build of a mod runs.
---@param name string
---@param rolled_back_to mw.Snapshot? nil if it runs what its files hold
function ModOverrides:record_build(name, rolled_back_to)
  if (self.saved.inherited or {})[name] then
    self.saved.inherited[name] = nil
    sql.set_fact(FACT, self.saved)
  end
  local fingerprint = rolled_back_to and self.sources:fingerprint(name)
  if rolled_back_to and fingerprint ~= rolled_back_to.hash then
    sql.put("rollbacks", name, fingerprint, { self.saved_builds:pack("rollback " .. name, rolled_back_to) })
  elseif sql.value("SELECT 1 FROM rollbacks WHERE mod = ?", name) then
    db.write("DELETE FROM rollbacks WHERE mod = ?", name)
    self.saved_builds:pack("rollback " .. name, nil)
  end
end

--- Records that these builds run and no others, whatever the options and the files say, since they came with the game.
---@param configured string[] as the options name them
---@param builds table<string, mw.Snapshot>
function ModOverrides:record_inherited(configured, builds)
  local inherited = {}
  self.saved = { configured = as_text(configured), loaded = {}, unloaded = {} }
  for name, build in pairs(builds) do
    self:record_build(name, build)
    self.saved.loaded[name], inherited[name], self.sources.last_read[name] =
      true, true, (self.sources:fingerprint(name))
  end
  local is_listed, wanted = pcall(list_wanted, self, configured)
  for _, name in ipairs(is_listed and wanted or {}) do
    self.saved.unloaded[name] = not builds[name] and self.sources:fingerprint(name) or nil
  end
  self.saved.inherited = inherited
  sql.set_fact(FACT, self.saved)
end

---@param name string
function ModOverrides:record_loaded(name)
  self.saved.loaded[name], self.saved.unloaded[name] = true, nil
  sql.set_fact(FACT, self.saved)
end

--- Records an unload. The mod's dependencies keep running, so they are recorded as loaded: the options may have
--- implied them only through this mod.
---@param mod mw.Generation
function ModOverrides:record_unloaded(mod)
  self.saved.loaded[mod.name], self.saved.unloaded[mod.name] = nil, (self.sources:fingerprint(mod.name))
  for needed in pairs(mod.snapshot.manifest.depends) do
    self.saved.loaded[needed] = true
  end
  self:record_build(mod.name)
  sql.set_fact(FACT, self.saved)
end

return ModOverrides
