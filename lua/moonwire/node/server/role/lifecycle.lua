--- How a server starts, what it does at each tick, and how it stops.
local address = require "moonwire.shared.address"
local budget = require "moonwire.sys.budget"
local forget_player = require "moonwire.node.server.forget_player"
local fs = require "moonwire.sys.fs"
local invite = require "moonwire.shared.invite"
local network = require "moonwire.sys.network"
local options = require "moonwire.shared.options"
local reign = require "moonwire.node.server.standby.reign"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local transaction = require "moonwire.sys.transaction"
local transitions = require "moonwire.node.server.standby.transitions"
local unload = require "moonwire.node.server.unload"
local world = require "moonwire.sys.world"

--- The socket has room for at least this many players, so that an operator can raise a low cap without a restart.
--- A standby's has room for the most that any host can have.
local MIN_CAPACITY, MAX_CAPACITY = 256, 4000

local lifecycle = {}

--- Applies the options that can change while the server runs.
---@param server mw.Server
---@param given mw.ServeOptions
function lifecycle.configure(server, given)
  local old_name = server.options.values.name
  server.options:configure(given)
  if server.options.values.name ~= old_name then server.sessions:broadcast("name", server.options.values.name) end
  server.access:load_allow_list(given.allow)
  server.web_requests:configure(given.fetch)
  server.recorder:configure(given.recording)
  server.probation.seconds = given.probation or options.server.probation.default
end

---@param server mw.Server
---@param given mw.ServeOptions
---@return integer port
local function listen(server, given)
  server.access.capacity = math.max(server.access:max_players(), given.standby_for and MAX_CAPACITY or MIN_CAPACITY)
  local port, problem = network.listen(given.host, given.port, server.access.capacity)
  if not port then
    local where = address.show { host = given.host, port = given.port }
    return text.fail("cannot listen on %s: %s. Choose another address with --listen", where, problem)
  end
  server.address = address.show { host = given.host, port = port }
  return port
end

---@param server mw.Server
---@param host string
---@param port integer
---@return integer port
function lifecycle.listen_late(server, host, port)
  local given = server.migration.given
  given.host, given.port = host, port
  port = listen(server, given)
  server.lobby:start(given, port)
  return port
end

--- Loads the open database and starts the mods.
---@param server mw.Server
---@param start fun()? starts them, in place of loading those that the options name
local function start_game(server, start)
  local given = server.migration.given
  server.saving:load()
  if given.game_s and not start and not given.copy_of then server.clock:load(given.game_s) end
  server.secrets:load()
  server.deploy_log:load()
  server.hello.chain = reign.chain(server.key)
  lifecycle.configure(server, given)
  server.password:poll(true)
  if server.member then server.member:start() end
  server.moves:resume(server.member ~= nil)
  if start then
    start()
  elseif not given.empty then
    server.deploy:start(given.mods or {}, given.has_player)
  end
  forget_player.again(server)
  server.saves:erase_unused() -- a crash may have cut a save short
  world.build_indexes()
  server.clock:release_absent_mods()
  if server.pace.paused then server.outbox:log("info", nil, "the game is still paused") end
  server.lobby:update_listing()
end

--- Starts the game on a server that has been listening without one.
---@param server mw.Server
---@param start fun()?
function lifecycle.open_game(server, start)
  start_game(server, start)
  server.saving:start_writer()
end

--- Gives a server that has no game yet the options that `ctl status` shows. A host also needs its password: it asks
--- the players who come meanwhile for it, and would revoke its invites if the password seemed to have changed.
---@param server mw.Server
---@param given mw.ServeOptions
local function configure_without_game(server, given)
  local password = not given.standby_for and given.password or nil
  server.options:configure { dir = given.dir, name = given.name, max_players = given.max_players, password = password }
  server.options:reset()
end

--- A standby leaves its own world as it is, and only reads which reign that is from. But a dedicated one that has taken
--- the game over is its host from then on, also when its service starts it again with the same options.
---@param server mw.Server
---@param given mw.ServeOptions
---@return boolean stands_by
local function open_standby(server, given)
  if given.fleet then error("a server in a fleet cannot be a standby", 0) end
  if not given.host then error('a standby must listen, so that players can reach it; give it "listen"', 0) end
  local has_world = given.database and fs.stat(given.database)
  if has_world then server.saving:open_database(given.database) end
  local own = has_world and reign.read() or { number = 0 }
  server.saving:open_database(nil)
  if not given.player_secret and reign.has_succeeded(own, assert(given.standby_for)) then
    local message =
      "this server took the game over from %s, so it hosts it; to stand by instead, use another data folder"
    server.outbox:log("warn", nil, message:format(invite.describe(given.standby_for)), "shown")
    given.standby_for = nil
    return false
  end
  configure_without_game(server, given)
  server.lobby:start(given, listen(server, given))
  server.migration:stand_by(own)
  return true
end

---@param server mw.Server
---@param given mw.ServeOptions
local function open(server, given)
  if given.listed and not given.relay then error('"listed" needs a relay; give one with --relay', 0) end
  server.running.tick_hz = given.tick_hz or server.running.tick_hz
  time.set_tick(server.running.tick_hz)
  if given.answers_only_at_ticks then time.answer_only_at_ticks() end
  if given.standby_for and open_standby(server, given) then return end
  server.saving:open_database(given.database, given.copy_of)
  if given.reclaim and reign.read().successor then reign.reclaim() end
  local successor = reign.read().successor
  if successor then
    configure_without_game(server, given)
  else
    start_game(server)
  end
  server.lobby:start(given, given.host and listen(server, given))
  if successor then return server.migration.succession:resume_in_doubt(successor) end
  server.saving:start_writer()
end

--- Opens the database, loads the mods and starts listening, or raises.
---@param server mw.Server
---@param given mw.ServeOptions
---@return {key: string, address: string?}
function lifecycle.start(server, given)
  local ok, problem, code = budget.try(open, server, given)
  if code == "memory" then
    error("not enough memory to start. What is saved is sound; give the server more memory", 0)
  end
  if not ok then error(problem, 0) end
  return { key = server.key, address = server.address }
end

--- Runs the fleet's jobs, and hands the program what they have to send.
---@param server mw.Server
function lifecycle.run_jobs(server)
  server.jobs:run()
  if server.member then server.member:flush() end
end

--- Makes the function that does the housekeeping, before the mods' own timers. A quiet server calls it only ten times a
--- second, so each part that has work in hand calls `time.stay_awake`; see core/server/housekeeping.h.
---@param server mw.Server
---@return fun(): boolean? tick returns true unless the game is frozen or has stopped
function lifecycle.make_tick(server)
  local function revert(fallbacks)
    local added = server.deploy:revert(fallbacks)
    if added[1] then unload(server, added) end
  end

  return function()
    server.migration:tick()
    server.head_start:tick()
    if server.joins.is_closed or not server.migration:is_hosting() then return end
    server.joins:tick()
    server.probation:tick(revert)
    server.subscriptions:tick()
    server.hello:tick()
    server.assets:tick()
    server.saved_builds:tick()
    server.chat:tick()
    server.dates:tick()
    server.absentees:tick()
    server.peers:follow_rooms()
    server.accounts.check:step(server.chores.step_s)
    lifecycle.run_jobs(server)
    server.web_requests:tick()
    server.saving:work_ahead(server.running.tick_hz)
    for _, mod in ipairs(server.running.list) do
      transaction.resume_after(0)
      server.schedules:run(mod, server.pace.speed)
    end
    return true
  end
end

--- Stops the server. If it has a standby, the game moves there first.
---@param server mw.Server
---@param why mw.Text? for the players
function lifecycle.stop(server, why)
  if server.joins.is_closed or transitions.before_stop(server.migration, why) then return end
  server.joins.is_closed = true
  server.outbox:log("info", nil, "stopping" .. (why and ": " .. server.translator:show(why) or ""))
  for _, session in ipairs(server.sessions:all()) do
    server.sessions:drop(session, "stopped", why)
  end
  server.password:poll(true)
  server.saved_builds:tick()
  server.chores:finish()
  server.running:stop_all()
  server.web_requests:abandon()
  server.saving:close()
  if server.member then server.member:stop() end
end

return lifecycle
