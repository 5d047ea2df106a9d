---@meta moonwire.sys.time
--- A node's clocks and its tick.
local time = {}

---@return number
function time.now() end

---@return number
function time.realtime() end

--- The length of a recent stall of this node, while what piled up during it may still be arriving; otherwise 0.
---@return number seconds
function time.backlog() end

---@class mw.TickTimes how long the node was busy in each tick; `recent` is the last whole second
---@field count number
---@field sum_s number
---@field last_s number
---@field pending_s number since the last tick ended; the next will include it
---@field recent_mean_s number
---@field recent_max_s number
---@field [integer] {bound_s: number, count: number} a cumulative histogram

---@return mw.TickTimes
function time.tick_times() end

---@param hz integer
function time.set_tick(hz) end

--- The mods need no tick before this game time. On a client that ends when any script runs.
---@param seconds number
function time.idle_until(seconds) end

--- A mod has been given something to do in its ticks, so `idle_until` no longer holds.
function time.end_idle() end

--- On a server: its housekeeping has work in hand, and is to run in the next tick too.
function time.stay_awake() end

--- Says that this call into the trusted VM is no reason for answers to wait for the tick. Call it once at most.
function time.changed_nothing() end

--- On a server: turns off core/server/early_answers.h.
function time.answer_only_at_ticks() end

--- For measuring: unlike `realtime`, it runs during an update, and in specs too.
---@return number seconds
function time.monotonic() end

--- Game time was `game_s` at `tick_s`, by default now, and runs at this speed.
---@param speed number
---@param game_s number
---@param tick_s number?
---@return number tick_s
function time.set_pace(speed, game_s, tick_s) end

return time
