local test = require "moonwire.test"

local vec = test.vec

local server, ada, bob

local function fighter(name, side) return (side or server):first("Fighter", { name = name }) end

--- Puts a fighter somewhere, and waits until everyone draws it there.
local function place(name, x, y)
  fighter(name).at = vec(x, y)
  server:advance(0.6)
end

local function fire(client, weapon, heading)
  local me = client:first("Fighter", { owner = client:me() })
  client:post("move", { fighter = me, dir = vec(0, 0), heading = heading })
  client:post("fire", { fighter = me, weapon = weapon })
end

local function hold(client, key, seconds)
  client:key_down(key)
  server:advance(seconds)
  client:key_up(key)
  server:advance(0.3)
end

before_each(function()
  server = test.server { mods = { "arena" }, latency = 0.02 }
  assert(server:ctl "set arena.bots 0")
  ada, bob = server:join "Ada", server:join "Bob"
  fighter("Bob").at = vec(20, 3)
  place("Ada", 3, 3)
end)

describe("a fighter", function()
  it("walks no faster diagonally", function()
    ada:post("move", { fighter = fighter("Ada", ada), dir = vec(1, 1) })
    server:advance(0.3)
    assert.near(9 / 30, fighter("Ada").at:distance(vec(3, 3)), 0.01)
  end)

  it("slides along a wall, and stops in a corner", function()
    place("Ada", 6, 2)
    ada:key_down "w"
    hold(ada, "a", 2)
    assert.near(1.15, fighter("Ada").at.x, 0.15)
    assert.near(1.15, fighter("Ada").at.y, 0.15)
  end)

  it("takes a pickup, which is then away for ten seconds", function()
    local function step_on_it()
      fighter("Ada").health = 20
      ada:post("move", { fighter = fighter("Ada", ada) })
      server:advance(0.3)
      return fighter("Ada").health
    end
    place("Ada", 5, 15)
    assert.equal(70, step_on_it())
    server:advance(9.4)
    assert.equal(20, step_on_it())
    server:advance(0.1)
    assert.equal(70, step_on_it())
  end)

  it("cannot be moved or fired by another player", function()
    bob:post("move", { fighter = fighter("Ada", bob), dir = vec(1, 0) })
    bob:post("fire", { fighter = fighter("Ada", bob), weapon = "rocket" })
    server:advance(0.3)
    assert.same({ vec(3, 3), 2 }, { fighter("Ada").at, fighter("Ada").rockets })
  end)

  it("goes with its player, and its rocket flies on", function()
    fire(ada, "rocket", 0)
    server:advance(0.2)
    fighter("Bob").health = 10
    ada:leave()
    server:advance(1)
    assert.is_nil(fighter "Ada")
    assert.equal(0, fighter("Bob").health)
  end)
end)

describe("a beam", function()
  it("shows its hit at once, and must then reload", function()
    fire(ada, "beam", 0)
    assert.equal(75, fighter("Bob", ada).health)
    server:advance(0.3)
    fire(ada, "beam", 0)
    server:advance(1)
    assert.same({ 75, 0 }, { fighter("Bob").health, server:count "Shot" })
  end)

  it("is stopped by a wall", function()
    fighter("Bob").at = vec(12, 10)
    place("Ada", 12, 3)
    fire(ada, "beam", 90)
    server:advance(0.15)
    assert.equal(100, fighter("Bob").health)
    assert.near(3, server:first("Shot").range, 1e-9)
  end)

  it("hits only the first fighter in its way", function()
    server:join "Cy"
    place("Cy", 10, 3.5)
    fire(ada, "beam", 0)
    server:advance(0.3)
    assert.same({ 75, 100 }, { fighter("Cy").health, fighter("Bob").health })
  end)

  it("is aimed with the pointer, or by an arrow at an enemy who is roughly that way", function()
    place("Bob", 6, 11)
    hold(ada, "right", 0)
    assert.equal(100, fighter("Bob").health)
    server:advance(0.5)
    hold(ada, "down", 0)
    assert.equal(75, fighter("Bob").health)
    place("Bob", 20, 4)
    ada:point("Arena", 20, 4, true)
    server:advance(0.2)
    assert.equal(50, fighter("Bob").health)
  end)
end)

describe("a rocket", function()
  it("exists at once for its player, takes time to arrive, and hits once", function()
    fire(ada, "rocket", 0)
    local shot = ada:first "Shot"
    server:advance(0.5)
    assert.same({ 100, shot.id }, { fighter("Bob").health, server:first("Shot").id })
    server:advance(1)
    assert.same({ 40, 1, 0 }, { fighter("Bob").health, fighter("Ada").rockets, ada:count "Shot" })
  end)

  it("can be dodged", function()
    fire(ada, "rocket", 0)
    hold(bob, "s", 2)
    assert.equal(100, fighter("Bob").health)
  end)

  it("needs ammunition", function()
    place("Bob", 43, 27)
    hold(ada, "space", 5)
    fire(ada, "rocket", 0)
    assert.same({ 0, 0 }, { fighter("Ada").rockets, ada:count "Shot" })
  end)
end)

describe("the match", function()
  it("scores a knock-down, and brings the victim back at a start after two seconds", function()
    fighter("Bob").health = 25
    fire(ada, "beam", 0)
    server:advance(0.3)
    hold(bob, "s", 1)
    assert.same({ 1, 0, vec(20, 3) }, { fighter("Ada").score, fighter("Bob").health, fighter("Bob").at })
    assert.equal("1", bob:row("Scores", "Ada").note)
    server:each_step(function()
      local drawn = ada:smooth(fighter("Bob", ada), "at")
      assert.is_true(drawn == vec(20, 3) or drawn == fighter("Bob").at, "it glides")
    end)
    server:advance(1)
    assert.equal(100, fighter("Bob").health)
    assert.is_true(fighter("Bob").at:distance(vec(3, 3)) > 15)
  end)

  it("starts again when someone has the winning score", function()
    fighter("Ada").score, fighter("Bob").score = 15, 4
    server:advance(0.3)
    assert.equal("Ada wins the round.", bob.chat[#bob.chat].text)
    assert.equal(2, server:count("Fighter", { score = 0 }))
  end)

  it("has as many bots as its setting says, also after a reload, and they fight", function()
    assert(server:ctl "set arena.bots 6")
    assert(server:ctl "set arena.bots 4")
    server:reload("arena", { ["server/edit.lua"] = "" })
    assert.same({ 4, 4 }, { server:count("Fighter", { owner = test.none }), server:count "Pickup" })
    server:advance(40)
    assert.is_true(server:top("Fighter", "score", 1)[1].score > 0)
  end)
end)
