--- `ctl purge`: erases data that no running schema declares.
local db = require "moonwire.sys.db"
local install = require "moonwire.node.mods.install"
local relayout = require "moonwire.node.server.relayout"
local rows = require "moonwire.node.store.rows"
local running = require "moonwire.node.mods.running"
local saving = require "moonwire.node.server.saving"
local text = require "moonwire.shared.text"
local world = require "moonwire.sys.world"

--- A hidden parent must not take its children along.
local function detach_orphans()
  for _, mod in ipairs(running.list) do
    for type, layout in pairs(mod.layout.tables) do
      for _, entity in ipairs(type ~= install.SETTINGS and world.all(layout.id) or {}) do
        if not entity.parent then rows.detach(entity) end
      end
    end
  end
end

---@param name string? the mod
---@param erased string[] gains what was erased
local function erase_undeclared_rows(name, erased)
  for _, columns in ipairs(db.read "SELECT DISTINCT type FROM entities WHERE save = ''") do
    local owner, short = columns[1]:match "^(.*)%.(.*)$"
    local mod = running.by_name[owner]
    local declared = mod and (short == install.SETTINGS or (mod.schema.entities[short] or {}).saved)
    if not declared and (name == owner or (mod and not name)) then
      local count = db.write("DELETE FROM entities WHERE save = '' AND type = ?", columns[1])
      erased[#erased + 1] = ("%s (%d saved)"):format(columns[1]:gsub("%$", ""), count)
    end
  end
end

---@param name string a mod that is not running
---@param erased string[]
local function erase_rest(name, erased)
  for _, part in ipairs { "store", "schedules" } do
    if db.write(("DELETE FROM %s WHERE save = '' AND mod = ?"):format(part), name) > 0 then
      erased[#erased + 1] = ("the %s of %s"):format(part, name)
    end
  end
end

--- Erases what is hidden: of one mod, or of all that run. Of a mod that is not running, that is everything.
---@param name string?
---@return string[] erased
return function(name)
  local erased, is_absent = {}, name and not running.by_name[name]
  saving.require_commit()
  relayout(function(layouts)
    detach_orphans()
    for _, mod in ipairs(running.list) do
      if (name or mod.name) == mod.name then layouts[mod] = install.purge(mod, erased) end
    end
    erase_undeclared_rows(name, erased)
    if name and is_absent then erase_rest(name, erased) end
  end)
  if is_absent and not erased[1] then text.fail('no mod "%s" is running or has saved data', name) end
  return erased
end
