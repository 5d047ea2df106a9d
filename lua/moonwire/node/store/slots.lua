--- Copies the live rows to a named save, and erases old saves, a slice at a time.
---
--- The rows of a named save have its *slot* in their `save` column. The table `saves` gets the slot only when the copy
--- is complete. So replacing or forgetting a save changes one row, and a crash leaves only rows that nothing names.
---
--- A copy shows the moment at which it began. Until it is complete, triggers copy each live row just before it changes,
--- and list the rows that are born meanwhile, which the slices then leave out.
local crypto = require "moonwire.crypto"
local db = require "moonwire.sys.db"
local disk = require "moonwire.sys.disk"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"

local SLICE_ROWS, SLICE_BYTES = 1000, 1024 * 1024

--- An estimate of what a row takes on the disk besides its key and value, with its indexes.
local ROW_BYTES = 100

---@class mw.SavedTable
---@field name string
---@field key string[] the columns that follow `save` in its primary key
---@field blobs table<string, true> those of them that are blobs
---@field data string its largest column
---@field is_copied string the condition for the rows that a save has
---@field of_mods string the condition for those of the mods that match a GLOB

---@type mw.SavedTable[]
local TABLES = {
  {
    name = "entities",
    key = { "type", "id" },
    blobs = {},
    data = "fields",
    is_copied = "true",
    of_mods = "type GLOB ? || '.*'",
  },
  {
    name = "store",
    key = { "mod", "key" },
    blobs = { key = true },
    data = "value",
    is_copied = "true",
    of_mods = "mod GLOB ?",
  },
  {
    name = "schedules",
    key = { "mod", "name", "key" },
    blobs = { name = true, key = true },
    data = "value",
    is_copied = "NOT transient",
    of_mods = "mod GLOB ?",
  },
}

--- In these, $T is the table, $COLUMNS its columns, $KEY its key, and $ROW that key in the row that fired a trigger.
local COPY_ON_WRITE = [[INSERT INTO $T SELECT slot, $COLUMNS, checksum FROM copying, $T
  WHERE save = '' AND ($KEY) = ($ROW) AND $IS_COPIED
    AND NOT EXISTS (SELECT 1 FROM $T WHERE save = copying.slot AND ($KEY) = ($ROW))
    AND NOT EXISTS (SELECT 1 FROM born_$T WHERE slot = copying.slot AND ($KEY) = ($ROW))]]
local RECORD_BIRTH = [[INSERT OR IGNORE INTO born_$T SELECT slot, $ROW FROM copying
  WHERE NOT EXISTS (SELECT 1 FROM $T WHERE save = '' AND ($KEY) = ($ROW) AND $IS_COPIED)]]
local SLICE = "save = ?1 AND ($KEY) > ($AFTER) AND ($KEY) <= ($LAST)"
local COPY_SLICE = [[INSERT OR IGNORE INTO $T SELECT ?2, $COLUMNS, checksum FROM $T live WHERE $SLICE AND $IS_COPIED
  AND NOT EXISTS (SELECT 1 FROM born_$T WHERE slot = ?2 AND ($KEY) = ($LIVE))]]

---@param saved mw.SavedTable
---@param prefix string
---@return string
local function key_of(saved, prefix) return prefix .. table.concat(saved.key, ", " .. prefix) end

---@param first integer
---@param count integer
---@return string
local function parameters(first, count)
  local list = {}
  for index = 1, count do
    list[index] = "?" .. first + index - 1
  end
  return table.concat(list, ", ")
end

---@param template string
---@param saved mw.SavedTable
---@param row "old"|"new"|nil
---@return string
local function expand(template, saved, row)
  local statement = template:gsub("$SLICE", SLICE):gsub("$([%u_]+)", {
    T = saved.name,
    COLUMNS = sql.COLUMNS[saved.name],
    DATA = saved.data,
    IS_COPIED = saved.is_copied,
    OF_MODS = saved.of_mods,
    KEY = key_of(saved, ""),
    LIVE = key_of(saved, "live."),
    ROW = row and key_of(saved, row .. "."),
    AFTER = parameters(3, #saved.key),
    LAST = parameters(3 + #saved.key, #saved.key),
  })
  return statement
end

--- Runs a statement on each slice of a table's rows in one slot.
---@param saved mw.SavedTable
---@param statement string its parameters are `slot`, `target`, and the keys before and at the end of the slice
---@param slot string
---@param target string
---@param between_slices fun()
local function for_each_slice(saved, statement, slot, target, between_slices)
  local list = "SELECT $KEY, length($DATA) FROM $T WHERE save = ?1 AND ($KEY) > ($AFTER) ORDER BY $KEY LIMIT ?2"
  local width, bounds = #saved.key, {}
  for index = 1, width do
    bounds[index] = "" -- no type or mod has that name, so this is before every key
  end
  while true do
    local rows, count, bytes = db.read(expand(list, saved), slot, SLICE_ROWS, table.unpack(bounds, 1, width)), 0, 0
    if not rows[1] then return end
    while rows[count + 1] and bytes < SLICE_BYTES do
      count, bytes = count + 1, bytes + rows[count + 1][width + 1]
    end
    for index, column in ipairs(saved.key) do
      bounds[width + index] = saved.blobs[column] and { rows[count][index] } or rows[count][index]
    end
    db.write(expand(statement, saved), slot, target, table.unpack(bounds))
    if count == #rows and count < SLICE_ROWS then return end
    table.move(bounds, width + 1, 2 * width, 1)
    between_slices()
  end
end

local function create_triggers()
  db.write "CREATE TEMP TABLE IF NOT EXISTS copying (slot TEXT)"
  for _, saved in ipairs(TABLES) do
    local born = "CREATE TEMP TABLE IF NOT EXISTS born_$T AS SELECT save AS slot, $KEY FROM $T WHERE false"
    local insert = "CREATE TEMP TRIGGER insert_$T BEFORE INSERT ON $T WHEN new.save = '' BEGIN %s; %s; END"
    local delete = "CREATE TEMP TRIGGER delete_$T BEFORE DELETE ON $T WHEN old.save = '' BEGIN %s; END"
    db.write(expand(born, saved))
    db.write(expand("CREATE UNIQUE INDEX IF NOT EXISTS by_key_$T ON born_$T (slot, $KEY)", saved))
    db.write(expand(insert:format(COPY_ON_WRITE, RECORD_BIRTH), saved, "new"))
    db.write(expand(delete:format(COPY_ON_WRITE), saved, "old"))
  end
end

---@class mw.Slots
---@field copying table<string, true> the slots whose copy is not complete
local Slots = {}
Slots.__index = Slots

---@return mw.Slots
function Slots.new() return setmetatable({ copying = {} }, Slots) end

--- Returns a slot that is not in use. A save from format 2 has its name for a slot, and no name has a tab.
---@return string
function Slots.fresh() return "\t" .. text.hex(crypto.random():sub(1, 5)) end

--- Begins a copy of the live data as it is now. Until `finish`, live rows must be only added, replaced and deleted, and
--- no table of the world may get a new layout.
---@return string slot
function Slots:begin()
  local slot = Slots.fresh()
  disk.begin_snapshot(slot)
  if not next(self.copying) then create_triggers() end
  db.write("INSERT INTO copying VALUES (?)", slot)
  self.copying[slot] = true
  return slot
end

--- Copies what the triggers have not. The sweep must have made a whole lap since `begin`.
---@param slot string
---@param between_slices fun()
function Slots.fill(slot, between_slices)
  while disk.write_snapshots(SLICE_BYTES) do
    between_slices()
  end
  for _, saved in ipairs(TABLES) do
    for_each_slice(saved, COPY_SLICE, "", slot, between_slices)
  end
end

--- Ends a copy, whether or not it is complete.
---@param slot string
function Slots:finish(slot)
  disk.end_snapshot(slot)
  self.copying[slot] = nil
  db.write("DELETE FROM copying WHERE slot = ?", slot)
  for _, saved in ipairs(TABLES) do
    db.write(expand("DELETE FROM born_$T WHERE slot = ?", saved), slot)
    for _, trigger in ipairs(next(self.copying) and {} or { "insert_$T", "delete_$T" }) do
      db.write(expand("DROP TRIGGER " .. trigger, saved))
    end
  end
end

--- Erases the rows of every slot that no save has.
---@param between_slices fun()
function Slots:erase_unused(between_slices)
  for _, saved in ipairs(TABLES) do
    local slot = "" ---@type string?
    while slot do
      slot = sql.value(expand("SELECT save FROM $T WHERE save > ? ORDER BY save LIMIT 1", saved), slot)
      if slot and not self.copying[slot] and not sql.value("SELECT 1 FROM saves WHERE slot = ?", slot) then
        for_each_slice(saved, "DELETE FROM $T WHERE $SLICE", slot, "", between_slices)
      end
    end
  end
end

--- Copies one mod's rows from one slot to another, at once. The live data's slot is "".
---@param from string
---@param to string
---@param mod string
function Slots.copy_mod(from, to, mod)
  local statement = "REPLACE INTO $T SELECT ?, $COLUMNS, checksum FROM $T WHERE save = ? AND $OF_MODS AND $IS_COPIED"
  for _, saved in ipairs(TABLES) do
    db.write(expand(statement, saved), to, from, mod)
  end
end

--- Estimates what a copy of the live data takes on the disk. This reads all of it.
---@param mod string? that mod's alone
---@return number bytes
function Slots.measure(mod)
  local query = "SELECT total(length(key) + length($DATA) + ?) FROM $T WHERE save = '' AND $OF_MODS AND $IS_COPIED"
  local bytes = 0
  for _, saved in ipairs(TABLES) do
    bytes = bytes + sql.value(expand(query, saved), ROW_BYTES, mod or "*")
  end
  return bytes
end

return Slots
