--- The players who are connected, and the refusals that they have had. joins.lua decides who is let in.
local PeerGroups = require "moonwire.node.server.peer_groups"
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local language = require "moonwire.shared.language"
local names = require "moonwire.shared.names"
local note = require "moonwire.node.server.note"
local roster = require "moonwire.sys.roster"
local set_of = require "moonwire.node.base.set_of"
local text = require "moonwire.text"

local MAX_LOGGED_REFUSALS, MAX_GOODBYE_BYTES = 200, 2000

--- The core's reasons for closing a connection that count as refusals.
local MISCONDUCT = set_of { "protocol", "handshake", "unsealed", "malformed", "flood", "slow", "memory" }

--- The reasons for which all leave together for the game's next host, so that none is told that the others have left.
local WITH_THE_GAME = set_of { "migrated", "superseded" }

---@class mw.Session one connection; a rejoin starts a new one
---@field peer integer
---@field account mw.Account
---@field exact string with `folded`, the skeletons of their name
---@field folded string
---@field address string the one that it joined from
---@field scripts boolean false for a client that runs none
---@field language string? its player's, if the client named one
---@field has_translations boolean? it has been sent some of the mods' translations of Moonwire's messages
---@field moves boolean its client can change servers
---@field follows boolean its client follows the game to another host
---@field is_resuming boolean? it came from the last host, and has not been sent `ready` here
---@field pass any the one that it joined with
---@field copies table<string, mw.Copy> by mod
---@field ready boolean the client has been sent `ready`
---@field asks integer how often it was asked for a hello, since the mods last changed
---@field logged table<string, true> the refusals that have been logged for it
---@field logged_count integer
---@field resync_at number? when it may next be sent the whole state again
---@field runs table<string, string> the mods that other clients can reach on it, each with its encoded `peer_ready`
---@field run_count integer
---@field watches table<string, true> those of them for which it is told who else runs them
---@field group mw.PeerGroup? once it runs a mod
---@field may_pass (fun(): boolean)? the token bucket for its messages to other clients
---@field lines_read integer? how many lines it has typed
---@field may_type (fun(): boolean)? the token bucket for its lines
---@field may_report (fun(): boolean)? the token bucket for its reports of errors

---@class mw.Sessions
---@field outbox mw.Outbox
---@field running mw.Running
---@field translator mw.Translator
---@field by_peer table<integer, mw.Session>
---@field by_exact table<string, mw.Account> by one skeleton of the name; no two who are online share either
---@field by_folded table<string, mw.Account> by the other
---@field groups mw.PeerGroups
---@field count integer
---@field counters {joins: integer, leaves: integer}
---@field refusals table<string, integer> counts, by reason
---@field refusal_kinds integer
---@field changed table<mw.Session, true>? while a standby is fed: those of which it has old news
local Sessions = {}
Sessions.__index = Sessions

---@param server mw.Server
---@return mw.Sessions
function Sessions.new(server)
  return setmetatable({
    outbox = server.outbox,
    running = server.running,
    translator = server.translator,
    by_peer = {},
    by_exact = {},
    by_folded = {},
    groups = PeerGroups.new(),
    count = 0,
    counters = { joins = 0, leaves = 0 },
    refusals = {},
    refusal_kinds = 0,
  }, Sessions)
end

--- Starts or stops listing the sessions that change. At the start, all count as changed.
---@param on boolean
function Sessions:track_changes(on)
  self.changed = on and {} or nil
  for _, session in pairs(self.by_peer) do
    self:touch(session)
  end
end

--- Says that a session has begun, changed or ended.
---@param session mw.Session
function Sessions:touch(session)
  if self.changed then self.changed[session] = true end
end

---@return table<mw.Session, true> changed since the last call
function Sessions:take_changes()
  local changed = assert(self.changed)
  self.changed = {}
  return changed
end

---@param reason string
function Sessions:count_refusal(reason)
  if not self.refusals[reason] then
    self.refusal_kinds = self.refusal_kinds + 1
    if self.refusal_kinds > MAX_LOGGED_REFUSALS then reason = "other" end
  end
  self.refusals[reason] = (self.refusals[reason] or 0) + 1
end

--- Counts a refusal, and logs it once for each connection, subject and reason.
---@param peer integer
---@param what string
---@param reason string
---@return boolean? is_first it was logged
function Sessions:refused(peer, what, reason)
  self:count_refusal(reason)
  local session, key = self.by_peer[peer], what .. " " .. reason
  local mod, message = what:match "^(.*)%.(.*)$"
  if session and self.running.traced[mod] then
    self.outbox:trace(mod, ("server drop %s for %s: %s"):format(message, session.account.name, reason))
  end
  if not session or session.logged[key] or session.logged_count == MAX_LOGGED_REFUSALS then return end
  session.logged[key], session.logged_count = true, session.logged_count + 1
  self.outbox:log("info", nil, ("refused %s for %s: %s"):format(what, session.account.name, reason))
  return true
end

--- Reports a refused input. Inputs are not answered, so the sender is told of each kind of refusal only once.
---@param peer integer
---@param name string
---@param reason string
---@param why string
function Sessions:refused_input(peer, name, reason, why)
  if self:refused(peer, name, reason) then control.send(peer, "denied", name, reason, why) end
end

--- Lists the sessions in the order in which they connected.
---@return mw.Session[]
function Sessions:all()
  local all = text.sorted_keys(self.by_peer) --[[@as any[] ]]
  for index, peer in ipairs(all) do
    all[index] = self.by_peer[peer]
  end
  return all
end

--- Finds the players who are online under a name with either skeleton. There are at most two.
---@param exact string?
---@param folded string?
---@return mw.Account[]
function Sessions:find_namesakes(exact, folded)
  local found = { self.by_exact[exact] }
  if self.by_folded[folded] ~= found[1] then found[#found + 1] = self.by_folded[folded] end
  return found
end

--- Returns the address that a player is at now, since a connection can move to a new one.
---@param session mw.Session
---@return string
function Sessions:current_address(session) return select(2, connection.facts(session.peer)) or session.address end

--- Shows a player a line of text, in their language.
---@param session mw.Session
---@param message mw.Text
---@param style string?
function Sessions:tell(session, message, style)
  control.send(
    session.peer,
    "tell",
    self.outbox:redact_for_player(self.translator:render(message, session.language)),
    style
  )
end

--- Sends a client that runs no scripts the mods' translations of Moonwire's messages, since it downloads no mod.
---@param session mw.Session
function Sessions:send_translations(session)
  local supplied = not session.scripts and self.translator:supplied_for(session.language)
  if not supplied or not (next(supplied) or session.has_translations) then return end
  session.has_translations = true
  control.send(session.peer, "translations", supplied)
end

--- Closes a connection, and says why in its player's language.
---@param peer integer
---@param reader string? their language
---@param reason string
---@param message mw.Text
---@return string message for the log
function Sessions:close(peer, reader, reason, message)
  local function render(tag) return text.cut(self.translator:render(message, tag), MAX_GOODBYE_BYTES) end
  connection.close(peer, reason, render(reader))
  return render(nil)
end

--- Sends every client a control message.
---@param name string
---@param ... any
function Sessions:broadcast(name, ...)
  for _, session in ipairs(self:all()) do
    control.send(session.peer, name, ...)
  end
end

--- Starts a session for a peer that has been let in.
---@param peer integer
---@param account mw.Account
---@param address string
---@param greeting table what the client said in the handshake
---@return mw.Session
function Sessions:add(peer, account, address, greeting)
  local exact, folded = names.skeletons(account.name)
  local session = {
    peer = peer,
    account = account,
    exact = exact,
    folded = folded,
    address = address,
    scripts = greeting.scripts ~= false,
    language = language.parse(greeting.language),
    moves = greeting.moves == true,
    follows = greeting.follows == true,
    pass = greeting.pass,
    copies = {},
    runs = {},
    run_count = 0,
    watches = {},
    ready = false,
    asks = 0,
    logged = {},
    logged_count = 0,
  }
  self.by_exact[exact], self.by_folded[folded] = account, account
  self.by_peer[peer], session.account.session = session, session
  self.count, self.counters.joins = self.count + 1, self.counters.joins + 1
  self:touch(session)
  return session
end

--- Ends a session, unless it has ended already. `leave` fires now, and the connection closes after this update.
---@param session mw.Session
---@param reason string
---@param message mw.Text? for the player
function Sessions:drop(session, reason, message)
  if self.by_peer[session.peer] ~= session then return end
  note("leave", session.account.id, reason)
  self.by_peer[session.peer], session.account.session = nil, nil
  self.by_exact[session.exact], self.by_folded[session.folded] = nil, nil
  self.groups:remove(session)
  self.count, self.counters.leaves = self.count - 1, self.counters.leaves + 1
  self:touch(session)
  local why = self:close(session.peer, session.language, reason, message or "")
  connection.dismiss(session.peer, WITH_THE_GAME[reason] and "" or reason)
  local detail = why ~= "" and ": " .. why or ""
  self.outbox:log("info", nil, ("%s left (%s%s)"):format(session.account.name, reason, detail))
  self.running:fire("leave", roster.player(session.account.id), reason)
end

--- Ends the session of a connection that the core has closed.
---@param peer integer
---@param reason string
---@param message string
function Sessions:closed(peer, reason, message)
  local session = self.by_peer[peer]
  if MISCONDUCT[reason] then self:count_refusal(reason) end
  if session then self:drop(session, reason, message) end
end

return Sessions
