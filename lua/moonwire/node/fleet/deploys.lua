--- A server's part in the fleet's deploys: trying a build when it is asked to, and otherwise coming to run the fleet's.
---
--- The build that it runs is pinned in its database, so that a restart needs neither the fleet nor the files. A pin
--- that is not the fleet's build stands only while its deploy holds the lease; so a deploy that fails, or whose leader
--- dies, is rolled back by each server for itself.
local crypto = require "moonwire.crypto"
local deploy = require "moonwire.node.server.deploy"
local jobs = require "moonwire.node.server.fleet.jobs"
local link = require "moonwire.node.server.fleet.link"
local member = require "moonwire.node.fleet.member"
local outbox = require "moonwire.node.outbox"
local probation = require "moonwire.node.server.probation"
local records = require "moonwire.node.server.fleet.records"
local rules = require "moonwire.node.fleet.rules"
local running = require "moonwire.node.mods.running"
local snapshot = require "moonwire.node.mods.snapshot"
local sources = require "moonwire.node.server.sources"
local text = require "moonwire.shared.text"

local CHUNK_BYTES = 128 * 1024

local deploys = {}

---@class mw.Build
---@field id string of the deploy
---@field mod string
---@field hash string
---@field size integer

local pinned_by = {} ---@type table<string, string> the id of each mod's pin
local busy = {} ---@type table<string, true> by mod
local trials = {} ---@type table<string, {id: string, state: string, problem: string?}> each mod's last
local refused = {} ---@type table<string, {id: string, problem: string}> what each mod could not be brought to

---@param found mw.Snapshot
---@return mw.Build
function deploys.upload(found)
  local whole = snapshot.whole(found)
  for at = 1, #whole, CHUNK_BYTES do
    link.put("mods", ("%s.%d"):format(found.hash, at // CHUNK_BYTES), whole:sub(at, at + CHUNK_BYTES - 1))
  end
  return { id = text.hex(crypto.random():sub(1, 8)), mod = found.name, hash = found.hash, size = #whole }
end

---@param build mw.Build
---@return mw.Snapshot
local function download(build)
  for _, found in pairs { running.find(build.mod).snapshot, deploy.previous[build.mod] } do
    if found.hash == build.hash then return found end
  end
  local parts = {}
  for number = 0, (math.min(build.size, snapshot.MAX_BYTES) - 1) // CHUNK_BYTES do
    parts[#parts + 1] = select(2, link.get("mods", ("%s.%d"):format(build.hash, number))) or ""
  end
  local whole = table.concat(parts)
  if crypto.hash(whole) ~= build.hash then
    text.fail("the fleet's copy of build %s is damaged", build.hash:sub(1, 8))
  end
  return snapshot.unpack(build.mod, whole, true)
end

---@param name string
---@param id string?
---@param found mw.Snapshot?
local function pin(name, id, found)
  pinned_by[name], sources.pinned[name] = id, id and found
  records.put("pin", name, id and { id = id, whole = snapshot.whole(assert(found)) })
end

--- Raises if it does not load, or fails its probation.
---@param name string
---@param id string?
---@param found mw.Snapshot
---@param on_probation boolean
local function install(name, id, found, on_probation)
  local old_id, old = pinned_by[name], running.find(name).snapshot
  probation.failures[name] = nil
  if old.hash ~= found.hash then deploy.install(found, on_probation) end
  if not old_id then records.put("unpinned", name, { whole = snapshot.whole(old) }) end
  pin(name, id, found)
  jobs.try(member.announce)
  if old.hash == found.hash or not on_probation then return end
  jobs.wait_for(function() return not probation.seconds_left(name) end, math.huge)
  local now = running.find(name).snapshot
  if now.hash ~= found.hash then pin(name, old_id, old) end
  jobs.try(member.announce)
  if probation.failures[name] then text.fail("it failed probation, lastly with %s", probation.failures[name]) end
  if now.hash ~= found.hash then error("it was replaced during its probation", 0) end
end

---@param name string
---@param work function
---@return boolean ok
---@return mw.Failure? problem
local function alone(name, work)
  jobs.wait_for(function() return not busy[name] end, math.huge)
  busy[name] = true
  local ok, problem = jobs.try(work)
  busy[name] = nil
  return ok, problem
end

---@param name string
local function converge(name)
  local lease = member.unpack(select(2, link.get("servers", "lease")))
  if lease and lease.mod == name then return end
  rules.read() -- a deploy writes its build before it gives up its lease
  local build, trial = rules.builds[name], trials[name]
  local id = build and build.id
  if pinned_by[name] == id then return end
  local is_undoing = trial and trial.id == pinned_by[name]
  local found = build and download(build) or snapshot.unpack(name, records.all("unpinned")[name].whole, true)
  local ok, problem = pcall(install, name, id, found, not is_undoing and build ~= nil)
  if ok then return end
  refused[name] = { id = id or "", problem = tostring(problem) }
  outbox.log("error", name, "this server cannot run the fleet's build, and keeps its own: " .. refused[name].problem)
end

---@param name string
---@return boolean
local function is_astray(name)
  local id = (rules.builds[name] or {}).id
  return running.by_name[name] and pinned_by[name] ~= id and (refused[name] or {}).id ~= (id or "")
end

function rules.on_read()
  for _, name in ipairs(text.sorted_keys(running.by_name)) do
    if is_astray(name) and not busy[name] then alone(name, function() converge(name) end) end
  end
end

--- Asked again and again, until the state is "passed" or "failed".
---@param build mw.Build
---@return table trial
function link.answers.try(build)
  local name = running.find(build.mod).name
  if trials[name] and trials[name].id == build.id then return trials[name] end
  local trial = { id = build.id, state = "trying" }
  trials[name], refused[name] = trial, nil
  jobs.start(function()
    local ok, problem = alone(name, function() install(name, build.id, download(build), true) end)
    trial.state, trial.problem = ok and "passed" or "failed", problem and problem.text
  end)
  return trial
end

--- Likewise, after a deploy that failed.
---@param build mw.Build
---@return table outcome
function link.answers.undo(build)
  local name = running.find(build.mod).name
  if busy[name] then return { state = "trying" } end
  if pinned_by[name] ~= build.id then return { state = "passed" } end
  if refused[name] then return { state = "failed", problem = refused[name].problem } end
  if (rules.builds[name] or {}).id == build.id then return { state = "failed", problem = "it is the fleet's build" } end
  jobs.start(function()
    alone(name, function() converge(name) end)
  end)
  return { state = "trying" }
end

function deploys.start()
  for name, record in pairs(records.all "pin") do
    pinned_by[name], sources.pinned[name] = record.id, snapshot.unpack(name, record.whole, true)
  end
end

return deploys
