--- `mw.migrate`: the steps that bring saved entities and settings to a newer version of the schema.
local callback = require "moonwire.sandbox.callback"
local entities = require "moonwire.sandbox.entities"
local mod = require "moonwire.sandbox.mod"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

local migrations = {} ---@type table<integer, table<integer, function>> by entity type and version

function mod.server.migrate(of, version, fn)
  local is_settings = of == mod.mw.settings and mod.settings
  local info = is_settings and { name = "the settings", id = mod.settings } or entities.info_of(of)
  local own = is_settings and { version = mod.settings_version }
    or mod.tables[info.name]
    or text.fail("only the mod that declares %s can migrate it", info.name)
  mod.expect(fn, "function", "mw.migrate's function")
  if math.type(version) ~= "integer" or version < 2 or version > own.version then
    text.fail(
      "there is no step to version %s: the schema has %s at version(%d), and the first is 1",
      version,
      info.name,
      own.version
    )
  end
  migrations[info.id] = migrations[info.id] or {}
  if migrations[info.id][version] then text.fail("%s already has a migration to version %d", info.name, version) end
  transaction.assign(migrations[info.id], version, fn)
end

--- Lets a step that was written before a rename go on using the name that it knew.
---@param fields table
---@param aliases table<string, string>
---@param more table what else can be read
---@return table fields
local function with_aliases(fields, aliases, more)
  return setmetatable(fields, {
    __index = function(_, name) return more[name] or rawget(fields, aliases[name]) end,
    __newindex = function(_, name, value) rawset(fields, aliases[name] or name, value) end,
  })
end

--- Migrates one row. Each step gets the row as the previous step left it, and a copy to change. The step to the newest
--- version must have a function; earlier steps may be missing.
---@param id integer
---@param from integer
---@param to integer
---@param entity table
---@param fields table
---@param aliases table<string, string> each earlier name of a field, and the name that it has now
---@return table fields
function mod.entries.migrate(id, from, to, entity, fields, aliases)
  local steps = migrations[id] or {}
  if not steps[to] then -- once a row has the new version it is too late to add the step
    text.fail(
      "%s: the main script has no mw.migrate for version %d; if nothing needs converting, give an empty one:\n%s",
      mod.name,
      to,
      ("mw.migrate(%s, %d, function() end)"):format(id == mod.settings and "mw.settings" or "Type", to)
    )
  end
  for _, version in ipairs(text.sorted_keys(steps)) do
    if version > from and version <= to then
      local old = with_aliases(fields, aliases, { id = entity.id, key = entity.key })
      fields = with_aliases(mod.mw.copy(old), aliases, {})
      local result = callback.call_undeniable("a migration", steps[version], old, fields)
      if type(result) == "table" and result ~= fields then
        text.fail(
          "%s: the migration to version %d must assign to its second argument, not return a table",
          mod.name,
          version
        )
      end
    end
  end
  return fields
end
