--- Brings each client's copy of each mod up to date: the offer, the hello, the state, then `live`.
---
--- An offer has a serial, which changes with the client half, and a hello counts only for the serial
--- that it quotes. So a hello that crosses a reload never opens a gate to the wrong layout.
local access = require "moonwire.node.server.access"
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.control"
local errors = require "moonwire.node.errors"
local outbox = require "moonwire.node.outbox"
local plain = require "moonwire.sys.plain"
local roster = require "moonwire.sys.roster"
local running = require "moonwire.node.mods.running"
local sessions = require "moonwire.node.server.sessions"
local text = require "moonwire.shared.text"
local time = require "moonwire.sys.time"
local vms = require "moonwire.sys.vms"

local ASK_EVERY_S, MAX_ASKS, MAX_PROBES, RESYNC_EVERY_S = 5, 12, 64, 1

---@class mw.Offer: mw.Ids
---@field name string
---@field version string
---@field hash string of the client half
---@field size integer
---@field serial integer

---@class mw.Report what a hello says of one mod
---@field serial integer
---@field build string? the client half that it runs
---@field status "ready"|"stale"|"broken"
---@field why string?
---@field data string? from mw.hello, encoded
---@field probes table<string, true|string>

---@class mw.Copy one client's copy of one mod
---@field status "loading"|"ready"|"stale"|"broken"|"none"
---@field report mw.Report?
---@field admitted boolean? the mod has had its say on this connection
---@field accepted boolean? it runs the current build, and its state is due
---@field arriving boolean? its state is on the way
---@field announced boolean? the mod's `ready` has fired for this connection
---@field told boolean? the player knows that it is not active

local hello = {}

local offers, last_serial = {}, 0 ---@type table<string, mw.Offer>, integer
local next_ask = {} ---@type table<mw.Session, number> those whose hello is missing or outdated
local resyncing = {} ---@type table<mw.Session, "wanted"|"arriving">
local withdrawn = {} ---@type mw.Generation[]
local newly_ready = {} ---@type {session: mw.Session, mod: string}[]

---@return mw.Offer[]
local function list_offers()
  local list = {}
  for index, mod in ipairs(running.list) do
    list[index] = offers[mod.name]
  end
  return list
end

---@param session mw.Session
---@param mod mw.Generation
---@param on boolean
local function subscribe(session, mod, on)
  for _, layout in pairs(mod.layout.tables) do
    connection.subscribe(session.peer, layout.id, on and not layout.hidden)
  end
  connection.await_state(session.peer)
end

---@param session mw.Session
---@param mod mw.Generation
---@param status "stale"|"broken"|"none"
---@param why string?
local function shut(session, mod, status, why)
  local copy = session.copies[mod.name]
  local changed = copy.status ~= status
  copy.status, copy.accepted, copy.arriving = status, false, false
  connection.gate(session.peer, mod.slot, "shut")
  subscribe(session, mod, false)
  if status == "none" or not changed then return end
  outbox.log("warn", mod.name, ("%s's copy is %s: %s"):format(session.account.name, status, why))
  if copy.told then return end
  copy.told = true
  sessions.tell(
    session,
    ("%s (%s is %s: %s)"):format(vms.call(mod.slot, "word", "inactive"), mod.name, status, why),
    "red"
  )
end

---@param session mw.Session
---@param name string
---@return boolean
local function is_outdated(session, name)
  local report = session.copies[name].report
  return not report or report.serial ~= offers[name].serial or report.status == "stale"
end

---@param session mw.Session
---@param mod mw.Generation
local function expect_copy(session, mod)
  local copy = session.copies[mod.name] or { status = "loading" }
  session.copies[mod.name], copy.accepted, copy.arriving = copy, false, false
  if not session.scripts then return shut(session, mod, "none") end
  if copy.status == "ready" then connection.gate(session.peer, mod.slot, "swapping") end
  if copy.status == "loading" then connection.gate(session.peer, mod.slot, "waiting") end -- an unload has shut it
  session.asks, next_ask[session] = 0, time.realtime() + ASK_EVERY_S
end

--- Asks a mod, once for each connection and before any of its state is sent, whether the player may stay.
---@param session mw.Session
---@param mod mw.Generation
---@param data string? what their copy put in the hello, if they have one
---@return boolean stays
local function admit(session, mod, data)
  local copy = session.copies[mod.name]
  if not copy.admitted and session.account.session == session then
    copy.admitted = true
    local reason, why = vms.call(mod.slot, "admit", roster.player(session.account.id), (plain.decode(data or "")))
    if reason then
      sessions.refused(session.peer, "the join", reason)
      sessions.drop(session, "refused", why)
    end
  end
  return session.account.session == session
end

--- Starts sending the state of the copies that were accepted. A newcomer gets none until every mod has let them in.
---@param session mw.Session
local function send_state(session)
  for _, mod in ipairs(running.list) do
    if session.account.session ~= session or not (session.ready or session.copies[mod.name].admitted) then return end
  end
  for _, mod in ipairs(running.list) do
    local copy = session.copies[mod.name]
    if copy.accepted then
      copy.accepted, copy.arriving = false, true
      connection.gate(session.peer, mod.slot, "swapping")
      subscribe(session, mod, true)
    end
  end
end

--- A client without scripts says no hello, so the mods are asked about it straight after `join`.
---@param session mw.Session
function hello.admit_without_scripts(session)
  for _, mod in ipairs(session.scripts and {} or running.list) do
    admit(session, mod)
  end
end

---@param session mw.Session
function hello.welcome(session)
  control.send(session.peer, "name", access.values.name)
  control.send(session.peer, "welcome", session.account.id, running.tick_hz, list_offers())
  for _, mod in ipairs(running.list) do
    expect_copy(session, mod)
  end
  connection.await_state(session.peer)
end

---@param mod mw.Generation
---@return mw.Offer
local function make_offer(mod)
  local tables, snapshot = {}, mod.snapshot
  for name, layout in pairs(mod.layout.tables) do
    tables[name] = layout.id
  end
  last_serial = last_serial + 1
  return {
    name = mod.name,
    version = snapshot.manifest.version,
    hash = snapshot.client_hash,
    size = #snapshot.package,
    serial = last_serial,
    uses = table.concat(mod.uses, " "),
    tables = tables,
    messages = mod.layout.messages,
  }
end

--- After a swap, and before anything of the new generations is sent. Clients whose half is unchanged hear nothing.
---@param mods mw.Generation[]
---@param before table<string, mw.Generation> their predecessors
function hello.announce(mods, before)
  local everyone ---@type mw.Session[]? listed only if they are concerned, so that other reloads cost nothing for each
  for _, mod in ipairs(mods) do
    local offer = offers[mod.name]
    if not offer or offer.hash ~= mod.snapshot.client_hash or offer.uses ~= table.concat(mod.uses, " ") then
      offers[mod.name], everyone = make_offer(mod), everyone or sessions.all()
      local reshaped = running.reshaped(before[mod.name], mod)
      for _, session in ipairs(everyone) do
        expect_copy(session, mod)
        for _, id in ipairs(reshaped) do
          connection.subscribe(session.peer, id, false)
        end
      end
    end
  end
  local message = plain.encode("mods", "mods", list_offers())
  for _, session in ipairs(everyone or {}) do
    connection.control(session.peer, message)
  end
end

--- For a mod that is added to a running server, those who are there join now.
---@param mod mw.Generation
function hello.introduce(mod)
  for _, session in ipairs(sessions.all()) do
    if session.account.session == session then vms.call(mod.slot, "fire", "join", roster.player(session.account.id)) end
    if not session.scripts then admit(session, mod) end
  end
end

--- The mod no longer runs. Clients close their copies first, and a tick later are sent its empty tables.
---@param mod mw.Generation
function hello.withdraw(mod)
  offers[mod.name], withdrawn[#withdrawn + 1] = nil, mod
  local message = plain.encode("mods", "mods", list_offers())
  for _, session in ipairs(sessions.all()) do
    session.copies[mod.name] = nil
    connection.gate(session.peer, mod.slot, "shut")
    subscribe(session, mod, false)
    connection.control(session.peer, message)
    send_state(session) -- it may have waited only for this mod
  end
end

--- How many of the clients with scripts run the current build of all these mods, and how many cannot.
---@param names string[]
---@return {total: integer, swapped: integer, failed: integer}
function hello.count_swapped(names)
  local counts = { total = 0, swapped = 0, failed = 0 }
  for _, session in pairs(sessions.by_peer) do
    local waiting, failed = false, false ---@type boolean?, boolean?
    for _, name in ipairs(names) do
      local copy = session.copies[name]
      local current = copy and copy.report and copy.report.serial == offers[name].serial
      waiting, failed =
        waiting or (copy and (not current or copy.accepted or copy.arriving)),
        failed or (current and copy.report.status ~= "ready")
    end
    local outcome = failed and "failed" or not waiting and "swapped"
    if session.scripts then counts.total = counts.total + 1 end
    if session.scripts and outcome then counts[outcome] = counts[outcome] + 1 end
  end
  return counts
end

---@param report any
---@return mw.Report
local function check_report(report)
  control.require(type(report) == "table" and type(report.probes) == "table", "a malformed hello")
  local known = report.status == "ready" or report.status == "stale" or report.status == "broken"
  control.require(
    known and control.is_text(report.build or "", 64) and control.is_text(report.why or "", 400),
    "a malformed hello"
  )
  control.require(
    control.is_text(report.data or "", 4096) and errors.catch(plain.decode, report.data or ""),
    "a malformed hello"
  )
  local probes, count = {}, 0
  for name, result in pairs(report.probes) do
    count = count + 1
    control.require(
      control.is_text(name, 200) and (result == true or control.is_text(result, 200)),
      "a malformed probe"
    )
    if count <= MAX_PROBES then probes[name] = result end
  end
  return {
    serial = report.serial,
    build = report.build,
    status = report.status,
    why = report.why,
    probes = probes,
    data = report.data,
  }
end

---@param session mw.Session
---@param mod mw.Generation
---@param report mw.Report
local function accept(session, mod, report)
  local copy = session.copies[mod.name]
  if report.status == "ready" and report.build ~= offers[mod.name].hash then
    report.status, report.why = "stale", "it runs another build"
  end
  local repeated = copy.report and copy.report.serial == report.serial and copy.report.status == report.status
  copy.report = report
  if not admit(session, mod, report.data) then return end
  if report.status ~= "ready" then
    return shut(session, mod, report.status --[[@as "stale"]], report.why or "no reason given")
  end
  if not repeated then copy.accepted = true end
end

---@param session mw.Session
---@param reports any
function hello.receive(session, reports)
  control.require(session.scripts and type(reports) == "table", "a malformed hello")
  local outdated = false
  for _, mod in ipairs(running.list) do
    local report = reports[mod.name] and check_report(reports[mod.name])
    if report and report.serial == offers[mod.name].serial then accept(session, mod, report) end
    outdated = outdated or is_outdated(session, mod.name)
  end
  if not outdated then next_ask[session] = nil end
  send_state(session)
end

--- The client is about to have all the state that it subscribed to. No mod's code may run here.
---@param peer integer
function hello.caught_up(peer)
  local session = sessions.by_peer[peer]
  if not session then return end
  local arrived, loading = {}, false
  for _, mod in ipairs(running.list) do
    local copy = session.copies[mod.name]
    if copy.arriving then
      if copy.status == "stale" or copy.status == "broken" then
        sessions.tell(session, mod.name .. " is active again.", "green")
      end
      copy.status, copy.arriving, arrived[#arrived + 1] = "ready", false, mod
      control.send(peer, "live", mod.name, offers[mod.name].serial)
      if not copy.announced then newly_ready[#newly_ready + 1] = { session = session, mod = mod.name } end
      copy.announced = true
    end
    loading = loading or copy.status == "loading"
  end
  if not session.ready and not loading then
    session.ready = true
    control.send(peer, "ready")
  end
  if resyncing[session] == "arriving" then
    resyncing[session] = nil
    control.send(peer, "resynced")
  end
  for _, mod in ipairs(arrived) do
    connection.gate(peer, mod.slot, "open")
  end
end

--- Fires the `ready` that `caught_up` could not, and has clients drop the rows of mods that they have closed.
function hello.after_sending()
  while withdrawn[1] do
    local mod = table.remove(withdrawn)
    for _, session in ipairs(running.by_name[mod.name] and {} or sessions.all()) do
      subscribe(session, mod, session.scripts)
    end
  end
  local due = newly_ready
  if due[1] then newly_ready = {} end
  for _, item in ipairs(due) do
    local account = item.session.account
    if account.session == item.session then
      vms.call(running.by_name[item.mod].slot, "fire", "ready", roster.player(account.id))
    end
  end
end

---@param session mw.Session
local function give_up(session)
  next_ask[session] = nil
  for _, mod in ipairs(running.list) do
    if is_outdated(session, mod.name) and admit(session, mod) then
      shut(session, mod, "stale", ("no hello for build %s"):format(text.cut(offers[mod.name].hash, 11)))
    end
  end
  send_state(session)
end

--- Sends a mod's state again to all who have it, after a change of layout that only the server knows of.
---@param mod mw.Generation
function hello.resend(mod)
  for _, session in ipairs(sessions.all()) do
    local copy = session.copies[mod.name]
    subscribe(session, mod, false)
    subscribe(session, mod, (copy.arriving or copy.status == "ready") and not is_outdated(session, mod.name))
  end
end

--- The client asks for the whole state again. Asking more often than once a second only makes it wait.
---@param session mw.Session
function hello.want_resync(session) resyncing[session] = resyncing[session] or "wanted" end

---@param session mw.Session
local function resync(session)
  resyncing[session], session.resync_at = "arriving", time.realtime() + RESYNC_EVERY_S
  for _, mod in ipairs(running.list) do
    if session.copies[mod.name].status == "ready" and not is_outdated(session, mod.name) then
      subscribe(session, mod, false)
      subscribe(session, mod, true)
    end
  end
  connection.await_state(session.peer)
end

--- Asks for hellos that are missing or outdated, and in the end stops waiting for them.
---@param is_downloading fun(session: mw.Session): boolean
function hello.tick(is_downloading)
  local now = time.realtime()
  for session, stage in pairs(resyncing) do
    if session.account.session ~= session then
      resyncing[session] = nil
    elseif stage == "wanted" and now >= (session.resync_at or 0) then
      resync(session)
    end
  end
  for session, due in pairs(next_ask) do
    if session.account.session ~= session then
      next_ask[session] = nil
    elseif now >= due and session.asks < MAX_ASKS then
      session.asks, next_ask[session] = session.asks + 1, due + ASK_EVERY_S
      control.send(session.peer, "hello?")
    elseif now >= due and not is_downloading(session) then
      give_up(session)
    end
  end
end

return hello
