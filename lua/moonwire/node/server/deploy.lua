--- Loads, reloads and rolls back a server's mods, and logs the outcome. Each deploy either succeeds whole, or raises
--- and changes nothing.
local describe_deploy = require "moonwire.node.server.describe_deploy"
local fs = require "moonwire.sys.fs"
local text = require "moonwire.text"

local ACTIONS = { loaded = "load", reloaded = "reload", ["rolled back"] = "rollback" }

---@class mw.Deploy
---@field activation mw.Activation
---@field deploy_log mw.DeployLog
---@field outbox mw.Outbox
---@field overrides mw.ModOverrides
---@field probation mw.Probation
---@field recorder mw.Recorder
---@field renames mw.Renames
---@field running mw.Running
---@field script_errors mw.ScriptErrors
---@field sources mw.Sources
local Deploy = {}
Deploy.__index = Deploy

---@param server mw.Server
---@return mw.Deploy
function Deploy.new(server)
  return setmetatable({
    activation = server.activation,
    deploy_log = server.deploy_log,
    outbox = server.outbox,
    overrides = server.overrides,
    probation = server.probation,
    recorder = server.recorder,
    renames = server.renames,
    running = server.running,
    script_errors = server.script_errors,
    sources = server.sources,
  }, Deploy)
end

--- Adds a deploy that has been made to the history.
---@param self mw.Deploy
---@param action string
---@param deployed mw.Deployed[]
local function add_to_history(self, action, deployed)
  local mods, trial = {}, nil
  for index, mod in ipairs(deployed) do
    local own = self.probation.trials[mod.name]
    mods[index], trial = { name = mod.name, build = mod.hash }, trial or own and not own.entry and own
  end
  if not mods[1] then return end
  local entry = self.deploy_log:add(action, mods, trial and "on probation" or "done")
  if trial then trial.entry = entry end
end

---@param builds table<string, mw.Snapshot>
---@param names string[]? that were asked for, whether or not they could be read
---@return {name: string, build: string?}[]
local function list_builds(builds, names)
  local mods = {}
  for index, name in ipairs(names or text.sorted_keys(builds)) do
    mods[index] = { name = text.cut(name, 100), build = builds[name] and builds[name].hash }
  end
  return mods
end

--- Runs a deploy and logs how it went.
---@param self mw.Deploy
---@param how mw.DeployOptions
---@param gather fun(): table<string, mw.Snapshot> reads the new builds; it may raise
---@param names string[]? the mods that it reads
---@return mw.Deployed[]
local function run(self, how, gather, names)
  local is_live = how.verb ~= "loaded" or how.on_probation
  local fresh = {}
  local ok, result = pcall(function()
    fresh = gather()
    return self.activation:apply(fresh, how)
  end)
  if not ok and is_live and not how.dry_run then
    local outcome = how.verb == "loaded" and "nothing has changed"
      or ("the %s version keeps running"):format(how.is_rollback and "newer" or "old")
    self.outbox:log("error", nil, ("not %s; %s:\n%s"):format(how.verb, outcome, result))
    self.script_errors:add_failed_deploy(tostring(result), "a failed " .. ACTIONS[how.verb], fresh)
    self.deploy_log:add(ACTIONS[how.verb], list_builds(fresh, names), "refused", tostring(result))
  end
  if not ok then error(result, 0) end
  if not how.dry_run then
    self.recorder:begin_anew()
    add_to_history(self, is_live and ACTIONS[how.verb] or "start", result)
  end
  for _, deployed in ipairs(how.dry_run and {} or result) do
    self.outbox:log("info", nil, (describe_deploy(how.verb, deployed):gsub("\n  ", "; ")), is_live and "shown" or nil)
    for _, warning in ipairs(deployed.warnings) do
      self.outbox:log("warn", deployed.name, warning, "finding")
    end
  end
  return result
end

--- Loads mods without a probation.
---@param names string[]
---@param skips_client_only boolean?
---@param read (fun(name: string): mw.Snapshot)?
function Deploy:load(names, skips_client_only, read)
  read = read or function(name) return self.sources:read(name) end
  run(self, { verb = "loaded", read = read }, function()
    local fresh = {}
    for _, name in ipairs(names) do
      local found = read(name)
      fresh[name] = not (skips_client_only and found.manifest.side == "client") and found or nil
    end
    return fresh
  end)
end

--- Loads the mods at start-up, and warns of saved data that none of them uses.
---@param configured string[] none for every mod in the folder that is not client-only
---@param has_player boolean? the process has a player, so a client-only mod that is named is meant for them
function Deploy:start(configured, has_player)
  local names = self.overrides:resume(configured)
  self:load(names, has_player or not configured[1], function(name) return self.overrides:read(name) end)
  for _, name in ipairs(self.renames:unused(self.running.by_name)) do
    local advice = 'A mod with was = "%s" in its manifest takes it over, and "ctl purge %s" erases it'
    self.outbox:log("warn", nil, ("the saved data of %s lies unused. %s"):format(name, advice:format(name, name)))
  end
  for _, mod in ipairs(self.running.list) do
    local hidden = table.concat(self.renames:hidden(mod), ", ")
    local message =
      'the schema no longer has %s, whose saved data lies unused. was(…) takes it over, and "%s" erases it'
    if hidden ~= "" then self.outbox:log("warn", mod.name, message:format(hidden, "ctl purge " .. mod.name)) end
  end
end

--- Starts the builds that the game's last host ran, from its state. As at a rollback, a function in a kept table is
--- dropped and does not refuse them, since there is no old version to keep.
---@param builds table<string, mw.Snapshot>
---@param inheritance mw.Inheritance
function Deploy:inherit(builds, inheritance)
  local function refuse(name) text.fail("the host sent no build of %s", name) end
  run(
    self,
    { verb = "loaded", is_rollback = true, inheritance = inheritance, read = refuse },
    function() return builds end
  )
end

--- Returns the options for a reload. A mod that merely restarts, because an optional dependency came or went, keeps its
--- build, and so any rollback of it stays on record.
---@param self mw.Deploy
---@param dry_run boolean?
---@return mw.DeployOptions
local function reloading(self, dry_run)
  local function record(mod)
    local is_from_source = self.sources.pinned[mod.name] or mod.snapshot.hash == self.sources.last_read[mod.name]
    if is_from_source then self.overrides:record_build(mod.name) end
  end
  return { verb = "reloaded", dry_run = dry_run, on_probation = true, record = record }
end

---@param self mw.Deploy
---@return mw.DeployOptions
local function rolling_back(self)
  local function record(mod)
    if not self.sources.pinned[mod.name] then self.overrides:record_build(mod.name, mod.snapshot) end
  end
  return { verb = "rolled back", is_rollback = true, record = record }
end

---@param self mw.Deploy
---@param names string[]
---@param how mw.DeployOptions
---@return mw.Deployed[]
local function from_disk(self, names, how)
  return run(self, how, function()
    local fresh = {}
    for _, name in ipairs(names) do
      fresh[name] = how.dry_run and self.sources:peek(name) or self.sources:read(name)
    end
    return fresh
  end, names)
end

--- Adds mods to a running server.
---@param names string[]
---@param dry_run boolean?
---@return mw.Deployed[]
function Deploy:add(names, dry_run)
  for _, name in ipairs(names) do
    if self.running.by_name[name] then text.fail('%s is running already; "reload %s" reads it again', name, name) end
  end
  local function record(mod)
    if mod.number == 1 then self.overrides:record_loaded(mod.name) end
  end
  return from_disk(self, names, { verb = "loaded", dry_run = dry_run, on_probation = true, record = record })
end

---@param self mw.Deploy
---@param name string
local function refuse_pinned(self, name)
  if not self.sources.pinned[self.running:find(name).name] then return end
  text.fail('%s runs the fleet\'s build; "fleet reload %s" deploys the files here to all', name, name)
end

---@param names string[] none for all
---@param dry_run boolean?
---@return mw.Deployed[]
function Deploy:reload(names, dry_run)
  for _, name in ipairs(names) do
    if not self.running.by_name[name] and fs.list(self.sources:root(name)) then
      text.fail('%s is not running; "load %s" adds it', name, name)
    end
    refuse_pinned(self, name)
  end
  names = self.running:named_or_all(names)
  return from_disk(self, names, reloading(self, dry_run))
end

--- Lists the mods to reload when the config file is read again, which must not undo a rollback.
---@return string[]? names nil for all
function Deploy:not_rolled_back()
  local names, is_all = {}, true
  for _, mod in ipairs(self.running.list) do
    local stays = self.overrides:stays_rolled_back(mod.name) ~= nil
    if not stays and not self.sources.pinned[mod.name] then names[#names + 1] = mod.name end
    is_all = is_all and not stays
  end
  return not is_all and names or nil
end

---@param name string
---@return mw.Deployed[]
function Deploy:rollback(name)
  refuse_pinned(self, name)
  local previous = self.sources.previous[self.running:find(name).name]
    or text.fail("%s has no earlier version to go back to", name)
  return run(self, rolling_back(self), function() return { [name] = previous } end)
end

--- Records a reload that its specs or its rehearsal have stopped.
---@param names string[] none for all
---@param problem string
function Deploy:record_refusal(names, problem)
  local mods = list_builds({}, self.running:named_or_all(names))
  self.deploy_log:add(self.running.by_name[mods[1] and mods[1].name] and "reload" or "load", mods, "refused", problem)
end

--- Switches a mod to a build from the fleet.
---@param found mw.Snapshot
---@param is_new boolean if not, this is a rollback to that build
function Deploy:install(found, is_new)
  local how = reloading(self)
  if not is_new then
    how.verb, how.is_rollback, how.on_probation = "rolled back", true, false
  end
  self.deploy_log:on_behalf_of("the fleet", run, self, how, function() return { [found.name] = found } end)
end

--- Rolls mods back after a failed probation. The failed version is forgotten, so that no rollback leads to it. If the
--- version that comes back had not finished its own probation, that starts again.
---@param fallbacks table<string, mw.Fallback>
---@return string[] added the mods that had no earlier version, which the caller must unload
function Deploy:revert(fallbacks)
  local fresh, added = {}, {}
  for name, fallback in pairs(fallbacks) do
    fresh[name], added[#added + 1] = fallback.snapshot, not fallback.snapshot and name or nil
  end
  self.deploy_log:on_behalf_of("probation", run, self, rolling_back(self), function() return fresh end)
  local unproven = {}
  for name, fallback in pairs(fallbacks) do
    self.sources.previous[name], unproven[name] = fallback.previous, fallback.proven
  end
  self.probation:begin(unproven)
  return added
end

--- Restarts the mods that use these as optional dependencies, without them.
---@param leaving table<string, true>
function Deploy:restart_without(leaving)
  run(self, { verb = "reloaded", leaving = leaving }, function() return {} end)
end

return Deploy
