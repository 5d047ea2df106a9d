--- Tracks renames. It works out which of a schema's types, fields and settings continue which earlier ones.
---
--- A mod's lineage is the history of its names: a tree with a branch for each type, field and setting, and for each
--- field of a record. It is saved at every load, so a rename is never forgotten. A named save with the old name then
--- still loads, and a rollback gives the data back to the old name.
local text = require "moonwire.text"

local lineage = {}

---@class mw.Lineage
---@field shape string equal for types that could hold each other's data, whatever their ranges
---@field formerly table<string, true> its earlier names
---@field parts table<string, mw.Lineage>? its fields, or those of the records in it
---@field saved boolean?
---@field version integer? of an entity type, or of the settings
---@field dropped boolean? it is no longer declared

--- A suspected rename: one name was dropped while another of the same shape was added, and there is no `was`.
---@class mw.Suspect
---@field path string[] to the scope of both names: the type, then fields by their old names; empty for types
---@field old string
---@field new string
---@field default any the new one's
---@field is_reuse boolean? instead, `new` was once called `old`, and another now has that name

---@class mw.Declared an entity type or a field
---@field was string[]?
---@field shape string
---@field default any
---@field fields mw.Field[]?
---@field saved boolean?
---@field version integer?

local SHAPES = { int = "number", float = "number", string = "text", bytes = "text", enum = "text" }

---@param of mw.Type
---@return string
local function shape_of(of)
  if of.element then return ("list(%s)"):format(shape_of(of.element)) end
  return of.kind == "vector" and "vec" .. of.size or SHAPES[of.kind] or of.kind
end

--- The type of a list's items, however deeply lists are nested; any other type itself.
---@param of mw.Type
---@return mw.Type
local function innermost(of) return of.element and innermost(of.element) or of end

---@param fields mw.Field[]
---@param is_saved boolean?
---@return table<string, mw.Declared>
local function declare_fields(fields, is_saved)
  local declared = {}
  for _, field in ipairs(fields) do
    local inner = innermost(field.type)
    declared[field.name] = {
      was = field.was,
      shape = shape_of(field.type),
      default = field.default,
      fields = inner.kind == "record" and inner.fields or nil,
      saved = is_saved and not field.transient and not field.viewer,
    }
  end
  return declared
end

--- Finds the name of the earlier node that a declaration continues. That is the one in its `was`, or else the one with
--- the same name, or else one that used to have this name, as after a rollback.
---@param name string
---@param declared table<string, mw.Declared>
---@param before table<string, mw.Lineage>
---@return string?
local function find_origin(name, declared, before)
  for _, old in ipairs(declared[name].was or {}) do
    if before[old] then return old end
  end
  if before[name] then return name end
  for _, other in ipairs(text.sorted_keys(before)) do
    if before[other].formerly[name] and not declared[other] then return other end
  end
end

--- Whether every field of `few` is also a field of `many`, with the same shape.
---@param few mw.Lineage
---@param many mw.Lineage
---@return boolean
local function is_within(few, many)
  local count = 0
  for name, part in pairs(few.parts or {}) do
    local other = (many.parts or {})[name]
    if not part.dropped and not (other and not other.dropped and other.shape == part.shape) then return false end
    count = count + (part.dropped and 0 or 1)
  end
  return count > 0 or not next(many.parts or {})
end

--- The sorted shapes of a node's fields, without their names.
---@param node mw.Lineage
---@return string
local function field_shapes(node)
  local shapes = {}
  for _, part in pairs(node.parts or {}) do
    shapes[#shapes + 1] = not part.dropped and part.shape or nil
  end
  table.sort(shapes)
  return table.concat(shapes, " ")
end

--- Whether `new` could be `old` under another name, perhaps with its fields renamed too, or with some added or dropped.
---@param old mw.Lineage
---@param new mw.Lineage
---@return boolean
function lineage.is_alike(old, new)
  return old.shape == new.shape
    and (field_shapes(old) == field_shapes(new) or is_within(old, new) or is_within(new, old))
end

---@param name string
---@param declared table<string, mw.Declared>
---@param before table<string, mw.Lineage>
---@param origin string?
---@return table<string, true>
local function gather_former_names(name, declared, before, origin)
  local formerly = {}
  for _, old in ipairs(declared[name].was or {}) do
    formerly[old] = true
  end
  for _, ancestor in ipairs { origin, before[name] and name } do
    formerly[ancestor] = true
    for old in pairs(before[ancestor].formerly) do
      formerly[old] = true
    end
  end
  for old in pairs(formerly) do
    if declared[old] then formerly[old] = nil end
  end
  return formerly
end

--- Whether a saved node that has just been dropped could have been renamed to one that has just been added.
--- A higher version says that the author has written a migration, so nothing is lost by mistake.
---@param old mw.Lineage
---@param new mw.Lineage
---@return boolean?
local function may_be_rename(old, new)
  return new.saved and (new.version or 0) <= (old.version or 0) and lineage.is_alike(old, new)
end

--- Builds the new lineage of one scope, such as a type's fields, and of the scopes inside it.
---@param declared table<string, mw.Declared>
---@param before table<string, mw.Lineage>
---@param path string[]
---@param suspects mw.Suspect[] gains those that it finds
---@return table<string, mw.Lineage>
local function trace(declared, before, path, suspects)
  local nodes, continued, added = {}, {}, {}
  for _, name in ipairs(text.sorted_keys(declared)) do
    local own, origin = declared[name], find_origin(name, declared, before)
    local old, formerly = before[origin] or {}, gather_former_names(name, declared, before, origin)
    nodes[name] = { shape = own.shape, formerly = formerly, saved = own.saved, version = own.version }
    if origin then
      continued[origin] = true
    else
      added[#added + 1] = name
    end
    for former in pairs(path[1] and origin == name and old.formerly or {}) do
      if declared[former] then suspects[#suspects + 1] = { path = path, old = former, new = name, is_reuse = true } end
    end
    if own.fields then
      local below, found = { table.unpack(path) }, {}
      below[#below + 1] = path[1] and origin or name
      nodes[name].parts = trace(declare_fields(own.fields, own.saved), old.parts or {}, below, found)
      local is_migrated = (own.version or 0) > (old.version or 0)
      for _, suspect in ipairs(found) do
        suspects[#suspects + 1] = (suspect.is_reuse or not is_migrated) and suspect or nil
      end
    end
  end
  for _, name in ipairs(text.sorted_keys(before)) do
    local old = before[name]
    if not continued[name] and not nodes[name] then
      for _, new in ipairs(old.saved and not old.dropped and added or {}) do
        local suspect = { path = path, old = name, new = new, default = declared[new].default }
        if may_be_rename(old, nodes[new]) then suspects[#suspects + 1] = suspect end
      end
      nodes[name] =
        { shape = old.shape, formerly = old.formerly, parts = old.parts, version = old.version, dropped = true }
    end
  end
  return nodes
end

---@param types table<string, mw.EntityType> the settings among them
---@param before table<string, mw.Lineage> by type
---@return table<string, mw.Lineage> by type
---@return mw.Suspect[]
function lineage.trace(types, before)
  local declared, suspects = {}, {}
  for name, type in pairs(types) do
    declared[name] =
      { was = type.was, shape = "entity", fields = type.fields, saved = type.saved, version = type.version }
  end
  return trace(declared, before, {}, suspects), suspects
end

--- Lists the renames between two lineages.
---@param before table<string, mw.Lineage>
---@param now table<string, mw.Lineage>
---@param prefix string?
---@return {from: string, to: string}[]
function lineage.renames(before, now, prefix)
  local found = {}
  for _, name in ipairs(text.sorted_keys(now)) do
    local node, origin = now[name], name
    for former in pairs(not node.dropped and node.formerly or {}) do
      if before[former] then origin = former end
    end
    local to = (prefix or "") .. name:gsub("^%$", "")
    found[#found + 1] = origin ~= name and { from = (prefix or "") .. origin, to = to } or nil
    local inner = lineage.renames((before[origin] or {}).parts or {}, node.parts or {}, to .. ".")
    table.move(inner, 1, #inner, #found + 1, found)
  end
  return found
end

return lineage
