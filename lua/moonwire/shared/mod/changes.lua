--- Lists what differs between two generations of a mod, for the report of a reload.
local signature = require "moonwire.shared.schema.signature"
local text = require "moonwire.text"

local MAX_NAMED = 8

---@class mw.Difference
---@field added string[]
---@field changed string[]
---@field removed string[]

---@class mw.Changes
---@field files mw.Difference
---@field schema mw.Difference entity types, their fields, and messages
---@field settings mw.Difference

local changes = {}

---@param old table<string, string>
---@param new table<string, string>
---@return mw.Difference
local function compare(old, new)
  local difference = { added = {}, changed = {}, removed = {} }
  for _, name in ipairs(text.sorted_keys(new)) do
    if old[name] ~= new[name] then table.insert(old[name] and difference.changed or difference.added, name) end
  end
  for _, name in ipairs(text.sorted_keys(old)) do
    if not new[name] then table.insert(difference.removed, name) end
  end
  return difference
end

changes.compare = compare

--- A type's fields are listed only if both generations have the type.
---@param schema mw.Schema
---@param other mw.Schema
---@return table<string, string> declarations a signature for each
---@return table<string, string> settings
local function sign(schema, other)
  local declarations, settings = {}, {}
  for name, entity in pairs(schema.entities) do
    declarations["entity " .. name] = signature { saved = entity.saved, version = entity.version }
    for _, field in ipairs(other.entities[name] and entity.fields or {}) do
      declarations[name .. "." .. field.name] = signature(field)
    end
  end
  for name, message in pairs(schema.messages) do
    declarations[message.kind .. " " .. name] =
      signature { message.fields, message.reply, message.by, message.rate, message.unreliable, message.predicted }
  end
  declarations.settings = tostring(schema.settings_version)
  for _, field in ipairs(schema.settings) do
    settings[field.name] = signature(field)
  end
  return declarations, settings
end

---@param old mw.Generation
---@param new mw.Generation
---@return mw.Changes
function changes.between(old, new)
  local result = { files = compare(old.snapshot.hashes, new.snapshot.hashes) }
  result.schema, result.settings = compare({}, {}), compare({}, {})
  if old.snapshot.files["schema.mw"] == new.snapshot.files["schema.mw"] then return result end
  local old_declarations, old_settings = sign(old.schema, new.schema)
  local new_declarations, new_settings = sign(new.schema, old.schema)
  result.schema, result.settings = compare(old_declarations, new_declarations), compare(old_settings, new_settings)
  return result
end

---@param all mw.Changes
---@return string[] lines
function changes.describe(all)
  local lines = {}
  for _, section in ipairs { "files", "schema", "settings" } do
    local parts = {}
    for _, how in ipairs { "changed", "added", "removed" } do
      local names = all[section][how]
      local rest = #names > MAX_NAMED and (" and %d more"):format(#names - MAX_NAMED) or ""
      parts[#parts + 1] = names[1]
        and ("%s %s%s"):format(how, table.concat(names, ", ", 1, math.min(#names, MAX_NAMED)), rest)
    end
    lines[#lines + 1] = parts[1] and ("%s: %s"):format(section, table.concat(parts, "; "))
  end
  return lines[1] and lines or { "no file changed" }
end

return changes
