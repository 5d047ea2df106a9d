--- A server's part in the fleet's deploys: it tries a build when it is asked to, and otherwise converges on the
--- fleet's.
---
--- The build that a server runs is pinned in its database, so that a restart needs neither the fleet nor the files. A
--- pin that is not the fleet's build holds only while its deploy has the lease. So if a deploy fails, or its leader
--- dies, each server rolls back by itself.
local builds = require "moonwire.node.fleet.builds"
local envelope = require "moonwire.node.fleet.envelope"
local failure = require "moonwire.node.server.fleet.failure"
local records = require "moonwire.node.server.fleet.records"
local text = require "moonwire.text"

--- Stands for the deploy's id in the pin of a build that has lost assets. No deploy has it, so the server converges.
local INCOMPLETE = "incomplete"

---@class mw.FleetDeploys
---@field assets mw.Assets
---@field blobs mw.Blobs
---@field deploy mw.Deploy
---@field jobs mw.Jobs
---@field link mw.NatsLink
---@field outbox mw.Outbox
---@field probation mw.Probation
---@field running mw.Running
---@field saved_builds mw.SavedBuilds
---@field sources mw.Sources
---@field rules mw.FleetRules
---@field pinned_by table<string, string> by mod: the id of the deploy that pinned it
---@field busy table<string, true> the mods that are being changed
---@field trials table<string, {id: string, state: string, problem: string?}> by mod: its last trial of a build
---@field refused table<string, {id: string, problem: string}> by mod: the fleet's build that it could not switch to
local FleetDeploys = {}
FleetDeploys.__index = FleetDeploys

---@param server mw.Server
---@param rules mw.FleetRules
---@return mw.FleetDeploys
function FleetDeploys.new(server, rules)
  return setmetatable({
    assets = server.assets,
    blobs = server.blobs,
    deploy = server.deploy,
    jobs = server.jobs,
    link = server.link,
    outbox = server.outbox,
    probation = server.probation,
    running = server.running,
    saved_builds = server.saved_builds,
    sources = server.sources,
    rules = rules,
    pinned_by = {},
    busy = {},
    trials = {},
    refused = {},
  }, FleetDeploys)
end

---@param self mw.FleetDeploys
---@param found mw.Snapshot
---@return string? path
local function find_lost_asset(self, found)
  for _, path in ipairs(text.sorted_keys(found.assets)) do
    if not found.assets[path].data and not self.blobs.by_hash[found.assets[path].hash] then return path end
  end
end

--- Gets a build from the fleet, unless this server has it already.
---@param self mw.FleetDeploys
---@param build mw.Build
---@return mw.Snapshot
local function download(self, build)
  for _, found in pairs { self.running:find(build.mod).snapshot, self.sources.previous[build.mod] } do
    if found.hash == build.hash and not find_lost_asset(self, found) then return found end
  end
  return builds.download(self.link, self.blobs, build)
end

---@param self mw.FleetDeploys
---@param name string
---@param id string?
---@param found mw.Snapshot?
local function pin(self, name, id, found)
  self.pinned_by[name], self.sources.pinned[name] = id, id and found
  local packed = self.saved_builds:pack("pin " .. name, id and found)
  records.put("pin", name, id and { id = id, whole = packed })
  if id then return end
  self.saved_builds:pack("unpinned " .. name, nil)
  records.put("unpinned", name, nil)
end

--- Switches a mod to a build and pins it. Raises if the build does not load, or fails its probation.
---@param self mw.FleetDeploys
---@param name string
---@param id string?
---@param found mw.Snapshot
---@param on_probation boolean
local function install(self, name, id, found, on_probation)
  local old_id, old = self.pinned_by[name], self.running:find(name).snapshot
  self.probation.failures[name] = nil
  if old.hash ~= found.hash then self.deploy:install(found, on_probation) end
  if not old_id then
    self.sources.unpinned[name] = old
    records.put("unpinned", name, { whole = self.saved_builds:pack("unpinned " .. name, old) })
  end
  pin(self, name, id, found)
  failure.catch(self.link.announce, self.link)
  if old.hash == found.hash or not on_probation then return end
  self.jobs:wait_for(function() return not self.probation:seconds_left(name) end, math.huge)
  local now = self.running:find(name).snapshot
  if now.hash ~= found.hash then pin(self, name, old_id, old) end
  failure.catch(self.link.announce, self.link)
  if self.probation.failures[name] then
    text.fail("it failed probation, lastly with %s", self.probation.failures[name])
  end
  if now.hash ~= found.hash then error("it was replaced during its probation", 0) end
end

--- Runs some work on a mod once no other is running on it.
---@param self mw.FleetDeploys
---@param name string
---@param work function
---@return boolean ok
---@return mw.Failure? problem
local function exclusively(self, name, work)
  self.jobs:wait_for(function() return not self.busy[name] end, math.huge)
  local _ <close> = self.assets:hold()
  self.busy[name] = true
  local ok, problem = failure.catch(work)
  self.busy[name] = nil
  return ok, problem
end

--- Switches a mod to the fleet's build, or back to its own if the fleet has none, unless a deploy of it is under way.
---@param self mw.FleetDeploys
---@param name string
local function converge(self, name)
  local lease = envelope.unpack(select(2, self.link:get("servers", "lease")))
  if lease and lease.mod == name then return end
  self.rules:read() -- a deploy writes its build before it gives up its lease
  local build, trial = self.rules.builds[name], self.trials[name]
  local id = build and build.id
  if self.pinned_by[name] == id then return end
  local is_undoing = trial and trial.id == self.pinned_by[name]
  local found = build and download(self, build) or self.sources.unpinned[name] or self.sources:from_files(name)
  local ok, problem = pcall(install, self, name, id, found, not is_undoing and build ~= nil)
  if ok then return end
  self.refused[name] = { id = id or "", problem = tostring(problem) }
  local message = "this server cannot run the fleet's build, and keeps its own: "
  self.outbox:log("error", name, message .. self.refused[name].problem)
end

--- Whether a mod should switch to the fleet's build, and has not already failed to.
---@param self mw.FleetDeploys
---@param name string
---@return boolean
local function is_behind(self, name)
  local id = (self.rules.builds[name] or {}).id
  return self.running.by_name[name] and self.pinned_by[name] ~= id and (self.refused[name] or {}).id ~= (id or "")
end

function FleetDeploys:converge_all()
  for _, name in ipairs(text.sorted_keys(self.running.by_name)) do
    if is_behind(self, name) and not self.busy[name] then
      exclusively(self, name, function() converge(self, name) end)
    end
  end
end

--- Answers a leader that wants a build tried. The leader repeats the question until the state is "passed" or "failed".
---@param build mw.Build
---@return table trial
function FleetDeploys:answer_try(build)
  local name = self.running:find(build.mod).name
  if self.trials[name] and self.trials[name].id == build.id then return self.trials[name] end
  local trial = { id = build.id, state = "trying" }
  self.trials[name], self.refused[name] = trial, nil
  local function try() install(self, name, build.id, download(self, build), true) end
  self.jobs:start(function()
    local ok, problem = exclusively(self, name, try)
    trial.state, trial.problem = ok and "passed" or "failed", problem and problem.text
  end)
  return trial
end

--- Answers a leader whose deploy has failed. It repeats this question too.
---@param build mw.Build
---@return table outcome
function FleetDeploys:answer_undo(build)
  local name = self.running:find(build.mod).name
  if self.busy[name] then return { state = "trying" } end
  if self.pinned_by[name] ~= build.id then return { state = "passed" } end
  if self.refused[name] then return { state = "failed", problem = self.refused[name].problem } end
  if (self.rules.builds[name] or {}).id == build.id then
    return { state = "failed", problem = "it is the fleet's build" }
  end
  self.jobs:start(function()
    exclusively(self, name, function() converge(self, name) end)
  end)
  return { state = "trying" }
end

--- Unpacks a build from the database. If the server went down before it had copied an asset there, and the store has
--- lost it too, the mod's own files are read, since they often have it. Failing that, the build is left without it.
---@param self mw.FleetDeploys
---@param name string
---@param packed string
---@return mw.Snapshot
local function unpack_record(self, name, packed)
  local has_read_files = false
  return self.saved_builds:unpack(name, packed, function(hash, size)
    if not has_read_files then pcall(self.sources.from_files, self.sources, name) end
    has_read_files = true
    return self.blobs:find(hash) or { hash = hash, size = size, path = ("%s/%s"):format(self.blobs.dir, hash) }
  end)
end

--- Loads the pins from the database, before the mods are loaded. A build that has lost an asset runs all the same,
--- because the mod's files may hold a build that the fleet rejected.
function FleetDeploys:start()
  local unpinned = records.all "unpinned"
  for name, record in pairs(records.all "pin") do
    local found = unpack_record(self, name, record.whole)
    local lost = find_lost_asset(self, found)
    self.pinned_by[name], self.sources.pinned[name] = lost and INCOMPLETE or record.id, found
    self.sources.unpinned[name] = unpinned[name] and unpack_record(self, name, unpinned[name].whole)
    local message = "its copy of %s is missing, so players cannot download the mod until that is fetched from the fleet"
    if lost then self.outbox:log("error", name, message:format(lost)) end
  end
end

return FleetDeploys
