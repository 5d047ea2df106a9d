--- The trusted VM starts here. `entries` is what the core and the host call; "serve" or "join" adds a role's.
local bucket = require "moonwire.node.bucket"
local budget = require "moonwire.sys.budget"
local inspect = require "moonwire.node.inspect"
local network = require "moonwire.sys.network"
local outbox = require "moonwire.node.outbox"
local pace = require "moonwire.node.pace"
local plain = require "moonwire.sys.plain"
local running = require "moonwire.node.mods.running"
local snapshot = require "moonwire.node.mods.snapshot"
local text = require "moonwire.shared.text"
local time = require "moonwire.sys.time"
local vms = require "moonwire.sys.vms"
local watching = require "moonwire.node.watching"

---@class mw.Role
---@field start fun(options: table): table
---@field entries table<string, function>
---@field services table<string, function> what a mod's VM may ask for; each gets the mod's name first
---@field tick fun(): boolean? true if it has nothing waiting
---@field has_stopped (fun(): boolean)? then its mods get no more ticks

local entries = setmetatable({}, { __index = inspect.entries })
local services = {}
local DEFAULT_BUDGET_MS, DEFAULT_MEMORY_MIB = 20, 64
local role ---@type mw.Role?

local LINES_PER_S, LINE_BURST = 1000, 5000

local may_log = {} ---@type table<string, fun(): boolean> by mod

---@param mod string
local function count_line(mod)
  may_log[mod] = may_log[mod] or bucket(LINES_PER_S, LINE_BURST)
  if not may_log[mod]() then text.fail("a mod logs or shows at most %d lines a second", LINES_PER_S) end
end

services.count_line = count_line

function services.log(mod, level, message)
  if running.is_tentative then return end
  count_line(mod)
  outbox.log(level, mod, message)
end

services.trace = outbox.trace

function services.alert(mod, message) outbox.log("error", mod, message) end

function services.fault(mod, label, problem)
  local first, rest = problem:match "^([^\n]*)(.*)$"
  outbox.fault(mod, ("%s (in %s)%s"):format(first, label, rest))
end

function services.pace() return pace.speed, pace.paused end

function services.emit(mod, name, data) running.fire(mod .. "." .. name, plain.decode(data)) end

for name, module in pairs { serve = "moonwire.node.server", join = "moonwire.node.client" } do
  entries[name] = function(options)
    if role then text.fail("this node is already a %s", running.side) end
    running.side, running.seed = name == "serve" and "server" or "client", options.seed
    snapshot.shipped = options.shipped or snapshot.shipped
    budget.set_limits(options.budget_ms or DEFAULT_BUDGET_MS, options.memory_mib or DEFAULT_MEMORY_MIB)
    role = require(module) --[[@as mw.Role]]
    for key, fn in pairs(role.entries) do
      entries[key] = fn
    end
    setmetatable(services, { __index = role.services })
    return role.start(options)
  end
end

---@param name string
---@return any ...
function entries.service(name, ...) return services[name](...) end

--- What a mod does in its tick may give others work, so a rest starts only after a tick in which none did anything.
function entries.tick()
  assert(role)
  local idle, due = role.tick(), math.huge
  for _, mod in ipairs(role.has_stopped and role.has_stopped() and {} or running.list) do
    due = math.min(due, vms.call(mod.slot, "tick", pace.paused and 0.0 or pace.speed / running.tick_hz))
  end
  if idle then time.idle_until(due) end
end

--- An error outside any callback of a mod.
---@param slot integer
---@param problem string
function entries.fault(slot, problem) outbox.fault(running.by_slot[slot] and running.by_slot[slot].name, problem) end

---@param dir string
---@param only string?
---@param shipped string?
function entries.check(dir, only, shipped)
  snapshot.shipped = shipped
  return require "moonwire.node.check"(entries.serve, dir, only)
end

function entries.read_card(...) return require "moonwire.node.listings"(...) end

function entries.games(...) return require "moonwire.node.games"(...) end

--- A node that no game has called has no game functions, and never loads that module.
---@param name string
function entries.game(name, ...)
  local game = require "moonwire.node.game"
  services.game, services.game_functions = game.services.game, game.services.game_functions
  return game.call(entries, name, ...)
end

function services.game_functions() return {} end

entries.hint, entries.notice = text.hint, watching.notice
entries.notices, entries.traffic = outbox.drain, network.traffic

return entries
