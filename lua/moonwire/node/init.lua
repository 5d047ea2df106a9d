--- The trusted VM starts here. This makes the node's state, and returns the entries that the core and the host call.
--- The entry "serve" or "join" gives the node its role, which adds more.
---
--- Each folder uses only those before it: base, store, mods, client, server, fleet. The last two are loaded only when
--- they are needed, so that a library can be built without them.
local ModFolder = require "moonwire.node.mods.folder"
local add_inspection = require "moonwire.node.inspect"
local budget = require "moonwire.sys.budget"
local make_parts = require "moonwire.node.mods.parts"
local make_services = require "moonwire.node.services"
local network = require "moonwire.sys.network"
local options = require "moonwire.shared.options"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local vms = require "moonwire.sys.vms"

---@class mw.Node
---@field role mw.Role? once it serves or has joined
---@field game mw.Game? once a game has called the C API
---@field listings mw.ListingReader? once it has read a listing
local node = make_parts()

--- Tests that run code inside this VM reach the state through `entries.node`. The core calls only functions.
local entries = { node = node } ---@type table<string, any>

---@param mod string?
---@param problem string
---@param label string? which callback raised it
local function report_fault(mod, problem, label)
  problem = node.outbox:redact(problem)
  local first, rest = problem:match "^([^\n]*)(.*)$"
  local message = label and ("%s (in %s)%s"):format(first, label, rest) or problem
  if mod and node.role and node.role.count_fault then node.role.count_fault(mod, message) end
  node.faults:report(mod, message)
  if node.role then node.role.list_error(mod, problem, label) end
end

local services = make_services(node, report_fault)
add_inspection(node, entries)

---@param side "server"|"client"
---@param given any
---@return mw.Role
local function make_role(side, given)
  if side == "client" then return require "moonwire.node.client"(node, given) end
  local Member = given.fleet and require "moonwire.node.fleet" or nil
  return require "moonwire.node.server.role"(node, given, Member)
end

---@param side "server"|"client"
---@param given mw.ServeOptions|mw.JoinOptions
---@return table info
local function start_role(side, given)
  if node.role then text.fail("this node is already a %s", node.running.side) end
  node.running.side, node.outbox.side, node.running.seed = side, side, given.seed
  local declared = options.server
  given.budget_ms, given.memory_mib =
    given.budget_ms or declared.budget.default, given.memory_mib or declared.memory.default
  budget.set_limits(given.budget_ms, given.memory_mib)
  local role = make_role(side, given)
  node.role = role
  for name, entry in pairs(role.entries) do
    entries[name] = entry
  end
  for name, service in pairs(role.services) do
    services[name] = service
  end
  return role.start()
end

function entries.serve(given) return start_role("server", given) end

function entries.join(given) return start_role("client", given) end

--- A mod's VM asks for a service.
---@param name string
---@return any ...
function entries.service(name, ...) return services[name](...) end

--- Runs each mod's tick. A server with no housekeeping to do calls this in place of `tick`.
function entries.tick_mods()
  local role, due = assert(node.role), math.huge
  for _, mod in ipairs(role.has_stopped and role.has_stopped() and {} or node.running.list) do
    local dt = node.pace.paused and 0.0 or node.pace.speed / node.running.tick_hz
    due = math.min(due, vms.call(mod.slot, "tick", dt))
  end
  time.idle_until(due)
end

--- Runs the role's tick and then each mod's. The node may sleep until the next timer only if none of them has work.
function entries.tick()
  local is_idle = assert(node.role).tick()
  entries.tick_mods()
  if not is_idle then time.end_idle() end
end

--- Reports an error from outside any callback of a mod.
---@param slot integer
---@param problem string
function entries.fault(slot, problem)
  report_fault(node.running.by_slot[slot] and node.running.by_slot[slot].name, problem)
end

--- The core reports a change to an entity that a game watches.
function entries.notice(id, change, entity, field) node.watcher:notice(id, change, entity, field) end

--- Whether a server that was told to stop is still handing its game over.
function entries.is_handing_over() return false end

function entries.notices()
  time.changed_nothing()
  return node.outbox:drain()
end

entries.hint, entries.traffic = text.hint, network.traffic

--- A function of moonwire.h was called.
---@param name string
function entries.game(name, ...)
  node.game = node.game or require("moonwire.node.game").new(node, entries)
  return node.game:call(name, ...)
end

--- `moonwire check`.
---@param dir string
---@param only string?
---@param shipped string?
function entries.check(dir, only, shipped)
  entries.serve { dir = dir, shipped = shipped, empty = true }
  return require "moonwire.node.server.role.check"(node.role.parts --[[@as mw.Server]], only)
end

--- Reads a server's listing for `moonwire find`. The folders are those of the first call.
---@param bytes string
---@param dir string? the player's own mods
---@param cache_dir string?
function entries.read_listing(bytes, dir, cache_dir)
  node.listings = node.listings or require("moonwire.node.client.listings").new(node, dir, cache_dir)
  return node.listings:read(bytes)
end

--- Works on a backup's file. The program asks a node that has no role.
---@param name string
function entries.backup_file(name, ...) return require("moonwire.node.server.backup_file")[name](node, ...) end

--- The declarations of the `ctl` commands. The command line asks a node that has no role.
function entries.ctl_commands() return require("moonwire.node.server.ctl").describe() end

---@param dir string
---@param shipped string?
function entries.games(dir, shipped) return require "moonwire.node.games"(ModFolder.new(dir, shipped)) end

return entries
