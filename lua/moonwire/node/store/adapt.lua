--- Converts a row's plain values to a schema in which fields, or fields of records, were renamed or dropped.
---
--- A value whose field was dropped from a record is not lost. It goes into a hidden field of the row, named after the
--- record's field with ".*" added, and comes back if the schema declares the field again.
local plain = require "moonwire.sys.plain"
local signature = require "moonwire.shared.schema.signature"
local text = require "moonwire.text"

local HIDDEN_PARTS = ".*"
local AXES = { [2] = { { name = "x" }, { name = "y" } }, [3] = { { name = "x" }, { name = "y" }, { name = "z" } } }

local adapt = {}

--- In the trusted VM a player has no fields, so only its encoding gives its id.
---@param player any
---@return string
local function player_signature(player) return "@" .. text.hex(plain.encode("player", player)) end

--- Returns a text that is equal for equal plain values.
---@param value any
---@return string
function adapt.signature(value) return signature(value, player_signature) end

--- Whether a value differs from its field's default, so that dropping it would lose something.
---@param value any
---@param default any nil for the type's own
---@return boolean
function adapt.is_data(value, default)
  if type(value) ~= "table" then
    if default ~= nil then return value ~= nil and value ~= default end
    return value ~= nil and value ~= false and value ~= 0 and value ~= ""
  end
  for key, part in pairs(value) do
    if adapt.is_data(part, type(default) == "table" and default[key] or nil) then return true end
  end
  return false
end

--- Moves a value from a field's earlier name to its current one. Raises if there is data under both.
---@param values table
---@param field mw.Field
---@param node mw.Lineage?
---@return string[] former the field's earlier names
local function take_over(values, field, node)
  local former = text.sorted_keys(node and node.formerly or {})
  for _, old in ipairs(former) do
    local has_own = adapt.is_data(values[field.name], field.default)
    if has_own and adapt.is_data(values[old]) and adapt.is_data(values[old], field.default) then
      local advice = 'Without was(%s), a migration can merge them, and "ctl purge" erases the earlier'
      text.fail('has data both as "%s" and as its earlier name "%s". %s', field.name, old, advice:format(old))
    end
    if values[old] ~= nil and not has_own then values[field.name] = values[old] end
    values[old] = nil
  end
  return former
end

local conform

--- Pairs a list's items with the hidden values that were dropped from them earlier. An unchanged item is recognised
--- wherever it has moved to. A changed item takes the hidden values of its index, if no other item has taken them.
---@param items any[]
---@param hidden table<integer, {item: string, hidden: table}> by place; `item` is a signature
---@return table<integer, table> by place
local function match_items(items, hidden)
  local places, left, matched = {}, {}, {}
  for _, place in ipairs(text.sorted_keys(hidden)) do
    local item = hidden[place].item
    places[item], left[place] = places[item] or { taken = 0 }, hidden[place].hidden
    table.insert(places[item], place)
  end
  for index, item in ipairs(next(hidden) and items or {}) do
    local same = places[adapt.signature(item)]
    local place = same and same[same.taken + 1]
    if place then
      matched[index], left[place], same.taken = left[place], nil, same.taken + 1
    end
  end
  for place, parts in pairs(left) do
    matched[place] = matched[place] or parts
  end
  return matched
end

---@param of mw.Type
---@param node mw.Lineage?
---@param items any[]
---@param hidden table
---@return table? hidden
local function conform_list(of, node, items, hidden)
  local matched, still_hidden = match_items(items, hidden), {}
  for index, item in ipairs(items) do
    local rest = conform(of.element, node, item, matched[index])
    still_hidden[index] = rest and { item = adapt.signature(item), hidden = rest }
  end
  return next(still_hidden) and still_hidden or nil
end

---@param fields mw.Field[]
---@param nodes table<string, mw.Lineage>
---@param record table
---@param hidden {dropped: table?, within: table?}
---@return table? hidden
local function conform_record(fields, nodes, record, hidden)
  local dropped, within = {}, {}
  for key, value in pairs(hidden.dropped or {}) do
    dropped[key] = value
  end
  for key, value in pairs(record) do
    dropped[key], record[key] = value, nil
  end
  for _, field in ipairs(fields) do
    local name, inner = field.name, (hidden.within or {})[field.name]
    for _, old in ipairs(take_over(dropped, field, nodes[name])) do
      inner = inner or (hidden.within or {})[old]
    end
    record[name], dropped[name] = dropped[name], nil
    within[name] = field.type and conform(field.type, nodes[name], record[name], inner)
  end
  return (next(dropped) or next(within)) and { dropped = dropped, within = within } or nil
end

--- Changes a value, in place, to have exactly the fields of its type.
---@param of mw.Type
---@param node mw.Lineage?
---@param value any
---@param hidden table? what was dropped from the value earlier
---@return table? hidden what is dropped from it now
function conform(of, node, value, hidden)
  if type(value) ~= "table" then return nil end
  if of.kind == "list" then return conform_list(of, node, value, hidden or {}) end
  local fields = of.kind == "vector" and AXES[of.size] or of.kind == "record" and of.fields
  return fields and conform_record(fields, node and node.parts or {}, value, hidden or {}) or nil
end

--- Converts one row in place. Raises if a field and its earlier name both have data.
---@param row mw.Row
---@param fields mw.Field[] those that are declared
---@param nodes table<string, mw.Lineage> the lineage of each
---@param is_migrating boolean if so, only the row's own fields are renamed, and its migration does the rest
function adapt.row(row, fields, nodes, is_migrating)
  local values, named = row.fields, row.named
  for _, field in ipairs(fields) do
    local name, node = field.name, nodes[field.name]
    local rest = name .. HIDDEN_PARTS
    for _, old in ipairs(next(node.formerly) and take_over(values, field, node) or {}) do
      named[name], values[rest] = named[name] or named[old], values[rest] or values[old .. HIDDEN_PARTS]
      named[old], named[old .. HIDDEN_PARTS], values[old .. HIDDEN_PARTS] = nil, nil, nil
    end
    if not is_migrating and type(values[name]) == "table" then
      values[rest] = conform(field.type, node, values[name], values[rest])
    end
    named[rest] = values[rest] ~= nil or nil
  end
end

--- Whether any of these fields holds values that were dropped from a record, and that may be due to come back.
---@param names table<string, true>
---@return boolean
function adapt.has_hidden_parts(names)
  for name in pairs(names) do
    if name:sub(-#HIDDEN_PARTS) == HIDDEN_PARTS then return true end
  end
  return false
end

--- Returns each earlier name of these fields, with the name that it has now.
---@param fields mw.Field[]
---@param nodes table<string, mw.Lineage>
---@return table<string, string>
function adapt.aliases(fields, nodes)
  local aliases = {}
  for _, field in ipairs(fields) do
    for former in pairs(nodes[field.name].formerly) do
      aliases[former] = field.name
    end
  end
  return aliases
end

--- Whether the core's own conversion, which matches fields by name, would drop a part of a value.
---@param old mw.Type
---@param new mw.Type
---@return boolean
local function loses_parts(old, new)
  if old.kind ~= new.kind then return new.kind == "list" or new.kind == "record" or new.kind == "vector" end
  if new.kind == "list" then return loses_parts(old.element, new.element) end
  if new.kind ~= "record" then return new.kind == "vector" and new.size < old.size end
  local types = {}
  for _, field in ipairs(new.fields) do
    types[field.name] = field.type
  end
  for _, field in ipairs(old.fields) do
    if not types[field.name] or loses_parts(field.type, types[field.name]) then return true end
  end
  return false
end

--- Whether a running table's rows must go through `adapt.row` to get the new fields.
---@param old mw.Field[] hidden ones too
---@param new mw.Field[]
---@param nodes table<string, mw.Lineage>
---@return boolean
function adapt.is_needed(old, new, nodes)
  local types = {}
  for _, field in ipairs(old) do
    types[field.name] = field.type
  end
  for _, field in ipairs(new) do
    local before = types[field.name]
    if before and before ~= field.type and (types[field.name .. HIDDEN_PARTS] or loses_parts(before, field.type)) then
      return true
    end
    for former in pairs(nodes[field.name].formerly) do
      if types[former] then return true end
    end
  end
  return false
end

--- Returns the earlier names of these fields. A table needs no hidden field for them, since their data has moved.
---@param fields mw.Field[]
---@param nodes table<string, mw.Lineage>
---@return table<string, true>
function adapt.superseded(fields, nodes)
  local names = {}
  for former in pairs(adapt.aliases(fields, nodes)) do
    names[former], names[former .. HIDDEN_PARTS] = true, true
  end
  return names
end

return adapt
