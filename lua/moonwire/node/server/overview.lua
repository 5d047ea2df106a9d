--- Describes a server as plain data, for `ctl`, the metrics and the dashboard.
local connection = require "moonwire.sys.connection"
local invite = require "moonwire.shared.invite"
local network = require "moonwire.sys.network"
local rooms = require "moonwire.sys.rooms"
local roster = require "moonwire.sys.roster"
local routes = require "moonwire.sys.routes"
local time = require "moonwire.sys.time"
local vms = require "moonwire.sys.vms"

local overview = {}

--- Says how the server stands towards its standby, or towards the host that it stands by for.
---@param server mw.Server
---@return string state
---@return string? name of that other server
function overview.standby(server)
  local standby, succession = server.migration.standby, server.migration.succession
  if standby then
    local state = standby:has_warrant() and "standing_by" or standby.stage == "copying" and "copying" or "offering"
    return state, invite.describe(standby.target)
  end
  local other = succession.appointment or succession.successor
  if not other then return "none" end
  if succession.state == "hosting" then return other.stage == "counting" and "ready" or "catching_up", other.name end
  return succession.state == "recalling" and "in_doubt" or succession.state, other.name
end

---@param server mw.Server
---@return table<string, any>
function overview.status(server)
  local traffic, tick_ms, worst_tick_ms = network.traffic(), server.ticks:recent_times()
  local data = {
    name = server.options.values.name,
    key = server.key,
    address = server.address,
    relay = server.lobby.relay_state,
    standby = overview.standby(server),
    uptime_s = math.floor(time.realtime()),
    ticks = traffic.ticks,
    skipped_ticks = server.ticks.skipped,
    tick_hz = server.running.tick_hz,
    tick_ms = tick_ms,
    worst_tick_ms = worst_tick_ms,
    players = server.sessions.count,
    max_players = server.access:max_players(),
    mods = #server.running.list,
    joins = server.sessions.counters.joins,
    leaves = server.sessions.counters.leaves,
    ignored_connects = traffic.ignored.crowded,
    ignored = traffic.ignored,
    refusals = server.sessions.refusals,
  }
  for name in ("handshakes bytes_in bytes_out datagrams_in datagrams_out datagram_bytes_out"):gmatch "%S+" do
    data[name] = traffic[name]
  end
  data.samples, data.late_ticks, data.protocol = traffic.samples, traffic.late_ticks, traffic.protocol
  data.voice_frames_in, data.voice_frames_out, data.voice_dropped = routes.counts()
  if server.member then server.member:add_status(data) end
  return data
end

---@param server mw.Server
---@param most integer? lists only this many, in the order in which they joined
---@param part string? lists only those whose name contains this
---@return table[]
function overview.players(server, most, part)
  local players = {}
  for _, session in ipairs(server.sessions:all()) do
    if #players == most then break end
    local account, mods = session.account, {}
    if not part or account.name:lower():find(part:lower(), 1, true) then
      for name, copy in pairs(session.copies) do
        mods[name] = copy.status
      end
      players[#players + 1] = {
        id = account.id,
        name = account.name,
        account = account.key,
        address = server.sessions:current_address(session),
        ping = select(4, roster.facts(roster.player(account.id))),
        loss = select(4, connection.facts(session.peer)),
        route = select(5, connection.facts(session.peer)) or "direct",
        room = rooms.room_of(roster.player(account.id)),
        roles = server.accounts:roles_of(account),
        mod_status = mods,
        hello_asks = session.asks,
      }
    end
  end
  return players
end

---@param server mw.Server
---@return table[]
function overview.mods(server)
  local mods, server_errors, client_errors = {}, server.script_errors:count_current()
  for index, mod in ipairs(server.running.list) do
    local deploy, latest = server.deploy_log.current[mod.name], server.deploy_log:latest(mod.name)
    local is_reverted = deploy and deploy == latest and deploy.by == "probation"
    local previous, time_ns = server.sources.previous[mod.name], 0
    for _, cost in ipairs(vms.call(mod.slot, "costs")) do
      time_ns = time_ns + cost.self_ns
    end
    mods[index] = {
      name = mod.name,
      version = mod.snapshot.manifest.version,
      generation = mod.number,
      hash = mod.snapshot.hash,
      client_hash = mod.snapshot.client_hash,
      folder = server.sources:root(mod.name),
      previous_hash = previous and previous.hash,
      probation_s = server.probation:seconds_left(mod.name),
      memory_bytes = vms.memory(mod.slot),
      time_ms = time_ns / 1e6,
      errors = server.faults.counts[mod.name] or 0,
      build_errors = server_errors[mod.name] or 0,
      client_errors = client_errors[mod.name] or 0,
      deploy = server.deploy_log:describe_current(mod.name),
      failed_deploy = is_reverted and server.deploy_log:latest(mod.name, deploy) or latest ~= deploy and latest or nil,
      switched_off = vms.call(mod.slot, "switched_off"),
    }
  end
  return mods
end

return overview
