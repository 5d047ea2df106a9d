--- Puts new builds into service on a server: it works out which mods must restart, swaps them, starts their probation
--- and tells the players. deploy.lua chooses the builds.
local changes = require "moonwire.shared.mod.changes"
local lineage = require "moonwire.shared.schema.lineage"
local order = require "moonwire.shared.mod.order"
local rows = require "moonwire.node.store.rows"
local snapshot = require "moonwire.node.mods.snapshot"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"
local vms = require "moonwire.sys.vms"

---@class mw.Deployed what a deploy did to one mod
---@field name string
---@field generation integer
---@field hash string
---@field client_changed boolean
---@field changes mw.Changes? none for a mod that was added
---@field probation_s integer?
---@field warnings string[]
---@field ended_tasks {place: string, count: integer}[]? the old generation's tasks that were still waiting
---@field renamed {from: string, to: string}[]? what has taken over the data of an earlier name
---@field save string? the automatic save that was made before its migration
---@field pause_ms number? how long the whole deploy held up the server

---@class mw.DeployOptions
---@field verb string for the log
---@field dry_run boolean?
---@field is_rollback boolean?
---@field on_probation boolean?
---@field leaving table<string, true>? mods that are about to be unloaded, and keep running until then
---@field read (fun(name: string): mw.Snapshot)? reads a new dependency; by default from its files
---@field inheritance mw.Inheritance? the mods and their players come from the game's last host
---@field record fun(mod: mw.Generation)? records each new generation for the next start

---@class mw.Activation
---@field commands mw.Commands
---@field faults mw.Faults
---@field hello mw.Hello
---@field outbox mw.Outbox
---@field probation mw.Probation
---@field running mw.Running
---@field saves mw.Saves
---@field saving mw.Saving
---@field sources mw.Sources
---@field swap mw.Swap
local Activation = {}
Activation.__index = Activation

---@param server mw.Server
---@return mw.Activation
function Activation.new(server)
  return setmetatable({
    commands = server.commands,
    faults = server.faults,
    hello = server.hello,
    outbox = server.outbox,
    probation = server.probation,
    running = server.running,
    saves = server.saves,
    saving = server.saving,
    sources = server.sources,
    swap = server.swap,
  }, Activation)
end

--- Orders the mods, and checks the schemas of the new snapshots and of every running mod that uses them.
---@param self mw.Activation
---@param fresh table<string, mw.Snapshot> gains any new dependency, and any mod whose optional ones come or go
---@param leaving table<string, true>
---@param read fun(name: string): mw.Snapshot
---@return mw.Generation[] all in load order
---@return mw.Generation[] new those that must be started
local function plan(self, fresh, leaving, read)
  local names = text.sorted_keys(fresh)
  for name in pairs(self.running.by_name) do
    if not leaving[name] then names[#names + 1] = name end
  end
  local ordered, present = order(names, function(name)
    fresh[name] = fresh[name] or not self.running.by_name[name] and read(name) or nil
    return fresh[name] or self.running.by_name[name].snapshot
  end)
  local all, new, by_name = {}, {}, {}
  for index, found in ipairs(ordered) do
    local current, later = self.running.by_name[found.name], {}
    for _, wanted in ipairs(text.sorted_keys(found.manifest.optional)) do
      later[#later + 1] = present[wanted] and not by_name[wanted] and wanted ~= found.name and wanted or nil
      if current and (current.imported[wanted] == nil) ~= (by_name[wanted] == nil) then fresh[found.name] = found end
    end
    if current and table.concat(current.later, " ") ~= table.concat(later, " ") then fresh[found.name] = found end
    local name, affected = found.name, fresh[found.name] ~= nil
    if found.manifest.side == "client" then
      text.fail("%s is client-only, so a server cannot load it or depend on it; players run it with join --mods", name)
    end
    for needed in pairs(fresh) do
      affected = affected or (found.manifest.depends[needed] or found.manifest.optional[needed]) ~= nil
    end
    local prepared = affected and self.swap:prepare(found, by_name, later)
    all[index] = fresh[name] and prepared or self.running.by_name[name]
    by_name[name] = all[index]
    if fresh[name] then new[#new + 1] = prepared end
  end
  return all, new
end

--- Tries the client halves that have changed. One that raises at once would break every player, so it fails a reload.
--- At start-up it is only a warning, since there is no old version to keep, and a client may have what the server
--- lacks.
---@param self mw.Activation
---@param all mw.Generation[] in load order
---@param new mw.Generation[]
---@return table<string, string[]> warnings by mod
local function preflight(self, all, new)
  local needed, tried = {}, {}
  for _, mod in ipairs(new) do
    local old, files = self.running.by_name[mod.name], mod.snapshot.files
    local changed = not old or old.snapshot.client_hash ~= mod.snapshot.client_hash
    needed[mod.name] = changed and (snapshot.has_main(files, "client") or mod.schema.has_predicted)
  end
  for index = #all, 1, -1 do
    if needed[all[index].name] then
      table.insert(tried, 1, all[index])
      for _, dependency in ipairs(all[index].uses) do
        needed[dependency] = true
      end
    end
  end
  local problem, warnings = self.swap:preflight(tried)
  if problem and (self.running.list[1] or problem:find "^[^/]*/server[./]") then error(problem, 0) end
  if problem then self.outbox:log("warn", nil, "players will not be able to run this: " .. problem, "finding") end
  return warnings
end

--- Remembers the replaced builds for a rollback, and starts the probation.
---@param self mw.Activation
---@param new mw.Generation[]
---@param before table<string, mw.Generation>
---@param how mw.DeployOptions
local function record_deploy(self, new, before, how)
  local fallbacks = {}
  for _, mod in ipairs(new) do
    local old = before[mod.name] and before[mod.name].snapshot
    if how.record then how.record(mod) end
    if not old or old.hash ~= mod.snapshot.hash then
      fallbacks[mod.name] = { snapshot = old, previous = self.sources.previous[mod.name] }
      self.sources.previous[mod.name] = old
      if not how.on_probation then self.probation:dismiss(mod.name) end
    end
  end
  if how.on_probation then self.probation:begin(fallbacks) end
end

--- Tells the players and the other mods of a swap.
---@param self mw.Activation
---@param new mw.Generation[]
---@param before table<string, mw.Generation>
---@param is_inherited boolean the mods know the players already
local function announce(self, new, before, is_inherited)
  local swapped = {}
  for _, mod in ipairs(new) do
    swapped[mod.name] = true
  end
  self.faults:forget()
  self.hello:announce(new, before)
  for _, mod in ipairs(self.running.list) do
    local affected = swapped[mod.name]
    for _, needed in ipairs(mod.uses) do
      affected = affected or swapped[needed]
    end
    if affected then sync.refresh(mod.slot) end
  end
  transaction.settle()
  for _, mod in ipairs(new) do
    if not before[mod.name] and not is_inherited then self.hello:introduce(mod) end
  end
end

--- Commits first if a schema is changing, because that reads the rows on disk, which must then match the world.
---@param self mw.Activation
---@param new mw.Generation[]
local function commit_if_reshaping(self, new)
  for _, mod in ipairs(new) do
    if mod.schema ~= (self.running.by_name[mod.name] or {}).schema then return self.saving:flush_world() end
  end
end

--- Swaps to the new generations, and fills in their reports.
---@param self mw.Activation
---@param all mw.Generation[]
---@param new mw.Generation[]
---@param reports table<string, mw.Deployed> by mod
---@param how mw.DeployOptions
local function swap_to(self, all, new, reports, how)
  local client_warnings = {}
  local ok, problem = self.swap:run(new, {
    dry_run = how.dry_run,
    is_rollback = how.is_rollback,
    inheritance = how.inheritance,
    prepare = function() commit_if_reshaping(self, new) end,
    check = function(batches, is_final)
      if not how.inheritance then client_warnings = preflight(self, all, new) end
      for _, mod in ipairs(is_final and new or {}) do
        local report = reports[mod.name]
        if rows.will_migrate(batches, mod.name) then report.save = self.saves:save_before_migration(mod) end
      end
    end,
    start = function(mod)
      local report = reports[mod.name]
      report.warnings, report.ended_tasks = vms.call(mod.slot, "start"), mod.ended_tasks
      for _, warning in ipairs(client_warnings[mod.name] or {}) do
        table.insert(report.warnings, warning)
      end
      local old = self.running.by_name[mod.name]
      if old and mod.schema ~= old.schema then
        report.renamed = lineage.renames(old.layout.lineage, mod.layout.lineage)
      end
      if mod == new[#new] then self.commands:collect(all, true) end
    end,
  })
  if not ok then error(problem, 0) end
end

--- Puts these snapshots into service together, or raises and changes nothing.
---@param fresh table<string, mw.Snapshot>
---@param how mw.DeployOptions
---@return mw.Deployed[]
function Activation:apply(fresh, how)
  local all, new = plan(self, fresh, how.leaving or {}, how.read or function(name) return self.sources:read(name) end)
  local before, deployed, reports = {}, {}, {}
  for index, mod in ipairs(new) do
    local old = self.running.by_name[mod.name]
    deployed[index] = {
      name = mod.name,
      generation = mod.number,
      hash = mod.snapshot.hash,
      client_changed = not old or old.snapshot.client_hash ~= mod.snapshot.client_hash,
      changes = old and changes.between(old, mod),
    }
    before[mod.name], reports[mod.name] = old, deployed[index]
  end
  swap_to(self, all, new, reports, how)
  if how.dry_run then return deployed end

  for index, mod in ipairs(self.running.list) do
    if how.leaving and how.leaving[mod.name] then table.insert(all, math.min(index, #all + 1), mod) end
  end
  self.running.list = all
  record_deploy(self, new, before, how)
  announce(self, new, before, how.inheritance ~= nil)
  return deployed
end

return Activation
