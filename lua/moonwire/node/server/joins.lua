--- Lets in a peer that has finished its handshake, or turns it away. hello.lua then brings it up to date.
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local errors = require "moonwire.node.base.errors"
local language = require "moonwire.shared.language"
local names = require "moonwire.shared.names"
local note = require "moonwire.node.server.note"
local phrase = require "moonwire.shared.phrase"
local roster = require "moonwire.sys.roster"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"

local MAX_NUMBERED_NAMES = 20

---@class mw.Joins
---@field access mw.Access
---@field accounts mw.Accounts
---@field chat mw.Chat
---@field hello mw.Hello
---@field outbox mw.Outbox
---@field pace mw.Pace
---@field dates mw.Dates
---@field password mw.Password
---@field peers mw.PeerRelay
---@field recorder mw.Recorder
---@field running mw.Running
---@field saving mw.Saving
---@field sessions mw.Sessions
---@field is_closed boolean the server is stopping
---@field on_joined fun(session: mw.Session)? runs once a player is welcomed, before any mod hears of them
---@field waiting [integer, table][] peers and their greetings, while a new password is being hashed
local Joins = {}
Joins.__index = Joins

---@param server mw.Server
---@return mw.Joins
function Joins.new(server)
  return setmetatable({
    access = server.access,
    accounts = server.accounts,
    chat = server.chat,
    hello = server.hello,
    outbox = server.outbox,
    pace = server.pace,
    dates = server.dates,
    password = server.password,
    peers = server.peers,
    recorder = server.recorder,
    running = server.running,
    saving = server.saving,
    sessions = server.sessions,
    is_closed = false,
    waiting = {},
  }, Joins)
end

--- Checks the name in a greeting. If it is taken and the client accepts any name, a number is added to it.
---@param self mw.Joins
---@param key string
---@param greeting table
---@return mw.Text? problem
local function choose_name(self, key, greeting)
  local wanted = greeting.name
  local problem = names.problem(wanted)
  if problem then return problem end
  local conflict, is_online = self.accounts:find_conflict(key, wanted)
  for attempt = 2, greeting.any_name and MAX_NUMBERED_NAMES or 0 do
    if not conflict then break end
    greeting.name = names.numbered(wanted, attempt < 10 and attempt or math.random(10, 999999))
    problem = names.problem(greeting.name)
    if problem then return problem end
    conflict, is_online = self.accounts:find_conflict(key, greeting.name)
  end
  if not conflict then return nil end
  local taken = is_online and "name_online" or "name_reserved"
  return phrase.built_in(conflict.name == greeting.name and taken or taken .. "_alike", { name = conflict.name })
end

---@param self mw.Joins
---@param key string
---@param address string
---@param greeting table
---@return string? reason
---@return mw.Text? message
local function find_refusal(self, key, address, greeting)
  local reason, message = self.access:check(key, address, greeting)
  if reason then return reason, message end
  message = choose_name(self, key, greeting)
  if message then return "name", message end
  local has_place = self.accounts:session_of(key) or key == self.accounts.host_key
  if not has_place and self.sessions.count >= self.access:max_players() then
    return "full", phrase.built_in("join_full", { players = self.sessions.count, most = self.access:max_players() })
  end
end

--- Makes a session for a new peer, or closes its connection.
---@param self mw.Joins
---@param peer integer
---@param greeting table
---@return mw.Session?
local function admit(self, peer, greeting)
  local public_key, address, _, _, route = connection.facts(peer)
  local key = text.hex(public_key)

  local ok, reason, message = errors.catch(find_refusal, self, key, address, greeting)
  if not ok then
    self.outbox:log("error", nil, reason --[[@as string]])
    reason, message = "refused", phrase.built_in "join_unreadable"
  end
  local account
  if not reason then
    local older = self.accounts:session_of(key)
    if older then self.sessions:drop(older, "replaced") end
    account = self.accounts:open(key, greeting.name, not greeting.any_name)
    if not connection.admit(peer, account.id, account.name) then
      reason, message = "memory", phrase.built_in "join_memory"
    end
  end
  if reason then
    self.sessions:count_refusal(reason)
    local why = self.sessions:close(peer, language.parse(greeting.language), reason, message or "")
    return self.outbox:log("info", nil, ("turned away %s: %s"):format(address, why))
  end

  local by_way_of = route and " (" .. route .. ")" or ""
  self.outbox:log("info", nil, ("%s joined from %s%s"):format(greeting.name, address, by_way_of))
  return self.sessions:add(peer, account, address, greeting)
end

--- Tells a new session of the server's state that no mod has a part in.
---@param session mw.Session
function Joins:greet(session)
  connection.control(session.peer, self.pace:message())
  self.dates:tell(session.peer)
  if not self.peers:is_enabled() then control.send(session.peer, "peer_messages", false) end
  self.chat:greet(session.peer)
  self.sessions:send_translations(session)
end

--- Handles a player whose handshake is done.
---@param peer integer
---@param greeting table
function Joins:opened(peer, greeting)
  if self.is_closed or self.saving.failure then return connection.close(peer, "stopped", "") end
  if not self.password:poll() then return table.insert(self.waiting, { peer, greeting }) end
  self.recorder:before_join()
  local session = admit(self, peer, greeting)
  if not session then return end
  local account = session.account
  note("join", account.id, account.key, { name = account.name, language = session.language, scripts = session.scripts })
  self:greet(session)
  self.hello:welcome(session)
  if self.on_joined then self.on_joined(session) end
  self.running:fire("join", roster.player(session.account.id))
  self.hello:admit_without_scripts(session)
end

--- Goes on with the peers that waited for a new password, once it is in force.
function Joins:tick()
  if not self.password:poll() then return time.stay_awake() end
  while self.waiting[1] do
    local peer, greeting = table.unpack(table.remove(self.waiting, 1))
    if connection.facts(peer) then self:opened(peer, greeting) end
  end
end

return Joins
