--- Entries that read and change a node's state from outside, for the test harness.
local atomically = require "moonwire.node.base.atomically"
local network = require "moonwire.sys.network"
local plain = require "moonwire.sys.plain"
local queries = require "moonwire.sandbox.queries"
local rooms = require "moonwire.sys.rooms"
local roster = require "moonwire.sys.roster"
local sync = require "moonwire.sys.sync"
local time = require "moonwire.sys.time"
local world = require "moonwire.sys.world"

---@param node mw.Node
---@param entries mw.Entries gains them
return function(node, entries)
  ---@param type string
  ---@param key string|integer
  function entries.entity(type, key) return world.get(node.running:declaration("tables", type).id, key) end

  --- Runs one of an entity type's queries. `mw.none` cannot be copied between VMs, so a filter has a stand-in for it.
  ---@param name string
  ---@param type_name string
  ---@param ... any
  function entries.query(name, type_name, ...)
    for _, argument in pairs { ... } do
      for field, wanted in pairs(type(argument) == "table" and argument or {}) do
        if type(wanted) == "table" and wanted["$none"] then argument[field] = queries.NONE end
      end
    end
    return queries[name]({ name = type_name, id = node.running:declaration("tables", type_name).id }, ...)
  end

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
    atomically(function() handle[field] = value end)
  end

  ---@param handle table
  function entries.despawn(handle) atomically(handle.despawn, handle) end

  ---@param subject any an entity or a player
  ---@param room any
  function entries.place(subject, room) atomically(rooms.place, subject, room) end

  ---@param id integer
  function entries.player(id) return roster.player(id) end

  --- Reports each packet that arrives, once it is decrypted.
  ---@param channel integer
  ---@param bytes string
  function entries.tapped(channel, bytes) node.outbox:push { type = "traffic", text = bytes, channel = channel } end

  ---@param utc_s number
  function entries.set_utc(utc_s) node.calendar:set(utc_s) end

  entries.send_voice = network.send_voice

  entries.players, entries.now, entries.tap = roster.players, time.now, network.tap
  entries.local_id, entries.sampled = sync.local_id, sync.sampled
  entries.room_of = rooms.room_of
  entries.smooth, entries.corrections = sync.smooth, sync.corrections
end
