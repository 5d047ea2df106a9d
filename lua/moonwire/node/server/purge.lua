--- `ctl purge`: erases saved data that no running schema declares.
local copy = require "moonwire.node.base.copy"
local db = require "moonwire.sys.db"
local pages = require "moonwire.node.store.pages"
local rooms = require "moonwire.sys.rooms"
local rows = require "moonwire.node.store.rows"
local text = require "moonwire.text"
local world = require "moonwire.sys.world"

--- Detaches entities whose parent is of a hidden type, or they would be erased with it.
---@param server mw.Server
local function detach_orphans(server)
  for _, mod in ipairs(server.running.list) do
    for type, layout in pairs(mod.layout.tables) do
      for _, entity in ipairs(type ~= rows.SETTINGS and world.all(layout.id) or {}) do
        if not entity.parent then rows.detach(entity) end
      end
    end
  end
end

--- Erases a mod's hidden fields, and the rows of its hidden types, inside the open transaction.
---@param server mw.Server
---@param mod mw.Generation
---@param erased string[] gains their names
---@return mw.Layout
local function erase_hidden(server, mod, erased)
  local layout = { tables = {}, messages = mod.layout.messages, schema = mod.schema, lineage = mod.layout.lineage }
  for _, name in ipairs(text.sorted_keys(mod.layout.tables)) do
    local old = mod.layout.tables[name]
    local new = copy(old)
    new.fields = {}
    for _, field in ipairs(old.fields) do
      if field.hidden then
        erased[#erased + 1] = ("%s.%s.%s"):format(mod.name, name:gsub("%$", ""), field.name)
      else
        table.insert(new.fields, field)
      end
    end
    if old.hidden then
      local visible = { id = old.id, fields = old.fields, saved = old.saved, version = old.version }
      server.definitions:reshape(mod.name, name, visible)
      local all = world.all(old.id)
      if all[1] and not old.saved and rows.OCCUPANTS[name] == nil then erased[#erased + 1] = mod.name .. "." .. name end
      for _, entity in ipairs(all) do
        rooms.evict(entity)
      end
      new.version = 1
    end
    layout.tables[name] = server.definitions:reshape(mod.name, name, new)
  end
  return layout
end

---@param server mw.Server
---@param name string? the mod
---@param erased string[] gains what was erased
local function erase_undeclared_rows(server, name, erased)
  for _, type in ipairs(pages.types "") do
    local owner, short = type:match "^(.*)%.(.*)$"
    local mod = server.running.by_name[owner]
    local declared = mod and (rows.types_of(mod.schema)[short] or {}).saved
    if not declared and (name == owner or (mod and not name)) then
      local count = db.write("DELETE FROM entities WHERE save = '' AND type = ?", type)
      if rows.OCCUPANTS[short] == nil then
        erased[#erased + 1] = ("%s (%d saved)"):format(type:gsub("%$", ""), count)
      end
    end
  end
end

--- Erases a mod's store and schedules.
---@param name string a mod that is not running
---@param erased string[]
local function erase_rest(name, erased)
  for _, part in ipairs { "store", "schedules" } do
    if db.write(("DELETE FROM %s WHERE save = '' AND mod = ?"):format(part), name) > 0 then
      erased[#erased + 1] = ("the %s of %s"):format(part, name)
    end
  end
end

--- Erases the hidden data of one running mod, or of all of them. For a mod that is not running, erases all its data.
---@param server mw.Server
---@param name string?
---@return string[] erased
return function(server, name)
  local erased, is_absent = {}, name and not server.running.by_name[name]
  server.saving:flush_world()
  server.relayout:run(function(layouts)
    detach_orphans(server)
    for _, mod in ipairs(server.running.list) do
      if (name or mod.name) == mod.name then layouts[mod] = erase_hidden(server, mod, erased) end
    end
    erase_undeclared_rows(server, name, erased)
    server.secrets:purge(name, erased)
    if name and is_absent then erase_rest(name, erased) end
  end)
  if is_absent and not erased[1] then text.fail('no mod "%s" is running or has saved data', name) end
  return erased
end
