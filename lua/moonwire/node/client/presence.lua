--- Fires `join` and `leave` on a client. They wait until the whole batch that brought them has been applied, so that a
--- listener sees the state that goes with them.
local roster = require "moonwire.sys.roster"

---@class mw.Presence
---@field peers mw.ClientPeers
---@field running mw.Running
---@field events any[][]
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

function Presence:flush()
  local due = self.events
  if due[1] then self.events = {} end
  for _, event in ipairs(due) do
    self.running:fire(table.unpack(event))
  end
end

return Presence
