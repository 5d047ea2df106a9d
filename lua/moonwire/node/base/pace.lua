--- How fast game time runs against the server's ticks. The server decides, and tells its clients.
local plain = require "moonwire.sys.plain"
local time = require "moonwire.sys.time"

---@class mw.Pace
---@field speed number
---@field paused boolean
---@field game_s number the game time at `tick_s`
---@field tick_s number
local Pace = {}
Pace.__index = Pace

---@return mw.Pace
function Pace.new() return setmetatable({ speed = 1, paused = false, game_s = 0, tick_s = 0 }, Pace) end

---@param speed number
---@param paused boolean
---@param game_s number game time at `tick_s`
---@param tick_s number? now, by default
function Pace:set(speed, paused, game_s, tick_s)
  self.speed, self.paused, self.game_s = speed, paused, game_s
  self.tick_s = time.set_pace(paused and 0 or speed, game_s, tick_s)
end

--- Returns the control message that gives a client the same pace.
---@return string
function Pace:message() return plain.encode("pace", "pace", self.speed, self.paused, self.game_s, self.tick_s) end

return Pace
