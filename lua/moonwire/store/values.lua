--- The services behind `mw.store`. Keys and values arrive encoded; `space` keeps one mod's apart from another's.
local database = require "moonwire.store.database"
local sys = require "moonwire.sys"

local values = {}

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
  if value then return sys.db_write("REPLACE INTO store VALUES ('', ?, ?, ?)", space, { key }, { value }) end
  return sys.db_write("DELETE FROM store WHERE save = '' AND mod = ? AND key = ?", space, { key })
end

---@param space string
---@return string[][] rows each with a key
function values.keys(space) return sys.db_read("SELECT key FROM store WHERE save = '' AND mod = ?", space) end

return values
