--- The newest lines of a server's log, for its dashboard.
local text = require "moonwire.text"

local MAX_LINES, MAX_LINE_BYTES, MAX_PER_ANSWER = 2000, 2000, 500

---@class mw.RecentLog
---@field lines table<integer, table> by number
---@field last integer
local RecentLog = {}
RecentLog.__index = RecentLog

---@return mw.RecentLog
function RecentLog.new() return setmetatable({ lines = {}, last = 0 }, RecentLog) end

---@param notice mw.Notice one that is no line of the log is ignored
function RecentLog:add(notice)
  if notice.type ~= "log" and notice.type ~= "print" then return end
  self.last = self.last + 1
  local line = { number = self.last, at = os.time(), level = notice.level, mod = notice.mod }
  line.text = text.cut(notice.text, MAX_LINE_BYTES)
  self.lines[self.last], self.lines[self.last - MAX_LINES] = line, nil
end

--- Lists the next lines after this one, oldest first.
---@param number integer
---@return table[]
function RecentLog:after(number)
  local first = math.max(math.min(number, self.last), self.last - MAX_LINES, 0) + 1
  return table.move(self.lines, first, math.min(self.last, first + MAX_PER_ANSWER - 1), 1, {})
end

return RecentLog
