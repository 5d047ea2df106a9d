--- Named saves: copies of the saved entities, settings, stores and schedules, kept in the same database.
local Slots = require "moonwire.node.store.slots"
local Sweep = require "moonwire.node.store.sweep"
local crypto = require "moonwire.crypto"
local db = require "moonwire.sys.db"
local fs = require "moonwire.sys.fs"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local transaction = require "moonwire.sys.transaction"

local MAX_SAVES, MAX_AUTOMATIC, MAX_NAME_BYTES = 100, 5, 64

--- The room that a save leaves on the disk for the ticks that follow it.
local SPARE_BYTES = 256 * 1024

---@class mw.Saves
---@field chores mw.Chores
---@field database mw.Database
---@field calendar mw.Calendar
---@field outbox mw.Outbox
---@field running mw.Running
---@field saving mw.Saving
---@field slots mw.Slots
---@field unfinished table<string, string> by slot: the names of the saves that are being written
local Saves = {}
Saves.__index = Saves

---@param server mw.Server
---@return mw.Saves
function Saves.new(server)
  return setmetatable({
    calendar = server.calendar,
    chores = server.chores,
    database = server.database,
    outbox = server.outbox,
    running = server.running,
    saving = server.saving,
    slots = Slots.new(),
    unfinished = {},
  }, Saves)
end

---@return {name: string, at: integer}[] by name
function Saves:list()
  local list = db.read "SELECT name, at FROM saves ORDER BY name"
  db.mark_read "saves"
  for index, columns in ipairs(list) do
    list[index] = { name = columns[1], at = columns[2] }
  end
  return list
end

--- Returns a fingerprint of the moves that have carried data to or from other servers. Each save records it, and is
--- safe to restore only while it is unchanged. It is the exclusive-or of the moves' ids, so a move whose data came
--- back, which is recorded twice, cancels out.
---@return integer
local function exchanges() return sql.fact "exchanges" or 0 end

--- Records a move in that fingerprint. Call it in the transaction in which a mod here gives up or takes the move's
--- data.
---@param move_id string
function Saves:record_exchange(move_id)
  sql.set_fact("exchanges", exchanges() ~ (">i8"):unpack(text.unhex(crypto.hash(move_id))))
end

---@param name string
---@return string? problem
local function name_problem(name)
  local is_valid = #name <= MAX_NAME_BYTES and name:find "%S" and text.clean(name) == name
  return not is_valid and ("A save's name is 1 to %d bytes of plain text."):format(MAX_NAME_BYTES) or nil
end

---@param name string
---@return boolean
local function exists(name)
  db.mark_read "saves"
  return sql.value("SELECT 1 FROM saves WHERE name = ?", name) ~= nil
end

--- Returns the names of the saves that are being written, and that no complete save has.
---@param self mw.Saves
---@return table<string, true>
local function coming_names(self)
  local names = {}
  for _, name in pairs(self.unfinished) do
    names[name] = not exists(name) or nil
  end
  return names
end

--- Says why there is no such save, if there is none. One that is being written counts.
---@param name string
---@return string? problem
function Saves:existence_problem(name)
  local is_known = exists(name) or coming_names(self)[name]
  return name_problem(name) or not is_known and ('There is no save "%s".'):format(name) or nil
end

--- Says why a save cannot be written under this name, if it cannot.
---@param name string?
---@return string? problem
function Saves:save_problem(name)
  local crowded = self.chores:room_problem()
  if crowded or not name then return crowded end
  local others = sql.value("SELECT count(*) FROM saves WHERE mod = '' AND name != ?", name)
  for coming in pairs(coming_names(self)) do
    others = others + (coming ~= name and 1 or 0)
  end
  return name_problem(name)
    or others >= MAX_SAVES and ("There are %d saves already; forget one first."):format(MAX_SAVES)
    or nil
end

--- Says why this save cannot be restored, if it cannot.
---@param name string
---@return string? problem
function Saves:restore_problem(name)
  local problem = self:existence_problem(name)
  local saved = not problem and sql.value("SELECT exchanges FROM saves WHERE name = ?", name)
  if not saved or saved == exchanges() then return problem end
  return (
    'Players have carried data to or from other servers since "%s" was saved, and restoring it would duplicate or lose '
    .. 'that data. An operator can accept that with "restore --force".'
  ):format(name)
end

--- Raises unless the disk has room for a save, which is written twice: first to the -wal file. A save that filled the
--- disk would stop the server.
---@param self mw.Saves
---@param name string
---@param mod string? the save is of that mod alone
local function require_room(self, name, mod)
  local free = self.database.path ~= "memory" and fs.free_bytes(self.database.path)
  if not free then return end
  local copies = 1 + #text.sorted_keys(self.unfinished)
  local function needed_for(bytes) return math.ceil(2 * bytes * copies) + SPARE_BYTES end
  -- No save is larger than the whole database, whose size is known without reading it.
  if free >= needed_for(sql.value "PRAGMA page_count" * sql.value "PRAGMA page_size") then return end
  local needed = needed_for(Slots.measure(mod))
  if free >= needed then return end
  local message = '"%s" was not saved: it needs %d KiB on the disk, which has %d KiB free'
  text.fail(message, name, needed // 1024, free // 1024)
end

--- Begins a named save of the data as it is now.
---@param self mw.Saves
---@param name string
---@return mw.ChoreBody rest
local function begin_copy(self, name)
  require_room(self, name)
  local at, game_s, fingerprint, slot = self.calendar:seconds(), time.now(), exchanges(), self.slots:begin()
  self.unfinished[slot] = name
  return function(pause)
    local ok, problem = pcall(function()
      self.slots:fill(slot, pause)
      Sweep.hurry(pause)
    end)
    self.unfinished[slot] = nil
    self.slots:finish(slot)
    if not ok or exists(name) then self:erase_unused() end
    if not ok then text.fail('"%s" was not saved: %s', name, problem) end
    sql.put("saves", name, at, game_s, fingerprint, "", slot)
    db.mark_written "saves"
  end
end

--- Begins to write everything, stream fields too, and with a name also a copy under that name. Raises if it is refused.
---@param name string?
---@param on_failure fun(problem: string)? hears of a failure that comes later
---@return mw.Chore
function Saves:save(name, on_failure)
  local problem = self.saving.failure or self:save_problem(name)
  if problem then error(problem, 0) end
  local write = name and begin_copy(self, name) or Sweep.hurry
  local commit
  local function body(pause)
    write(pause)
    commit = self.saving:require_checkpoint()
  end
  return self.chores:add("copy", body, function(why)
    if why and on_failure then on_failure(why) end
    if why then return end
    self.outbox:log("info", nil, name and ('saved as "%s"'):format(name) or "saved")
    transaction.resume_after(commit)
    self.running:fire("saved", name)
  end)
end

--- Begins to erase the rows of the saves that were replaced, forgotten or cut short. Call it between transactions.
function Saves:erase_unused()
  self.chores:add("copy", function(pause) self.slots:erase_unused(pause) end)
end

--- Names an automatic save "before-MOD-BUILD". If a save has that name already, a number is added, and the mod's name
--- is shortened as far as the limit on names requires.
---@param mod mw.Generation
---@return string
local function automatic_name(mod)
  local number = 0
  while true do
    number = number + 1
    local ending = "-" .. mod.snapshot.hash:sub(1, 8) .. (number > 1 and "-" .. number or "")
    local name = ("before-" .. mod.name):sub(1, MAX_NAME_BYTES - #ending) .. ending
    if not exists(name) then return name end
  end
end

--- Saves one mod, inside the transaction of a load that will migrate its rows. Only the newest few such saves are kept.
---@param mod mw.Generation
---@return string name
function Saves:save_before_migration(mod)
  local name, slot = automatic_name(mod), Slots.fresh()
  local old = "SELECT name FROM saves WHERE mod != '' ORDER BY at DESC, game_s DESC LIMIT -1 OFFSET ?"
  if db.write(("DELETE FROM saves WHERE name IN (%s)"):format(old), MAX_AUTOMATIC - 1) > 0 then
    transaction.defer(function() self:erase_unused() end)
  end
  require_room(self, name, mod.name)
  Slots.copy_mod(slot, mod.name)
  sql.put("saves", name, self.calendar:seconds(), time.now(), exchanges(), mod.name, slot)
  db.mark_written "saves"
  return name
end

---@param name string
function Saves:forget(name)
  local problem = self:existence_problem(name)
  if problem then error(problem, 0) end
  for _, unfinished in pairs(self.unfinished) do
    if unfinished == name then self.chores:finish_copies() end
  end
  db.write("DELETE FROM saves WHERE name = ?", name)
  db.mark_written "saves"
  self:erase_unused()
end

return Saves
