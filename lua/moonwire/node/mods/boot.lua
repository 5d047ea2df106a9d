--- Describes a generation to its own VM, as the argument of that VM's `boot` entry.
local crypto = require "moonwire.crypto"
local generation = require "moonwire.node.mods.generation"
local rows = require "moonwire.node.store.rows"
local snapshot = require "moonwire.node.mods.snapshot"

--- Lua would seed `math.random` from the time and an address, which a player could find from a few of its numbers.
---@return integer[]
local function random_seed()
  local first, second = ("i8i8"):unpack(crypto.random())
  return { first, second }
end

---@param mod mw.Generation
---@return table<string, table> by entity type
local function describe_tables(mod)
  local tables = {}
  for name, declared in pairs(mod.schema.entities) do
    tables[name] = { id = mod.layout.tables[name].id, fields = { owner = "plain", parent = "plain", key = "plain" } }
    tables[name].version, tables[name].places = declared.version, {}
    for _, field in ipairs(declared.fields) do
      tables[name].fields[field.name] = field.viewer and "viewer" or "plain"
      tables[name].places[field.name] = mod.schema.places[field]
    end
  end
  return tables
end

---@param mod mw.Generation
---@return table<string, table> by name
local function describe_messages(mod)
  local messages = {}
  for name, message in pairs(mod.schema.messages) do
    local info = { id = mod.layout.messages[name], name = name, kind = message.kind, by = message.by, fields = {} }
    for index, field in ipairs(message.fields.fields) do
      info.fields[index] = field.name
    end
    info.place, info.subject, info.needs_subject = message.place, generation.subject_of(message)
    info.predicted = message.predicted
    messages[name] = info
  end
  return messages
end

---@param running mw.Running
---@param mod mw.Generation
---@return mw.Boot
return function(running, mod)
  local depends = {}
  for _, name in ipairs(mod.uses) do
    depends[name] = running:slot_of(name)
  end
  for _, name in ipairs(mod.later) do
    depends[name] = running:slot_of(name)
  end
  local settings, setting_names, secrets = mod.layout.tables[rows.SETTINGS], {}, {}
  for index, field in ipairs(mod.schema.settings) do
    setting_names[index], secrets[field.name] = field.name, field.secret and { name = field.name, was = field.was }
  end
  return {
    name = mod.name,
    slot = mod.slot,
    side = running.side,
    build = running.side == "server" and mod.snapshot.hash or mod.snapshot.client_hash,
    seed = running.seed and { running.seed, mod.slot << 32 | mod.number } or random_seed(),
    me = running.me,
    scripts = snapshot.scripts(mod.snapshot),
    tables = describe_tables(mod),
    settings = settings and settings.id,
    setting_names = setting_names,
    secrets = secrets,
    settings_version = mod.schema.settings_version,
    messages = describe_messages(mod),
    depends = depends,
    optional = mod.snapshot.manifest.optional,
    traced = running.traced[mod.name],
  }
end
