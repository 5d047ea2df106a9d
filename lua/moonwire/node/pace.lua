--- How game time runs against the server's ticks. The server decides, and tells its clients.
local plain = require "moonwire.sys.plain"
local time = require "moonwire.sys.time"

local pace = { speed = 1, paused = false, game_s = 0, tick_s = 0 }

---@param speed number
---@param paused boolean
---@param game_s number game time at `tick_s`
---@param tick_s number? now, by default
function pace.set(speed, paused, game_s, tick_s)
  pace.speed, pace.paused, pace.game_s = speed, paused, game_s
  pace.tick_s = time.set_pace(paused and 0 or speed, game_s, tick_s)
end

--- The control message that tells a client.
---@return string
function pace.message() return plain.encode("pace", "pace", pace.speed, pace.paused, pace.game_s, pace.tick_s) end

return pace
