local inline = require "spec.support.inline"
local loss = require "spec.support.loss"
local predicted = require "spec.support.predicted"

local SEATS = {
  schema = "entity Seat { sitter: player?, secret: int server }\nrequest claim predicted by anyone { seat: Seat }",
  rules = [[mw.handle("claim", function(player, msg)
    if msg.seat.sitter then return mw.deny "taken" end
    msg.seat.sitter = player
  end)]],
  server = 'mw.entity("Seat"):spawn({}, 1)',
  client = 'mw.entity("Seat"):on("change", function(seat) print(">", seat.sitter) end)',
}

local function sitter(side)
  local player = side:entity("Seat", 1).sitter
  return player and player.name
end

--- A game whose predicted request "act" runs this code, with the sender's `pawn`.
local function acting(code, parts)
  parts = parts or {}
  parts.schema = (parts.schema or "")
    .. "\nrequest act predicted by anyone\nevent news\nentity Safe { code: int server }"
  parts.rules = ('mw.handle("act", function(player) local pawn = Pawn:get(player.name); %s end)'):format(code)
  parts.server = (parts.server or "") .. ' mw.entity("Safe"):spawn({}, 1)'
  local server = predicted.serve(parts)
  return server, server:join("Ada", { trace = { "m" } })
end

local function hits(side) return side:entity("Pawn", "Ada").hits end

describe("a predicted request", function()
  it("shows at once for two players who claim one seat, and they end up agreeing with the server", function()
    local _ <close> = loss.expect(0.05)
    for seed = 1, 10 do
      local link = predicted.BAD_LINK
      local server =
        predicted.serve(SEATS, { latency = link.latency, jitter = link.jitter, loss = link.loss, seed = seed })
      local players = { Ada = server:join "Ada", Bob = server:join "Bob" }
      server:advance(1)
      for name, client in pairs(players) do
        client:post("claim", { seat = client:entity("Seat", 1) })
        assert.equal(name, sitter(client))
      end
      server:advance(3)
      local winner = sitter(server)
      local loser = winner == "Ada" and "Bob" or "Ada"
      assert.same({ winner }, inline.said(players[winner]))
      assert.same({ loser, winner }, inline.said(players[loser]))
      assert.equal("taken", players[loser].answers[1].denial.reason)
      assert.same({ 0, 1 }, { players[winner]:corrections(), players[loser]:corrections() })
    end
  end)

  it("is taken back before its denial is heard", function()
    local server, ada = acting('pawn.hits = 5; if not mw.predicting() then return mw.deny "no" end', {
      client = [[mw.command("/act", {}, function() mw.post "act" end)
        mw.on("denied", function() print(">", Pawn:get("Ada").hits) end)]],
    })
    ada:say "/act"
    server:advance(1)
    assert.same({ "0" }, inline.said(ada))
    assert.equal(1, ada:corrections())
  end)

  it("is taken back when the connection is lost", function()
    local server, ada = acting "pawn.hits = 5"
    server.paused = true
    ada:post "act"
    assert.equal(5, hits(ada))
    ada:leave()
    server.world:advance(20)
    assert.equal("offline", ada.answers[1].denial.reason)
    assert.equal(0, hits(ada))
  end)

  it("is never applied twice while its answer is on its way", function()
    local server, ada = acting("mw.add(pawn, 'hits', 1)", {
      server = [[mw.on("tick", function()
      for pawn in Pawn:each() do pawn.at = pawn.at + mw.vec(0.1, 0) end
    end)]],
    })
    for count = 1, 20 do
      ada:post "act"
      server:each_step(function() assert.equal(count, hits(ada)) end)
      server:advance(0.04)
    end
    server:advance(1)
    assert.same({ 20, 0 }, { hits(server), ada:corrections() })
  end)

  for code, why in pairs {
    ['local _ = mw.entity("Safe"):get(1).code'] = "it reads m.Safe.code, which only the server has",
    ['mw.entity("Safe"):count { code = 0 }'] = "it reads m.Safe.code",
    ["mw.store.get(1)"] = "it reads mw.store",
    ["mw.realtime()"] = "it calls mw.realtime",
    ["math.random(6)"] = "it calls math.random",
    ['player:has_role "admin"'] = "it uses a player's has_role",
    ['mw.on("x", print)'] = "it adds or removes a listener",
    ['assert(not mw.predicting(), "broken")'] = "shared/rules.lua:2: broken",
  } do
    it("is not predicted, and the trace says why, after " .. code, function()
      local server, ada = acting("pawn.hits = 5; " .. code)
      ada:post "act"
      assert.equal(0, hits(ada))
      server:advance(1)
      assert.same({ 5, 0 }, { hits(ada), ada:corrections() })
      assert.equal(1, inline.count(ada.log, "act is not predicted: "))
      assert.equal(1, inline.count(ada.log, why))
    end)
  end

  it("leaves out sends, timers and what only the server keeps, and shows a toast once", function()
    local server, ada = acting(
      [[pawn.hits = 5
      mw.broadcast "news"; player:tell "told"; mw.store.set("k", 1); mw.entity("Safe"):get(1).code = 3
      mw.after(0, function() print "> timer" end)
      if mw.predicting() then mw.ui.toast "bang"; print "> ran" end]],
      {
        server = 'mw.on("tick", function() for pawn in Pawn:each() do pawn.at = pawn.at + mw.vec(0.1, 0) end end)',
        client = [[mw.handle("news", function() print "> news" end)
          mw.command("/k", {}, function() return tostring(mw.store.get "k") end)]],
      }
    )
    ada:post "act"
    assert.equal(5, hits(ada))
    server:advance(1)
    assert.same({ "ran", "news" }, inline.said(ada))
    assert.same({ 1, 1 }, { inline.count(ada.toasts, "bang"), inline.count(ada.chat, "told") })
    assert.equal("nil", ada:say "/k")
  end)

  it("warns when a client has no handler for it", function()
    local server = inline.serve {
      schema = "request act predicted by anyone",
      server = 'mw.handle("act", function() end)',
    }
    assert.equal(1, inline.count(server.log, 'request "act" is predicted, but a client has no mw.handle for it'))
    assert.is_true(server:join("Ada"):ask "act")
  end)
end)

describe("a provisional entity", function()
  local SHOTS = {
    schema = "entity Shot { by: player?, at: vec2 stream(20), n: int }",
    client = [[local Shot, count = mw.entity "Shot", 0
      Shot:on("spawn", function(shot) count = count + 1; mw.bind(shot, count); print(">", "spawn", shot.n) end)
      Shot:on("change", function(shot, field) print(">", field, shot[field]) end)
      Shot:on("despawn", function(shot) print(">", "despawn", mw.local_id(shot)) end)]],
  }

  local function shooting(code) return acting(code, { schema = SHOTS.schema, client = SHOTS.client }) end

  it("becomes the real one, with the same id and local id, and no event", function()
    local server, ada = shooting 'mw.entity("Shot"):spawn { by = player, at = mw.vec(1, 2), n = 7, parent = pawn }'
    ada:post "act"
    local shot = ada:entities("Shot")[1]
    server:each_step(function() assert.is_true(shot.exists) end)
    server:advance(2)
    assert.same({ "spawn 7" }, inline.said(ada))
    assert.same({ shot.id, 1, 0 }, { server:entities("Shot")[1].id, ada:local_id(shot), ada:corrections() })
  end)

  it("takes the server's values where they differ", function()
    local server, ada = shooting 'mw.entity("Shot"):spawn { n = mw.predicting() and 1 or 2 }'
    ada:post "act"
    server:advance(1)
    assert.same({ "spawn 1", "n 2" }, inline.said(ada))
    assert.equal(1, ada:corrections())
  end)

  it("despawns if the server makes none", function()
    local server, ada = shooting 'if mw.predicting() then mw.entity("Shot"):spawn({ n = 1 }, "key") end'
    ada:post "act"
    server:advance(1)
    assert.same({ "spawn 1", "despawn 1" }, inline.said(ada))
    assert.equal(1, ada:corrections())
  end)

  it("keeps its id when the server's reserved ids are renewed", function()
    local server, ada = shooting 'for n = 1, 10 do mw.entity("Shot"):spawn { n = n } end'
    for _ = 1, 100 do
      ada:post "act"
      server:advance(0.05)
    end
    server:advance(1)
    assert.same({ 1000, 1000, 0 }, { #inline.said(ada), ada:count "Shot", ada:corrections() })
  end)

  it("is replaced by the real one when the reserved ids have run out", function()
    local server, ada = shooting 'for n = 1, 30 do mw.entity("Shot"):spawn { n = n } end'
    for _ = 1, 10 do
      ada:post "act"
    end
    assert.equal(300, ada:count "Shot")
    server:advance(1)
    assert.same({ 300, 300 }, { ada:count "Shot", server:count "Shot" })
    assert.equal(300 - 256, inline.count(ada.log, "despawn\t"))
  end)

  it("goes with its parent, when a prediction despawns that", function()
    local server, ada = shooting [[if pawn then
      mw.entity("Shot"):spawn { parent = mw.entity("Shot"):spawn { parent = pawn } }
      if pawn.hits > 0 then pawn:despawn() else pawn.hits = 1 end
    end]]
    ada:post "act"
    assert.equal(2, ada:count "Shot")
    ada:post "act"
    server:each_step(function() assert.equal(0, ada:count "Shot") end)
    server:advance(1)
    assert.same({ 0, 0 }, { server:count "Shot", ada:corrections() })
  end)

  it("has a counterpart: a predicted despawn, which comes back with its binding if the server keeps it", function()
    local server, ada = acting('if mw.predicting() or pawn.hits > 0 then mw.entity("Shot"):get(1):despawn() end', {
      schema = SHOTS.schema,
      client = SHOTS.client:gsub("mw.bind%(shot, count%)", "if count == 1 then %0 end"),
      server = 'mw.entity("Shot"):spawn({ n = 4 }, 1)',
    })
    ada:post "act"
    assert.is_nil(ada:entity("Shot", 1))
    server:advance(1)
    assert.equal(1, ada:local_id(ada:entity("Shot", 1)))
    server:entity("Pawn", "Ada").hits = 1
    ada:post "act"
    server:advance(1)
    assert.same({ "spawn 4", "despawn 1", "spawn 4", "despawn 1" }, inline.said(ada))
    assert.equal(1, ada:corrections())
  end)
end)
