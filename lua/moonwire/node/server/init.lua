--- The server's role: wires the core's news and the mods' requests to the modules beside this one.
local access = require "moonwire.node.server.access"
local accounts = require "moonwire.node.server.accounts"
local budget = require "moonwire.sys.budget"
local chat = require "moonwire.node.server.chat"
local clock = require "moonwire.node.server.clock"
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.control"
local crypto = require "moonwire.crypto"
local ctl = require "moonwire.node.server.ctl"
local database = require "moonwire.node.store.database"
local deploy = require "moonwire.node.server.deploy"
local downloads = require "moonwire.node.server.downloads"
local edits = require "moonwire.node.server.edits"
local fleet = require "moonwire.node.server.fleet"
local hello = require "moonwire.node.server.hello"
local lobby = require "moonwire.node.server.lobby"
local network = require "moonwire.sys.network"
local outbox = require "moonwire.node.outbox"
local overview = require "moonwire.node.server.overview"
local pace = require "moonwire.node.pace"
local passes = require "moonwire.node.server.passes"
local password = require "moonwire.node.server.password"
local peers = require "moonwire.node.server.peers"
local plain = require "moonwire.sys.plain"
local probation = require "moonwire.node.server.probation"
local roster = require "moonwire.sys.roster"
local running = require "moonwire.node.mods.running"
local saves = require "moonwire.node.server.saves"
local saving = require "moonwire.node.server.saving"
local schedules = require "moonwire.node.store.schedules"
local sessions = require "moonwire.node.server.sessions"
local sources = require "moonwire.node.server.sources"
local text = require "moonwire.shared.text"
local time = require "moonwire.sys.time"
local unload = require "moonwire.node.server.unload"
local values = require "moonwire.node.store.values"
local verbs = require "moonwire.node.server.ctl.verbs"

local MIN_CAPACITY, DEFAULT_PROBATION_S, BEHIND_REPORT_S, MAX_LISTED_PLAYERS = 256, 10, 10, 200

---@class mw.ServeOptions
---@field dir string the mods folder
---@field mods string[]? all of them, if none is named
---@field overlays table<string, table<string, string|false>>?
---@field secret string? the server's key; a new one by default
---@field host string? with `port`, where to listen; without, no socket is opened
---@field port integer?
---@field own_host string? this machine's address on its network, for an invite to a server that listens on all
---@field advertise string? the address for invites, in place of that
---@field relay string? its address
---@field listed boolean? at the relay
---@field fleet string|true|nil its name in one, or true for a default; the host must carry out the "fleet" notices
---@field tick_hz integer?
---@field max_players integer? these five come before what an operator saved
---@field name string?
---@field password string?
---@field allow_list boolean?
---@field allow string[]?
---@field reserve_names boolean? false frees a name while its player is away
---@field virtual_clock boolean? time passes only when the host says so, so nothing may be left to a thread
---@field probation integer? seconds
---@field database string? its file; without one nothing outlives the node
---@field copy_of string? without `database`: a backup to start from
---@field peer_messages boolean? false refuses messages between clients
---@field empty boolean? loads no mod
---@field has_player boolean? for `host`
---@field budget_ms integer? for each callback
---@field memory_mib integer? for each mod
---@field seed integer?

local entries, services = {}, {}
local behind_reported_at = -math.huge
local stopping = false
local waiting_joins = {} ---@type [integer, string][] peers and their greetings, while a new password is being hashed

---@param options mw.ServeOptions
---@return {key: string, address: string?}
local function open(options)
  if options.listed and not options.relay then error('"listed" needs a relay; give one with --relay', 0) end
  local facts, secret = overview.facts, options.secret or crypto.random()
  password.server_key, password.waits = network.identify(true, secret), options.virtual_clock == true
  facts.key = text.hex(password.server_key)
  passes.start(secret)
  running.tick_hz = options.tick_hz or running.tick_hz
  time.set_tick(running.tick_hz)
  accounts.reserve = options.reserve_names ~= false
  sources.dir, sources.overlays = options.dir, options.overlays or {}
  saving.open(options.database, options.copy_of)
  peers.enabled = options.peer_messages == true
    or (options.peer_messages == nil and database.fact "peer_messages" ~= false)
  entries.configure(options)
  password.tend(true)
  fleet.start(options.fleet)
  if not options.empty then deploy.start(options.mods or {}, options.has_player) end
  clock.release()
  if pace.paused then outbox.log("info", nil, "the game is still paused") end
  local port, problem
  if options.host then
    access.capacity = math.max(access.max_players(), MIN_CAPACITY)
    port, problem = network.listen(options.host, options.port, access.capacity)
    if not port then
      text.fail("cannot listen on %s:%d: %s. Choose another address with --listen", options.host, options.port, problem)
    end
    facts.address = ("%s:%d"):format(options.host, port)
  end
  lobby.start(options, port)
  lobby.tend()
  saving.require_commit()
  saving.checkpoint()
  return { key = facts.key, address = facts.address }
end

---@param options mw.ServeOptions
---@return {key: string, address: string?}
local function start(options)
  local ok, result, code = budget.try(open, options)
  if code == "memory" then
    error("not enough memory to start. What is saved is sound; give the server more memory", 0)
  end
  return ok and result or error(result, 0)
end

-- From the core

function entries.opened(peer, greeting)
  if stopping or saving.failure then return connection.close(peer, "stopped", "") end
  if not password.tend() then return table.insert(waiting_joins, { peer, greeting }) end
  local session = sessions.admit(peer, greeting)
  if not session then return end
  connection.control(peer, pace.message())
  if not peers.enabled then control.send(peer, "peer_messages", false) end
  hello.welcome(session)
  running.fire("join", roster.player(session.account.id))
  hello.admit_without_scripts(session)
end

local from_client = {
  hello = hello.receive,
  fetch = downloads.request,
  line = chat.receive,
  resync = hello.want_resync,
  runs = peers.announce,
  peer = peers.pass,
  stay = fleet.give_up,
}

function entries.control(peer, body)
  local session = sessions.by_peer[peer]
  if session then control.dispatch(peer, body, from_client, session) end
end

function entries.commit() saving.commit() end

function entries.sent()
  hello.after_sending()
  downloads.pump()
  lobby.tend()
end

function entries.skipped(count)
  overview.facts.skipped_ticks = overview.facts.skipped_ticks + count
  if time.realtime() < behind_reported_at + BEHIND_REPORT_S then return end
  behind_reported_at = time.realtime()
  outbox.log("warn", nil, ("running behind: skipped %d ticks, %d in all"):format(count, overview.facts.skipped_ticks))
end

entries.closed, entries.caught_up, entries.news = sessions.closed, hello.caught_up, lobby.hear
entries.refused, entries.refused_input = sessions.refused, sessions.refused_input

-- From the host

entries.ctl, entries.watched_paths, entries.edited = ctl, edits.paths, edits.reload
entries.candidates, entries.swapped, entries.audit = sources.candidates, hello.count_swapped, outbox.audit
entries.status, entries.fleet, entries.not_rolled_back = overview.status, fleet.hear, deploy.not_rolled_back

--- The options that can change while it runs.
---@param options mw.ServeOptions
function entries.configure(options)
  access.configure(options)
  probation.seconds = options.probation or DEFAULT_PROBATION_S
end

---@param with_players boolean
---@param part string? of their names
function entries.overview(with_players, part)
  local players = with_players and overview.players(MAX_LISTED_PLAYERS, part) or nil
  return { status = overview.status(), mods = overview.mods(), players = players, tick_times = time.tick_times() }
end

--- Whether all that an operator has asked for is in force, and saved.
---@return boolean
function entries.is_settled()
  if not password.tend() then return false end
  saving.commit()
  return true
end

---@param url string
function entries.dashboard(url) verbs.dashboard = url end

---@param key string the account of the player in this process
function entries.host(key) accounts.host_key = key end

---@param mod string
---@param files table<string, string|false>
function entries.overlay(mod, files) sources.overlays[mod] = files end

---@param why string? for the players
function entries.stop(why)
  if stopping then return end
  stopping = true
  outbox.log("info", nil, "stopping" .. (why and ": " .. why or ""))
  for _, session in ipairs(sessions.all()) do
    sessions.drop(session, "stopped", why)
  end
  password.tend(true)
  running.stop_all()
  fleet.stop()
  saving.close()
end

-- From the mods

services.command_ended, services.fleet = chat.command_ended, fleet.service

function services.store(mod, verb, ...) return values[verb](mod, ...) end

function services.schedule(mod, verb, ...) return schedules[verb](mod, ...) end

function services.save_problem(_, verb, name) return saves[verb .. "_problem"](name) end

services.saves, services.pause, services.set_speed = saves.list, clock.pause, clock.set_speed

for _, verb in ipairs { "save", "restore" } do
  services[verb] = function(mod, name)
    local ok, problem = pcall(saves[verb], name)
    if ok or saving.failure then return end
    outbox.log("error", mod, ("mw.%s failed: %s"):format(verb, problem))
    running.fire("save_failed", name, problem)
  end
end

function services.account(_, id) return accounts.by_id[id].key end

function services.find_online(_, word)
  local account = accounts.find_online(word)
  return account and roster.player(account.id)
end

function services.count_machines(_, ids)
  local machines = {}
  for _, id in ipairs(ids) do
    machines[accounts.machine_of(accounts.by_id[id])] = true
  end
  return #text.sorted_keys(machines)
end

function services.has_role(_, id, role) return accounts.by_id[id].roles[role] == true end

function services.is_host(_, id) return accounts.is_host(accounts.by_id[id]) end

function services.status(_, id, mod)
  local session = accounts.by_id[id].session
  if not session then return "none" end
  if session.copies[mod] then return session.copies[mod].status end
  return session.scripts and running.newest(mod) and "loading" or "none"
end

function services.hello(mod, id)
  local session = accounts.by_id[id].session
  local report = session and session.copies[mod] and session.copies[mod].report
  return report and { build = report.build, probes = report.probes, data = (plain.decode(report.data or "")) }
end

function services.tell(_, id, message, style)
  local session = accounts.by_id[id].session
  if session then sessions.tell(session, message, style) end
end

function services.kick(_, id, why)
  local session = accounts.by_id[id].session
  if session then sessions.drop(session, "kicked", why) end
end

---@param back table<string, mw.Fallback>
local function revert(back)
  local added = deploy.revert(back)
  if added[1] then unload(added) end
end

local function admit_waiting()
  while waiting_joins[1] do
    local peer, greeting = table.unpack(table.remove(waiting_joins, 1))
    if connection.facts(peer) then entries.opened(peer, greeting) end
  end
end

local function tick()
  if stopping then return end
  if password.tend() then admit_waiting() end
  probation.tick(revert)
  overview.facts.ticks = overview.facts.ticks + 1
  hello.tick(downloads.is_active)
  fleet.tend()
  for _, mod in ipairs(running.list) do
    schedules.run(mod)
  end
end

return {
  start = start,
  tick = tick,
  has_stopped = function() return stopping end,
  entries = entries,
  services = services,
}
