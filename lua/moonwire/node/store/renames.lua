--- On a server: moves the saved data of a renamed mod or entity type to its new name, and refuses a load that looks
--- like a rename that nobody declared. All of it happens inside the load's transaction.
local adapt = require "moonwire.node.store.adapt"
local db = require "moonwire.sys.db"
local lineage = require "moonwire.shared.schema.lineage"
local pages = require "moonwire.node.store.pages"
local rows = require "moonwire.node.store.rows"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"
local version = require "moonwire.shared.mod.version"

---@class mw.Renames
---@field database mw.Database
---@field schedules mw.Schedules
---@field values mw.Values
local Renames = {}
Renames.__index = Renames

---@param node mw.Node
---@return mw.Renames
function Renames.new(node)
  return setmetatable({ database = node.database, schedules = node.schedules, values = node.values }, Renames)
end

--- What the database records about a mod's last load.
---@class mw.History
---@field types table<string, mw.Lineage>
---@field version string from its manifest
---@field hash string
---@field formerly string[] the earlier names whose data it has taken over

---@param mod string
---@return mw.History?
local function history_of(mod) return sql.fact("schema " .. mod) end

---@param mod string
---@param in_saves boolean? counts named saves too
---@return boolean
local function has_game_data(mod, in_saves)
  local where = in_saves and "WHERE " or "WHERE save = '' AND "
  local has_row = "SELECT 1 FROM entities " .. where .. "type GLOB ? AND (type != ? OR length(fields) > 0) LIMIT 1"
  return (
    sql.value(has_row, mod .. ".*", mod .. "." .. rows.SETTINGS)
    or sql.value("SELECT 1 FROM store " .. where .. "mod = ? LIMIT 1", mod)
    or sql.value("SELECT 1 FROM schedules " .. where .. "mod = ? LIMIT 1", mod)
  ) ~= nil
end

---@param mod string
---@return boolean
local function has_secrets(mod) return sql.value("SELECT 1 FROM secrets WHERE mod = ? LIMIT 1", mod) ~= nil end

---@param mod string
---@param in_saves boolean?
---@return boolean
local function has_data(mod, in_saves) return has_game_data(mod, in_saves) or has_secrets(mod) end

--- Lists the mods that have live data but are not among these.
---@param present table<string, any> by name
---@return string[]
function Renames:unused(present)
  local names, found = {}, {}
  for _, type in ipairs(pages.types "") do
    names[type:match "^[^.]*"] = true
  end
  local query =
    "SELECT DISTINCT mod FROM store WHERE save = '' UNION SELECT DISTINCT mod FROM schedules WHERE save = ''"
  for _, columns in ipairs(db.read(query)) do
    names[columns[1]] = true
  end
  for _, name in ipairs(text.sorted_keys(names)) do
    if not present[name] and not name:find "@" and has_data(name) then found[#found + 1] = name end
  end
  return found
end

---@param self mw.Renames
---@param old string
---@param new string
---@param is_running boolean a mod already runs under the new name
local function rename_mod(self, old, new, is_running)
  -- Going back to a backup from before the rename leaves the secrets, and nothing else, under the new name.
  if has_game_data(new, true) or has_secrets(new) and has_secrets(old) then
    local advice = 'Load neither with "was", erase the data of one with "ctl purge", and forget the saves that have it'
    text.fail("%s/mod.lua:1: both %s and its earlier name %s have saved data. %s", new, new, old, advice)
  end
  if is_running then text.fail("%s/mod.lua:1: to take over the data of %s, unload it and load it again", new, old) end
  db.write("DELETE FROM entities WHERE type = ?", new .. "." .. rows.SETTINGS)
  sql.update("entities", "type", "(?1 || substr(type, ?2))", "type GLOB ?3", new, #old + 1, old .. ".*")
  sql.update("schedules", "mod", "?1", "mod = ?2", new, old)
  sql.update("secrets", "mod", "?1", "mod = ?2", new, old)
  self.schedules:forget_totals()
  self.values:rename(old, new)
  sql.update("saves", "mod", "?1", "mod = ?2", new, old)
  local history = history_of(old) or { types = {}, version = "0", formerly = {} }
  table.insert(history.formerly, old)
  sql.set_fact("schema " .. new, history)
  sql.set_fact("schema " .. old, nil)
end

--- Whether a new mod could be an old one under another name: it has the same files, or saves the same things.
---@param old mw.History
---@param mod mw.Generation
---@param types table<string, mw.Lineage> the new mod's
---@return boolean
local function is_same_mod(old, mod, types)
  if version.meets(mod.snapshot.manifest.version, ">" .. old.version) then return false end
  for _, name in ipairs(old.formerly) do
    if name == mod.name then return true end
  end
  local saves_anything = false
  for name, node in pairs(old.types) do
    if node.saved and not (types[name] and lineage.is_alike(node, types[name])) then return false end
    local is_declared = name == rows.SETTINGS and next(node.parts) ~= nil or not name:find "^%$"
    saves_anything = saves_anything or (node.saved and is_declared) or false
  end
  return saves_anything or old.hash == mod.snapshot.hash
end

--- Raises if a mod is loaded beside the one that its manifest says it was.
---@param present table<string, mw.Generation>
local function refuse_both_names(present)
  for _, other in pairs(present) do
    for _, was in ipairs(other.snapshot.manifest.was) do
      if was ~= other.name and present[was] then
        text.fail("%s/mod.lua:1: it was %s, so the two cannot both be loaded; leave out %s", other.name, was, was)
      end
    end
  end
end

--- Moves the data of a mod's earlier name to it.
---@param self mw.Renames
---@param mod mw.Generation
---@param is_running boolean
---@return boolean moved
local function take_over_data(self, mod, is_running)
  for _, was in ipairs(mod.snapshot.manifest.was) do
    if was ~= mod.name and has_data(was, true) then
      rename_mod(self, was, mod.name, is_running)
      return true
    end
  end
  return false
end

--- Raises if a new mod looks like an absent one that has data, renamed without `was`.
---@param new mw.Generation[] mods that this database has never seen
---@param present table<string, mw.Generation>
local function refuse_undeclared_renames(new, present)
  local absent = {}
  for _, columns in ipairs(db.read "SELECT substr(name, 8) FROM facts WHERE name GLOB 'schema *'") do
    local name = columns[1]
    if not present[name] and has_data(name) then absent[#absent + 1] = { name = name, history = history_of(name) } end
  end
  for _, mod in ipairs(absent[1] and new or {}) do
    local types = lineage.trace(rows.types_of(mod.schema), {})
    for _, old in ipairs(absent) do
      if is_same_mod(old.history, mod, types) then
        local advice = 'If it is that mod renamed, add was = "%s" to its manifest. If not, give it a version above %s'
        text.fail(
          "%s/mod.lua:1: this mod is new, and would start empty beside the unused data of %s, which has its shape. %s",
          mod.name,
          old.name,
          advice:format(old.name, old.history.version)
        )
      end
    end
  end
end

--- Gives each mod that is being loaded the data of the mod that its manifest says it was.
---@param mods mw.Generation[]
---@param loaded table<string, mw.Generation> the mods that run now
function Renames:adopt_mods(mods, loaded)
  local present, new = {}, {}
  for _, group in ipairs { loaded, mods } do
    for _, mod in pairs(group) do
      present[mod.name] = mod
    end
  end
  refuse_both_names(present)
  for _, mod in ipairs(mods) do
    local is_running = loaded[mod.name] ~= nil
    local is_known = take_over_data(self, mod, is_running) or is_running or history_of(mod.name) or has_data(mod.name)
    if not is_known then new[#new + 1] = mod end
  end
  if new[1] then refuse_undeclared_renames(new, present) end
end

--- Whether a value, or any item of it, has data in the field that a suspected rename drops.
---@param value any
---@param suspect mw.Suspect
---@param from integer how many steps of the suspect's path lead to `value`
---@return boolean
local function has_data_at(value, suspect, from)
  if type(value) ~= "table" then return false end
  for _, item in ipairs(value) do
    if has_data_at(item, suspect, from) then return true end
  end
  local name = suspect.path[from + 1]
  if name then return has_data_at(value[name], suspect, from + 1) end
  return adapt.is_data(value[suspect.old], suspect.default)
end

--- Raises if a field's earlier name is used again while a named save still has data under it, because restoring that
--- save would give the data to the wrong field.
---@param self mw.Renames
---@param mod string
---@param suspect mw.Suspect
local function refuse_reuse(self, mod, suspect)
  for _, columns in ipairs(db.read "SELECT name, slot FROM saves") do
    for page in pages.read(self.database, mod .. "." .. suspect.path[1], columns[2]) do
      for _, row in ipairs(pages.decode(page)) do
        if has_data_at(row.fields, suspect, 1) then
          local problem = '%s/schema.mw:1: "%s" is an earlier name of "%s", and still means that in the save "%s". '
          text.fail(problem .. "Choose another name, or forget that save", mod, suspect.old, suspect.new, columns[1])
        end
      end
    end
  end
end

--- Raises if a suspected rename would drop a type or a field that has data.
---@param mod string
---@param suspect mw.Suspect
---@param found mw.Row[] rows of the type concerned
function Renames:refuse_if_lost(mod, suspect, found)
  local path, is_setting = suspect.path, suspect.path[1] == rows.SETTINGS
  for _, row in ipairs(found) do
    if
      not path[1]
      or (is_setting and not path[2] and row.named[suspect.old])
      or has_data_at(row.fields, suspect, 1)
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

--- Raises for a type that has entities under both its names.
---@param mod string
---@param name string
---@param old string
function Renames:refuse_merge(mod, name, old)
  local advice = 'First, without was(%s), either despawn each %s, or erase each %s with "ctl purge"'
  local problem = "%s/schema.mw:1: both %s and its earlier name %s have entities. " .. advice
  text.fail(problem, mod, name, old, old, name, old)
end

--- Compares a mod's schema with that of its last load, records the new one, and moves the saved rows of each renamed
--- type to its new name.
---@param mod mw.Generation
---@param types table<string, mw.EntityType> its own, with the settings
---@return table<string, mw.Lineage> by type
---@return mw.Suspect[] suspects possible renames of fields, which the caller checks once it has the rows
---@return table<string, true> inheritors the types that have just been given live rows on disk
function Renames:trace(mod, types)
  local history, prefix, among_fields, inheritors = history_of(mod.name), mod.name .. ".", {}, {}
  local nodes, suspects = lineage.trace(types, history and history.types or {})
  for _, suspect in ipairs(suspects) do
    if suspect.is_reuse then
      refuse_reuse(self, mod.name, suspect)
    elseif suspect.path[1] then
      among_fields[#among_fields + 1] = suspect
    else
      local first_page = pages.read(self.database, prefix .. suspect.old, "")()
      self:refuse_if_lost(mod.name, suspect, pages.decode(first_page or ""))
    end
  end
  for name in pairs(types) do
    for old in pairs(nodes[name].formerly) do
      local query = "SELECT 1 FROM entities WHERE save = '' AND type = ? LIMIT 1"
      local has_old = sql.value(query, prefix .. old) ~= nil
      if has_old and sql.value(query, prefix .. name) then self:refuse_merge(mod.name, name, old) end
      inheritors[name] = inheritors[name] or has_old or nil
      local everywhere = "save IN (SELECT '' UNION SELECT slot FROM saves) AND type = ?2"
      sql.update("entities", "type", "?1", everywhere, prefix .. name, prefix .. old)
    end
  end
  sql.set_fact("schema " .. mod.name, {
    types = nodes,
    version = mod.snapshot.manifest.version,
    hash = mod.snapshot.hash,
    formerly = history and history.formerly or {},
  })
  return nodes, among_fields, inheritors
end

--- Lists the types and fields that a running mod has saved data for, but no longer declares.
---@param mod mw.Generation
---@return string[] names
function Renames:hidden(mod)
  local names = {}
  for _, full in ipairs(pages.types("", mod.name .. ".")) do
    local type = full:sub(#mod.name + 2)
    local layout = mod.layout.tables[type]
    local is_declared = layout and layout.saved and not layout.hidden
    names[#names + 1] = not is_declared and rows.OCCUPANTS[type] == nil and type or nil
    for _, field in ipairs(is_declared and layout.fields or {}) do
      names[#names + 1] = field.hidden and not field.transient and type:gsub("%$", "") .. "." .. field.name or nil
    end
  end
  return names
end

return Renames
