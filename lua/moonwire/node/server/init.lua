--- The server's role: wires the core's news and the mods' requests to the modules beside this one.
local access = require "moonwire.node.server.access"
local accounts = require "moonwire.node.server.accounts"
local chat = require "moonwire.node.server.chat"
local control = require "moonwire.node.control"
local ctl = require "moonwire.node.server.ctl"
local deploy = require "moonwire.node.server.deploy"
local downloads = require "moonwire.node.server.downloads"
local fleet = require "moonwire.node.server.fleet"
local hello = require "moonwire.node.server.hello"
local lobby = require "moonwire.node.server.lobby"
local outbox = require "moonwire.node.outbox"
local overview = require "moonwire.node.server.overview"
local pace = require "moonwire.node.pace"
local passes = require "moonwire.node.server.passes"
local peers = require "moonwire.node.server.peers"
local probation = require "moonwire.node.server.probation"
local running = require "moonwire.mod.running"
local saving = require "moonwire.node.server.saving"
local sessions = require "moonwire.node.server.sessions"
local sys = require "moonwire.sys"
local text = require "moonwire.text"
local unload = require "moonwire.node.server.unload"
local values = require "moonwire.store.values"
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
---@field reserve_names boolean?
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

---@param options mw.ServeOptions
---@return {key: string, address: string?}
local function start(options)
  if options.listed and not options.relay then error('"listed" needs a relay; give one with --relay', 0) end
  local facts, secret = overview.facts, options.secret or sys.random()
  facts.key = text.hex(sys.identify(true, secret))
  passes.start(secret)
  running.tick_hz = options.tick_hz or running.tick_hz
  sys.set_tick(running.tick_hz)
  accounts.reserve = options.reserve_names == true
  deploy.dir, deploy.overlays = options.dir, options.overlays or {}
  peers.enabled = options.peer_messages ~= false
  saving.open(options.database, options.copy_of)
  entries.configure(options)
  fleet.start(options.fleet)
  if not options.empty then deploy.load(options.mods or {}, options.has_player) end
  local port, problem
  if options.host then
    access.capacity = math.max(access.max_players(), MIN_CAPACITY)
    port, problem = sys.listen(options.host, options.port, access.capacity)
    if not port then
      text.fail("cannot listen on %s:%d: %s. Choose another address with --listen", options.host, options.port, problem)
    end
    facts.address = ("%s:%d"):format(options.host, port)
  end
  lobby.start(options, port)
  lobby.tend()
  saving.require_commit()
  return { key = facts.key, address = facts.address }
end

-- From the core

function entries.opened(peer, greeting)
  if stopping or saving.failure then return sys.close(peer, "stopped", "") end
  local session = sessions.admit(peer, greeting)
  if not session then return end
  sys.control(peer, pace.message())
  if not peers.enabled then control.send(peer, "peer_messages", false) end
  hello.welcome(session)
  running.fire("join", sys.player(session.account.id))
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
  if sys.realtime() < behind_reported_at + BEHIND_REPORT_S then return end
  behind_reported_at = sys.realtime()
  outbox.log("warn", nil, ("running behind: skipped %d ticks, %d in all"):format(count, overview.facts.skipped_ticks))
end

entries.closed, entries.caught_up, entries.news = sessions.closed, hello.caught_up, lobby.hear
entries.refused, entries.refused_input = sessions.refused, sessions.refused_input

-- From the host

entries.ctl, entries.folders, entries.edited = ctl, deploy.folders, deploy.reload_edited
entries.candidates, entries.swapped, entries.audit = deploy.candidates, hello.count_swapped, outbox.audit
entries.status, entries.fleet = overview.status, fleet.hear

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
  return { status = overview.status(), mods = overview.mods(), players = players, tick_times = sys.tick_times() }
end

---@param url string
function entries.dashboard(url) verbs.dashboard = url end

---@param key string the account of the player in this process
function entries.host(key) accounts.host_key = key end

---@param mod string
---@param files table<string, string|false>
function entries.overlay(mod, files) deploy.overlays[mod] = files end

---@param why string? for the players
function entries.stop(why)
  if stopping then return end
  stopping = true
  outbox.log("info", nil, "stopping" .. (why and ": " .. why or ""))
  for _, session in ipairs(sessions.all()) do
    sessions.drop(session, "stopped", why)
  end
  running.fire "stop"
  fleet.stop()
  saving.close()
end

-- From the mods

services.command_ended, services.fleet = chat.command_ended, fleet.service

function services.store(mod, verb, ...) return values[verb](mod, ...) end

function services.save_objection(_, name, to_read) return saving.objection(name, to_read) end

services.saves = saving.list

for _, verb in ipairs { "save", "restore" } do
  services[verb] = function(mod, name)
    local ok, problem = pcall(saving[verb], name)
    if ok or saving.failure then return end
    outbox.log("error", mod, ("mw.%s failed, and changed nothing: %s"):format(verb, problem))
    running.fire("save_failed", name, problem)
  end
end

function services.set_pace(_, speed, paused)
  pace.set(speed or pace.speed, paused or (paused == nil and pace.paused), sys.now())
  for _, session in ipairs(sessions.all()) do
    sys.control(session.peer, pace.message())
  end
end

function services.account(_, id) return accounts.by_id[id].key end

function services.has_role(_, id, role) return accounts.by_id[id].roles[role] == true end

function services.is_host(_, id) return accounts.is_host(accounts.by_id[id]) end

function services.status(_, id, mod)
  local session = accounts.by_id[id].session
  if not session then return "none" end
  if session.copies[mod] then return session.copies[mod].status end
  for _, incoming in ipairs(session.scripts and running.incoming or {}) do
    if incoming.name == mod then return "loading" end
  end
  return "none"
end

function services.hello(mod, id)
  local session = accounts.by_id[id].session
  local report = session and session.copies[mod] and session.copies[mod].report
  return report and { build = report.build, probes = report.probes, data = (sys.decode(report.data or "")) }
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

local function tick()
  probation.tick(revert)
  overview.facts.ticks = overview.facts.ticks + 1
  hello.tick(downloads.is_active)
  if not stopping then fleet.tend() end
end

return { start = start, tick = tick, entries = entries, services = services }
