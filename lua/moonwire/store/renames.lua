--- On a server: gives the saved data of a renamed mod or entity type its new name, and refuses a load that looks like a
--- rename which nobody declared. All of it happens inside the load's transaction.
local adapt = require "moonwire.store.adapt"
local database = require "moonwire.store.database"
local lineage = require "moonwire.schema.lineage"
local rows = require "moonwire.store.rows"
local schedules = require "moonwire.store.schedules"
local sys = require "moonwire.sys"
local text = require "moonwire.text"
local values = require "moonwire.store.values"
local version = require "moonwire.mod.version"

local SETTINGS = "$settings"

local renames = {}

--- What is saved of a mod's last load.
---@class mw.History
---@field types table<string, mw.Lineage>
---@field version string from its manifest
---@field hash string

---@param mod string
---@return mw.History?
local function history_of(mod) return database.fact("schema " .. mod) end

---@param mod string
---@param in_saves boolean? counts named saves too
---@return boolean
local function has_data(mod, in_saves)
  local where = in_saves and "WHERE " or "WHERE save = '' AND "
  local has_row = "SELECT 1 FROM entities " .. where .. "type GLOB ? AND (type != ? OR length(fields) > 0) LIMIT 1"
  return (
    database.value(has_row, mod .. ".*", mod .. "." .. SETTINGS)
    or database.value("SELECT 1 FROM store " .. where .. "mod = ? LIMIT 1", mod)
    or database.value("SELECT 1 FROM schedules " .. where .. "mod = ? LIMIT 1", mod)
  ) ~= nil
end

--- The mods that have live data, and are not among these.
---@param present table<string, any> by name
---@return string[]
function renames.unused(present)
  local found = {}
  local query = [[SELECT DISTINCT substr(type, 1, instr(type, '.') - 1) FROM entities WHERE save = ''
    UNION SELECT DISTINCT mod FROM store WHERE save = '' UNION SELECT DISTINCT mod FROM schedules WHERE save = '']]
  for _, columns in ipairs(sys.db_read(query)) do
    local name = columns[1]
    if not present[name] and not name:find "@" and has_data(name) then found[#found + 1] = name end
  end
  return found
end

---@param old string
---@param new string
local function rename_mod(old, new)
  if has_data(new, true) then
    text.fail(
      "%s/mod.lua:1: both %s and its earlier name %s have saved data; purge one, and forget its named saves",
      new,
      new,
      old
    )
  end
  sys.db_write("DELETE FROM entities WHERE type = ?", new .. "." .. SETTINGS)
  database.update("entities", "type = (?1 || substr(type, ?2))", "type GLOB ?3", new, #old + 1, old .. ".*")
  database.update("schedules", "mod = ?1", "mod = ?2", new, old)
  schedules.forget_totals()
  values.rename(old, new)
  database.set_fact("schema " .. new, history_of(old))
  database.set_fact("schema " .. old, nil)
end

--- Whether a new mod could be an old one under another name: it has the same files, or saves the same things.
---@param old mw.History
---@param mod mw.Generation
---@param types table<string, mw.Lineage> the new mod's
---@return boolean
local function is_same_mod(old, mod, types)
  if version.meets(mod.snapshot.manifest.version, ">" .. old.version) then return false end
  local saves_anything = false
  for name, node in pairs(old.types) do
    if node.saved and not (types[name] and lineage.is_alike(node, types[name])) then return false end
    saves_anything = saves_anything or (node.saved and (name ~= SETTINGS or next(node.parts) ~= nil)) or false
  end
  return saves_anything or old.hash == mod.snapshot.hash
end

--- For a mod that is not running yet.
---@param mod mw.Generation
---@param types table<string, mw.EntityType> its own, with the settings
---@param present table<string, any> the mods that run, or are about to
function renames.adopt_mod(mod, types, present)
  local was = mod.snapshot.manifest.was
  if was and present[was] then
    text.fail("%s/mod.lua:1: it was %s, which is loaded too; unload that first", mod.name, was)
  end
  if was and has_data(was, true) then return rename_mod(was, mod.name) end
  if history_of(mod.name) or has_data(mod.name) then return end
  for _, columns in ipairs(sys.db_read "SELECT substr(name, 8) FROM facts WHERE name GLOB 'schema *'") do
    local other = columns[1]
    if
      not present[other]
      and is_same_mod(assert(history_of(other)), mod, (lineage.trace(types, {})))
      and has_data(other)
    then
      local advice = 'If it is that mod renamed, add was = "%s" to its manifest. If not, give it a version above %s'
      text.fail(
        "%s/mod.lua:1: this mod is new, and would start empty beside the unused data of %s, which has its shape. %s",
        mod.name,
        other,
        advice:format(other, assert(history_of(other)).version)
      )
    end
  end
end

---@param value any
---@param path string[]
---@param from integer
---@param name string
---@return boolean
local function has_data_at(value, path, from, name)
  if type(value) ~= "table" then return false end
  for _, item in ipairs(value) do
    if has_data_at(item, path, from, name) then return true end
  end
  if path[from] then return has_data_at(value[path[from]], path, from + 1, name) end
  return adapt.is_data(value[name])
end

--- Raises if what a suspect drops has data.
---@param mod string
---@param suspect mw.Suspect
---@param found mw.Row[] of the type that it is in, or that it is
function renames.refuse_if_lost(mod, suspect, found)
  local path, is_setting = suspect.path, suspect.path[1] == SETTINGS
  for _, row in ipairs(found) do
    if
      not path[1]
      or (is_setting and not path[2] and row.named[suspect.old])
      or has_data_at(row.fields, path, 2, suspect.old)
    then
      local within = path[1] and table.concat(path, "."):gsub("%$", "") .. "." or ""
      text.fail(
        "%s/schema.mw:1: this drops %s%s, which has saved data, and adds %s%s, which would start empty. "
          .. "If that is a rename, add was(%s) to it. If not, raise the version of %s, or drop and add in two reloads",
        mod,
        within,
        suspect.old,
        within,
        suspect.new,
        suspect.old,
        is_setting and "the settings" or path[1] or suspect.new
      )
    end
  end
end

--- Traces a mod's schema from its last load, saves that, and renames the rows on disk of each type that was renamed.
---@param mod mw.Generation
---@param types table<string, mw.EntityType> its own, with the settings
---@return table<string, mw.Lineage> by type
---@return mw.Suspect[] suspects among fields, for the caller who has their rows
function renames.trace(mod, types)
  local history, prefix, among_fields = history_of(mod.name), mod.name .. ".", {}
  local nodes, suspects = lineage.trace(types, history and history.types or {})
  for _, suspect in ipairs(suspects) do
    if suspect.path[1] then
      among_fields[#among_fields + 1] = suspect
    else
      renames.refuse_if_lost(mod.name, suspect, rows.read(prefix .. suspect.old))
    end
  end
  for name in pairs(types) do
    for old in pairs(nodes[name].formerly) do
      local query = "SELECT 1 FROM entities WHERE save = '' AND type = ? LIMIT 1"
      if database.value(query, prefix .. old) and database.value(query, prefix .. name) then
        text.fail("%s/schema.mw:1: both %s and its earlier name %s have saved rows; purge one", mod.name, name, old)
      end
      local everywhere = "save IN (SELECT '' UNION SELECT name FROM saves) AND type = ?2"
      database.update("entities", "type = ?1", everywhere, prefix .. name, prefix .. old)
    end
  end
  database.set_fact(
    "schema " .. mod.name,
    { types = nodes, version = mod.snapshot.manifest.version, hash = mod.snapshot.hash }
  )
  return nodes, among_fields
end

return renames
