--- The services behind `mw.schedule`. Schedules live in the database alone, so a reload has none to carry, a restart
--- loses none, and one that has fired is gone in the same commit as what its listeners did.
local budget = require "moonwire.sys.budget"
local database = require "moonwire.node.store.database"
local db = require "moonwire.sys.db"
local text = require "moonwire.shared.text"
local time = require "moonwire.sys.time"
local transaction = require "moonwire.sys.transaction"
local vms = require "moonwire.sys.vms"

local MAX_COUNT, MAX_BYTES = 100000, 64 * 1024 * 1024

--- Game time is a count of ticks divided by their rate, so sums of it are off in the last bits.
local SLACK_S = 1e-9

local LIVE, SIZE = "FROM schedules WHERE save = '' AND mod = ?", "length(name) + length(key) + length(value)"
local ONE = LIVE .. " AND name = ? AND key = ?"

local schedules = {}

---@class mw.ScheduleTotals
---@field count integer
---@field bytes number
---@field serial integer the highest so far; it orders those that are due at the same time
---@field next_due number none is due before this

local totals = {} ---@type table<string, mw.ScheduleTotals> by mod

---@param mod string
---@return mw.ScheduleTotals
local function totals_of(mod)
  if not totals[mod] then
    local row =
      budget.uncharged(db.read, ("SELECT count(*), total(%s), coalesce(max(serial), 0) %s"):format(SIZE, LIVE), mod)[1]
    transaction.assign(
      totals,
      mod,
      { count = row[1], bytes = row[2], serial = row[3], next_due = row[1] > 0 and 0 or math.huge }
    )
  end
  return totals[mod]
end

--- Due after schedules were changed by other means than `set`.
function schedules.forget_totals()
  for mod in pairs(totals) do
    transaction.assign(totals, mod, nil)
  end
end

--- Raises unless there is room for this one. Those of a transaction that is still open are not counted.
---@param mod string
---@param name string
---@param key string encoded
---@param value_bytes integer
function schedules.require_room(mod, name, key, value_bytes)
  local own, size = totals_of(mod), #name + #key + value_bytes
  if own.count < MAX_COUNT and own.bytes + size <= MAX_BYTES then return end
  local replaced = database.value(("SELECT %s %s"):format(SIZE, ONE), mod, { name }, { key })
  if replaced and own.bytes - replaced + size <= MAX_BYTES then return end
  text.fail("a mod has at most %d schedules, of %d MiB in all", MAX_COUNT, MAX_BYTES >> 20)
end

---@param mod string
---@param name string
---@param key string encoded
function schedules.cancel(mod, name, key)
  local own = totals_of(mod)
  local size = own.count > 0 and database.value(("SELECT %s %s"):format(SIZE, ONE), mod, { name }, { key })
  if not size then return end
  db.write("DELETE " .. ONE, mod, { name }, { key })
  own.count, own.bytes = own.count - 1, own.bytes - size
end

--- Once the mod's transaction has committed.
---@param mod string
---@param name string
---@param key string encoded
---@param value string encoded
---@param due number
---@param is_transient boolean
function schedules.set(mod, name, key, value, due, is_transient)
  schedules.cancel(mod, name, key)
  local own = totals_of(mod)
  own.serial, own.next_due = own.serial + 1, math.min(own.next_due, due)
  database.put(
    "schedules",
    mod,
    { name },
    { key },
    { value },
    due,
    own.serial,
    transaction.actor(),
    is_transient and 1 or 0
  )
  own.count, own.bytes = own.count + 1, own.bytes + #name + #key + #value
end

--- Fires those of a mod that are due. One added meanwhile waits for the next call, and so do the rest once they have
--- had a whole budget between them.
---@param mod mw.Generation
function schedules.run(mod)
  local now, own = time.now() + SLACK_S, totals_of(mod.name)
  if own.next_due > now then return end
  local newest, started = own.serial, budget.used()
  repeat
    local row =
      db.read("SELECT name, key, value, due, serial, player " .. LIVE .. " ORDER BY due, serial LIMIT 1", mod.name)[1]
    own.next_due = row and row[4] or math.huge
    if own.next_due > now or row[5] > newest then return end
    schedules.cancel(mod.name, row[1], row[2])
    vms.call(mod.slot, "schedule", row[1], row[2], row[3], row[6])
  until budget.used() - started > 1
end

--- When a mod starts without its entities that are not saved, the schedules that they are the keys of go too.
---@param mod string
function schedules.drop_transient(mod)
  if not database.value("SELECT 1 " .. LIVE .. " AND transient LIMIT 1", mod) then return end
  db.write("DELETE " .. LIVE .. " AND transient", mod)
  schedules.forget_totals()
end

return schedules
