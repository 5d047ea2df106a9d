--- A client's connection to its server: opening it, proving the password, and its end.
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local crypto = require "moonwire.crypto"
local dial = require "moonwire.node.base.dial"
local errors = require "moonwire.node.base.errors"
local goodbye = require "moonwire.node.client.goodbye"
local invite = require "moonwire.shared.invite"
local network = require "moonwire.sys.network"
local plain = require "moonwire.sys.plain"
local scram = require "moonwire.node.base.scram"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"

---@class mw.Uplink
---@field outbox mw.Outbox
---@field running mw.Running
---@field translator mw.Translator
---@field phase "connecting"|"loading"|"playing"|"closed"
---@field peer integer the core's number for the connection
---@field server_key string? in hex, once the handshake is done
---@field server_name string?
---@field scripts boolean whether this client runs the server's mods
---@field options mw.JoinOptions
---@field target mw.Target
---@field greeting table what the client tells the server in the handshake
---@field epoch string? from the welcome; a server with another one does not know this client's ids
---@field is_cut_off boolean? the connection is lost, and no server has let this client in again
---@field is_rejoining boolean? likewise, until that server says `ready`
---@field own_key string the player's public key
local Uplink = {}
Uplink.__index = Uplink

---@param client mw.Client
---@param options mw.JoinOptions
---@return mw.Uplink
function Uplink.new(client, options)
  return setmetatable({
    outbox = client.outbox,
    running = client.running,
    translator = client.translator,
    phase = "connecting",
    peer = 1,
    scripts = options.scripts ~= false,
    options = options,
    target = {},
    greeting = {},
    own_key = "",
  }, Uplink)
end

--- Starts connecting. With neither an address nor a relay, the host pairs this node with a server in memory instead.
---@return string key the player's account
function Uplink:open()
  self.greeting = {
    name = text.cut(self.options.name, 200),
    language = self.translator.language,
    scripts = self.scripts,
    any_name = self.options.any_name,
    pass = self.options.pass,
    moves = self.options.moves,
    follows = true,
  }
  self.own_key = network.identify(false, self.options.secret or crypto.random())
  network.expect_key(self.options.server_key or "")
  network.set_greeting(plain.encode("greeting", self.greeting))
  network.set_lag(self.options.lag_ms or 0, self.options.jitter_ms or 0, self.options.loss or 0)
  time.set_tick(self.running.tick_hz)
  local direct, relay = self.options.host and { host = self.options.host, port = self.options.port }, self.options.relay
  self.target = { direct = direct, relay = relay, key = self.options.server_key, web = self.options.web }
  if direct or relay then
    local ok, problem = dial.call(self.target, self.greeting)
    if not ok then text.fail("cannot connect to %s: %s", invite.describe(self.target), problem) end
  end
  return text.hex(self.own_key)
end

--- The connection is lost, and the client is going to look for the game.
function Uplink:cut_off()
  self.is_cut_off, self.is_rejoining, self.target.key = true, true, text.unhex(assert(self.server_key))
end

--- Calls a server that has the same game, or may have.
---@param target mw.Target
---@param extras {ballot: integer?, warrant: string?, returns: integer?} for the greeting
---@return boolean is_dialled
function Uplink:redial(target, extras)
  local greeting = self.greeting
  greeting.ballot, greeting.warrant, greeting.returns = extras.ballot, extras.warrant, extras.returns
  greeting.epoch, greeting.proof = self.epoch, nil
  local peer = (target.direct or target.relay) and dial.call(target, greeting, true)
  self.peer = peer or self.peer
  return peer ~= nil
end

--- Whether the server has sent all the state, and takes what the player does.
---@return boolean
function Uplink:is_ready() return self.phase == "playing" and not self.is_rejoining end

--- Answers the server's challenge for a password. The proof is made only now, and holds only for this server's key.
---@param id integer
---@param payload string
function Uplink:prove_password(id, payload)
  local ok, challenge = errors.catch(plain.decode, payload)
  local salt = ok and type(challenge) == "table" and challenge.salt or ""
  if not self.options.password or not text.is_hash(salt) then return end
  local key = scram.stretch(salt, scram.digest(salt, self.options.password))
  self.greeting.proof = scram.prove(key, (connection.facts(id)), self.own_key)
  network.set_greeting(plain.encode("greeting", self.greeting))
end

---@param id integer
function Uplink:opened(id)
  if self.is_cut_off then return end
  self.peer, self.server_key = id, text.hex((connection.facts(id)))
  self.outbox:push { type = "connected", key = self.server_key, route = select(5, connection.facts(id)) }
end

--- Ends the game, unless the handshake merely stalled, in which case it connects again.
---@param id integer
---@param reason string
---@param detail string
function Uplink:closed(id, reason, detail)
  if reason == "stalled" and self.phase == "connecting" and not self.server_key then
    local peer = dial.call(self.target, self.greeting)
    self.peer = peer or id
    if peer then return end
  end
  self.phase = "closed"
  self.running:stop_all()
  self.outbox:push {
    type = "closed",
    reason = reason,
    text = self.translator:show(goodbye(reason, detail, self.target)),
    key = text.hex(connection.facts(id) or ""),
  }
end

--- Sends the server a control message. While the client is cut off it is dropped, since the next server starts afresh.
---@param name string
---@param ... any
function Uplink:send(name, ...)
  if not self.is_cut_off then control.send(self.peer, name, ...) end
end

return Uplink
