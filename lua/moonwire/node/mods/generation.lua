--- Questions about generations of a mod that need no other state.

local generation = {}

--- Lists the tables whose layout differs between two generations.
---@param old {layout: mw.Layout}?
---@param new mw.Generation
---@return integer[] ids
function generation.reshaped(old, new)
  local ids = {}
  for name, layout in pairs(new.layout.tables) do
    local before = old and old.layout.tables[name]
    if not before or before.type ~= layout.type then ids[#ids + 1] = layout.id end
  end
  return ids
end

--- Returns the name under which a fleet knows a mod's keys and topics. That is its first name, because other servers
--- may not have been given the rename yet.
---@param mod mw.Generation
---@return string
function generation.fleet_name(mod) return mod.snapshot.manifest.was[1] or mod.name end

--- Finds what an input or hold is about: its first field that holds an entity.
---@param message mw.Message
---@return string? name
---@return boolean? is_required
function generation.subject_of(message)
  for _, field in ipairs(message.fields.fields) do
    if field.type.kind == "entity" then return field.name, not field.type.optional end
  end
end

return generation
