--- The limits on what a server sends.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local KIB, MIB, ctl, eval, serve = limits.KIB, limits.MIB, limits.ctl, limits.eval, limits.serve
local puppet = require "spec.support.puppet"

local TICK_S = 1 / 30

local function bytes_of(packets) return #table.concat(packets) end

--- Lets exactly one more tick run, and what it sends arrive.
local function tick(server)
  local ticks = ctl(server, "status").ticks
  server.world:wait_for("a tick", function() return ctl(server, "status").ticks > ticks end)
end

--- Connects so many, and returns a function with which they all say hello at once.
local function gather(server, count)
  local crowd = {}
  for number = 1, count do
    crowd[number] = puppet.join(server, { name = "P" .. number }, false)
    if number % 30 == 0 or number == count then server:advance(0.25) end
  end
  assert.equal(count, ctl(server, "status").players)
  return function()
    tick(server)
    for _, member in ipairs(crowd) do
      member:hello(ctl(server, "mods").mods[1].client_hash)
    end
    return crowd
  end
end

--- What the server sends in the next tick.
local function bytes_in_tick(server)
  local before = ctl(server, "status").bytes_out
  tick(server)
  return ctl(server, "status").bytes_out - before
end

local function spawn(count, fields)
  return ("Dot = mw.entity 'Dot'; for _ = 1, %d do Dot:spawn { %s } end"):format(count, fields)
end

describe("the limit on", function()
  it("View calls in a tick", function()
    local server = serve({
      schema = "entity Dot { seen: bool viewer }",
      server = spawn(1001, "")
        .. "; mw.view(Dot, 'seen', function() calls = (calls or 0) + 1; for _ = 1, 999 do end end)",
    }, { tick = 1000 }) -- so 1,000 of these take far more than an eighth of it
    server:join "Ada"
    local before = eval(server, "calls")
    eval(server, "mw.refresh()")
    for _, expected in ipairs { 1000, 1001 } do
      tick(server)
      assert.equal(expected, eval(server, "calls") - before)
    end
  end)

  it("View calls in a tick, on a server that has no time to spare", function()
    local server = serve({
      schema = "entity Dot { seen: bool viewer, n: int }",
      server = spawn(1350, "") .. "; mw.view(Dot, 'seen', function() calls = (calls or 0) + 1; return lit end)",
      client = "mw.entity('Dot'):on('change', function(_, field) if field == 'n' then print '> n' end end)",
    }, { tick = 1000, latency = 0 })
    local ada = server:join "Ada"
    eval(server, "stop = mw.on('tick', function() for _ = 1, 1200000 do end end)") -- far over a tick of 1 ms
    tick(server)
    local before = eval(server, "calls")
    eval(server, "lit = true; mw.refresh()")
    tick(server)
    eval(server, "for dot in Dot:each() do last = dot end; last.n = 1")
    for _, expected in ipairs { 1100, 1200, 1300 } do
      tick(server)
      assert.equal(expected, eval(server, "calls") - before)
    end
    assert.same({ "n" }, inline.said(ada), "a change waits for no view")
    tick(server)
    assert.equal(1350, eval(server, "calls") - before)
  end)

  it("Unreliable events for a player in one tick", function()
    local server = serve {
      schema = "event spark unreliable { data: bytes(900) }",
      client = "mw.handle('spark', function() print '> got' end)",
    }
    local ada = server:join "Ada"
    eval(server, "for _ = 1, 17 do mw.broadcast('spark', { data = ('x'):rep(507) }) end") -- 512 bytes with framing
    server:advance(0.2)
    assert.same({ 16, { rate = 1 } }, { #inline.said(ada), ctl(server, "status").refusals })
  end)

  local STREAMS = {
    schema = "entity Dot { data: bytes(1000) stream(30) }",
    server = spawn(5, "")
      .. "; function stir() for dot in Dot:each() do dot.data = ('%99f'):format(mw.now()):rep(10) end end",
  }

  it("Samples for a player in one tick", function()
    local server = serve(STREAMS, { jitter = 0 })
    local ada, counts = puppet.join(server, { name = "Ada" }), {} -- a puppet acknowledges none
    for number = 1, 18 do
      eval(server, "stir()")
      ada.packets[1] = {}
      tick(server)
      counts[number] = #ada.packets[1]
    end
    assert.same({ 4, 4, 1 }, { counts[1], counts[17], counts[18] })
  end)

  it("Samples for all in one tick #long", function()
    local server = serve(STREAMS, { jitter = 0, max_players = 2200 })
    gather(server, 2200)()
    server:advance(1)
    eval(server, "stir()")
    assert.near(8.15, bytes_in_tick(server) / MIB, 0.2) -- of the 8.5 that are wanted, with the packets' own bytes
  end)

  it("Entities coming into view", function()
    for count, expected in pairs { [1] = 32, [17] = 512 } do
      local server = serve(
        { schema = "entity Dot { data: bytes(100) }", server = spawn(900, "data = ('x'):rep(100)") },
        { jitter = 0 }
      )
      gather(server, count)()
      assert.near(expected, bytes_in_tick(server) / KIB, expected / 100)
    end
  end)

  --- Has a crowd ask for a mod's one asset, and then stop acknowledging.
  local function fetch_asset(asset, count)
    local server = serve({ ["assets/big"] = asset }, { jitter = 0 })
    local crowd = gather(server, count)()
    server:advance(0.2)
    tick(server)
    for number, member in ipairs(crowd) do
      member:send(0, puppet.control("fetch", { { inline.sha256(asset), number } }))
      member:update(server.world.now_ns)
      member.paused = true
    end
    return server, crowd
  end

  it("Downloads", function()
    for count, expected in pairs { [1] = 12, [24] = 264 } do -- the chunk that passes 256 KiB is the last
      local server = fetch_asset(inline.noise(MIB), count)
      assert.near(expected, bytes_in_tick(server) / KIB, 1)
      assert.near(count * 12 - expected, bytes_in_tick(server) / KIB, 1)
    end
    local server = serve { ["assets/big"] = inline.noise(4 * MIB) }
    local ada = server:join("Ada", { wait = false })
    server:advance(0.5)
    local before = ada.node:call("screen").progress.received
    ada.paused = true
    server:advance(2 * TICK_S)
    ada.node:update(server.world.now_ns) -- she takes all that is in flight
    assert.near(40, (ada.node:call("screen").progress.received - before) / KIB, 1)
  end)

  it("Bytes compressed for downloads", function()
    local server, crowd = fetch_asset(("x"):rep(4 * MIB), 1)
    tick(server)
    crowd[1]:update(server.world.now_ns)
    -- Each chunk holds what the window has room for, which starts at 12 KiB, and counts for 2 KiB more.
    assert.near(1024 / (11 + 2), #crowd[1].packets[2], 3)
  end)

  it("Files that a client has asked for", function()
    for count, refusals in pairs { [512] = {}, [513] = { malformed = 1 } } do
      local server, requests = serve({}, { jitter = 0 }), {}
      for number = 1, count do
        requests[number] = { ("0"):rep(64), 0 }
      end
      local eve = puppet.join(server, { name = "Eve" })
      eve:send(0, puppet.control("fetch", requests))
      server:advance(0.5)
      assert.same({ refusals, next(refusals) and 0 or count }, { ctl(server, "status").refusals, #eve.packets[2] })
    end
  end)

  it("Requests for events during a download", function()
    for count, heard in pairs { [10] = 1, [11] = 0 } do
      local server = serve({ schema = "event news { text: string(9) }" }, { jitter = 0 })
      local eve = puppet.join(server, { name = "Eve" })
      server:edit("m", { ["shared/new.lua"] = "" })
      ctl(server, "reload", "m")
      eve:send(0, puppet.control("downloading", { 1 }):rep(count))
      server:advance(0.1)
      eval(server, "mw.broadcast('news', { text = 'headline' })")
      server:advance(0.1)
      assert.equal(heard, eve:heard "headline")
    end
  end)

  it("Events held for a client that is loading their mod", function()
    local server = serve {
      schema = "event big { data: bytes(60000) }",
      client = "mw.handle('big', function(m) print('>', m.data:sub(1, 1)) end)"
        .. "mw.on('resync', function() print '> resync' end)",
    }
    local ada = server:join("Ada", { wait = false })
    server.world:wait_for("the handshake", function() return server:player "Ada" end)
    ada.paused = true
    for number = 1, 120 do
      server:advance(0.13)
      local call = number <= 70 and "mw.broadcast('big', { data = ('b'):rep(%d) })"
        or "mw.send(mw.players()[1], 'big', { data = ('s'):rep(%d) })"
      eval(server, call, 32 * KIB - 7) -- the rest is framing
    end
    ada.paused = false
    server:advance(2)
    assert.equal(("b"):rep(64) .. ("s"):rep(32) .. "resync", table.concat(inline.said(ada)))
    assert.equal(1, inline.count(server.log, "Ada missed 24 events while loading"))
    assert.equal(1, #ada.chat)
    assert.matches("you missed 24 of the game's events", ada.chat[1].text)
    assert.same({ { inactive = 24 } }, { ctl(server, "status").refusals, ada.closed })
  end)

  it("Unreliable events among those", function()
    local server = serve {
      schema = "event noise unreliable { data: bytes(1000) }\nevent prize { data: bytes(1000) }",
      client = "for _, name in ipairs { 'noise', 'prize' } do mw.handle(name, function() print('>', name) end) end",
    }
    local ada = server:join("Ada", { wait = false })
    server.world:wait_for("the handshake", function() return server:player "Ada" end)
    ada.paused = true
    for _ = 1, 50 do
      server:advance(0.25)
      eval(server, "for _ = 1, 50 do mw.broadcast('noise', { data = ('n'):rep(995) }) end") -- 1,000 bytes when framed
    end
    eval(server, "mw.broadcast('prize', { data = ('p'):rep(995) })")
    ada.paused = false
    server:advance(2)
    assert.same({ 1, 256 * KIB // 1000 }, { inline.count(ada.log, "prize"), inline.count(inline.said(ada), "noise") })
  end)

  it("Rows looked at for players who join", function()
    for rows, served in pairs { [19998] = 2, [19999] = 1 } do -- and the settings are one more
      local server = serve({ schema = "entity Dot {}", server = spawn(rows, "") }, { jitter = 0 })
      local crowd = gather(server, 2)()
      tick(server)
      local count = 0
      for _, member in ipairs(crowd) do
        count = count + (bytes_of(member.packets[0]) > 10 * KIB and 1 or 0)
      end
      assert.equal(served, count)
    end
  end)

  local BIG = {
    schema = "entity Dot { data: bytes(60000) }\nevent big { data: bytes(60000) }",
    server = spawn(80, "") .. [[
      function fill(bytes)
        for dot in Dot:each() do dot.data = ('x'):rep(math.min(bytes, 60000)); bytes = bytes - #dot.data end
      end]],
    client = "mw.handle('big', function() print '> got' end)",
  }

  it("Unacknowledged data for a client", function()
    for bytes, held_back in pairs { [128 * KIB - 100] = false, [128 * KIB] = true } do
      local server = serve(BIG)
      server:join("Ada").paused = true
      eval(server, "fill(%d)", bytes)
      tick(server)
      eval(server, "mw.broadcast('big', {})")
      assert.equal(held_back, bytes_in_tick(server) == 0)
    end
  end)

  it("Events and answers waiting for a client", function()
    local server = serve(BIG)
    server:join("Ada").paused = true
    eval(server, "fill(%d)", 128 * KIB)
    for _ = 1, 128 do
      server:advance(0.13)
      eval(server, "mw.broadcast('big', { data = ('x'):rep(%d) })", 32 * KIB - 8) -- the rest is framing
    end
    server:advance(TICK_S)
    assert.is_truthy(server:player "Ada")
    eval(server, "mw.broadcast('big', {})")
    server:advance(TICK_S)
    assert.same({ slow = 1 }, ctl(server, "status").refusals)
  end)

  it("One tick's changes for a client", function()
    for bytes, parts in pairs { [4 * MIB - 2 * KIB] = 1, [4 * MIB + 60000] = 2 } do
      local server = serve(BIG)
      local ada = server:join("Ada", { tap = true })
      ada.traffic = {}
      eval(server, "fill(%d)", bytes)
      tick(server)
      assert.same({ parts, true }, { #ada.traffic, bytes_of(ada.traffic) > bytes })
    end
  end)

  it("Resyncs", function()
    local server = serve({ client = "" }, { jitter = 0 })
    local ada = puppet.join(server, { name = "Ada" })
    for _, expected in ipairs { 1, 1, 2 } do
      ada:send(0, puppet.control "resync")
      server:advance(0.45)
      assert.equal(expected, ada:heard "resynced")
    end
  end)

  it("Catching up after a stall", function()
    for due, skipped in pairs { [5] = 0, [6] = 1 } do
      local server = serve {}
      tick(server)
      server.paused = true
      server:advance((due + 0.1) * TICK_S)
      local before = ctl(server, "status").ticks
      server.paused = false
      server:advance(0)
      assert.same({ 5, skipped }, { ctl(server, "status").ticks - before, ctl(server, "status").skipped_ticks })
    end
  end)
end)
