--- The bytes for a small edit beside many assets, and a reload that adds the most that a mod may have.
local inline = require "spec.support.inline"
local report = require "spec.bench.report"
local rig = require "spec.bench.rig"
local process = require "spec.support.process"

local ASSETS, ASSET_BYTES, PLAYERS, MIB = 400, 20000, 20, 1024 * 1024

--- About a kilobyte that is real source, and so compresses no better than a script does.
local function client_script(version)
  local source = inline.read("lua/moonwire/node/base/files.lua"):sub(1, 900)
  return ('require("moonwire").on("load", function() print "version %d" end)\nlocal _ = [==[%s]==]'):format(
    version,
    source
  )
end

local function start(scene, entities, assets, players)
  local files = {
    schema = "entity Rock { n: int }",
    server = 'function add(count) for n = 1, count do mw.entity("Rock"):spawn { n = n } end end',
    ["client.lua"] = client_script(1),
  }
  for number = 1, assets do
    files[("assets/tiles/%d.png"):format(number)] = inline.noise(ASSET_BYTES, number)
  end
  scene:write_mod("m", files)
  local server = rig.start(scene, "server", process.binary, "serve", "--listen", "127.0.0.1:0", "--budget", 10000)
  scene.address = server:expect "listening on (%S+)"
  scene:ctl("eval", "m", ("add(%d)"):format(entities))
  local bots = rig.start(scene, "load", process.binary, "bots", scene.address, "--count", players, "--budget", 10000)
  bots:expect "version 1"
  process.wait_for("the joins", function() return (bots.out .. bots.err):find "joined" end)
  return server, bots
end

--- Counts all that one player gets, from just before a reload until their new script has run.
local function edit(entities, assets)
  return rig.scene(function(scene)
    local _, bots = start(scene, entities, assets, 1)
    scene:write_mod("m", { ["client.lua"] = client_script(2) })
    local before = rig.ask(bots, "/status").bytes_in
    local pause_ms = scene:ctl("reload", "m").pause_ms
    bots:expect "version 2"
    return { bytes = rig.ask(bots, "/status").bytes_in - before, pause_ms = pause_ms }
  end)
end

--- Adds one large asset, and watches the server while it is read and then while every player downloads it.
local function add_asset(bytes, seconds)
  return rig.scene(function(scene)
    local server, bots = start(scene, 0, 0, PLAYERS)
    local fill = ("mkdir mods/m/assets && head -c %d /dev/urandom > mods/m/assets/film"):format(bytes)
    assert(scene:spawn("sh", { "-c", fill }):wait() == 0)
    rig.sleep(0.1)
    local before, memory_kib = scene:status(), server:memory_kib()
    local pause_ms = scene:ctl("reload", "m").pause_ms
    rig.sleep(seconds)
    process.wait_for("the download", function() return rig.ask(bots, "/status").bytes_in > 10 * MIB end)
    local after = scene:status()
    assert(rig.ask(bots, "/status").closed == 0, "the players were dropped")
    local memory_mb = (server:memory_kib() - memory_kib) * 1024 / 1e6
    return { pause_ms = pause_ms, memory_mb = memory_mb, late_ticks = after.late_ticks - before.late_ticks }
  end)
end

local function run(small, large, options)
  local assets, size = options.tiny and 20 or ASSETS, #client_script(2)
  local first, second = edit(small, assets), edit(large, assets)
  local work = "A one-line edit of a %d-byte script beside %.1f MB in %d assets, at %d and %d entities"
  report.add(
    work:format(size, assets * ASSET_BYTES / 1e6, assets, small, large),
    "%d and %d bytes, pauses of %.1f and %.1f ms | | | %.2f times the file (target: under 2)",
    first.bytes,
    second.bytes,
    first.pause_ms,
    second.pause_ms,
    math.max(first.bytes, second.bytes) / size
  )
  local mib = options.tiny and 1 or 256
  local added = add_asset(mib * MIB, options.tiny and 0.5 or 3)
  report.add(
    ("A reload that adds %d MiB, and serving it to %d players"):format(mib, PLAYERS),
    "a pause of %.1f ms, %.1f MB more memory | | | %d late ticks (target: 0)",
    added.pause_ms,
    added.memory_mb,
    added.late_ticks
  )
end

return { name = "downloads", help = "the bytes for a small edit, and a reload that adds 256 MiB of assets", run = run }
