--- Follows a game from its host to the standby, in the same node, so that the mods, the entities and the game's own ids
--- for them carry on. docs/internals/migration.md explains the ballot.
local address = require "moonwire.shared.address"
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local copy = require "moonwire.node.base.copy"
local invite = require "moonwire.shared.invite"
local phrase = require "moonwire.shared.phrase"
local rpc = require "moonwire.sys.rpc"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local warrant = require "moonwire.node.base.warrant"

--- While there is a standby, the host sends a heartbeat twice a second. After this much silence the client leaves it.
local SILENCE_S = 4

--- The client then calls the standby and the host in turn. Each has CONNECT_S to answer, and may keep it for WAIT_S.
local CONNECT_S, WAIT_S, PAUSE_S, GIVE_UP_S = 3, 30, 0.25, 300

--- A connection that ends for one of these reasons starts a search: the game has MOVED, or the host may be LOST.
local MOVED = text.word_set "migrated superseded"
local LOST = text.word_set "timeout reset fenced unsaved"

--- A call that fails for one of these reasons is made again. Any other reason, such as a ban, ends the search.
local RETRIED = text.word_set [[
  timeout reset fenced unsaved stopped standing_by uncounted unseated unreachable handshake stalled key full
  no_address no_relay no_room relay_full crowded
]]

--- With these, a server says that it has not used the ballot of this call. That says nothing of an earlier call, since
--- the server may have restarted.
local UNUSED = text.word_set "standing_by uncounted"

---@class mw.KnownStandby
---@field name string
---@field invite string as the host gave it
---@field target mw.Target as this client reaches it
---@field signature string? of its warrant
---@field is_own boolean? it is this player's own machine
---@field ballot integer?
---@field given_to "host"|"standby"|nil who may have the ballot. It is sent to that server again, and never to the other
---@field is_unconfirmed boolean? the client has rejoined its host, which has not named this standby since

---@class mw.GameSearch
---@field since_s number
---@field is_certain boolean the host has said that the game has moved, so it is not called again
---@field calls_standby boolean whom the current or the next call is to
---@field due_s number when to make that call, or to give up on it
---@field is_calling boolean?
---@field gives_ballot boolean? the current call is the first to carry the ballot to that server
---@field has_arrived boolean? a server has let this client in, and is sending it the state

---@class mw.Follower
---@field client mw.Client
---@field standby mw.KnownStandby?
---@field recalled string? the signature of the last warrant whose ballots the host recalled
---@field search mw.GameSearch?
---@field new_host mw.KnownStandby? from the arrival there until `ready`
local Follower = {}
Follower.__index = Follower

---@param client mw.Client
---@return mw.Follower
function Follower.new(client) return setmetatable({ client = client }, Follower) end

--- Names the standby for the screen, and says whether the client is looking for the game.
---@return {name: string?, state: "ready"|"following"}?
function Follower:describe()
  local known = self.standby or self.new_host
  return (known or self.search) and { name = known and known.name, state = self.search and "following" or "ready" }
end

---@param self mw.Follower
---@param state "ready"|"none"|"following"
---@param name string
---@param key string of the message
local function report(self, state, name, key)
  local message = self.client.translator:show(phrase.built_in(key, { name = name }))
  self.client.outbox:push { type = "standby", state = state, name = name, text = message }
end

--- Reads the standby's invite. A loopback address in it means the host's machine, so the host's address replaces it.
--- A browser on another machine has no use for a page there, and tries the gateway that it has.
---@param self mw.Follower
---@param word any an invite
---@return mw.Target
local function read_target(self, word)
  local target, current = invite.read(word), self.client.uplink.target
  control.require(target and target.key, "a malformed standby")
  ---@cast target mw.Target
  if address.is_loopback_url(target.web) and current.web and not address.is_loopback_url(current.web) then
    target.web = nil
  end
  if not target.direct or not address.is_loopback(target.direct.host) then return target end
  if current.direct then
    target.direct.host = address.is_loopback(current.direct.host) and target.direct.host or current.direct.host
  elseif current.relay and target.relay then
    target.direct = nil
  end
  return target
end

--- Handles `standby`, which names the standby, or with nil says that there is none.
---@param given any
function Follower:set_standby(given)
  local before, host_key = self.standby, assert(self.client.uplink.server_key)
  self.standby = nil
  if given == nil then return before and report(self, "none", before.name, "standby_none") end
  local is_sound = type(given) == "table"
    and control.is_text(given.name, 200)
    and warrant.is_from(given.warrant, host_key)
  control.require(is_sound and (given.ballot == nil or math.type(given.ballot) == "integer"), "a malformed standby")
  local target = read_target(self, given.invite)
  target = given.own_invite and invite.read(given.own_invite) or target
  target.key = text.unhex(given.warrant.key)
  local signature = given.warrant.signature
  self.standby = { name = given.name, invite = given.invite, target = target, signature = signature }
  self.standby.ballot, self.standby.given_to = given.ballot, signature == self.recalled and "host" or nil
  self.standby.is_own = given.own_invite ~= nil
  if before and before.signature == signature then return end
  report(self, "ready", given.name, given.own_invite and "standby_ready_here" or "standby_ready")
end

--- What a client does with each message on the standby channel.
local messages = { heartbeat = function() end }
Follower.messages = messages

--- The `standby` message with the ballot may still be on its way, so the client also remembers the signature.
---@param self mw.Follower
function messages.recall(self, signature)
  control.require(control.is_text(signature, 200), "a malformed recall")
  self.recalled = signature
  local standby = self.standby
  if standby and standby.signature == signature then standby.given_to = standby.given_to or "host" end
  control.send_now(self.client.uplink.peer, "ballot", signature)
end

--- Dials the standby or the host, whichever's turn it is.
---@param self mw.Follower
local function call(self)
  local search, standby, uplink = assert(self.search), assert(self.standby), self.client.uplink
  local is_dialled
  if search.calls_standby then
    local ballot = standby.given_to ~= "host" and not search.is_certain and standby.ballot or nil
    is_dialled = uplink:redial(standby.target, { ballot = ballot, warrant = standby.signature })
  else
    is_dialled = uplink:redial(uplink.target, { returns = standby.given_to ~= "standby" and standby.ballot or nil })
  end
  search.is_calling, search.due_s = is_dialled, time.realtime() + CONNECT_S
  if is_dialled then return end
  search.calls_standby, search.due_s = search.is_certain or not search.calls_standby, time.realtime() + PAUSE_S
end

--- The handshake of a call is done, so its greeting has left.
function Follower:opened()
  local search, standby = self.search, self.standby
  if not search or not standby then return end
  search.due_s = time.realtime() + WAIT_S
  search.gives_ballot = standby.given_to == nil
  standby.given_to = standby.given_to or search.calls_standby and "standby" or "host"
end

--- Makes the server that a `migrated` or `superseded` goodbye names the one to call.
---@param self mw.Follower
---@param word string an invite
---@return boolean is_known
local function learn_successor(self, word)
  -- The word is empty if there was no memory for it.
  if self.standby and (self.standby.invite == word or word == "") then return true end
  local ok, target = pcall(read_target, self, word)
  if ok then self.standby = { name = invite.describe(target), invite = word, target = target } end
  return ok
end

---@param self mw.Follower
---@param reason string
---@param is_moved boolean
local function begin_search(self, reason, is_moved)
  rpc.follow(true, reason ~= "migrated")
  self.client.uplink:cut_off()
  self.client.presence:cut_off()
  self.client.peers:cut_off()
  self.client.chat:cut_off()
  local since_s = self.search and self.search.since_s or time.realtime()
  self.search = { since_s = since_s, is_certain = is_moved, calls_standby = true, due_s = 0 }
  local key = (is_moved and "standby_moving" or "standby_searching") .. (assert(self.standby).is_own and "_here" or "")
  report(self, "following", assert(self.standby).name, key)
  call(self)
end

--- A connection has ended, or a call has failed.
---@param reason string
---@param detail string
---@return string? reason why the game is over for this client; nil while it looks for the game
function Follower:closed(reason, detail)
  local search, now = self.search, time.realtime()
  local is_moved = MOVED[reason] and self.client.uplink.epoch ~= nil and learn_successor(self, detail) or false
  if (not search or search.has_arrived) and (is_moved or self.standby and LOST[reason]) then
    return begin_search(self, reason, is_moved)
  end
  if search and not search.has_arrived and (is_moved or RETRIED[reason]) and now < search.since_s + GIVE_UP_S then
    if search.gives_ballot and UNUSED[reason] then assert(self.standby).given_to = nil end
    search.is_certain = search.is_certain or is_moved
    search.calls_standby = search.is_certain or not search.calls_standby
    search.is_calling, search.gives_ballot, search.due_s = false, false, now + (is_moved and 0 or PAUSE_S)
    return nil
  end
  self.search, self.standby, self.new_host = nil, nil, nil
  rpc.follow(false)
  if not search or search.has_arrived then return reason end
  return reason == "restarted" and "reset" or RETRIED[reason] and "timeout" or reason
end

--- A server has let this client in. If that is its old host, the ballot is void, and the host names the standby again
--- before `ready` if it still has one.
function Follower:arrived()
  local search, standby = assert(self.search), assert(self.standby)
  local client, uplink = self.client, self.client.uplink
  search.has_arrived, uplink.is_cut_off, uplink.server_key = true, nil, text.hex((connection.facts(uplink.peer)))
  client.mods:start_afresh()
  client.presence:catch_up()
  if search.calls_standby then
    uplink.target, self.new_host, self.standby = standby.target, standby, nil
  else
    standby.ballot, standby.given_to, standby.is_unconfirmed = nil, nil, true
  end
end

--- The client has the state again.
---@return "migrated"|"resync"|nil event for the mods; nil if the client had not been cut off
function Follower:finish()
  local host, uplink = self.new_host, self.client.uplink
  if not self.search then return nil end
  self.search, self.new_host, uplink.is_rejoining = nil, nil, nil
  rpc.follow(false)
  if not host then
    if self.standby and self.standby.is_unconfirmed then self:set_standby(nil) end
    if self.standby then report(self, "ready", self.standby.name, "standby_host_back") end
    return "resync"
  end
  local shared = copy(host.target)
  shared.pass = uplink.options.pass
  local message = phrase.built_in(host.is_own and "standby_moved_here" or "standby_moved", { name = host.name })
  self.client.outbox:push {
    type = "migrated",
    name = host.name,
    address = invite.write_link(shared),
    key = uplink.server_key,
    text = self.client.translator:show(message),
  }
  return "migrated"
end

---@return boolean is_idle
function Follower:tick()
  local search, peer = self.search, self.client.uplink.peer
  if search and not search.has_arrived then
    if time.realtime() < search.due_s then return false end
    if search.is_calling then
      connection.close(peer, "timeout", "")
    else
      call(self)
    end
    return false
  end
  if self.standby and (connection.standby_facts(peer) or 0) > SILENCE_S then connection.close(peer, "timeout", "") end
  return not self.standby
end

return Follower
