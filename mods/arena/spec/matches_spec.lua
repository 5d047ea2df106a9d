--- The arena with the lobby.
local test = require "moonwire.test"

local vec = test.vec

local server, ada, bob

local function fighter(name, side) return (side or server):first("arena.Fighter", { name = name }) end

local function start_alone(client)
  client:say "/open brawl"
  client:say "/ready"
  server:advance(0.3)
end

local function serve(mods, bots)
  server = test.server { mods = mods, latency = 0.05 }
  assert(server:ctl("set arena.bots " .. bots))
  ada, bob = server:join "Ada", server:join "Bob"
end

it("shows nothing outside a match, and the scores to a spectator", function()
  serve({ "arena", "lobby" }, 2)
  start_alone(ada)
  assert.same({ 3, 4, 0 }, { ada:count "arena.Fighter", ada:count "arena.Pickup", bob:count "arena.Fighter" })
  assert.is_nil(bob:panel "Arena")
  bob:say "/watch Ada"
  server:advance(0.3)
  assert.is_truthy(bob:row("Scores", "Ada"))
  assert.is_nil(fighter "Bob")
end)

it("keeps shots and pickups in their match, and corrects nobody who is alone in one", function()
  serve({ "arena", "lobby" }, 0)
  start_alone(ada)
  start_alone(bob)
  fighter("Ada").at, fighter("Bob").at = vec(5, 11), vec(5, 20)
  server:advance(0.6)
  ada:key_down "down"
  server:advance(1)
  ada:key_down "s"
  ada:key_down "space"
  server:advance(4)
  assert.same({ 100, 0, 0 }, { fighter("Bob").health, fighter("Ada").rockets, ada:corrections() })
  assert.same({ 3, 4 }, { ada:count("arena.Pickup", { back_at = 0 }), bob:count("arena.Pickup", { back_at = 0 }) })
end)

it("has bots that fight in their own match", function()
  serve({ "arena", "lobby" }, 4)
  start_alone(ada)
  start_alone(bob)
  server:advance(25)
  for _, client in ipairs { ada, bob } do
    assert.is_true(client:top("arena.Fighter", "score", 1)[1].score > 0)
    assert.is_true(client:count("arena.Pickup", { back_at = 0 }) < 4)
  end
end)

it("ends a duel at the winning score or when one leaves, and no other match", function()
  serve({ "arena", "lobby" }, 0)
  start_alone(server:join "Cy")
  fighter("Cy").score = 3
  ada:say "/play duel"
  bob:say "/play duel"
  server:advance(2)
  fighter("Bob").score = 15
  server:advance(0.3)
  assert.is_truthy(ada:row("Lobby", "Bob won."))
  assert.equal(3, fighter("Cy").score)
  ada:click("Lobby", "Rematch")
  bob:click("Lobby", "Rematch")
  assert.equal(0, fighter("Bob").score)
  bob:say "/leave"
  assert.is_truthy(ada:row("Lobby", "Team 1 won by forfeit."))
end)

it("keeps the fighter of a player who drops out and returns", function()
  serve({ "arena", "lobby" }, 0)
  start_alone(ada)
  fighter("Ada").score = 7
  ada:leave()
  server:advance(30)
  assert.equal(7, fighter("Ada", server:join "Ada").score)
end)

it("changes each match's bots in a transaction of its own", function()
  serve({ "arena", "lobby" }, 0)
  start_alone(ada)
  start_alone(bob)
  server:expect_error "oops"
  server:eval("arena", 'local real = math.random; math.random = function() math.random = real; error "oops" end')
  assert(server:ctl "set arena.bots 1")
  server:advance(0.3)
  assert.same({ 1, 2 }, { ada:count "arena.Fighter", bob:count "arena.Fighter" })
end)

it("goes from one match to many and back as the lobby is loaded and unloaded", function()
  serve({ "arena" }, 1)
  assert(server:ctl "load lobby")
  assert.equal(0, server:count "arena.Fighter")
  start_alone(ada)
  assert(server:ctl "unload lobby")
  server:advance(0.5)
  assert.same({ 3, 3, 4 }, { server:count "arena.Fighter", ada:count "arena.Fighter", server:count "arena.Pickup" })
end)
