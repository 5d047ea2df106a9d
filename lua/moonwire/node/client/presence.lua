--- Fires `join` and `leave` on a client. They wait until the whole batch that brought them has been applied, so that a
--- listener sees the state that goes with them.
local roster = require "moonwire.sys.roster"

---@class mw.Presence
---@field peers mw.ClientPeers
---@field running mw.Running
---@field events any[][]
---@field before userdata[]? while the client is cut off: who was online when that began
local Presence = {}
Presence.__index = Presence

---@param client mw.Client
---@return mw.Presence
function Presence.new(client)
  return setmetatable({ peers = client.peers, running = client.running, events = {} }, Presence)
end

---@param id integer
function Presence:joined(id) table.insert(self.events, { "join", roster.player(id) }) end

---@param id integer
---@param why string
function Presence:left(id, why)
  self.peers:forget(id)
  table.insert(self.events, { "leave", roster.player(id), why })
end

--- Holds the events back until `catch_up`, since the next connection will list every player again.
function Presence:cut_off() self.before = self.before or roster.players() end

--- A new connection has said who is online. Only those who came or went meanwhile are news.
function Presence:catch_up()
  local was_online, reasons, events = {}, {}, {}
  for _, event in ipairs(self.events) do
    reasons[event[2]] = event[3] or reasons[event[2]]
  end
  for _, player in ipairs(assert(self.before)) do
    local id, _, is_online = roster.facts(player)
    was_online[player] = true
    if not is_online then
      self.peers:forget(id)
      table.insert(events, { "leave", player, reasons[player] or "timeout" })
    end
  end
  for _, player in ipairs(roster.players()) do
    if not was_online[player] then table.insert(events, { "join", player }) end
  end
  self.before, self.events = nil, events
  self:flush()
end

function Presence:flush()
  if self.before then return end
  local due = self.events
  if due[1] then self.events = {} end
  for _, event in ipairs(due) do
    self.running:fire(table.unpack(event))
  end
end

return Presence
