--- Tells the core which tables each client is sent, and sends a client its state again when that is needed.
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local time = require "moonwire.sys.time"

local RESYNC_EVERY_S = 1

---@class mw.Subscriptions
---@field offers mw.Offers
---@field running mw.Running
---@field sessions mw.Sessions
---@field resyncing table<mw.Session, "wanted"|"arriving"> the clients that have asked for all the state again
---@field withdrawn mw.Generation[] the mods that were unloaded in this tick
local Subscriptions = {}
Subscriptions.__index = Subscriptions

---@param server mw.Server
---@return mw.Subscriptions
function Subscriptions.new(server)
  return setmetatable({
    offers = server.offers,
    running = server.running,
    sessions = server.sessions,
    resyncing = {},
    withdrawn = {},
  }, Subscriptions)
end

--- Starts or stops sending a client a mod's tables. The core calls `caught_up` once the client has them.
---@param session mw.Session
---@param mod mw.Generation
---@param on boolean
function Subscriptions:set(session, mod, on)
  for _, layout in pairs(mod.layout.tables) do
    connection.subscribe(session.peer, layout.id, on and not layout.hidden)
  end
  connection.await_state(session.peer)
end

--- Sends a mod's state again to all who have it, after its layout has changed without a reload.
---@param mod mw.Generation
function Subscriptions:resend(mod)
  for _, session in ipairs(self.sessions:all()) do
    local copy = session.copies[mod.name]
    local has_state = copy.state == "syncing" or copy.status == "ready"
    self:set(session, mod, false)
    self:set(session, mod, has_state and not self.offers:is_outdated(session, mod.name))
  end
end

--- Handles `resync`. A client that asks more often than once a second only has to wait.
---@param session mw.Session
function Subscriptions:request_resync(session) self.resyncing[session] = self.resyncing[session] or "wanted" end

---@param self mw.Subscriptions
---@param session mw.Session
local function resync(self, session)
  self.resyncing[session], session.resync_at = "arriving", time.realtime() + RESYNC_EVERY_S
  for _, mod in ipairs(self.running.list) do
    if session.copies[mod.name].status == "ready" and not self.offers:is_outdated(session, mod.name) then
      self:set(session, mod, false)
      self:set(session, mod, true)
    end
  end
  connection.await_state(session.peer)
end

--- Starts the resyncs that are due.
function Subscriptions:tick()
  if not next(self.resyncing) then return end
  local now = time.realtime()
  for session, stage in pairs(self.resyncing) do
    if session.account.session ~= session then
      self.resyncing[session] = nil
    elseif stage == "wanted" and now >= (session.resync_at or 0) then
      resync(self, session)
    end
  end
end

--- Tells a client that has caught up that its resync is over, if it asked for one.
---@param session mw.Session
function Subscriptions:finish_resync(session)
  if self.resyncing[session] ~= "arriving" then return end
  self.resyncing[session] = nil
  control.send(session.peer, "resynced")
end

--- Arranges for clients to be sent an unloaded mod's empty tables. That happens a tick later, after they have closed
--- their copies of it.
---@param mod mw.Generation
function Subscriptions:clear_later(mod) table.insert(self.withdrawn, mod) end

function Subscriptions:after_sending()
  while self.withdrawn[1] do
    local mod = table.remove(self.withdrawn)
    for _, session in ipairs(self.running.by_name[mod.name] and {} or self.sessions:all()) do
      self:set(session, mod, session.scripts)
    end
  end
end

return Subscriptions
