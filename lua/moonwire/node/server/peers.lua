--- `mw.peer` on the server, which needs no mod for it: it tracks which mods each client runs, and passes messages
--- between clients.
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local manifest = require "moonwire.shared.mod.manifest"
local plain = require "moonwire.sys.plain"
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

--- Tells a client of every other player who runs a mod.
---@param self mw.PeerRelay
---@param session mw.Session
---@param mod string
local function introduce_others(self, session, mod)
  for _, other in ipairs(self:is_enabled() and self.sessions:all() or {}) do
    if other ~= session and other.runs[mod] then connection.control(session.peer, other.runs[mod]) end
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
  for _, name in ipairs(names) do
    control.require(manifest.is_mod_name(name) and not session.runs[name], "a malformed list of mods")
    local message = plain.encode("peer_ready", "peer_ready", name, session.account.id)
    session.runs[name], session.run_count = message, session.run_count + 1
    for watcher in pairs(self:is_enabled() and self.sessions.watchers[name] or {}) do
      connection.control(watcher.peer, message)
    end
  end
end

--- Handles `watch`: a client asks who else runs a mod, now and from now on. Only those who ask are told, because
--- telling everyone would make each join cost a message for every player.
---@param session mw.Session
---@param mod any
function PeerRelay:watch(session, mod)
  local watchers = self.sessions.watchers[mod] or {}
  control.require(session.runs[mod] and not watchers[session], "a misplaced watch")
  self.sessions.watchers[mod], watchers[session] = watchers, true
  introduce_others(self, session, mod)
end

--- Switches messages between clients on or off, saves that, and tells the clients.
---@param on boolean
function PeerRelay:switch(on)
  local was_on = self:is_enabled()
  self.options:save("peer_messages", on)
  if was_on == on then return end
  self.sessions:broadcast("peer_messages", on)
  for mod, watchers in pairs(self.sessions.watchers) do
    for session in pairs(watchers) do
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
---@param to any a list of players' ids, or nil for all who run the mod
function PeerRelay:pass(session, mod, name, data, to)
  local valid = session.runs[mod] and control.is_text(name, 64) and control.is_text(data, MAX_BYTES)
  control.require(
    valid and (to == nil or (type(to) == "table" and #to <= MAX_RECIPIENTS)),
    "a malformed message for a peer"
  )
  session.may_pass = session.may_pass or token_bucket(PER_S, BURST)
  if not self:is_enabled() then return refuse(self, session, mod, name, "disabled") end
  if not session.may_pass() then return refuse(self, session, mod, name, "rate") end

  local message, sent = plain.encode("peer", "peer", mod, name, data, session.account.id), {}
  for _, recipient in ipairs(to or self.sessions:all()) do
    local other = to and math.type(recipient) and self.accounts:session_of(recipient)
      or not to and recipient ~= session and recipient
    if other and other.runs[mod] then
      if not sent[other] then connection.control(other.peer, message) end
      sent[other] = true
    elseif to then
      refuse(self, session, mod, name, "absent")
    end
  end
end

return PeerRelay
