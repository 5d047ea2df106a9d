--- The services behind `mw.fleet`'s shared data and its list of servers. A mod's task makes a call with a token, and
--- waits until the result is delivered under that token.
local crypto = require "moonwire.crypto"
local failure = require "moonwire.node.server.fleet.failure"
local generation = require "moonwire.node.mods.generation"
local vms = require "moonwire.sys.vms"

local MAX_CONFLICTS = 100

---@class mw.Caller
---@field mod mw.Generation
---@field token integer

---@class mw.SharedData
---@field jobs mw.Jobs
---@field link mw.FleetLink
---@field running mw.Running
---@field turns table<string, thread[]> for each key that is being updated, the jobs that wait for it
local SharedData = {}
SharedData.__index = SharedData

---@param server mw.Server
---@return mw.SharedData
function SharedData.new(server)
  return setmetatable({
    jobs = server.jobs,
    link = server.link,
    running = server.running,
    turns = {},
  }, SharedData)
end

---@type table<string, fun(data: mw.SharedData, caller: mw.Caller, key: string, ...: any): any, any>
local calls = {}

function calls.get(data, _, key) return data.link:get("data", key) end

function calls.set(data, _, key, value, expected) return data.link:put("data", key, value, expected) end

function calls.servers(data) return data.link:servers() end

--- Reads a value, has the mod compute a new one, and writes that if nobody has changed it meanwhile; or tries again.
---@param self mw.SharedData
---@param caller mw.Caller
---@param key string
---@return string? value
local function change(self, caller, key)
  for attempt = 1, MAX_CONFLICTS do
    local revision, old = self.link:get("data", key)
    if self.running.by_name[caller.mod.name] ~= caller.mod then return end
    local new, denial = vms.call(caller.mod.slot, "fleet_change", caller.token, old)
    if denial then error(denial, 0) end
    local ok, problem = failure.catch(self.link.put, self.link, "data", key, new, revision)
    if ok then return new end
    if problem.reason ~= "conflict" then error(problem, 0) end
    self.jobs:sleep(math.random() * math.min(attempt - 1, 5) * 0.01)
  end
  failure.raise("conflict", "Others kept changing it first.")
end

--- One server's updates of a key take turns, so that they do not conflict with each other.
function calls.update(data, caller, key)
  local queue = data.turns[key]
  if queue then
    table.insert(queue, (coroutine.running()))
    coroutine.yield()
  end
  data.turns[key] = queue or {}
  local ok, result = failure.catch(change, data, caller, key)
  local waiter = table.remove(data.turns[key], 1)
  if waiter then
    data.jobs:start(function() data.jobs:resume(waiter) end)
  else
    data.turns[key] = nil
  end
  if not ok then error(result, 0) end
  return result
end

--- Starts a call for a mod.
---@param name string the mod
---@param token integer
---@param verb string
---@param key string?
---@param value string?
---@param expected integer?
function SharedData:call(name, token, verb, key, value, expected)
  local caller = { mod = self.running.by_name[name], token = token }
  self.jobs:start(function()
    local full_key = ("%s.k%s"):format(generation.fleet_name(caller.mod), crypto.base64(key or ""))
    local ok, first, second = failure.catch(calls[verb], self, caller, full_key, value, expected)
    if self.running.by_name[name] == caller.mod then
      vms.call(caller.mod.slot, "fleet_done", token, ok, first, second)
    end
  end)
end

return SharedData
