--- A standby's copy of its host's game. feed.lua describes the records that keep it up to date.
---
--- The rows go into a database of their own, and the entities into a slot of it, like a named save's. Everything from
--- the host is checked here for its form, and for its meaning when the game starts from it (takeover.lua).
local Parts = require "moonwire.node.server.standby.parts"
local Pipe = require "moonwire.node.server.standby.pipe"
local Seats = require "moonwire.node.server.standby.seats"
local Slots = require "moonwire.node.store.slots"
local Tables = require "moonwire.node.server.standby.tables"
local control = require "moonwire.node.base.control"
local copy_rows = require "moonwire.node.server.standby.entity_rows"
local db = require "moonwire.sys.db"
local errors = require "moonwire.node.base.errors"
local formats = require "moonwire.node.store.formats"
local forms = require "moonwire.node.server.standby.forms"
local manifest = require "moonwire.shared.mod.manifest"
local package = require "moonwire.node.mods.package"
local plain = require "moonwire.sys.plain"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"

--- What a host can make its standby hold: in the database, and in memory.
local MAX_DATABASE_BYTES, MAX_MEMORY_BYTES, MAX_SEATS, MAX_NAMES = 16 << 30, 64 << 20, 4096, 1024

---@class mw.GameCopy
---@field server mw.Server
---@field path string? of its database, unless that is in memory
---@field slot string that has the entities
---@field assemble fun(data: any, is_compressed: any, is_last: any): string?
---@field apply_table (fun(news: mw.TableNews): boolean?)? set once the host has begun
---@field inbox {record: mw.Record, bytes: integer}[] records that wait for assets
---@field inbox_bytes integer
---@field wanted table<string, {size: integer, writer: mw.BlobWriter?}> by hash: the assets that the first lacks
---@field applied integer the number of the last record
---@field ticks integer the host's, at that record
---@field applied_s number when it came
---@field parts table<string, string>
---@field seats table<integer, mw.Seat> by ballot
---@field builds table<string, mw.Snapshot> by mod
---@field warrant any as the host sent it
---@field is_final boolean? the host has sent its last record
local Copy = {}
Copy.__index = Copy

---@param server mw.Server
---@param path string?
---@return mw.GameCopy
function Copy.new(server, path)
  return setmetatable({
    server = server,
    path = path,
    slot = Slots.fresh(),
    assemble = Pipe.receiver(),
    inbox = {},
    inbox_bytes = 0,
    wanted = {},
    applied = 0,
    ticks = 0,
    applied_s = 0,
    parts = {},
    seats = {},
    builds = {},
  }, Copy)
end

--- Forgets everything, and removes the database.
function Copy:discard()
  for _, asset in pairs(self.wanted) do
    if asset.writer then asset.writer:discard() end
  end
  self.server.database:open(nil, true)
  if self.path then os.remove(self.path) end
end

--- The host's format may be older than this Moonwire's. The database is then upgraded when the game starts from it.
---@param self mw.GameCopy
---@param format any
local function begin(self, format)
  control.require(not self.apply_table and math.type(format) == "integer" and format >= 3, "a misplaced beginning")
  if format > formats.NEWEST then
    text.fail("the host's data has format %d, and this Moonwire reads format %d; update it", format, formats.NEWEST)
  end
  self.server.database:open_scratch(self.path, format, MAX_DATABASE_BYTES)
  self.apply_table = Tables.receiver()
end

--- Reads a record's packages. If they name assets that are not here, it asks the host for those instead.
---@param self mw.GameCopy
---@param packages any
---@param peer integer
---@return table<string, mw.Snapshot>? builds
local function read_builds(self, packages, peer)
  control.require(type(packages) == "table", "a malformed record")
  local builds = {}
  for name, bytes in pairs(packages) do
    control.require(manifest.is_mod_name(name) and type(bytes) == "string", "a malformed package")
    builds[name] = package.unpack(name, bytes, self.server.blobs, function(hash, size)
      self.wanted[hash] = self.wanted[hash] or { size = size }
      return { hash = hash, size = size }
    end)
    for path, blob in pairs(builds[name].assets) do
      if self.wanted[blob.hash] and not self.wanted[blob.hash].writer then
        self.wanted[blob.hash].writer = self.server.blobs:writer()
        control.send_now(peer, "need", name, path, blob.hash)
      end
    end
    if next(self.wanted) then return nil end
  end
  return builds
end

---@param self mw.GameCopy
---@param hash any
---@param data any
local function add_to_asset(self, hash, data)
  local asset = self.wanted[hash]
  local writer = asset and asset.writer
  control.require(writer and type(data) == "string" and writer.size + #data <= asset.size, "a misplaced asset")
  ---@cast writer mw.BlobWriter
  writer:write(data)
  if writer.size < asset.size then return end
  control.require(writer.hasher() == hash, "an asset that does not match its hash")
  self.server.blobs:finish(writer)
  self.wanted[hash] = nil
end

---@param self mw.GameCopy
---@param record mw.Record
local function apply_rows(self, record)
  for _, news in ipairs(record.tables) do
    local has_form = type(news) == "table" and type(news.deleted) == "string" and type(news.written) == "string"
    control.require(has_form and self.apply_table(news), "malformed rows")
  end
  control.require(copy_rows(self.slot, record.emptied, record.deleted, record.written), "malformed entities")
  db.commit()
end

--- Raises if the host has made this server hold more in memory than it allows.
---@param self mw.GameCopy
local function require_within_limits(self)
  local bytes, names = 0, 0
  for _, part in pairs(self.parts) do
    bytes, names = bytes + #part, names + 1
  end
  for _, build in pairs(self.builds) do
    names = names + 1
    for _, code in pairs(build.files) do
      bytes = bytes + #code
    end
  end
  if bytes > MAX_MEMORY_BYTES or names > MAX_NAMES then
    text.fail("its mods and their kept tables are larger than %d MiB, or too many", MAX_MEMORY_BYTES >> 20)
  end
end

---@param self mw.GameCopy
---@param record mw.Record
---@param builds table<string, mw.Snapshot>
local function apply(self, record, builds)
  local has_form = type(record.tables) == "table" and type(record.parts) == "table" and type(record.seats) == "table"
  local is_next = record.number == self.applied + 1 and not self.is_final
  control.require(has_form and is_next and forms.count(record.ticks), "a malformed record")
  apply_rows(self, record)
  for name, news in pairs(record.parts) do
    self.parts[name] = control.is_text(name, 100) and Parts.apply(news, self.parts[name], Pipe.MAX_BYTES) or nil
    control.require(self.parts[name], "a malformed part")
  end
  if record.parts.game then
    local ok, game = errors.catch(plain.decode, self.parts.game)
    control.require(ok and forms.game(game), "a malformed description of the game")
  end
  control.require(self.parts.game and self.parts.focuses and self.parts.voice, "a record that lacks a part")
  for ballot, seat in pairs(record.seats) do
    control.require(math.type(ballot) == "integer" and (seat == false or Seats.is_sound(seat)), "a malformed seat")
    self.seats[ballot] = seat or nil
  end
  control.require(not next(record.seats) or #text.sorted_keys(self.seats) <= MAX_SEATS, "too many seats")
  for name, build in pairs(builds) do
    self.builds[name] = build
  end
  if next(builds) or next(record.parts) then require_within_limits(self) end
  self.applied, self.ticks, self.applied_s = record.number, record.ticks, time.realtime()
  self.warrant, self.is_final = record.warrant or self.warrant, record.is_last == true
end

--- Handles `piece`. A record is applied whole, and only once the assets of its builds are here. After an error the copy
--- is of no use.
---@param peer integer the host
---@param ... any the message's arguments
function Copy:receive(peer, ...)
  local message = self.assemble(...)
  if not message then return end
  local ok, kind, first, second = errors.catch(plain.decode, message)
  control.require(ok and (kind == "begin" or self.apply_table), "a malformed message")
  if kind == "begin" then return begin(self, first) end
  if kind == "asset" then
    add_to_asset(self, first, second)
  else
    control.require(kind == "record" and type(first) == "table", "a malformed record")
    self.inbox[#self.inbox + 1], self.inbox_bytes = { record = first, bytes = #message }, self.inbox_bytes + #message
    control.require(self.inbox_bytes <= 2 * Pipe.MAX_BYTES, "too many records before their assets")
  end
  while self.inbox[1] and not next(self.wanted) do
    local builds = read_builds(self, self.inbox[1].record.packages, peer)
    if not builds then return end
    local first_waiting = table.remove(self.inbox, 1)
    self.inbox_bytes = self.inbox_bytes - first_waiting.bytes
    apply(self, first_waiting.record, builds)
  end
end

return Copy
