--- Coins that travel with their player, and a counter for all.
local mw = require "moonwire"

local seen = mw.keep("seen", { raised = 0, running = 0, failed = {} })

local function pay(player, purse)
  mw.store.set(player.name, (mw.store.get(player.name) or 0) + purse.coins)
  mw.store.set("payments", (mw.store.get "payments" or 0) + 1)
end

mw.command("/go <server>", function(player, args)
  mw.fleet.move(player, args.server, { coins = mw.store.get(player.name) })
  mw.store.delete(player.name)
end)

mw.fleet.on_arrive(function(player, purse, from)
  pay(player, purse)
  player:tell(("%d coins came from %s"):format(purse.coins, from))
end)

mw.fleet.on_stay(function(player, purse, denial)
  pay(player, purse)
  player:tell(("%d coins stay: %s"):format(purse.coins, denial.reason))
end)

--- Raises the counter so many times, and then goes on for as long as `seen.keeps_raising` is set.
mw.command("/raise <times:int>", function(_, args)
  local attempts = 0
  seen.running = seen.running + 1
  while attempts < args.times or seen.keeps_raising do
    attempts = attempts + 1
    local entry, denial = mw.fleet.update("counter", function(old) return (old or 0) + 1 end)
    if entry then
      seen.raised = seen.raised + 1
    else
      table.insert(seen.failed, denial.reason)
    end
  end
  seen.running = seen.running - 1
end)

mw.command("/read", function()
  local entry, denial = mw.fleet.get "counter"
  return entry and "counter " .. entry.value or "no counter: " .. denial.reason
end)
