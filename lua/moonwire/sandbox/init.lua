--- A mod's VM starts here. Requiring a module adds its functions to the `mw` table, and its entries to those that the
--- core and the trusted VM call. This file has the entries of a generation's life: boot, start, tick and stop.
local arguments = require "moonwire.sandbox.arguments"
local callback = require "moonwire.sandbox.callback"
local commands = require "moonwire.sandbox.commands"
local entities = require "moonwire.sandbox.entities"
local environment = require "moonwire.sandbox.environment"
local events = require "moonwire.sandbox.events"
local handlers = require "moonwire.sandbox.handlers"
local holds = require "moonwire.sandbox.holds"
local keep = require "moonwire.sandbox.keep"
local mod = require "moonwire.sandbox.mod"
local modules = require "moonwire.sandbox.modules"
local prediction = require "moonwire.sandbox.prediction"
local roster = require "moonwire.sys.roster"
local settings = require "moonwire.sandbox.settings"
local smoothing = require "moonwire.sandbox.smoothing"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local timers = require "moonwire.sandbox.timers"
local transaction = require "moonwire.sys.transaction"
local unfinished = require "moonwire.sandbox.unfinished"
local views = require "moonwire.sandbox.views"
local world = require "moonwire.sys.world"
require "moonwire.sandbox.clock"
require "moonwire.sandbox.data_files"
require "moonwire.sandbox.fetch"
require "moonwire.sandbox.game"
require "moonwire.sandbox.hello"
require "moonwire.sandbox.imports"
require "moonwire.sandbox.interest"
require "moonwire.sandbox.messages"
require "moonwire.sandbox.migrations"
require "moonwire.sandbox.phrases"
require "moonwire.sandbox.rooms"
require "moonwire.sandbox.saves"
require "moonwire.sandbox.schedules"
require "moonwire.sandbox.speakers"
require "moonwire.sandbox.store"
require "moonwire.sandbox.vetoes"
require "moonwire.sandbox.voice_routes"

local mw, entries = mod.mw, mod.entries

--- The tables in `mw` that only one side has. They are large, so a VM loads only those of its own side.
local NAMESPACES = {
  server = { fleet = "moonwire.sandbox.fleet" },
  client = { peer = "moonwire.sandbox.peer", ui = "moonwire.sandbox.ui" },
}

--- Makes a misspelt name of the API raise, with a hint. Any other missing name reads nil, so that a mod can test for
--- a function of a newer version.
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

---@param name string
---@param side string the one that has it
---@return function raises
local function wrong_side(name, side)
  return function()
    if prediction.SKIPPED[name] and transaction.prediction() then return end
    text.fail("mw.%s only works on the %s", name, side)
  end
end

--- Completes the `mw` table for one side, unless that is done. The other side's names are there too, and raise when
--- they are used.
---@param side "server"|"client"
function entries.complete_api(side)
  if mw.side then return end
  for name, fn in pairs(mod[side]) do
    mw[name] = fn
  end
  for name, module in pairs(NAMESPACES[side]) do
    mw[name] = require(module)
  end
  arguments.make_strict(mw, "mw.")
  mw.side = side
  local other_side = side == "server" and "client" or "server"
  for name in pairs(mod[other_side]) do
    mw[name] = mw[name] or wrong_side(name, other_side)
  end
  for name in pairs(NAMESPACES[other_side]) do
    mw[name] = setmetatable({}, { __index = wrong_side(name, other_side) })
  end
  suggest_names(mw, "mw.")
end

--- Turns tracing on or off.
---@param on boolean?
function entries.trace(on)
  mod.traced = on
  handlers.reinstall()
  for _, info in pairs(on and not mod.is_preflight and mod.tables or {}) do
    world.observe(info.id)
  end
end

--- Prepares the VM and runs the mod's main script. Raises if that does.
---@param boot mw.Boot
function entries.boot(boot)
  mod.configure(boot)
  entries.complete_api(boot.side)
  mw.name, mw.build = mod.name, mod.build
  mw.me = mod.is_preflight and roster.nobody() or mod.me and roster.player(mod.me)
  if boot.is_preflight then entities.hide_all() end
  entries.trace(boot.traced)
  if boot.seed then math.randomseed(boot.seed[1], boot.seed[2]) end
  if boot.settings and not boot.is_preflight then world.observe(boot.settings) end
  smoothing.keep_history_if_needed()
  prediction.guard_dice()
  if boot.inherits then mod.import_state() end
  modules.run_main()
end

--- Runs the `load` listeners, and raises if one does. From then on, timers and other listeners run too.
---@return string[] warnings on a server: mistakes that would otherwise show only in play
function entries.start()
  events.load()
  mod.started = true
  local warnings = {}
  for _, part in ipairs(mod.side == "server" and { views, handlers, commands, events, keep } or {}) do
    part.warn(warnings)
  end
  if mod.side == "client" then entities.replay() end
  return warnings
end

--- Runs the code of `ctl eval`: an expression or statements, with the mod's globals and `mw`.
---@param code string
---@param ... any for the code
function entries.eval(code, ...)
  local globals = setmetatable({ mw = mw }, { __index = environment, __newindex = environment })
  local chunk, problem = load("return " .. code, "=eval", "t", globals)
  if not chunk then
    chunk, problem = load(code, "=eval", "t", globals)
  end
  local results = table.pack(callback.call("ctl eval", chunk or error(problem, 0), ...))
  if results[1] == mw.settings then results[1] = settings.all() end
  return table.unpack(results, 1, results.n)
end

--- Seeds `math.random`, in a replay.
---@param first integer
---@param second integer
function entries.seed_dice(first, second) math.randomseed(first, second) end

local PLAYER_EVENTS = { join = true, ready = true, leave = true }

--- Fires an event. When a player leaves, their holds are released before any `leave` listener runs.
---@param event string
---@param ... any
---@return true? has_failed some listener has
function entries.fire(event, ...)
  if mod.side == "server" and PLAYER_EVENTS[event] then transaction.act_for((...).id) end
  if event == "leave" then holds.release_all(...) end
  return events.fire(event, ...)
end

--- The mod is ending for good. Its tasks end first, so that `stop` finds what they have cleaned up.
function entries.stop()
  unfinished.wind_down()
  events.fire "stop"
end

--- Releases lapsed holds, runs the timers that are due, and fires `tick`.
---@param dt number
---@return number due the game time until which the mod has nothing to do; in the past, if this tick had work
function entries.tick(dt)
  if not mod.started then return math.huge end
  local due = (events.has_listeners "tick" or holds.exist()) and 0 or timers.next_due()
  holds.tick()
  timers.run(time.now())
  events.tick(dt)
  return due
end

return entries
