local Terminal = require "spec.support.terminal"
local process = require "spec.support.process"

describe("in the terminal", function()
  local scene, ada, ben

  local function start(mod)
    scene = process.scene()
    scene:copy_shipped_mods()
    ada = Terminal.open(scene, "ada", "host", mod, "--name", "Ada", "--listen", ":0", "--watch")
    ben = Terminal.open(scene, "ben", "join", ada:expect "listening on (%S+)", "--name", "Ben", "--home", "ben")
  end

  after_each(function()
    local status = scene:ctl "status"
    ben:close()
    ada:close()
    scene:close()
    assert.same({ 2, 0 }, { status.handshakes, status.leaves })
  end)

  it("a guest drives a train, and the railway reloads under it", function()
    start "railway"
    ben:expect "Express +%d+ km/h"
    ben:click "204 Express"
    ben:expect "Speed +━"
    ben:keys "h"
    ada:expect "Express ♪"
    scene:edit("mods/railway/client/init.lua", 'is_loco and "█"', 'is_loco and "▓"')
    ben:expect "▓"
    ben:expect "Express ♪"
    ben:expect "Express +[1-9]%d* km/h"
    ben:keys("s", "s", "s", "s", "d", "d", "d", "d")
    ada:expect "Express +0 km/h +Ben"
  end)

  it("a guest walks, aims with the mouse and lights the laser, and the designator reloads meanwhile", function()
    start "designator"
    ben:expect "Ben +1688 off"
    ben:keys("f", "+", "+", "+", "l")
    scene:edit("mods/designator/client.lua", 'glyph = "◆"', 'glyph = "▲"')
    ben:keys("-l", "\27[<0;45;5M\27[<0;45;5m")
    ada:expect "▲"
    ada:expect "Seeker +1688 tracking"
    assert.equal(5, (ada:line_of "✶"))
  end)
end)

describe("a client that is slower than the broadcast", function()
  it("costs the server bounded memory, and delays nobody else #long", function()
    local scene = process.scene()
    finally(function() scene:close() end)
    scene:write_mod("flood", {
      schema = [[entity Dot { at: vec3(0..4000, 0.01) stream(30), text: bytes(100) }
        request ping by anyone -> { tick: int }]],
      server = [[local Dot, tick = mw.entity "Dot", 0
        for _ = 1, 300 do Dot:spawn {} end
        mw.handle("ping", function() return { tick = tick } end)
        mw.on("tick", function()
          tick = tick + 1
          for dot in Dot:each() do dot.at, dot.text = { x = tick, y = tick, z = tick }, ("%99d"):format(tick) end
          Dot:each()():despawn()
          Dot:spawn { at = { x = tick, y = tick, z = tick }, text = ("%99d"):format(tick) }
        end)]],
      client = [[local worst, second = 0, 0
        mw.task(function()
          while true do
            local tick = mw.ask("ping").tick
            for dot in mw.entity("Dot"):each() do worst = math.max(worst, tick - dot.at.x, tick - dot.text) end
            if tick // 30 > second then
              print(("tick %d, behind by %d."):format(tick, worst))
              worst, second = 0, tick // 30
            end
          end
        end)]],
    })
    local server = scene:serve()
    local fast, slow = scene:join "Fast", scene:join "Slow"
    local function at_second(second)
      process.wait_for(
        "second " .. second,
        function() return tonumber(fast.out:match ".*tick (%d+)" or 0) >= second * 30 end
      )
      return server:memory_kib()
    end

    slow:expect "tick %d"
    local start = tonumber(fast:expect ".*tick (%d+)") // 30
    slow.handle:kill "sigstop"
    local early, late = at_second(start + 3), at_second(start + 12)
    slow.handle:kill "sigcont"
    local stalled = fast.out
    slow.out = ""
    slow:expect "behind by %d+%..*behind by [0-3]%." -- the first report may have been made before the stop
    print(("\nserver %d to %d KiB over 9 s of a stopped client"):format(early, late))
    assert.is_true(late - early < 512)
    for behind in stalled:gmatch "behind by (%d+)" do
      assert.is_true(tonumber(behind) <= 3) -- ticks of the server's, so a busy machine does not count
    end
    assert.equal(0, scene:ctl("status").leaves)
  end)
end)
