--- What `mw.fleet` needs of a server, whether it is alone or in a fleet.
local bucket = require "moonwire.node.bucket"
local data = require "moonwire.node.server.fleet.data"
local jobs = require "moonwire.node.server.fleet.jobs"
local link = require "moonwire.node.server.fleet.link"
local moves = require "moonwire.node.server.fleet.moves"
local text = require "moonwire.shared.text"
local topics = require "moonwire.node.server.fleet.topics"
local verbs = require "moonwire.node.server.ctl.verbs"

local CALLS_PER_S, CALL_BURST = 200, 1000

local fleet = { give_up = moves.give_up }

local member ---@type table? moonwire.fleet.member
local may_call = {} ---@type table<string, fun(): boolean> by mod

local services = { call = data, subscribe = topics.subscribe, publish = topics.publish }
services.note_move, services.begin_move = moves.note, moves.begin

function services.name() return link.name end

---@param mod string
---@return mw.Failure? outage
function services.allow(mod)
  may_call[mod] = may_call[mod] or bucket(CALLS_PER_S, CALL_BURST)
  if not may_call[mod]() then text.fail("a mod makes at most %d calls of mw.fleet a second", CALLS_PER_S) end
  return link.outage()
end

---@param mod string
---@param verb string
---@return any ...
function fleet.service(mod, verb, ...) return services[verb](mod, ...) end

--- Before the mods are loaded.
---@param name string|true|nil in the fleet; true leaves the choice, and nil is a lone server
function fleet.start(name)
  member = name and require "moonwire.node.fleet.member" or nil
  if member and name then member.start(name) end
  moves.resume(member ~= nil)
end

--- Due at each tick.
function fleet.tend()
  jobs.run()
  if member then member.flush() end
end

--- From the program.
function fleet.hear(...)
  assert(member).hear(...)
  fleet.tend()
end

function fleet.stop()
  if member then member.stop() end
end

verbs.act("fleet status|reload [MOD]", "show the fleet's servers; deploy a mod to all of them", function(args)
  if not member then error("this server is in no fleet; start it with --fleet", 0) end
  return require "moonwire.node.fleet.commands"(args)
end)
verbs.all.fleet.acts_from = 2

return fleet
