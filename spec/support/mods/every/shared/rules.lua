--- Predicted handlers that write, rewind, teleport, spawn and despawn.
local mw = require "moonwire"

local Thing = mw.entity "Thing"

local function toss(player, thing)
  local near = mw.rewind(player, function() return #Thing:near(thing.at, 5) end)
  local thrown = Thing:get "thrown"
  if thrown then return thrown:despawn() end
  Thing:spawn({ parent = thing, at = thing.at, count = near, exact = mw.now() }, "thrown")
end

mw.handle("walk", function(player, msg, dt)
  if not msg.thing then return end
  mw.add(msg.thing, "at", msg.dir.x * dt, msg.dir.y * dt, 0)
  if not msg.is_jump then return end
  mw.teleport(msg.thing)
  toss(player, msg.thing)
end)

mw.handle("throw", function(player, msg)
  if not msg.thing then return mw.deny "nothing" end
  msg.thing.blob = "threw"
  toss(player, msg.thing)
end)
