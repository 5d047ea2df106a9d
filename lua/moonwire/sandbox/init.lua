--- A mod's VM starts here. Each module adds to the `mw` table, and to the entries that the core calls.
local arguments = require "moonwire.sandbox.arguments"
local callback = require "moonwire.sandbox.callback"
local commands = require "moonwire.sandbox.commands"
local entities = require "moonwire.sandbox.entities"
local events = require "moonwire.sandbox.events"
local holds = require "moonwire.sandbox.holds"
local keep = require "moonwire.sandbox.keep"
local messages = require "moonwire.sandbox.messages"
local mod = require "moonwire.sandbox.mod"
local roster = require "moonwire.sys.roster"
local sandbox = require "moonwire.sandbox.environment"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.shared.text"
local time = require "moonwire.sys.time"
local timers = require "moonwire.sandbox.timers"
local transaction = require "moonwire.sys.transaction"
local unfinished = require "moonwire.sandbox.unfinished"
local world = require "moonwire.sys.world"
require "moonwire.sandbox.fleet"
require "moonwire.sandbox.game"
require "moonwire.sandbox.hello"
require "moonwire.sandbox.imports"
require "moonwire.sandbox.peer"
require "moonwire.sandbox.players"
require "moonwire.sandbox.replication"
require "moonwire.sandbox.saving"
require "moonwire.sandbox.schedules"
require "moonwire.sandbox.ui"

local mw, entries = mod.mw, mod.entries

--- A rehearsal sees what a joining player's main script does, which is no state, and leaves no trace.
local function enter_rehearsal()
  local function nothing() end
  local stand_ins = { get = nothing, observe = nothing }
  function stand_ins.all() return {} end
  function stand_ins.count() return 0 end
  for name, fn in pairs(stand_ins) do
    world[name] = fn
  end
  sync.bound = nothing
  local node = mod.node
  mod.node = function(service)
    if service == "pace" then return node(service) end
  end
  mw.me = roster.nobody()
end

--- A name that is nearly one of the API's raises. Any other reads nil, so that a mod can test for a newer function.
---@param functions table
---@param prefix string
local function suggest_names(functions, prefix)
  for name, value in pairs(functions) do
    if type(value) == "table" and not getmetatable(value) then suggest_names(value, prefix .. name .. ".") end
  end
  setmetatable(functions, {
    __index = function(_, name)
      local hint = text.hint(name, functions)
      return hint ~= "" and text.fail("there is no %s%s%s", prefix, name, hint) or nil
    end,
  })
end

---@param boot mw.Boot
function entries.boot(boot)
  for key, value in pairs(boot) do
    mod[key] = value
  end
  for name, fn in pairs(mod[boot.side]) do
    mw[name] = fn
  end
  arguments.make_strict(mw, "mw.")
  mw.name, mw.side, mw.build, mw.me = boot.name, boot.side, boot.build, boot.me and roster.player(boot.me)
  local other_side = boot.side == "server" and "client" or "server"
  for name, value in pairs(mod[other_side]) do
    local function refuse() text.fail("mw.%s only works on the %s", name, other_side) end
    mw[name] = type(value) == "function" and refuse or setmetatable({}, { __index = refuse })
  end
  suggest_names(mw, "mw.")
  if boot.rehearsal then enter_rehearsal() end
  entries.trace(boot.traced)
  if boot.seed then math.randomseed(boot.seed[1], boot.seed[2]) end
  if boot.settings then world.observe(boot.settings) end
  if boot.inherits then mod.inherit() end
  sandbox.run_main()
end

--- Raises if a `load` listener does.
---@return string[] warnings on a server: mistakes that would otherwise show only in play
function entries.start()
  events.load()
  mod.started = true
  local warnings = {}
  for _, part in ipairs(mod.side == "server" and { entities, messages, commands, events, keep } or {}) do
    part.warn(warnings)
  end
  if mod.side == "client" then entities.replay() end
  return warnings
end

--- `ctl eval`: an expression or statements, with `mw` at hand.
---@param code string
function entries.eval(code)
  local globals = setmetatable({ mw = mw }, { __index = sandbox.globals, __newindex = sandbox.globals })
  local chunk, problem = load("return " .. code, "=eval", "t", globals)
  if not chunk then
    chunk, problem = load(code, "=eval", "t", globals)
  end
  local results = table.pack(callback.call("ctl eval", chunk or error(problem, 0)))
  if results[1] == mw.settings then results[1] = entities.all_settings() end
  return table.unpack(results, 1, results.n)
end

local PLAYER_EVENTS = { join = true, ready = true, leave = true }

--- A leaver's holds end before anyone hears that they left.
---@param event string
---@param ... any
function entries.fire(event, ...)
  if mod.side == "server" and PLAYER_EVENTS[event] then transaction.act_for((...).id) end
  if event == "leave" then holds.release_all(...) end
  events.fire(event, ...)
end

--- The mod is ending for good. Its tasks end first, so that `stop` finds what they have cleaned up.
function entries.stop()
  unfinished.wind_down()
  events.fire "stop"
end

---@param dt number
---@return number due the game time before which it needs no other tick; past, if this one had work
function entries.tick(dt)
  if not mod.started then return math.huge end
  local due = events.has_listeners "tick" and 0 or timers.next_due()
  holds.tick()
  timers.run(time.now())
  events.fire("tick", dt)
  return due
end

return entries
