--- The rows behind `mw.store`, in the database. values.lua has the quotas on top. A browser has rows of its own.
local db = require "moonwire.sys.db"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"

--- This sorts after whatever follows a prefix in a key, because it is longer than any key.
local ABOVE_ANY_SUFFIX = ("\xFF"):rep(258)

local SUM = "SELECT total(length(key) + length(value) + ?) FROM store WHERE save = '' AND mod "

---@class mw.ValueRows
---@field database mw.Database
---@field is_loading boolean? never in a database, which has every row at hand
local Rows = {}
Rows.__index = Rows

---@param database mw.Database
---@return mw.ValueRows
function Rows.new(database) return setmetatable({ database = database }, Rows) end

--- A client's mods are going to use one game's rows. A database need not prepare for that.
---@param _founder_key string
function Rows:load(_founder_key) end

---@param space string or "*" and the end that the names of several spaces share
---@param row_bytes integer what a row counts for, besides its key and value
---@return number bytes
function Rows:measure(space, row_bytes)
  return sql.value(SUM .. (space:find "^%*" and "GLOB ?" or "= ?"), row_bytes, space)
end

--- Records that any row may have changed.
function Rows:mark_all_written() db.mark_written() end

---@param space string
---@param key string
---@return string?
function Rows:get(space, key)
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
---@return integer? bytes of its value
function Rows:size_of(space, key)
  return sql.value("SELECT length(value) FROM store WHERE save = '' AND mod = ? AND key = ?", space, { key })
end

---@param space string
---@param key string
---@param value string? nil deletes
---@param exists boolean whether the key has a value now
function Rows:put(space, key, value, exists)
  if not value and not exists then return db.mark_read(space .. key) end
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
function Rows:keys(space, prefix)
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
function Rows:has_any(space)
  local query = "SELECT 1 FROM store WHERE save = '' AND mod = ? LIMIT 1"
  return sql.value(query, space) ~= nil
end

--- Moves one space's values to another, in named saves too.
---@param old string
---@param new string
function Rows:rename(old, new) sql.update("store", "mod", "?1", "mod = ?2", new, old) end

return Rows
