--- The server's role: connects the core, the host and the mods to a server's parts.
local Migration = require "moonwire.node.server.standby"
local add_operator_entries = require "moonwire.node.server.role.operator_entries"
local add_recording_entries = require "moonwire.node.server.recording.entries"
local control = require "moonwire.node.base.control"
local disk = require "moonwire.sys.disk"
local errors = require "moonwire.node.base.errors"
local lifecycle = require "moonwire.node.server.role.lifecycle"
local make_parts = require "moonwire.node.server.role.parts"
local make_services = require "moonwire.node.server.role.services"
local plain = require "moonwire.sys.plain"
local time = require "moonwire.sys.time"
local transaction = require "moonwire.sys.transaction"
local vms = require "moonwire.sys.vms"
local voice = require "moonwire.node.server.voice"

---@class mw.ServeOptions
---@field dir string the mods folder
---@field shipped string? a second folder, for mods that are asked for by name
---@field mods string[]? all of them, if none is named
---@field overlays table<string, table<string, string|false>>?
---@field secret string? the server's key; a new one by default
---@field host string? with `port`, where to listen; without, no socket is opened
---@field port integer?
---@field own_host string? this machine's address on its network, for an invite to a server that listens on all
---@field advertise string? the address for invites, in place of `own_host`
---@field relay string? its address
---@field listed boolean? at the relay
---@field fleet string|true|nil its name in a fleet, or true for a default; the host must carry out the "fleet" notices
---@field tick_hz integer?
---@field max_players integer? like every option that `is_saved`, it overrides what an operator saved
---@field name string?
---@field password string?
---@field allow_list boolean?
---@field allow string[]?
---@field reserve_names boolean? false frees a name while its player is away
---@field utc number? with `virtual_clock`: the date at the start, in seconds since 1970
---@field virtual_clock boolean? time passes only when the host says so, so nothing may be left to a thread
---@field probation integer? seconds
---@field database string? its file; without one nothing outlives the node
---@field writer_thread boolean? false makes each commit on the node's own thread
---@field stepped_disk boolean? for a simulation, which says when the writer works
---@field copy_of string? without `database`: a backup to start from
---@field peer_messages boolean? false refuses messages between clients
---@field fetch table<string, string[]>? by mod: the hosts that `mw.fetch` may reach
---@field stubs_fetch boolean? the host answers the "fetch" notices, and no web request reaches the network
---@field standby_for mw.Target? stands by for that host, and loads no mod until it takes over
---@field player_secret string? with `standby_for`: the key of the player who offers this server
---@field reclaim boolean? hosts from its own data, even if a standby has or may have taken over
---@field empty boolean? loads no mod
---@field has_player boolean? the process also has a client, as with `moonwire host`
---@field has_program boolean? the host is the moonwire program, which finishes some commands itself
---@field recording integer? MiB; none by default
---@field answers_only_at_ticks boolean? even while it is quiet
---@field game_s number? with `virtual_clock`: game time at the start, in a new world
---@field budget_ms integer? for each callback
---@field memory_mib integer? for each mod
---@field seed integer?

--- Makes the handlers of the control messages from a client. docs/reference/protocol.md lists them.
---@param server mw.Server
---@return table<string, fun(session: mw.Session, ...: any)>
local function make_handlers(server)
  return {
    hello = function(session, reports) server.hello:receive(session, reports) end,
    fetch = function(session, requests) server.downloads:request(session, requests) end,
    cancel = function(session) server.downloads:cancel(session) end,
    downloading = function(session, ids) server.downloads:set_readable(session, ids) end,
    errors = function(session, reports) server.script_errors:receive(session, reports) end,
    listen = voice.listen,
    line = function(session, line) server.chat:receive(session, line) end,
    resync = function(session) server.subscriptions:request_resync(session) end,
    runs = function(session, names) server.peers:announce(session, names) end,
    watch = function(session, mod) server.peers:watch(session, mod) end,
    peer = function(session, ...) server.peers:pass(session, ...) end,
    stay = function(session, why) server.moves:give_up(session, why) end,
  }
end

--- Adds the entries that the core calls.
---@param server mw.Server
---@param entries mw.Entries
local function add_core_entries(server, entries)
  local handlers = make_handlers(server)

  function entries.opened(peer, encoded)
    local is_decoded, greeting = errors.catch(plain.decode, encoded)
    server.migration:opened(peer, is_decoded and type(greeting) == "table" and greeting or {})
  end

  --- A server that calls another gives no password.
  function entries.challenged() end

  function entries.closed(peer, reason, message)
    if not server.migration:closed(peer, reason, message) then server.sessions:closed(peer, reason, message) end
  end

  function entries.standby_packet(peer, packet) server.migration:receive(peer, packet) end

  function entries.control(peer, body)
    local session = server.sessions.by_peer[peer]
    if session then control.dispatch(peer, body, handlers, session) end
  end

  function entries.address_changed(peer)
    local session = server.sessions.by_peer[peer]
    if session and server.migration:is_hosting() then server.moderation:kick_if_banned(session) end
  end

  function entries.caught_up(peer) server.hello:caught_up(peer) end

  function entries.refused(peer, what, reason) server.sessions:refused(peer, what, reason) end

  function entries.refused_input(peer, name, reason, why) server.sessions:refused_input(peer, name, reason, why) end

  function entries.began_speaking(id) voice.announce(server.running, id, true) end

  function entries.stopped_speaking(id) voice.announce(server.running, id, false) end

  function entries.commit()
    server.saving:tick()
    server.migration.succession:after_commit()
    if server.migration:is_hosting() and not server.joins.is_closed then server.recorder:tick() end
  end

  function entries.sent()
    if not server.migration:is_hosting() then return end
    server.subscriptions:after_sending()
    server.hello:after_sending()
    server.downloads:pump()
    server.lobby:update_listing()
  end

  function entries.downloaded() server.downloads:refill() end

  function entries.skipped(count) server.ticks:skip(count) end

  function entries.relay_state(_, state) server.lobby:relay_changed(state) end
end

---@param ... any
---@return any ... the same, once the effects of the last transaction have been carried out
local function settled(...)
  transaction.settle()
  return ...
end

--- Adds the entries through which the host runs the server.
---@param server mw.Server
---@param entries mw.Entries
local function add_host_entries(server, entries)
  function entries.configure(given) lifecycle.configure(server, given) end

  function entries.stop(why) lifecycle.stop(server, why) end

  function entries.is_handing_over() return server.migration.stop_reason ~= nil end

  --- Opens a socket on a server that was started without one, for the harness.
  function entries.listen(host, port) return lifecycle.listen_late(server, host, port) end

  --- Names the account of the player in this process.
  function entries.host(key) server.accounts.host_key = key end

  --- Tells the server where browsers reach it.
  function entries.web(url, is_relays) server.lobby:offer_link(url, is_relays) end

  --- What a gateway needs: the server's public key, and how many players its socket has room for.
  function entries.gateway_facts() return server.lobby.target.key, server.access.capacity end

  function entries.dashboard(url) server.dashboard_url = url end

  --- Sets the files that stand in for a mod's files on disk.
  function entries.overlay(mod, files) server.sources.overlays[mod] = files end

  --- For the harness: runs code in a mod, as `ctl eval` does but with arguments.
  function entries.run(mod, code, ...) return settled(vms.call(server.running:find(mod).slot, "eval", code, ...)) end

  --- For the harness: makes an account ahead of its player's join, with this id.
  function entries.reserve_account(key, name, id) server.accounts:reserve(key, name, id) end

  --- With `stepped_disk`: has the writer perform this many of its operations.
  function entries.step_disk(count)
    time.changed_nothing()
    disk.wait(count)
  end

  function entries.watched_paths() return server.edits:paths() end

  function entries.read_ahead(names) return server.assets:read_ahead(names) end

  function entries.edited()
    if server.migration:is_hosting() then
      server.deploy_log:on_behalf_of("--watch", server.edits.reload, server.edits)
    end
  end

  --- With `stubs_fetch`: answers a "fetch" notice.
  function entries.fetched(number, result) server.web_requests.stub:answer(number, result) end

  --- Reports an event from NATS.
  function entries.fleet(kind, ...)
    server.member:handle(kind, ...)
    lifecycle.run_jobs(server)
  end
end

---@param node mw.Node
---@param given mw.ServeOptions
---@param Member mw.Member? the class, if the server is to join a fleet
---@return mw.Role
return function(node, given, Member)
  local server, entries = make_parts(node, given, Member), {}
  server.migration = Migration.new(server, given, lifecycle)
  add_core_entries(server, entries)
  add_host_entries(server, entries)
  add_operator_entries(server, entries)
  add_recording_entries(server, entries)
  return {
    parts = server,
    blobs = server.blobs,
    entries = entries,
    services = make_services(server),
    start = function() return lifecycle.start(server, given) end,
    tick = lifecycle.make_tick(server),
    has_stopped = function() return server.joins.is_closed or not server.migration:is_hosting() end,
    count_fault = function(mod, message) server.probation:count_fault(mod, message) end,
    list_error = function(mod, problem, label)
      if server.replay then return server.replay:add_error(mod, problem, label) end
      server.recorder:keep_for(server.script_errors:add(mod, problem, label))
    end,
  }
end
