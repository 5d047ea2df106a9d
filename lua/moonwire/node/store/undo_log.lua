--- Remembers what the rows of a few tables were before they first changed, so that a copy of the database that is
--- made later can be taken back to an earlier moment. A recording needs that, since it cannot afford to copy the stores
--- when it begins.
local db = require "moonwire.sys.db"
local sql = require "moonwire.node.store.sql"

--- What a remembered row is counted as, besides its strings.
local ROW_BYTES = 300

--- For each table: how its live row is found, and which columns are blobs. A key is a row's first columns.
local TABLES = {
  store = { where = "save = '' AND mod = ? AND key = ?", blobs = { false, true, true } },
  schedules = { where = "save = '' AND mod = ? AND name = ? AND key = ?", blobs = { false, true, true, true } },
  accounts = { where = "id = ?", blobs = {} },
}

---@class mw.OldRow
---@field id string tells it from every other row
---@field table string
---@field key any[]
---@field columns any[]? nil if there was no such row
---@field bytes integer

---@class mw.UndoSet the rows that have changed since one moment
---@field rows mw.OldRow[]
---@field has table<string, true> by id
---@field bytes integer

---@class mw.UndoLog
---@field open table<mw.UndoSet, true> the sets that gain rows
---@field epoch integer goes up when rows have changed unseen, which makes every set useless
local UndoLog = {}
UndoLog.__index = UndoLog

---@return mw.UndoLog
function UndoLog.new() return setmetatable({ open = {}, epoch = 0 }, UndoLog) end

---@return mw.UndoSet
function UndoLog:begin()
  local set = { rows = {}, has = {}, bytes = 0 }
  self.open[set] = true
  return set
end

---@param set mw.UndoSet?
function UndoLog:finish(set)
  if set then self.open[set] = nil end
end

--- Call this after changing the tables without `before_change`.
function UndoLog:invalidate() self.epoch = self.epoch + 1 end

---@param name string
---@param columns any[]
---@return any ... as parameters of a statement
local function parameters(name, columns)
  local list = {}
  for index, value in ipairs(columns) do
    list[index] = TABLES[name].blobs[index] and { value } or value
  end
  return table.unpack(list)
end

---@param id string
---@param name string
---@param key any[]
---@return mw.OldRow
local function read(id, name, key)
  local query = ("SELECT %s FROM %s WHERE %s"):format(sql.COLUMNS[name], name, TABLES[name].where)
  local columns, bytes = db.read(query, parameters(name, key))[1], ROW_BYTES + #id
  for _, value in ipairs(columns or {}) do
    bytes = bytes + (type(value) == "string" and #value or 0)
  end
  return { id = id, table = name, key = key, columns = columns, bytes = bytes }
end

--- Adds a row to a set, which keeps the one that it has already.
---@param set mw.UndoSet
---@param row mw.OldRow
function UndoLog.add(set, row)
  if set.has[row.id] then return end
  set.rows[#set.rows + 1], set.has[row.id], set.bytes = row, true, set.bytes + row.bytes
end

--- Call this before a live row is added, replaced or deleted. It does no harm if that is undone afterwards.
---@param name "store"|"schedules"|"accounts"
---@param first string|integer with the next two, the row's key
---@param second string?
---@param third string?
function UndoLog:before_change(name, first, second, third)
  if not next(self.open) then return end
  local id, row = name .. "\0" .. first .. "\0" .. (second or "") .. (third and "\0" .. #third .. third or ""), nil
  for set in pairs(self.open) do
    if not set.has[id] then
      row = row or read(id, name, { first, second, third })
      UndoLog.add(set, row)
    end
  end
end

--- Puts a row of the open database back as it was.
---@param row mw.OldRow
function UndoLog.restore(row)
  db.write(("DELETE FROM %s WHERE %s"):format(row.table, TABLES[row.table].where), parameters(row.table, row.key))
  if row.columns then sql.put(row.table, parameters(row.table, row.columns)) end
end

return UndoLog
