--- Counts and logs script errors, so that one that repeats does not flood the log.

local MAX_PLACES, TEXTS_PER_PLACE = 1000, 3

---@class mw.Faults
---@field outbox mw.Outbox
---@field counts table<string, integer> how many errors each mod has had
---@field places table<string, {count: integer, distinct: integer, texts: table}> by file and line
---@field place_count integer
local Faults = {}
Faults.__index = Faults

---@param node mw.Node
---@return mw.Faults
function Faults.new(node)
  return setmetatable({ outbox = node.outbox, counts = {}, places = {}, place_count = 0 }, Faults)
end

--- Logs an error the 1st, 10th, 100th ... time that it happens. An error often quotes a value, so after a few different
--- texts from one line, all further errors from that line count as repeats.
---@param mod string?
---@param message string
function Faults:report(mod, message)
  if mod then self.counts[mod] = (self.counts[mod] or 0) + 1 end
  local place = message:match "^[^\n:]+:%d+:" or message
  if not self.places[place] then
    if self.place_count == MAX_PLACES then self:forget() end
    self.places[place], self.place_count = { count = 0, distinct = 0, texts = {} }, self.place_count + 1
  end
  local record = self.places[place]
  record.count = record.count + 1
  if not record.texts[message] and record.distinct < TEXTS_PER_PLACE then
    record.texts[message], record.distinct = true, record.distinct + 1
    self.outbox:log("error", mod, message, "fault")
  elseif tostring(record.count):find "^10+$" then
    self.outbox:log("error", mod, ("%d times now: %s"):format(record.count, message:match "[^\n]*"), "fault")
  end
end

--- Makes every error new again, so that one that survives a reload is logged in full.
function Faults:forget()
  self.places, self.place_count = {}, 0
end

return Faults
