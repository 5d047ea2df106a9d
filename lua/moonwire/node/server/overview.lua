--- The state of a server as plain data, for `ctl`, the metrics and the dashboard.
local access = require "moonwire.node.server.access"
local connection = require "moonwire.sys.connection"
local deploy = require "moonwire.node.server.deploy"
local network = require "moonwire.sys.network"
local outbox = require "moonwire.node.outbox"
local probation = require "moonwire.node.server.probation"
local records = require "moonwire.node.server.fleet.records"
local roster = require "moonwire.sys.roster"
local running = require "moonwire.node.mods.running"
local sessions = require "moonwire.node.server.sessions"
local snapshot = require "moonwire.node.mods.snapshot"
local sources = require "moonwire.node.server.sources"
local text = require "moonwire.shared.text"
local time = require "moonwire.sys.time"
local vms = require "moonwire.sys.vms"

local overview = {
  facts = { ticks = 0, skipped_ticks = 0 }, ---@type table<string, any> what `status` reports besides
}

---@return table<string, any>
function overview.status()
  local traffic, times = network.traffic(), time.tick_times()
  local data = {
    name = access.values.name,
    uptime_s = math.floor(time.realtime()),
    tick_hz = running.tick_hz,
    tick_ms = math.floor(times.recent_mean_s * 1e5 + 0.5) / 100,
    worst_tick_ms = math.floor(times.recent_max_s * 1e5 + 0.5) / 100,
    players = sessions.count,
    max_players = access.max_players(),
    mods = #running.list,
    joins = sessions.counters.joins,
    leaves = sessions.counters.leaves,
    ignored_connects = traffic.ignored.crowded,
    ignored = traffic.ignored,
    refusals = sessions.refusals,
  }
  for name in ("handshakes bytes_in bytes_out datagrams_in datagrams_out datagram_bytes_out"):gmatch "%S+" do
    data[name] = traffic[name]
  end
  data.samples, data.late_ticks, data.protocol = traffic.samples, traffic.late_ticks, traffic.protocol
  if overview.facts.fleet then
    data.fleet_moves, data.fleet_unshared = records.count "departure" + records.count "arrival", records.count "rule"
  end
  for key, value in pairs(overview.facts) do
    data[key] = value
  end
  return data
end

---@param most integer? of those who joined first
---@param part string? of the name
---@return table[]
function overview.players(most, part)
  local players = {}
  for _, session in ipairs(sessions.all()) do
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
        address = session.address,
        ping = select(4, roster.facts(roster.player(account.id))),
        loss = select(4, connection.facts(session.peer)),
        route = select(5, connection.facts(session.peer)) or "direct",
        roles = text.sorted_keys(account.roles),
        mod_status = mods,
        hello_asks = session.asks,
      }
    end
  end
  return players
end

---@return table[]
function overview.mods()
  local mods = {}
  for index, mod in ipairs(running.list) do
    local previous, time_ns = deploy.previous[mod.name], 0
    for _, cost in pairs(vms.call(mod.slot, "costs")) do
      time_ns = time_ns + cost[2]
    end
    mods[index] = {
      name = mod.name,
      version = mod.snapshot.manifest.version,
      generation = mod.number,
      hash = mod.snapshot.hash,
      client_hash = mod.snapshot.client_hash,
      folder = snapshot.root(sources.dir, mod.name),
      previous_hash = previous and previous.hash,
      probation_s = probation.seconds_left(mod.name),
      memory_bytes = vms.memory(mod.slot),
      time_ms = time_ns / 1e6,
      errors = outbox.faults[mod.name] or 0,
      switched_off = vms.call(mod.slot, "switched_off"),
    }
  end
  return mods
end

return overview
