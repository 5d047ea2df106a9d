--- How many bytes of a download may be in flight to one client, so that it does not delay their game.
---
--- On a slow link a download fills the queue of some router, and everything else then waits in that queue. That shows
--- as a longer round trip, so the window shrinks while the round trip is well above its lowest, and grows otherwise.
local KIB = 1024

local FIRST_BYTES, MIN_BYTES, MAX_BYTES = 12 * KIB, 4 * KIB, 40 * KIB
local MAX_DELAY_MS, GROWTH, SHRINKAGE = 60, 1 / 4, 3 / 4

--- ENet has one send window of 64 KiB for all channels. A download and the ordered channel share this much of it, and
--- the download gives way.
local SHARED_BYTES = 56 * KIB

---@class mw.DownloadWindow
---@field bytes number
---@field in_flight integer at the last look, with what was sent since
---@field lowest_ms number the shortest round trip so far
local Window = {}
Window.__index = Window

---@return mw.DownloadWindow
function Window.new() return setmetatable({ bytes = FIRST_BYTES, in_flight = 0, lowest_ms = math.huge }, Window) end

--- Adjusts the window if anything has been acknowledged, and returns how much more may be sent now.
---@param in_flight integer of the download
---@param ordered_in_flight integer
---@param round_trip_ms integer
---@return integer bytes
function Window:room(in_flight, ordered_in_flight, round_trip_ms)
  self.lowest_ms = math.min(self.lowest_ms, round_trip_ms)
  local acknowledged = self.in_flight - in_flight
  if acknowledged > 0 then
    local is_delayed = round_trip_ms - self.lowest_ms > math.max(MAX_DELAY_MS, self.lowest_ms / 2)
    local bytes = is_delayed and self.bytes * SHRINKAGE or self.bytes + acknowledged * GROWTH
    self.bytes = math.max(MIN_BYTES, math.min(MAX_BYTES, bytes))
  end
  self.in_flight = in_flight
  return math.floor(math.max(MIN_BYTES, math.min(self.bytes, SHARED_BYTES - ordered_in_flight))) - in_flight
end

---@param bytes integer that have been sent
function Window:add(bytes) self.in_flight = self.in_flight + bytes end

return Window
