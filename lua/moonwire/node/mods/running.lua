--- The mods that a node runs, and the swap that replaces some of them. Server and client swap alike.
local catalog = require "moonwire.sys.catalog"
local check = require "moonwire.shared.schema.check"
local install = require "moonwire.node.mods.install"
local renames = require "moonwire.node.store.renames"
local rows = require "moonwire.node.store.rows"
local schedules = require "moonwire.node.store.schedules"
local text = require "moonwire.shared.text"
local transaction = require "moonwire.sys.transaction"
local values = require "moonwire.node.store.values"
local vms = require "moonwire.sys.vms"

---@class mw.Generation one build of one mod, running or about to
---@field name string
---@field snapshot mw.Snapshot
---@field schema mw.Schema
---@field imported table<string, mw.Schema> those of its dependencies that `schema` was checked against
---@field slot integer its VM's, and the same for every generation of the mod
---@field uses string[] its dependencies, with the optional ones that are loaded
---@field number integer counts from 1
---@field layout mw.Layout
---@field ended_tasks {place: string, count: integer}[]? those of its predecessor that were still waiting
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
  is_tentative = false, -- they start only to see whether they can, and will start again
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

---@param mod mw.Generation
---@return table<string, string|false>? holds on a server: the name of each one's entity field
local function subjects_of(mod)
  if running.side ~= "server" then return nil end
  local subjects = {}
  for name, message in pairs(mod.schema.messages) do
    if message.kind == "hold" then subjects[name] = subject_of(message) or false end
  end
  return subjects
end

--- What a mod's VM is told about itself.
---@param mod mw.Generation
---@return mw.Boot
local function describe(mod)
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
    settings_version = mod.schema.settings_version,
    messages = messages,
    depends = depends,
    optional = mod.snapshot.manifest.optional,
    traced = running.traced[mod.name],
  }
end

---@param mods mw.Generation[]
---@return mw.Batch[] rows that may need migrating
local function lay_out(mods)
  local batches, present = running.side == "server" and {} or nil, {}
  for _, list in ipairs { running.list, mods } do
    for _, mod in ipairs(list) do
      present[mod.name] = mod
    end
  end
  for _, mod in ipairs(mods) do
    local old = running.by_name[mod.name]
    if batches then renames.adopt_mod(mod, install.types_of(mod.schema), present, old ~= nil) end
    if batches and not old then
      schedules.drop_transient(mod.name)
      values.measure(mod.name)
    end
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
    catalog.offer(id, false)
  end
  for name, id in pairs(mod.layout.messages) do
    local message = mod.schema.messages[name]
    local rate = message.rate or {}
    catalog.offer(id, true, rate.per_s, rate.burst, message.unreliable)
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
  transaction.begin()
  local ok, problem = pcall(function()
    for index, mod in ipairs(mods) do
      local boot = describe(mod)
      boot.side, boot.build, boot.rehearsal = "client", mod.snapshot.client_hash, true
      vms.open(mod.slot)
      opened[index] = mod.slot
      vms.call(mod.slot, "boot", boot)
    end
  end)
  transaction.finish(false)
  for _, slot in ipairs(opened) do
    vms.decide(slot, false)
  end
  return not ok and problem or nil
end

---@class mw.Swap
---@field start fun(mod: mw.Generation) runs after a mod's main script, and may raise
---@field prepare fun()? runs before the transaction opens
---@field vet fun(batches: mw.Batch[], is_final: boolean)? runs after the layouts, before any script; may raise
---@field dry_run boolean? undoes it even if all went well
---@field is_rollback boolean?

---@param mods mw.Generation[]
---@param how mw.Swap
---@param is_final boolean or else it is undone even if all goes well
---@return boolean ok
---@return string? problem
local function attempt(mods, how, is_final)
  local opened = {}
  if how.prepare then how.prepare() end
  running.is_tentative = not is_final and not how.dry_run
  transaction.begin()
  local ok, problem = pcall(function()
    local batches = lay_out(mods)
    if how.vet then how.vet(batches, is_final) end
    running.incoming = mods
    for index, mod in ipairs(mods) do
      local boot = describe(mod)
      boot.inherits, boot.is_rollback = running.by_name[mod.name] ~= nil, how.is_rollback
      if boot.inherits then vms.call(mod.slot, "bequeath") end
      vms.open(mod.slot)
      opened[index] = mod.slot
      vms.call(mod.slot, "boot", boot)
      rows.migrate(batches, mod.name)
      how.start(mod)
    end
  end)
  running.incoming, running.is_tentative = {}, false
  transaction.finish(ok and is_final)
  for _, slot in ipairs(opened) do
    vms.decide(slot, ok and is_final)
  end
  return ok, problem
end

--- Builds a VM for each mod and runs it, all in one transaction; then either all replace their
--- predecessors or none has ever been. The caller settles, once it has told its peers.
---
--- Winding the predecessors down cannot be undone, and the new generations must find it done. So if there is anything
--- to wind down, a trial comes first.
---@param mods mw.Generation[] in load order
---@param how mw.Swap
---@return boolean ok
---@return string? problem
function running.swap(mods, how)
  local unfinished = {}
  for _, mod in ipairs(mods) do
    local must_wind_down
    if running.by_name[mod.name] then
      mod.ended_tasks, must_wind_down = vms.call(mod.slot, "unfinished", subjects_of(mod))
    end
    if must_wind_down and not how.dry_run then unfinished[#unfinished + 1] = mod end
  end
  if unfinished[1] then
    local ok, problem = attempt(mods, how, false)
    if not ok then return false, problem end
  end
  for _, mod in ipairs(unfinished) do
    vms.call(mod.slot, "wind_down", subjects_of(mod))
  end
  local ok, problem = attempt(mods, how, not how.dry_run)
  if not ok and unfinished[1] then
    problem = problem .. "\nThat came only after the old version's tasks with <close> variables had been ended"
  end
  if not ok or how.dry_run then return ok, problem end
  for _, mod in ipairs(mods) do
    adopt(mod)
  end
  if running.on_swap then running.on_swap() end
  return true
end

--- Closes a mod's VM. Its slot, tables and message ids stay its own, in case it comes back.
---@param mod mw.Generation
function running.remove(mod)
  for _, id in pairs(mod.layout.messages) do
    catalog.offer(id, false)
  end
  local rest = {}
  for _, other in ipairs(running.list) do
    if other ~= mod then rest[#rest + 1] = other end
  end
  running.list, running.by_name[mod.name], running.by_slot[mod.slot] = rest, nil, nil
  vms.close(mod.slot)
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
    vms.call(mod.slot, "fire", event, ...)
  end
end

--- Tells every mod that it is ending for good.
function running.stop_all()
  for _, mod in ipairs(running.list) do
    vms.call(mod.slot, "stop")
  end
end

--- The generation of a mod whose scripts are starting, or else the one that runs.
---@param name string
---@return mw.Generation
function running.newest(name)
  for _, mod in ipairs(running.incoming) do
    if mod.name == name then return mod end
  end
  return running.by_name[name]
end

--- The name under which a mod's keys and topics are known in a fleet: its first, which others may still use.
---@param mod mw.Generation
---@return string
function running.fleet_name(mod) return mod.snapshot.manifest.was[1] or mod.name end

---@param name string
---@return mw.Generation
function running.find(name)
  return running.by_name[name]
    or text.fail('no mod "%s" is running; there are: %s', name, text.choices(running.by_name))
end

return running
