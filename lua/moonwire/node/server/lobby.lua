--- How players find a server: the addresses that it is reached at, its room at a relay, and the listing with which it
--- answers listing queries.
local address = require "moonwire.shared.address"
local invite = require "moonwire.shared.invite"
local network = require "moonwire.sys.network"
local plain = require "moonwire.sys.plain"
local text = require "moonwire.text"

--- Each is given the relay's address, and why it could not be looked up.
local RELAY_MESSAGES = {
  open = "friends can join by way of the relay %s",
  silent = "no answer from the relay %s, so nobody can join by way of it; still trying",
  unresolved = "the relay %s %s, so nobody can join by way of it; still trying",
  full = "the relay %s has no room for this server, so nobody can join by way of it; still trying",
}

---@class mw.Lobby
---@field access mw.Access
---@field options mw.SavedOptions
---@field outbox mw.Outbox
---@field password mw.Password
---@field running mw.Running
---@field saving mw.Saving
---@field sessions mw.Sessions
---@field target mw.Target how others reach this server
---@field has_relays_page boolean? the target's page for browsers is the relay's, and so a stranger's
---@field is_advertised boolean? the operator has given its direct address
---@field relay_state string? "connecting", or a key of RELAY_MESSAGES, if it has a relay
---@field listed table<string, any> what the listing was last made from
local Lobby = {}
Lobby.__index = Lobby

---@param server mw.Server
---@param key string
---@return mw.Lobby
function Lobby.new(server, key)
  return setmetatable({
    access = server.access,
    options = server.options,
    outbox = server.outbox,
    password = server.password,
    running = server.running,
    saving = server.saving,
    sessions = server.sessions,
    target = { key = key },
    listed = {},
  }, Lobby)
end

--- Works out the server's address for invites, and opens its room if it has a relay.
---@param given mw.ServeOptions
---@param port integer? that it listens on
function Lobby:start(given, port)
  local target = self.target
  local own = port and (address.is_any(given.host) and (given.own_host or "127.0.0.1") or given.host)
  target.direct = address.parse(given.advertise or own, port)
  self.is_advertised = given.advertise ~= nil
  if given.relay then self:open_room(given.relay, given.listed) end
end

---@param relay string its address
---@param listed boolean?
function Lobby:open_room(relay, listed)
  local target = self.target
  target.relay = assert(address.parse(relay, address.RELAY_PORT))
  if not self.is_advertised and target.direct and address.is_loopback(target.direct.host) then target.direct = nil end
  local ok, problem = network.open_room(target.relay.host, target.relay.port, listed)
  if not ok then text.fail("cannot use the relay %s: %s", relay, problem) end
  self.relay_state = "connecting"
end

--- Whether a stranger needs a password, a pass or a place on the allow list.
---@return boolean
function Lobby:is_closed() return self.password:is_needed() or self.options.values.allow_list == true end

--- Gives invites a page for browsers, and logs the link, which has no pass. A relay's page takes the place of the
--- server's own only if that is on loopback. Whoever serves a page can read the pass or the password that it is given,
--- so nobody is sent to a relay's page for a closed game until the operator asks for that.
---@param url string
---@param is_relays boolean?
function Lobby:offer_link(url, is_relays)
  if self.target.web and not address.is_loopback_url(self.target.web) then return end
  self.target.web, self.has_relays_page = url, is_relays
  local offer = 'the relay has a page for browsers; if you trust its operator, "ctl invite --link" gives a link to it'
  local link = "play in a browser at " .. invite.write_link(self.target)
  self.outbox:log("info", nil, is_relays and self:is_closed() and offer or link, "shown")
end

--- Logs a change in the state of the room at the relay.
---@param state string
function Lobby:relay_changed(state)
  self.relay_state = state
  local relay = assert(self.target.relay)
  local message = RELAY_MESSAGES[state]:format(address.show(relay), address.why_unresolved(relay.host))
  self.outbox:log(state == "open" and "info" or "warn", nil, message, "shown")
end

--- Encodes the listing again if anything in it has changed. A deploy or an unload replaces `running.list`, so comparing
--- the table itself is enough.
function Lobby:update_listing()
  if not self.saving.is_open then return end -- a standby has no game to list
  local list = self.running.list
  local same = self.listed.players == self.sessions.count and self.listed.list == list and self.listed.count == #list
  if same and self.listed.revision == self.options.revision then return end
  self.listed = { players = self.sessions.count, list = list, count = #list, revision = self.options.revision }
  local listing = {
    name = self.options.values.name,
    players = self.sessions.count,
    max_players = self.access:max_players(),
    protocol = network.traffic().protocol,
    password = self.password:is_needed(),
    allow_list = self.options.values.allow_list,
    mods = {},
  }
  for index, mod in ipairs(list) do
    local found = mod.snapshot
    listing.mods[index] = {
      name = mod.name,
      version = text.cut(found.manifest.version, 32),
      hash = found.client_hash,
      size = found.client_size,
    }
  end
  network.set_listing(self.target.key .. plain.encode("listing", listing))
end

return Lobby
