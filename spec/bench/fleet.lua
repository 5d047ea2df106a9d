--- What a server's TCP connection to NATS carries, in a fleet of three on three nodes.
--- docs/internals/performance.md has the result.
local Cluster = require "spec.support.cluster"
local process = require "spec.support.process"
local uv = require "luv"

local IDLE_S, TIMES, MOVES = 30, 500, 20

local scene = process.scene()
local _ <close> = setmetatable({}, { __close = function() scene:close() end })
scene:copy_shipped_mods()
local fleet = Cluster.start(scene, 3)
for _, name in ipairs { "a", "b", "c" } do
  fleet:serve(name, "crewswap", "chat", "--probation", "1")
end
for _, server in pairs(fleet.servers) do
  server:expect "in the fleet as"
end

--- Both ways, by the kernel's count.
local function bytes_of(name)
  local child = scene:spawn("ss", { "-tinp" })
  assert(child:wait() == 0, child.err)
  local line = child.out:match("pid=" .. fleet.servers[name].pid .. ",[^\n]*\n([^\n]*)")
  return line:match "bytes_acked:(%d+)" + line:match "bytes_received:(%d+)"
end

local idle_per_s = 0

--- Less what an idle server would have carried meanwhile.
local function measure(what, count, work)
  local a, b, started = bytes_of "a", bytes_of "b", uv.hrtime()
  work()
  local seconds = (uv.hrtime() - started) / 1e9
  a, b = (bytes_of "a" - a - idle_per_s * seconds) / count, (bytes_of "b" - b - idle_per_s * seconds) / count
  print(
    ("%-34s %7.0f bytes here, %7.0f on another server; %.1f ms each"):format(
      what,
      a,
      math.max(0, b),
      seconds * 1000 / count
    )
  )
  return a
end

local function repeat_in_task(code)
  local task = "mw.keep('b')[1] = nil; mw.task(function() for n = 1, %d do assert(%s) end mw.keep('b')[1] = 1 end)"
  return function()
    fleet:eval("a", "chat", task:format(TIMES, code))
    fleet:await("a", "chat", "mw.keep('b')[1]")
  end
end

idle_per_s = measure("an idle second", IDLE_S, function()
  for _ = 1, IDLE_S do
    local until_ms = uv.now() + 1000
    process.wait_for("a second", function() return uv.now() >= until_ms end)
  end
end)
measure("a line of 60 bytes for all", TIMES, repeat_in_task "mw.fleet.publish('all', ('x'):rep(60)), mw.sleep(0)")
measure(
  "an update of 200 bytes",
  TIMES,
  repeat_in_task "mw.fleet.update('k' .. n % 50, function() return ('x'):rep(200) end)"
)
measure("a get of 200 bytes", TIMES, repeat_in_task "mw.fleet.get('k' .. n % 50)")
local ada = fleet:join("a", "Ada")
measure("a move, there or back", MOVES, function()
  for number = 1, MOVES do
    ada.err = ""
    ada:type(number % 2 == 1 and "/server b" or "/server a")
    ada:expect "You are now on"
  end
end)
measure("a deploy of CrewSwap", 1, function()
  scene:edit("mods/crewswap/server/init.lua", "local", " local")
  assert(fleet:ctl("a", "fleet", "reload", "crewswap").ok)
end)
