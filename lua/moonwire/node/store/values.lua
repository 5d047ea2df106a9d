--- The services behind `mw.store`. Keys and values arrive encoded; `space` keeps one mod's apart from another's.
--- On a client, the space of a server's mod ends in "@" and that server's key.
local bucket = require "moonwire.node.bucket"
local budget = require "moonwire.sys.budget"
local database = require "moonwire.node.store.database"
local db = require "moonwire.sys.db"
local text = require "moonwire.shared.text"
local transaction = require "moonwire.sys.transaction"

local MIB = 1024 * 1024
local QUOTA_BYTES, SERVER_QUOTA_BYTES, BYTES_PER_S, BURST_BYTES, ROW_BYTES = 64 * MIB, 256 * MIB, 4 * MIB, 16 * MIB, 100

local SUM = "SELECT total(length(key) + length(value) + ?) FROM store WHERE save = '' AND mod "

local values = {}

local used = {} ---@type table<string, number> bytes, by space, or by a pattern for all of one server's
local may_write = {} ---@type table<string, fun(amount: number): boolean> by space

--- Counting a large store takes longer than a callback may. That is not the mod's work, so it does not pay for it.
---@param space string or a pattern that starts with "*"
---@return number bytes
function values.measure(space)
  if not used[space] then
    transaction.assign(
      used,
      space,
      budget.uncharged(database.value, SUM .. (space:find "^%*" and "GLOB ?" or "= ?"), ROW_BYTES, space)
    )
  end
  return used[space]
end

--- Due after stores were changed by other means than `set`.
function values.forget_sizes()
  for space in pairs(used) do
    transaction.assign(used, space, nil)
  end
end

---@param space string
---@param growth integer
local function charge(space, growth)
  local server = space:match "@%x+$"
  local own, all = values.measure(space) + growth, server and values.measure("*" .. server) + growth
  if growth > 0 and own > QUOTA_BYTES then text.fail("a mod's store holds at most %d MiB", QUOTA_BYTES // MIB) end
  if growth > 0 and all and all > SERVER_QUOTA_BYTES then
    text.fail("the stores of one server's mods hold at most %d MiB on a player's machine", SERVER_QUOTA_BYTES // MIB)
  end
  transaction.assign(used, space, own)
  if all then transaction.assign(used, "*" .. server, all) end
end

---@param space string
---@param key string
---@return string?
function values.get(space, key)
  local query = "SELECT value, checksum IS checksum(mod, key, value) FROM store WHERE save = '' AND mod = ? AND key = ?"
  local row = db.read(query, space, { key })[1]
  if row and row[2] == 0 then
    text.fail("that value is damaged in %s: it does not match its checksum", database.path)
  end
  return row and row[1]
end

---@param space string
---@param key string
---@param value string? nil deletes
function values.set(space, key, value)
  local old = database.value("SELECT length(value) FROM store WHERE save = '' AND mod = ? AND key = ?", space, { key })
  local size = value and #key + #value + ROW_BYTES or 0
  may_write[space] = may_write[space] or bucket(BYTES_PER_S, BURST_BYTES)
  if not may_write[space](size) then
    text.fail("a mod writes at most %d MiB a second to its store", BYTES_PER_S // MIB)
  end
  charge(space, size - (old and #key + old + ROW_BYTES or 0))
  if value then return database.put("store", space, { key }, { value }) end
  if old then db.write("DELETE FROM store WHERE save = '' AND mod = ? AND key = ?", space, { key }) end
end

---@param space string
---@return string[][] rows each with a key
function values.keys(space) return db.read("SELECT key FROM store WHERE save = '' AND mod = ?", space) end

---@param space string
---@return boolean
function values.has_any(space)
  return database.value("SELECT 1 FROM store WHERE save = '' AND mod = ? LIMIT 1", space) ~= nil
end

--- Gives one space's values to another, in named saves too.
---@param old string
---@param new string
function values.rename(old, new)
  database.update("store", "mod", "?1", "mod = ?2", new, old)
  values.forget_sizes()
end

return values
