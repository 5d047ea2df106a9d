--- The rows behind `mw.store` in a browser: the methods of store/value_rows.lua, on tables in memory. The page keeps
--- the rows between visits, each under an id that joins its space and its key, and supplies those of one game.
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

local ID = "s2"

---@class mw.BrowserRows: mw.ValueRows
---@field outbox mw.Outbox
---@field spaces table<string, table<string, string>> values, by space and key
---@field changed table<string, true> by id: since the page last asked. One whose change was undone does no harm here
local Rows = {}
Rows.__index = Rows

---@param self mw.BrowserRows
---@param space string
---@return table<string, string>
local function values_of(self, space)
  self.spaces[space] = self.spaces[space] or {}
  return self.spaces[space]
end

---@param id string
---@return string space
---@return string key
local function split(id)
  local space, after = ID:unpack(id)
  return space, id:sub(after)
end

---@param outbox mw.Outbox
---@return mw.BrowserRows
function Rows.new(outbox) return setmetatable({ outbox = outbox, spaces = {}, changed = {} }, Rows) end

--- Asks the page for a game's rows.
---@param founder_key string
function Rows:load(founder_key)
  self.is_loading = true
  self.outbox:push { type = "rows_needed", game = founder_key }
end

--- Takes the page's answer.
---@param kept string[] ids and values, in turn
function Rows:fill(kept)
  for index = 1, #kept, 2 do
    local space, key = split(kept[index])
    values_of(self, space)[key] = kept[index + 1]
  end
  self.is_loading = false
end

--- Lists the rows that have changed since the last call. No transaction may be open.
---@return (string|false)[] changes ids and values, in turn; false for a row that is gone
function Rows:take_changes()
  local changes = {}
  for id in pairs(self.changed) do
    table.insert(changes, id)
    table.insert(changes, self:get(split(id)) or false)
  end
  self.changed = {}
  return changes
end

---@param space string
---@param row_bytes integer
---@return number
function Rows:measure(space, row_bytes)
  local bytes, ending = 0, space:match "^%*(.*)"
  for name, values in pairs(self.spaces) do
    for key, value in pairs((name == space or ending and name:sub(-#ending) == ending) and values or {}) do
      bytes = bytes + #key + #value + row_bytes
    end
  end
  return bytes
end

function Rows:mark_all_written() end

---@param space string
---@param key string
---@return string?
function Rows:get(space, key) return values_of(self, space)[key] end

---@param space string
---@param key string
---@return integer?
function Rows:size_of(space, key)
  local value = self:get(space, key)
  return value and #value
end

---@param space string
---@param key string
---@param value string?
function Rows:put(space, key, value)
  transaction.assign(values_of(self, space), key, value)
  self.changed[ID:pack(space) .. key] = true
end

---@param space string
---@param prefix string
---@return string[]
function Rows:keys(space, prefix)
  local found = {}
  for key in pairs(values_of(self, space)) do
    found[key] = key:sub(1, #prefix) == prefix or nil
  end
  return text.sorted_keys(found)
end

---@param space string
---@return boolean
function Rows:has_any(space) return next(values_of(self, space)) ~= nil end

---@param old string
---@param new string
function Rows:rename(old, new)
  for _, key in ipairs(self:keys(old, "")) do
    self:put(new, key, self:get(old, key))
    self:put(old, key, nil)
  end
end

return Rows
