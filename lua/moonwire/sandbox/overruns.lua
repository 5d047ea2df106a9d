--- Switches off a callback that keeps running over its time budget. An overrun that follows from a player's action
--- counts against that player first, so that one player cannot switch a handler off for the others.
local mod = require "moonwire.sandbox.mod"
local roster = require "moonwire.sys.roster"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local transaction = require "moonwire.sys.transaction"

--- A callback that overruns this many times within this window is switched off. If one player caused them, it is
--- switched off only for that player, and only for one more window.
local MAX_OVERRUNS, WINDOW_S = 3, 60

local NOBODY = 0

local overruns = {}

---@class mw.Overruns the record of one callback
---@field label string
---@field off boolean? for everyone, until the next reload
---@field times table<integer, number[]> when it last overran, by the id of the player whom it ran for
---@field off_until table<integer, number> by player

local by_place = {} ---@type table<string, mw.Overruns>
local any_off = false
local listeners = {} ---@type fun()[]

--- Calls a function whenever a callback has been switched off. It is for code that cannot afford `is_off` on each call.
---@param listener fun()
function overruns.on_switch_off(listener) listeners[#listeners + 1] = listener end

--- The file and line where a function is written. Callbacks are identified by this, so that a mod cannot escape being
--- switched off by making a new closure.
---@param fn function
---@return string
function overruns.place_of(fn)
  local info = debug.getinfo(fn, "S")
  return ("%s:%d"):format(info.source:sub(2), math.max(1, info.linedefined))
end

--- Whether the callback is switched off for anyone at all.
---@param fn function
---@return boolean
function overruns.is_restricted(fn)
  local record = any_off and by_place[overruns.place_of(fn)]
  return record and (record.off or next(record.off_until) ~= nil) or false
end

--- Whether the callback is switched off for everyone, or for the player whose action is running.
---@param fn function
---@return boolean
function overruns.is_off(fn)
  local record = any_off and by_place[overruns.place_of(fn)]
  return record and (record.off or time.realtime() < (record.off_until[transaction.actor()] or 0)) or false
end

--- Whether the callback is off for most of the players online, in which case the fault is the callback's and not
--- theirs. Players who share a machine count as one.
---@param record mw.Overruns
---@return boolean
local function fails_most_players(record)
  local online, failing = {}, {}
  for index, player in ipairs(roster.players()) do
    online[index] = player.id
    if time.realtime() < (record.off_until[player.id] or 0) then failing[#failing + 1] = player.id end
  end
  local machines = mod.node("count_machines", failing)
  return machines >= MAX_OVERRUNS and machines > mod.node("count_machines", online) / 2
end

--- Counts an overrun against the running action's player, and switches the callback off at the limit.
---@param label string
---@param place string
function overruns.count(label, place)
  by_place[place] = by_place[place] or { label = label, times = {}, off_until = {} }
  local record, actor, now = by_place[place], transaction.actor(), time.realtime()
  local times = record.times[actor] or {}
  record.times[actor], times[#times + 1] = times, now
  if #times > MAX_OVERRUNS then table.remove(times, 1) end
  if #times < MAX_OVERRUNS or now - times[1] > WINDOW_S or not mod.started then return end

  record.times[actor], record.off_until[actor] = nil, now + WINDOW_S
  record.off, any_off = actor == NOBODY or fails_most_players(record), true
  for _, listener in ipairs(listeners) do
    listener()
  end
  local extent = record.off and "until the next reload" or ("for %s for %d s"):format(roster.player(actor), WINDOW_S)
  mod.node(
    "alert",
    ("%s: switched off %s, after running over its time budget %d times"):format(place, extent, MAX_OVERRUNS)
  )
end

---@param record mw.Overruns
---@return string? names of the players for whom it is off
local function players_switched_off(record)
  local names = {}
  for _, id in ipairs(text.sorted_keys(record.off_until)) do
    if time.realtime() < record.off_until[id] then names[#names + 1] = tostring(roster.player(id)) end
  end
  return names[1] and table.concat(names, " and ")
end

---@return string[] callbacks
function mod.entries.switched_off()
  local list = {}
  for _, place in ipairs(text.sorted_keys(by_place)) do
    local record = by_place[place]
    local names = not record.off and players_switched_off(record)
    if record.off or names then
      list[#list + 1] = ("%s at %s%s"):format(record.label, place, names and " for " .. names or "")
    end
  end
  return list
end

return overruns
