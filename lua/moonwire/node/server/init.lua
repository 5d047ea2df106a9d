--- The server's role: wires the core's news and the mods' requests to the modules beside this one.
local accounts = require "moonwire.node.server.accounts"
local chat = require "moonwire.node.server.chat"
local control = require "moonwire.node.control"
local ctl = require "moonwire.node.server.ctl"
local deploy = require "moonwire.node.server.deploy"
local downloads = require "moonwire.node.server.downloads"
local hello = require "moonwire.node.server.hello"
local outbox = require "moonwire.node.outbox"
local pace = require "moonwire.node.pace"
local relay = require "moonwire.node.server.relay"
local running = require "moonwire.mod.running"
local saving = require "moonwire.node.server.saving"
local sessions = require "moonwire.node.server.sessions"
local sys = require "moonwire.sys"
local text = require "moonwire.text"
local values = require "moonwire.store.values"

local DEFAULT_MAX_PLAYERS, BEHIND_REPORT_S = 256, 10

---@class mw.ServeOptions
---@field dir string the mods folder
---@field mods string[]? all of them, if none is named
---@field overlays table<string, table<string, string|false>>?
---@field secret string? the server's key; a new one by default
---@field host string? with `port`, where to listen; without, no socket is opened
---@field port integer?
---@field tick_hz integer?
---@field max_players integer?
---@field database string? its file; without one nothing outlives the node
---@field copy_of string? without `database`: a backup to start from
---@field relay boolean? false refuses messages between clients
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
  local facts = ctl.facts
  facts.key = text.hex(sys.identify(true, options.secret or sys.random()))
  running.tick_hz = options.tick_hz or running.tick_hz
  sys.set_tick(running.tick_hz)
  sessions.max_players = options.max_players or DEFAULT_MAX_PLAYERS
  deploy.dir, deploy.overlays = options.dir, options.overlays or {}
  relay.enabled = options.relay ~= false
  saving.open(options.database, options.copy_of)
  if not options.empty then deploy.load(options.mods or {}, options.has_player) end
  if options.host then
    local port, problem = sys.listen(options.host, options.port, sessions.max_players)
    if not port then
      text.fail("cannot listen on %s:%d: %s. Choose another address with --listen", options.host, options.port, problem)
    end
    facts.address = ("%s:%d"):format(options.host, port)
  end
  saving.require_commit()
  return { key = facts.key, address = facts.address }
end

-- From the core

function entries.opened(peer, greeting)
  if stopping or saving.failure then return sys.close(peer, "stopped", "") end
  local session = sessions.admit(peer, greeting)
  if not session then return end
  sys.control(peer, pace.message())
  if not relay.enabled then control.send(peer, "relay", false) end
  hello.welcome(session)
  running.fire("join", sys.player(session.account.id))
  hello.admit_without_scripts(session)
end

local from_client = {
  hello = hello.receive,
  fetch = downloads.request,
  line = chat.receive,
  resync = hello.want_resync,
  runs = relay.announce,
  peer = relay.pass,
}

function entries.control(peer, body)
  local session = sessions.by_peer[peer]
  if session then control.dispatch(peer, body, from_client, session) end
end

function entries.commit() saving.commit() end

function entries.sent()
  hello.fire_ready()
  downloads.pump()
end

function entries.skipped(count)
  ctl.facts.skipped_ticks = ctl.facts.skipped_ticks + count
  if sys.realtime() < behind_reported_at + BEHIND_REPORT_S then return end
  behind_reported_at = sys.realtime()
  outbox.log("warn", nil, ("running behind: skipped %d ticks, %d in all"):format(count, ctl.facts.skipped_ticks))
end

entries.closed, entries.caught_up = sessions.closed, hello.caught_up
entries.refused, entries.refused_input = sessions.refused, sessions.refused_input

-- From the host

entries.ctl, entries.folders, entries.edited = ctl.run, deploy.folders, deploy.reload_edited

---@param key string the account of the player in this process
function entries.host(key) accounts.host_key = key end

---@param mod string
---@param files table<string, string|false>
function entries.overlay(mod, files) deploy.overlays[mod] = files end

function entries.stop()
  if stopping then return end
  stopping = true
  for _, session in ipairs(sessions.all()) do
    sessions.drop(session, "stopped")
  end
  running.fire "stop"
  saving.close()
end

-- From the mods

services.command_ended = chat.command_ended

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
  return session.scripts and "loading" or "none" -- the mod is being loaded just now, or is not this server's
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

local function tick()
  ctl.facts.ticks = ctl.facts.ticks + 1
  hello.tick(downloads.is_active)
end

return { start = start, tick = tick, entries = entries, services = services }
