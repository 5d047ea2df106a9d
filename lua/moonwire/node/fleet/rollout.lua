--- `ctl fleet reload`, which makes this server the leader of a deploy to the whole fleet. One server tries the build
--- first, and then all the others; if it fails on any, all are rolled back.
local builds = require "moonwire.node.fleet.builds"
local columns = require "moonwire.shared.columns"
local copy = require "moonwire.node.base.copy"
local envelope = require "moonwire.node.fleet.envelope"
local failure = require "moonwire.node.server.fleet.failure"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"

local ASK_EVERY_S, SILENCE_S, RENEW_EVERY_S = 0.25, 10, 3

---@class mw.Outcome
---@field name string
---@field state "untouched"|"trying"|"passed"|"failed"|"down"|"rolled back"|"stuck"
---@field problem string?

---@class mw.Rollout
---@field assets mw.Assets
---@field blobs mw.Blobs
---@field jobs mw.Jobs
---@field link mw.NatsLink
---@field outbox mw.Outbox
---@field sources mw.Sources
---@field rules mw.FleetRules
---@field deploys mw.FleetDeploys
local Rollout = {}
Rollout.__index = Rollout

---@param server mw.Server
---@param rules mw.FleetRules
---@param deploys mw.FleetDeploys
---@return mw.Rollout
function Rollout.new(server, rules, deploys)
  return setmetatable({
    assets = server.assets,
    blobs = server.blobs,
    jobs = server.jobs,
    link = server.link,
    outbox = server.outbox,
    sources = server.sources,
    rules = rules,
    deploys = deploys,
  }, Rollout)
end

---@param self mw.Rollout
---@param name string a server, which may be this one
---@param question "try"|"undo"
---@param build mw.Build
---@return {state: string, problem: string?}
local function ask(self, name, question, build)
  if name ~= self.link.name then return self.link:ask(name, question, build) end
  return question == "try" and self.deploys:answer_try(build) or self.deploys:answer_undo(build)
end

--- Repeats a question until the answer is final, or the server is down.
---@param self mw.Rollout
---@param name string
---@param question "try"|"undo"
---@param build mw.Build
---@return "passed"|"failed"|"down" state
---@return string? problem
local function ask_until_final(self, name, question, build)
  local heard_at = time.realtime()
  while true do
    local ok, answer = failure.catch(ask, self, name, question, build)
    if ok and answer.state ~= "trying" then return answer.state, answer.problem end
    if not ok and answer.reason == "error" then return "failed", answer.text end
    if ok then heard_at = time.realtime() end
    if not ok and (answer.reason == "absent" or time.realtime() > heard_at + SILENCE_S) then
      return "down", answer.text
    end
    self.jobs:sleep(ASK_EVERY_S)
  end
end

--- Runs some work for each server, all at the same time, and waits for it.
---@param self mw.Rollout
---@param outcomes mw.Outcome[]
---@param work fun(outcome: mw.Outcome)
local function for_each(self, outcomes, work)
  local left = #outcomes
  for _, outcome in ipairs(outcomes) do
    self.jobs:start(function()
      failure.catch(work, outcome)
      left = left - 1
    end)
  end
  self.jobs:wait_for(function() return left == 0 end, math.huge)
end

--- Takes the lease that allows one deploy at a time, and renews it until it is closed. It expires if this server dies.
---@param self mw.Rollout
---@param mod string
---@return {close: fun(), is_lost: boolean?}
local function take_lease(self, mod)
  local revision, other = self.link:get("servers", "lease")
  if other then
    text.fail("%s is deploying %s; wait for that to end", envelope.unpack(other).by, envelope.unpack(other).mod)
  end
  local value = envelope.pack { mod = mod, by = self.link.name }
  revision = self.link:put("servers", "lease", value, revision)
  local lease, is_wanted, is_held = {}, true, true
  self.jobs:start(function()
    while is_held do
      local is_over = self.jobs:wait_for(function() return not is_wanted end, RENEW_EVERY_S)
      local ok, result =
        failure.catch(self.link.put, self.link, "servers", "lease", not is_over and value or nil, revision)
      revision, is_held, lease.is_lost = result, ok and not is_over, not ok
    end
  end)
  function lease.close()
    is_wanted = false
    self.jobs:wait_for(function() return not is_held end, math.huge)
  end
  return lease
end

---@param self mw.Rollout
---@param build mw.Build
---@param outcomes mw.Outcome[] the first is tried alone
---@param lease {is_lost: boolean?}
local function roll_out(self, build, outcomes, lease)
  for _, wave in ipairs { { outcomes[1] }, { table.unpack(outcomes, 2) } } do
    for_each(self, wave, function(outcome)
      outcome.state, outcome.problem = ask_until_final(self, outcome.name, "try", build)
    end)
    for _, outcome in ipairs(wave) do
      if outcome.state == "failed" or outcomes[1].state ~= "passed" then text.fail("it failed on %s", outcome.name) end
    end
    if lease.is_lost then error("the fleet was out of reach for too long", 0) end
  end
  self.link:put("rules", "mod." .. build.mod, envelope.pack(build))
end

---@param self mw.Rollout
---@param build mw.Build which has become the fleet's
---@param lease {is_lost: boolean?}
local function remove_old_builds(self, build, lease)
  self.rules:read()
  local current = copy(self.rules.builds)
  current[build.mod] = build
  builds.remove_unused(self.link, build.mod, current, lease)
end

---@param self mw.Rollout
---@param build mw.Build
---@param outcomes mw.Outcome[]
local function roll_back(self, build, outcomes)
  for_each(self, outcomes, function(outcome)
    if outcome.state ~= "passed" then return end
    local state, problem = ask_until_final(self, outcome.name, "undo", build)
    outcome.state = state == "passed" and "rolled back" or state == "down" and "down" or "stuck"
    outcome.problem = problem
  end)
end

--- Deploys a mod's files from this server. It must be called from a job.
---@param name string
---@return mw.Answer
function Rollout:run(name)
  local _ <close> = self.assets:hold()
  local found, outcomes = self.sources:from_files(name), {}
  for _, server in ipairs(self.link:servers(true)) do
    local place = server.name == self.link.name and 1 or #outcomes + 1
    if server.mods[name] then table.insert(outcomes, place, { name = server.name, state = "untouched" }) end
  end
  if not outcomes[1] then text.fail("no server of the fleet runs %s", name) end
  local lease = take_lease(self, name)
  local is_stored, build = failure.catch(builds.upload, self.link, self.blobs, found)
  if not is_stored then
    lease.close()
    error(build, 0)
  end
  local ok, problem = failure.catch(roll_out, self, build, outcomes, lease)
  if ok then failure.catch(remove_old_builds, self, build, lease) end -- or else the next deploy removes them
  lease.close()
  -- The build may have been written although the answer to that was lost.
  ok = ok or failure.catch(self.rules.read, self.rules) and (self.rules.builds[name] or {}).id == build.id
  if not ok then roll_back(self, build, outcomes) end

  local head = ok and "deployed %s to the fleet: build %s" or "%s was not deployed, build %s: %s"
  head = head:format(name, build.hash:sub(1, 8), problem and problem.text)
  self.outbox:log(ok and "info" or "error", nil, head)
  local rows = {}
  for index, outcome in ipairs(outcomes) do
    local remark = outcome.state == "down" and "it takes the fleet's build when it is back" or outcome.problem
    rows[index] = { "  " .. outcome.name, outcome.state .. (remark and ": " .. remark:match "[^\n]*" or "") }
  end
  local data = { mod = name, hash = build.hash, servers = outcomes, error = not ok and head or nil }
  return { ok = ok, text = head .. "\n" .. columns(rows), data = data }
end

return Rollout
