local mw = require "moonwire"

local Mover, Crate = mw.entity "Mover", mw.entity "Crate"

local function everything(player, mover)
  return {
    flag = true,
    colour = "blue",
    big = math.mininteger,
    small = 200,
    exact = -0.1,
    ratio = 0.3,
    angle = -0.37,
    flat = { x = 1.5, y = -2.1 },
    place = { x = -64, y = 0.25, z = 64 },
    text = "héllo",
    raw = "\0\255",
    who = player,
    any = mover,
    mover = mover,
    some = -3,
    loads = { { kind = "ore", tons = -5 }, { kind = "coal", tons = 80 } },
    data = { true, false, -7, 2.0, "five", nested = { player, mover } },
  }
end

local function move(mover, step)
  mover.count = step % 2 == 0 and math.maxinteger - step or -step
  mover.gear = 20 - step % 41
  mover.phase = ({ "a", "b", "c" })[step % 3 + 1]
  mover.tilt = step % 16 / -2
  mover.at = { x = step % 64, y = 1, z = step % 64 / -4 }
  mover.drift = { x = step / 3, y = -1 }
  mover.odd = step % 2 == 1
  mover.maybe = step % 3 > 0 and step or nil
  mover.note = "step " .. step
end

mw.on("ready", function(player)
  local mover = Mover:spawn({ owner = player, label = "mover", fixed = 42, laps = 3 }, player.id)
  move(mover, 0)
  Crate:spawn { owner = player, parent = mover, hidden = 9, all = everything(player, mover) }
  mw.show(mover, { player })
  mw.voice(player, "everyone")
end)

mw.on("leave", function(player)
  local mover = Mover:get(player.id)
  if mover then mover:despawn() end
end)

mw.view(Crate, "seen", function(crate, player) return (crate.horn and "heard by " or "seen by ") .. player.id end)

mw.handle("echo", function(_, msg) return { all = msg.all, text = ("%s %.2f"):format(msg.all.text, msg.all.angle) } end)
mw.handle("refuse", function() return mw.deny("never", "Not today.") end)
mw.handle("rule", function() end)
mw.handle("cheat", function() end)
mw.handle("ring", function(player, msg) mw.send(player, "rang", { n = msg.n + 1, who = player }) end)
mw.handle("blow", function(player, msg) mw.send(player, "puff", { n = msg.n + 1, text = "puff" }) end)
mw.handle("scrap", function(_, msg) msg.crate:despawn() end)
mw.handle("move", function(_, msg) move(msg.mover, msg.step) end)
mw.handle("horn", function(_, msg, down) msg.crate.horn = down end)

mw.command("/say <text:text>", { help = "Hear it back." }, function(player, args)
  mw.settings.said = args.text
  player:tell("You said: " .. args.text, "green")
end)
