--- Which entities a player is sent: `mw.show` and `mw.focus` on the server, and `mw.resync` on a client.
local mod = require "moonwire.sandbox.mod"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

function mod.server.show(entity, players)
  mod.expect(entity, "entity", "mw.show's first argument")
  if players ~= nil then mod.expect(players, "table", "mw.show's list of players") end
  for _, player in pairs(players or {}) do
    mod.expect(player, "player", "each of mw.show's players")
  end
  entity["$audience"] = players
end

function mod.server.focus(player, entity, radius)
  mod.expect(player, "player", "mw.focus's first argument")
  if entity ~= nil then
    mod.expect(entity, "entity", "mw.focus's second argument")
    mod.expect(radius, "number", "mw.focus's radius")
    if radius < 0 or radius ~= radius then text.fail("mw.focus's radius must be 0 or more, not %s", radius) end
    if not sync.has_position(entity) then text.fail('neither %s nor a parent of it has a "position" field', entity) end
  end
  transaction.defer(function() sync.focus(player, entity, entity and radius) end)
end

function mod.server.has_focus(player)
  mod.expect(player, "player", "mw.has_focus's argument")
  return sync.has_focus(player)
end

function mod.client.resync()
  transaction.defer(function() mod.node "resync" end)
end
