--- What the mods and the players of a game see when it moves to its standby.
local buyers = require "spec.support.buyers"
local inline = require "spec.support.inline"
local loss = require "spec.support.loss"

local SCHEMA = [[
setting price: int = 5
entity Purse saved { gold: int, secret: int server, mood: int transient, at: vec2(0..1000, 1) stream(30) }
entity Kite { at: vec2(0..1000, 1) position stream(30), flips: int, friend: Purse? }
request buy by anyone rate(1000/s) {} -> { gold: int }
request flip by anyone rate(1000/s) {} -> { flips: int }
hold grip by anyone { kite: Kite }
input steer by anyone { x: int }
event news { n: int }
]]

local SERVER = [[
local Purse, Kite = mw.entity "Purse", mw.entity "Kite"
state = mw.keep("state", { loads = 0, by_player = {} })
state.itself = state
function purse() return Purse:get "bank" or Purse:spawn({}, "bank") end
function kite() return Kite:get "kite" or Kite:spawn({}, "kite") end
for _, event in ipairs { "join", "ready", "leave", "migrated", "stop", "ring" } do
  mw.on(event, function(subject) print(">", event, subject or "") end)
end
Kite:on("spawn", function() print "> spawn" end)
mw.on("load", function()
  state.loads = state.loads + 1
  purse(); kite()
  print(">", "load", #mw.players())
end)
mw.handle("buy", function(player)
  purse().gold = purse().gold + 1
  state.by_player[player] = (state.by_player[player] or 0) + 1
  return { gold = purse().gold }
end)
mw.handle("flip", function() kite().flips = kite().flips + 1; return { flips = kite().flips } end)
mw.handle("grip", function(player, _, down) print(">", "grip", player.name, down) end)
mw.command("/count <n>", {}, function(_, args) state.typed = (state.typed or "") .. args.n end)
mw.handle("steer", function(_, msg) state.steered = msg.x end)
]]

local CLIENT = [[
for _, event in ipairs { "load", "join", "ready", "leave", "migrated", "resync", "stop" } do
  mw.on(event, function(player) print(">", event, type(player) == "userdata" and player.name or "") end)
end
for _, change in ipairs { "spawn", "despawn" } do
  mw.entity("Kite"):on(change, function(kite)
    print(">", change)
    if change == "spawn" then mw.bind(kite, kite.id + 1000) end
  end)
end
mw.handle("news", function(msg) print(">", "news", msg.n) end)
]]

local MOD = { schema = SCHEMA, server = SERVER, client = CLIENT }

local function evaluate(server, code)
  local answer = server.node:call("ctl", { "eval", "m", code })
  assert(answer.ok, answer.text)
  return answer.text
end

local function forget_logs(...)
  for _, member in ipairs { ... } do
    member.log = {}
  end
end

for _, move in ipairs { "handover", "crash" } do
  describe("after a " .. move .. ",", function()
    local server, ada, ben

    local function value(code) return evaluate(server, code) end

    before_each(function()
      server = inline.serve(MOD, { latency = 0.02 })
      ada, ben = server:join "Ada", server:join "Ben"
    end)

    it("the mods see a reload and then `migrated`, and no player joins or leaves", function()
      server:standby()
      forget_logs(server, ada, ben)
      server[move](server)
      assert.same({ "load 2", "migrated " }, inline.said(server))
      assert.same({ "migrated " }, inline.said(ada))
      assert.same({ 2, nil }, { #ada.node:call "players", ada.closed })
      assert.same({ gold = 1 }, ben:ask "buy")
    end)

    it("no line that a player typed runs twice, and a handover loses none", function()
      server:standby()
      ada:say "/count 1"
      server:advance(0.5)
      ada.node:call("line", "/count 2")
      ada.node:call("line", "/count 3")
      server[move](server)
      ada:say "/count 4"
      server:advance(0.5)
      assert.equal(move == "handover" and "1234" or "14", value "tonumber(state.typed)")
    end)

    it("a spec's view of an entity reads from the new host", function()
      local purse = server:entity("Purse", "bank")
      assert.error_matches(function() server:standby "Ben" end, "takes a player")
      server[move](server)
      ben:ask "buy"
      assert.equal(1, purse.gold)
    end)

    it("the game has all that a reload keeps, from before the standby came and since", function()
      local function change()
        ada:ask "buy"
        ada:ask "flip"
        value "purse().secret, purse().mood = purse().secret + 7, purse().mood + 1; kite().friend = purse()"
        value 'mw.store.set("n", (mw.store.get "n" or 0) + 1); mw.settings.price = mw.settings.price + 1'
      end
      change()
      value 'mw.schedule("ring", kite(), 60); mw.store.set("gone", 1)'
      server:ctl "grant Ada mayor"
      server:ctl "save early"
      server:standby()
      change()
      value 'mw.store.set("gone", nil); kite().at = { x = 3, y = 4 }'
      server:ctl "ban 10.0.0.1"
      server:advance(0.5)
      local ids, now = value "kite().id, purse().id, mw.players()[2].id", server:now()
      server[move](server)

      assert.equal(ids, value "kite().id, purse().id, mw.players()[2].id")
      assert.equal(
        "2  14  2  2  7",
        value "purse().gold, purse().secret, purse().mood, kite().flips, mw.settings.price"
      )
      assert.equal("true  3.0", value "kite().friend == purse(), kite().at.x")
      assert.equal("2  nil", value 'mw.store.get "n", mw.store.get "gone"')
      assert.equal("2  true  2", value "state.loads, state.itself == state, state.by_player[mw.players()[1]]")
      assert.equal("true", value 'mw.players()[1]:has_role "mayor"')
      assert.matches("10.0.0.1", (server:ctl "bans"), 1, true)
      assert.is_true(server:now() > now and server:now() < now + 10)
      server:advance(60)
      assert.equal(1, inline.count(inline.said(server), "ring"))
      assert(server:ctl "restore early")
      assert.equal("1", value "purse().gold")
    end)

    it("a client keeps its entities and its own ids for them", function()
      local kite = ada:entity("m.Kite", "kite")
      local local_id = ada:local_id(kite)
      server[move](server)
      ben:ask "flip"
      server:advance(0.2)
      assert.same({ 1, local_id }, { kite.flips, ada:local_id(kite) })
    end)

    it("a hold stays pressed until it is released, and a focus stays", function()
      value 'mw.focus(mw.players()[1], kite(), 5); mw.entity("Kite"):spawn({ at = { x = 900, y = 900 } }, "far")'
      local kite = ada:entity("m.Kite", "kite")
      assert(ada:hold("grip", { kite = kite }, true))
      server[move](server)
      assert.equal("Ada", value 'mw.held("grip", kite())[1].name')
      assert.is_nil(ada:entity("m.Kite", "far"))
      assert.is_not_nil(ben:entity("m.Kite", "far"))
      forget_logs(server)
      ada:hold("grip", { kite = kite }, false)
      assert.same({ "grip Ada false" }, inline.said(server))
    end)

    it("each player is heard by those whom the mods had chosen", function()
      local cy = server:join "Cy"
      value "mw.voice(mw.players()[1], { mw.players()[2] })"
      server[move](server)
      ada:speak(0.2)
      assert.same({ true, {} }, { ben:heard().Ada > 0, cy:heard() })
    end)

    it("whoever does not come leaves, before `migrated`", function()
      local cy = server:join "Cy"
      server:standby()
      forget_logs(server, ada)
      cy.paused = true
      server[move](server)
      server:advance(6)
      assert.same({ "load 3", "leave Cy", "migrated " }, inline.said(server))
      assert.same({ "migrated ", "leave Cy" }, inline.said(ada))
    end)

    it("the game can be reloaded, joined, restarted and moved again", function()
      server:reload("m", inline.files { schema = SCHEMA:gsub("flips: int,", "flips: int, tail: int,") })
      server:standby()
      server:reload(
        "m",
        inline.files {
          schema = SCHEMA:gsub("flips: int,", "turns: int was(flips), flips2: bool,")
            :gsub("{ flips: int }", "{ flips: int, more: bool? }"),
          server = SERVER:gsub("%)%.flips", ").turns"),
        }
      )
      assert.equal(1, ada:ask("flip").flips)
      server[move](server)
      assert.equal(2, ada:ask("flip").flips)
      server:reload("m", inline.files { client = CLIENT .. "-- changed" })
      assert.equal(3, ben:ask("flip").flips)
      assert.equal(1, server:join("Cy"):ask("buy").gold)
      server[move](server)
      assert.equal(4, ada:ask("flip").flips)
      server:restart()
      assert.equal(2, server:join("Ada"):ask("buy").gold)
    end)

    it("a request, a release or an input in a layout that was replaced before is stale, and not malformed", function()
      local kite = ada:entity("Kite", "kite")
      ada:hold("grip", { kite = kite }, true)
      server:standby()
      ada.paused = true
      local schema = SCHEMA:gsub("{ flips: int }", "{ flips: int, more: bool? }")
        :gsub("{ kite: Kite }", "{ kite: Kite, hard: bool }")
        :gsub("{ x: int }", "{ x: int, y: int }")
      server:reload("m", inline.files { schema = schema })
      server[move](server)
      ada.paused = false
      server.world:wait_for(
        "Ada to miss the host",
        function() return ada.node:call("screen").standby.state == "following" end
      )
      local flip = ada:post "flip"
      ada:post("steer", { x = 1 })
      assert.is_true(ada:hold("grip", { kite = kite }, false))
      server:advance(1)
      assert.same({ "stale", "0" }, { ada.answers[flip].denial.reason, value '#mw.held "grip"' })
      assert.is_nil(ada.closed)
    end)

    it("a password and an allow list still keep strangers out", function()
      server:ctl "password sesame"
      server[move](server)
      assert.equal("password", server:join("Cy").closed.reason)
      assert.is_nil(server:join("Cy", { password = "sesame" }).closed)
      assert.is_nil(ada.closed)
    end)

    it("a player who has no copy of a large asset downloads it from the new host", function()
      server:reload("m", { ["assets/big"] = inline.noise(300000) })
      server:standby()
      server:reload("m", { ["assets/later"] = inline.noise(50000, 2) })
      server.options.files.m["assets/big"], server.options.files.m["assets/later"] = nil, nil
      server[move](server)
      local cy = server:join "Cy"
      assert.same({ true, 0 }, { cy.ready, inline.count(cy.log, "asset") })
      assert.is_true(cy.node:call("traffic").bytes_in > 350000)
    end)

    it("the last input arrives, though the old host never got it", function()
      server:standby()
      server.world.on_step = function()
        if ada.node:call("screen").standby.state ~= "following" then return end
        server.world.on_step = nil
        ada:post("steer", { x = 9 })
      end
      server[move](server)
      assert.equal("9", value "state.steered")
    end)
  end)
end

describe("a stream of requests", function()
  local function buy_through(move)
    local server = inline.serve(MOD, { latency = 0.05, jitter = 0.01, loss = 0.1 })
    local ada = server:join "Ada"
    server:standby()
    server:each_step(function() ada:post "buy" end)
    server:advance(1)
    local started_ns = server.world.now_ns
    server[move](server)
    local seconds = (server.world.now_ns - started_ns) / 1e9
    server:each_step(nil)
    server.world:wait_for("every answer", function() return ada.answers[ada.asked] end)
    local counts, last = { replies = 0, interrupted = 0 }, 0
    for _, answer in ipairs(ada.answers) do
      if answer.reply then
        assert.is_true(answer.reply.gold > last)
        counts.replies, last = counts.replies + 1, answer.reply.gold
      else
        counts[answer.denial.reason] = counts[answer.denial.reason] + 1
      end
    end
    assert.equal(last, server:entity("m.Purse", "bank").gold)
    return counts, last, ada.asked, seconds
  end

  it("each runs exactly once through a handover", function()
    local counts, gold, asked = buy_through "handover"
    assert.same({ { replies = asked, interrupted = 0 }, asked }, { counts, gold })
  end)

  it("through a crash, those that had left are denied as interrupted, and none runs twice", function()
    local counts, gold, asked, seconds = buy_through "crash"
    assert.equal(asked, counts.replies + counts.interrupted)
    assert.is_true(counts.interrupted > 0 and gold >= counts.replies and gold <= asked)
    assert.is_true(seconds < 10)
  end)
end)

describe("a standby", function()
  local server, ada, ben, standby

  before_each(function()
    server = inline.serve(MOD)
    ada, ben = server:join("Ada", { tap = true }), server:join "Ben"
    standby = server:standby()
  end)

  it("holds up an answer that reveals a saved write, and no other", function()
    evaluate(server, "mw.show(purse(), {})")
    server:advance(0.2)
    standby.paused = true
    local buy = ada:post "buy"
    assert.same({ flips = 1 }, ben:ask "flip")
    server:advance(1)
    assert.is_nil(ada.answers[buy])
    standby.paused = false
    server:advance(0.2)
    assert.same({ gold = 1 }, ada.answers[buy].reply)
  end)

  it("is dropped when it falls behind, the players are told, and it counts again once it has caught up", function()
    standby.paused = true
    assert.same({ gold = 1 }, ada:ask "buy")
    server:advance(0.2)
    assert.is_nil(ben.node:call("screen").standby)
    assert.matches(
      "there is no standby; the last one ended because it fell 2.5 s behind",
      (server:ctl "standby"),
      1,
      true
    )
    standby.paused = false
    server.world:wait_for("the standby", function() return ben.node:call("screen").standby end)
    server:crash()
    assert.same({ gold = 2 }, ada:ask "buy")
  end)

  it("leaves a player's scripts running when it takes over a mod that has dropped a type", function()
    server:reload("m", inline.files { schema = SCHEMA .. "entity Gone { n: int }" })
    server:reload("m", inline.files { schema = SCHEMA })
    server:advance(1)
    forget_logs(ada)
    server:handover()
    server:advance(1)
    assert.same({ "migrated " }, inline.said(ada))
  end)

  it("may go back to a build that a slow player still runs, whose messages then have other ids", function()
    ada.paused = true
    server:reload("m", inline.files { schema = (SCHEMA:gsub("news { n: int }", "news { n: float }")) })
    server:handover()
    server:reload("m", inline.files { schema = SCHEMA })
    ada.paused = false
    server:advance(3)
    evaluate(server, 'mw.send(mw.find_player "Ada", "news", { n = 7 })')
    server:advance(0.5)
    assert.same({ "news 7", nil }, { table.remove(inline.said(ada)), ada.closed })
  end)

  it("has a reload before any player hears of it", function()
    local before = #inline.said(ada)
    standby.paused = true
    server:edit("m", inline.files { client = CLIENT .. "-- new" })
    server.node:call("begin_ctl", { "reload", "m" })
    server:advance(1)
    assert.equal(before, #inline.said(ada))
    standby.paused = false
    server.world:wait_for("the new client half", function() return #inline.said(ada) > before end)
  end)

  it(
    "that has no player is named to the players by its address",
    function() assert.equal("127.0.0.1:" .. standby.port, ada.node:call("screen").standby.name) end
  )

  it("can be dismissed, and does not come back by itself", function()
    assert(server:ctl "standby off")
    server:advance(10)
    assert.is_nil(ada.node:call("screen").standby)
    assert.same({ "none", "offering" }, { server.node:call("status").standby, standby.node:call("status").standby })
    assert.matches("there is no standby", select(2, server:ctl "handover"))
  end)

  it("is all that is sent the server's secrets", function()
    evaluate(server, 'mw.store.set("hidden", "swordfish")')
    server:advance(1)
    assert.is_nil(table.concat(ada.traffic):find "swordfish")
    assert.is_nil(table.concat(ada.traffic):find "by_player")
  end)

  it("refuses commands that need a game, and a takeover while its host is there", function()
    assert.matches("the game is not running here", select(2, standby:command "ban 10.0.0.1"))
    assert.matches("the host is still there", select(2, standby:command "takeover"))
    assert.matches("this server is the standby of", (standby:command "standby"))
    assert.matches("run this command on the host", select(2, standby:command "handover"))
  end)

  it("gets the game when its host stops", function()
    server.node:call "stop"
    server.world:wait_for("the move", function() return inline.count(ada.log, "migrated") > 0 end)
    assert.same({ gold = 1 }, ada:ask "buy")
  end)

  it("that cannot start the game leaves it with its host, and no request is lost", function()
    server:expect_error "not here"
    server:reload("m", inline.files { server = SERVER .. 'if state.loads > 1 then error "not here" end' })
    assert(server:command "handover")
    assert.same({ gold = 1 }, ada:ask "buy")
    assert.matches("it could not start the game: .*not here", (server:ctl "standby"))
  end)
end)

describe("a game that links the library", function()
  it("can stand by, follow and take over with no help but its loop", function()
    local first = inline.serve(MOD, { loss = 0 })
    local world, secret, events = first.world, ("7"):rep(64), {}
    local function start(role, options)
      local member = { node = require("moonwire.core").node(), log = {} }
      function member.take(_, notice) table.insert(events, ("%s %s %s"):format(role, notice.type, notice.state)) end
      member.node:call("game", role, options)
      table.insert(world.members, member)
      return member.node
    end
    local host = "127.0.0.1:" .. first.port
    local client = start("join", { address = host, name = "Ben", secret = secret })
    local standby = start("serve", { standby_for = host, listen = "127.0.0.1:0", player_secret = secret })
    world:wait_for("the offer", function() return first:command "standby Ben" end)
    world:wait_for("the standby", function() return client:call("game", "screen").standby end)
    assert.same({ name = "Ben", state = "ready" }, client:call("game", "screen").standby)
    first.paused = true
    world:wait_for("the move", function() return inline.count(events, "join migrated") > 0 end)
    for _, event in ipairs { "join standby ready", "join standby following", "serve hosting" } do
      assert.equal(1, inline.count(events, event), event)
    end
    assert.equal(0, inline.count(events, "closed"))
    assert.equal("Ben", standby:call("game", "ctl", "players").players[1].name)
  end)
end)

describe("an offer to be the standby", function()
  local server, ben

  local function offer(more)
    local node = require("moonwire.core").node()
    more.dir, more.host, more.port = "mods", "127.0.0.1", 0
    more.standby_for = { direct = { host = "127.0.0.1", port = server.port } }
    local member = { node = node, log = {}, key = node:call("serve", more).key }
    table.insert(server.world.members, member)
    server:advance(2)
    return member
  end

  before_each(function()
    server = inline.serve(MOD, { loss = 0 })
    ben = server:join "Ben"
  end)

  it("is sent nothing of the game until the operator accepts it", function()
    local volunteer = offer { player_secret = ben.secret }
    assert.equal("offering", volunteer.node:call("status").standby)
    assert.is_true(volunteer.node:call("traffic").bytes_in < 300)
    assert.equal(1, inline.count(server.log, 'Ben offers to be the standby; "ctl standby Ben" accepts that'))
  end)

  it("cannot be made for a player who has not made it", function()
    local volunteer = offer {}
    assert.matches("Ben has not offered", select(2, server:ctl "standby Ben"))
    assert.matches("16 digits or more", select(2, server:ctl("standby " .. volunteer.key:sub(1, 8))))
    assert(server:ctl("standby " .. volunteer.key:sub(1, 16)))
  end)

  it("comes to nothing if the players could not reach it", function()
    offer { player_secret = ben.secret, advertise = "127.0.0.1:9" }
    assert(server:ctl "standby Ben")
    server:advance(7)
    assert.matches("it cannot be reached at 127.0.0.1:9", (server:ctl "standby"), 1, true)
    assert.is_nil(ben.node:call("screen").standby)
  end)
end)

describe("the data centre, on a link with 10% loss,", function()
  it("loses and doubles no answered purchase when its host is killed 50 times #long", function()
    local _ <close> = loss.expect(0.1)
    local files = inline.files(buyers.MOD)
    local server = require("moonwire.test").server {
      dir = "mods",
      files = { buyer = files },
      latency = 0.03,
      jitter = 0.01,
      loss = 0.1,
      budget = 10000,
    }
    local players, stock = {}, {}
    for index, name in ipairs(buyers.NAMES) do
      players[index] = server:join(name)
    end
    math.randomseed(1)
    for _ = 1, 50 do
      server:standby()
      for _, player in ipairs(players) do
        player.log = {}
        player:say "/buy"
      end
      server:advance(0.5 + math.random())
      local killed_ns, printed = server.world.now_ns, {}
      server:crash()
      assert.is_true(server.world.now_ns - killed_ns < 10e9)
      for index, player in ipairs(players) do
        player:say "/rest"
        server.world:wait_for("the last answer", function() return inline.count(player.log, "rested") > 0 end)
        printed[index] = table.concat(player.log, "\n")
      end
      stock = buyers.audit(assert(server:ctl "audit"), stock, printed)
    end
    assert.equal(0, server.node:call("status").leaves)
  end)
end)

it("a handover tells no client that the other players have left", function()
  local server = inline.serve({ client = 'mw.on("leave", function(player) print(">", player.name) end)' }, { loss = 0 })
  local ada, ben, cleo = server:join "Ada", server:join "Ben", server:join "Cleo"
  server:handover()
  server:advance(1)
  cleo:leave()
  assert.same({ { "Cleo" }, { "Cleo" }, {} }, { inline.said(ada), inline.said(ben), inline.said(cleo) })
end)
