--- Reads saved rows a page at a time, and turns a page into Lua tables and back. core/store/pages.h has the layout of a
--- page. Only renames and their checks need the tables; the core loads the usual row by itself.
local core = require "moonwire.sys.pages"
local plain = require "moonwire.sys.plain"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"

---@class mw.Row
---@field id integer
---@field key string encoded, or empty
---@field version integer
---@field fields table<string, any>
---@field named table<string, true> the fields that it has, since a value may be nil
---@field inherited table[][]? the audiences that mw.show had given its ancestors
---@field encoded string? its fields as they were read; whoever changes them removes this

local VALUES_PER_ROW, INHERITED = 5, "$inherited"

local pages = {}

--- Lists the types that have rows, with one search of the index for each.
---@param save string "" for the live data
---@param prefix string? that their names start with
---@return string[] types in order
function pages.types(save, prefix)
  local types, query = {}, "SELECT type FROM entities WHERE save = ? AND type > ? ORDER BY type LIMIT 1"
  prefix = prefix or ""
  local type = sql.value(query, save, prefix)
  while type and type:sub(1, #prefix) == prefix do
    types[#types + 1], type = type, sql.value(query, save, type)
  end
  return types
end

--- Iterates over the pages of a type's rows on disk, giving each with the id that it starts after. Raises if a row is
--- damaged.
---@param database mw.Database
---@param type string
---@param save string "" for the live data
---@return fun(): string?, integer?
function pages.read(database, type, save)
  local last ---@type integer?
  return function()
    local after, page, id = last, core.fetch(save, type, last, true)
    if not page then database:refuse(database.path, ("the row of %s #%d is damaged"):format(type, id)) end
    last = id
    return page ~= "" and page or nil, after
  end
end

---@param encoded string
---@return mw.Row row with only its fields
function pages.decode_fields(encoded)
  local row, values = { fields = {}, named = {}, encoded = encoded }, table.pack(plain.decode(encoded))
  for index = 1, values.n, 2 do
    row.fields[values[index]], row.named[values[index]] = values[index + 1], true
  end
  row.inherited, row.fields[INHERITED], row.named[INHERITED] = row.fields[INHERITED], nil, nil
  return row
end

---@param page string
---@return mw.Row[]
function pages.decode(page)
  local values, rows = { plain.decode(page) }, {}
  for at = 1, #values, VALUES_PER_ROW do
    local row = pages.decode_fields(values[at + 4])
    rows[#rows + 1], row.id, row.version, row.key = row, values[at], values[at + 1], values[at + 3]
  end
  return rows
end

---@param row mw.Row
---@return string
local function encode_fields(row)
  local parts = {}
  for index, name in ipairs(text.sorted_keys(row.named)) do
    parts[index] = plain.encode(name, name, row.fields[name])
  end
  parts[#parts + 1] = row.inherited and plain.encode(INHERITED, INHERITED, row.inherited)
  return table.concat(parts)
end

---@param rows mw.Row[]
---@return string page
function pages.encode(rows)
  local parts = {}
  for index, row in ipairs(rows) do
    parts[index] = plain.encode("row", row.id, row.version, not row.encoded, row.key, row.encoded or encode_fields(row))
  end
  return table.concat(parts)
end

return pages
