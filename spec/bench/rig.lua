--- Starts a server on one core and its load on another, and measures the server from outside.
local inline = require "spec.support.inline"
local json = require "dkjson"
local process = require "spec.support.process"
local uv = require "luv"

process.patience_ms = 120000
process.budget_ms = nil -- what is measured has the default budget

local rig = { seconds = 5, warm_up_s = 3 }

local CPUS = {}
for first, last in inline.read("/proc/self/status"):match("Cpus_allowed_list:%s*(%S+)"):gmatch "(%d+)%-?(%d*)" do
  for cpu = tonumber(first), tonumber(last) or tonumber(first) do
    CPUS[#CPUS + 1] = tostring(cpu)
  end
end
local CORES = { server = CPUS[1], load = CPUS[#CPUS] }

function rig.sleep(seconds)
  local due = uv.hrtime() + seconds * 1e9
  process.wait_for("time to pass", function() return uv.hrtime() >= due end)
end

--- Runs `fn` in a scene of its own, whose processes then end, whatever happened.
function rig.scene(fn)
  local scene = process.scene()
  local ok, result = xpcall(fn, debug.traceback, scene)
  scene:close()
  return ok and result or error(result, 0)
end

function rig.start(scene, role, program, ...)
  local args = { "-c", CORES[role], program }
  for _, word in ipairs(program == process.binary and { scene:arguments(...) } or { ... }) do
    args[#args + 1] = tostring(word)
  end
  return scene:spawn("taskset", args)
end

local function thread_cpu_s(child, thread)
  return inline.read(("/proc/%d/task/%s/schedstat"):format(child.pid, thread)):match "%d+" / 1e9
end

--- Of all its threads, the kernel's work for them included.
function rig.cpu_s(child)
  local total = 0
  for thread in uv.fs_scandir_next, uv.fs_scandir(("/proc/%d/task"):format(child.pid)) do
    total = total + thread_cpu_s(child, thread)
  end
  return total
end

--- Starts a server on a free port of loopback.
function rig.serve(scene, ...)
  local server = rig.start(scene, "server", process.binary, "serve", "--listen=127.0.0.1:0", ...)
  scene.address = server:expect "listening on (%S+)"
  return server
end

--- Has thin players join, and returns the server's CPU time until the last is ready and all have been told of them,
--- which takes a tick for every 32 players, or a second.
function rig.join_cpu_s(scene, server, count)
  local before = rig.cpu_s(server)
  local crowd = uv.fs_realpath(process.build .. "/crowd")
  rig.start(scene, "load", crowd, count, 30, scene.address:match "%d+$"):expect "have joined"
  rig.sleep(math.min(count / 32 / 30, 1))
  return rig.cpu_s(server) - before
end

--- Types a line that is answered with a line of JSON.
function rig.ask(child, line)
  child.out = ""
  child:type(line or "")
  process.wait_for("an answer", function() return child.code or child.out:find "%b{}\n" end)
  assert(not child.code, child.err)
  return (json.decode(child.out:match "(%b{})\n"))
end

--- Warms up, and returns how much each of the counters that `read` gives grew in the time that is measured.
--- `cpu_s` covers a window inside that, so that reading them costs nothing; it is scaled to match.
--- `main_cpu_s` is the part of it that the first thread took, which runs the ticks.
function rig.measure(server, read, on_start)
  rig.sleep(rig.warm_up_s)
  if on_start then on_start() end
  local began, before = uv.hrtime(), read()
  local inner_began, cpu_before, main_before = uv.hrtime(), rig.cpu_s(server), thread_cpu_s(server, server.pid)
  rig.sleep(rig.seconds)
  local inner_s = (uv.hrtime() - inner_began) / 1e9
  local share = (rig.cpu_s(server) - cpu_before) / inner_s
  local main_share = (thread_cpu_s(server, server.pid) - main_before) / inner_s
  local seconds, grown = (uv.hrtime() - began) / 1e9, read()
  for name, value in pairs(grown) do
    grown[name] = type(value) == "number" and value - before[name] or nil
  end
  grown.seconds, grown.cpu_s, grown.memory_mb = seconds, share * seconds, server:memory_kib() * 1024 / 1e6
  grown.main_cpu_s = main_share * seconds
  return grown
end

--- Raises unless what arrived is within a tenth of what should have. The two are not counted at the same instant.
function rig.require_near(what, actual, expected)
  if math.abs(actual - expected) <= expected * (rig.tolerance or 0.1) and actual > 0 then return end
  error(("%s: expected %.0f, got %.0f"):format(what, expected, actual), 0)
end

return rig
