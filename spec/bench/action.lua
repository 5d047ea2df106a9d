--- The row about prediction: players who each send a predicted input in every tick, beside bare ENet that moves the
--- same datagrams in both directions.
local process = require "spec.support.process"
local references = require "spec.bench.references"
local report = require "spec.bench.report"
local rig = require "spec.bench.rig"
local uv = require "luv"

local HZ, STREAM_HZ = 60, 20

local function measure_own(players)
  return rig.scene(function(scene)
    scene:copy_shipped_mods()
    assert(scene:spawn("cp", { "-r", uv.cwd() .. "/spec/bench/mods", "." }):wait() == 0)
    local server = rig.serve(scene, "--tick", HZ, "action")
    local program = uv.fs_realpath(process.build .. "/crowd")
    local crowd = rig.start(scene, "load", program, players, HZ, scene.address:match "%d+$")
    crowd:expect "have joined"
    rig.ask(crowd, "move " .. scene:ctl("pawns").text)
    local run = rig.measure(server, function()
      local counters, counted = scene:ctl "status", rig.ask(crowd)
      counters.ran, counters.carried, counters.applied = counted.ran, counted.carried, counted.samples
      return counters
    end)
    assert(not server.err:find "Z error", server.err:match "Z error[^\n]*")
    assert(not next(scene:ctl("status").refusals), "the server refused something")
    rig.require_near("inputs that ran", run.ran, run.seconds * HZ * players)
    -- A pawn has a new sample only if its handler has moved it.
    rig.require_near("samples applied", run.applied, run.seconds * STREAM_HZ * players * (players - 1))
    return run
  end)
end

---@param players integer
return function(players)
  local own = measure_own(players)
  local input_bytes = own.bytes_in // own.ran
  local floor = references.floor(own, players, HZ, HZ, input_bytes)
  local title = ("Action, %d players at %d Hz"):format(players, HZ)
  local ms, floor_ms = own.cpu_s * 1000 / own.ticks, floor.cpu_s * 1000 / floor.ticks
  report.add(title .. ": CPU for each tick", "%.2f ms | %.2f ms | | %.2f × the floor", ms, floor_ms, ms / floor_ms)
  report.add(
    title .. ": the run",
    "each input was sent %.1f times, in packets of %d bytes; datagrams out had %.0f; of %d ticks, %d late | | |",
    own.carried / own.ran,
    input_bytes,
    own.datagram_bytes_out / own.datagrams_out,
    own.ticks,
    own.late_ticks
  )
end
