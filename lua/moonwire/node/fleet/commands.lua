--- `ctl fleet status`, and `ctl fleet reload`, which makes this server the leader of a deploy.
local columns = require "moonwire.shared.columns"
local deploys = require "moonwire.node.fleet.deploys"
local jobs = require "moonwire.node.server.fleet.jobs"
local link = require "moonwire.node.server.fleet.link"
local member = require "moonwire.node.fleet.member"
local outbox = require "moonwire.node.outbox"
local overview = require "moonwire.node.server.overview"
local rules = require "moonwire.node.fleet.rules"
local sources = require "moonwire.node.server.sources"
local text = require "moonwire.shared.text"
local time = require "moonwire.sys.time"

local ASK_EVERY_S, SILENCE_S, RENEW_EVERY_S = 0.25, 10, 3

local commands, last_number = {}, 0

function commands.status()
  local servers, rows = link.servers(true), { { "NAME", "ADDRESS", "KEY", "PLAYERS", "TICK", "MODS" } }
  rules.read()
  for index, server in ipairs(servers) do
    local mods = text.sorted_keys(server.mods)
    for place, name in ipairs(mods) do
      local is_astray = rules.builds[name] and rules.builds[name].hash ~= server.mods[name]
      mods[place] = ("%s=%s%s"):format(name, server.mods[name]:sub(1, 8), is_astray and "(not the fleet's)" or "")
    end
    local name, load =
      server.name .. (server.key == overview.facts.key and " *" or ""), server.players .. "/" .. server.max_players
    rows[index + 1] =
      { name, server.address, server.key:sub(1, 8), load, server.tick_ms .. " ms", table.concat(mods, " ") }
  end
  local builds = {}
  for name, build in pairs(rules.builds) do
    builds[#builds + 1] = { mod = name, hash = build.hash }
  end
  table.sort(builds, function(a, b) return a.mod < b.mod end)
  return true, columns(rows), { name = link.name, servers = servers, builds = builds }
end

---@class mw.Outcome
---@field name string
---@field state "untouched"|"trying"|"passed"|"failed"|"down"|"rolled back"|"stuck"
---@field problem string?

--- Asks until the answer is final.
---@param name string
---@param question string
---@param build mw.Build
---@return "passed"|"failed"|"down" state
---@return string? problem
local function pursue(name, question, build)
  local heard_at = time.realtime()
  while true do
    local ok, answer = jobs.try(link.ask, name, question, build)
    if ok and answer.state ~= "trying" then return answer.state, answer.problem end
    if not ok and answer.reason == "error" then return "failed", answer.text end
    if ok then heard_at = time.realtime() end
    if not ok and (answer.reason == "absent" or time.realtime() > heard_at + SILENCE_S) then
      return "down", answer.text
    end
    jobs.sleep(ASK_EVERY_S)
  end
end

--- All at once.
---@param outcomes mw.Outcome[]
---@param work fun(outcome: mw.Outcome)
local function for_each(outcomes, work)
  local left = #outcomes
  for _, outcome in ipairs(outcomes) do
    jobs.start(function()
      jobs.try(work, outcome)
      left = left - 1
    end)
  end
  jobs.wait_for(function() return left == 0 end, math.huge)
end

--- One deploy at a time. The lease expires with its bucket's other values, unless it is renewed.
---@param build mw.Build
---@return {close: fun(), is_lost: boolean?}
local function take_lease(build)
  local revision, other = link.get("servers", "lease")
  if other then
    text.fail("%s is deploying %s; wait for that to end", member.unpack(other).by, member.unpack(other).mod)
  end
  local value = member.pack { mod = build.mod, by = link.name }
  revision = link.put("servers", "lease", value, revision)
  local lease, is_wanted, is_held = {}, true, true
  jobs.start(function()
    while is_held do
      local is_over = jobs.wait_for(function() return not is_wanted end, RENEW_EVERY_S)
      local ok, result = jobs.try(link.put, "servers", "lease", not is_over and value or nil, revision)
      revision, is_held, lease.is_lost = result, ok and not is_over, not ok
    end
  end)
  function lease.close()
    is_wanted = false
    jobs.wait_for(function() return not is_held end, math.huge)
  end
  return lease
end

---@param build mw.Build
---@param outcomes mw.Outcome[] the first is tried alone
---@param lease {is_lost: boolean?}
local function roll_out(build, outcomes, lease)
  for _, wave in ipairs { { outcomes[1] }, { table.unpack(outcomes, 2) } } do
    for_each(wave, function(outcome)
      outcome.state, outcome.problem = pursue(outcome.name, "try", build)
    end)
    for _, outcome in ipairs(wave) do
      if outcome.state == "failed" or outcomes[1].state ~= "passed" then text.fail("it failed on %s", outcome.name) end
    end
    if lease.is_lost then error("the fleet was out of reach for too long", 0) end
  end
  link.put("rules", "mod." .. build.mod, member.pack(build))
end

---@param build mw.Build
---@param outcomes mw.Outcome[]
local function roll_back(build, outcomes)
  for_each(outcomes, function(outcome)
    if outcome.state ~= "passed" then return end
    local state, problem = pursue(outcome.name, "undo", build)
    outcome.state, outcome.problem =
      state == "passed" and "rolled back" or state == "down" and "down" or "stuck", problem
  end)
end

---@param name string
function commands.reload(name)
  local found, outcomes = sources.from_files(name), {}
  for _, server in ipairs(link.servers(true)) do
    local place = server.name == link.name and 1 or #outcomes + 1
    if server.mods[name] then table.insert(outcomes, place, { name = server.name, state = "untouched" }) end
  end
  if not outcomes[1] then text.fail("no server of the fleet runs %s", name) end
  local build = deploys.upload(found)
  local lease = take_lease(build)
  local ok, problem = jobs.try(roll_out, build, outcomes, lease)
  lease.close()
  ok = ok or jobs.try(rules.read) and (rules.builds[name] or {}).id == build.id -- only the answer was lost
  if not ok then roll_back(build, outcomes) end

  local head = ok and "deployed %s to the fleet: build %s" or "%s was not deployed, build %s: %s"
  head = head:format(name, build.hash:sub(1, 8), problem and problem.text)
  outbox.log(ok and "info" or "error", nil, head)
  local rows = {}
  for index, outcome in ipairs(outcomes) do
    local note = outcome.state == "down" and "it takes the fleet's build when it is back" or outcome.problem
    rows[index] = { "  " .. outcome.name, outcome.state .. (note and ": " .. note:match "[^\n]*" or "") }
  end
  return ok,
    head .. "\n" .. columns(rows),
    { mod = name, hash = build.hash, servers = outcomes, error = not ok and head or nil }
end

--- The program gets the answer later.
---@param args string[]
---@return string
---@return table
return function(args)
  if not commands[args[1]] or (args[1] == "reload") ~= (args[2] ~= nil) then
    error("usage: fleet status, or fleet reload MOD", 0)
  end
  last_number = last_number + 1
  local number = last_number
  jobs.start(function()
    local ran, ok, message, data = jobs.try(commands[args[1]], args[2])
    if not ran then
      ok, message, data = false, ok.text, { error = ok.text, reason = ok.reason }
    end
    member.tell_program("answer", number, { ok = ok, text = message, data = data })
  end)
  return "", { later = number }
end
