--- What a server must remember about its fleet across a crash. The records are rows of `facts`, named "fleet KIND
--- NAME". Named saves do not copy that table, so restoring one neither repeats nor loses a record.
local db = require "moonwire.sys.db"
local plain = require "moonwire.sys.plain"
local sql = require "moonwire.node.store.sql"

local records = {}

---@param kind string
---@param name string
---@param record table? nil removes it
function records.put(kind, name, record) sql.set_fact(("fleet %s %s"):format(kind, name), record) end

---@param kind string
---@return integer
function records.count(kind)
  local prefix = "fleet " .. kind
  return sql.value("SELECT count(*) FROM facts WHERE name > ? AND name < ?", prefix, prefix .. "~")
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
