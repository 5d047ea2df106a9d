--- Who sees what, and what a client makes of the samples that it gets.
local events = require "moonwire.sandbox.events"
local mod = require "moonwire.sandbox.mod"
local sync = require "moonwire.sys.sync"
local sys_time = require "moonwire.sys.time"
local text = require "moonwire.shared.text"
local transaction = require "moonwire.sys.transaction"
local world = require "moonwire.sys.world"

--- A smoothed value runs two samples and a little behind, so that one may be lost or late.
local PERIODS_BEHIND, MARGIN_S, RELIABLE_HZ, MAX_POINTS = 2, 0.02, 20, 16

function mod.server.show(entity, players)
  mod.expect(entity, "entity", "mw.show's first argument")
  if players ~= nil then mod.expect(players, "table", "mw.show's list of players") end
  for _, player in pairs(players or {}) do
    mod.expect(player, "player", "each of mw.show's players")
  end
  entity["$audience"] = players
end

function mod.server.focus(player, entity, radius)
  mod.expect(player, "player", "mw.focus's first argument")
  if entity ~= nil or radius ~= nil then
    mod.expect(entity, "entity", "mw.focus's second argument")
    mod.expect(radius, "number", "mw.focus's radius")
    if radius < 0 or radius ~= radius then text.fail("mw.focus's radius must be 0 or more, not %s", radius) end
    if not sync.has_position(entity) then text.fail('neither %s nor a parent of it has a "position" field', entity) end
  end
  transaction.defer(function() sync.focus(player, entity, radius) end)
end

function mod.mw.bind(entity, local_id) sync.bind(entity, local_id) end

function mod.mw.local_id(entity) return sync.local_id(entity) end

function mod.client.sampled(entity) return (sync.sampled(entity)) end

function mod.client.resync()
  transaction.defer(function() mod.node "resync" end)
end

---@class mw.Track the recent values of one field, oldest first
---@field lag_s number
---@field streamed boolean
---@field [integer] {time: number, value: number|table}

local tracks = {} ---@type table<integer, table<string, mw.Track>> by entity id and field
local followed = {} ---@type table<integer, true> entity types

---@param value any
---@return boolean
local function can_blend(value) return type(type(value) == "table" and value.x or value) == "number" end

---@param entity table
---@param field string
local function on_change(entity, field)
  local track = tracks[entity.id] and tracks[entity.id][field]
  if not track then return end
  if not can_blend(entity[field]) then
    tracks[entity.id][field] = nil
    return
  end
  local time, last = track.streamed and select(2, sync.sampled(entity)) or sys_time.server_time(), track[#track]
  -- After a rest the move starts where the picture is now, not when the rest began.
  if time - last.time > track.lag_s then track[#track + 1] = { time = time - track.lag_s, value = last.value } end
  track[#track + 1] = { time = math.max(time, last.time), value = mod.mw.copy(entity[field]) }
  while #track > MAX_POINTS do
    table.remove(track, 1)
  end
end

---@param id integer
local function follow(id)
  if followed[id] then return end
  transaction.assign(followed, id, true)
  world.observe(id)
  events.listen(events.of_table(id, "change"), on_change)
  events.listen(events.of_table(id, "despawn"), function(entity) tracks[entity.id] = nil end)
end

---@param entity table
---@param field string
---@return mw.Track
local function start_track(entity, field)
  local id, hz = world.field_facts(entity, field)
  local streamed = hz > 0
  follow(id)
  local track = { lag_s = PERIODS_BEHIND / (streamed and hz or RELIABLE_HZ) + MARGIN_S, streamed = streamed }
  track[1] = {
    time = streamed and select(2, sync.sampled(entity)) or sys_time.server_time(),
    value = mod.mw.copy(entity[field]),
  }
  tracks[entity.id] = tracks[entity.id] or {}
  transaction.assign(tracks[entity.id], field, track) -- without the listeners, which may be undone, it would stand still
  return track
end

local function blend(from, to, share)
  if type(from) == "number" then return from + (to - from) * share end
  local vector = {}
  for axis, value in pairs(from) do
    vector[axis] = type(value) == "number" and blend(value, to[axis] or value, share) or value
  end
  return vector
end

function mod.client.smooth(entity, field)
  mod.expect(entity, "entity", "mw.smooth's first argument")
  local track = tracks[entity.id] and tracks[entity.id][field]
  if not track then
    local value = entity[field]
    if value == nil or not entity.exists then return value end
    if not can_blend(value) then text.fail('mw.smooth needs a number or a vector, and "%s" is neither', field) end
    track = start_track(entity, field)
  end
  local time = sys_time.server_time() - track.lag_s
  for index = #track, 1, -1 do
    local point, later = track[index], track[index + 1]
    if point.time <= time and not later then return mod.mw.copy(point.value) end
    if point.time <= time then
      return blend(point.value, later.value, (time - point.time) / (later.time - point.time))
    end
  end
  return mod.mw.copy(track[1].value)
end

--- A new generation goes on smoothing where the old one was, unless the field is no longer what it was.
mod.carry("tracks", function() return tracks end, function(carried)
  for id, fields in pairs(carried) do
    local entity = world.entity(id)
    for field, track in pairs(fields) do
      local table_id = world.field_facts(entity, field)
      if table_id and type(entity[field]) == type(track[#track].value) then
        follow(table_id)
        tracks[id] = tracks[id] or {}
        tracks[id][field] = track
        on_change(entity, field)
      end
    end
  end
end)
