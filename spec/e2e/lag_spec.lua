--- --lag, --jitter and --loss. A slow machine only adds delay, so times are checked from below.
local json = require "dkjson"
local process = require "spec.support.process"
local uv = require "luv"

describe("a connection that is made worse", function()
  local scene

  before_each(function()
    scene = process.scene()
    scene:write_mod("m", {
      schema = [[request echo by anyone rate(1000/s) { n: int } -> { n: int }
        request pour by anyone {}
        event drop unreliable {}
        event dry {}]],
      server = [[mw.handle("echo", function(_, msg) return { n = msg.n } end)
        mw.handle("pour", function(player)
          mw.task(function()
            for _ = 1, 100 do mw.send(player, "drop"); mw.sleep(0.04) end
            mw.send(player, "dry")
          end)
        end)]],
      client = [[local drops = 0
        mw.handle("drop", function() drops = drops + 1 end)
        mw.handle("dry", function() print("drops " .. drops) end)
        mw.command("/pour", {}, function() mw.post "pour" end)
        mw.command("/echo", {}, function()
          local last = 0
          for n = 1, 50 do
            mw.task(function()
              mw.sleep(n * 0.04)
              if mw.ask("echo", { n = n }).n == last + 1 then last = n end
              if n == 50 then print("in order: " .. last) end
            end)
          end
        end)]],
    })
  end)
  after_each(function() scene:close() end)

  local function await_ping(least_ms)
    process.wait_for("a ping of " .. least_ms, function()
      local player = scene:ctl("players").players[1]
      return player and player.ping >= least_ms
    end)
  end

  --- Times the server's answer to an unknown command.
  local function assert_slow(client, least_ms)
    local started_ns = uv.hrtime()
    client:type "/nothing_like_it"
    client:expect "nothing_like_it"
    assert.is_true(uv.hrtime() - started_ns >= least_ms * 1e6)
    client.out = ""
  end

  it("has a longer round trip, also after a reconnection", function()
    local server = scene:serve()
    local ada = scene:join("Ada", "--lag", "300")
    ada:expect "joined"
    assert_slow(ada, 300)
    await_ping(290)
    server:stop "sigkill"
    scene:serve("--listen", scene.address)
    ada:expect "Reconnected" -- the server lists her half a round trip before she knows of it
    await_ping(290)
    assert_slow(ada, 300)
    ada:type "/quit"
    assert.equal(0, ada:wait())
  end)

  it("has a longer round trip when a relay has arranged it", function()
    local relay = scene:start("relay", "--listen", "127.0.0.1:0"):expect "127%.0%.0%.1:%d+"
    local host = scene:start("host", "--headless", "--name", "Ada", "--relay", relay)
    local invite = host:expect "\n(mw1%-%S+)\n"
    host:expect "friends can join by way of the relay"
    local ben = scene:start("join", invite, "--headless", "--name", "Ben", "--home", "Ben", "--lag", "300")
    ben:expect "joined"
    assert_slow(ben, 300)
  end)

  it("loses datagrams both ways, and still delivers every request in order", function()
    scene:serve()
    local bots = scene:start("bots", scene.address, "--count", "1", "--lag", "40", "--jitter", "20", "--loss", "0.25")
    bots:expect "have joined"
    bots:type "/pour\n/echo"
    assert.equal("50", bots:expect "in order: (%d+)\n")
    local drops = tonumber(bots:expect "drops (%d+)\n")
    assert.is_true(drops > 30 and drops < 95, drops)
    bots:type "/status"
    local sent = json.decode(bots:expect "%b{}").datagrams_out
    local arrived = scene:status().datagrams_in
    assert.is_true(arrived > sent * 0.5 and arrived < sent * 0.95, arrived .. " of " .. sent)
  end)

  it("is refused with a value that is out of range", function()
    for flag, case in pairs {
      ["--loss"] = { "5", "a share from 0 to 0.5, such as 0.05 for 5%" },
      ["--lag"] = { "0.15", "a whole number from 0 to 1000" },
      ["--jitter"] = { "20ms", "a whole number from 0 to 500" },
    } do
      local refused = scene:start("join", "127.0.0.1:1", "--headless", flag, case[1])
      assert.are_not.equal(0, refused:wait())
      assert.matches(flag .. " must be " .. case[2], refused.err, 1, true)
    end
  end)
end)
