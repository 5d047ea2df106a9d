--- The row about the library: a script that only computes, in a game with no watchdog and in the program.
local process = require "spec.support.process"
local report = require "spec.bench.report"
local rig = require "spec.bench.rig"
local uv = require "luv"

local SCRIPT = [[local function step(x, n) return x % 1000 + n // 3 end
  function work(count)
    local cells, x = {}, 0
    for n = 1, count do
      x = step(x, n)
      if x & 1 == 0 then cells[x & 255] = n end
    end
  end]]

---@param count integer turns of the loop
return function(count)
  rig.scene(function(scene)
    scene:write_mod("sums", { server = SCRIPT })
    local call = ("work(%d)"):format(count)
    local game = rig.start(scene, "server", uv.fs_realpath(process.build .. "/embedder"), "sums", "eval sums " .. call)
    assert(game:wait() == 0, game.out)
    local server = rig.serve(scene, "--budget=60000", "sums")
    local before_s = rig.cpu_s(server)
    scene:ctl("eval", "sums", call)
    local library_s, program_s = tonumber(game.out), rig.cpu_s(server) - before_s
    local figures = "%.2f s against the program's %.2f s | | | %.2f ×"
    report.add("A script in the library: CPU", figures, library_s, program_s, library_s / program_s)
    return true
  end)
end
