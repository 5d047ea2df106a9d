--- What players draw: `mw.smooth` on a client, and `mw.rewind` and `mw.teleport`, with which a rule allows for it.
local mod = require "moonwire.sandbox.mod"
local sync = require "moonwire.sys.sync"
local transaction = require "moonwire.sys.transaction"

local smoothing = {}

function mod.client.sampled(entity) return sync.sampled(entity) end

function mod.client.smooth(entity, field)
  mod.expect(entity, "entity", "mw.smooth's first argument")
  return sync.smooth(entity, field)
end

--- Without a player it reads the present, so that one rule can serve players and bots.
function mod.mw.rewind(player, fn)
  mod.expect(fn, "function", "mw.rewind's second argument")
  if player == nil then return fn() end
  mod.expect(player, "player", "mw.rewind's first argument")
  return (mod.side == "server" and sync.rewind or sync.rewind_drawn)(player, fn)
end

function mod.mw.teleport(entity)
  mod.expect(entity, "entity", "mw.teleport's argument")
  if mod.side == "server" then
    return transaction.defer(function() sync.teleport(entity) end)
  end
  if not transaction.prediction() then error("mw.teleport only works on the server, or in a predicted handler", 0) end
  sync.snap(entity)
end

--- History costs time, so a server keeps it only for mods that rewind. The first rewind already needs it, so a script
--- that has the word is taken to be one. Any other starts the history at its first call.
function smoothing.keep_history_if_needed()
  for _, source in pairs(mod.side == "server" and mod.scripts or {}) do
    if source:find("rewind", 1, true) then return sync.keep_history() end
  end
end

return smoothing
