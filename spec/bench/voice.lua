--- The row about voice: a server with only the shipped `voice` mod, beside bare ENet that forwards the same frames.
local process = require "spec.support.process"
local report = require "spec.bench.report"
local rig = require "spec.bench.rig"
local uv = require "luv"

local CROWD_HZ, FRAMES_PER_S = 250, 50

local function require_all_heard(who, run, players, speakers)
  rig.require_near(who .. "'s frames", run.frames, run.seconds * FRAMES_PER_S * speakers * (players - 1))
end

local function measure_own(players, speakers)
  return rig.scene(function(scene)
    scene:copy_shipped_mods()
    local server = rig.serve(scene, "voice")
    local program = uv.fs_realpath(process.build .. "/crowd")
    local crowd = rig.start(scene, "load", program, players, CROWD_HZ, scene.address:match "%d+$")
    crowd:expect "have joined"
    rig.ask(crowd, "speak " .. speakers)
    local run = rig.measure(server, function()
      local status = scene:ctl "status"
      return { datagrams = status.datagrams_out, frames = rig.ask(crowd).frames }
    end)
    require_all_heard("Moonwire", run, players, speakers)
    return run
  end)
end

--- The floor polls as often as Moonwire sent each listener a datagram, so that it sends as many, and as large.
local function measure_floor(own, players, speakers)
  local program = uv.fs_realpath(process.build .. "/floor")
  return rig.scene(function(scene)
    local server = rig.start(scene, "server", program, "forward", players, own.datagrams / own.seconds / players)
    local load = rig.start(scene, "load", program, "speak", players, speakers, server:expect "listening on %S+:(%d+)")
    server:expect "have joined"
    local run = rig.measure(
      server,
      function() return { datagrams = rig.ask(server).sent, frames = rig.ask(load).frames } end
    )
    require_all_heard("the floor", run, players, speakers)
    rig.require_near("the floor's datagrams", run.datagrams / run.seconds, own.datagrams / own.seconds)
    return run
  end)
end

return function(players, speakers)
  local own = measure_own(players, speakers)
  local floor = measure_floor(own, players, speakers)
  local title = ("Voice, %d players with %d speaking"):format(players, speakers)
  local share, floor_share = own.cpu_s / own.seconds * 100, floor.cpu_s / floor.seconds * 100
  local rate, floor_rate = own.datagrams / own.seconds, floor.datagrams / floor.seconds
  report.add(
    title .. ": CPU",
    "%.1f%% of a core | %.1f%% | | %.2f × the floor",
    share,
    floor_share,
    share / floor_share
  )
  report.add(
    title .. ": datagrams a second",
    "%.0f | %.0f | | %.2f × the floor's",
    rate,
    floor_rate,
    rate / floor_rate
  )
end
