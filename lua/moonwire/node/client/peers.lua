--- `mw.peer` on a client: who else runs each mod, and the messages to and from them.
local bucket = require "moonwire.node.bucket"
local control = require "moonwire.node.control"
local roster = require "moonwire.sys.roster"
local running = require "moonwire.node.mods.running"
local text = require "moonwire.shared.text"
local vms = require "moonwire.sys.vms"

local PER_S, BURST = 20, 40

local peers = { from_server = {}, services = {} }

local enabled, may_send = true, bucket(PER_S, BURST)
local announced = {} ---@type table<string, true> the mods that the server knows this client to run
local held = {} ---@type table<string, any[][]> messages of mods that it does not know of yet
local others = {} ---@type table<string, table<integer, true>> for each mod, the players who run it
local server ---@type integer? the connection, once it is ready

--- Tells the server of the mods that have started since it was last told.
---@param peer integer
---@param started table<string, boolean>
function peers.announce(peer, started)
  local names = {}
  server = peer
  for _, mod in ipairs(running.list) do
    if started[mod.name] and not announced[mod.name] then names[#names + 1] = mod.name end
  end
  if names[1] then control.send(peer, "runs", names) end
  for _, name in ipairs(names) do
    for _, message in ipairs(held[name] or {}) do
      control.send(peer, "peer", name, table.unpack(message))
    end
    announced[name], held[name] = true, nil
  end
end

--- The mod may have been unloaded since.
---@param mod string
---@param ... any
local function tell(mod, ...)
  if running.by_name[mod] then vms.call(running.by_name[mod].slot, ...) end
end

---@param id integer a player who has left
function peers.forget(id)
  for _, players in pairs(others) do
    players[id] = nil
  end
end

function peers.from_server.peer_messages(_, on) enabled = on == true end

function peers.from_server.peer_ready(_, mod, id)
  control.require(announced[mod] and math.type(id) == "integer" and roster.player(id), "a malformed peer")
  others[mod] = others[mod] or {}
  if others[mod][id] or not select(3, roster.facts(roster.player(id))) then return end
  others[mod][id] = true
  tell(mod, "peer_ready", roster.player(id))
end

function peers.from_server.peer(_, mod, name, data, id)
  local sound = announced[mod] and control.is_text(name, 64) and type(data) == "string"
  control.require(sound and math.type(id) == "integer" and roster.player(id), "a malformed message from a peer")
  tell(mod, "peer_message", name, data, roster.player(id))
end

function peers.from_server.peer_denied(_, mod, name, reason)
  control.require(announced[mod] and control.is_text(name, 64) and control.is_text(reason, 32), "a malformed denial")
  tell(mod, "peer_denied", name, reason)
end

--- Raises unless a message may be sent now, and counts it.
function peers.services.peer_allow()
  if not enabled then error("this server's operator has switched off messages between clients", 0) end
  if not may_send() then
    text.fail("a client sends its peers at most %d messages a second, and %d at once", PER_S, BURST)
  end
end

function peers.services.peer_send(mod, name, data, to)
  if server and announced[mod] then return control.send(server, "peer", mod, name, data, to) end
  held[mod] = held[mod] or {}
  if #held[mod] < BURST then return table.insert(held[mod], { name, data, to }) end
  tell(mod, "peer_denied", name, "rate")
end

function peers.services.peers(mod) return text.sorted_keys(others[mod] or {}) end

return peers
