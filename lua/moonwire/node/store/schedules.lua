--- The services behind `mw.schedule`. Schedules live only in the database. So a reload has none to carry over, a
--- restart loses none, and one that fires is deleted in the same commit as its listeners' changes.
local budget = require "moonwire.sys.budget"
local db = require "moonwire.sys.db"
local game_time = require "moonwire.shared.game_time"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local transaction = require "moonwire.sys.transaction"
local vms = require "moonwire.sys.vms"

local MAX_COUNT, MAX_BYTES = 100000, 64 * 1024 * 1024

--- A quiet server looks at its schedules only ten times a second. From this long before one is due, in real time, it
--- looks in every tick.
local AWAKE_BEFORE_S = 0.25

local LIVE, SIZE = "FROM schedules WHERE save = '' AND mod = ?", "length(name) + length(key) + length(value)"
local ONE = LIVE .. " AND name = ? AND key = ?"

---@class mw.ScheduleTotals
---@field count integer
---@field bytes number
---@field serial integer the highest so far; it orders those that are due at the same time
---@field next_due number none is due before this

---@class mw.Schedules
---@field undo_log mw.UndoLog
---@field totals table<string, mw.ScheduleTotals> by mod; a cache of what the database holds
local Schedules = {}
Schedules.__index = Schedules

---@param node mw.Node
---@return mw.Schedules
function Schedules.new(node) return setmetatable({ undo_log = node.undo_log, totals = {} }, Schedules) end

---@param self mw.Schedules
---@param mod string
---@return mw.ScheduleTotals
local function totals_of(self, mod)
  if not self.totals[mod] then
    local row =
      budget.uncharged(db.read, ("SELECT count(*), total(%s), coalesce(max(serial), 0) %s"):format(SIZE, LIVE), mod)[1]
    transaction.assign(
      self.totals,
      mod,
      { count = row[1], bytes = row[2], serial = row[3], next_due = row[1] > 0 and 0 or math.huge }
    )
  end
  return self.totals[mod]
end

--- Drops the cached totals. Call it after changing schedules other than through `set` and `cancel`.
function Schedules:forget_totals()
  self.undo_log:invalidate()
  for mod in pairs(self.totals) do
    transaction.assign(self.totals, mod, nil)
  end
end

---@param self mw.Schedules
---@param mod string
---@param name string
---@param key string encoded
---@return integer? bytes nil if there is no such schedule
local function size_of(self, mod, name, key)
  if totals_of(self, mod).count == 0 then return nil end
  return sql.value(("SELECT %s %s"):format(SIZE, ONE), mod, { name }, { key })
end

--- Raises unless this schedule fits in the mod's quota. Those of a transaction that is still open are not counted.
---@param self mw.Schedules
---@param mod string
---@param name string
---@param key string encoded
---@param value_bytes integer
local function require_room(self, mod, name, key, value_bytes)
  local own, size = totals_of(self, mod), #name + #key + value_bytes
  if own.count < MAX_COUNT and own.bytes + size <= MAX_BYTES then return end
  local replaced = size_of(self, mod, name, key)
  if replaced and own.bytes - replaced + size <= MAX_BYTES then return end
  text.fail("a mod has at most %d schedules, of %d MiB in all", MAX_COUNT, MAX_BYTES >> 20)
end

--- Is called in the mod's transaction, ahead of `set` or `cancel`. Those run among its effects, when its changes and
--- earlier events are already on their way, and these too must wait for the write. Raises if there is no room.
---@param mod string
---@param name string
---@param key string encoded
---@param value_bytes integer? nil for `cancel`
function Schedules:prepare(mod, name, key, value_bytes)
  if value_bytes then require_room(self, mod, name, key, value_bytes) end
  if value_bytes or size_of(self, mod, name, key) then db.expect_write() end
end

---@param mod string
---@param name string
---@param key string encoded
function Schedules:cancel(mod, name, key)
  local own, size = totals_of(self, mod), size_of(self, mod, name, key)
  if not size then return end
  self.undo_log:before_change("schedules", mod, name, key)
  db.write("DELETE " .. ONE, mod, { name }, { key })
  own.count, own.bytes = own.count - 1, own.bytes - size
end

--- Adds or replaces a schedule. It is called once the mod's transaction has committed.
---@param mod string
---@param name string
---@param key string encoded
---@param value string encoded
---@param due number
---@param is_transient boolean
function Schedules:set(mod, name, key, value, due, is_transient)
  self.undo_log:before_change("schedules", mod, name, key)
  self:cancel(mod, name, key)
  local own = totals_of(self, mod)
  own.serial, own.next_due = own.serial + 1, math.min(own.next_due, due)
  sql.put("schedules", mod, { name }, { key }, { value }, due, own.serial, transaction.actor(), is_transient and 1 or 0)
  own.count, own.bytes = own.count + 1, own.bytes + #name + #key + #value
end

--- Fires a mod's schedules that are due, until they have used one callback's budget between them. The rest, and any
--- that they add, wait for the next call.
---@param mod mw.Generation
---@param speed number of game time
function Schedules:run(mod, speed)
  local now, own = time.now() + game_time.SLACK_S, totals_of(self, mod.name)
  if own.next_due <= now + AWAKE_BEFORE_S * speed then time.stay_awake() end
  if own.next_due > now then return end
  local newest, started = own.serial, budget.used()
  repeat
    local row =
      db.read("SELECT name, key, value, due, serial, player " .. LIVE .. " ORDER BY due, serial LIMIT 1", mod.name)[1]
    own.next_due = row and row[4] or math.huge
    if own.next_due > now or row[5] > newest then return end
    self:cancel(mod.name, row[1], row[2])
    vms.call(mod.slot, "schedule", row[1], row[2], row[3], row[6])
  until budget.used() - started > 1
end

--- Deletes the schedules that are keyed by unsaved entities. It is called when a mod starts without those entities.
---@param mod string
function Schedules:drop_transient(mod)
  if not sql.value("SELECT 1 " .. LIVE .. " AND transient LIMIT 1", mod) then return end
  db.write("DELETE " .. LIVE .. " AND transient", mod)
  self:forget_totals()
end

return Schedules
