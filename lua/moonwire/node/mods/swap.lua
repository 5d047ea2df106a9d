--- Replaces running mods with new generations, all together or not at all. Servers and clients swap in the same way.
local boot = require "moonwire.node.mods.boot"
local check = require "moonwire.shared.schema.check"
local generation = require "moonwire.node.mods.generation"
local locale_files = require "moonwire.shared.locale.files"
local rows = require "moonwire.node.store.rows"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"
local vms = require "moonwire.sys.vms"
local world = require "moonwire.sys.world"

---@class mw.SwapSteps
---@field start fun(mod: mw.Generation) runs after a mod's main script, and may raise
---@field prepare fun()? runs before the transaction opens
---@field check fun(batches: mw.Batch[], is_final: boolean)? runs after the layouts, before any script; may raise
---@field dry_run boolean? undoes the swap even if all went well
---@field is_rollback boolean?
---@field inheritance mw.Inheritance? the old generations ran on another host

---@class mw.Inheritance what a standby has of its host's mods
---@field slot string of the database; it has all their entities
---@field mods table<string, {number: integer, kept: string}> by name: the last generation, and its encoded kept tables
---@field on_world fun() runs once the entities are in the world, before any script

---@class mw.Swap
---@field install mw.Install
---@field outbox mw.Outbox
---@field renames mw.Renames
---@field running mw.Running
---@field schedules mw.Schedules
---@field values mw.Values
---@field watcher mw.EntityWatcher
---@field is_tentative boolean scripts are starting only to see whether they can, and will start again
local Swap = {}
Swap.__index = Swap

---@param node mw.Node
---@return mw.Swap
function Swap.new(node)
  return setmetatable({
    install = node.install,
    outbox = node.outbox,
    renames = node.renames,
    running = node.running,
    schedules = node.schedules,
    values = node.values,
    watcher = node.watcher,
    is_tentative = false,
  }, Swap)
end

--- Returns the old schema if neither it nor its imports have changed, since most reloads change only scripts.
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

--- Makes a generation from a snapshot and checks its schema and locale files, without starting it.
---@param snapshot mw.Snapshot
---@param others table<string, mw.Generation> its dependencies are among them
---@param later string[]? its optional dependencies that load after it
---@return mw.Generation
function Swap:prepare(snapshot, others, later)
  local name, schemas = snapshot.name, {}
  for needed in pairs(snapshot.manifest.depends) do
    schemas[needed] = others[needed] and others[needed].schema
      or text.fail("%s needs %s, which is not running", name, needed)
  end
  for wanted in pairs(snapshot.manifest.optional) do
    schemas[wanted] = others[wanted] and others[wanted].schema
  end
  local old, source = self.running.by_name[name], snapshot.files["schema.mw"]
  local schema = unchanged_schema(old, source, schemas) or check(name, source or "", schemas)
  local layout = { tables = {}, messages = {} }
  return {
    name = name,
    snapshot = snapshot,
    uses = text.sorted_keys(schemas),
    later = later or {},
    schema = schema,
    locale = locale_files.read(snapshot, old),
    imported = schemas,
    slot = self.running:slot_of(name),
    number = old and old.number + 1 or 1,
    layout = layout,
  }
end

---@param self mw.Swap
---@param mod mw.Generation
---@return table<string, string|false>? subjects on a server: the name of each hold's entity field
local function hold_subjects(self, mod)
  if self.running.side ~= "server" then return nil end
  local subjects = {}
  for name, message in pairs(mod.schema.messages) do
    if message.kind == "hold" then subjects[name] = generation.subject_of(message) or false end
  end
  return subjects
end

--- Installs the new generations' schemas, and on a server restores their saved rows.
---@param self mw.Swap
---@param mods mw.Generation[]
---@param slot string? where an earlier host's entities are, in place of the saved rows
---@return mw.Batch[] rows that may need migrating
local function lay_out(self, mods, slot)
  local batches = self.running.side == "server" and {} or nil
  if batches then self.renames:adopt_mods(mods, self.running.by_name) end
  for _, mod in ipairs(mods) do
    local old = self.running.by_name[mod.name]
    if batches and not old then
      if not slot then self.schedules:drop_transient(mod.name) end
      self.values:measure(mod.name)
    end
    if batches and old and old.schema == mod.schema and not slot then
      mod.layout = old.layout
    elseif mod.snapshot.manifest.side ~= "client" then
      mod.layout = self.install:schema(mod, old and old.layout, batches, slot, slot ~= nil)
    end
  end
  if not batches then return {} end
  rows.restore(batches)
  for _, mod in ipairs(mods) do
    self.install:ensure_settings(mod.layout)
  end
  return batches
end

--- On a server: runs these mods' main client scripts as a joining player would, and then undoes all that they did.
---@param mods mw.Generation[] in load order, with their dependencies
---@return string? problem
---@return table<string, string[]> warnings by mod
function Swap:preflight(mods)
  local opened, warnings = {}, {}
  transaction.begin()
  self.running.incoming = mods
  local ok, problem = pcall(function()
    for index, mod in ipairs(mods) do
      local info = boot(self.running, mod)
      info.side, info.build, info.is_preflight = "client", mod.snapshot.client_hash, true
      vms.open(mod.slot)
      opened[index] = mod.slot
      vms.call(mod.slot, "boot", info)
      warnings[mod.name] = vms.call(mod.slot, "unpredicted")
    end
  end)
  self.running.incoming = {}
  transaction.finish(false)
  for _, slot in ipairs(opened) do
    vms.decide(slot, false)
  end
  return not ok and problem or nil, warnings
end

--- Starts the new generations in one transaction.
---@param self mw.Swap
---@param mods mw.Generation[]
---@param steps mw.SwapSteps
---@param is_final boolean if not, the transaction is undone even if all goes well
---@return boolean ok
---@return string? problem without secrets, since a failed start or a fleet passes it on to the program
local function attempt(self, mods, steps, is_final)
  local opened, batches, was_spare = {}, {}, {}
  if steps.prepare then steps.prepare() end
  self.is_tentative = not is_final and not steps.dry_run
  transaction.begin()
  local ok, problem = pcall(function()
    batches = steps.inheritance and {} or lay_out(self, mods)
    if steps.check then steps.check(batches, is_final) end
    self.running.incoming = mods
    for index, mod in ipairs(mods) do
      local info = boot(self.running, mod)
      info.inherits, info.is_rollback = self.running.by_name[mod.name] ~= nil, steps.is_rollback
      if info.inherits then vms.call(mod.slot, "export_state") end
      if steps.inheritance then
        info.inherits, info.foreign_state = true, steps.inheritance.mods[mod.name].kept
      end
      was_spare[mod.slot] = vms.open(mod.slot, true)
      opened[index] = mod.slot
      vms.call(mod.slot, "boot", info)
      rows.migrate(batches, mod.name)
      steps.start(mod)
    end
  end)
  self.running.incoming, self.is_tentative = {}, false
  transaction.finish(ok and is_final)
  if batches[1] then world.release_journal() end
  for _, slot in ipairs(opened) do
    vms.decide(slot, ok and is_final, was_spare[slot]) -- after a head start, that tidies up too
  end
  return ok, self.outbox:redact(problem)
end

--- Puts an earlier host's entities into the world. That is committed before any script runs, so that as at a reload no
--- `spawn` listener hears of them.
---@param self mw.Swap
---@param mods mw.Generation[]
---@param inheritance mw.Inheritance
local function inherit_world(self, mods, inheritance)
  transaction.begin()
  local ok, problem = pcall(lay_out, self, mods, inheritance.slot)
  transaction.finish(ok)
  world.release_journal()
  if not ok then error(problem, 0) end
  for _, mod in ipairs(mods) do
    mod.number = inheritance.mods[mod.name].number + 1
  end
  inheritance.on_world()
end

--- Builds a VM for each mod and runs it, all in one transaction. Either all replace their predecessors, or nothing
--- changes. The caller must call `transaction.settle` afterwards, once it has told its peers.
---
--- Closing the predecessors' tasks cannot be undone, yet must come before the new generations start. So if there are
--- any to close, the whole swap is first tried and undone.
---@param mods mw.Generation[] in load order
---@param steps mw.SwapSteps
---@return boolean ok
---@return string? problem
function Swap:run(mods, steps)
  if steps.inheritance then inherit_world(self, mods, steps.inheritance) end
  local unfinished = {}
  for _, mod in ipairs(mods) do
    local must_wind_down
    if self.running.by_name[mod.name] then
      mod.ended_tasks, must_wind_down = vms.call(mod.slot, "unfinished", hold_subjects(self, mod))
    end
    if must_wind_down and not steps.dry_run then unfinished[#unfinished + 1] = mod end
  end
  if unfinished[1] then
    local ok, problem = attempt(self, mods, steps, false)
    if not ok then return false, problem end
  end
  for _, mod in ipairs(unfinished) do
    vms.call(mod.slot, "wind_down", hold_subjects(self, mod))
  end
  local ok, problem = attempt(self, mods, steps, not steps.dry_run)
  if not ok and unfinished[1] then
    problem = problem .. "\nThat came only after the old version's tasks with <close> variables had been ended"
  end
  if not ok or steps.dry_run then return ok, problem end
  for _, mod in ipairs(mods) do
    self.running:adopt(mod)
  end
  self.watcher:follow_swap()
  return true
end

return Swap
