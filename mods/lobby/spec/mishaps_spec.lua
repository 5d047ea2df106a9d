--- Matches that go wrong, and what the lobby says to players who have only its words to go by.
local test = require "moonwire.test"

local game = dofile(debug.getinfo(1, "S").source:match "^@(.*/)" .. "game.lua")

local MODES = [[{ duel = { teams = { 1, 1 } }, pairs = { title = "Tug of war", teams = { 2, 2 } },
  relay = { teams = { 1, 1 }, backfill = true } }]]

local server, ada, bob, cy, di

local function run(code) return server:eval("game", code) end

local function skill(name, mode) return run(('lobby.skill(who "%s", "%s")'):format(name, mode)) end

local function last(client) return client.chat[#client.chat].text end

local function play(mode, ...)
  for _, client in ipairs { ... } do
    client:say("/play " .. mode)
  end
  server:advance(1.5)
end

local function play_pairs()
  ada:say "/party invite Bob"
  bob:say "/party accept"
  play("pairs", ada, cy, di)
end

before_each(function()
  server = test.server { mods = { "game" }, files = { game = game(MODES) } }
  ada, bob, cy = server:join "Ada", server:join "Bob", server:join "Cy"
  di = server:join("Di", { scripts = false, language = "de" })
  run 'inn = mw.entity("House"):spawn {}'
end)

describe("an abandoned match", function()
  it("is won by the last team, once no seat is kept for another", function()
    play_pairs()
    ada:say "/leave"
    bob:leave()
    server:advance(58)
    assert.equal("Bob dropped out. Their seat is kept for 60 seconds.", last(cy))
    server:advance(3)
    assert.matches("^Your team won%. Team %d won by forfeit", last(cy))
    assert.matches("^Dein Team hat gewonnen%. Team %d hat kampflos", last(di))
    cy:say "/leave"
    assert.same({ 984, 984, 1016 }, { skill("Ada", "pairs"), skill("Bob", "pairs"), skill("Cy", "pairs") })
  end)

  it("goes on if it has backfill, and costs the last team nothing to leave", function()
    play("relay", ada, bob)
    ada:say "/leave"
    server:advance(2)
    assert.equal(1, bob:count "game.Ball")
    bob:say "/leave"
    assert.same({ 984, 1000 }, { skill("Ada", "relay"), skill("Bob", "relay") })
  end)
end)

it("a match that its game failed to set up is called off, without a change of skill", function()
  server:expect_error "oops"
  local files = game(MODES)
  files["server.lua"] = files["server.lua"]:gsub("Ball:spawn { room = room }", '%0 error "oops"')
  server:reload("game", files)
  play("duel", ada, bob)
  assert.matches("the game could not set it up", last(bob))
  assert.same({ 0, 0 }, { server:count "lobby.Match", server:count "lobby.Ticket" })
  assert.same({ 1000, 1000 }, { skill("Ada", "duel"), skill("Bob", "duel") })
end)

it("a match goes on if it is another mod's listener that fails", function()
  server:expect_error "oops"
  server:eval("lobby", 'local _ = mw.on("lobby.started", function() error "oops" end)')
  play("duel", ada, bob)
  assert.equal("playing", server:first("lobby.Match").phase)
end)

it("to leave a match is to lose it, even if its game keeps nothing in the room", function()
  local files = game(MODES)
  files["server.lua"] = files["server.lua"]:gsub("Ball:spawn { room = room }", "")
  server:reload("game", files)
  play("duel", ada, bob)
  ada:say "/leave"
  server:advance(0.3)
  assert.is_true(skill("Ada", "duel") < 1000 and skill("Bob", "duel") > 1000)
end)

describe("a player whom another mod places", function()
  it("is put back in their match when they next use the lobby", function()
    play("duel", ada, bob)
    assert.same({ true, true }, { run 'lobby.match_of(who "Ada") == mw.room(who "Bob"), not lobby.match_of(who "Cy")' })
    for _, line in ipairs { "/play duel", "/join 1", "/ready", "/rooms" } do
      run 'mw.place(who "Ada", inn)'
      assert.matches("are back in it", ada:say(line))
      assert.equal(1, ada:count "game.Ball")
    end
  end)

  it("stays there if they leave the match, or if it ends", function()
    play_pairs()
    run 'mw.place(who "Ada", inn); mw.place(who "Bob", inn)'
    ada:say "/leave"
    run 'finish("Cy", 1)'
    assert.same({ 2, 2 }, { run "#mw.players(inn)", server:count "lobby.Seat" })
  end)

  it("has left a room that was waiting", function()
    ada:say "/open duel"
    bob:say "/join 1"
    run 'mw.place(who "Ada", inn)'
    assert.matches("Room 1", ada:say "/join 1")
    assert.equal("Only Bob can do that.", ada:say "/remove Bob")
  end)

  it("goes back after a match to where they were, if that still exists", function()
    run 'hut = mw.entity("House"):spawn {}; mw.place(who "Ada", inn); mw.place(who "Bob", hut)'
    play("duel", ada, bob)
    run 'hut:despawn(); finish("Ada", 1)'
    ada:say "/leave"
    bob:say "/leave"
    assert.same({ true, true }, { run 'mw.room(who "Ada") == inn, mw.room(who "Bob") == nil' })
  end)
end)

describe("the lobby", function()
  it("says who is on which side, and whose team won", function()
    play_pairs()
    assert.matches("^You are in team %d%. With you: Bob%. Against you: %a+, %a+%.$", last(ada))
    assert.matches("Mit dir: Cy. Gegen dich: Ada, Bob.", last(di), 1, true)
    run 'finish("Ada", who "Ada")'
    server:advance(0.2)
    assert.matches("^Your team won", last(bob))
    assert.matches("^Dein Team hat verloren", last(di))
  end)

  it("lists the queue's matches for watching, to the operator too", function()
    play("relay", ada, bob)
    ada:say "/leave"
    server:advance(0.6)
    assert.matches("say /watch", cy:say "/rooms")
    assert.matches("Room 1: relay, Bob, 1/2, playing", (server:ctl "rooms"))
    cy:click("Lobby", "1 relay, Bob")
    assert.equal(1, cy:count "game.Ball")
  end)

  it("takes a code with a full stop, and prints it without", function()
    local code = ada:say("/open duel private"):match "^Code (%w+) "
    assert.matches(code, bob:say("/join " .. code .. "."))
    assert.equal(2, server:count "lobby.Seat")
  end)

  it("names the cause when finish is not given a room", function()
    play("duel", ada, bob)
    for _, wrong in ipairs { 'mw.entity("Ball"):first()', 'who "Ada"', "nil", "1", '"room"' } do
      assert.error_matches(function() run("lobby.finish(" .. wrong .. ", 1)") end, "takes a match's room, not")
    end
  end)

  it("takes a mode's title, and gives its teams in words", function()
    assert.matches("in the queue for Tug of war", ada:say "/play tug of War")
    assert.matches("/play lists them", bob:say "/play tug of peace")
    assert.equal("/play relay: relay (1 gegen 1)", di:say "/play")
    assert.equal("2 v 2", bob:row("Lobby", "Tug of war").note)
  end)

  it("tells a player in a match, and a spectator, what they can do", function()
    play("duel", ada, bob)
    assert.equal("You are in a match. /leave gives it up.", ada:say "/play pairs")
    cy:say "/watch 1"
    run 'finish("Ada", 1)'
    server:advance(0.2)
    assert.matches("^Team 1 won%. Say /team", last(cy))
    local winner = ada:first("lobby.Seat", { owner = ada:me() }).team == 1 and ada or bob
    assert.equal("Your team won. Say /ready for a rematch, or /leave.", last(winner))
    assert.matches("/team", cy:say "/ready")
    assert.is_truthy(ada:row("Lobby", "Rematch"))
    assert.error_matches(function() cy:row("Lobby", "Rematch") end, "has no row.*click a team")
  end)

  it("keeps a removed player out of that room for a time, even in a party", function()
    assert(server:ctl "set lobby.removal 20")
    ada:say "/open pairs"
    bob:say "/join 1"
    ada:say "/remove Bob"
    assert.matches("^You were removed", bob:say "/join 1")
    assert.matches("^You were removed", bob:say "/watch 1")
    cy:say "/party invite Bob"
    bob:say "/party accept"
    assert.matches("^Bob was removed", cy:say "/join 1")
    server:advance(20)
    assert.matches("Room 1", bob:say "/join 1")
  end)
end)
