local mw = require "moonwire"
require "shared.rules"

local Thing = mw.entity "Thing"
local kept = mw.keep("kept", { loads = 0 })

mw.on("load", function()
  kept.loads = kept.loads + 1
  local first = Thing:get "first" or Thing:spawn({ label = "the first", any = { 1, a = 2.5 } }, "first")
  if not Thing:get(2) then Thing:spawn({ parent = first, other = first, parts = { { name = "a" } } }, 2) end
  Thing:get(2).secret = Thing:get(2).secret + 1
end)

mw.view(Thing, "mine", function(thing, player) return thing.who == player end)
Thing:on("change", function(thing, field) thing.flag = field == "label" or thing.flag end)

mw.on("join", function(player) Thing:spawn({ who = player }, "of " .. player.id) end)
mw.on("leave", function(player)
  local own = Thing:get("of " .. player.id)
  if own then own:despawn() end
end)

mw.handle("change", function(_, msg)
  local thing = msg.thing
  assert(Thing:first { owner = mw.none } and Thing:near(thing.at, 1)[1], "an index has lost an entity")
  thing.count, thing.label, thing.parts, thing.any = thing.count + 1, msg.label, msg.parts, msg.any
  mw.store.set("count", mw.json.decode(mw.json.encode { count = thing.count }).count)
  mw.broadcast("changed", { thing = thing, label = msg.label, any = msg.any })
  mw.broadcast("blink", { turn = thing.count % 180 })
  thing.turn = thing.count % 180
  return { count = thing.count, any = msg.any }
end)

mw.handle("plain", function(_, msg) return msg.kind == "large" and mw.deny "size" or nil end)
mw.handle("grip", function(player, msg, down) msg.thing.who = down and player or nil end)
mw.handle("steer", function(_, msg)
  if msg.thing then msg.thing.at = msg.at end
end)

mw.command("/give <who:player> <n:int> <x:number> [on:bool] [kind:small|large] [rest:text]", {}, function() end)
