--- Runs in a server's trusted VM after probe.lua, and adds the entries through which the simulation compares two hosts.
local db = require "moonwire.sys.db"
local entries = require "moonwire.node"
local overview = require "moonwire.node.server.overview"
local rooms = require "moonwire.sys.rooms"
local seats = require "moonwire.sys.seats"
local shipping = require "moonwire.sys.shipping"
local takeover = require "moonwire.node.server.standby.takeover"
local vms = require "moonwire.sys.vms"
local world = require "moonwire.sys.world"

local node = entries.node

--- These tables describe one server's own files.
local OWN_TABLES = { progress = true, runs = true }

function entries.standby_state() return (overview.standby(node.role.parts)) end

function entries.has_offer() return node.role.parts.migration.volunteers:list()[1] ~= nil end

--- A *state* has a key for each row, entity and mod's kept tables, and its contents as the value.
local function add_rows(state, skipped_slot)
  for _, found in ipairs(db.read "SELECT name FROM sqlite_schema WHERE type = 'table'") do
    for _, row in ipairs(OWN_TABLES[found[1]] and {} or db.read("SELECT * FROM " .. found[1])) do
      if row[1] ~= skipped_slot then state[("a row of %s, %s"):format(found[1], entries.flatten(row))] = "there" end
    end
  end
end

local function add_entities(state)
  for name, id in pairs(node.definitions.table_ids) do
    local is_defined, all = pcall(world.all, id) -- a new host does not define those of a mod that was unloaded
    for _, entity in ipairs(is_defined and all or {}) do
      state[("%s #%d"):format(name, entity.id)] =
        entries.flatten { entity.key, world.fields(entity), room = rooms.room_of(entity) }
    end
  end
end

--- Returns what a host holds, if it has sent the last record of a handover.
function entries.state_handed_over()
  if not node.role.parts.migration.succession.last_record then return nil end
  local state = {}
  add_rows(state)
  add_entities(state)
  for _, mod in ipairs(node.running.list) do
    vms.call(mod.slot, "export_state")
    state["the tables kept by " .. mod.name] = shipping.kept(mod.slot)
  end
  return state
end

local inherited

--- Returns what a new host held before any script ran, if it was handed the game.
function entries.state_inherited() return inherited end

local run = takeover.run
function takeover.run(server, copy, ...)
  inherited = copy.is_final and {} or nil
  if inherited then add_rows(inherited, copy.slot) end
  run(server, copy, ...)
  for _, mod in ipairs(inherited and node.running.list or {}) do
    inherited["the tables kept by " .. mod.name] = copy.parts["kept by " .. mod.name]
  end
end

--- A takeover calls this between loading the entities and starting the mods.
local unpack_focuses = seats.unpack_focuses
function seats.unpack_focuses(packed)
  if inherited then add_entities(inherited) end
  unpack_focuses(packed)
end
