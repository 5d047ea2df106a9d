local test = require "moonwire.test"

local game = dofile(debug.getinfo(1, "S").source:match "^@(.*/)" .. "game.lua")

local MODES = [[{ duel = { title = "Duel", teams = { 1, 1 } }, pairs = { teams = { 2, 2 } },
  melee = { teams = { 3 }, min = 1, backfill = true } }]]

local server, ada, bob, cy, di

local function run(code) return server:eval("game", code) end

local function started() return run "started()" end

local function reason(client, request, msg) return (select(2, client:ask("lobby." .. request, msg)) or {}).reason end

local function play(mode, ...)
  for _, client in ipairs { ... } do
    assert(client:ask("lobby.play", { mode = mode }))
  end
  server:advance(1.5)
end

local function party(leader, ...)
  for _, client in ipairs { ... } do
    leader:say("/party invite " .. client:me().name)
    client:say "/party accept"
  end
end

local function match_of(client) return client:first "lobby.Match" end

before_each(function()
  server = test.server { mods = { "game" }, files = { game = game(MODES) } }
  ada, bob, cy, di = server:join "Ada", server:join("Bob", { tap = true }), server:join "Cy", server:join "Di"
end)

describe("a party", function()
  it("is formed in the panel, and seen only by its members", function()
    ada:submit("Party", "Invite", "bob")
    assert.equal(0, cy:count "lobby.Invitation")
    bob:click("Party", "Accept")
    assert.equal("leader", bob:row("Party", "Ada").note)
    assert.same({ 2, 0 }, { ada:count "lobby.Member", cy:count "lobby.Member" })
    ada:click("Party", "Bob")
    ada:click("Party", "Make leader")
    assert.equal("not_leader", reason(ada, "party", { action = "remove", who = ada:first("lobby.Party").leader }))
    bob:click("Party", "Ada")
    bob:click("Party", "Remove")
    assert.equal(0, server:count "lobby.Party")
  end)

  it("cannot be entered without an invitation, or with one that has lapsed or was declined", function()
    assert.equal("no_invitation", reason(bob, "party", { action = "accept" }))
    ada:say "/party invite Bob"
    ada:say "/party invite Cy"
    ada:say "/party invite Di"
    di:say "/party decline"
    assert.equal("no_invitation", reason(di, "party", { action = "accept" }))
    server:reload "lobby"
    server:advance(58)
    assert.is_nil(reason(bob, "party", { action = "accept" }))
    server:advance(2)
    assert.equal("no_invitation", reason(cy, "party", { action = "accept" }))
  end)

  it("passes to its oldest member when the leader goes", function()
    party(ada, cy, bob, di)
    ada:leave()
    assert.equal("Your party: Cy, Bob, Di. Cy leads it.", di:say "/party")
  end)

  it("loses its ticket at any change of members", function()
    party(ada, bob)
    assert.equal("not_leader", reason(bob, "play", { mode = "melee" }))
    assert.equal("too_many", reason(ada, "play", { mode = "duel" }))
    play("pairs", ada, cy)
    assert.same({ 1, 0 }, { bob:count "lobby.Ticket", di:count "lobby.Ticket" })
    party(ada, cy)
    assert.equal(0, server:count "lobby.Ticket")
    cy:say "/party leave"
    play("pairs", ada)
    bob:say "/party leave"
    assert.equal(0, server:count "lobby.Ticket")
  end)
end)

describe("a room", function()
  it("is listed, and starts when all its players are ready", function()
    ada:click("Lobby", "Duel")
    ada:click("Lobby", "Open a room")
    ada:click("Lobby", "Ready")
    server:advance(0.6)
    bob:click("Lobby", "1 Duel, Ada")
    server:advance(0.6)
    assert.equal("2/2 watch", cy:row("Lobby", "1 Duel, Ada").note)
    assert.equal("room_full", reason(cy, "join", { room = "1" }))
    cy:click("Lobby", "1 Duel, Ada")
    assert.equal("", started())
    bob:click("Lobby", "Ready")
    assert.equal("Ada v Bob before Cy", started())
    assert.same({ 1, 0 }, { cy:count "game.Ball", di:count "game.Ball" })
    assert.same({}, { ada:panel "Lobby", ada:panel "Party" })
    assert.equal("has_begun", reason(di, "join", { room = "1" }))
  end)

  it("that is private takes its code, of which outsiders are sent nothing", function()
    ada:say "/open pairs private"
    local code = match_of(ada).code
    server:advance(1)
    assert.equal("No room is open.", bob:say "/rooms")
    for _, word in ipairs { "1", "Ada", "", "AAAAAAAAAA" } do
      assert.same(
        { "no_room", "no_room" },
        { reason(bob, "join", { room = word }), reason(bob, "watch", { room = word }) }
      )
    end
    assert.is_nil(table.concat(bob.traffic):find(code, 1, true))
    bob:submit("Lobby", "Code", code:lower())
    assert.equal(code, match_of(bob).code)
    assert.is_truthy(table.concat(bob.traffic):find(code, 1, true))
  end)

  it("takes a party as a whole, or leaves it where it was", function()
    party(ada, bob)
    cy:say "/open duel"
    play("pairs", ada)
    assert.equal("room_full", reason(ada, "join", { room = "1" }))
    assert.equal(1, bob:count "lobby.Ticket")
    cy:say "/open pairs"
    ada:say "/join 2"
    assert.same({ 2, 0 }, { cy:count("lobby.Seat", { team = 2 }), server:count "lobby.Ticket" })
  end)

  it("lets its players change teams, and its owner remove one who holds it up", function()
    ada:say "/open melee"
    bob:say "/join 1"
    cy:say "/join 1"
    assert.equal("no_team", reason(cy, "team", { team = 2 }))
    cy:click("Lobby", "Spectators")
    assert.equal("only_watching", reason(cy, "ready"))
    ada:say "/ready"
    assert.equal("Only Ada can do that.", bob:say "/remove Ada")
    ada:click("Lobby", "Bob")
    assert.equal("Ada before Cy", started())
    ada:say "/leave"
    assert.same({ 0, 0 }, { server:count "lobby.Match", server:count "game.Ball" })
  end)

  it("has only so many spectators", function()
    assert(server:ctl "set lobby.spectators 1")
    play("duel", ada, bob)
    assert.is_nil(reason(cy, "watch", { room = "ada" }))
    assert.equal("no_spectators", reason(di, "watch", { room = "ada" }))
  end)

  it("serves players without scripts, in their language", function()
    local eva = server:join("Eva", { scripts = false, language = "de" })
    ada:say "/open duel"
    assert.equal("Raum 1: Duel, Ada, 1/2, wartet", eva:say "/rooms")
    eva:say "/join 1"
    eva:say "/ready"
    assert.equal("Eva: Team 2, bereit", eva:say "/room")
    ada:say "/ready"
    assert.equal("Ada v Eva", started())
  end)
end)

describe("a match", function()
  before_each(function() play("duel", ada, bob) end)

  it("changes the skills when it is won, and its rematch has a fresh room and does not", function()
    local first = match_of(ada).id
    run 'finish("Ada", who "Bob")'
    assert.equal(0, server:count "game.Ball")
    assert.is_truthy(ada:row("Lobby", "Bob won."))
    ada:click("Lobby", "Rematch")
    bob:click("Lobby", "Rematch")
    assert.equal("Ada v Bob; Ada v Bob", started())
    assert.not_equal(first, match_of(ada).id)
    run 'finish("Ada", 1)'
    server:restart()
    assert.same({ 984, 1016 }, { run 'lobby.skill(who "Ada", "duel"), lobby.skill(who "Bob", "duel")' })
  end)

  it("is lost by whoever leaves it, and cannot be left by accident", function()
    assert.same({ "busy", "busy" }, { reason(ada, "play", { mode = "pairs" }), reason(ada, "open", { mode = "duel" }) })
    ada:say "/leave"
    assert.equal(984, run 'lobby.skill(who "Ada", "duel")')
  end)

  it("refuses a winner who is not in it", function()
    assert.error_matches(function() run 'finish("Ada", who "Cy")' end, "the winner must be")
    assert.error_matches(function() run 'finish("Ada", 3)' end, "the winner must be")
  end)

  it("keeps the seat and the party of a player who drops out, for a while", function()
    assert(server:ctl "set lobby.hold 200")
    party(cy, ada)
    ada:leave()
    server:advance(190)
    ada = server:join "Ada"
    server:advance(20)
    assert.same({ 1, 2 }, { ada:count "game.Ball", ada:count "lobby.Member" })
    ada:leave()
    server:advance(201)
    ada = server:join "Ada"
    assert.same({ 0, 0, 1 }, { ada:count "game.Ball", server:count "lobby.Party", server:count "lobby.Seat" })
  end)

  it("outlasts reloads and a handover, as the queue does", function()
    play("duel", cy)
    local ball = ada:first("game.Ball").id
    server:reload("game", game((MODES:gsub("Duel", "Joust"))))
    server:reload("lobby", { ["server/edit.lua"] = "" })
    server:handover()
    play("duel", di)
    assert.same({ ball, "Ada v Bob; Cy v Di" }, { ada:first("game.Ball").id, started() })
  end)

  it("ends when its game is unloaded", function()
    play("pairs", cy)
    assert(server:ctl "unload game")
    assert.same({ 0, 0, 0 }, { server:count "lobby.Match", server:count "lobby.Ticket", server:count "lobby.Mode" })
  end)

  it("ends if its mode is gone, even if a reload comes before the lobby has ended it", function()
    play("pairs", cy)
    server:eval("lobby", 'mw.task = function() end; require("server.modes").offer("game", {})')
    server:reload("game", game "{}")
    server:reload("lobby", { ["server/edit.lua"] = "" })
    server:advance(0.2)
    assert.same({ 0, 0 }, { server:count "lobby.Match", server:count "lobby.Ticket" })
  end)

  it("can be finished by the callback that withdraws its mode", function()
    run 'lobby.offer(mw.name, {}); finish("Ada", who "Ada")'
    assert.same({ 0, 1016 }, { server:count "lobby.Match", run 'lobby.skill(who "Ada", "duel")' })
  end)

  it("follows a change of its mode's backfill or min", function()
    ada:say "/leave"
    bob:say "/leave"
    play("pairs", ada, bob, di, server:join "Eve")
    di:say "/leave"
    cy:say "/open duel"
    cy:say "/ready"
    play("pairs", di)
    run "lobby.offer(mw.name, { duel = { teams = { 1, 1 }, min = 1 }, pairs = { teams = { 2, 2 }, backfill = true } })"
    server:advance(1.5)
    assert.same({ match_of(bob).id, "playing" }, { (match_of(di) or {}).id, match_of(cy).phase })
    assert.is_true(server:first("lobby.Board").rooms[1].is_playing)
  end)

  it("can be left even if the game's listeners raise", function()
    server:expect_error "oops"
    run [[for _, name in ipairs { "entered", "left" } do
      mw.on("lobby." .. name, function() error "oops" end) end]]
    play("duel", cy, di)
    assert.equal("Ada v Bob; Cy v Di", started())
    cy:say "/leave"
    assert.same({ 0, 1 }, { cy:count "lobby.Seat", di:count "lobby.Seat" })
  end)

  it("costs no callback while nothing happens", function()
    local function calls()
      local sum = 0
      for _, row in ipairs(select(2, server:ctl "profile lobby").callbacks) do
        sum = sum + row.calls
      end
      return sum
    end
    cy:say "/open pairs"
    server:advance(2)
    local before = calls()
    server:advance(30)
    assert.is_true(before > 0)
    assert.equal(before, calls())
  end)

  it("is sent nothing of what goes on in others", function()
    local function bytes_during(fn)
      server:advance(2)
      local before, start = #table.concat(bob.traffic), server:now()
      fn()
      server:advance(math.floor((10 - (server:now() - start)) * 30 + 0.5) / 30)
      return #table.concat(bob.traffic) - before
    end
    local function churn()
      play("duel", cy, di)
      run 'finish("Cy", 1)'
      cy:say "/open melee"
      di:say "/open pairs"
      server:advance(1)
      cy:say "/leave"
      di:say "/leave"
    end
    assert.equal(bytes_during(function() end), bytes_during(churn))
  end)
end)

describe("the queue", function()
  it("keeps a party on one team", function()
    party(bob, di)
    play("pairs", ada, bob, cy)
    assert.equal("Ada+Cy v Bob+Di", started())
  end)

  it("evens out the teams", function()
    run 'for name, n in pairs { Ada = 1040, Bob = 1030, Cy = 1010 } do lobby.set_skill(who(name), "pairs", n) end'
    play("pairs", ada, bob, cy, di)
    assert.equal("Ada+Di v Bob+Cy", started())
  end)

  it("widens its window with the wait", function()
    run 'lobby.set_skill(who "Ada", "duel", 1300)'
    play("duel", ada, bob)
    server:advance(8)
    assert.equal("", started())
    server:advance(2.5)
    assert.equal("Ada v Bob", started())
  end)

  it("fills a seat that has come free, if the mode has backfill", function()
    play("melee", ada, bob, cy, di)
    assert.is_nil(match_of(di))
    cy:say "/leave"
    server:advance(1.5)
    assert.equal(match_of(ada).id, match_of(di).id)
  end)

  it("is left from the panel", function()
    ada:click("Lobby", "Duel")
    ada:click("Lobby", "Find a match")
    ada:click("Lobby", "Cancel")
    play("duel", bob)
    assert.equal("", started())
  end)
end)

it("a mode that makes no sense is refused with the cause", function()
  for modes, says in pairs {
    ["{ A = { teams = { 1 } } }"] = "needs a name",
    ["{ a = {} }"] = "needs teams",
    ["{ a = { teams = { 1.5 } } }"] = "whole number",
    ["{ a = { teams = { 2 }, min = 3 } }"] = "needs a min",
    ["{ a = { teams = { 2 }, size = 3 } }"] = 'unknown option "size"',
    ["{ a = { teams = { 2 }, title = { 'A' } } }"] = "needs a text or a phrase",
    ["{ duel = { teams = { 2 } } }"] = "game already offers",
  } do
    assert.error_matches(function() run('lobby.offer("other", ' .. modes .. ")") end, says)
  end
end)
