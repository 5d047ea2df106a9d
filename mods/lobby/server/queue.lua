--- Runs the matcher once a second for each mode, and only while somebody waits. In a fleet, the first by name of the
--- servers that have tickets does that for all. If two both think so, bookings.lua still seats nobody twice.
local bookings = require "server.bookings"
local hosts = require "server.hosts"
local matcher = require "server.matcher"
local mw = require "moonwire"
local reports = require "server.reports"

local Mode, Ticket = mw.entity "Mode", mw.entity "Ticket"

--- A round waits ANSWER_S for the other servers' reports. A ticket that it sends to another server is left alone for
--- SENT_S, since reports may go on listing it.
local ROUND_S, ANSWER_S, SENT_S = 1, 0.25, 3

--- A step is work of about half a microsecond.
local STEPS_PER_TICK, STEPS_PER_SEAT = 6000, 200

--- Each of these players may have to move, which counts towards the limit on calls of `mw.fleet`.
local MAX_SENT_PER_ROUND = 100

local sent = {} ---@type table<string, number> when each such ticket may be matched again

--- Makes a function that spreads a task's work over ticks, which keeps it well within the time budget.
---@return lobby.Pace
local function new_pace()
  local steps = 0
  return function(more)
    steps = steps + more
    if steps < STEPS_PER_TICK then return end
    steps = 0
    mw.sleep(0)
  end
end

---@param all table<string, lobby.Report> by server
---@return lobby.Host[] hosts in the order of their names
local function list_hosts(all)
  local list, capacities = {}, {}
  for name, report in pairs(all) do
    list[#list + 1] = { name = name, players = report.players, seated = report.seated }
  end
  table.sort(list, function(a, b) return a.name < b.name end)
  for _, server in ipairs(list[2] and mw.fleet.servers() or {}) do
    capacities[server.name] = server.max_players
  end
  for _, host in ipairs(list) do
    host.max_players = capacities[host.name] or math.max(1, host.players)
  end
  return list
end

---@param all table<string, lobby.Report> by server
---@param servers lobby.Host[]
---@param rules {window: integer, widen: integer}
---@param pace lobby.Pace
---@return lobby.Candidate[] tickets those that have waited longest first
local function list_tickets(all, servers, rules, pace)
  local list = {}
  for _, server in ipairs(servers) do
    for _, entry in ipairs(all[server.name].tickets) do
      local id, size, skill, waited, stays = table.unpack(entry)
      local ticket = { server = server.name, id = id, size = size, skill = skill, waited = waited, stays = stays }
      ticket.reach = rules.window + rules.widen * waited
      if not sent[bookings.key(ticket)] then list[#list + 1] = ticket end
      pace(8)
    end
  end
  return matcher.sorted(list, function(ticket) return -ticket.waited end, pace)
end

--- Keeps the unmatched tickets that could play on a server.
---@param tickets lobby.Candidate[]
---@param server lobby.Host
---@param pace lobby.Pace
---@return lobby.Candidate[]
local function able_to_play_on(tickets, server, pace)
  local able = {}
  for _, ticket in ipairs(tickets) do
    local can_come = not ticket.stays and server.players + ticket.size <= server.max_players
    if not ticket.is_matched and (ticket.server == server.name or can_come) then able[#able + 1] = ticket end
    pace(1)
  end
  return able
end

--- Fills the gaps in matches that are under way, and then makes new ones.
---@param mode lobby.Mode
---@param all table<string, lobby.Report> the other servers' reports
local function make_matches(mode, all)
  local name = mode.key --[[@as string]]
  local here, pace, sent_now = mw.fleet.name(), new_pace(), 0
  local rules = { teams = mw.copy(mode.teams), window = mode.window, widen = mode.widen }
  all[here] = reports.own(mode, pace)
  local servers = list_hosts(all)
  local tickets = list_tickets(all, servers, rules, pace)

  local function place_on(candidates, places, into)
    local host = sent_now < MAX_SENT_PER_ROUND and hosts.choose(candidates, places)
    if not host then return end
    local plan, players, is_local =
      { mode = name, host = host.name, into = into, places = places }, 0, host.name == here
    for _, place in ipairs(places) do
      players, is_local = players + place.ticket.size, is_local and place.ticket.server == here
    end
    for _, place in ipairs(is_local and {} or places) do
      sent[bookings.key(place.ticket)], sent_now = mw.realtime() + SENT_S, sent_now + place.ticket.size
    end
    bookings.submit(plan)
    pace(players * STEPS_PER_SEAT)
  end

  for _, server in ipairs(servers) do
    local able = able_to_play_on(tickets, server, pace)
    for _, gap in ipairs(all[server.name].gaps) do
      local places = matcher.backfill(gap, rules.window, able, pace)
      if places[1] then place_on({ server }, places, gap.id) end
    end
  end
  -- Each pass takes the tickets that one server could host, so that a match always has somewhere to go.
  for _, server in ipairs(servers) do
    local able = able_to_play_on(tickets, server, pace)
    matcher.match(rules.teams, able, pace, function(places) place_on(servers, places) end)
  end
end

local is_running = {} ---@type table<lobby.Mode, true>

---@param mode lobby.Mode
local function run_round(mode)
  if is_running[mode] or not mode.exists then return end
  is_running[mode] = true
  local _ <close> = setmetatable({}, { __close = function() is_running[mode] = nil end })
  reports.send(mode)
  mw.sleep(ANSWER_S)
  if not mode.exists then return end
  local others = reports.others(mode)
  for server, report in pairs(others) do
    if server < mw.fleet.name() and report.tickets[1] then return end
  end
  make_matches(mode, others)
end

local is_awake = false

local function wake()
  if is_awake or not Ticket:first() then return end
  is_awake = true
  mw.task(function()
    local _ <close> = setmetatable({}, { __close = function() is_awake = false end })
    while Ticket:first() do
      for key, time in pairs(sent) do
        sent[key] = time > mw.realtime() and time or nil
      end
      for mode in Mode:each() do
        if Ticket:first { mode = mode } then mw.task(function() run_round(mode) end) end
      end
      mw.sleep(ROUND_S)
    end
  end)
end

mw.on("load", wake)
Ticket:on("spawn", wake)
