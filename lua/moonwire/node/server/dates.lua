--- Keeps the clients' date in step with the server's, so that no mod depends on a player's own clock.
local Calendar = require "moonwire.node.base.calendar"
local control = require "moonwire.node.base.control"
local date = require "moonwire.shared.date"
local time = require "moonwire.sys.time"

--- The clients are told again when the server's date has jumped by more than MAX_JUMP_S, and every REPEAT_S anyway,
--- because the clocks that they count on with run at slightly different rates.
local MAX_JUMP_S, REPEAT_S = 2, 3600

---@class mw.Dates
---@field calendar mw.Calendar
---@field sessions mw.Sessions
---@field told mw.Calendar counts on from the last date that all clients were told
local Dates = {}
Dates.__index = Dates

---@param server mw.Server
---@param given mw.ServeOptions
---@return mw.Dates
function Dates.new(server, given)
  if given.virtual_clock then server.calendar:set(given.utc or date.VIRTUAL_START_S) end
  local told = Calendar.new()
  told:set(server.calendar:now())
  return setmetatable({ calendar = server.calendar, sessions = server.sessions, told = told }, Dates)
end

---@param peer integer
function Dates:tell(peer) control.send(peer, "date", math.max(0, math.min(self.calendar:now(), date.LAST_S))) end

function Dates:tick()
  local now = self.calendar:now()
  if math.abs(now - self.told:now()) <= MAX_JUMP_S and time.realtime() < self.told.told_at + REPEAT_S then return end
  self.told:set(now)
  for _, session in ipairs(self.sessions:all()) do
    self:tell(session.peer)
  end
end

return Dates
