--- What a fleet costs a cluster of three NATS nodes: how fast one stream takes writes, and what each server adds.
--- docs/internals/performance.md has the result.
local Cluster = require "spec.support.cluster"
local inline = require "spec.support.inline"
local report = require "spec.bench.report"
local rig = require "spec.bench.rig"
local uv = require "luv"

local WRITERS, WRITES_EACH, ROUNDS, SERVERS, IDLE_S, LINES = 3, 900, 3, 63, 15, 900

--- Keys of the mod `m` that all lie in one stream. This repeats how lua/moonwire/program/fleet/buckets.lua chooses one.
local LIST_KEYS = [[
  package.cpath = "%s/build/lua/?.so"
  require "moonwire.core"
  local crypto, found = require "moonwire.crypto", 0
  for key = 1, math.huge do
    local is_in_first = crypto.mac(("\0"):rep(32), "m.k" .. crypto.base64(tostring(key))):byte() %% 8 == 0
    if is_in_first then found = found + 1 io.write(key, ",") end
    if found == %d then break end
  end]]

local SCRIPT = [[
  local mw, KEYS, WRITERS = require "moonwire", { %s }, %d
  mw.fleet.subscribe("write", function()
    local number, left = tonumber(mw.fleet.name():match "%%d+"), #KEYS // WRITERS
    for index = number, #KEYS, WRITERS do
      mw.task(function()
        assert(mw.fleet.set(tostring(KEYS[index]), ("x"):rep(200)))
        left = left - 1
        if left == 0 then print "all written" end
      end)
    end
  end)
  mw.fleet.subscribe("line", function(line) if line == "last" then print "all heard" end end)]]

local function await_all(fleet, news)
  for _, server in pairs(fleet.servers) do
    server:expect(news)
    server.out, server.err = "", ""
  end
end

local function add_servers(fleet, first, last)
  for number = first, last do
    fleet:serve("s" .. number, "m", "--budget=1000"):expect "in the fleet as"
  end
end

local function use_of(fleet)
  local cpu_s, memory_kib = 0, 0
  for _, node in ipairs(fleet.nodes) do
    cpu_s, memory_kib = cpu_s + rig.cpu_s(node), memory_kib + node:memory_kib()
  end
  return cpu_s, memory_kib
end

--- Returns the nodes' CPU for an idle second and for a line that all hear, in microseconds, and their memory.
local function measure_nodes(fleet)
  local before_s = use_of(fleet)
  rig.sleep(IDLE_S)
  local idle_s, memory_kib = use_of(fleet)
  local code = "for n = 1, %d do mw.fleet.publish('line', n == %d and 'last' or ('x'):rep(60)) end"
  fleet:eval("s1", "m", code:format(LINES, LINES))
  await_all(fleet, "all heard")
  return {
    idle_us = (idle_s - before_s) / IDLE_S * 1e6,
    line_us = (use_of(fleet) - idle_s) / LINES * 1e6,
    kib = memory_kib,
  }
end

local function measure_writes(fleet)
  for _ = 1, ROUNDS do
    local began = uv.hrtime()
    fleet:eval("s1", "m", "mw.fleet.publish 'write'")
    await_all(fleet, "all written")
    report.add("Writes to one stream", "%.0f a second | | |", WRITERS * WRITES_EACH / (uv.hrtime() - began) * 1e9)
    rig.sleep(5) -- a mod's allowance of calls fills again
  end
end

rig.scene(function(scene)
  local lister = scene:spawn(uv.cwd() .. "/build/lua54", { "-e", LIST_KEYS:format(uv.cwd(), WRITERS * WRITES_EACH) })
  assert(lister:wait() == 0, lister.err)
  inline.write(scene.folder .. "/mods/m", {
    ["mod.lua"] = 'return { version = "1.0.0" }',
    ["server.lua"] = SCRIPT:format(lister.out, WRITERS),
  })
  local fleet = Cluster.start(scene, 3)
  add_servers(fleet, 1, WRITERS)
  measure_writes(fleet)
  local few = measure_nodes(fleet)
  add_servers(fleet, WRITERS + 1, SERVERS)
  local many = measure_nodes(fleet)
  for _, row in ipairs { { "idle_us", "µs of an idle second" }, { "line_us", "µs for a line" }, { "kib", "KiB" } } do
    local format = ("%%.0f with %d servers, %%.0f with %d | | | %%.1f for each more"):format(WRITERS, SERVERS)
    report.add(
      "The nodes: " .. row[2],
      format,
      few[row[1]],
      many[row[1]],
      (many[row[1]] - few[row[1]]) / (SERVERS - WRITERS)
    )
  end
  return true
end)
report.heading()
report.flush()
