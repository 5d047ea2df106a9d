--- `mw.peer` on the server, which needs no mod for it: it tracks which mods each client runs, and passes messages
--- between the clients of one room. Nothing that a client is told depends on the mods of those in another.
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local manifest = require "moonwire.shared.mod.manifest"
local plain = require "moonwire.sys.plain"
local text = require "moonwire.text"
local token_bucket = require "moonwire.node.base.token_bucket"

--- The burst is what an honest client can have sent during the longest stall that does not disconnect it.
local PER_S, BURST, MAX_MODS, MAX_BYTES, MAX_RECIPIENTS = 20, 450, 255, 8 * 1024, 256

---@class mw.PeerRelay
---@field accounts mw.Accounts
---@field options mw.SavedOptions
---@field sessions mw.Sessions
local PeerRelay = {}
PeerRelay.__index = PeerRelay

---@param server mw.Server
---@return mw.PeerRelay
function PeerRelay.new(server)
  return setmetatable({ accounts = server.accounts, options = server.options, sessions = server.sessions }, PeerRelay)
end

--- Whether messages are passed on.
---@return boolean
function PeerRelay:is_enabled() return self.options.values.peer_messages end

--- Tells a client of every other player in its room who runs a mod.
---@param self mw.PeerRelay
---@param session mw.Session
---@param mod string
local function introduce_others(self, session, mod)
  local members = self:is_enabled() and session.group.members or {}
  for _, peer in ipairs(text.sorted_keys(members)) do
    local message = peer ~= session.peer and members[peer].runs[mod]
    if message then connection.control(session.peer, message) end
  end
end

--- Sends a message to the others in a client's room who watch a mod.
---@param self mw.PeerRelay
---@param session mw.Session
---@param mod string
---@param message string
local function tell_watchers(self, session, mod, message)
  for watcher in pairs(self:is_enabled() and session.group.watchers[mod] or {}) do
    if watcher ~= session then connection.control(watcher.peer, message) end
  end
end

--- Tells those who knew of a client that it is no longer in their room.
---@param session mw.Session
---@param group mw.PeerGroup which it has left
local function say_gone(session, group)
  for _, mod in ipairs(text.sorted_keys(session.runs)) do
    for watcher in pairs(group.watchers[mod] or {}) do
      control.send(watcher.peer, "peer_gone", mod, session.account.id)
    end
  end
end

--- Introduces a client that has changed rooms to those in its new one, and them to it. `peer_gone` comes first, since a
--- client still remembers a player who left its room during a change of host.
---@param self mw.PeerRelay
---@param session mw.Session
local function arrive(self, session)
  self.sessions.groups:add(session)
  for _, mod in ipairs(text.sorted_keys(session.runs)) do
    if session.group.watchers[mod] then
      tell_watchers(self, session, mod, plain.encode("peer_gone", "peer_gone", mod, session.account.id))
      tell_watchers(self, session, mod, session.runs[mod])
    end
    if session.watches[mod] then
      control.send(session.peer, "peer_gone", mod)
      introduce_others(self, session, mod)
    end
  end
end

--- Catches up with the players who have changed rooms. It is due at each tick, and before the groups are used. All
--- leave before any arrives, so that nobody is introduced to a player who has just gone.
function PeerRelay:follow_rooms()
  local moved = self.sessions.groups:find_misplaced()
  if not moved[1] then return end
  local left = {}
  for index, session in ipairs(moved) do
    left[index] = session.group
    self.sessions.groups:remove(session)
  end
  for index, session in ipairs(moved) do
    say_gone(session, left[index])
  end
  for _, session in ipairs(moved) do
    arrive(self, session)
  end
end

--- Handles `runs`: a client names the mods that it has started since it last said so.
---@param session mw.Session
---@param names any
function PeerRelay:announce(session, names)
  control.require(
    session.ready and type(names) == "table" and #names + session.run_count <= MAX_MODS,
    "a malformed list of mods"
  )
  self:follow_rooms()
  if not session.group then self.sessions.groups:add(session) end
  for _, name in ipairs(names) do
    control.require(manifest.is_mod_name(name) and not session.runs[name], "a malformed list of mods")
    local message = plain.encode("peer_ready", "peer_ready", name, session.account.id)
    session.runs[name], session.run_count = message, session.run_count + 1
    tell_watchers(self, session, name, message)
  end
end

--- Handles `watch`: a client asks who else runs a mod, now and from now on. Only those who ask are told, because
--- telling everyone would make each join cost a message for every player.
---@param session mw.Session
---@param mod any
function PeerRelay:watch(session, mod)
  control.require(session.runs[mod] and not session.watches[mod], "a misplaced watch")
  self:follow_rooms()
  self.sessions.groups:watch(session, mod)
  introduce_others(self, session, mod)
end

--- Switches messages between clients on or off, saves that, and tells the clients.
---@param on boolean
function PeerRelay:switch(on)
  local was_on = self:is_enabled()
  self.options:save("peer_messages", on)
  if was_on == on then return end
  self.sessions:broadcast("peer_messages", on)
  self:follow_rooms()
  for _, session in ipairs(self.sessions:all()) do
    for _, mod in ipairs(text.sorted_keys(session.watches)) do
      introduce_others(self, session, mod)
    end
  end
end

---@param self mw.PeerRelay
---@param session mw.Session
---@param mod string
---@param name string
---@param reason string
local function refuse(self, session, mod, name, reason)
  self.sessions:refused(session.peer, "a message between clients", reason)
  control.send(session.peer, "peer_denied", mod, name, reason)
end

--- Handles `peer`: passes a message on to its recipients.
---@param session mw.Session
---@param mod any
---@param name any
---@param data any
---@param to any a list of players' ids, or nil for all in its room who run the mod
function PeerRelay:pass(session, mod, name, data, to)
  local valid = session.runs[mod] and control.is_text(name, 64) and control.is_text(data, MAX_BYTES)
  control.require(
    valid and (to == nil or (type(to) == "table" and #to <= MAX_RECIPIENTS)),
    "a malformed message for a peer"
  )
  session.may_pass = session.may_pass or token_bucket(PER_S, BURST)
  if not self:is_enabled() then return refuse(self, session, mod, name, "disabled") end
  if not session.may_pass() then return refuse(self, session, mod, name, "rate") end

  self:follow_rooms()
  local message, sent = plain.encode("peer", "peer", mod, name, data, session.account.id), {}
  for _, other in pairs(not to and session.group.members or {}) do
    if other ~= session and other.runs[mod] then connection.control(other.peer, message) end
  end
  for _, id in ipairs(to or {}) do
    local other = math.type(id) and self.accounts:session_of(id)
    if not (other and other.group == session.group and other.runs[mod]) then
      refuse(self, session, mod, name, "absent")
    elseif not sent[other] then
      sent[other] = true
      connection.control(other.peer, message)
    end
  end
end

return PeerRelay
