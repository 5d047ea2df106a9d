--- The references: Colyseus, bare ENet, and another commit of Moonwire.
local process = require "spec.support.process"
local rig = require "spec.bench.rig"
local uv = require "luv"

local ENET_HEADER_BYTES = 10

local references = {}

--- `mode` is "requests", "all" or "some".
function references.colyseus(mode, clients, entities)
  local folder = uv.fs_realpath(process.build .. "/colyseus")
  return rig.scene(function(scene)
    local server =
      rig.start(scene, "server", "env", "NODE_ENV=production", "node", folder .. "/server.js", mode, entities or 0)
    local load =
      rig.start(scene, "load", "node", folder .. "/clients.js", server:expect "listening on (%S+)", mode, clients)
    load:expect "have joined"
    local seen
    local run = rig.measure(server, function()
      local counters, received = rig.ask(server), rig.ask(load)
      counters.answers, counters.patches, seen = received.answers, received.patches, received.seen
      return counters
    end)
    if mode == "requests" then
      rig.require_near("Colyseus's answers", run.answers, run.requests)
    else
      rig.require_near("Colyseus's patches", run.patches, run.ticks * clients)
      assert(seen == (mode == "all" and entities or entities // 10), "Colyseus's clients hold the wrong number")
    end
    return run
  end)
end

--- Sends as many datagrams as Moonwire did in `run`, and as large. It gets only those that the work itself calls for,
--- `inputs_hz` from each client, so Moonwire's acknowledgements count against Moonwire.
--- With `input_bytes`, each of those is a packet of that size, in a datagram of its own.
function references.floor(run, clients, hz, inputs_hz, input_bytes)
  local program = uv.fs_realpath(process.build .. "/floor")
  local size = math.max(16, run.datagram_bytes_out // run.datagrams_out - ENET_HEADER_BYTES)
  return rig.scene(function(scene)
    local server =
      rig.start(scene, "server", program, "serve", clients, hz, run.datagrams_out / run.ticks / clients, size)
    local port = server:expect "listening on %S+:(%d+)"
    local load =
      rig.start(scene, "load", program, input_bytes and "play" or "load", clients, inputs_hz, port, input_bytes)
    server:expect "have joined"
    local floor = rig.measure(server, function()
      local counters = rig.ask(server)
      counters.received = rig.ask(load).opened
      return counters
    end)
    rig.require_near("the floor's datagrams", floor.received, floor.sent)
    if input_bytes then rig.require_near("the floor's inputs", floor.opened, floor.seconds * inputs_hz * clients) end
    return floor
  end)
end

--- Has another checkout run its own row of reloads, since its players speak its own protocol. Returns its pause in the
--- large world, and on an empty server.
function references.reload(checkout, size_flag)
  return rig.scene(function(scene)
    local script = 'cd "$1" && LUA_PATH="$PWD/?.lua;;" exec lua5.4 spec/bench/init.lua reload --rounds 1 "$2"'
    local child = scene:spawn("env", { "-u", "MOONWIRE_BUILD", "sh", "-c", script, "sh", checkout, size_flag })
    assert(child:wait() == 0, child.err)
    local full_ms, empty_ms = child.out:match "the pause | (%S+) ms.-server takes (%S+) ms"
    return { full_ms = tonumber(full_ms), empty_ms = tonumber(empty_ms) }
  end)
end

return references
