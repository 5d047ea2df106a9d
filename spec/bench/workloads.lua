--- Moonwire's side of each row: the shipped program with default budgets, and `moonwire bots` as the load.
local inline = require "spec.support.inline"
local process = require "spec.support.process"
local report = require "spec.bench.report"
local rig = require "spec.bench.rig"
local uv = require "luv"

local HZ, SEEN, RELOADS, ASSET_BYTES, DEFAULT_PLAYERS = 20, 100, 15, 64 * 1024, 256

--- `most_bots` of a world's players are whole clients, and the rest are thin; see crowd.c.
local workloads = { most_bots = 100 }

local function serve(scene, hz, players, ...)
  scene:copy_shipped_mods()
  assert(scene:spawn("cp", { "-r", uv.cwd() .. "/spec/bench/mods", "." }):wait() == 0)
  local server = rig.start(
    scene,
    "server",
    process.binary,
    "serve",
    "--listen=127.0.0.1:0",
    "--max-players",
    players,
    "--tick",
    hz,
    ...
  )
  scene.address = server:expect "listening on (%S+)"
  return server
end

local function start_bots(scene, count)
  local bots = rig.start(scene, "load", process.binary, "bots", scene.address, "--count", count)
  bots:expect "bots have joined"
  bots.count = count
  return bots
end

local function start_thin(scene, count, hz)
  local thin =
    rig.start(scene, "load", uv.fs_realpath(process.build .. "/crowd"), count, hz, scene.address:match "%d+$")
  thin:expect "have joined"
  return thin
end

--- `ctl` runs beside the load, and so takes nothing from the server's core.
local function ctl(scene, ...)
  local child = rig.start(scene, "load", process.binary, "ctl", "--json", ...)
  assert(child:wait() == 0, child.out .. child.err)
  return (require("dkjson").decode(child.out))
end

local function await_from_each(server, bots, word)
  process.wait_for(word, function()
    assert(not server.err:find("Z error", 1, true), server.err:match "Z error[^\n]*")
    return select(2, bots.out:gsub(word, "")) >= bots.count
  end)
end

local function require_health(scene, server, bots)
  local status = rig.ask(bots, "/status")
  assert(status.closed + status.errors == 0, bots.err)
  assert(not server.err:find "Z error", server.err:match "Z error[^\n]*")
  assert(not next(ctl(scene, "status").refusals), "the server refused something")
end

--- Stops the world, and has every bot compare what it holds with what the server's mod works out.
local function audit(scene, server, bots)
  ctl(scene, "move", 0)
  rig.sleep(2)
  bots.out = ""
  ctl(scene, "audit")
  await_from_each(server, bots, "audit")
  assert(not bots.out:find "failed", "a client does not hold what it should")
  local seen = 0
  for count in bots.out:gmatch "passed%s+(%d+)" do
    seen = seen + tonumber(count)
  end
  require_health(scene, server, bots)
  return seen / bots.count
end

local function percentiles(output)
  local counts, total, result = {}, 0, {}
  for ms, count in output:gmatch "(%d+)=(%d+)" do
    counts[tonumber(ms)], total = (counts[tonumber(ms)] or 0) + tonumber(count), total + tonumber(count)
  end
  local ms, below = -1, 0
  for _, percent in ipairs { 50, 99 } do
    while below < total * percent / 100 do
      ms = ms + 1
      below = below + (counts[ms] or 0)
    end
    result[percent] = ms
  end
  return result[50], result[99], total
end

function workloads.requests(clients, hz)
  return rig.scene(function(scene)
    local server = serve(scene, hz, clients, "echo")
    local bots = start_bots(scene, clients)
    bots:type "/start"
    local run = rig.measure(server, function()
      local counters = ctl(scene, "status")
      counters.requests = tonumber(ctl(scene, "handled").text)
      return counters
    end, function() bots:type "/forget" end)
    bots:type "/report"
    await_from_each(server, bots, "waits[^\n]*\n")
    run.p50_ms, run.p99_ms, run.answers = percentiles(bots.out)
    rig.require_near("answers", run.answers, run.requests)
    run.ping_ms = 0
    for _, player in ipairs(ctl(scene, "players").players) do
      run.ping_ms = run.ping_ms + player.ping / clients
    end
    require_health(scene, server, bots)
    return run
  end)
end

--- One player asks at random moments. Returns the median and the 99th percentile of their waits, in milliseconds.
function workloads.single_requests(hz)
  return rig.scene(function(scene)
    local server = serve(scene, hz, DEFAULT_PLAYERS, "echo")
    local bots = start_bots(scene, 1)
    bots:type("/single " .. rig.seconds)
    local p50_ms, p99_ms = bots:expect("single (%S+ %S+)\n"):match "(%S+) (%S+)"
    require_health(scene, server, bots)
    return { p50_ms = tonumber(p50_ms), p99_ms = tonumber(p99_ms) }
  end)
end

--- `plan` has `players`, `entities` and `view` ("all", "some" or "near").
--- It may have `hz`, `style`, `far`, `crowd`, and either `beside` or a `flag` for the server.
local function build_world(scene, plan)
  local hz = plan.hz or HZ
  local server = serve(scene, hz, plan.players + (plan.crowd or 0), "world", plan.beside or plan.flag)
  ctl(scene, "populate", plan.entities, plan.view == "near" and SEEN or nil, plan.far)
  server:expect "populated"
  local bots = start_bots(scene, math.min(plan.players, workloads.most_bots))
  local thin = plan.players > bots.count and start_thin(scene, plan.players - bots.count, hz)
  if plan.view == "some" then ctl(scene, "group") end
  if plan.view == "near" then bots:type("/start " .. hz // 2) end
  if thin then rig.ask(thin, "walk") end
  if plan.style then ctl(scene, "style", plan.style) end
  ctl(scene, "move", 10)
  return server, bots, thin
end

function workloads.world(plan)
  return rig.scene(function(scene)
    local server, bots, thin = build_world(scene, plan)
    local run = rig.measure(server, function()
      local counters = ctl(scene, "status")
      counters.inputs, counters.applied = tonumber(ctl(scene, "inputs").text), rig.ask(bots, "/status").samples
      counters.applied = counters.applied + (thin and rig.ask(thin).samples or 0)
      return counters
    end)
    rig.require_near("samples applied", run.applied, run.samples)
    run.seen = audit(scene, server, bots)
    if plan.view ~= "near" then rig.require_near("samples", run.samples, run.ticks * plan.players * run.seen / 10) end
    return run
  end)
end

--- The median pause of CrewSwap's reloads, each with a changed server script, and the ticks that ran late meanwhile.
local function reload_crewswap(scene)
  rig.sleep(rig.warm_up_s)
  local pauses, commands, late_before = {}, {}, ctl(scene, "status").late_ticks
  for index = 1, RELOADS do
    scene:edit("mods/crewswap/server/init.lua", "\n", " \n")
    local answer = ctl(scene, "reload", "crewswap")
    pauses[index], commands[index] = answer.pause_ms, answer.command_ms
    rig.sleep(rig.seconds / RELOADS)
  end
  local late_ticks = ctl(scene, "status").late_ticks - late_before
  return { pause_ms = report.median(pauses), command_ms = report.median(commands), late_ticks = late_ticks }
end

--- Without a plan, on an empty server.
function workloads.reload(plan)
  return rig.scene(function(scene)
    if not plan then return serve(scene, HZ, DEFAULT_PLAYERS, "crewswap") and reload_crewswap(scene) end
    local server, bots = build_world(scene, plan)
    local run = reload_crewswap(scene)
    audit(scene, server, bots)
    return run
  end)
end

--- A crowd joins a world in play; then everyone fetches a changed client half.
function workloads.rush(plan)
  return rig.scene(function(scene)
    local server, bots = build_world(scene, plan)
    rig.sleep(rig.warm_up_s)
    local run, began, late = {}, uv.hrtime(), ctl(scene, "status").late_ticks
    local newcomers = start_thin(scene, plan.crowd, HZ)
    run.join_s, run.join_late_ticks = (uv.hrtime() - began) / 1e9, ctl(scene, "status").late_ticks - late

    inline.write(scene.folder .. "/mods/news", {
      ["assets/picture"] = inline.noise(ASSET_BYTES),
      ["client.lua"] = 'require("moonwire").on("load", function() print "swapped" end)',
    })
    began, late = uv.hrtime(), ctl(scene, "status").late_ticks
    ctl(scene, "reload", "news")
    await_from_each(server, bots, "swapped")
    newcomers:expect "have swapped"
    run.fetch_s, run.fetch_late_ticks = (uv.hrtime() - began) / 1e9, ctl(scene, "status").late_ticks - late
    audit(scene, server, bots)
    return run
  end)
end

--- Runs two servers at the same time on one core, so that the machine's noise falls on both, and returns the CPU of
--- the one that records over that of the one that does not. Without a plan, they answer requests.
function workloads.recording(clients, plan)
  local function start(scene, flag)
    if plan then
      plan.flag = flag
      return (build_world(scene, plan))
    end
    local server = serve(scene, HZ, clients, "echo", flag)
    start_bots(scene, clients):type "/start"
    return server
  end
  return rig.scene(function(first)
    return rig.scene(function(second)
      local off, on = start(first, "--recording=0"), start(second, nil)
      rig.sleep(rig.warm_up_s)
      local off_s, on_s = rig.cpu_s(off), rig.cpu_s(on)
      rig.sleep(4 * rig.seconds)
      local ratio = (rig.cpu_s(on) - on_s) / (rig.cpu_s(off) - off_s)
      assert(not on.err:find "not being recorded", on.err)
      return ratio
    end)
  end)
end

--- Rehearses a change to a world in play, on the server's own core.
function workloads.rehearsal(plan)
  return rig.scene(function(scene)
    local server, bots = build_world(scene, plan)
    rig.sleep(rig.warm_up_s + rig.seconds)
    scene:edit("mods/world/server/init.lua", "\n", " \n")
    local began, late_before = uv.hrtime(), ctl(scene, "status").late_ticks
    local messages = ctl(scene, "reload", "--rehearse", "--dry-run", "world").rehearsal.events
    local run = { seconds = (uv.hrtime() - began) / 1e9, messages = messages }
    run.late_ticks = ctl(scene, "status").late_ticks - late_before
    require_health(scene, server, bots)
    return run
  end)
end

--- Runs an empty server of each of these built checkouts, at the same time on one core. Returns a run for each.
function workloads.idle(checkouts)
  return rig.scene(function(scene)
    local runs = {}
    for index, checkout in ipairs(checkouts) do
      local flags = { "--listen=127.0.0.1:0", "--data=data" .. index, "--mods=" .. checkout.mods, "crewswap", "chat" }
      runs[index] = { server = rig.start(scene, "server", checkout.program, "serve", table.unpack(flags)) }
      runs[index].server:expect "listening on"
    end
    rig.sleep(rig.warm_up_s)
    for _, run in ipairs(runs) do
      run.before_s = rig.cpu_s(run.server)
    end
    rig.sleep(2 * rig.seconds)
    for _, run in ipairs(runs) do
      run.percent = (rig.cpu_s(run.server) - run.before_s) / (2 * rig.seconds) * 100
      run.memory_mb = run.server:memory_kib() * 1024 / 1e6
    end
    return runs
  end)
end

return workloads
