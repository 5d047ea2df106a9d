--- The services behind `mw.fleet`'s shared data, and its list of servers. A task waits for each, under a token.
local crypto = require "moonwire.crypto"
local jobs = require "moonwire.node.server.fleet.jobs"
local link = require "moonwire.node.server.fleet.link"
local running = require "moonwire.node.mods.running"
local vms = require "moonwire.sys.vms"

local MAX_CONFLICTS = 100

---@class mw.Caller
---@field mod mw.Generation
---@field token integer

---@type table<string, fun(caller: mw.Caller, key: string, ...: any): any, any>
local calls = {}

function calls.get(_, key) return link.get("data", key) end

function calls.set(_, key, value, expected) return link.put("data", key, value, expected) end

function calls.servers() return link.servers() end

---@param caller mw.Caller
---@param key string
---@return string? value
local function change(caller, key)
  for attempt = 1, MAX_CONFLICTS do
    local revision, old = link.get("data", key)
    if running.by_name[caller.mod.name] ~= caller.mod then return end
    local new, objection = vms.call(caller.mod.slot, "fleet_change", caller.token, old)
    if objection then error(objection, 0) end
    local ok, problem = jobs.try(link.put, "data", key, new, revision)
    if ok then return new end
    if problem.reason ~= "conflict" then error(problem, 0) end
    jobs.sleep(math.random() * math.min(attempt - 1, 5) * 0.01)
  end
  jobs.fail("conflict", "Others kept changing it first.")
end

local turns = {} ---@type table<string, thread[]> for each key that is being updated, who waits

--- One server's updates of a key take turns, so that they do not undo each other's work.
function calls.update(caller, key)
  local queue = turns[key]
  if queue then
    table.insert(queue, (coroutine.running()))
    coroutine.yield()
  end
  turns[key] = queue or {}
  local ok, result = jobs.try(change, caller, key)
  local waiter = table.remove(turns[key], 1)
  if waiter then
    jobs.start(function() jobs.resume(waiter) end)
  else
    turns[key] = nil
  end
  if not ok then error(result, 0) end
  return result
end

---@param name string the mod
---@param token integer
---@param verb string
---@param key string?
---@param value string?
---@param expected integer?
return function(name, token, verb, key, value, expected)
  local caller = { mod = running.by_name[name], token = token }
  jobs.start(function()
    local ok, first, second = jobs.try(
      calls[verb],
      caller,
      ("%s.k%s"):format(running.fleet_name(caller.mod), crypto.base64(key or "")),
      value,
      expected
    )
    if running.by_name[name] == caller.mod then vms.call(caller.mod.slot, "fleet_done", token, ok, first, second) end
  end)
end
