--- What a standby costs the host of a big world, and how long that game takes to move.
local process = require "spec.support.process"
local report = require "spec.bench.report"
local rig = require "spec.bench.rig"
local uv = require "luv"

local HZ, POLL_S = 30, 0.05

local SCHEMA = [[
entity Ship saved { at: vec3(-4096..4096, 0.01) position stream(20), label: string(32), cargo: int }
request trade by anyone rate(100/s) {} -> { host: int }
]]

--- In each tick 200 ships move and 10 get a saved write, however many there are. The player sees about 300.
local SERVER = [[
local Ship, state = mw.entity "Ship", mw.keep("state", { hosts = 0, count = 0, turn = 0 })

mw.on("load", function() state.hosts = state.hosts + 1 end)
mw.on("join", function(player) mw.focus(player, Ship:get(1), 20) end)

mw.command("/fill <count:int>", {}, function(_, args)
  for n = 1, args.count do
    local ship = Ship:spawn({ label = "ship " .. n, at = { x = n % 300, y = n // 300, z = 0 } }, n)
    if n % 10 == 0 then mw.store.set("log " .. n, { ship = ship, trips = n }) end
    if n % 500 == 0 then mw.sleep(0) end
  end
  state.count = args.count
  print "filled"
end)

mw.on("tick", function()
  for step = 1, math.min(state.count, 200) do
    state.turn = state.turn % state.count + 1
    mw.add(Ship:get(state.turn), "at", 0.01, 0, 0)
    if step % 20 == 0 then Ship:get(math.random(state.count)).cargo = state.turn end
  end
end)

mw.handle("trade", function()
  Ship:get(1).cargo = Ship:get(1).cargo + 1
  return { host = state.hosts }
end)
]]

local CLIENT = [[
local host, is_asking = 0, false
mw.every(0.05, function()
  if is_asking then return end
  is_asking = true
  local reply = mw.ask("trade", {})
  is_asking = false
  if reply and reply.host > host then
    host = reply.host
    print("answered by host " .. host)
  end
end)
]]

local function seconds_since(began) return (uv.hrtime() - began) / 1e9 end

--- Starts a standby, and returns it once it has made its offer.
local function start_standby(scene, role, data, host_address)
  local standby = rig.start(
    scene,
    role,
    process.binary,
    "serve",
    "--listen=127.0.0.1:0",
    "--data",
    data,
    "--standby-for",
    host_address
  )
  standby.address, standby.key = standby:expect "listening on (%S+)", standby:expect "ctl standby (%x+)"
  return standby
end

local function cpu_share(host)
  local began, before = uv.hrtime(), rig.cpu_s(host)
  rig.sleep(rig.seconds)
  return (rig.cpu_s(host) - before) / seconds_since(began)
end

--- The status shows a tick for a second after it, so the host is watched for that much longer.
local function catch_up(scene, standby)
  local first, began, result = scene:status(), uv.hrtime(), { worst_ms = 0 }
  scene:ctl("standby", standby.key)
  repeat
    rig.sleep(POLL_S)
    local status = scene:status()
    result.worst_ms, result.late = math.max(result.worst_ms, status.worst_tick_ms), status.late_ticks - first.late_ticks
    result.seconds = result.seconds or status.standby == "ready" and seconds_since(began) or nil
    assert(seconds_since(began) < process.patience_ms / 1000, "the standby did not catch up")
  until result.seconds and seconds_since(began) > result.seconds + (rig.tolerance and 0 or 1)
  return result
end

--- The game goes from the first server to the second by a handover, and to a third when the second is killed.
local function measure(scene, count)
  scene:write_mod("ships", { schema = SCHEMA, server = SERVER, client = CLIENT })
  local first = rig.serve(scene, "--tick", HZ)
  scene:ctl("fill", count)
  first:expect "filled"
  local player =
    rig.start(scene, "load", process.binary, "join", scene.address, "--headless", "--name", "Ada", "--home", "Ada")
  player:expect "answered by host 1"
  local second = start_standby(scene, "load", "second", scene.address)
  rig.sleep(rig.warm_up_s)
  local alone = cpu_share(first)
  local result = catch_up(scene, second)
  result.alone, result.with_standby = alone, cpu_share(first)

  local began = uv.hrtime()
  scene:start("ctl", "handover")
  player:expect "answered by host 2"
  result.handover_s = seconds_since(began)

  local third = start_standby(scene, "server", "third", second.address)
  scene:ctl("--data", "second", "standby", third.key)
  second:expect "%x+ is the standby, and has the whole game"
  rig.sleep(math.min(rig.warm_up_s, 1)) -- the player is told of the standby
  began = uv.hrtime()
  second:stop "sigkill"
  player:expect "answered by host 3"
  result.crash_s = seconds_since(began)
  return result
end

local function run(small, large)
  for _, count in ipairs { small, large } do
    local result = rig.scene(function(scene) return measure(scene, count) end)
    local function add(work, ...) report.add(work:format(count), ...) end
    local format = "%.1f s; worst tick %.1f ms | | | %d late ticks, for a target of none"
    add("A standby catches up with %d rows", format, result.seconds, result.worst_ms, result.late)
    format = "%.1f%% of a core against %.1f%% | | | %.2f × the cost"
    local with, alone = result.with_standby * 100, result.alone * 100
    add("The host's CPU with a standby and without, %d rows", format, with, alone, with / alone)
    add("From `ctl handover` to the new host's answer, %d rows", "%.2f s | | | target 2 s", result.handover_s)
    add("From `kill -9` to the new host's answer, %d rows", "%.2f s | | | target 10 s", result.crash_s)
  end
end

return { name = "migration", help = "a standby's cost, a handover and a crash", run = run }
