--- `mw.peer` on a client: who else runs each mod, and the messages to and from them.
local control = require "moonwire.node.base.control"
local roster = require "moonwire.sys.roster"
local text = require "moonwire.text"
local token_bucket = require "moonwire.node.base.token_bucket"
local vms = require "moonwire.sys.vms"

local PER_S, BURST = 20, 40

---@class mw.ClientPeers
---@field uplink mw.Uplink
---@field running mw.Running
---@field enabled boolean the server passes such messages on
---@field may_send fun(): boolean
---@field announced table<string, true> the mods that the server knows this client to run
---@field held table<string, any[][]> by mod: messages that wait until it has been announced
---@field watched table<string, true> the mods that want to know who else runs them
---@field others table<string, table<integer, true>> by mod: the other players in this room who run it
local ClientPeers = {}
ClientPeers.__index = ClientPeers

---@param client mw.Client
---@return mw.ClientPeers
function ClientPeers.new(client)
  return setmetatable({
    uplink = client.uplink,
    running = client.running,
    enabled = true,
    may_send = token_bucket(PER_S, BURST),
    announced = {},
    held = {},
    others = {},
    watched = {},
  }, ClientPeers)
end

--- Tells the server of the mods that have started since it was last told.
---@param started table<string, boolean>
function ClientPeers:announce(started)
  local names = {}
  for _, mod in ipairs(self.running.list) do
    if started[mod.name] and not self.announced[mod.name] then names[#names + 1] = mod.name end
  end
  if names[1] then self.uplink:send("runs", names) end
  for _, name in ipairs(names) do
    if self.watched[name] then self.uplink:send("watch", name) end
    for _, message in ipairs(self.held[name] or {}) do
      self.uplink:send("peer", name, table.unpack(message))
    end
    self.announced[name], self.held[name] = true, nil
  end
end

--- The connection is lost. The next server must be told everything afresh, and messages wait until then.
function ClientPeers:cut_off()
  self.announced, self.enabled = {}, true
end

--- Calls an entry of a mod, unless the mod has been unloaded.
---@param self mw.ClientPeers
---@param mod string
---@param ... any
local function call_mod(self, mod, ...)
  if self.running.by_name[mod] then vms.call(self.running.by_name[mod].slot, ...) end
end

---@param id integer a player who has left
function ClientPeers:forget(id)
  for _, players in pairs(self.others) do
    players[id] = nil
  end
end

---@param on any whether the server passes messages on
function ClientPeers:set_enabled(on) self.enabled = on == true end

--- Handles `peer_ready`: another player runs this mod too.
---@param mod any
---@param id any
function ClientPeers:add(mod, id)
  control.require(self.announced[mod] and math.type(id) == "integer" and roster.player(id), "a malformed peer")
  self.others[mod] = self.others[mod] or {}
  if self.others[mod][id] or not select(3, roster.facts(roster.player(id))) then return end
  self.others[mod][id] = true
  call_mod(self, mod, "peer_ready", roster.player(id))
end

--- Handles `peer_gone`: a player who runs this mod is no longer in this client's room.
---@param mod any
---@param id any nil for all of them, when this client has changed rooms
function ClientPeers:remove(mod, id)
  control.require(self.announced[mod] and (id == nil or math.type(id) == "integer"), "a malformed peer")
  if not id then self.others[mod] = nil end
  if self.others[mod] then self.others[mod][id] = nil end
end

--- Handles `peer`: a message from another player.
---@param mod any
---@param name any
---@param data any
---@param id any
function ClientPeers:receive(mod, name, data, id)
  local valid = self.announced[mod] and control.is_text(name, 64) and type(data) == "string"
  control.require(valid and math.type(id) == "integer" and roster.player(id), "a malformed message from a peer")
  call_mod(self, mod, "peer_message", name, data, roster.player(id))
end

--- Handles `peer_denied`: the server did not pass a message on.
---@param mod any
---@param name any
---@param reason any
function ClientPeers:denied(mod, name, reason)
  control.require(
    self.announced[mod] and control.is_text(name, 64) and control.is_text(reason, 32),
    "a malformed denial"
  )
  call_mod(self, mod, "peer_denied", name, reason)
end

--- Raises unless a message may be sent now, and counts it.
function ClientPeers:count_message()
  if not self.enabled then error("this server's operator has switched off messages between clients", 0) end
  if not self.may_send() then
    text.fail("a client sends its peers at most %d messages a second, and %d at once", PER_S, BURST)
  end
end

---@param mod string
---@param name string
---@param data string encoded
---@param to integer[]? players; nil for all who run the mod
function ClientPeers:send(mod, name, data, to)
  if self.announced[mod] then return self.uplink:send("peer", mod, name, data, to) end
  self.held[mod] = self.held[mod] or {}
  if #self.held[mod] < BURST then return table.insert(self.held[mod], { name, data, to }) end
  call_mod(self, mod, "peer_denied", name, "rate")
end

--- Lists the other players who are known to run a mod. The first call asks the server, which answers with `peer_ready`.
---@param mod string
---@return integer[] ids
function ClientPeers:list(mod)
  if self.announced[mod] and not self.watched[mod] then self.uplink:send("watch", mod) end
  self.watched[mod] = true
  return text.sorted_keys(self.others[mod] or {})
end

return ClientPeers
