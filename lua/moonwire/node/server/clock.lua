--- A server's game time: which mods have paused it or set its speed, and how much of it is safe from a crash.
local connection = require "moonwire.sys.connection"
local database = require "moonwire.node.store.database"
local pace = require "moonwire.node.pace"
local running = require "moonwire.node.mods.running"
local sessions = require "moonwire.node.server.sessions"
local time = require "moonwire.sys.time"

--- The time on disk is kept up to this many real seconds ahead. So a crash never sets it back, and a server with
--- nothing else to save writes only this often.
local LEASE_S = 2

local clock = {}

---@type {speed: number, speed_by: string?, paused_by: table<string, true>}
local saved = { speed = 1, paused_by = {} }
local leased_s = -math.huge

---@param game_s number
function clock.load(game_s)
  saved = database.fact "pace" or saved
  pace.set(saved.speed, next(saved.paused_by) ~= nil, game_s)
end

--- Puts a change of `saved` into force.
local function apply()
  database.set_fact("pace", saved)
  pace.set(saved.speed, next(saved.paused_by) ~= nil, time.now())
  leased_s = -math.huge
  for _, session in ipairs(sessions.all()) do
    connection.control(session.peer, pace.message())
  end
end

--- Any mod ends a pause, whoever began it.
---@param mod string
---@param paused boolean
function clock.pause(mod, paused)
  if paused and saved.paused_by[mod] or not paused and not pace.paused then return end
  saved.paused_by = paused and saved.paused_by or {}
  saved.paused_by[mod] = paused or nil
  apply()
end

---@param mod string
---@param speed number
function clock.set_speed(mod, speed)
  if saved.speed == speed and saved.speed_by == mod then return end
  saved.speed, saved.speed_by = speed, mod
  apply()
end

--- Lifts the pause and the speed of mods that are not running, since nothing else might.
function clock.release()
  local present, changed = {}, false
  for _, mod in ipairs(running.list) do
    for _, name in ipairs { mod.name, table.unpack(mod.snapshot.manifest.was) } do
      present[name] = true
    end
  end
  for mod in pairs(saved.paused_by) do
    saved.paused_by[mod], changed = present[mod], changed or not present[mod]
  end
  if saved.speed_by and not present[saved.speed_by] then
    saved.speed, saved.speed_by, changed = 1, nil, true
  end
  if changed then apply() end
end

--- Whether game time has passed what is on disk, so that a commit is due before anyone is told of it.
---@return boolean
function clock.needs_commit() return time.now() > leased_s end

--- The game time for a commit to record.
---@param exact boolean? for a stop or a backup
---@return number
function clock.lease(exact)
  if exact or clock.needs_commit() then
    leased_s = time.now() + ((exact or pace.paused) and 0 or LEASE_S * pace.speed)
  end
  return leased_s
end

return clock
