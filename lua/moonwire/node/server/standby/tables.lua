--- Ships a database's rows to a standby. Triggers list the key of every row that changes, in temporary tables that a
--- savepoint undoes along with the change. Meanwhile a walk sends all the rows, a slice at a time.
local db = require "moonwire.sys.db"
local shipping = require "moonwire.sys.shipping"
local sql = require "moonwire.node.store.sql"

--- These describe one server's own files.
local NOT_SHIPPED = { progress = true, runs = true }

local ALL_BYTES = 0x7FFFFFFF

--- What a standby accepts in a column: by the column's name, or else by its declared type. A checksum is checked later.
local TYPE_OF_COLUMN = { checksum = "*", due = "n", ends = "n", game_s = "n" }
local DECLARED_TYPES = { INTEGER = "i", TEXT = "s", BLOB = "s" }

--- What each trigger lists. In the statements, $T is the table and $KEY its primary key.
local TRIGGERS = { insert = { "new" }, delete = { "old" }, update = { "old", "new" } }

---@class mw.ShippedTable
---@field name string
---@field key string[] the columns of its primary key
---@field types string a letter for each column, as core/store/shipping.h lists them
---@field key_types string those of the key
---@field has_rowid boolean one without is small, and is sent in a single slice

---@class mw.TableNews
---@field name string
---@field deleted string keys, encoded as core/store/shipping.h says
---@field written string whole rows

--- Lists the tables of the open database, whatever its format.
---@param withheld string? one to leave out
---@return mw.ShippedTable[]
local function list_tables(withheld)
  local list, query = {}, "SELECT name, wr FROM pragma_table_list WHERE schema = 'main' AND name NOT GLOB 'sqlite_*'"
  for _, row in ipairs(db.read(query)) do
    local found, key_types = { name = row[1], key = {}, types = "", has_rowid = row[2] == 0 }, {}
    for _, column in ipairs(db.read("SELECT name, type, pk FROM pragma_table_info(?) ORDER BY cid", found.name)) do
      local letter, place = TYPE_OF_COLUMN[column[1]] or DECLARED_TYPES[column[2]] or "*", column[3]
      found.types = found.types .. letter
      if place > 0 then
        found.key[place], key_types[place] = column[1], letter
      end
    end
    found.key_types = table.concat(key_types)
    list[#list + 1] = not NOT_SHIPPED[found.name] and found.name ~= withheld and found or nil
  end
  return list
end

---@param template string
---@param of mw.ShippedTable
---@return string
local function expand(template, of)
  local words = { T = of.name, KEY = table.concat(of.key, ", ") }
  return (template:gsub("$(%u+)", words))
end

---@class mw.TableShipper
---@field tables mw.ShippedTable[]
---@field unwalked {of: mw.ShippedTable, after: integer, last: integer}[] rowids; later rows are listed by the triggers
---@field seen_changes integer SQLite's count, when the lists were last emptied
local Shipper = {}
Shipper.__index = Shipper

---@param of mw.ShippedTable
local function create_triggers(of)
  db.read(expand("CREATE TEMP TABLE unshipped_$T AS SELECT $KEY FROM $T WHERE false", of))
  for change, rows in pairs(TRIGGERS) do
    local keys = {}
    for index, row in ipairs(rows) do
      keys[index] = ("(%s.%s)"):format(row, table.concat(of.key, (", %s."):format(row)))
    end
    local statement = "CREATE TEMP TRIGGER ship_%s_$T AFTER %s ON $T BEGIN INSERT INTO unshipped_$T VALUES %s; END"
    db.read(expand(statement:format(change, change, table.concat(keys, ", ")), of))
  end
end

--- Begins shipping. No script's transaction may be open, here or in the methods.
---@param to_player boolean? the standby is on a player's machine, and so gets no secrets
---@return mw.TableShipper
function Shipper.begin(to_player)
  local self = setmetatable({ tables = list_tables(), unwalked = {}, seen_changes = 0 }, Shipper)
  self:finish() -- in case an earlier shipper ran out of memory halfway
  if to_player then self.tables = list_tables "secrets" end
  for index, of in ipairs(self.tables) do
    create_triggers(of)
    local last = of.has_rowid and sql.value(expand("SELECT coalesce(max(rowid), 0) FROM $T", of)) or 0
    self.unwalked[index] = { of = of, after = 0, last = last }
  end
  return self
end

function Shipper:finish()
  for _, of in ipairs(self.tables) do
    for change in pairs(TRIGGERS) do
      db.read(expand(("DROP TRIGGER IF EXISTS ship_%s_$T"):format(change), of))
    end
    db.read(expand("DROP TABLE IF EXISTS unshipped_$T", of))
  end
end

--- Adds the rows that have changed since the last call.
---@param news mw.TableNews[]
function Shipper:add_changes(news)
  if sql.value "SELECT total_changes()" == self.seen_changes then return end
  for _, of in ipairs(self.tables) do
    if sql.value(expand("SELECT 1 FROM unshipped_$T LIMIT 1", of)) then
      local keys = "(SELECT DISTINCT * FROM unshipped_$T)"
      local deleted = "SELECT 0, $KEY FROM %s LEFT JOIN $T USING ($KEY) WHERE checksum IS NULL"
      local written = "SELECT 0, $T.* FROM %s CROSS JOIN $T USING ($KEY)"
      news[#news + 1] = {
        name = of.name,
        deleted = shipping.query(expand(deleted:format(keys), of), ALL_BYTES),
        written = (shipping.query(expand(written:format(keys), of), ALL_BYTES)),
      }
      db.read(expand("DELETE FROM unshipped_$T", of))
    end
  end
  self.seen_changes = sql.value "SELECT total_changes()"
end

--- Adds the next slices of the walk, up to about this many bytes.
---@param news mw.TableNews[]
---@param bytes integer
function Shipper:add_slices(news, bytes)
  while self.unwalked[1] and bytes > 0 do
    local walk = self.unwalked[1]
    local written
    if walk.of.has_rowid then
      local query = expand("SELECT rowid, * FROM $T WHERE rowid > ? AND rowid <= ? ORDER BY rowid", walk.of)
      written, walk.after = shipping.query(query, bytes, walk.after, walk.last)
    else
      written = shipping.query(expand("SELECT 0, * FROM $T", walk.of), ALL_BYTES)
    end
    if #written < bytes or not walk.of.has_rowid then table.remove(self.unwalked, 1) end
    if written ~= "" then news[#news + 1] = { name = walk.of.name, deleted = "", written = written } end
    bytes = bytes - #written
  end
end

---@param count integer
---@return string
local function parameters(count) return ("?"):rep(count, ", ") end

--- Makes the function with which a standby applies a table's news to its open database.
---@return fun(news: mw.TableNews): boolean? is_sound
function Shipper.receiver()
  local by_name = {}
  for _, of in ipairs(list_tables()) do
    by_name[of.name] = of
  end
  return function(news)
    local of = by_name[news.name]
    return of
      and shipping.apply(
        expand("DELETE FROM $T WHERE ($KEY) = (" .. parameters(#of.key) .. ")", of),
        of.key_types,
        news.deleted
      )
      and shipping.apply(expand("REPLACE INTO $T VALUES (" .. parameters(#of.types) .. ")", of), of.types, news.written)
  end
end

return Shipper
