--- How a server is found: its card for those who ask without joining, its room at a relay, and its invites.
local access = require "moonwire.node.server.access"
local addresses = require "moonwire.shared.address"
local network = require "moonwire.sys.network"
local outbox = require "moonwire.node.outbox"
local overview = require "moonwire.node.server.overview"
local password = require "moonwire.node.server.password"
local plain = require "moonwire.sys.plain"
local running = require "moonwire.node.mods.running"
local sessions = require "moonwire.node.server.sessions"
local text = require "moonwire.shared.text"

local NEWS = {
  open = { "info", "friends can join by way of the relay %s" },
  silent = { "warn", "no answer from the relay %s, so nobody can join by way of it; still trying" },
  full = { "warn", "the relay %s has no room for this server, so nobody can join by way of it; still trying" },
}

local lobby = {
  target = {}, ---@type mw.Target how others reach this server
}

local shown = {} ---@type table<string, any> what the card was last made from

---@param given mw.ServeOptions
---@param port integer? that it listens on
function lobby.start(given, port)
  local target = lobby.target
  target.key, target.relay = text.unhex(overview.facts.key), addresses.parse(given.relay, addresses.RELAY_PORT)
  local own = port and (given.host == "0.0.0.0" and (given.own_host or "127.0.0.1") or given.host)
  target.direct = addresses.parse(given.advertise or own, port)
  if not target.relay then return end
  if not given.advertise and lobby.is_local(target.direct) then target.direct = nil end
  local ok, problem = network.open_room(target.relay.host, target.relay.port, given.listed)
  if not ok then text.fail("cannot use the relay %s: %s", given.relay, problem) end
  overview.facts.relay = "connecting"
end

---@param address mw.Address?
---@return boolean
function lobby.is_local(address)
  return address ~= nil and (address.host:find "^127%." ~= nil or address.host == "localhost")
end

---@param word string
function lobby.hear(_, word)
  overview.facts.relay = word
  outbox.log(NEWS[word][1], nil, NEWS[word][2]:format(addresses.show(lobby.target.relay)), "shown")
end

--- Due at each tick. A deploy replaces the list of mods, and an unload shortens it.
function lobby.tend()
  local values, list = access.values, running.list
  local same = shown.players == sessions.count and shown.list == list and shown.count == #list
  if same and shown.edition == access.edition then return end
  shown = { players = sessions.count, list = list, count = #list, edition = access.edition }
  local card = { name = values.name, players = sessions.count, max_players = access.max_players(), mods = {} }
  card.protocol, card.password, card.allow_list = network.traffic().protocol, password.is_needed(), values.allow_list
  for index, mod in ipairs(list) do
    local found = mod.snapshot
    card.mods[index] = {
      name = mod.name,
      version = text.cut(found.manifest.version, 32),
      hash = found.client_hash,
      size = #found.package,
    }
  end
  network.set_listing(lobby.target.key .. plain.encode("card", card))
end

return lobby
