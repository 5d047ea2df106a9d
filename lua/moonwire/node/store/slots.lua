--- Copies the live rows to a named save, and erases old saves, a slice at a time.
---
--- The rows of a named save have its *slot* in their `save` column. The table `saves` gets the slot only when the copy
--- is complete. So replacing or forgetting a save changes one row, and a crash leaves only rows that nothing names.
---
--- A copy shows the moment at which it began. The core sees to that for the entities that are in the world, and the
--- others do not change. For stores and schedules, triggers copy each live row just before it changes, and list the
--- rows that are born meanwhile, which the slices then leave out.
local crypto = require "moonwire.crypto"
local db = require "moonwire.sys.db"
local disk = require "moonwire.sys.disk"
local pages = require "moonwire.node.store.pages"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"

local SLICE_ROWS, SLICE_BYTES = 250, 256 * 1024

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

local ENTITIES, WATCHED = TABLES[1], { TABLES[2], TABLES[3] }

--- In these, $T is the table, $COLUMNS its columns, $KEY its key, and $ROW that key in the row that fired a trigger.
local COPY_ON_WRITE = [[INSERT INTO $T SELECT slot, $COLUMNS, checksum FROM copying, $T
  WHERE save = '' AND ($KEY) = ($ROW) AND $IS_COPIED
    AND NOT EXISTS (SELECT 1 FROM $T WHERE save = copying.slot AND ($KEY) = ($ROW))
    AND NOT EXISTS (SELECT 1 FROM born_$T WHERE slot = copying.slot AND ($KEY) = ($ROW))]]
local RECORD_BIRTH = [[INSERT OR IGNORE INTO born_$T SELECT slot, $ROW FROM copying
  WHERE NOT EXISTS (SELECT 1 FROM $T WHERE save = '' AND ($KEY) = ($ROW) AND $IS_COPIED)]]
local SLICE = "save = ?1 AND ($KEY) > ($AFTER) AND ($KEY) <= ($LAST)"
local COPY_SLICE = "INSERT OR IGNORE INTO $T SELECT ?2, $COLUMNS, checksum FROM $T live WHERE $SLICE AND $IS_COPIED"
local UNLESS_BORN = " AND NOT EXISTS (SELECT 1 FROM born_$T WHERE slot = ?2 AND ($KEY) = ($LIVE))"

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

--- Finds the slice that follows a key.
---@param saved mw.SavedTable
---@param slot string
---@param after any[]
---@param skipped table<string, true> entity types that no slice may have; `after` is moved past them
---@return any[]? last the key of its last row; nil if there are no more rows
---@return boolean? is_full
local function find_slice(saved, slot, after, skipped)
  local list = "SELECT $KEY, length($DATA) FROM $T WHERE save = ?1 AND ($KEY) > ($AFTER) ORDER BY $KEY LIMIT ?2"
  local rows, count, bytes = db.read(expand(list, saved), slot, SLICE_ROWS, table.unpack(after)), 0, 0
  while rows[count + 1] and not skipped[rows[count + 1][1]] and bytes < SLICE_BYTES do
    count, bytes = count + 1, bytes + rows[count + 1][#saved.key + 1]
  end
  if not rows[1] then return nil end
  if count == 0 then
    after[1], after[2] = rows[1][1], math.maxinteger
    return find_slice(saved, slot, after, skipped)
  end
  local last = {}
  for index, column in ipairs(saved.key) do
    last[index] = saved.blobs[column] and { rows[count][index] } or rows[count][index]
  end
  return last, count == SLICE_ROWS or bytes >= SLICE_BYTES
end

--- Runs a statement on each slice of a table's rows in one slot.
---@param saved mw.SavedTable
---@param statement string its parameters are `slot`, `target`, and the keys before and at the end of the slice
---@param slot string
---@param target string
---@param between_slices fun()
---@param skipped_types table<string, true>?
local function for_each_slice(saved, statement, slot, target, between_slices, skipped_types)
  local after = table.move({ "", "", "" }, 1, #saved.key, 1, {}) -- no type or mod is named "", so this precedes all
  while true do
    local last, is_full = find_slice(saved, slot, after, skipped_types or {})
    if not last then return end
    db.write(expand(statement, saved), slot, target, table.unpack(table.move(last, 1, #last, #after + 1, after)))
    after = last
    if is_full then between_slices() end
  end
end

local function create_triggers()
  db.write "CREATE TEMP TABLE IF NOT EXISTS copying (slot TEXT)"
  for _, saved in ipairs(WATCHED) do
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
---@field copying table<string, table<string, true>> for each slot whose copy is not complete, the types in the world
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
  local types_in_world = disk.begin_snapshot(slot)
  if not next(self.copying) then create_triggers() end
  db.write("INSERT INTO copying VALUES (?)", slot)
  self.copying[slot] = types_in_world
  return slot
end

--- Copies all that has not been copied yet.
---@param slot string
---@param between_slices fun()
function Slots:fill(slot, between_slices)
  while disk.write_snapshots(SLICE_BYTES) do
    between_slices()
  end
  for_each_slice(ENTITIES, COPY_SLICE, "", slot, between_slices, self.copying[slot])
  for _, saved in ipairs(WATCHED) do
    for_each_slice(saved, COPY_SLICE .. UNLESS_BORN, "", slot, between_slices)
  end
end

--- Ends a copy, whether or not it is complete.
---@param slot string
function Slots:finish(slot)
  disk.end_snapshot(slot)
  self.copying[slot] = nil
  db.write("DELETE FROM copying WHERE slot = ?", slot)
  for _, saved in ipairs(WATCHED) do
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

--- Copies one type's live rows. SQLite gathers all that a statement reads from a table in memory before it writes to
--- the same table, so each statement takes only a slice. The game is paused meanwhile, so the slices are not measured
--- as `find_slice` does, which would read every row a second time.
---@param slot string
---@param type string
local function copy_type(slot, type)
  local slice = "FROM entities WHERE save = '' AND type = ?2 AND id > ?3 ORDER BY id LIMIT ?4"
  local copy = expand("INSERT OR FAIL INTO $T SELECT ?1, $COLUMNS, checksum " .. slice, ENTITIES)
  local after = 0
  while db.write(copy, slot, type, after, SLICE_ROWS) == SLICE_ROWS do
    after = sql.value("SELECT max(id) FROM entities WHERE save = ? AND type = ?", slot, type)
  end
end

--- Copies one mod's live rows to a fresh slot, at once.
---@param slot string
---@param mod string
function Slots.copy_mod(slot, mod)
  for _, type in ipairs(pages.types("", mod .. ".")) do
    copy_type(slot, type)
  end
  local statement = "INSERT INTO $T SELECT ?, $COLUMNS, checksum FROM $T WHERE save = '' AND mod = ? AND $IS_COPIED"
  for _, saved in ipairs(WATCHED) do
    db.write(expand(statement, saved), slot, mod)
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
