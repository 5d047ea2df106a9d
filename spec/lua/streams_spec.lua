local inline = require "spec.support.inline"
local loss = require "spec.support.loss"

it("a stream field's unsent change does no harm when a restore gives its id to a new entity", function()
  local server = inline.serve { schema = "entity Dot saved { x: int stream(1) }", server = "Dot = mw.entity 'Dot'" }
  server:eval("m", "Dot:spawn({ x = 1 }, 1)")
  local ada = server:join "Ada"
  server:ctl "save start"
  for x = 2, 4 do
    server:eval("m", "Dot:get(1).x = " .. x)
    server:advance(0.05)
    server:eval("m", 'Dot:get(1):despawn() mw.restore "start"')
    server:advance(0.3)
  end
  assert.equal(1, ada:first("Dot").x)
end)

describe("a stream field", function()
  local MOVER = {
    schema = [[
      setting moving: bool = true
      entity Dot { at: vec3(-4096..4096, 0.01) stream(20), slow: int stream(2), tag: string(8)? stream(20) }
      request warp by anyone { x: float }]],
    server = [[local Dot = mw.entity "Dot"
      local dot = Dot:get(1) or Dot:spawn({}, 1)
      mw.handle("warp", function(_, msg) dot.at, dot.slow = { x = msg.x, y = 0, z = 0 }, -1 end)
      mw.on("tick", function(dt)
        if not mw.settings.moving then return end
        dot.at, dot.slow = { x = dot.at.x + 30 * dt, y = 0, z = 0 }, dot.slow + 1
        dot.tag = dot.slow % 5 > 0 and tostring(dot.slow) or nil
      end)]],
    client = [[local Dot, counts = mw.entity "Dot", { at = 0, slow = 0, tag = 0 }
      Dot:on("change", function(_, field) counts[field] = counts[field] + 1 end)
      mw.command("/counts", {}, function() return counts.at .. " " .. counts.slow end)
      mw.command("/warp", {}, function()
        mw.ask("warp", { x = -77 })
        return Dot:get(1).at.x .. " " .. Dot:get(1).slow
      end)
      mw.command("/watch", {}, function()
        mw.on("tick", function() print(">", mw.smooth(Dot:get(1), "at").x) end)
      end)]],
  }

  local function state(side)
    local dot = side:entity("Dot", 1)
    return { dot.at, dot.slow, dot.tag }
  end

  it("is sent at its own rate", function()
    local server = inline.serve(MOVER)
    local ada = server:join "Ada"
    server:advance(10)
    local at, slow = ada:say("/counts"):match "(%d+) (%d+)"
    assert.near(202, tonumber(at), 4)
    assert.near(20, tonumber(slow), 1)
  end)

  it("costs nothing once it has stopped and is acknowledged: only the time is sent, each second", function()
    local server = inline.serve(MOVER, { latency = 0.05 })
    local ada = server:join("Ada", { tap = true })
    server:ctl "set m.moving off"
    server:advance(2)
    local packets = #ada.traffic
    server:advance(10)
    assert.equal(packets + 10, #ada.traffic)
    for index = packets + 1, #ada.traffic do
      assert.matches("^\1[\x80-\xFF]*[^\x80-\xFF]$", ada.traffic[index])
    end
  end)

  it("heals after heavy loss", function()
    local _ <close> = loss.expect(0.35)
    for seed = 1, 10 do
      local server = inline.serve(MOVER, { latency = 0.05, jitter = 0.03, loss = 0.35, duplicates = 0.2, seed = seed })
      local ada = server:join "Ada"
      server:advance(3)
      server:ctl "set m.moving off"
      server:advance(4)
      assert.same(state(server), state(ada))
    end
  end)

  it("never goes backwards, though packets are reordered and repeated", function()
    local _ <close> = loss.expect(0.1)
    local server = inline.serve(MOVER, { latency = 0.08, jitter = 0.07, loss = 0.1, duplicates = 0.3 })
    local dot, furthest = server:join("Ada"):entity("Dot", 1), 0
    server:each_step(function()
      assert.is_true(dot.at.x >= furthest)
      furthest = dot.at.x
    end)
    server:advance(20)
    assert.is_true(furthest > 550)
  end)

  it("is current in a spawn, and in the answer to a request that wrote it", function()
    local _ <close> = loss.expect(0.3)
    local server = inline.serve(MOVER, { latency = 0.05, loss = 0.3 })
    server:advance(0.2)
    server:command "set m.moving off" -- between two turns of `slow`
    local ada = server:join "Ada"
    assert.same(state(server), state(ada))
    server:ctl "set m.moving off"
    ada:say "/warp"
    server.world:wait_for("the answer", function() return ada.chat[1] end)
    assert.equal("-77.0 -1", ada.chat[1].text)
  end)

  it("says when the server took its sample", function()
    local server = inline.serve(MOVER, { latency = 0.1 })
    local ada = server:join "Ada"
    server:advance(2)
    local dot = ada:entity("Dot", 1)
    assert.near(dot.at.x / 30, ada:sampled(dot), 1e-5)
    assert.near(server:now() - 0.12, ada:sampled(dot), 0.05)
  end)

  it("can be read smoothly, without a jump at a reload", function()
    local server = inline.serve(MOVER, { latency = 0.05, jitter = 0.01, duplicates = 0 })
    local ada = server:join "Ada"
    ada:say "/watch"
    server:advance(2)
    server:reload(
      "m",
      inline.files { client = 'mw.on("tick", function() print(">", mw.smooth(mw.entity("Dot"):get(1), "at").x) end)' }
    )
    server:advance(2)
    local values = inline.said(ada)
    for index = 15, #values do
      assert.near(1, values[index] - values[index - 1], 0.45) -- raw, each tick would bring 0, 1 or 2
    end
    assert.is_true(#values > 120)
  end)

  it("is sent as a delta, at a fraction of its size", function()
    local function bytes_per_sample(step)
      local server = inline.serve {
        schema = "entity Dot { at: vec3(-40000..40000, 0.01) stream(30) }",
        server = ([[local Dot = mw.entity "Dot"
          for index = 1, 100 do Dot:spawn({}, index) end
          mw.on("tick", function()
            for dot in Dot:each() do
              local v = dot.at.x > 0 and -@ or @
              dot.at = { x = v, y = v, z = v }
            end
          end)]]):gsub("@", step),
      }
      local ada = server:join "Ada"
      local before = ada.node:call("traffic").bytes_in
      server:advance(2)
      return (ada.node:call("traffic").bytes_in - before) / 6000
    end
    assert.is_true(bytes_per_sample(0.1) < 7)
    assert.is_true(bytes_per_sample(30000) > 9)
  end)

  it("shares a short budget fairly, and still converges", function()
    local server = inline.serve {
      schema = "setting moving: bool = true\nentity Dot { n: int stream(30), pad: bytes(60) stream(30) }",
      server = [[local Dot, n = mw.entity "Dot", 0
        for index = 1, 600 do Dot:spawn({}, index) end
        mw.on("tick", function()
          n = n + 1
          for dot in Dot:each() do
            if mw.settings.moving then dot.n, dot.pad = n, ("%60d"):format(n) end
          end
        end)]],
      client = [[local counts = {}
        mw.entity("Dot"):on("change", function(dot, field) counts[dot.key] = (counts[dot.key] or 0) + #field % 3 end)
        mw.command("/forget", {}, function() counts = {} end)
        mw.command("/spread", {}, function()
          return math.min(table.unpack(counts, 1, 600)) .. " " .. math.max(table.unpack(counts, 1, 600))
        end)]],
    }
    local ada = server:join "Ada"
    ada:say "/forget" -- the dots arrived over several ticks, so the first have had more changes
    local before = ada.node:call("traffic").bytes_in
    server:advance(3)
    assert.is_true(ada.node:call("traffic").bytes_in - before <= 91 * 4 * 1160)
    local least, most = ada:say("/spread"):match "(%d+) (%d+)"
    assert.is_true(tonumber(least) >= 8 and most - least <= 1)
    server:ctl "set m.moving off"
    server:advance(1)
    for _, dot in ipairs(ada:entities "Dot") do
      assert.equal(server:entity("Dot", 1).n, dot.n)
    end
  end)
end)

describe("a family's stream fields", function()
  for what, members in pairs { ["in one packet"] = 6, ["too many for a packet"] = 300 } do
    it("arrive together, " .. what .. ", while members come, go and change parents", function()
      local _ <close> = loss.expect(0.2)
      local server = inline.serve({
        schema = "entity Car { n: int stream(15), far: float stream(15) }",
        server = ([[local Car, n = mw.entity "Car", 0
          local roots = { Car:spawn({}, 1), Car:spawn({}, 2) }
          for index = 1, 2 * @ do Car:spawn { parent = roots[index % 2 + 1] } end
          mw.on("tick", function()
            n = n + 1
            for car in Car:each() do
              local odds = car.parent and math.random(40 * @) or 0
              if odds == 1 then car.parent = roots[math.random(2)] end
              if odds == 2 then car:despawn(); car = Car:spawn { parent = roots[math.random(2)] } end
              car.n, car.far = n, n
            end
          end)]]):gsub("@", members),
        client = [[local Car = mw.entity "Car"
          mw.on("tick", function()
            for car in Car:each() do assert(car.n == (car.parent or car).n, "a family was partly updated") end
          end)]],
      }, { latency = 0.075, jitter = 0.04, loss = 0.2, duplicates = 0.1 })
      local ada = server:join "Ada"
      server:advance(members > 10 and 6 or 60)
      assert.near(server:entity("Car", 1).n, ada:entity("Car", 1).n, 90)
    end)
  end

  it("arrive together when a root that is seen by distance loses its only child", function()
    local _ <close> = loss.expect(0.2)
    local server = inline.serve({
      schema = "entity Car { at: vec2(0..4096, 1) position stream(30) }\nsetting noise: int = 0",
      server = [[local Car = mw.entity "Car"
        local cars = { Car:spawn {}, Car:spawn {} }
        cars[3] = Car:spawn { parent = cars[1] }
        mw.on("join", function(player) mw.focus(player, cars[1], 10) end)
        mw.on("tick", function()
          mw.settings.noise = mw.settings.noise + 1 -- when it is lost, the news of a new parent waits behind it
          if mw.settings.noise % 30 == 0 then cars[3].parent = cars[3].parent == cars[1] and cars[2] or cars[1] end
          for _, car in ipairs(cars) do mw.add(car, "at", 1, 0) end
        end)]],
      client = [[mw.on("tick", function()
        for car in mw.entity("Car"):each() do
          assert(car.at.x == (car.parent or car).at.x, "a family was partly updated")
        end
      end)]],
    }, { latency = 0.075, jitter = 0.04, loss = 0.2 })
    local ada = server:join "Ada"
    server:advance(30)
    assert.equal(3, #ada:entities "Car")
  end)
end)

describe("an unreliable event", function()
  local MOD = {
    schema = "event puff unreliable { n: int, pad: bytes(2000) }",
    server = [[local n = 0
      mw.on("join", function(player) mw.send(player, "puff", { n = 0 }) end)
      mw.command("/burst <n:int> <size:int>", {}, function(_, args)
        for _ = 1, args.n do mw.broadcast("puff", { pad = ("x"):rep(args.size) }) end
      end)
      mw.on("ready", function() mw.every(0, function() n = n + 1; mw.broadcast("puff", { n = n }) end) end)]],
    client = 'mw.handle("puff", function(msg) print(">", msg.n) end)',
  }

  it("is held until the client is ready, and after that may be lost but is never repeated or late", function()
    local _ <close> = loss.expect(0.2)
    local server = inline.serve(MOD, { latency = 0.05, jitter = 0.01, loss = 0.2, duplicates = 0.3 })
    local ada = server:join "Ada"
    server:advance(20)
    local heard = inline.said(ada)
    assert.equal("0", heard[1])
    for index = 3, #heard do
      assert.is_true(tonumber(heard[index]) > tonumber(heard[index - 1]))
    end
    assert.near(0.8, #heard / heard[#heard], 0.08)
  end)

  it("must fit a datagram, and what does not fit a tick is counted", function()
    local server = inline.serve(MOD)
    server:join "Ada"
    server:expect_error "m.puff.pad: too large; the limit is 1000 bytes"
    assert.is_nil((server:ctl "burst 1 1000"))
    server:ctl "burst 10 990"
    assert.same({ rate = 2 }, select(2, server:ctl "status").refusals)
  end)
end)
