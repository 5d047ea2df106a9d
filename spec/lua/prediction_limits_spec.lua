local forger = require "spec.support.forger"
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"
local meddler = require "spec.support.meddler"
local predicted = require "spec.support.predicted"
local puppet = require "spec.support.puppet"

local TICK_S, NEVER = 1 / 30, 1 << 40
local LINK = { latency = 0.02, jitter = 0 }

--- Each message counts its runs in the sender's `hits`.
local COUNTED = {
  schema = "input note predicted by anyone { text: bytes(600) }\nrequest act predicted by anyone rate(999/s)",
  rules = [[local function count(player) mw.add(Pawn:get(player.name), "hits", 1) end
    mw.handle("note", count); mw.handle("act", count)]],
}

local function hits(side, name) return side:entity("Pawn", name).hits end

local function with_eve(parts, link)
  local server = predicted.serve(parts, link or LINK)
  return server, forger.join(server)
end

describe("the limit on", function()
  it("A predicted input, encoded", function()
    local server, eve = with_eve(COUNTED)
    local ada = server:join "Ada"
    limits.edge(512, "512 bytes", function(n) ada:post("note", { text = ("x"):rep(n - 2) }) end)
    for size = 512, 513 do
      eve:post("note", puppet.blob(("x"):rep(size - 2)))
      server:advance(0.3)
    end
    assert.same({ 1, 1 }, { hits(server, "Ada"), hits(server, "Eve") })
    assert.equal(1, limits.ctl(server, "status").refusals.malformed)
  end)

  it("Predicted messages that the server has yet to confirm", function()
    local server = predicted.serve(COUNTED, LINK)
    local ada = server:join "Ada"
    for _ = 1, 257 do
      ada:post "act"
    end
    ada:post("note", { text = "" })
    assert.equal(256, hits(ada, "Ada"))
    server:advance(1)
    assert.same({ 257, 257 }, { hits(server, "Ada"), hits(ada, "Ada") })
  end)

  it("Datagrams of predicted inputs", function()
    local server = predicted.serve(COUNTED, LINK)
    local ada, middle = meddler.join(server, "Ada")
    local in_step, most = 0, 0
    function middle.up(channel, packet)
      if channel ~= 1 then return packet end
      in_step = in_step + (#packet > 500 and 1 or 0)
    end
    server:each_step(function()
      most, in_step = math.max(most, in_step), 0
    end)
    for _ = 1, 10 do
      ada:post("note", { text = ("x"):rep(510) })
      server:advance(TICK_S)
    end
    middle.up = nil
    server:advance(1)
    assert.same({ 4, 10 }, { most, hits(server, "Ada") })
  end)

  it("Predicted inputs that wait on the server", function()
    local server, eve = with_eve(COUNTED)
    eve.puppet:send(1, forger.inputs(1, forger.input(eve:id "note", forger.stamp(0), "\0"):rep(129)))
    server:advance(6)
    assert.equal(128, hits(server, "Eve"))
  end)

  it("Predicted inputs in one tick", function()
    for count, moved in pairs { [16] = { 16, 16 }, [17] = { 16, 17 } } do
      local server = predicted.serve {
        server = 'mw.on("join", function(player) for key = 1, 17 do Pawn:spawn({ owner = player }, key) end end)',
      }
      local ada, counts = server:join "Ada", {}
      for key = 1, count do
        ada:post("move", { pawn = ada:entity("Pawn", key), dir = { x = 0.6, y = 0 } })
      end
      server:each_step(function()
        local now = server:count("Pawn", { at = { x = 0.1, y = 0 } })
        counts[1], counts[2] = counts[1] or now > 0 and now or nil, now
      end)
      server:advance(1)
      assert.same(moved, counts)
    end
  end)

  it("Ticks that late inputs may make up for", function()
    local server, eve = with_eve(COUNTED)
    server:advance(5)
    for _ = 1, 100 do
      eve:post("note", "\0")
    end
    server.world:wait_for("an input", function() return hits(server, "Eve") > 0 end)
    server:advance(2)
    assert.equal(1 + 60 + 250 * 30 // 1000, hits(server, "Eve"))
  end)

  it("Requests that wait for a predicted input", function()
    local server, eve = with_eve(COUNTED)
    local function ask(count, wait_s)
      eve.puppet:send(0, forger.stamped(NEVER, forger.stamp(0), eve:id "act"):rep(count))
      server:advance(wait_s)
      return hits(server, "Eve")
    end
    assert.same({ 0, 129, 129 }, { ask(128, 0.2), ask(1, 0.2), ask(1, 0.98) })
    server:advance(0.1)
    assert.equal(130, hits(server, "Eve"))
  end)

  it("Entities that one prediction spawns", function()
    for count, shown in pairs { [32] = 32, [33] = 0 } do
      local server = predicted.serve {
        schema = "entity Shot {}\nrequest burst predicted by anyone",
        rules = ('mw.handle("burst", function() for _ = 1, %d do mw.entity("Shot"):spawn {} end end)'):format(count),
      }
      local ada = server:join("Ada", { trace = { "m" } })
      ada:post "burst"
      assert.equal(shown, ada:count "Shot")
      server:advance(1)
      assert.same({ count, count - 32 }, { ada:count "Shot", inline.count(ada.log, "it spawns more than 32 entities") })
    end
  end)

  it("Families whose stream fields one player's inputs write", function()
    for count, is_reliable in pairs { [64] = false, [65] = true } do
      local server = predicted.serve({
        schema = "entity Ant { x: int stream(20) }",
        move = 'mw.handle("move", function() for ant in mw.entity("Ant"):each() do ant.x = ant.x + 1 end end)',
        server = ('for key = 1, %d do mw.entity("Ant"):spawn({}, key) end'):format(count),
      }, LINK)
      local ada, middle = meddler.join(server, "Ada")
      ada:say "/dir 1 0"
      local batches = 0
      function middle.down(channel, packet)
        batches = batches + (channel == 0 and 1 or 0)
        return packet
      end
      server:advance(2)
      assert.near(is_reliable and 60 or 0, batches, 4)
      assert.equal(0, ada:corrections())
    end
  end)

  it("A rewind", function()
    local server, eve = with_eve(predicted.TARGET, { latency = 0.4, jitter = 0 })
    server:advance(2)
    for _, ago_s in ipairs { 0.35, 0.45 } do
      eve:ask("snipe", forger.stamp(server:now() + 0.4, ago_s)) -- it is drawn two periods, or 0.1 s, before that
      server:advance(1)
    end
    local ages = inline.said(server)
    assert.near(0.45, tonumber(ages[1]), TICK_S + 0.002)
    assert.near(0.5, tonumber(ages[2]), 0.002)
  end)

  it("The time at which a client says that it sent a message", function()
    local function believed(latency, claim_s)
      local server, eve = with_eve({
        schema = "request when predicted by anyone",
        rules = 'mw.handle("when", function() print(">", mw.now() - ticked_at) end)',
        server = 'mw.on("tick", function() ticked_at = mw.now() end)',
      }, { latency = latency, jitter = 0 })
      server:advance(10)
      eve:ask("when", forger.stamp(claim_s))
      server:advance(1)
      return tonumber(inline.said(server)[1])
    end
    assert.near(-0.2 - 0.04, believed(0.02, 0), 0.02)
    assert.near(-0.5, believed(0.4, 0), 1e-6)
    assert.near(0.1 + TICK_S, believed(0.02, 1000), 1e-6)
  end)

  it("Corrections that are put off during a reload", function()
    local parts = { client = "dir = mw.vec(1, 0)" }
    local server = predicted.serve(parts, LINK)
    local ada, middle = meddler.join(server, "Ada")
    function middle.down(channel, packet) return channel ~= 2 and packet or nil end -- so the download never ends
    parts.move = predicted.MOVE:gsub("5 %*", "9 *")
    local began_s = server:now()
    server:edit("m", predicted.files(parts))
    limits.ctl(server, "reload", "m")
    server.world:wait_for("a correction", function() return ada:corrections() > 0 end)
    assert.near(2.1, server:now() - began_s, 0.1)
  end)
end)
