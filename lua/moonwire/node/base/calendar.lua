--- The date as a node's mods see it. A server reads its machine's clock. A client is told the date by its server, and
--- a server on a virtual clock by its host; both then count on from there.
local time = require "moonwire.sys.time"

---@class mw.Calendar
---@field told_s number? the date that it was last told, in seconds since 1970
---@field told_at number the node's own time then
local Calendar = {}
Calendar.__index = Calendar

---@return mw.Calendar
function Calendar.new() return setmetatable({ told_at = 0 }, Calendar) end

---@param utc_s number
function Calendar:set(utc_s)
  self.told_s, self.told_at = utc_s, time.realtime()
end

---@return number seconds since 1970
function Calendar:now() return self.told_s and self.told_s + (time.realtime() - self.told_at) or os.time() end

---@return integer seconds the same, rounded down
function Calendar:seconds() return math.floor(self:now()) end

return Calendar
