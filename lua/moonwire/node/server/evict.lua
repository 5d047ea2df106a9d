--- Takes entities out of the world, and leaves their saved rows on disk.
local rooms = require "moonwire.sys.rooms"
local rows = require "moonwire.node.store.rows"
local world = require "moonwire.sys.world"

--- Detaches the entities that stay from their parents in these tables, or they would be despawned with them.
---@param running mw.Running
---@param tables table<string, mw.TableLayout>
local function orphan_children(running, tables)
  local is_leaving = {}
  for _, layout in pairs(tables) do
    for _, entity in ipairs(world.all(layout.id)) do
      is_leaving[entity] = true
    end
  end
  for _, mod in ipairs(running.list) do
    for name, layout in pairs(mod.layout.tables) do
      for _, entity in ipairs(name ~= rows.SETTINGS and tables[name] ~= layout and world.all(layout.id) or {}) do
        if is_leaving[entity.parent] then rows.detach(entity) end
      end
    end
  end
end

--- Empties some of a running mod's tables, inside the open transaction.
---@param definitions mw.Definitions
---@param running mw.Running
---@param mod string
---@param tables table<string, mw.TableLayout> by entity type
---@return table<string, mw.TableLayout> layouts those that the tables have now, which are neither saved nor hidden
return function(definitions, running, mod, tables)
  local layouts = {}
  for name, old in pairs(tables) do
    layouts[name] = definitions:reshape(mod, name, { id = old.id, fields = old.fields, version = old.version })
  end
  orphan_children(running, tables)
  for _, layout in pairs(tables) do
    for _, entity in ipairs(world.all(layout.id)) do
      rooms.evict(entity)
    end
  end
  return layouts
end
