--- What a mod keeps beyond the process: its store, its migrations and named saves. And the pace of game time.
local callback = require "moonwire.sandbox.callback"
local entities = require "moonwire.sandbox.entities"
local mod = require "moonwire.sandbox.mod"
local sys_plain = require "moonwire.sys.plain"
local text = require "moonwire.shared.text"
local transaction = require "moonwire.sys.transaction"

local MAX_KEY_BYTES, MAX_VALUE_BYTES, MAX_SPEED = 256, 1024 * 1024, 100

local store = {}
mod.mw.store = store

---@param key any
---@return string
local function encode_key(key)
  local plain = type(key) == "number" and math.tointeger(key) or type(key) == "string" and #key <= MAX_KEY_BYTES and key
  return sys_plain.encode(
    "key",
    plain or text.fail("a store's key is an integer, or a string of at most %d bytes", MAX_KEY_BYTES)
  )
end

function store.get(key)
  local data = mod.node("store", "get", encode_key(key))
  if data then return (sys_plain.decode(data)) end
  return nil
end

function store.set(key, value)
  local encoded_key = encode_key(key)
  local data = value ~= nil and sys_plain.encode(tostring(key), value) or nil
  if data and #data > MAX_VALUE_BYTES then
    text.fail("%s: too large; a stored value has at most %d bytes", key, MAX_VALUE_BYTES)
  end
  mod.node("store", "set", encoded_key, data)
end

function store.delete(key) store.set(key, nil) end

--- Integers come before strings.
local function key_order(a, b)
  if type(a) ~= type(b) then return type(a) == "number" end
  return a < b
end

function store.each(prefix)
  if prefix ~= nil then mod.expect(prefix, "string", "mw.store.each's prefix") end
  local keys, index = {}, 0
  for _, columns in ipairs(mod.node("store", "keys") or {}) do
    local key = sys_plain.decode(columns[1])
    if not prefix or (type(key) == "string" and key:sub(1, #prefix) == prefix) then keys[#keys + 1] = key end
  end
  table.sort(keys, key_order)
  return function()
    while index < #keys do
      index = index + 1
      local value = store.get(keys[index])
      if value ~= nil then return keys[index], value end
    end
  end
end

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

--- Each step gets the row as the last one left it, and a copy to change. Only the last step must have a function.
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

--- Both happen after the commit, so they return a denial now if the name will not do.
for _, verb in ipairs { "save", "restore" } do
  mod.server[verb] = function(name)
    if name ~= nil or verb == "restore" then mod.expect(name, "string", "a save's name") end
    local problem = name and mod.node("save_problem", verb, name)
    if problem then return callback.deny("save", problem) end
    transaction.defer(function() mod.node(verb, name) end, "mw." .. verb, true)
  end
end

function mod.server.saves() return mod.node "saves" end

--- Without an argument, each only says how things are.
function mod.mw.pause(paused)
  if paused == nil then return (select(2, mod.node "pace")) end
  mod.expect(paused, "boolean", "mw.pause's argument")
  if mod.side == "client" then error("only the server pauses the game", 0) end
  transaction.defer(function() mod.node("pause", paused) end)
end

function mod.mw.speed(speed)
  if speed == nil then return (mod.node "pace") end
  mod.expect(speed, "number", "mw.speed's argument")
  if mod.side == "client" then error("only the server sets the speed", 0) end
  if not (speed > 0 and speed <= MAX_SPEED) then text.fail("the speed must be above 0 and at most %d", MAX_SPEED) end
  transaction.defer(function() mod.node("set_speed", speed) end)
end
