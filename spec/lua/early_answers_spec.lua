local inline = require "spec.support.inline"
local shop = require "spec.support.shop"

local TICK_S = 1 / 30

local RULES = {
  schema = [[
    entity Box { count: int, at: vec2 stream(30), mine: int viewer }
    entity Gift { from: string(20) }
    entity Coin saved { }
    request add by anyone rate(10000/s) { } -> { count: int }
    request give by anyone { } -> { gift: Gift }
    request move by anyone { }
    request save by anyone { }
    request refuse by anyone { }
    request poll by anyone rate(31/s) { }
    event added { }
    event blip unreliable { }
  ]],
  server = [[
    local box = mw.entity("Box"):get "box" or mw.entity("Box"):spawn({}, "box")
    mw.view(mw.entity "Box", "mine", function(it, player) return it.count * player.id end)
    mw.handle("add", function(player)
      box.count = box.count + 1
      mw.send(player, "added", {})
      return { count = box.count }
    end)
    mw.handle("give", function(player) return { gift = mw.entity("Gift"):spawn { from = player.name } } end)
    mw.handle("move", function() box.at = box.at + mw.vec(1, 0) end)
    mw.handle("save", function() mw.entity("Coin"):spawn {} end)
    mw.handle("refuse", function() return mw.deny("no", "No.") end)
    mw.handle("poll", function() end)
    mw.on("tick", function() mw.keep("ticks").count = (mw.keep("ticks").count or 0) + 1 end)
  ]],
  client = [[
    mw.handle("added", function() print(">", mw.entity("Box"):get("box").count) end)
    mw.handle("blip", function() end)
  ]],
}

describe("a quiet server", function()
  local server, ada, ben

  local function ticks() return server:run("m", 'return mw.keep("ticks").count') end

  local function start(options)
    server = inline.serve(RULES, options)
    ada, ben = server:join "Ada", server:join "Ben"
    server:advance(1)
  end

  --- Asks just after a tick, and returns whether the answer came before the next. Nothing else calls into the server
  --- meanwhile, since that would make it wait.
  local function is_early(name, meanwhile)
    local before = ticks()
    server.world:wait_for("a tick", function() return ticks() > before end)
    server:advance(TICK_S)
    if meanwhile then meanwhile() end
    local asked_ns = server.world.now_ns
    ada:ask(name, {})
    return server.world.now_ns - asked_ns < 0.9e9 * TICK_S
  end

  before_each(function() start { early = true } end)

  it("answers before its next tick, after the state, the views and the events that go with the answer", function()
    assert.is_true(is_early "add")
    assert.same({ 1, 1, { "1" } }, { ada:entity("Box", "box").count, ada:entity("Box", "box").mine, inline.said(ada) })
    assert.equal(0, ben:entity("Box", "box").count)
    server:advance(TICK_S)
    assert.same({ 1, 2 }, { ben:entity("Box", "box").count, ben:entity("Box", "box").mine })
    assert.same({ true, "Ada" }, { is_early "give", ada:first("Gift").from })
    assert.is_true(is_early "refuse")
  end)

  it("waits for the tick while it is sending that player packets, which an answer could overtake", function()
    server:run("m", 'local _ = mw.on("tick", function() mw.send(mw.find_player "Ada", "blip", {}) end)')
    assert.is_false(is_early "add")
  end)

  it("keeps a player who asks again at each answer within a rate that the tick would", function()
    for _ = 1, 400 do
      assert.is_nil(select(2, ada:ask("poll", {})))
    end
  end)

  it("waits for the tick after a stream field or saved data has changed, or a reload", function()
    assert.same({ false, 1 }, { is_early "move", ada:entity("Box", "box").at.x })
    assert.is_false(is_early "save")
    assert.is_false(is_early("add", function() server.node:call("ctl", { "reload", "m" }) end))
  end)

  it("is no longer quiet once its ticks serve many", function()
    for number = 1, 8 do
      server:join("Guest" .. number)
    end
    server:advance(0.5)
    server:run("m", 'local _ = mw.on("tick", function() mw.entity("Box"):get("box").count = math.random(1 << 30) end)')
    assert.is_false(is_early "add")
  end)

  it("answers at the tick in a harness that has not asked for more", function()
    start {}
    assert.is_false(is_early "add")
  end)

  it("can be rehearsed on players who named what they had been given within the same tick", function()
    local parts = {
      schema = RULES.schema .. "request open by anyone { gift: Gift } -> { from: string(20) }",
      server = RULES.server .. 'mw.handle("open", function(_, msg) return { from = msg.gift.from } end)',
    }
    server = inline.serve(parts, { early = true, tick = 10 })
    ada = server:join "Ada"
    shop.record(server)
    server:advance(1)
    for _ = 1, 5 do
      ada:ask("open", { gift = ada:ask("give", {}).gift })
    end
    server:advance(1)
    parts.server = parts.server:gsub("msg.gift.from", "%0:upper()")
    local change = shop.rehearse(server, parts).changes[1]
    assert.same({ "m.open", 5 }, { change.name, change.count })
  end)
end)
