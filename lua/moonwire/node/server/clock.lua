--- A server's game time: which mods have paused it or set its speed, and how far it may run before the next commit.
local connection = require "moonwire.sys.connection"
local sql = require "moonwire.node.store.sql"
local time = require "moonwire.sys.time"

--- The game time on disk is kept ahead of the real one, so that a crash does not set it back. It is put AHEAD_S real
--- seconds ahead whenever only LEAST_AHEAD_S are left, which is how long the disk then has for that commit.
local AHEAD_S, LEAST_AHEAD_S = 2, 0.5

---@class mw.Clock
---@field pace mw.Pace
---@field running mw.Running
---@field sessions mw.Sessions
---@field saved {speed: number, speed_by: string?, paused_by: table<string, true>} as in the database
---@field committed_s number the game time that is on disk
local Clock = {}
Clock.__index = Clock

---@param server mw.Server
---@return mw.Clock
function Clock.new(server)
  return setmetatable({
    pace = server.pace,
    running = server.running,
    sessions = server.sessions,
    saved = { speed = 1, paused_by = {} },
    committed_s = -math.huge,
  }, Clock)
end

---@param game_s number
function Clock:load(game_s)
  self.saved = sql.fact "pace" or self.saved
  self.pace:set(self.saved.speed, next(self.saved.paused_by) ~= nil, game_s)
end

--- Saves a change of speed or pause, applies it, and tells the clients.
---@param self mw.Clock
local function apply(self)
  sql.set_fact("pace", self.saved)
  self.pace:set(self.saved.speed, next(self.saved.paused_by) ~= nil, time.now())
  self.committed_s = -math.huge
  for _, session in ipairs(self.sessions:all()) do
    connection.control(session.peer, self.pace:message())
  end
end

--- Pauses or resumes the game. Any mod can end a pause, whichever mod began it.
---@param mod string
---@param paused boolean
function Clock:pause(mod, paused)
  if paused and self.saved.paused_by[mod] or not paused and not self.pace.paused then return end
  self.saved.paused_by = paused and self.saved.paused_by or {}
  self.saved.paused_by[mod] = paused or nil
  apply(self)
end

---@param mod string
---@param speed number
function Clock:set_speed(mod, speed)
  if self.saved.speed == speed and self.saved.speed_by == mod then return end
  self.saved.speed, self.saved.speed_by = speed, mod
  apply(self)
end

--- Ends any pause or change of speed that was made by a mod that no longer runs.
function Clock:release_absent_mods()
  local present, changed = {}, false
  for _, mod in ipairs(self.running.list) do
    for _, name in ipairs { mod.name, table.unpack(mod.snapshot.manifest.was) } do
      present[name] = true
    end
  end
  for mod in pairs(self.saved.paused_by) do
    self.saved.paused_by[mod], changed = present[mod], changed or not present[mod]
  end
  if self.saved.speed_by and not present[self.saved.speed_by] then
    self.saved.speed, self.saved.speed_by, changed = 1, nil, true
  end
  if changed then apply(self) end
end

--- Whether game time is about to pass the time on disk.
---@return boolean
function Clock:needs_commit()
  return time.now() + (self.pace.paused and 0 or LEAST_AHEAD_S * self.pace.speed) > self.committed_s
end

--- Returns the game time that a commit should record.
---@param exact boolean? the time as it is and not ahead, for a stop
---@return number
function Clock:time_to_commit(exact)
  if exact or self:needs_commit() then
    self.committed_s = time.now() + ((exact or self.pace.paused) and 0 or AHEAD_S * self.pace.speed)
  end
  return self.committed_s
end

return Clock
