--- Accounts stay in the database, and a client learns only of the absent players that it sees mentioned.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"
local past_accounts = require "spec.support.past_accounts"

local ctl, eval = limits.ctl, limits.eval

local SCHEMA = [[
entity Plot saved { heirs: list(player, 20000), note: value, secret: player? server, rival: player? viewer }
event news { who: player }
event rumour unreliable { who: player }
request founder by anyone { } -> { who: player }
request name by anyone { who: player } -> { name: string(96) }
]]
local SERVER = [[
Plot, rivals = mw.entity "Plot", {}
mw.view(Plot, "rival", function(_, player) return rivals[player.name] end)
mw.handle("founder", function() return { who = mw.player(9) } end)
mw.handle("name", function(_, msg) return { name = msg.who.name } end)
mw.on("join", function(player) if greeter then mw.send(player, "news", { who = greeter }) end end)
]]
local CLIENT = [[
mw.handle("news", function(msg) print(">", msg.who.name, msg.who.online) end)
mw.handle("rumour", function(msg) print(">", msg.who.name, msg.who.online) end)
]]
local MOD = { schema = SCHEMA, server = SERVER, client = CLIENT }

--- The past players whose names a tapped client was sent, in order.
local function names_sent(client)
  local found = {}
  for name in table.concat(client.traffic):gmatch "Past%d+" do
    found[#found + 1] = name
  end
  return found
end

describe("an absent player", function()
  local server

  before_each(function() server = past_accounts.serve(MOD, 20) end)

  it("is sent once to a joiner who sees them mentioned, before the entity, and not otherwise", function()
    eval(server, "Plot:spawn({ owner = mw.player(1), heirs = { mw.player(2) }, secret = mw.player(4) }, 1)")
    eval(server, "Plot:spawn({ owner = mw.player(1), note = { [mw.player(3)] = 'a remark' } }, 2)")
    eval(server, "mw.show(Plot:spawn({ owner = mw.player(5) }, 3), {})")
    server:restart()
    local ada = server:join("Ada", { tap = true })
    local sent = names_sent(ada)
    table.sort(sent)
    assert.same({ "Past1", "Past2", "Past3" }, sent)
    local traffic = table.concat(ada.traffic)
    assert.is_true(traffic:find "Past3" < traffic:find "a remark")
    assert.same({ "Past1", false }, { ada:entity("Plot", 1).owner.name, ada:entity("Plot", 1).owner.online })
  end)

  it("is sent when an entity comes into view or changes, to those who see it", function()
    local ada, ben = server:join("Ada", { tap = true }), server:join("Ben", { tap = true })
    eval(server, "plot = Plot:spawn({ owner = mw.player(1) }, 1); mw.show(plot, {})")
    server:advance(0.2)
    assert.same({}, names_sent(ada))
    eval(server, "mw.show(plot, { mw.player(21) })")
    server:advance(0.2)
    eval(server, "plot.owner = mw.player(2)")
    server:advance(0.2)
    assert.same({ { "Past1", "Past2" }, {} }, { names_sent(ada), names_sent(ben) })
    assert.equal("Past2", ada:entity("Plot", 1).owner.name)
  end)

  it("is sent to the one player whose view mentions them", function()
    eval(server, "rivals.Ada = mw.player(6); Plot:spawn({}, 1)")
    local ada, ben = server:join("Ada", { tap = true }), server:join("Ben", { tap = true })
    assert.equal("Past6", ada:entity("Plot", 1).rival.name)
    eval(server, "rivals.Ada = mw.player(7); Plot:get(1).note = 1")
    server:advance(0.2)
    assert.equal("Past7", ada:entity("Plot", 1).rival.name)
    assert.same({}, names_sent(ben))
  end)

  it("is sent before an event, a held event, an unreliable event or a reply", function()
    local ben = server:join("Ben", { tap = true })
    eval(server, "greeter = mw.player(1)")
    local ada = server:join "Ada"
    for _, call in ipairs {
      "'news', { who = mw.player(2) }",
      "'rumour', { who = mw.player(3) }",
      "'rumour', { who = mw.player(3) }",
    } do
      eval(server, "mw.send(mw.player(22), %s)", call)
      server:advance(0.2)
    end
    assert.same({ "Past1 false", "Past2 false", "Past3 false", "Past3 false" }, inline.said(ada))
    assert.equal("Past9", ada:ask("founder").who.name)
    assert.same({}, names_sent(ben))
  end)

  it("is never overtaken by an unreliable event on a bad link", function()
    server = past_accounts.serve(MOD, 200, nil, { loss = 0.2, latency = 0.03, jitter = 0.03 })
    local ada = server:join "Ada"
    for round = 2, 401 do
      eval(server, "mw.send(mw.player(201), 'rumour', { who = mw.player(%d) })", round // 2)
      server:advance(0.04)
    end
    server:advance(3)
    local heard = #inline.said(ada) -- the listener raises if `who` is nil
    assert.is_true(heard >= 200 and heard < 400, heard)
  end)

  it("has their latest name, and is known to the server's mods", function()
    server:join("Old", { account = "ada" }):leave()
    assert.equal("Old", eval(server, "return mw.player(21).name"))
    server:join("New", { account = "ada" }):leave()
    local facts = "local p = mw.player(%d); return p.name, p.online, p.account, p:has_role 'admin', p:status()"
    assert.equal("New", (eval(server, facts, 21)))
    assert.same({ "Past8", false, past_accounts.key(8), false, "none" }, { eval(server, facts, 8) })
    assert.is_true(eval(server, "return mw.player(22) == nil and mw.player(0) == nil and mw.player(-1) == nil"))
  end)
end)

describe("accounts", function()
  it("are found by id, by the start of their key and by any spelling of their name", function()
    local server = past_accounts.serve({}, 50)
    for id, word in pairs {
      [7] = "#7",
      [8] = past_accounts.key(8):sub(1, 8):upper(),
      [9] = past_accounts.key(9),
      [10] = "PASTlO",
    } do
      assert.equal(id, ctl(server, "grant", word, "admin").id)
    end
    server:restart()
    assert.equal(4, #ctl(server, "roles").players)
    assert.equal("name", server:join("Pаst12").closed.reason) -- with a Cyrillic letter
  end)

  it("hold a generated name for just as long as they have a role", function()
    local server = inline.serve {}
    server:join("Guest", { account = "first", any_name = true }):leave()
    ctl(server, "grant", "#1", "admin")
    assert.equal("name", server:join("Guest", { account = "second" }).closed.reason)
    ctl(server, "revoke", "#1", "admin")
    assert.is_nil(server:join("Guest", { account = "second" }).closed)
  end)

  it("do not pass a player's send rate on to the next who joins", function()
    local server =
      inline.serve { schema = "event big { data: bytes(60000) }", client = "mw.handle('big', function() end)" }
    local fill = "for _ = 1, 17 do mw.send(mw.player(%d), 'big', { data = ('x'):rep(60000) }) end"
    local ada = server:join "Ada"
    eval(server, fill, 1)
    assert.matches("at most 256 KiB a second", inline.error_of(eval, server, fill, 1))
    ada:leave()
    server:join "Ben"
    eval(server, fill, 2)
  end)
end)

describe("a crowd", function()
  it("agrees on who is online, and hears of a newcomer before any event that mentions them", function()
    local greet =
      "mw.on('join', function(player) if player.id > 71 then mw.send(mw.player(1), 'rumour', { who = player }) end end)"
    local list =
      "mw.handle('news', function() for _, player in ipairs(mw.players()) do print('>', player.name) end end)"
    local server = inline.serve { schema = SCHEMA, server = greet, client = CLIENT:match "\n(.*)" .. list }
    local ada, others = server:join "Ada", {}
    for number = 1, 70 do
      others[number] = server:join("P" .. number, { scripts = false, wait = false })
    end
    server:advance(2)
    others[1]:leave()
    local zoe = server:join "Zoe"
    assert.same({ "Zoe true" }, inline.said(ada))
    others[2]:leave()
    eval(server, "mw.broadcast('news', { who = mw.player(1) })")
    server:advance(0.1)
    local online =
      eval(server, "local t = {}; for i, p in ipairs(mw.players()) do t[i] = p.name end; return table.concat(t, ' ')")
    assert.equal(70, #inline.said(zoe))
    assert.same({ online, online }, { table.concat(inline.said(zoe), " "), table.concat(inline.said(ada), " ", 2) })
  end)

  it("is introduced only to the clients whose mods ask, whenever they do", function()
    local server = inline.serve {
      schema = "event listen { }",
      client = "mw.handle('listen', function() mw.peer.on_ready(function(player) print('>', player.name) end) end)",
    }
    local ada, ben = server:join "Ada", server:join("Ben", { tap = true })
    eval(server, "mw.send(mw.player(1), 'listen', {})")
    server:advance(0.2)
    server:join "Cleo"
    assert.same({ "Ben", "Cleo" }, inline.said(ada))
    assert.is_nil(table.concat(ben.traffic):find "peer_ready")
  end)
end)
