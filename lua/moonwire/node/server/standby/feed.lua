--- What a host sends its standby: a *record* of each tick in which anything changed. The first records also carry
--- slices of all that was there before. Once those are through, the standby has the host's state after each record.
local Ballots = require "moonwire.node.server.standby.ballots"
local Parts = require "moonwire.node.server.standby.parts"
local Pipe = require "moonwire.node.server.standby.pipe"
local Seats = require "moonwire.node.server.standby.seats"
local Tables = require "moonwire.node.server.standby.tables"
local disk = require "moonwire.sys.disk"
local formats = require "moonwire.node.store.formats"
local package = require "moonwire.node.mods.package"
local plain = require "moonwire.sys.plain"
local seats = require "moonwire.sys.seats"
local shipping = require "moonwire.sys.shipping"
local snapshot = require "moonwire.node.mods.snapshot"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"

--- A record is sent at least this often, so that each end knows that the other is there.
local HEARTBEAT_S = 0.25

--- What one tick adds of the database, of the world and of the assets, while the standby catches up. It adds nothing
--- while more than UNACKNOWLEDGED_BYTES are on their way.
local SLICE_BYTES, SLICE_ROWS, UNACKNOWLEDGED_BYTES = 64 * 1024, 1000, 512 * 1024

--- Changes of stream fields are sent by a walk that looks at this many entities a second, and sends this many bytes.
local STREAM_ROWS_PER_S, STREAM_BYTES_PER_S, STREAM_LAP_S = 100000, 256 * 1024, 0.2

---@class mw.Record
---@field number integer from 1
---@field ticks integer
---@field tables mw.TableNews[]
---@field emptied string with `deleted` and `written`: the news of the world; see core/store/shipping.h
---@field deleted string
---@field written string
---@field parts table<string, mw.PartNews>
---@field seats table<integer, mw.Seat|false> by ballot
---@field packages table<string, string> by mod: the builds that have begun to run
---@field warrant mw.Warrant? from this record on, the standby may take over
---@field is_last boolean? the host has stopped the game, and the standby is to take over now

---@class mw.Feed
---@field server mw.Server
---@field pipe mw.Pipe
---@field tables mw.TableShipper
---@field parts mw.PartShipper
---@field ballots mw.Ballots
---@field generations table<string, mw.Generation> by mod: the last that was sent
---@field unacknowledged {number: integer, commit: integer, bytes: integer, sent_s: number}[]
---@field unacknowledged_bytes integer
---@field last {number: integer, commit: integer, sent_s: number} of the last record
---@field acknowledged {number: integer, commit: integer, bytes: integer?}
---@field complete_at integer? the record with the last slice
---@field laps integer of the walk through the world
---@field next_lap_s number
---@field assets {blob: mw.Blob, offset: integer}[] those that the standby has asked for
local Feed = {}
Feed.__index = Feed

---@param server mw.Server
---@param peer integer
---@param to_player boolean the standby is a player's
---@return mw.Feed
function Feed.begin(server, peer, to_player)
  local self = setmetatable({
    server = server,
    pipe = Pipe.new(peer),
    tables = Tables.begin(to_player),
    parts = Parts.new(server),
    ballots = Ballots.new(),
    generations = {},
    unacknowledged = {},
    unacknowledged_bytes = 0,
    last = { number = 0, commit = 0, sent_s = -math.huge },
    acknowledged = { number = 0, commit = 0 },
    laps = 0,
    next_lap_s = 0,
    assets = {},
  }, Feed)
  shipping.begin_world()
  server.sessions:track_changes(true)
  self.pipe:push(plain.encode("begin", "begin", formats.NEWEST))
  return self
end

function Feed:finish()
  self.server.sessions:track_changes(false)
  pcall(self.tables.finish, self.tables) -- it fails only if the database has, which stops the server anyway
end

--- Packs the builds that the standby has not been sent.
---@param self mw.Feed
---@return table<string, string> packages
---@return boolean has_changed some mod has been loaded, reloaded or unloaded
local function pack_builds(self)
  local packages, before, running = {}, self.generations, self.server.running
  local has_changed = #text.sorted_keys(before) ~= #running.list
  self.generations = {}
  for name, mod in pairs(running.by_name) do
    local is_new = not before[name] or before[name].snapshot ~= mod.snapshot
    packages[name] = is_new and package.pack(mod.snapshot, self.server.blobs) or nil
    self.generations[name], has_changed = mod, has_changed or before[name] ~= mod
  end
  return packages, has_changed
end

--- Adds the world's changes to a record, and the next part of the walk through it.
---@param self mw.Feed
---@param record mw.Record
---@param has_room boolean
local function add_world(self, record, has_room)
  local hz, rows, bytes = self.server.running.tick_hz, 0, 0
  if has_room and self.laps == 0 then
    rows, bytes = SLICE_ROWS, SLICE_BYTES
  elseif has_room and time.realtime() >= self.next_lap_s then
    rows, bytes = STREAM_ROWS_PER_S // hz, STREAM_BYTES_PER_S // hz
  end
  local laps
  laps, record.emptied, record.deleted, record.written = shipping.world(rows, bytes, record.is_last)
  if laps > self.laps and rows > 0 then self.next_lap_s = time.realtime() + STREAM_LAP_S end
  self.laps = laps
end

---@param self mw.Feed
---@param record mw.Record
local function fill(self, record)
  local has_room = self.unacknowledged_bytes < UNACKNOWLEDGED_BYTES
  record.tables = {}
  self.tables:add_changes(record.tables)
  if has_room then self.tables:add_slices(record.tables, SLICE_BYTES) end
  add_world(self, record, has_room)
  local packages, has_new_mods = pack_builds(self)
  record.packages, record.parts = packages, self.parts:collect(has_new_mods or record.is_last == true)
  local voters
  record.seats, voters = Seats.describe_changes(self.server)
  self.ballots:record(record.number, voters)
  if not self.complete_at and self.laps > 0 and not self.tables.unwalked[1] then self.complete_at = record.number end
end

---@param record mw.Record
---@return boolean
local function is_empty(record)
  return not (record.tables[1] or next(record.parts) or next(record.seats) or next(record.packages))
    and #record.emptied + #record.deleted + #record.written == 0
    and not (record.warrant or record.is_last)
end

--- Queues the next pieces of the assets that the standby has asked for.
---@param self mw.Feed
local function push_assets(self)
  local bytes = SLICE_BYTES * 4
  while self.assets[1] and bytes > 0 do
    local blob, offset = self.assets[1].blob, self.assets[1].offset
    local data = self.server.blobs:read(blob, offset, math.min(bytes, blob.size - offset))
    self.pipe:push(plain.encode("asset", "asset", blob.hash, data or text.fail "one of its assets cannot be read"))
    self.assets[1].offset, bytes = offset + #data, bytes - #data
    if offset + #data == blob.size then table.remove(self.assets, 1) end
  end
end

--- Sends the record of this tick. It must come after the tick's commit, and before the world forgets what has changed.
--- Raises if the standby cannot be kept up to date.
---@param extras {warrant: mw.Warrant?, is_last: boolean?}
---@return integer number of the last record
function Feed:send(extras)
  local now, commit = time.realtime(), select(3, disk.commits()) - 1
  local record = { number = self.last.number + 1, ticks = seats.ticks(), warrant = extras.warrant }
  record.is_last, self.pipe.is_urgent = extras.is_last, extras.is_last
  fill(self, record --[[@as mw.Record]])
  local is_due = commit > self.last.commit or now >= self.last.sent_s + HEARTBEAT_S or self.complete_at == record.number
  if
    is_due or not is_empty(record --[[@as mw.Record]])
  then
    local message = plain.encode("what one tick changed", "record", record)
    self.last = { number = record.number, commit = commit, bytes = #message, sent_s = now }
    table.insert(self.unacknowledged, self.last)
    self.unacknowledged_bytes = self.unacknowledged_bytes + #message
    self.pipe:push(message)
  end
  if self.unacknowledged_bytes > Pipe.MAX_BYTES then
    text.fail("more than %d MiB were waiting for it", Pipe.MAX_BYTES >> 20)
  end
  if self.pipe:pump() > 0 and self.assets[1] then
    push_assets(self)
    self.pipe:pump()
  end
  return self.last.number
end

--- Takes the standby's word that it has applied every record up to this one.
---@param number integer
function Feed:acknowledge(number)
  while self.unacknowledged[1] and self.unacknowledged[1].number <= number do
    self.acknowledged = table.remove(self.unacknowledged, 1)
    self.unacknowledged_bytes = self.unacknowledged_bytes - self.acknowledged.bytes
  end
  self.ballots:acknowledge(self.acknowledged.number)
end

--- How long the oldest record has gone unacknowledged.
---@return number seconds
function Feed:lag_s() return self.unacknowledged[1] and time.realtime() - self.unacknowledged[1].sent_s or 0 end

--- Whether the standby has all that there was when the feed began.
---@return boolean
function Feed:is_through() return self.acknowledged.number >= (self.complete_at or math.huge) end

--- Queues an asset of a running build that the standby lacks.
---@param mod any
---@param path any
---@param hash any
---@return boolean is_known
function Feed:offer_asset(mod, path, hash)
  local blob = self.generations[mod] and self.generations[mod].snapshot.assets[path]
  if not blob or blob.hash ~= hash or #self.assets >= snapshot.MAX_FILES then return false end
  table.insert(self.assets, { blob = blob, offset = 0 })
  return true
end

return Feed
