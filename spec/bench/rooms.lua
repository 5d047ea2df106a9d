--- The row about rooms: many matches of four, in play and then at rest, beside Colyseus and bare ENet. And one match in
--- play, alone and then beside many that are idle.
local process = require "spec.support.process"
local references = require "spec.bench.references"
local report = require "spec.bench.report"
local rig = require "spec.bench.rig"
local uv = require "luv"

local HZ, SEATS, OPENED_AT_ONCE = 20, 4, 100

--- A command's answer is cut short, like a line of chat.
local IDS_AT_ONCE = 100

--- In every tick each player's input must have run, and each must have seen the three others move, and no more.
local function require_play(who, run, players)
  rig.require_near(who .. "'s inputs that ran", run.ran, run.seconds * HZ * players)
  rig.require_near(who .. "'s moves that were seen", run.moves_seen, run.seconds * HZ * players * (SEATS - 1))
end

local function require_rest(who, run) assert(run.ran + run.moves_seen == 0, who .. "'s players were not at rest") end

--- Starts Moonwire with its players moving, and returns a function that measures it, and the crowd.
local function start_own(scene, players)
  scene:copy_shipped_mods()
  assert(scene:spawn("cp", { "-r", uv.cwd() .. "/spec/bench/mods", "." }):wait() == 0)
  local server = rig.serve(scene, "--tick", HZ, "--max-players", players, "matches")
  local program = uv.fs_realpath(process.build .. "/crowd")
  local crowd = rig.start(scene, "load", program, players, HZ, scene.address:match "%d+$")
  crowd:expect "have joined"
  local words = { "move" }
  for first = 1, players, IDS_AT_ONCE do
    table.insert(words, scene:ctl("pawns", tostring(first), tostring(math.min(first + IDS_AT_ONCE - 1, players))).text)
  end
  rig.ask(crowd, table.concat(words, " "))
  local function measure()
    local run = rig.measure(server, function()
      local counters, counted = scene:ctl "status", rig.ask(crowd)
      counters.ran, counters.moves_seen = counted.ran, counted.samples
      return counters
    end)
    assert(not server.err:find "Z error", server.err:match "Z error[^\n]*")
    local refusal = next(scene:ctl("status").refusals)
    assert(not refusal, ("the server refused something as %s"):format(refusal))
    return run
  end
  return measure, crowd
end

--- Measures a server in play, and then at rest.
local function play_and_rest(who, players, measure, stop)
  local run = measure()
  require_play(who, run, players)
  stop()
  rig.sleep(1) -- for what is on its way
  run.rest = measure()
  require_rest(who, run.rest)
  return run
end

local function measure_own(players)
  return rig.scene(function(scene)
    local measure, crowd = start_own(scene, players)
    assert(tonumber(scene:ctl("abandon", "0").text) == players // SEATS, "the players are not in fours")
    return play_and_rest("Moonwire", players, measure, function() rig.ask(crowd, "move") end)
  end)
end

local function measure_theirs(players)
  local folder = uv.fs_realpath(process.build .. "/colyseus")
  return rig.scene(function(scene)
    local server = rig.start(scene, "server", "env", "NODE_ENV=production", "node", folder .. "/matches.js")
    local load = rig.start(scene, "load", "node", folder .. "/players.js", server:expect "listening on (%S+)", players)
    load:expect "have joined"
    rig.ask(load, "move")
    local function read()
      local counters, counted = rig.ask(server), rig.ask(load)
      counters.moves_seen, counters.patches = counted.moves_seen, counted.patches
      return counters
    end
    local function stop()
      local seen = rig.ask(load, "rest").seen
      assert(seen == players * SEATS, "Colyseus's players are not in fours")
    end
    return play_and_rest("Colyseus", players, function() return rig.measure(server, read) end, stop)
  end)
end

--- Each of Colyseus's rooms has ticks of its own, so a tick here is a twentieth of a second.
local function tick_ms(run) return run.cpu_s / run.seconds * 1000 / HZ end

local function compare(rooms)
  local players, title = rooms * SEATS, ("%d rooms of %d"):format(rooms, SEATS)
  local own, theirs = measure_own(players), measure_theirs(players)
  local floor = references.floor(own, players, HZ, HZ, own.bytes_in // own.ran)
  local ms, floor_ms, their_ms = tick_ms(own), tick_ms(floor), tick_ms(theirs)
  local format = "%.2f ms | %.2f ms | %.2f ms | %.2f × the floor; 1/%.2f of Colyseus"
  report.add(title .. ": CPU for each tick", format, ms, floor_ms, their_ms, ms / floor_ms, their_ms / ms)
  local mb, their_mb = own.memory_mb, theirs.memory_mb
  report.add(title .. ": memory", "%.1f MB | | %.0f MB | 1/%.2f", mb, their_mb, their_mb / mb)
  ms, their_ms = tick_ms(own.rest), tick_ms(theirs.rest)
  report.add(title .. ", at rest: CPU for each tick", "%.2f ms | | %.2f ms | 1/%.2f", ms, their_ms, their_ms / ms)
  local sent, patches = own.datagrams_out / own.seconds / players, theirs.patches / theirs.seconds / players
  format = "%.1f | | %.1f | of Moonwire's %d ticks, %d late"
  report.add(title .. ": packets a second for each client", format, sent, patches, own.ticks, own.late_ticks)
end

local function beside_idle(rooms)
  local runs = rig.scene(function(scene)
    local measure = start_own(scene, SEATS)
    local alone = measure()
    repeat
      local count = tonumber(scene:ctl("abandon", tostring(OPENED_AT_ONCE)).text)
    until count > rooms
    return { alone = alone, beside = measure() }
  end)
  require_play("Moonwire", runs.alone, SEATS)
  require_play("Moonwire", runs.beside, SEATS)
  local ms, alone_ms = tick_ms(runs.beside), tick_ms(runs.alone)
  local title = ("One room in play, beside %d idle ones"):format(rooms)
  report.add(title, "%.3f ms against %.3f ms alone | | | %.2f ×", ms, alone_ms, ms / alone_ms)
end

---@param rooms integer in play
---@param idle_rooms integer
return function(rooms, idle_rooms)
  compare(rooms)
  beside_idle(idle_rooms)
end
