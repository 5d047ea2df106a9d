--- Times a server's ticks, and warns when it cannot keep up with them.
local time = require "moonwire.sys.time"

local WARN_EVERY_S = 10

---@class mw.Ticks
---@field outbox mw.Outbox
---@field skipped integer
---@field warned_at number
local Ticks = {}
Ticks.__index = Ticks

---@param server mw.Server
---@return mw.Ticks
function Ticks.new(server)
  local self = { outbox = server.outbox, skipped = 0, warned_at = -math.huge }
  return setmetatable(self, Ticks)
end

--- Records that the core has skipped some ticks.
---@param missed integer
function Ticks:skip(missed)
  self.skipped = self.skipped + missed
  if time.realtime() < self.warned_at + WARN_EVERY_S then return end
  self.warned_at = time.realtime()
  self.outbox:log("warn", nil, ("running behind: skipped %d ticks, %d in all"):format(missed, self.skipped))
end

--- Returns how long the server was busy in a tick over the last whole second, to a hundredth of a millisecond.
---@return number mean_ms
---@return number worst_ms
function Ticks:recent_times()
  local function in_ms(seconds) return math.floor(seconds * 1e5 + 0.5) / 100 end
  local times = time.tick_times()
  return in_ms(times.recent_mean_s), in_ms(times.recent_max_s)
end

return Ticks
