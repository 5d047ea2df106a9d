--- Hands a recording to the process that replays it, in parts that are each quick to make. replay.lua reads them.
---
--- The database goes as it is now, a slice at a time, and then the rows that take it back to each segment's opening.
--- Wherever the value of a secret setting occurs, it is replaced by as many x's.
local db = require "moonwire.sys.db"
local on_close = require "moonwire.shared.on_close"
local packed_builds = require "moonwire.node.mods.packed_builds"
local plain = require "moonwire.sys.plain"
local shipping = require "moonwire.sys.shipping"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"

local SLICE_BYTES, SLICE_ROWS, MAX_DATABASE_BYTES = 64 * 1024, 500, 512 * 1024 * 1024

--- The tables that scripts can read, apart from the entities.
local TABLES = { "accounts", "names", "store", "schedules" }

--- A part's `scope` says which replays need it: 0 all, N that of segment N, and -N those of N and of earlier ones.
---@alias mw.ExportPart fun(scope: integer, kind: string, ...: any)

---@class mw.SegmentSummary
---@field seconds number
---@field realtime_s number
---@field has_error boolean? the one that a spec is wanted for

local export = {}

--- Returns a value with the secrets in its strings replaced. Each keeps its length, so encoded data stays whole.
---@generic T
---@param server mw.Server
---@param value T
---@return T
local function mask(server, value)
  local secrets = server.outbox.redactor.values
  if not next(secrets) then return value end
  if type(value) == "table" then
    local masked = {}
    for key, part in pairs(value) do
      masked[key] = mask(server, part)
    end
    return masked
  end
  local longest_first = type(value) == "string" and text.sorted_keys(secrets) or {}
  table.sort(longest_first, function(a, b) return #a > #b end)
  for _, secret in ipairs(longest_first) do
    if value:find(secret, 1, true) then value = value:gsub(secret:gsub("%W", "%%%0"), ("x"):rep(#secret)) end
  end
  return value
end

---@param name string
---@param add fun(rows: string)
local function walk_table(name, add)
  local after, last = 0, sql.value(("SELECT coalesce(max(rowid), 0) FROM %s"):format(name))
  local window = ("SELECT max(rowid) FROM (SELECT rowid FROM %s WHERE rowid > ? ORDER BY rowid LIMIT ?)"):format(name)
  local query = ("SELECT rowid, %s FROM %s NOT INDEXED WHERE rowid > ? AND rowid <= ? AND %s ORDER BY rowid"):format(
    sql.COLUMNS[name],
    name,
    sql.SAVED[name] and "save = ''" or "true"
  )
  while after < last do
    local stop = math.min(last, sql.value(window, after, SLICE_ROWS) or last)
    local rows, reached = shipping.query(query, SLICE_BYTES, after, stop)
    after = #rows >= SLICE_BYTES and reached or stop
    add(rows)
  end
end

---@param server mw.Server
---@param add mw.ExportPart
local function add_database(server, add)
  local bytes = 0
  for _, name in ipairs(TABLES) do
    walk_table(name, function(rows)
      bytes = bytes + #rows
      if bytes > MAX_DATABASE_BYTES then
        text.fail("the stores and accounts have over %d MiB, which is too much to replay", MAX_DATABASE_BYTES >> 20)
      end
      add(0, "rows", name, mask(server, rows))
    end)
  end
  for _, row in ipairs(db.read "SELECT mod, name, length(CAST(value AS BLOB)) FROM secrets") do
    add(0, "secret", row[1], row[2], ("x"):rep(row[3]))
  end
end

--- The set may grow meanwhile.
---@param server mw.Server
---@param scope integer
---@param set mw.UndoSet
---@param add mw.ExportPart
local function add_undo(server, scope, set, add)
  local index = 1
  while set.rows[index] do
    local rows, bytes = {}, 0
    while set.rows[index] and bytes < SLICE_BYTES do
      rows[#rows + 1], bytes, index = set.rows[index], bytes + set.rows[index].bytes, index + 1
    end
    add(scope, "undo", mask(server, rows))
  end
end

--- Adds the builds that have not gone yet, and returns their hashes by mod.
---@param server mw.Server
---@param builds table<string, mw.Snapshot>
---@param sent table<string, true>
---@param add mw.ExportPart
---@return table<string, string>
local function add_builds(server, builds, sent, add)
  local hashes = {}
  for name, found in pairs(builds) do
    local id = name .. " " .. found.hash
    if not sent[id] then add(0, "build", packed_builds.pack(found, server.blobs)) end
    sent[id], hashes[name] = true, found.hash
  end
  return hashes
end

---@param server mw.Server
---@param segments mw.Segment[] copies, which no longer grow
---@param versions table<string, table<string, mw.Snapshot>>
local function produce(server, segments, versions)
  local function add(scope, ...) coroutine.yield(scope, plain.encode("a part of the recording", ...)) end
  local undo_log, sent = server.undo_log, {}
  local epoch, since_now = undo_log.epoch, undo_log:begin()
  local _ <close> = on_close(function() undo_log:finish(since_now) end)
  add_database(server, add)
  add_undo(server, 0, since_now, add)
  for name, builds in pairs(versions) do
    add(0, "version", name, add_builds(server, builds, sent, add))
  end
  for index = #segments, 1, -1 do
    local segment = segments[index]
    add_undo(server, -index, segment.undo, add)
    add(
      index,
      "opening",
      mask(server, segment.opening),
      add_builds(server, segment.builds, sent, add),
      segment.last_tick
    )
    for at = 1, #segment.world, 2 do
      add(index, "world", segment.world[at], mask(server, segment.world[at + 1]))
    end
    for _, entries in ipairs(segment.entries) do
      add(index, "entries", mask(server, entries))
    end
  end
  if undo_log.epoch ~= epoch then error("the saved data was replaced meanwhile; try again", 0) end
end

--- Begins an export. Raises if nothing has been recorded.
---@param server mw.Server
---@param versions table<string, table<string, mw.Snapshot>> sets of builds that a replay can reload to, by a name
---@param wanted mw.ListedError?
---@return mw.SegmentSummary[]
---@return thread parts yields the scope and the bytes of each
function export.begin(server, versions, wanted)
  local recorder, segments, summaries = server.recorder, {}, {}
  recorder:refresh()
  for index, live in ipairs(recorder.segments) do
    segments[index] = setmetatable({ entries = table.move(live.entries, 1, #live.entries, 1, {}) }, { __index = live })
    segments[index].last_tick = live.last_tick
    summaries[index] = {
      seconds = (live.last_tick - live.first_tick) / server.running.tick_hz,
      realtime_s = live.realtime_s,
      has_error = wanted and recorder.segment_of[wanted] == live,
    }
  end
  if not segments[1] then
    text.fail("nothing has been recorded, since %s", recorder:describe().problem or "nobody has played lately")
  end
  return summaries, coroutine.create(function() produce(server, segments, versions) end)
end

return export
