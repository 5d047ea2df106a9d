--- Keeps a server's recent play in memory, for rehearsals and for turning errors into specs.
--- docs/internals/rehearsal.md explains the whole.
---
--- A recording is a list of *segments*. Each opens with the game's state, and has all that players and operators did
--- from then on, so each can be played by itself. This file decides when one begins and ends, and which to give up.
local TypedText = require "moonwire.node.server.recording.typed_text"
local UndoLog = require "moonwire.node.store.undo_log"
local encode_opening = require "moonwire.node.server.recording.opening"
local errors = require "moonwire.node.base.errors"
local note = require "moonwire.node.server.note"
local recording = require "moonwire.sys.recording"
local seats = require "moonwire.sys.seats"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"

--- A segment is due to end after this long, or once the server has been busy for this long, since a replay takes as
--- much. It may also use only half of the recording's memory.
local SEGMENT_S, SEGMENT_BUSY_S = 120, 5

--- The next segment waits until the server has worked this many times as long as the last took to begin, so that
--- beginning them takes a small share of its time. It waits no longer than this, and the last goes on meanwhile.
local COST_RATIO, LONGEST_WAIT_S = 100, 600

--- Older segments than the newest few are kept in preference if an error first happened in them.
local MAX_SEGMENTS, NEWEST_KEPT = 8, 3

local ROWS_PER_TICK = 4000

--- Entries are collected this often, and each piece is counted with this overhead.
local COLLECT_S, PIECE_BYTES = 0.5, 64

---@class mw.Segment
---@field builds table<string, mw.Snapshot> by mod
---@field world string[] for each slice of the copy, its deleted and then its written rows
---@field opening string? once the world is copied
---@field entries string[]
---@field scrambled table<string, true> the words that stand in for typed ones in it, in lower case
---@field undo mw.UndoSet? from the opening until the next segment's
---@field bytes integer without `undo`
---@field first_tick integer
---@field last_tick integer
---@field realtime_s number at the opening
---@field has_new_error boolean?
---@field is_gone boolean?

---@class mw.Recorder
---@field server mw.Server
---@field typed_text mw.TypedText
---@field most_bytes integer 0 if it is off
---@field segments mw.Segment[] oldest first
---@field copying mw.Segment? the next, while the world is copied for it
---@field current mw.Segment? the last, while it gains entries
---@field began {real_s: number, busy_s: number, cost_s: number}? the last try; nil if the next need not wait
---@field segment_of table<mw.ListedError, mw.Segment> in which each error happened; it keeps neither alive
---@field collected_s number
---@field epoch integer of the undo log
---@field problem string? why the last segment could not begin
local Recorder = {}
Recorder.__index = Recorder

---@param server mw.Server
---@return mw.Recorder
function Recorder.new(server)
  local self = { server = server, most_bytes = 0, segments = {}, collected_s = 0, epoch = 0 }
  self.segment_of, self.typed_text = setmetatable({}, { __mode = "kv" }), TypedText.new(server)
  return setmetatable(self, Recorder)
end

---@return number
local function busy_s() return time.tick_times().sum_s end

--- Drops all that has been recorded.
function Recorder:forget()
  recording.take(0)
  for _, segment in ipairs(self.segments) do
    self.server.undo_log:finish(segment.undo)
    segment.is_gone = true
  end
  self.segments, self.copying, self.current, self.epoch = {}, nil, nil, self.server.undo_log.epoch
end

---@param mib integer?
function Recorder:configure(mib)
  local most_bytes = (mib or 0) << 20
  if most_bytes == self.most_bytes then return end
  if most_bytes < self.most_bytes then self:forget() end
  self.most_bytes, self.problem = most_bytes, nil
  self:begin_anew()
end

---@return integer
function Recorder:bytes()
  local bytes = self.copying and self.copying.bytes or 0
  for _, segment in ipairs(self.segments) do
    bytes = bytes + segment.bytes + segment.undo.bytes
  end
  return bytes
end

--- Gives up a segment. The one before it still needs to know which rows changed meanwhile.
---@param self mw.Recorder
---@param index integer
local function drop(self, index)
  local segment, before = table.remove(self.segments, index), self.segments[index - 1]
  segment.is_gone = true
  for _, row in ipairs(before and segment.undo.rows or {}) do
    UndoLog.add(before.undo, row)
  end
end

--- Chooses the segment that is of least use: one in which nothing happened, or else the oldest without a new error.
---@param self mw.Recorder
---@return integer index never the newest
local function least_useful(self)
  for index = 1, #self.segments - 1 do
    if not self.segments[index].entries[1] and not self.segments[index].has_new_error then return index end
  end
  for index = 1, #self.segments - NEWEST_KEPT do
    if not self.segments[index].has_new_error then return index end
  end
  return 1
end

--- An eighth of the memory is left for the entries that the core holds until they are collected.
---@param self mw.Recorder
---@return boolean
local function is_too_large(self) return self:bytes() > self.most_bytes - self.most_bytes // 8 end

--- How many bytes of entries the core may hold for a segment.
---@param self mw.Recorder
---@param segment mw.Segment
---@return integer
local function room_for(self, segment)
  return math.max(0, math.min(self.most_bytes // 8, self.most_bytes // 2 - segment.bytes - segment.undo.bytes))
end

---@param self mw.Recorder
local function keep_within_limits(self)
  while self.segments[2] and (#self.segments > MAX_SEGMENTS or is_too_large(self)) do
    drop(self, least_useful(self))
  end
  if is_too_large(self) then self:forget() end
end

--- Moves the core's entries to the current segment, and ends that if it is full or is to end.
---@param self mw.Recorder
---@param ends boolean?
local function collect(self, ends)
  local segment = self.current
  if not segment then return end
  local entries, is_whole = recording.take(ends and 0 or room_for(self, segment))
  if entries ~= "" then
    segment.entries[#segment.entries + 1], segment.bytes = entries, segment.bytes + #entries + PIECE_BYTES
  end
  if is_whole then segment.last_tick = seats.ticks() end
  if not is_whole or not recording.is_on() then
    recording.take(0)
    self.current = nil
  end
  self.collected_s = time.realtime()
end

--- Ends the current segment, as when other mods run from now on. The next begins at the end of the tick.
function Recorder:begin_anew()
  collect(self, true)
  self.copying, self.began = nil, nil
  time.stay_awake()
end

--- Makes the segment whose world has been copied the current one.
---@param self mw.Recorder
---@param segment mw.Segment
---@param last_id integer
local function open(self, segment, last_id)
  local undo_log, before = self.server.undo_log, self.segments[#self.segments]
  segment.opening = encode_opening(self.server, last_id)
  segment.bytes = segment.bytes + #segment.opening
  for name, mod in pairs(self.server.running.by_name) do
    segment.builds[name] = mod.snapshot
  end
  collect(self, true)
  undo_log:finish(before and before.undo)
  segment.undo, segment.realtime_s = undo_log:begin(), time.realtime()
  segment.first_tick, segment.last_tick = seats.ticks(), seats.ticks()
  table.insert(self.segments, segment)
  self.copying, self.current, self.problem = nil, segment, nil
  recording.take(room_for(self, segment))
end

--- Copies a slice of the world for the next segment, and opens that after the last. Raises if it is too large.
---@param self mw.Recorder
local function copy_slice(self)
  local segment = assert(self.copying)
  local deleted, written, is_done, last_id = recording.copy_world(ROWS_PER_TICK, not segment.world[1])
  table.insert(segment.world, deleted)
  table.insert(segment.world, written)
  segment.bytes = segment.bytes + #deleted + #written
  if segment.bytes > self.most_bytes * 3 // 8 then
    text.fail('its entities are too many for the %d MiB that the option "recording" allows', self.most_bytes >> 20)
  end
  if is_done then return open(self, segment, last_id) end
  time.stay_awake()
end

--- Takes the next step towards a new segment. A failure is logged once, and the game goes on.
---@param self mw.Recorder
local function advance(self)
  if not self.copying then
    self.copying = {
      builds = {},
      world = {},
      entries = {},
      scrambled = {},
      bytes = 0,
      first_tick = 0,
      last_tick = 0,
      realtime_s = 0,
    }
    self.began = { real_s = time.realtime(), busy_s = busy_s(), cost_s = 0 }
  end
  local started_s = time.monotonic()
  local ok, problem = errors.catch(copy_slice, self)
  self.began.cost_s = self.began.cost_s + time.monotonic() - started_s
  if ok then return end
  if not self.problem then
    self.server.outbox:log("warn", nil, "play is not being recorded for rehearsals, since " .. problem)
  end
  collect(self, true)
  self.copying, self.problem = nil, problem
end

--- Whether a new segment is needed, and can be afforded.
---@param self mw.Recorder
---@return boolean
local function is_next_due(self)
  local began = self.began
  if not began then return true end
  local age_s, worked_s = time.realtime() - began.real_s, busy_s() - began.busy_s
  local cost_s = began.cost_s
  if self.server.migration.given.virtual_clock then -- where nothing may depend on the machine's speed
    worked_s, cost_s = 0, 0
  end
  local is_needed = age_s >= SEGMENT_S or not self.problem and (not self.current or worked_s >= SEGMENT_BUSY_S)
  return is_needed and (worked_s >= COST_RATIO * cost_s or age_s >= LONGEST_WAIT_S)
end

--- Drops what can no longer be played, and collects the entries. Returns whether the server records.
---@return boolean
function Recorder:refresh()
  if self.most_bytes == 0 then return false end
  if self.epoch ~= self.server.undo_log.epoch then
    self:forget()
    self.began = nil
  end
  collect(self)
  keep_within_limits(self)
  return true
end

--- A player is about to join. If nobody was here, a segment begins now, so that it has the join.
function Recorder:before_join()
  if self.current or self.copying or not self:refresh() then return end
  if is_next_due(self) then advance(self) end
end

--- Call this at the end of each tick's scripts, before the world forgets what has changed.
function Recorder:tick()
  local is_prompt = self.copying or not self.began and self.server.sessions.count > 0 or is_too_large(self)
  if not is_prompt and time.realtime() < self.collected_s + COLLECT_S or not self:refresh() then return end
  self.collected_s = time.realtime()
  if self.copying or self.server.sessions.count > 0 and is_next_due(self) then
    advance(self)
  elseif self.current and self.server.sessions.count == 0 and time.realtime() >= self.began.real_s + SEGMENT_S then
    collect(self, true)
    self.began = nil
  end
end

--- Records the use of a mod's command, without the text that was typed.
---@param player integer 0 for the operator
---@param command mw.ListedCommand
---@param line string
function Recorder:add_command(player, command, line)
  if not self.current then return end
  local _, rest = self.server.commands:split(line)
  local recorded = line:sub(1, #line - #rest) .. self.typed_text:conceal(self.current, command, rest)
  if player == 0 then return note("ctl", 0, { recorded }) end
  note("line", player, recorded, command.mod.name, recorded ~= line)
end

--- Keeps the segment in which an error has just happened for longer, unless an earlier one has the error too.
---@param entry mw.ListedError
function Recorder:keep_for(entry)
  if not self.current or self.segment_of[entry] and not self.segment_of[entry].is_gone then return end
  self.current.has_new_error, self.segment_of[entry] = true, self.current
end

--- Says how much has been recorded.
---@return {seconds: integer, bytes: integer, problem: string?}
function Recorder:describe()
  local ticks = 0
  for _, segment in ipairs(self.segments) do
    ticks = ticks + segment.last_tick - segment.first_tick
  end
  local problem = self.most_bytes == 0 and 'the option "recording" is 0' or self.problem
  return { seconds = ticks // self.server.running.tick_hz, bytes = self:bytes(), problem = problem }
end

return Recorder
