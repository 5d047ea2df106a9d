--- `mw.migrate`: the steps that bring saved entities and settings to a newer version of the schema.
local budget = require "moonwire.sys.budget"
local callback = require "moonwire.sandbox.callback"
local entities = require "moonwire.sandbox.entities"
local mod = require "moonwire.sandbox.mod"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"
local world = require "moonwire.sys.world"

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

--- Returns the metamethods that let a step which was written before a rename go on using the name that it knew. A
--- table's own metatable may also have its entity's `id` and `key`.
---@param aliases table<string, string>
---@return function index
---@return function newindex
local function alias_methods(aliases)
  local function index(fields, name)
    if name == "id" or name == "key" then return getmetatable(fields)[name] end
    return rawget(fields, aliases[name])
  end
  return index, function(fields, name, value) rawset(fields, aliases[name] or name, value) end
end

--- Raises because the step to the newest version has no function. Earlier steps may be missing, but once a row has the
--- new version it would be too late to add this one.
---@param id integer
---@param to integer
local function refuse_missing_step(id, to)
  text.fail(
    "%s: the main script has no mw.migrate for version %d; if nothing needs converting, give an empty one:\n%s",
    mod.name,
    to,
    ("mw.migrate(%s, %d, function() end)"):format(id == mod.settings and "mw.settings" or "Type", to)
  )
end

---@param step function
---@param version integer
---@param old table
---@param new table
local function run_step(step, version, old, new)
  local result = callback.call_undeniable("a migration", step, old, new)
  if type(result) ~= "table" or result == new then return end
  text.fail("%s: the migration to version %d must assign to its second argument, not return a table", mod.name, version)
end

--- Migrates a page of rows. Each step gets a row as the previous step left it, and a copy to change.
---@param id integer the table
---@param to integer its version
---@param page string
---@param aliases table<string, string> each earlier name of a field, and the name that it has now
---@return string? problem
---@return integer? entity_id of the row that has it
---@return any key
---@return boolean? is_misfit the steps ran, and their result does not fit
function mod.entries.migrate(id, to, page, aliases)
  local steps = migrations[id] or {}
  local versions, index, newindex = text.sorted_keys(steps), alias_methods(aliases)
  local of_new = next(aliases) and { __index = index, __newindex = newindex } or nil
  local last_id, last_key, has_run

  local function run_steps(entity_id, key, from, fields, copy)
    last_id, last_key, has_run = entity_id, key, false
    if not steps[to] then refuse_missing_step(id, to) end
    for place = 1, #versions do
      local version = versions[place]
      if version > from then
        local old = setmetatable(fields, { __index = index, __newindex = newindex, id = entity_id, key = key })
        fields, copy = setmetatable(copy or mod.mw.copy(old), of_new), nil
        run_step(steps[version], version, old, fields)
      end
    end
    has_run = true
    return fields
  end

  local ok, problem, code = budget.try(world.migrate, id, page, run_steps)
  if ok then return nil end
  if code == "memory" or not last_id then error(problem, 0) end
  return problem, last_id, last_key, has_run
end
