--- What a server must remember of its fleet across a crash. These are rows of `facts`, named "fleet KIND NAME", so
--- that restoring a named save neither repeats nor loses one.
local database = require "moonwire.node.store.database"
local db = require "moonwire.sys.db"
local plain = require "moonwire.sys.plain"

local records = {}

---@param kind string
---@param name string
---@param record table? nil removes it
function records.put(kind, name, record) database.set_fact(("fleet %s %s"):format(kind, name), record) end

---@param kind string
---@return integer
function records.count(kind)
  return db.read("SELECT count(*) FROM facts WHERE name > ? AND name < ?", "fleet " .. kind, "fleet " .. kind .. "~")[1][1]
end

---@param kind string
---@return table<string, table> by name
function records.all(kind)
  local found, prefix = {}, ("fleet %s "):format(kind)
  local rows = db.read("SELECT name, value FROM facts WHERE name > ? AND name < ?", prefix, prefix .. "~")
  for _, row in ipairs(rows) do
    found[row[1]:sub(#prefix + 1)] = plain.decode(row[2])
  end
  return found
end

return records
