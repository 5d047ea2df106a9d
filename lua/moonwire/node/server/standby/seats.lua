--- A *seat* is a player's session as it passes from one host to the next. The new host keeps each seat, with its player
--- still online to the mods, until they arrive or it is clear that they will not.
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local forms = require "moonwire.node.server.standby.forms"
local read_report = require "moonwire.node.server.read_report"
local seats = require "moonwire.sys.seats"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"

--- The empty seats are given up once nobody has arrived for this long.
local GRACE_S = 5

local STATUSES = text.word_set "loading ready stale broken none"

---@class mw.Seat
---@field id integer the player's
---@field account string
---@field address string
---@field scripts boolean
---@field language string?
---@field moves boolean
---@field follows boolean
---@field votes boolean
---@field ready boolean
---@field copies table<string, mw.Copy>

---@class mw.Seats
---@field server mw.Server
---@field empty table<string, mw.Session> by account
---@field deadline_s number? while any is kept
local Seats = {}
Seats.__index = Seats

---@param server mw.Server
---@return mw.Seats
function Seats.new(server) return setmetatable({ server = server, empty = {} }, Seats) end

--- Whether a session has a ballot. The host's own player has none, since they fail together.
---@param server mw.Server
---@param session mw.Session
---@return boolean
function Seats.votes(server, session) return session.follows and session.account.key ~= server.accounts.host_key end

--- The host's side: describes the sessions that have changed since the last call. A session's peer is its ballot.
---@param server mw.Server
---@return table<integer, mw.Seat|false> seats
---@return table<integer, string|false> voters their accounts
function Seats.describe_changes(server)
  local described, voters = {}, {}
  for session in pairs(server.sessions:take_changes()) do
    local is_here, votes = session.account.session == session, Seats.votes(server, session)
    voters[session.peer] = is_here and votes and session.account.key
    described[session.peer] = is_here
      and {
        id = session.account.id,
        account = session.account.key,
        address = session.address,
        scripts = session.scripts,
        language = session.language,
        moves = session.moves,
        follows = session.follows,
        votes = votes,
        ready = session.ready,
        copies = session.copies,
      }
  end
  return described, voters
end

--- Whether a value from the host has the form of a seat. Its copies are checked when it is kept.
---@param seat any
---@return boolean
function Seats.is_sound(seat)
  return type(seat) == "table"
    and text.is_hash(seat.account)
    and control.is_text(seat.address, 100)
    and forms.copies(seat.copies)
end

---@param given mw.Copy
---@return mw.Copy
local function copy_for_new_host(given)
  return {
    state = "new",
    status = STATUSES[given.status] and given.status or "loading",
    report = given.report and read_report(given.report),
    admitted = given.admitted == true,
    announced = given.announced == true,
    told = given.told == true,
  }
end

--- Puts the old host's players online, before the mods start. Starting those then offers them as a reload does.
---@param by_ballot table<integer, mw.Seat>
---@param mods table<string, any> those that are about to start, by name
function Seats:keep(by_ballot, mods)
  local server = self.server
  for _, ballot in ipairs(text.sorted_keys(by_ballot)) do
    local seat = by_ballot[ballot]
    local account, peer = server.accounts:with_key(seat.account), seats.reserve()
    if not account or account.session then return text.fail "the host's list of players is damaged" end
    if not connection.admit(peer, account.id, account.name) then error("not enough memory", 0) end
    local session = server.sessions:add(peer, account, seat.address, seat)
    session.ready, session.is_resuming = seat.ready == true, true
    for name in pairs(mods) do
      session.copies[name] = seat.copies[name] and copy_for_new_host(seat.copies[name])
    end
    server.joins:greet(session)
    server.hello:resume(session)
    self.empty[seat.account] = session
  end
end

--- Gives the players their time to arrive.
function Seats:await_players() self.deadline_s = time.realtime() + GRACE_S end

--- Gives an arriving client its seat, if one is kept for it.
---@param peer integer
---@return boolean is_seated
function Seats:fill(peer)
  local key, address = connection.facts(peer)
  local session = key and self.empty[text.hex(key)]
  if not session or session.account.session ~= session or not seats.fill(session.peer, peer) then return false end
  self.empty[session.account.key], session.address, self.deadline_s = nil, address, time.realtime() + GRACE_S
  self.server.outbox:log("info", nil, ("%s followed from %s"):format(session.account.name, address))
  self.server.moderation:kick_if_banned(session)
  return true
end

--- Ends the migration once everybody has come, or the rest have had their time.
function Seats:tick()
  if not self.deadline_s then return end
  local missing = {}
  for _, session in pairs(self.empty) do
    if session.account.session == session then missing[session.peer] = session end
  end
  if next(missing) and time.realtime() < self.deadline_s then return end
  self.empty, self.deadline_s = {}, nil
  for _, peer in ipairs(text.sorted_keys(missing)) do
    self.server.sessions:drop(missing[peer], "timeout")
  end
  self.server.running:fire "migrated"
end

return Seats
