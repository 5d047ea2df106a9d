--- The mods that a node runs, and the swap that replaces some of them. Server and client swap alike.
local check = require "moonwire.schema.check"
local install = require "moonwire.schema.install"
local rows = require "moonwire.store.rows"
local sys = require "moonwire.sys"
local text = require "moonwire.text"

---@class mw.Generation one build of one mod, running or about to
---@field name string
---@field snapshot mw.Snapshot
---@field schema mw.Schema
---@field imported table<string, mw.Schema> those of its dependencies that `schema` was checked against
---@field slot integer its VM's, and the same for every generation of the mod
---@field uses string[] its dependencies, with the optional ones that are loaded
---@field number integer counts from 1
---@field layout mw.Layout
---@field ids mw.Ids? on a client, for a server's mod

local running = {
  list = {}, ---@type mw.Generation[] in load order
  by_name = {}, ---@type table<string, mw.Generation>
  by_slot = {}, ---@type table<integer, mw.Generation>
  side = "server", ---@type "server"|"client"
  tick_hz = 30,
  traced = {}, ---@type table<string, boolean> by mod
  seed = nil, ---@type integer? makes math.random repeatable
  me = nil, ---@type integer? on a client, its player's id
  incoming = {}, ---@type mw.Generation[] while their scripts start
  on_swap = nil, ---@type fun()? runs once new generations are in place
}

local slots, slot_count = {}, 0 ---@type table<string, integer>, integer

--- Most reloads change only scripts, and need no second reading of the schema.
---@param old mw.Generation?
---@param source string?
---@param imported table<string, mw.Schema>
---@return mw.Schema?
local function unchanged_schema(old, source, imported)
  if not old or old.snapshot.files["schema.mw"] ~= source then return nil end
  for _, side in ipairs { old.imported, imported } do
    for name in pairs(side) do
      if old.imported[name] ~= imported[name] then return nil end
    end
  end
  return old.schema
end

--- Checks a snapshot's schema, changing nothing.
---@param snapshot mw.Snapshot
---@param others table<string, mw.Generation> its dependencies are among them
---@return mw.Generation
function running.prepare(snapshot, others)
  local name, schemas = snapshot.name, {}
  for needed in pairs(snapshot.manifest.depends) do
    schemas[needed] = others[needed] and others[needed].schema
      or text.fail("%s needs %s, which is not running", name, needed)
  end
  for wanted in pairs(snapshot.manifest.optional) do
    schemas[wanted] = others[wanted] and others[wanted].schema
  end
  local old, source = running.by_name[name], snapshot.files["schema.mw"]
  local schema = unchanged_schema(old, source, schemas) or check(name, source or "", schemas)
  if not slots[name] then
    slot_count = slot_count + 1
    slots[name] = slot_count
  end
  local layout = { tables = {}, messages = {} }
  return {
    name = name,
    snapshot = snapshot,
    uses = text.sorted_keys(schemas),
    schema = schema,
    imported = schemas,
    slot = slots[name],
    number = old and old.number + 1 or 1,
    layout = layout,
  }
end

--- What an input or hold is about: its first field that holds an entity.
---@param message mw.Message
---@return string? name
---@return boolean? is_required
local function subject_of(message)
  for _, field in ipairs(message.fields.fields) do
    if field.type.kind == "entity" then return field.name, not field.type.optional end
  end
end

---@param mod mw.Generation one that is about to replace another, on a server
local function retire_holds(mod)
  local subjects = {}
  for name, message in pairs(mod.schema.messages) do
    if message.kind == "hold" then subjects[name] = subject_of(message) or false end
  end
  sys.call(mod.slot, "retire_holds", subjects)
end

--- What a mod's VM is told about itself.
---@param mod mw.Generation
---@param kept table?
---@return mw.Boot
local function describe(mod, kept)
  local scripts, tables, messages, depends = {}, {}, {}, {}
  for path, contents in pairs(mod.snapshot.files) do
    if path:find "%.lua$" and path ~= "mod.lua" and not path:find "^assets/" then scripts[path] = contents end
  end
  for name, declared in pairs(mod.schema.entities) do
    tables[name] = { id = mod.layout.tables[name].id, fields = { owner = "plain", parent = "plain", key = "plain" } }
    tables[name].version, tables[name].places = declared.version, {}
    for _, field in ipairs(declared.fields) do
      tables[name].fields[field.name] = field.viewer and "viewer" or "plain"
      tables[name].places[field.name] = mod.schema.places[field]
    end
  end
  for name, message in pairs(mod.schema.messages) do
    local info = { id = mod.layout.messages[name], name = name, kind = message.kind, by = message.by, fields = {} }
    for index, field in ipairs(message.fields.fields) do
      info.fields[index] = field.name
    end
    info.place, info.subject, info.needs_subject = message.place, subject_of(message)
    messages[name] = info
  end
  for _, name in ipairs(mod.uses) do
    depends[name] = slots[name]
  end
  local settings, setting_names = mod.layout.tables[install.SETTINGS], {}
  for index, field in ipairs(mod.schema.settings) do
    setting_names[index] = field.name
  end
  return {
    name = mod.name,
    slot = mod.slot,
    side = running.side,
    build = running.side == "server" and mod.snapshot.hash or mod.snapshot.client_hash,
    seed = running.seed and { running.seed, mod.slot << 32 | mod.number },
    me = running.me,
    scripts = scripts,
    tables = tables,
    settings = settings and settings.id,
    setting_names = setting_names,
    messages = messages,
    depends = depends,
    optional = mod.snapshot.manifest.optional,
    kept = kept,
    traced = running.traced[mod.name],
  }
end

---@param mods mw.Generation[]
---@return mw.Batch[] rows that may need migrating
local function lay_out(mods)
  local batches = running.side == "server" and {} or nil
  for _, mod in ipairs(mods) do
    local old = running.by_name[mod.name]
    if mod.snapshot.manifest.side ~= "client" then mod.layout = install.schema(mod, old and old.layout, batches) end
  end
  if not batches then return {} end
  rows.restore(batches)
  for _, mod in ipairs(mods) do
    install.ensure_settings(mod.layout)
  end
  return batches
end

---@param mod mw.Generation
local function adopt(mod)
  local old = running.by_name[mod.name]
  for _, id in pairs(old and old.layout.messages or {}) do
    sys.offer(id, false)
  end
  for name, id in pairs(mod.layout.messages) do
    local message = mod.schema.messages[name]
    local rate = message.rate or {}
    sys.offer(id, true, rate.per_s, rate.burst, message.unreliable)
  end
  local place = #running.list + 1
  for index, other in ipairs(running.list) do
    if other == old then place = index end
  end
  running.list[place], running.by_name[mod.name], running.by_slot[mod.slot] = mod, mod, mod
end

--- On a server: runs these mods' main client scripts as a joining player would, and undoes it.
---@param mods mw.Generation[] in load order, with their dependencies
---@return string? problem
function running.rehearse(mods)
  local opened = {}
  sys.begin()
  local ok, problem = pcall(function()
    for index, mod in ipairs(mods) do
      local boot = describe(mod)
      boot.side, boot.build, boot.rehearsal = "client", mod.snapshot.client_hash, true
      sys.open_vm(mod.slot)
      opened[index] = mod.slot
      sys.call(mod.slot, "boot", boot)
    end
  end)
  sys.finish(false)
  for _, slot in ipairs(opened) do
    sys.decide_vm(slot, false)
  end
  return not ok and problem or nil
end

--- Builds a VM for each mod and runs it, all in one transaction; then either all replace their
--- predecessors or none has ever been. The caller settles, once it has told its peers.
---@param mods mw.Generation[] in load order
---@param start fun(mod: mw.Generation) runs after a mod's main script, and may raise
---@param vet fun()? runs once the layouts are in place, before any script, and may raise
---@param dry_run boolean? undoes it even if all went well
---@return boolean ok
---@return string? problem
function running.swap(mods, start, vet, dry_run)
  local opened = {}
  sys.begin()
  local ok, problem = pcall(function()
    for _, mod in ipairs(running.side == "server" and mods or {}) do
      if running.by_name[mod.name] then retire_holds(mod) end
    end
    local batches = lay_out(mods)
    if vet then vet() end
    running.incoming = mods
    for index, mod in ipairs(mods) do
      local kept = running.by_name[mod.name] and sys.call(mod.slot, "kept")
      sys.open_vm(mod.slot)
      opened[index] = mod.slot
      sys.call(mod.slot, "boot", describe(mod, kept))
      rows.migrate(batches, mod.name)
      start(mod)
    end
  end)
  running.incoming = {}
  local keep = ok and not dry_run
  sys.finish(keep)
  for _, slot in ipairs(opened) do
    sys.decide_vm(slot, keep)
  end
  for _, mod in ipairs(keep and mods or {}) do
    adopt(mod)
  end
  if keep and running.on_swap then running.on_swap() end
  return ok, problem
end

--- Closes a mod's VM. Its slot, tables and message ids stay its own, in case it comes back.
---@param mod mw.Generation
function running.remove(mod)
  for _, id in pairs(mod.layout.messages) do
    sys.offer(id, false)
  end
  local rest = {}
  for _, other in ipairs(running.list) do
    if other ~= mod then rest[#rest + 1] = other end
  end
  running.list, running.by_name[mod.name], running.by_slot[mod.slot] = rest, nil, nil
  sys.close_vm(mod.slot)
end

--- The tables whose layout is not what it was.
---@param old {layout: mw.Layout}?
---@param new mw.Generation
---@return integer[] ids
function running.reshaped(old, new)
  local ids = {}
  for name, layout in pairs(new.layout.tables) do
    local before = old and old.layout.tables[name]
    if not before or before.type ~= layout.type then ids[#ids + 1] = layout.id end
  end
  return ids
end

--- Calls every mod's listeners for an event, in load order.
---@param event string
---@param ... any
function running.fire(event, ...)
  for _, mod in ipairs(running.list) do
    sys.call(mod.slot, "fire", event, ...)
  end
end

---@param name string
---@return mw.Generation
function running.find(name)
  return running.by_name[name]
    or text.fail('no mod "%s" is running; there are: %s', name, text.choices(running.by_name))
end

return running
