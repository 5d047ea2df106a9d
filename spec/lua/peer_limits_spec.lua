--- The limits on what a client sends. An honest one keeps to most of them by itself, so these use puppets.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local KIB, MIB, ctl, eval = limits.KIB, limits.MIB, limits.ctl, limits.eval
local puppet = require "spec.support.puppet"

local PING, GRIP, STEER = 2, 1, 3 -- messages are numbered in the order of their names

local function serve()
  return limits.serve({
    schema = [[entity Dot {}
      hold grip by anyone rate(999/s) { dot: Dot }
      request ping by anyone
      input steer by anyone rate(1/min) { dot: Dot? }]],
    server = [[pings, Dot = 0, mw.entity "Dot"
      for key = 1, 300 do Dot:spawn({}, key) end
      mw.handle("ping", function() pings = pings + 1 end)
      mw.handle("grip", function() end)
      mw.handle("steer", function() end)
      mw.command("/say <text:text>", {}, function() pings = pings + 1 end)]],
    client = "",
  }, { jitter = 0 })
end

--- Has a puppet do something so often, and once more; returns what `status` then counts under this heading.
local function counted(heading, most, act)
  local results = {}
  for index, count in ipairs { most, most + 1 } do
    local server = serve()
    act(puppet.join(server, { name = "Eve" }), count, server)
    server:advance(0.5)
    results[index] = {}
    for reason, number in pairs(ctl(server, "status")[heading]) do
      results[index][reason] = number > 0 and number or nil
    end
  end
  return results
end

--- An ENet command that no acknowledgement is asked for.
local function reliable(sequence, size) return (">BBI2s2"):pack(6, 2, sequence, ("x"):rep(size)) end

describe("a server that finds datagrams at every poll", function()
  for _, count in ipairs { 1, 64 } do -- the second fills a pass, and leaves the next one empty
    it(("still times out a silent player, with %d each time"):format(count), function()
      local server = serve()
      local eve = puppet.join(server, { name = "Eve" })
      server:join("Ada").paused, eve.paused = true, true
      for _ = 1, 230 do
        for _ = 1, count do
          eve.own:datagram((">BBI2"):pack(5, 255, 0))
        end
        server.world.now_ns = server.world.now_ns + 100000000
        server:advance(0)
      end
      assert.equal(1, inline.count(server.log, "Ada left (timeout)"))
    end)
  end
end)

describe("the limit on", function()
  it("A message without `rate`", function()
    local results = counted("refusals", 100, function(eve, n) eve:send(0, puppet.request(PING, ""):rep(n)) end)
    assert.same({ {}, { rate = 1 } }, results)
  end)

  it("Inputs waiting, and holds of one mod, for each player", function()
    local inputs = counted("refusals", 1 + 256, function(eve, n, server) -- the first is within its rate
      for id = 1, n do
        eve:send(1, "\0\0\0\0" .. puppet.uint(id) .. puppet.uint(STEER) .. puppet.blob(puppet.uint(id)))
        server:advance(0)
      end
    end)
    local holds = counted("refusals", 256, function(eve, n, server)
      for key = 1, n do
        eve:send(0, puppet.request(GRIP, puppet.uint(server:entity("Dot", key).id) .. "\1"))
      end
    end)
    assert.same({ { {}, { rate = 1 } }, { {}, { rate = 1 } } }, { inputs, holds })
  end)

  it("Refused messages from a client", function()
    local results = counted("refusals", 10000, function(eve, n) eve:send(0, puppet.request(PING, ""):rep(100 + n)) end)
    assert.same({ { rate = 10000 }, { rate = 10001, flood = 1 } }, results)
  end)

  it("Control messages from a client", function()
    local results = counted("refusals", 500, function(eve, n) eve:send(0, puppet.control("resync"):rep(n)) end)
    assert.same({ {}, { flood = 1 } }, results)
  end)

  it("A message between clients", function()
    local runs, message = puppet.control("runs", { "m" }), puppet.control("peer", "m", "a", "\0")
    local results = counted("refusals", 450, function(eve, n) eve:send(0, runs .. message:rep(n)) end)
    assert.same({ {}, { rate = 1 } }, results)
  end)

  it("A typed line", function()
    local function say(eve, size, times) eve:send(0, puppet.control("line", ("x"):rep(size)):rep(times)) end
    assert.same({ {}, { malformed = 1 } }, counted("refusals", 1000, function(eve, n) say(eve, n, 1) end))
    assert.same({ {}, { rate = 1 } }, counted("refusals", 50, function(eve, n) say(eve, 1, n) end))
    local server = serve()
    local ada = server:join "Ada"
    assert.matches("at most 1000 bytes", ada:say(("x"):rep(1001)))
    for _ = 1, 1001 do
      ada.node:call("line", "pasted")
    end
    server:advance(125)
    assert.same({ 1000, 1 }, { eval(server, "pings"), inline.count(ada.chat, "Too many lines are waiting") })
  end)

  it("A datagram", function()
    local results = counted("ignored", 1500, function(eve, n) eve.own:datagram(reliable(9, n - 8)) end)
    assert.same({ {}, { oversized = 1 } }, results)
  end)

  it("Datagrams from a client between two polls", function()
    local results = counted("ignored", 1024, function(eve, n, server)
      eve.paused = true
      server:advance(0.1)
      for _ = 1, n do
        eve.own:datagram((">BBI2"):pack(5, 255, 0))
      end
    end)
    assert.same({ {}, { flood = 1 } }, results)
  end)

  it("Packets that wait for an earlier one", function()
    local results = counted("ignored", 4096, function(eve, n, server)
      for sequence = 2, n + 1 do
        eve.own:datagram(reliable(sequence, 16))
        if sequence % 1000 == 0 then server:advance(0) end
      end
    end)
    assert.same({ {}, { flood = 1 } }, results)
  end)

  it("A packet from a client; an unreliable one", function()
    local function padded(size) -- an unknown key in a hello is ignored
      local frame = puppet.control("hello", { pad = ("x"):rep(size - 16 - 23) })
      return assert(#frame == size - 16 and frame, #frame)
    end
    local large = counted("ignored", 256 * KIB, function(eve, n) eve:send(0, padded(n)) end)
    assert.same({ {}, true }, { large[1], large[2].oversized > 0 })
    local unreliable = counted("refusals", 1160, function(eve, n)
      local input = "\1" .. puppet.uint(STEER) -- after the first packet its serial is old, and it is skipped
      eve:send(1, "\0\0\0\0" .. input .. puppet.blob "\0")
      eve:send(1, "\0\0\0\0" .. input .. puppet.blob(("x"):rep(500)) .. input .. puppet.blob(("x"):rep(n - 17 - 512)))
    end)
    assert.same({ {}, { oversized = 1 } }, unreliable)
  end)

  it("A packet from a server #long", function()
    for size, arrives in pairs { [16 * MIB] = true, [16 * MIB + 1] = false } do
      local server = serve()
      local host = puppet.listen()
      table.insert(server.world.members, host)
      local client = puppet.join({ world = server.world, port = host.port }, "", false)
      server:advance(0.2)
      host:send(2, ("x"):rep(size - 16))
      server:advance(15)
      assert.equal(arrives, client.packets[2][1] ~= nil)
    end
  end)

  it("A message of the handshake", function()
    for size, opens in pairs { [1024] = true, [1025] = false } do
      local server = serve()
      puppet.join(server, ("x"):rep(size - 64), false) -- after the key and two tags
      server:advance(0.2)
      local status = ctl(server, "status")
      assert.same({ opens, opens }, { status.handshakes == 1, status.ignored.oversized == 0 })
    end
  end)

  it("Handshakes completed", function()
    local server, crowd = serve(), {}
    ctl(server, "cap", "1")
    local function rush()
      repeat
        crowd[#crowd + 1] = puppet.join(server, { name = "P" .. #crowd }, false)
      until #crowd - ctl(server, "status").handshakes >= 30
    end
    server:each_step(rush)
    server:advance(0.5)
    local before = ctl(server, "status").handshakes
    server:advance(1)
    assert.near(200, ctl(server, "status").handshakes - before, 16)
  end)

  it("Connecting; the handshake; silence", function()
    local function lasts(seconds, server, is_over)
      server:advance(seconds - 0.3)
      assert.is_falsy(is_over())
      server:advance(0.6)
      assert.is_truthy(is_over())
    end
    local server = serve()
    server.paused = true
    local ada = server:join("Ada", { wait = false })
    lasts(8, server, function() return ada.closed end)

    server = serve()
    puppet.join(server, ("x"):rep(1000), false) -- its last message never gets through
    lasts(20, server, function() return ctl(server, "status").refusals.handshake end)

    server = serve()
    ada = server:join "Ada"
    ada.paused = true
    eval(server, "mw.players()[1]:tell 'Are you there?'")
    lasts(20, server, function() return not server:player "Ada" end)
  end)

  it("A missing hello", function()
    local server = serve()
    local eve = puppet.join(server, { name = "Eve" }, false)
    server:advance(64.5)
    assert.same({ 12, "loading" }, { eve:heard "hello?", server:player("Eve"):status "m" })
    server:advance(1)
    assert.same({ 12, "stale" }, { eve:heard "hello?", server:player("Eve"):status "m" })
  end)
end)
