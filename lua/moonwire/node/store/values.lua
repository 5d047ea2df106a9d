--- The services behind `mw.store`. Keys and values arrive encoded. Each mod has its own `space` of keys, named after
--- it; on a client, the space of a server's mod ends in "@" and that server's key.
local budget = require "moonwire.sys.budget"
local db = require "moonwire.sys.db"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"
local token_bucket = require "moonwire.node.base.token_bucket"
local transaction = require "moonwire.sys.transaction"

local MIB = 1024 * 1024
local QUOTA_BYTES, SERVER_QUOTA_BYTES = 64 * MIB, 256 * MIB
local BYTES_PER_S, BURST_BYTES = 4 * MIB, 16 * MIB

--- What a row is charged besides its key and value.
local ROW_BYTES = 100

--- This sorts after whatever follows a prefix in a key, because it is longer than any key.
local ABOVE_ANY_SUFFIX = ("\xFF"):rep(258)

local SUM = "SELECT total(length(key) + length(value) + ?) FROM store WHERE save = '' AND mod "

---@class mw.Values
---@field database mw.Database
---@field used table<string, number> bytes, by space, or by a pattern for all the spaces of one server
---@field may_write table<string, fun(amount: number): boolean> a token bucket for each space
local Values = {}
Values.__index = Values

---@param node mw.Node
---@return mw.Values
function Values.new(node) return setmetatable({ database = node.database, used = {}, may_write = {} }, Values) end

--- Returns the size of a space. The first count of a large one takes longer than a callback's budget, so the mod is
--- not charged for it.
---@param space string or a pattern that starts with "*"
---@return number bytes
function Values:measure(space)
  if not self.used[space] then
    local query = SUM .. (space:find "^%*" and "GLOB ?" or "= ?")
    transaction.assign(self.used, space, budget.uncharged(sql.value, query, ROW_BYTES, space))
  end
  return self.used[space]
end

--- Drops the cached sizes. Call it after changing stores other than through `set`.
function Values:forget_sizes()
  db.mark_written()
  for space in pairs(self.used) do
    transaction.assign(self.used, space, nil)
  end
end

--- Records that a space grows, or raises if that would exceed a quota.
---@param self mw.Values
---@param space string
---@param growth integer
local function charge(self, space, growth)
  local server = space:match "@%x+$"
  local own, all = self:measure(space) + growth, server and self:measure("*" .. server) + growth
  if growth > 0 and own > QUOTA_BYTES then text.fail("a mod's store holds at most %d MiB", QUOTA_BYTES // MIB) end
  if growth > 0 and all and all > SERVER_QUOTA_BYTES then
    text.fail("the stores of one server's mods hold at most %d MiB on a player's machine", SERVER_QUOTA_BYTES // MIB)
  end
  transaction.assign(self.used, space, own)
  if all then transaction.assign(self.used, "*" .. server, all) end
end

---@param space string
---@param key string
---@return string?
function Values:get(space, key)
  local query = "SELECT value, checksum IS checksum(mod, key, value) FROM store WHERE save = '' AND mod = ? AND key = ?"
  local row = db.read(query, space, { key })[1]
  db.mark_read(space .. key)
  if row and row[2] == 0 then
    text.fail("that value is damaged in %s: it does not match its checksum", self.database.path)
  end
  return row and row[1]
end

---@param space string
---@param key string
---@param value string? nil deletes
function Values:set(space, key, value)
  local old = sql.value("SELECT length(value) FROM store WHERE save = '' AND mod = ? AND key = ?", space, { key })
  local size = value and #key + #value + ROW_BYTES or 0
  self.may_write[space] = self.may_write[space] or token_bucket(BYTES_PER_S, BURST_BYTES)
  if not self.may_write[space](size) then
    text.fail("a mod writes at most %d MiB a second to its store", BYTES_PER_S // MIB)
  end
  charge(self, space, size - (old and #key + old + ROW_BYTES or 0))
  if not value and not old then return db.mark_read(space .. key) end
  if value then
    sql.put("store", space, { key }, { value })
  else
    db.write("DELETE FROM store WHERE save = '' AND mod = ? AND key = ?", space, { key })
  end
  db.mark_written(space .. key)
  db.mark_written(space)
end

--- Lists the keys that start with a prefix, in the order of their bytes. It reads only their range of the primary key.
---@param space string
---@param prefix string
---@return string[]
function Values:keys(space, prefix)
  local query = "SELECT key FROM store WHERE save = '' AND mod = ? AND key >= ? AND key < ? ORDER BY key"
  local keys = db.read(query, space, { prefix }, { prefix .. ABOVE_ANY_SUFFIX })
  db.mark_read(space)
  for index, row in ipairs(keys) do
    keys[index] = row[1]
  end
  return keys
end

---@param space string
---@return boolean
function Values:has_any(space)
  local query = "SELECT 1 FROM store WHERE save = '' AND mod = ? LIMIT 1"
  return sql.value(query, space) ~= nil
end

--- Moves one space's values to another, in named saves too.
---@param old string
---@param new string
function Values:rename(old, new)
  sql.update("store", "mod", "?1", "mod = ?2", new, old)
  self:forget_sizes()
end

return Values
