--- Runs in a node's trusted VM, and adds the entries through which a trial looks at it.
local entries = require "moonwire.node"
local fs = require "moonwire.sys.fs"
local plain = require "moonwire.sys.plain"
local rooms = require "moonwire.sys.rooms"
local roster = require "moonwire.sys.roster"
local sync = require "moonwire.sys.sync"
local vms = require "moonwire.sys.vms"
local world = require "moonwire.sys.world"

local running = entries.node.running

--- A value as text. An entity is "#" and its id.
local function flatten(value)
  if plain.type(value) == "entity" then return value.exists and "#" .. value.id or "nil" end
  if plain.type(value) == "player" then return "@" .. roster.facts(value) end
  if type(value) ~= "table" then return tostring(value) end
  local parts = {}
  for key, part in pairs(plain.thaw(value)) do
    parts[#parts + 1] = flatten(key) .. "=" .. flatten(part)
  end
  table.sort(parts)
  return "{" .. table.concat(parts, ",") .. "}"
end

entries.flatten = flatten

local function each_table(visit)
  for _, mod in ipairs(running.list) do
    for name, layout in pairs(mod.layout.tables) do
      if not layout.hidden then visit(mod.name .. "." .. name, layout) end
    end
  end
end

--- For each id, what must never change about its entity.
function entries.identities()
  local found = {}
  each_table(function(name, layout)
    for _, entity in ipairs(name:find "%$" and {} or world.all(layout.id)) do
      local mark = name:find "^ledger" and entity.ticket or name == "arena.Shot" and entity.fired_at
      found[entity.id] = ("%s %s %s"):format(name, entity.key, mark)
    end
  end)
  return found
end

--- For each id, the fields that all who see the entity should have.
function entries.rows()
  local rows = {}
  each_table(function(name, layout)
    for _, entity in ipairs(world.all(layout.id)) do
      local row, values =
        { type = name, fields = {}, watchers = running.side == "server" and sync.watchers(entity) },
        world.fields(entity)
      for _, field in ipairs(layout.fields) do
        if not (field.server or field.viewer or field.hidden) then
          row.fields[field.name] = flatten(values[field.name])
        end
      end
      row.room = rooms.room_of(entity) and rooms.room_of(entity).id
      rows[entity.id] = row
    end
  end)
  return rows
end

function entries.evaluate(mod, code) return vms.call(running:find(mod).slot, "eval", code) end

--- On a client.
function entries.is_ready() return entries.node.role.parts.uplink:is_ready() end

function entries.builds()
  local builds = {}
  for _, mod in ipairs(running.list) do
    builds[mod.name] = mod.snapshot.manifest.side ~= "client" and mod.snapshot.client_hash or nil
  end
  return builds
end

function entries.pretend_free_bytes(bytes)
  function fs.free_bytes() return bytes end
end
