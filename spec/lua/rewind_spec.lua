local inline = require "spec.support.inline"
local loss = require "spec.support.loss"
local predicted = require "spec.support.predicted"

--- Bob's pawn circles at 5 units a second, so it is 0.25 away within 50 ms. Ada fires 50 shots at where she draws it,
--- or drew it `ago_s` earlier, and the server counts those within 0.25.
local function count_hits(game, options)
  local handler = [[mw.handle("shoot", function(player, msg)
    local hit = %s(player, function() return Pawn:near(msg.at, 0.25)[1] end)
    if hit then mw.add(hit, "hits", 1) end
  end)]]
  local server = predicted.serve({
    schema = game.message .. " by anyone { at: vec2 }",
    [game.message:find "predicted" and "rules" or "server"] = handler:format(game.judge or "mw.rewind"),
    client = ([[local seen, shots = {}, 0
      mw.command("/shoot", {}, function() shots = 50 end)
      mw.on("tick", function()
        if mw.me.name == "Bob" then dir = mw.vec(math.cos(mw.now()), math.sin(mw.now())) return end
        local target = Pawn:get "Bob"
        seen[#seen + 1] = target and %s
        if shots == 0 or #seen %% 7 > 0 then return end
        shots = shots - 1
        mw.post("shoot", { at = seen[#seen - %d] })
      end)]]):format(game.drawn or 'mw.smooth(target, "at")', (game.ago_s or 0) * 30 // 1),
  }, options or { latency = 0.075 })
  local ada = server:join "Ada"
  server:entity("Pawn", "Ada").at = { x = 500, y = 500 }
  server:join "Bob"
  server:advance(3)
  ada:say "/shoot"
  server:advance(14)
  return server:entity("Pawn", "Bob").hits, ada
end

describe("mw.rewind", function()
  it("lets at least 49 of 50 shots hit where the target was drawn, on a bad link", function()
    local _ <close> = loss.expect(0.05)
    local link = predicted.BAD_LINK
    for seed = 1, 5 do
      local options = { latency = link.latency, jitter = link.jitter, loss = link.loss, seed = seed }
      local hits = count_hits({ message = "input shoot predicted" }, options)
      assert.is_true(hits >= 49, ("seed %d: %d hits"):format(seed, hits))
    end
  end)

  it(
    "is what makes them hit",
    function()
      assert.equal(0, (count_hits { message = "input shoot predicted", judge = "(function(_, fn) return fn() end)" }))
    end
  )

  it("gives a predicting client the same answer as the server", function()
    local hits, ada = count_hits { message = "request shoot predicted" }
    assert.same({ 50, 0 }, { hits, ada:corrections() })
  end)

  it("works for messages that are not predicted, and for a client that does not smooth", function()
    assert.equal(50, (count_hits { message = "request shoot" }))
    assert.equal(50, (count_hits { message = "input shoot" }))
    assert.equal(50, (count_hits { message = "request shoot predicted", drawn = "target.at" }))
    local estimated = count_hits { message = "request shoot", drawn = "target.at" }
    assert.is_true(estimated >= 45, estimated)
  end)

  it("gives no hit on where the target was drawn earlier, nor from more than 500 ms ago", function()
    assert.equal(0, (count_hits { message = "input shoot predicted", ago_s = 0.2 }))
    assert.equal(0, (count_hits({ message = "input shoot predicted" }, { latency = 0.3 })))
  end)

  it("leaves in the present what the player is moving, though it is not theirs", function()
    local server = predicted.serve {
      schema = "input drive predicted by anyone",
      rules = [[mw.handle("drive", function(player, _, dt)
        local car = Pawn:get "car"
        if car.at.x > 1 and mw.rewind(player, function() return car.at.x end) ~= car.at.x then car.hits = 1 end
        mw.add(car, "at", 10 * dt, 0)
      end)]],
      server = 'Pawn:spawn({}, "car")',
      client = [[mw.on("tick", function()
        if Pawn:get "car" then mw.smooth(Pawn:get "car", "at"); mw.post "drive" end
      end)]],
    }
    local ada = server:join "Ada"
    server:advance(3)
    assert.is_true(server:entity("Pawn", "car").at.x > 20)
    assert.same({ 0, 0 }, { server:entity("Pawn", "car").hits, ada:corrections() })
  end)

  describe("in a handler", function()
    local function looking(code)
      local server = predicted.serve {
        schema = "request look by anyone -> { x: float }",
        server = ([[mw.handle("look", function(player) return { x = mw.rewind(player, function() %s end) } end)
          mw.on("tick", function() for pawn in Pawn:each() do mw.add(pawn, "at", 0.1, 0) end end)
          function jump() Pawn:get("Bob").at = mw.vec(-500, 0); mw.teleport(Pawn:get "Bob") end]]):format(code),
      }
      local ada = server:join "Ada"
      server:join "Bob"
      server:advance(1)
      return server, ada
    end

    it("leaves the player's own entities in the present", function()
      local server, ada = looking 'return Pawn:get("Ada").at.x - Pawn:get("Bob").at.x'
      local apart = server:entity("Pawn", "Ada").at.x - server:entity("Pawn", "Bob").at.x
      assert.near(apart + 0.5, ada:ask("look").x, 0.15)
    end)

    it("reads the present when it is given no player", function()
      local server = looking "return 0"
      local code = [[local bob = mw.entity("Pawn"):get "Bob"
        return bob.at.x - mw.rewind(nil, function() return bob.at.x end)]]
      assert.equal(0, server:eval("m", code))
    end)

    it("does not go back across a teleport", function()
      local server, ada = looking 'return Pawn:get("Bob").at.x'
      local number = ada:post "look"
      server:advance(0.04)
      server:eval("m", "jump()")
      server:advance(1)
      assert.near(-500, ada.answers[number].reply.x, 0.5)
    end)

    it("cannot write, and the present is back after an error", function()
      local server, ada = looking 'Pawn:get("Bob").hits = 1'
      server:expect_error "mw.rewind's function only reads"
      assert.equal("error", select(2, ada:ask "look").reason)
      local x = server:entity("Pawn", "Bob").at.x
      server:advance(1)
      assert.near(x + 3, server:entity("Pawn", "Bob").at.x, 0.11)
      assert.equal(1, inline.count(server.log, "only reads"))
    end)
  end)
end)
