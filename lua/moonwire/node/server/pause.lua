--- Measures how long a reload or a restore holds up the server.
---
--- That has two parts. The command itself includes its listeners and the writing of its rows. The ticks that follow
--- then tell the clients' replicas, collect the garbage, and make any commit or checkpoint that had to wait for the
--- disk. A host that can answer later, as the program does, adds what those ticks took beyond their usual cost.
local time = require "moonwire.sys.time"
local transaction = require "moonwire.sys.transaction"
local world = require "moonwire.sys.world"

---@class mw.PauseMark how busy the server had been when a command began
---@field ticks integer
---@field busy_s number in all
---@field usual_s number what a tick cost

local pause = {}

--- Runs a command's work and all that can be done at once after it.
---@param server mw.Server
---@param work function
---@return number pause_ms
---@return any result
function pause.time(server, work)
  local started = time.monotonic()
  local result = work()
  transaction.settle()
  world.build_indexes()
  server.saving:commit()
  return (time.monotonic() - started) * 1000, result
end

---@return mw.PauseMark
function pause.mark()
  local times = time.tick_times()
  local usual_s = math.min(times.recent_mean_s, 2 * times.last_s) -- an earlier stall would inflate the mean
  return { ticks = times.count, busy_s = times.sum_s + times.pending_s, usual_s = usual_s }
end

--- Returns how much busier than usual the server has been, from a mark to the end of the last tick.
---@param mark mw.PauseMark
---@return number pause_ms
---@return number ticks how many there have been in all
function pause.since(mark)
  local times = time.tick_times()
  return (times.sum_s - mark.busy_s - (times.count - mark.ticks) * mark.usual_s) * 1000, times.count
end

return pause
