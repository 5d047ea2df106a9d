--- Lists the fields that a game can read of an entity: those of its schema, and those that every entity has.

---@param declared {fields: mw.Field[]}
---@return mw.Field[]
return function(declared)
  local fields = { table.unpack(declared.fields) }
  table.insert(fields, { name = "owner", type = { kind = "player" } })
  table.insert(fields, { name = "parent", type = { kind = "entity" } })
  return fields
end
