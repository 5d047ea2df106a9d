--- Plays one segment of a recording, on a server that has no socket, no files and a virtual clock. The host gives it
--- the parts that export.lua made, starts it, and then lets one tick pass after each step.
local Counterparts = require "moonwire.node.server.recording.counterparts"
local Outcomes = require "moonwire.node.server.recording.outcomes"
local Scene = require "moonwire.node.server.recording.scene"
local Slots = require "moonwire.node.store.slots"
local UndoLog = require "moonwire.node.store.undo_log"
local copy_rows = require "moonwire.node.server.standby.entity_rows"
local ctl = require "moonwire.node.server.ctl"
local db = require "moonwire.sys.db"
local error_text = require "moonwire.node.base.error_text"
local packed_builds = require "moonwire.node.mods.packed_builds"
local plain = require "moonwire.sys.plain"
local recording = require "moonwire.sys.recording"
local seats = require "moonwire.sys.seats"
local shipping = require "moonwire.sys.shipping"
local sql = require "moonwire.node.store.sql"
local stand_ins = require "moonwire.node.server.recording.stand_ins"
local takeover = require "moonwire.node.server.standby.takeover"
local time = require "moonwire.sys.time"
local vms = require "moonwire.sys.vms"
local words = require "moonwire.node.server.ctl.commands.words"
local world = require "moonwire.sys.world"

local ALL_BYTES = 0x7FFFFFFF

---@class mw.ReplayOptions
---@field version string? reloads to the builds of that name first; without it, the recorded builds run
---@field reloaded string[]? mods that are reloaded even if their build stays the same
---@field seed integer
---@field skipped string? has a "-" at the number of each event that is to be left out
---@field wanted mw.ErrorIdentity? the replay ends at this error
---@field describes boolean? the result has a scene, from which a spec can be written

---@class mw.Replay
---@field server mw.Server
---@field slot string of the opening's entities
---@field packed table<string, mw.PackedBuild> by name and hash
---@field versions table<string, table<string, string>> by name: the hash of each mod
---@field pieces string[] of the entries
---@field piece integer with `offset`: the next entry
---@field offset integer
---@field opening mw.Opening
---@field recorded_builds table<string, string>
---@field last_tick integer
---@field tick integer of the entries that are being read
---@field options mw.ReplayOptions
---@field kinds table<integer, mw.EventKind> by a recorded message's id
---@field unrecorded table<string, {}> the mods that run only here
---@field counterparts mw.Counterparts
---@field outcomes mw.Outcomes
---@field calls_at_start table<string, integer>
---@field scene mw.SceneWriter?
---@field found mw.ReplayedError? the wanted error
local Replay = {}
Replay.__index = Replay

---@param server mw.Server one with no mods
---@return mw.Replay
function Replay.new(server)
  local self = { server = server, slot = Slots.fresh(), packed = {}, versions = {}, pieces = {}, piece = 1, offset = 0 }
  self.outcomes, self.tick = Outcomes.new(), 0
  return setmetatable(self, Replay)
end

-- Loading

---@type table<string, fun(self: mw.Replay, ...: any)>
local PARTS = {
  rows = function(_, name, rows)
    local any_types = sql.COLUMNS[name]:gsub("[%w_]+,? ?", "*")
    assert(shipping.apply(sql.PUT[name], any_types, rows))
  end,
  secret = function(_, ...) sql.put("secrets", ...) end,
  undo = function(_, rows)
    for _, row in ipairs(rows) do
      UndoLog.restore(row)
    end
  end,
  build = function(self, packed) self.packed[packed.name .. " " .. packed.hash] = packed end,
  version = function(self, name, hashes) self.versions[name] = hashes end,
  opening = function(self, opening, hashes, last_tick)
    self.opening, self.recorded_builds, self.last_tick = plain.decode(opening), hashes, last_tick
  end,
  world = function(self, deleted, written) assert(copy_rows(self.slot, "", deleted, written)) end,
  entries = function(self, entries) table.insert(self.pieces, entries) end,
}

---@param part string
function Replay:add(part)
  local values = table.pack(plain.decode(part))
  PARTS[values[1]](self, table.unpack(values, 2, values.n))
end

---@param self mw.Replay
---@param hashes table<string, string>
---@return table<string, mw.Snapshot>
local function unpack_builds(self, hashes)
  local builds = {}
  for name, hash in pairs(hashes) do
    builds[name] = packed_builds.unpack(self.packed[name .. " " .. hash], self.server.blobs)
  end
  return builds
end

--- Starts the recorded builds from the opening, as a standby would.
---@param self mw.Replay
local function resume_game(self)
  local server, opening = self.server, self.opening
  db.commit()
  server.accounts:load()
  server.calendar:set(opening.utc_s)
  server.clock.saved = opening.clock
  world.resume(opening.last_id)
  local copy = { slot = self.slot, ticks = opening.ticks, applied_s = time.realtime(), parts = opening.parts }
  copy.seats, copy.builds = opening.seats, unpack_builds(self, self.recorded_builds)
  takeover.resume(server, copy --[[@as mw.GameCopy]], opening.game)
  self.kinds = {}
  for name, mod in pairs(server.running.by_name) do
    for short, id in pairs(mod.layout.messages) do
      local is_input = mod.schema.messages[short].kind == "input"
      self.kinds[id] = { mod = name, name = name .. "." .. short, short = short, is_input = is_input }
    end
  end
end

---@param self mw.Replay
local function reload(self)
  local hashes, changed = self.versions[self.options.version] or {}, {}
  for name, hash in pairs(hashes) do
    changed[name] = hash ~= self.recorded_builds[name] and hash or nil
  end
  for _, name in ipairs(self.options.reloaded or {}) do
    changed[name] = hashes[name]
  end
  if next(changed) then self.server.activation:apply(unpack_builds(self, changed), { verb = "reloaded" }) end
end

--- Raises if the mods cannot start.
---@param options mw.ReplayOptions
function Replay:start(options)
  local server = self.server
  self.options, self.counterparts = options, Counterparts.new(self.opening.last_id)
  recording.take(ALL_BYTES)
  resume_game(self)
  reload(self)
  self.unrecorded, self.calls_at_start = {}, {}
  for name, mod in pairs(server.running.by_name) do
    self.unrecorded[name] = not self.recorded_builds[name] and {} or nil
    self.calls_at_start[name] = Outcomes.count_calls(mod)
  end
  stand_ins.take_seats(server, self.unrecorded)
  self.scene = options.describes and Scene.new(server, assert(options.wanted)) or nil
end

-- Playing

--- Gives every mod's dice a state that depends only on the moment, so that one more throw changes no later answer.
---@param self mw.Replay
---@param moment integer
local function seed_dice(self, moment)
  for _, mod in ipairs(self.server.running.list) do
    vms.call(mod.slot, "seed_dice", self.options.seed, moment << 8 | mod.slot)
  end
end

--- Runs an event, unless it is to be left out, and records its answer.
---@param self mw.Replay
---@param kind mw.EventKind
---@param player integer
---@param run fun(session: mw.Session): string?, any returns a denial's reason and text, or nil and a reply
local function play_event(self, kind, player, run)
  local event, session = self.outcomes:begin(kind, player), self.server.accounts:session_of(player)
  if (self.options.skipped or ""):sub(event, event) == "-" then return self.outcomes:finish("skipped", "") end
  if player > 0 and not session then return self.outcomes:finish("absent", "The player is no longer online.") end
  if not kind.is_input then seed_dice(self, -event) end
  local ok, reason, detail = pcall(run, session)
  if not ok then return self.outcomes:finish("invalid", tostring(reason)) end
  local function name_entity(entity) return self.counterparts:name(entity) end
  self.outcomes:finish(reason, detail == nil and "" or words.show(detail, name_entity))
end

--- A field that the message no longer has is left out, as an updated client would leave it out.
---@param self mw.Replay
---@param id integer
---@param player integer
---@param recorded table
---@param stamp string
---@param is_down boolean
local function play_message(self, id, player, recorded, stamp, is_down)
  local kind = self.kinds[id]
  play_event(self, kind, player, function(session)
    local mod = self.server.running.by_name[kind.mod]
    local message, fields = mod.schema.messages[kind.short], {}
    if not message or message.kind == "event" then return "stale", "The message no longer exists." end
    for _, field in ipairs(message.fields.fields) do
      fields[field.name] = recorded[field.name]
    end
    self.counterparts:translate(fields)
    if self.scene then self.scene:add(message.kind, player, kind.name, fields, is_down) end
    return recording.play(session.peer, mod.layout.messages[kind.short], fields, stamp, is_down)
  end)
end

--- Each takes the replay, a player's id, and what its kind of note has besides.
local NOTES = {}

---@param self mw.Replay
---@param player integer
function NOTES.join(self, player, key, greeting)
  if self.scene then self.scene:add("join", player, greeting) end
  stand_ins.join(self.server, key, greeting)
end

---@param self mw.Replay
---@param player integer
function NOTES.hello(self, player, mod, report)
  local session, reports = self.server.accounts:session_of(player), { [mod] = report }
  for name, empty in pairs(self.unrecorded) do
    reports[name] = empty
  end
  if session then stand_ins.say_hello(self.server, session, reports) end
end

---@param self mw.Replay
---@param player integer
function NOTES.leave(self, player, reason)
  local session = self.server.accounts:session_of(player)
  if not session then return end
  if self.scene then self.scene:add("leave", player) end
  self.server.sessions:drop(session, reason)
end

---@param self mw.Replay
---@param player integer
function NOTES.role(self, player, role, held)
  if self.scene then self.scene:add("role", player, role, held) end
  self.server.moderation:set_role(assert(self.server.accounts:with_id(player)), role, held)
end

---@param self mw.Replay
---@param player integer
function NOTES.line(self, player, line, mod, is_scrambled)
  local name = self.server.commands:split(line)
  if is_scrambled then self.outcomes.result.scrambled["/" .. name] = true end
  play_event(self, { mod = mod, name = "/" .. name }, player, function(session)
    if self.scene then self.scene:add("line", player, line) end
    return self.server.chat:replay(session, line)
  end)
end

---@param self mw.Replay
function NOTES.ctl(self, _, given)
  play_event(self, { name = "ctl" }, 0, function()
    if self.scene then self.scene:add("ctl", 0, given) end
    return not ctl.run(self.server, given).ok and "refused" or nil
  end)
end

---@param self mw.Replay
---@param kind string
---@param ... any
local function play_note(self, kind, ...) NOTES[kind](self, ...) end

--- The replay is itself being recorded, to learn what it spawns.
---@param self mw.Replay
local function learn_spawns(self)
  local entries, offset = recording.take(ALL_BYTES), 0
  while offset < #entries do
    local after, kind, table_id, id, key = recording.read(entries, offset)
    if kind == "spawn" then self.counterparts:add("replayed", seats.ticks(), table_id, id, key) end
    offset = after
  end
end

---@param self mw.Replay
---@param offset integer of the next
---@param kind string
---@param ... any
local function play_entry(self, offset, kind, ...)
  if kind == "tick" then self.tick = ... end
  self.offset = offset
  if kind == "message" then play_message(self, ...) end
  if kind == "note" then play_note(self, plain.decode((...))) end
  if kind ~= "spawn" then return end
  self.counterparts:add("recorded", self.tick, ...)
  recording.add_spawns() -- a player who was answered between two ticks may name it before the next
  learn_spawns(self)
end

--- Plays what came before the next tick.
---@return boolean is_over
function Replay:step()
  learn_spawns(self)
  while self.pieces[self.piece] and self.tick <= seats.ticks() and not self.found do
    play_entry(self, recording.read(self.pieces[self.piece], self.offset))
    if self.offset == #self.pieces[self.piece] then
      self.piece, self.offset = self.piece + 1, 0
    end
  end
  seed_dice(self, seats.ticks())
  return self.found ~= nil or not self.pieces[self.piece] and seats.ticks() > self.last_tick
end

---@param mod string?
---@param problem string
---@param label string?
function Replay:add_error(mod, problem, label)
  local entry, wanted = self.outcomes:add_error(mod, problem, label), self.options.wanted
  if wanted and not self.found and error_text.is_repeat(problem, wanted) then self.found = entry end
end

---@return mw.ReplayResult|{found: mw.ReplayedError?, scene: mw.Scene?}
function Replay:result()
  local result = self.outcomes:conclude(self.server, self.calls_at_start) --[[@as table]]
  result.found, result.scene = self.found, self.scene and self.scene:finish()
  return result
end

return Replay
