--- The services behind `mw.store`. Keys and values arrive encoded; `space` keeps one mod's apart from another's.
local commands = require "moonwire.node.commands"
local database = require "moonwire.store.database"
local sys = require "moonwire.sys"
local text = require "moonwire.text"

local MIB = 1024 * 1024
local QUOTA_BYTES, BYTES_PER_S, BURST_BYTES, ROW_BYTES = 64 * MIB, 4 * MIB, 16 * MIB, 100

local values = {}

--- `used` only ever overestimates, so it is counted properly only when it seems to be over the quota.
---@type table<string, {used: number, may_write: fun(amount: number): boolean}>
local accounts = {}

---@param space string
---@param bytes integer
local function charge(space, bytes)
  accounts[space] = accounts[space] or { used = math.huge, may_write = commands.pace(BYTES_PER_S, BURST_BYTES) }
  local account = accounts[space]
  if not account.may_write(bytes) then
    text.fail("a mod writes at most %d MiB a second to its store", BYTES_PER_S // MIB)
  end
  if account.used + bytes > QUOTA_BYTES then
    local sum = "SELECT total(length(key) + length(value) + ?) FROM store WHERE save = '' AND mod = ?"
    account.used = database.value(sum, ROW_BYTES, space)
  end
  if account.used + bytes > QUOTA_BYTES then text.fail("a mod's store holds at most %d MiB", QUOTA_BYTES // MIB) end
  account.used = account.used + bytes
end

---@param space string
---@param key string
---@return string?
function values.get(space, key)
  return database.value("SELECT value FROM store WHERE save = '' AND mod = ? AND key = ?", space, { key })
end

---@param space string
---@param key string
---@param value string? nil deletes
function values.set(space, key, value)
  if value then charge(space, #key + #value + ROW_BYTES) end
  if value then return sys.db_write("REPLACE INTO store VALUES ('', ?, ?, ?)", space, { key }, { value }) end
  return sys.db_write("DELETE FROM store WHERE save = '' AND mod = ? AND key = ?", space, { key })
end

---@param space string
---@return string[][] rows each with a key
function values.keys(space) return sys.db_read("SELECT key FROM store WHERE save = '' AND mod = ?", space) end

return values
