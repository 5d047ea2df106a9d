--- The tick, and connections, where counters wrap.
local inline = require "spec.support.inline"
local loss = require "spec.support.loss"

local COUNTER = {
  schema = [[entity Dot { n: int stream(1000), said: int }
    request ask by anyone rate(9999/s) { n: int } -> { n: int }
    input steer by anyone rate(9999/s) { n: int }]],
  server = [[local dot = mw.entity("Dot"):spawn({}, 1)
    mw.handle("ask", function(_, msg) assert(msg.n == dot.said + 1); dot.said = msg.n; return msg end)
    mw.handle("steer", function(_, msg) assert(msg.n > dot.n); dot.n = msg.n end)]],
  client = [[local n = 0
    mw.on("tick", function()
      n = n + 1
      mw.post("steer", { n = n })
      local own = n
      mw.task(function() assert(mw.ask("ask", { n = own }).n == own) end)
    end)]],
}

local function status(server) return select(2, server:command "status") end

local function check_flowing(server, ada, ticks)
  assert.same({ ticks, 0, 0 }, { status(server).ticks, status(server).skipped_ticks, status(server).leaves })
  local dot = ada:entity("Dot", 1)
  assert.near(ticks, dot.said, server.options.tick)
  assert.near(dot.said, dot.n, server.options.tick / 2)
  assert.near(server:now(), ada.node:call "now", 0.05)
end

describe("the tick keeps its rate, and a lossy connection goes on,", function()
  it("across 2^32 ms, where ENet's clock wraps", function()
    local _ <close> = loss.expect(0.1)
    local server = inline.serve(COUNTER, { latency = 0.03, loss = 0.1, start = 2 ^ 32 / 1000 - 10 })
    local ada = server:join "Ada"
    server:advance(60 - server:now())
    check_flowing(server, ada, math.floor(server:now() * 30 + 0.5))
    assert.near(60, server:player("Ada").ping, 40)
    ada.paused = true
    server:advance(23)
    assert.equal(1, inline.count(server.log, "Ada left (timeout)"))
  end)

  it("across ENet's sequence numbers, which wrap at 65,536 on each channel #long", function()
    local _ <close> = loss.expect(0.01)
    local server = inline.serve(COUNTER, { latency = 0.005, loss = 0.01, tick = 1000 })
    local ada = server:join("Ada", { tap = true })
    server:advance(150)
    check_flowing(server, ada, math.floor(server:now() * 1000 + 0.5))
    assert.is_true(#ada.traffic > 2 * 65536 + 20000)
  end)

  it("when every update comes late and has several ticks to run", function()
    local _ <close> = loss.expect(0.1)
    local server = inline.serve(COUNTER, { latency = 0.03, loss = 0.1 })
    local ada, started = server:join "Ada", server.world.now_ns - server:now() * 1e9
    math.randomseed(1)
    for _ = 1, 500 do
      server.paused = true
      server:advance(math.random() * 4 / 30)
      server.paused = false
      server:advance(0)
    end
    assert.is_true(status(server).late_ticks > 100)
    assert.near((server.world.now_ns - started) / 1e9, server:now(), 1 / 30)
    assert.same({ 0, 0 }, { status(server).skipped_ticks, status(server).leaves, ada.closed })
  end)
end)
