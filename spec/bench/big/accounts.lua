--- What past accounts cost a server: at its start, in memory, and for each join. In the last two worlds each account
--- has a saved entity, which no joiner sees. They are owned by one account, and then each by its own.
local past_accounts = require "spec.support.past_accounts"
local report = require "spec.bench.report"
local rig = require "spec.bench.rig"
local uv = require "luv"

local FEW = 10

local MOD = {
  schema = "entity Plot saved { }",
  server = [[
    local Plot = mw.entity "Plot"
    local function give(count, owner_of)
      for id = 1, count do
        local plot = Plot:get(id) or Plot:spawn({}, id)
        plot.owner = mw.player(owner_of(id))
        mw.show(plot, {})
        if id % 500 == 0 then mw.sleep(0) end
      end
      print "given"
    end
    mw.command("/to_one <count:int>", { by = "host" }, function(_, args) give(args.count, function() return 1 end) end)
    mw.command("/to_each <count:int>", { by = "host" }, function(_, args) give(args.count, math.abs) end)
  ]],
}

local function serve(scene) return rig.serve(scene, "--tick=240", "--budget=1000", "m") end

--- Starts the server, and has players join it once it has checked its accounts.
local function measure(scene, joiners, count)
  local server = rig.serve(scene, "m")
  local run = { start_ms = rig.cpu_s(server) * 1000, memory_mb = server:memory_kib() * 1024 / 1e6 }
  if count > 1000 then server:expect "the accounts are checked" end
  run.check_ms = rig.cpu_s(server) * 1000 - run.start_ms
  run.join_ms = rig.join_cpu_s(scene, server, joiners) * 1000 / joiners
  assert(server:stop() == 0, server.err)
  return run
end

local function give(scene, command, count)
  local server = serve(scene)
  scene:ctl(command, tostring(count))
  server:expect "given"
  assert(server:stop() == 0, server.err)
end

local function prepare(scene, count)
  scene:write_mod("m", MOD)
  assert(uv.fs_mkdir(scene.folder .. "/data", tonumber("700", 8)))
  past_accounts.write(scene.folder .. "/data/world.db", count)
  assert(serve(scene):stop() == 0) -- it upgrades the file
  return scene
end

local function measure_worlds(count, joiners)
  return rig.scene(function(scene)
    prepare(scene, count)
    local runs = { bare = measure(scene, joiners, count) }
    give(scene, "to_one", count)
    runs.one_owner = measure(scene, joiners, count)
    give(scene, "to_each", count)
    runs.owners = measure(scene, joiners, count)
    return runs
  end)
end

local FIGURES =
  { { "CPU to start", "start_ms", "ms" }, { "memory", "memory_mb", "MB" }, { "CPU for a join", "join_ms", "ms" } }

local function compare(title, run, base)
  for _, figure in ipairs(FIGURES) do
    local what, key, unit = table.unpack(figure)
    local format = ("%%.2f %s against %%.2f %s | | | %%.2f ×, for a target of 1"):format(unit, unit)
    report.add(title .. ": " .. what, format, run[key], base[key], run[key] / base[key])
  end
end

return {
  name = "accounts",
  help = "starting and joining with 10,000 and 100,000 past accounts",
  run = function(small, large, options)
    local joiners = options.tiny and 5 or 100
    local few = rig.scene(function(scene) return measure(prepare(scene, FEW), joiners, FEW) end)
    for _, count in ipairs { small, large } do
      local runs = measure_worlds(count, joiners)
      compare(("%d accounts against %d"):format(count, FEW), runs.bare, few)
      report.add(("%d accounts: CPU to check them after the start"):format(count), "%.0f ms | | |", runs.bare.check_ms)
      compare(("%d entities, with as many owners against one"):format(count), runs.owners, runs.one_owner)
    end
  end,
}
