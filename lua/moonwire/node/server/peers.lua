--- `mw.peer` on the server, which needs no mod for it: who runs what, and passing messages between them.
local accounts = require "moonwire.node.server.accounts"
local bucket = require "moonwire.node.bucket"
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.control"
local manifest = require "moonwire.shared.mod.manifest"
local plain = require "moonwire.sys.plain"
local sessions = require "moonwire.node.server.sessions"

--- The burst is what an honest client can have sent during the longest stall that does not disconnect it.
local PER_S, BURST, MAX_MODS, MAX_BYTES, MAX_RECIPIENTS = 20, 450, 255, 8 * 1024, 256

local peers = { enabled = true }

---@param session mw.Session
---@param mod string
local function introduce(session, mod)
  for _, other in ipairs(peers.enabled and sessions.all() or {}) do
    if other ~= session and other.runs[mod] then
      control.send(other.peer, "peer_ready", mod, session.account.id)
      control.send(session.peer, "peer_ready", mod, other.account.id)
    end
  end
end

--- A client says which mods it runs. It only ever adds to them.
---@param session mw.Session
---@param names any
function peers.announce(session, names)
  control.require(
    session.ready and type(names) == "table" and #names + session.run_count <= MAX_MODS,
    "a malformed list of mods"
  )
  for _, name in ipairs(names) do
    control.require(manifest.is_mod_name(name) and not session.runs[name], "a malformed list of mods")
    session.runs[name], session.run_count = true, session.run_count + 1
    introduce(session, name)
  end
end

---@param on boolean
function peers.switch(on)
  if peers.enabled == on then return end
  peers.enabled = on
  for _, session in ipairs(sessions.all()) do
    control.send(session.peer, "peer_messages", on)
    for _, other in ipairs(on and sessions.all() or {}) do
      for mod in pairs(other ~= session and session.runs or {}) do
        if other.runs[mod] then control.send(session.peer, "peer_ready", mod, other.account.id) end
      end
    end
  end
end

---@param session mw.Session
---@param mod string
---@param name string
---@param reason string
local function refuse(session, mod, name, reason)
  sessions.refused(session.peer, "a message between clients", reason)
  control.send(session.peer, "peer_denied", mod, name, reason)
end

---@param session mw.Session
---@param mod any
---@param name any
---@param data any
---@param to any a list of players' ids, or nil for all who run the mod
function peers.pass(session, mod, name, data, to)
  local sound = session.runs[mod] and control.is_text(name, 64) and control.is_text(data, MAX_BYTES)
  control.require(
    sound and (to == nil or (type(to) == "table" and #to <= MAX_RECIPIENTS)),
    "a malformed message for a peer"
  )
  session.may_pass = session.may_pass or bucket(PER_S, BURST)
  if not peers.enabled then return refuse(session, mod, name, "disabled") end
  if not session.may_pass() then return refuse(session, mod, name, "rate") end

  local message, sent = plain.encode("peer", "peer", mod, name, data, session.account.id), {}
  for _, recipient in ipairs(to or sessions.all()) do
    local other = to and (accounts.by_id[recipient] or {}).session or not to and recipient ~= session and recipient
    if other and other.runs[mod] then
      if not sent[other] then connection.control(other.peer, message) end
      sent[other] = true
    elseif to then
      refuse(session, mod, name, "absent")
    end
  end
end

return peers
