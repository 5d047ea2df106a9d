--- The mods that a node runs now. swap.lua replaces them.
local catalog = require "moonwire.sys.catalog"
local options = require "moonwire.shared.options"
local rows = require "moonwire.node.store.rows"
local generation = require "moonwire.node.mods.generation"
local text = require "moonwire.text"
local vms = require "moonwire.sys.vms"
local world = require "moonwire.sys.world"

---@class mw.Generation one build of one mod, running or about to
---@field name string
---@field snapshot mw.Snapshot
---@field schema mw.Schema
---@field locale mw.Locale
---@field imported table<string, mw.Schema> those of its dependencies that `schema` was checked against
---@field slot integer of its VM; every generation of a mod has the same one
---@field uses string[] its dependencies, with the optional ones that are loaded
---@field later string[] the optional ones that load after it instead, because they need it in turn
---@field number integer counts from 1
---@field layout mw.Layout
---@field ended_tasks {place: string, count: integer}[]? those of its predecessor that were still waiting
---@field ids mw.Ids? on a client, for a server's mod

---@class mw.Running
---@field list mw.Generation[] in load order
---@field by_name table<string, mw.Generation>
---@field by_slot table<integer, mw.Generation>
---@field incoming mw.Generation[] the new generations of a swap, while their scripts start
---@field side "server"|"client"
---@field tick_hz integer
---@field traced table<string, boolean> by mod
---@field seed integer? makes math.random repeatable
---@field me integer? on a client, its player's id
---@field slots table<string, integer> by mod
---@field slot_count integer
local Running = {}
Running.__index = Running

---@return mw.Running
function Running.new()
  return setmetatable({
    list = {},
    by_name = {},
    by_slot = {},
    incoming = {},
    side = "server",
    tick_hz = options.server.tick.default,
    traced = {},
    slots = {},
    slot_count = 0,
  }, Running)
end

--- Returns the slot of a mod's VM, giving it one if it is new.
---@param name string
---@return integer
function Running:slot_of(name)
  if not self.slots[name] then
    self.slot_count = self.slot_count + 1
    self.slots[name] = self.slot_count
  end
  return self.slots[name]
end

--- Takes the slots that the game's last host gave its mods, before any is given here.
---@param slots table<string, integer>
function Running:inherit_slots(slots)
  self.slots = slots
  for _, slot in pairs(slots) do
    self.slot_count = math.max(self.slot_count, slot)
  end
end

--- Puts a generation in its predecessor's place, or at the end of the list, and lets the core accept its messages.
---@param mod mw.Generation
function Running:adopt(mod)
  local old = self.by_name[mod.name]
  for _, id in pairs(old and old.layout.messages or {}) do
    catalog.offer(id, false)
  end
  for name, id in pairs(mod.layout.messages) do
    local message = mod.schema.messages[name]
    local rate = message.rate or {}
    local subject, by = generation.subject_of(message), message.by
    local guards_subject = subject and by and by.name ~= "role" and by.args[1] == subject
    catalog.offer(id, true, rate.per_s, rate.burst, message.unreliable, message.predicted, guards_subject)
  end
  local place = #self.list + 1
  for index, other in ipairs(self.list) do
    if other == old then place = index end
  end
  self.list[place], self.by_name[mod.name], self.by_slot[mod.slot] = mod, mod, mod
end

--- Closes a mod's VM. Its slot, tables and message ids stay reserved, in case it is loaded again.
---@param mod mw.Generation
function Running:remove(mod)
  for _, id in pairs(mod.layout.messages) do
    catalog.offer(id, false)
  end
  local rest = {}
  for _, other in ipairs(self.list) do
    if other ~= mod then rest[#rest + 1] = other end
  end
  self.list, self.by_name[mod.name], self.by_slot[mod.slot] = rest, nil, nil
  vms.close(mod.slot)
end

--- A command that names no mod means all that run.
---@param names string[]
---@return string[]
function Running:named_or_all(names) return names[1] and names or text.sorted_keys(self.by_name) end

--- Calls every mod's listeners for an event, in load order.
---@param event string
---@param ... any
function Running:fire(event, ...)
  for _, mod in ipairs(self.list) do
    vms.call(mod.slot, "fire", event, ...)
  end
end

--- Fires a mod's own event, and tells that mod of each mod in which a listener fails.
---@param sender string
---@param name string
---@param ... any
function Running:emit(sender, name, ...)
  for _, mod in ipairs(self.list) do
    local has_failed = vms.call(mod.slot, "fire", sender .. "." .. name, ...)
    if has_failed and self.by_name[sender] then
      vms.call(self.by_name[sender].slot, "fire", "listener_failed", mod.name, name, ...)
    end
  end
end

--- Lists the mods that have a VM now, by name. Unlike the load order, that order does not depend on which of them were
--- loaded live. During a swap, it includes the new mods whose scripts have started.
---@return string[] names
---@return integer[] slots
function Running:open_mods()
  local names, slots = {}, {}
  for _, name in ipairs(text.sorted_keys(self.slots)) do
    if vms.memory(self.slots[name]) > 0 then
      names[#names + 1], slots[#slots + 1] = name, self.slots[name]
    end
  end
  return names, slots
end

--- Tells every mod that it is ending for good.
function Running:stop_all()
  for _, mod in ipairs(self.list) do
    vms.call(mod.slot, "stop")
  end
end

--- Returns the generation of a mod whose scripts are starting, or else the one that runs.
---@param name string
---@return mw.Generation
function Running:newest(name)
  for _, mod in ipairs(self.incoming) do
    if mod.name == name then return mod end
  end
  return self.by_name[name]
end

--- Returns the snapshot that one of a mod's VMs was started from. During a swap the mod has two.
---@param name string
---@param build string the hash of the whole mod, or of its client half
---@return mw.Snapshot
function Running:snapshot_of(name, build)
  local newest = self:newest(name).snapshot
  return (newest.hash == build or newest.client_hash == build) and newest or self.by_name[name].snapshot
end

--- Returns a running mod, or raises.
---@param name string
---@return mw.Generation
function Running:find(name)
  return self.by_name[name] or text.fail('no mod "%s" is running; there are: %s', name, text.choices(self.by_name))
end

---@param self mw.Running
---@return mw.Generation[] mods the incoming generations, and the running ones that those do not replace
local function newest_of_each(self)
  local mods, seen = {}, {}
  for _, list in ipairs { self.incoming, self.list } do
    for _, mod in ipairs(list) do
      if not seen[mod.name] then mods[#mods + 1] = mod end
      seen[mod.name] = true
    end
  end
  return mods
end

--- Finds the declaration of "name" in whichever mod has it, or of "mod.name" in that mod. Raises unless there is
--- exactly one.
---@param section "tables"|"messages"
---@param name string
---@return any declared
---@return mw.Generation mod
function Running:declaration(section, name)
  local only, short = name:match "^(.*)%.(.*)$"
  local known = {}
  local found, owner
  for _, mod in ipairs(newest_of_each(self)) do
    for other in pairs(mod.layout[section]) do
      known[other] = not other:find "^%$" or nil -- the built-in tables are no types
    end
    local declared = (only or mod.name) == mod.name and known[short or name] and mod.layout[section][short or name]
    if declared and found then
      text.fail('both %s and %s declare "%s"; write "%s.%s"', owner.name, mod.name, name, mod.name, name)
    end
    if declared then
      found, owner = declared, mod
    end
  end
  if not found then
    text.fail(
      'no mod running on this %s declares the %s "%s"%s',
      self.side,
      section == "tables" and "entity type" or "message",
      name,
      text.hint(short or name, known)
    )
  end
  return found, owner
end
---@param mod string
---@return table row the entity that holds that mod's settings
function Running:settings(mod) return world.get(self:find(mod).layout.tables[rows.SETTINGS].id, 0) end

return Running
