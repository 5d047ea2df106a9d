--- The services behind `mw.store`. Keys and values arrive encoded. Each mod has its own `space` of keys, named after
--- it; on a client, the space of a server's mod ends in "@" and the key of the game's first host.
local Rows = require "moonwire.node.store.value_rows"
local budget = require "moonwire.sys.budget"
local text = require "moonwire.text"
local token_bucket = require "moonwire.node.base.token_bucket"
local transaction = require "moonwire.sys.transaction"

local MIB = 1024 * 1024
local QUOTA_BYTES, SERVER_QUOTA_BYTES = 64 * MIB, 256 * MIB
local BYTES_PER_S, BURST_BYTES = 4 * MIB, 16 * MIB

--- What a row is charged besides its key and value.
local ROW_BYTES = 100

---@class mw.Values
---@field rows mw.ValueRows
---@field undo_log mw.UndoLog
---@field used table<string, number> bytes, by space, or by a pattern for all the spaces of one server
---@field may_write table<string, fun(amount: number): boolean> a token bucket for each space
local Values = {}
Values.__index = Values

---@param node mw.Node
---@return mw.Values
function Values.new(node)
  return setmetatable({ rows = Rows.new(node.database), undo_log = node.undo_log, used = {}, may_write = {} }, Values)
end

--- Returns the size of a space. The first count of a large one takes longer than a callback's budget, so the mod is
--- not charged for it.
---@param space string or a pattern that starts with "*"
---@return number bytes
function Values:measure(space)
  if not self.used[space] then
    transaction.assign(self.used, space, budget.uncharged(self.rows.measure, self.rows, space, ROW_BYTES))
  end
  return self.used[space]
end

--- Drops the cached sizes. Call it after changing stores other than through `set`.
function Values:forget_sizes()
  self.rows:mark_all_written()
  self.undo_log:invalidate()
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
function Values:get(space, key) return self.rows:get(space, key) end

---@param space string
---@param key string
---@param value string? nil deletes
function Values:set(space, key, value)
  local old = self.rows:size_of(space, key)
  local size = value and #key + #value + ROW_BYTES or 0
  self.may_write[space] = self.may_write[space] or token_bucket(BYTES_PER_S, BURST_BYTES)
  if not self.may_write[space](size) then
    text.fail("a mod writes at most %d MiB a second to its store", BYTES_PER_S // MIB)
  end
  charge(self, space, size - (old and #key + old + ROW_BYTES or 0))
  self.undo_log:before_change("store", space, key)
  self.rows:put(space, key, value, old ~= nil)
end

--- Lists the keys that start with a prefix, in the order of their bytes.
---@param space string
---@param prefix string
---@return string[]
function Values:keys(space, prefix) return self.rows:keys(space, prefix) end

---@param space string
---@return boolean
function Values:has_any(space) return self.rows:has_any(space) end

--- Moves one space's values to another, in named saves too.
---@param old string
---@param new string
function Values:rename(old, new)
  self.rows:rename(old, new)
  self:forget_sizes()
end

return Values
