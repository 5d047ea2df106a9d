--- Calls that look at a node's state from outside, for the test harness.
local install = require "moonwire.node.mods.install"
local network = require "moonwire.sys.network"
local outbox = require "moonwire.node.outbox"
local plain = require "moonwire.sys.plain"
local roster = require "moonwire.sys.roster"
local running = require "moonwire.node.mods.running"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.shared.text"
local time = require "moonwire.sys.time"
local transaction = require "moonwire.sys.transaction"
local world = require "moonwire.sys.world"

local inspect = {}

--- Finds "name" in whichever running mod declares it, or "mod.name" in that mod.
---@param section "tables"|"messages"
---@param name string
---@return any declared
---@return mw.Generation mod
function inspect.find(section, name)
  local only, short = name:match "^(.*)%.(.*)$"
  local known = {}
  local found, owner
  local mods, seen = {}, {}
  for _, list in ipairs { running.incoming, running.list } do
    for _, mod in ipairs(list) do
      mods[#mods + 1], seen[mod.name] = not seen[mod.name] and mod or nil, true
    end
  end
  for _, mod in ipairs(mods) do
    for other in pairs(mod.layout[section]) do
      known[other] = true
    end
    local declared = (only or mod.name) == mod.name and mod.layout[section][short or name]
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
      running.side,
      section == "tables" and "entity type" or "message",
      name,
      text.hint(short or name, known)
    )
  end
  return found, owner
end

--- Runs a change as a transaction, and raises its error.
---@param fn function
---@param ... any
function inspect.change(fn, ...)
  transaction.begin()
  local ok, problem = pcall(fn, ...)
  transaction.finish(ok)
  if not ok then error(problem, 0) end
  transaction.settle()
end

---@param mod string
---@return table row that mod's settings
function inspect.settings(mod) return world.get(running.find(mod).layout.tables[install.SETTINGS].id, 0) end

local entries = {}
inspect.entries = entries

---@param type string
---@param key string|integer
function entries.entity(type, key) return world.get(inspect.find("tables", type).id, key) end

---@param type string
function entries.entities(type) return world.all(inspect.find("tables", type).id) end

---@param handle table
---@param field string
function entries.read(handle, field)
  if plain.type(handle) == "entity" then return handle[field] end
  local id, name, online, ping = roster.facts(handle)
  return ({ id = id, name = name, online = online, ping = ping })[field]
end

---@param handle table
---@param field string
---@param value any
function entries.write(handle, field, value)
  inspect.change(function() handle[field] = value end)
end

---@param handle table
function entries.despawn(handle) inspect.change(handle.despawn, handle) end

---@param id integer
function entries.player(id) return roster.player(id) end

--- Everything that arrives, once it is unsealed.
---@param bytes string
function entries.tapped(_, bytes) outbox.push { type = "traffic", text = bytes } end

entries.players, entries.now, entries.tap = roster.players, time.now, network.tap
entries.local_id, entries.sampled = sync.local_id, sync.sampled

return inspect
