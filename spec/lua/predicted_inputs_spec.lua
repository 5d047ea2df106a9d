local inline = require "spec.support.inline"
local loss = require "spec.support.loss"
local predicted = require "spec.support.predicted"

local function x_of(side, name) return side:entity("Pawn", name or "Ada").at.x end

--- Records, in each of the client's ticks, where the pawn is and where it is drawn once the tick's move is made.
local RECORD = [[mw.on("tick", function()
  local pawn = Pawn:get(mw.me.name)
  if pawn then print(">", pawn.at.x, mw.smooth(pawn, "at").x) end
end)]]

local function recorded(client)
  local held, drawn = {}, {}
  for index, line in ipairs(inline.said(client)) do
    held[index], drawn[index] = tonumber(line:match "^%S+"), tonumber(line:match "%S+$")
  end
  client.log = {}
  return held, drawn
end

describe("a predicted input", function()
  it("shows at once, and the server then gets the same result", function()
    local server = predicted.serve()
    local ada = server:join "Ada"
    local pawn = ada:entity("Pawn", "Ada")
    ada:smooth(pawn, "at")
    server:advance(0.1)
    ada:post("move", { pawn = pawn, dir = { x = 0.6, y = 0 } })
    assert.equal(0.1, x_of(ada))
    assert.near(0.1, ada:smooth(pawn, "at").x, 1e-9)
    assert.equal(0, x_of(server))
    server:each_step(function() assert.equal(0.1, x_of(ada)) end)
    server:advance(2)
    assert.equal(0.1, x_of(server))
    assert.equal(0, ada:corrections())
  end)

  it("runs once each and in order on a bad link, and a player alone is never corrected", function()
    local _ <close> = loss.expect(0.05)
    local server = predicted.serve({
      schema = "input count predicted by anyone { n: int }",
      rules = [[mw.handle("count", function(player, msg)
        local pawn = Pawn:get(player.name)
        assert(msg.n == pawn.hits + 1)
        pawn.hits = msg.n
      end)]],
      client = RECORD .. [[local n = 0
        mw.on("tick", function() if dir and dir.x > 0 then n = n + 1; mw.post("count", { n = n }) end end)]],
    }, predicted.BAD_LINK)
    local ada = server:join "Ada"
    ada:say "/dir 0.6 0"
    recorded(ada)
    server:advance(30)
    local held, drawn = recorded(ada)
    for index = 2, #held do
      assert.near(0.1, held[index] - held[index - 1], 1e-9)
      assert.near(held[index], drawn[index], 0.03)
    end
    assert.is_true(#held > 850)
    ada:say "/dir 0 0"
    server:advance(2)
    assert.equal(x_of(ada), x_of(server))
    assert.near(x_of(server) * 10, server:entity("Pawn", "Ada").hits, 1e-6)
    assert.equal(0, ada:corrections())
  end)

  it("tells listeners of each move once", function()
    local server = predicted.serve { client = 'Pawn:on("change", function(pawn) print(">", pawn.at.x) end)' }
    local ada = server:join "Ada"
    for _ = 1, 3 do
      ada:post("move", { pawn = ada:entity("Pawn", "Ada"), dir = { x = 0.6, y = 0 } })
      server:advance(1 / 30)
    end
    server:advance(3)
    assert.same({ "0.1", "0.2", "0.3" }, inline.said(ada))
  end)

  it("is sent once in a tick, and the newest of any more waits for the next", function()
    local server = predicted.serve()
    local ada = server:join "Ada"
    for _, x in ipairs { 0.6, 0.12, 0.3 } do
      ada:post("move", { pawn = ada:entity("Pawn", "Ada"), dir = { x = x, y = 0 } })
    end
    server:advance(1)
    assert.equal(0.15, x_of(server))
  end)

  it("runs once in a tick for each entity that its guard checks, and otherwise once", function()
    local server = predicted.serve {
      schema = "input shove predicted by anyone { other: Pawn }",
      rules = 'mw.handle("shove", function() mw.add(Pawn:get "Ada", "hits", 1) end)',
      server = 'mw.on("join", function(player) Pawn:spawn({ owner = player }, "pet") end)',
      client = [[mw.on("tick", function()
        for pawn in Pawn:each() do
          mw.post("move", { pawn = pawn, dir = mw.vec(0.6, 0) })
          mw.post("shove", { other = pawn })
        end
      end)]],
    }
    local ada = server:join "Ada"
    server:advance(3)
    assert.near(9, x_of(server), 0.5)
    assert.equal(x_of(server), x_of(server, "pet"))
    assert.near(x_of(server) * 10, server:entity("Pawn", "Ada").hits, 1.5)
    assert.equal(0, ada:corrections())
  end)

  it("is corrected when the server disagrees, and the correction is eased and traced", function()
    local server = predicted.serve { client = RECORD }
    local ada = server:join("Ada", { trace = { "m" } })
    ada:say "/dir 0.6 0"
    server:advance(1)
    recorded(ada)
    local pawn = server:entity("Pawn", "Ada")
    pawn.at = { x = pawn.at.x + 3, y = 0 }
    server:advance(1)
    assert.equal(1, ada:corrections())
    assert.matches("correction: m.Pawn#%d+.at was shown as {x=[%d.]+ y=0.0}, and is {x=", table.concat(ada.log, "\n"))
    local held, drawn = recorded(ada)
    local held_jump, drawn_jump = 0, 0
    for index = 2, #held do
      held_jump = math.max(held_jump, held[index] - held[index - 1])
      drawn_jump = math.max(drawn_jump, drawn[index] - drawn[index - 1])
    end
    assert.near(3.1, held_jump, 1e-9)
    assert.is_true(drawn_jump < 1.5)
    assert.near(held[#held], drawn[#drawn], 0.03)
  end)

  it("is not predicted for a pawn that the player does not own", function()
    local server = predicted.serve()
    local ada = server:join "Ada"
    server:join "Bob"
    ada:post("move", { pawn = ada:entity("Pawn", "Bob"), dir = { x = 1, y = 0 } })
    assert.equal(0, x_of(ada, "Bob"))
    server:advance(1)
    assert.equal(0, x_of(server, "Bob"))
  end)

  it("is seen by the others, and the server can move the pawn again afterwards", function()
    local _ <close> = loss.expect(0.05)
    local server = predicted.serve({}, predicted.BAD_LINK)
    local ada, bob = server:join "Ada", server:join "Bob"
    ada:say "/dir 1 0"
    server:advance(3)
    ada:say "/dir 0 0"
    server:advance(3)
    assert.equal(x_of(server), x_of(bob))
    server:entity("Pawn", "Ada").at = { x = -7, y = 0 }
    server:advance(1)
    assert.same({ -7, -7 }, { x_of(ada), x_of(bob) })
    assert.equal(0, ada:corrections())
  end)

  it("drains the server's buffer after a burst", function()
    local server = predicted.serve()
    local ada = server:join "Ada"
    ada:say "/dir 0.6 0"
    server:advance(2)
    local usual = x_of(ada) - x_of(server)
    server.paused = true
    server:advance(1)
    server.paused = false
    server:advance(0.2)
    assert.is_true(x_of(ada) - x_of(server) > usual + 1)
    server:advance(8)
    assert.near(usual, x_of(ada) - x_of(server), 0.21)
    assert.equal(0, ada:corrections())
  end)

  it("runs before a request that was sent after it", function()
    local _ <close> = loss.expect(0.05)
    local server = predicted.serve({
      schema = "request where by anyone -> { x: float }",
      server = 'mw.handle("where", function(player) return { x = Pawn:get(player.name).at.x } end)',
    }, predicted.BAD_LINK)
    local ada = server:join "Ada"
    ada:say "/dir 1 0"
    for _ = 1, 40 do
      local x = x_of(ada)
      assert.is_true(ada:ask("where").x >= x)
    end
  end)

  it("runs after a predicted request that was sent before it, and so can name what that spawns", function()
    local _ <close> = loss.expect(0.05)
    local server = predicted.serve({
      schema = "entity Car { x: int }\nrequest build predicted by anyone\ninput push predicted by anyone { car: Car }",
      rules = [[mw.handle("build", function() mw.entity("Car"):spawn() end)
        mw.handle("push", function(_, msg) mw.add(msg.car, "x", 1) end)]],
    }, predicted.BAD_LINK)
    local ada = server:join "Ada"
    for count = 1, 100 do
      ada:post "build"
      ada:post("push", { car = ada:entities("Car")[count] })
      server:advance(0.5)
    end
    server:advance(2)
    assert.same({ 100, 0 }, { server:count("Car", { x = 1 }), ada:corrections() })
  end)

  it("costs nothing for the members of its family that stand still, and loses no change of theirs", function()
    local _ <close> = loss.expect(0.05)
    local server = predicted.serve({
      schema = "entity Part { n: int stream(1) }",
      server = [[mw.on("join", function(player)
        for key = 1, 200 do mw.entity("Part"):spawn({ parent = Pawn:get(player.name) }, key) end
      end)]],
    }, predicted.BAD_LINK)
    local ada = server:join "Ada"
    ada:say "/dir 1 0"
    server:advance(2)
    local before = ada.node:call("traffic").bytes_in
    server:advance(10)
    assert.is_true(ada.node:call("traffic").bytes_in - before < 20000)
    server:entity("Part", 7).n = 5
    server:advance(3)
    assert.same({ 5, 0 }, { ada:entity("Part", 7).n, ada:corrections() })
  end)

  it("never sees the time go back, whatever the pace", function()
    local server = predicted.serve {
      move = [[mw.handle("move", function()
        if not mw.predicting() then assert(mw.now() >= (last or 0)); last = mw.now() end
      end)]],
    }
    server:join("Ada"):say "/dir 1 0"
    for _, change in ipairs { "mw.pause(true)", "mw.pause(false)", "mw.speed(100)", "mw.speed(1)" } do
      server:eval("m", change)
      server:advance(1)
    end
    assert.is_true(server:eval("m", "last") > 100)
  end)

  it("teleports a whole family at once", function()
    local server = predicted.serve {
      move = [[mw.handle("move", function(_, msg)
        msg.pawn.at, Pawn:get("pet").at = mw.vec(50, 0), mw.vec(51, 0)
        mw.teleport(msg.pawn)
      end)]],
      server = 'mw.on("join", function(player) Pawn:spawn({ parent = Pawn:get(player.name) }, "pet") end)',
    }
    local ada = server:join "Ada"
    local pet = ada:entity("Pawn", "pet")
    server:each_step(function() assert.equal(pet.at.x, ada:smooth(pet, "at").x) end)
    server:advance(0.2)
    ada:post("move", { pawn = ada:entity("Pawn", "Ada") })
    server:advance(1)
    assert.equal(51, pet.at.x)
  end)

  it("does not leave corrections put off, if the player stands still through a reload", function()
    local parts = {
      schema = "entity Dust {}\nrequest many predicted by anyone\nrequest hop predicted by anyone",
      rules = [[mw.handle("many", function() for _ = 1, 30 do mw.entity("Dust"):spawn() end end)
        mw.handle("hop", function(player)
          Pawn:get(player.name).at = mw.vec(50, 0)
          if not mw.predicting() then return mw.deny "no" end
        end)]],
    }
    local server = predicted.serve(parts)
    local ada = server:join "Ada"
    ada:post("move", { pawn = ada:entity("Pawn", "Ada"), dir = { x = 0.6, y = 0 } })
    server:advance(3)
    for _ = 1, 5 do
      ada:post "many" -- the server reserves more ids, and its report of that says that the rules are changing
    end
    parts.rules = parts.rules .. " -- changed"
    server:reload("m", predicted.files(parts))
    server:advance(5)
    ada:ask "hop"
    assert.equal(0.1, x_of(ada))
  end)

  it("sees the same time on both sides, so that a cooldown is predicted exactly", function()
    local _ <close> = loss.expect(0.05)
    local server = predicted.serve({
      schema = "entity Gun { ready_at: float, shots: int }\ninput fire predicted by anyone",
      rules = [[mw.handle("fire", function()
        local gun = mw.entity("Gun"):get(1)
        if mw.now() < gun.ready_at then return end
        gun.ready_at, gun.shots = mw.now() + 0.2, gun.shots + 1
      end)]],
      server = 'mw.entity("Gun"):spawn({}, 1)',
      client = 'mw.on("tick", function() if dir then mw.post "fire" end end)',
    }, predicted.BAD_LINK)
    local ada = server:join "Ada"
    ada:say "/dir 0 0"
    server:advance(20)
    assert.near(93, server:entity("Gun", 1).shots, 8)
    assert.equal(0, ada:corrections())
  end)

  for name, schema in pairs { ["its rule"] = "", ["its rule and its entity's fields"] = "entity Other { n: int }" } do
    it("is corrected at most once by a reload of " .. name, function()
      local _ <close> = loss.expect(0.05)
      local parts = { client = "dir = mw.vec(0.6, 0)" }
      local server = predicted.serve(parts, predicted.BAD_LINK)
      local ada = server:join "Ada"
      for speed = 6, 12 do
        server:advance(2)
        local before = ada:corrections()
        parts.move, parts.schema = predicted.MOVE:gsub("5 %*", speed .. " *"), schema
        local files = predicted.files(parts)
        if schema ~= "" then
          files["schema.mw"] = files["schema.mw"]:gsub("Pawn {", "Pawn { f" .. speed .. ": int,", 1)
        end
        server:reload("m", files)
        server:advance(3)
        assert.is_true(ada:corrections() - before <= 1, speed .. ": " .. ada:corrections() - before)
        local x = x_of(server)
        server:advance(2)
        assert.near(speed * 0.6 * 2, x_of(server) - x, speed * 0.15)
      end
    end)
  end

  it("goes on after the game has moved to another host", function()
    local server = predicted.serve({}, { latency = 0.03, loss = 0 })
    local ada = server:join "Ada"
    server:standby()
    ada:say "/dir 1 0"
    server:advance(1)
    server:handover()
    local x = x_of(server)
    server:advance(2)
    ada:say "/dir 0 0"
    server:advance(2)
    assert.is_true(x_of(server) > x + 8)
    assert.equal(x_of(server), x_of(ada))
  end)
end)
