--- `mw.smooth`: a client's interpolation between the values that it has received for a field.
local events = require "moonwire.sandbox.events"
local mod = require "moonwire.sandbox.mod"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local transaction = require "moonwire.sys.transaction"
local world = require "moonwire.sys.world"

--- A smoothed value is drawn two sample periods and a margin behind the server, so that one sample may be lost or late.
--- A field that is not streamed is taken to change RELIABLE_HZ times a second.
local PERIODS_BEHIND, MARGIN_S, RELIABLE_HZ, MAX_POINTS = 2, 0.02, 20, 16

function mod.client.sampled(entity) return (sync.sampled(entity)) end

---@class mw.Track the recent values of one field, oldest first
---@field delay_s number
---@field streamed boolean
---@field [integer] {time: number, value: number|table}

local tracks = {} ---@type table<integer, table<string, mw.Track>> by entity id and field
local followed = {} ---@type table<integer, true> the ids of the entity types whose changes feed the tracks

---@param value any
---@return boolean
local function can_interpolate(value) return type(type(value) == "table" and value.x or value) == "number" end

---@param entity table
---@param field string
local function on_change(entity, field)
  local track = tracks[entity.id] and tracks[entity.id][field]
  if not track then return end
  if not can_interpolate(entity[field]) then
    tracks[entity.id][field] = nil
    return
  end
  local at, last = track.streamed and select(2, sync.sampled(entity)) or time.server_time(), track[#track]
  -- After a pause in the changes, hold the old value until now. Otherwise the move would seem to have begun back then.
  if at - last.time > track.delay_s then track[#track + 1] = { time = at - track.delay_s, value = last.value } end
  track[#track + 1] = { time = math.max(at, last.time), value = mod.mw.copy(entity[field]) }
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
  local track = { delay_s = PERIODS_BEHIND / (streamed and hz or RELIABLE_HZ) + MARGIN_S, streamed = streamed }
  track[1] = {
    time = streamed and select(2, sync.sampled(entity)) or time.server_time(),
    value = mod.mw.copy(entity[field]),
  }
  tracks[entity.id] = tracks[entity.id] or {}
  -- If this transaction is undone, so are the listeners that feed the track. The track must then go too.
  transaction.assign(tracks[entity.id], field, track)
  return track
end

local function interpolate(from, to, fraction)
  if type(from) == "number" then return from + (to - from) * fraction end
  local vector = getmetatable(from) == "vector" and mod.mw.vec(0, 0) or {}
  for axis, value in pairs(from) do
    vector[axis] = type(value) == "number" and interpolate(value, to[axis] or value, fraction) or value
  end
  return vector
end

function mod.client.smooth(entity, field)
  mod.expect(entity, "entity", "mw.smooth's first argument")
  local track = tracks[entity.id] and tracks[entity.id][field]
  if not track then
    local value = entity[field]
    if value == nil or not entity.exists then return value end
    if not can_interpolate(value) then text.fail('mw.smooth needs a number or a vector, and "%s" is neither', field) end
    track = start_track(entity, field)
  end
  local at = time.server_time() - track.delay_s
  for index = #track, 1, -1 do
    local point, later = track[index], track[index + 1]
    if point.time <= at and not later then return mod.mw.copy(point.value) end
    if point.time <= at then
      return interpolate(point.value, later.value, (at - point.time) / (later.time - point.time))
    end
  end
  return mod.mw.copy(track[1].value)
end

--- A new generation continues from the old one's tracks, unless the field is gone or has another type.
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
