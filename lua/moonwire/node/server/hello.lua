--- Brings each client's copy of each mod up to date. The server offers a build; the client loads it and says so in a
--- hello; the server accepts the hello, sends the mod's state, and then says `live`.
---
--- TRANSITIONS is the whole state machine of one copy, and `on_enter` is what each state does. `Hello:receive` is
--- where a hello arrives and is accepted.
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local crypto = require "moonwire.crypto"
local db = require "moonwire.sys.db"
local generation = require "moonwire.node.mods.generation"
local note = require "moonwire.node.server.note"
local phrase = require "moonwire.shared.phrase"
local plain = require "moonwire.sys.plain"
local read_report = require "moonwire.node.server.read_report"
local roster = require "moonwire.sys.roster"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local vms = require "moonwire.sys.vms"

local ASK_EVERY_S, MAX_ASKS = 5, 12

---@alias mw.CopyState "new"|"offered"|"accepted"|"syncing"|"live"|"inactive"|"scriptless"

--- For each state, the events that it responds to and the state that each leads to. Any other event is ignored, such as
--- a repeated hello. The events are:
---
---   offer         the client has joined, or the mod has a new client half
---   no_scripts    the same, for a client that runs no scripts
---   hello_ready   a hello says that the client runs the offered build
---   hello_failed  a hello says that it could not get that build, or could not start it
---   timeout       the client was asked MAX_ASKS times, and still has not reported the offered build
---   admitted      every mod has let the player in
---   caught_up     the mod's state has all been sent
---@type table<mw.CopyState, table<string, mw.CopyState>>
local TRANSITIONS = {
  new = { offer = "offered", no_scripts = "scriptless" },
  offered = { offer = "offered", hello_ready = "accepted", hello_failed = "inactive", timeout = "inactive" },
  accepted = { offer = "offered", admitted = "syncing", hello_failed = "inactive" },
  syncing = { offer = "offered", caught_up = "live", hello_failed = "inactive" },
  live = { offer = "offered", hello_failed = "inactive" },
  inactive = { offer = "offered", hello_ready = "accepted", hello_failed = "inactive", timeout = "inactive" },
  scriptless = { no_scripts = "scriptless" },
}

local ON_ITS_WAY = text.word_set "offered accepted syncing"

---@class mw.Copy one client's copy of one mod
---@field state mw.CopyState
---@field status "loading"|"ready"|"stale"|"broken"|"none" what mods see; a new offer does not change it
---@field report mw.Report? from the last hello that counted
---@field admitted boolean? the mod's `admit` listeners have run for this connection
---@field announced boolean? the mod's `ready` has fired for this connection
---@field told boolean? the player has been told that the mod is inactive

---@class mw.Hello
---@field deploy_log mw.DeployLog
---@field downloads mw.Downloads
---@field offers mw.Offers
---@field options mw.SavedOptions
---@field outbox mw.Outbox
---@field running mw.Running
---@field sessions mw.Sessions
---@field subscriptions mw.Subscriptions
---@field epoch string names the ids that the clients are given. It is new at each start, and passes to the next host
---@field chain mw.WarrantChain shows the clients that this server has the game by right
---@field next_ask table<mw.Session, number> when to ask again, for each client whose hello is missing or outdated
---@field newly_ready {session: mw.Session, mod: string}[] the `ready` events that have yet to fire
local Hello = {}
Hello.__index = Hello

---@param server mw.Server
---@return mw.Hello
function Hello.new(server)
  return setmetatable({
    deploy_log = server.deploy_log,
    downloads = server.downloads,
    offers = server.offers,
    options = server.options,
    outbox = server.outbox,
    running = server.running,
    sessions = server.sessions,
    subscriptions = server.subscriptions,
    epoch = text.hex(crypto.random():sub(1, 8)),
    chain = {},
    next_ask = {},
    newly_ready = {},
  }, Hello)
end

--- What happens when a copy enters each state. A mod's gate in the core decides whether its messages flow.
---@type table<mw.CopyState, fun(hello: mw.Hello, session: mw.Session, mod: mw.Generation, copy: mw.Copy, ...: any)>
local on_enter = {}

function on_enter.offered(hello, session, mod, copy)
  if copy.status == "ready" then connection.gate(session.peer, mod.slot, "swapping") end
  if copy.status == "loading" then connection.gate(session.peer, mod.slot, "waiting") end -- an unload may have shut it
  session.asks, hello.next_ask[session] = 0, time.realtime() + ASK_EVERY_S
end

function on_enter.syncing(hello, session, mod)
  connection.gate(session.peer, mod.slot, "swapping")
  hello.subscriptions:set(session, mod, true)
end

--- `Hello:caught_up` opens the gate afterwards, because the events that it releases must follow `ready`.
function on_enter.live(hello, session, mod, copy)
  if copy.status == "stale" or copy.status == "broken" then
    hello.sessions:tell(session, phrase.built_in("mod_active", { mod = mod.name }), "green")
  end
  copy.status = "ready"
  control.send(session.peer, "live", mod.name, hello.offers.by_name[mod.name].serial)
  if not copy.announced then hello.newly_ready[#hello.newly_ready + 1] = { session = session, mod = mod.name } end
  copy.announced = true
end

function on_enter.scriptless(hello, session, mod, copy)
  copy.status = "none"
  connection.gate(session.peer, mod.slot, "shut")
  hello.subscriptions:set(session, mod, false)
end

function on_enter.inactive(hello, session, mod, copy, status, why)
  connection.gate(session.peer, mod.slot, "shut")
  hello.subscriptions:set(session, mod, false)
  if copy.status == status then return end
  copy.status = status
  hello.deploy_log:count_failed_client(mod.name, session)
  hello.outbox:log("warn", mod.name, ("%s's copy is %s: %s"):format(session.account.name, status, why))
  if copy.told then return end
  copy.told = true
  local values = { text = vms.call(mod.slot, "word", "inactive"), mod = mod.name, why = why }
  hello.sessions:tell(session, phrase.built_in("mod_" .. status, values), "red")
end

--- Gives an event to a client's copy of a mod.
---@param self mw.Hello
---@param session mw.Session
---@param mod mw.Generation
---@param event string
---@param ... any for `on_enter`
---@return boolean moved the event was not ignored
local function step(self, session, mod, event, ...)
  local copy = session.copies[mod.name]
  local state = TRANSITIONS[copy.state][event]
  self.sessions:touch(session)
  if not state then return false end
  copy.state = state
  if on_enter[state] then on_enter[state](self, session, mod, copy, ...) end
  return true
end

---@param self mw.Hello
---@param session mw.Session
---@param mod mw.Generation
local function offer(self, session, mod)
  session.copies[mod.name] = session.copies[mod.name] or { state = "new", status = "loading" }
  step(self, session, mod, session.scripts and "offer" or "no_scripts")
end

--- Asks a mod whether the player may stay. That happens once for each connection, before any of its state is sent.
---@param self mw.Hello
---@param session mw.Session
---@param mod mw.Generation
---@param data string? what their copy put in the hello, if they have one
---@return boolean stays
local function admit(self, session, mod, data)
  local copy = session.copies[mod.name]
  if not copy.admitted and session.account.session == session then
    copy.admitted = true
    local reason, why = vms.call(mod.slot, "admit", roster.player(session.account.id), (plain.decode(data or "")))
    if reason then
      self.sessions:refused(session.peer, "the join", reason)
      self.sessions:drop(session, "refused", why)
    end
  end
  return session.account.session == session
end

--- Starts sending the state of the accepted copies. A newcomer is sent none until every mod has let them in.
---@param self mw.Hello
---@param session mw.Session
local function send_state(self, session)
  for _, mod in ipairs(self.running.list) do
    if session.account.session ~= session or not (session.ready or session.copies[mod.name].admitted) then return end
  end
  for _, mod in ipairs(self.running.list) do
    step(self, session, mod, "admitted")
  end
end

-- From the client

--- Sends a new session the list of offers.
---
--- A client must never know of mods that a standby does not. It would keep their ids through a takeover, after which
--- those mean nothing, or something else. So this waits for the standby, and so does any change to the list.
---@param session mw.Session
function Hello:welcome(session)
  self.deploy_log:count_client()
  db.await_standby()
  control.send(session.peer, "name", self.options.values.name)
  local values = { session.account.id, self.running.tick_hz, self.offers:for_welcome(), self.epoch }
  values[#values + 1] = self.chain[1] and self.chain
  control.send(session.peer, "welcome", table.unpack(values))
  for _, mod in ipairs(self.running.list) do
    offer(self, session, mod)
  end
  connection.await_state(session.peer)
end

--- Greets a player who is on their way from the game's last host. The offers follow when the mods have started.
---@param session mw.Session
function Hello:resume(session)
  control.send(session.peer, "name", self.options.values.name)
  control.send(session.peer, "resumed", session.account.id)
  connection.await_state(session.peer)
end

--- A client without scripts sends no hello, so the mods are asked about it straight after `join`.
---@param session mw.Session
function Hello:admit_without_scripts(session)
  for _, mod in ipairs(session.scripts and {} or self.running.list) do
    admit(self, session, mod)
  end
end

--- Acts on what a hello says about the current offer of one mod.
---@param self mw.Hello
---@param session mw.Session
---@param mod mw.Generation
---@param report mw.Report
local function take_report(self, session, mod, report)
  if report.status == "ready" and report.build ~= self.offers.by_name[mod.name].hash then
    report.status, report.why = "stale", "it runs another build"
  end
  note("hello", session.account.id, mod.name, report)
  session.copies[mod.name].report = report
  if not admit(self, session, mod, report.data) then return end
  local event = report.status == "ready" and "hello_ready" or "hello_failed"
  step(self, session, mod, event, report.status, report.why or "no reason given")
end

--- Handles a hello. A report counts only if it quotes the serial of the mod's current offer.
---@param session mw.Session
---@param reports any
function Hello:receive(session, reports)
  control.require(session.scripts and type(reports) == "table", "a malformed hello")
  local outdated = false
  for _, mod in ipairs(self.running.list) do
    local report = reports[mod.name] and read_report(reports[mod.name])
    if report and report.serial == self.offers.by_name[mod.name].serial then take_report(self, session, mod, report) end
    outdated = outdated or self.offers:is_outdated(session, mod.name)
  end
  if not outdated then self.next_ask[session] = nil end
  send_state(self, session)
end

-- From the core

--- Makes sure that nobody plays on unaware of the events that they lost during a download. The player is told, and
--- their client is resynced, so that its mods hear `resync` and can rebuild what they derive from events.
---@param self mw.Hello
---@param session mw.Session
local function report_lost_events(self, session)
  local count = connection.take_lost_events(session.peer)
  if count == 0 then return end
  local message = "%s missed %d events while loading, and is being resynced"
  self.outbox:log("warn", nil, message:format(session.account.name, count))
  self.sessions:tell(session, phrase.built_in("events_missed", { count = count }), "red")
  self.subscriptions:request_resync(session)
end

--- The batch that is being written completes a client's state. No mod's code may run here.
---@param peer integer
function Hello:caught_up(peer)
  local session = self.sessions.by_peer[peer]
  if not session then return end
  local arrived, loading = {}, false
  for _, mod in ipairs(self.running.list) do
    if step(self, session, mod, "caught_up") then arrived[#arrived + 1] = mod end
    local copy = session.copies[mod.name]
    loading = loading or copy.status == "loading" or session.is_resuming == true and ON_ITS_WAY[copy.state] ~= nil
  end
  if (not session.ready or session.is_resuming) and not loading then
    session.ready, session.is_resuming = true, nil
    self.sessions:touch(session)
    control.send(peer, "ready")
    connection.gate(peer, 0, "open") -- the trusted VM's own gate, which lets the player speak and hear
  end
  self.subscriptions:finish_resync(session)
  if arrived[1] then report_lost_events(self, session) end
  for _, mod in ipairs(arrived) do
    connection.gate(peer, mod.slot, "open")
  end
end

--- Fires the `ready` events that `caught_up` could not.
function Hello:after_sending()
  local due = self.newly_ready
  if due[1] then self.newly_ready = {} end
  for _, item in ipairs(due) do
    local account = item.session.account
    if account.session == item.session then
      vms.call(self.running.by_name[item.mod].slot, "fire", "ready", roster.player(account.id))
    end
  end
end

---@param self mw.Hello
---@param session mw.Session
local function give_up(self, session)
  self.next_ask[session] = nil
  for _, mod in ipairs(self.running.list) do
    if self.offers:is_outdated(session, mod.name) and admit(self, session, mod) then
      local why = ("no hello for build %s"):format(text.cut(self.offers.by_name[mod.name].hash, 11))
      step(self, session, mod, "timeout", "stale", why)
    end
  end
  send_state(self, session)
end

--- Asks again for hellos that are missing or outdated, and in the end gives up, unless the client is still downloading.
function Hello:tick()
  if not next(self.next_ask) then return end
  local now = time.realtime()
  for session, due in pairs(self.next_ask) do
    if session.account.session ~= session then
      self.next_ask[session] = nil
    elseif now >= due and session.asks < MAX_ASKS then
      session.asks, self.next_ask[session] = session.asks + 1, due + ASK_EVERY_S
      control.send(session.peer, "hello?")
    elseif now >= due and not self.downloads:is_active(session) then
      give_up(self, session)
    end
  end
end

-- From deploys

--- Offers the new generations of a swap, before anything of theirs is sent. If no client half has changed, the clients
--- hear nothing and are not even listed.
---@param mods mw.Generation[]
---@param before table<string, mw.Generation> their predecessors
function Hello:announce(mods, before)
  local everyone ---@type mw.Session[]?
  local last_serial = self.offers.last_serial
  for _, mod in ipairs(mods) do
    if self.offers:update(mod) then
      everyone = everyone or self.sessions:all()
      local reshaped = generation.reshaped(before[mod.name], mod)
      for _, session in ipairs(everyone) do
        offer(self, session, mod)
        for _, id in ipairs(reshaped) do
          connection.subscribe(session.peer, id, false)
        end
      end
    end
  end
  if not everyone then return end
  db.await_standby()
  local message = self.offers:message(last_serial)
  for _, session in ipairs(everyone) do
    connection.control(session.peer, message)
  end
end

--- Fires `join` in a mod that was added to a running server, for each player who is already there.
---@param mod mw.Generation
function Hello:introduce(mod)
  for _, session in ipairs(self.sessions:all()) do
    if session.account.session == session then vms.call(mod.slot, "fire", "join", roster.player(session.account.id)) end
    if not session.scripts then admit(self, session, mod) end
  end
end

--- Tells the clients that a mod has been unloaded.
---@param mod mw.Generation
function Hello:withdraw(mod)
  self.offers:remove(mod.name)
  self.subscriptions:clear_later(mod)
  db.await_standby()
  local message = self.offers:message(self.offers.last_serial)
  for _, session in ipairs(self.sessions:all()) do
    session.copies[mod.name] = nil
    self.sessions:touch(session)
    connection.gate(session.peer, mod.slot, "shut")
    self.subscriptions:set(session, mod, false)
    connection.control(session.peer, message)
    send_state(self, session) -- the newcomer may have been waiting only for this mod to admit them
  end
end

--- Counts the clients with scripts that run the current build of all these mods, and those that cannot.
---@param names string[]
---@return {total: integer, swapped: integer, failed: integer}
function Hello:count_swapped(names)
  local counts = { total = 0, swapped = 0, failed = 0 }
  for _, session in pairs(self.sessions.by_peer) do
    local waiting, failed = false, false ---@type boolean?, boolean?
    for _, name in ipairs(names) do
      local copy = session.copies[name]
      local current = copy and copy.report and copy.report.serial == self.offers.by_name[name].serial
      waiting = waiting or (copy and (not current or copy.state == "accepted" or copy.state == "syncing"))
      failed = failed or (current and copy.report.status ~= "ready")
    end
    local outcome = failed and "failed" or not waiting and "swapped"
    if session.scripts then counts.total = counts.total + 1 end
    if session.scripts and outcome then counts[outcome] = counts[outcome] + 1 end
  end
  return counts
end

return Hello
