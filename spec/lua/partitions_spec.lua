--- A host, its standby and their players on a network that splits: two hosts must never both answer.
local inline = require "spec.support.inline"

local MOD = {
  schema = [[
entity Purse saved { gold: int }
request buy by anyone rate(100/s) {} -> { gold: int, reign: int }
request look by anyone rate(100/s) {} -> { at: float, reign: int }
]],
  server = [[
local Purse, state = mw.entity "Purse", mw.keep("state", { reign = 0 })
mw.on("load", function()
  state.reign = state.reign + 1
  mw.show(Purse:get "bank" or Purse:spawn({}, "bank"), {})
  print(">", mw.now())
end)
mw.handle("buy", function()
  local purse = Purse:get "bank"
  purse.gold = purse.gold + 1
  return { gold = purse.gold, reign = state.reign }
end)
mw.handle("look", function() return { at = mw.now(), reign = state.reign } end)
]],
}

local HOST, STANDBY, ADA, BEN = 1, 2, 3, 4
local NAMES = { "the host", "the standby", "Ada", "Ben" }

--- Each player is on the machine with that number, so one may share the host's or the standby's.
local function stage(machines)
  local server = inline.serve(MOD, { latency = 0.02, jitter = 0.005, tick = 10 })
  local game = { server = server, world = server.world, players = {} }
  server.world.simnet.heal()
  finally(server.world.simnet.heal)
  local offering
  for index, machine in ipairs(machines) do
    game.players[index] = server:join("Player" .. index, { host = machine == HOST or nil })
    game.players[index].machine, offering = machine, machine == STANDBY and game.players[index] or offering
  end
  game.standby = server:standby(offering)
  server.machine, game.standby.machine = HOST, STANDBY
  return game
end

local function cut(game, a, b)
  game.world.simnet.block(a, b, true)
  game.world.simnet.block(b, a, true)
end

local function play(game, seconds)
  for _ = 1, seconds * 2 do
    for _, player in ipairs(game.players) do
      player:post "look"
      player:post "buy"
    end
    game.world:advance(0.5)
  end
end

local function state_of(server) return server.node:call("status").standby end

local HOSTING = { none = true, catching_up = true, ready = true }

local function is_hosting(server) return HOSTING[state_of(server)] == true end

--- Checks that no two purchases were given one number, and that the old host answered nothing once the new one ran.
local function check_answers(game)
  local sold, taken_over_at = {}, tonumber(inline.said(game.standby)[1]) or math.huge
  for _, player in ipairs(game.players) do
    for _, answer in pairs(player.answers) do
      local reply = answer.reply or {}
      assert.is_nil(sold[reply.gold], "a purchase was lost, or both hosts sold")
      sold[reply.gold or false] = reply.gold
      assert.is_false(reply.reign == 1 and (reply.at or 0) > taken_over_at, "both hosts answered")
    end
  end
end

--- Heals the network, and checks that everybody ends up playing on one host. A player who is cut off while there is no
--- standby times out as ever, and it is the program that then reconnects.
local function heal(game, may_time_out)
  game.world.simnet.heal()
  play(game, 16)
  check_answers(game)
  assert.is_true(is_hosting(game.server) ~= is_hosting(game.standby))
  local reign = is_hosting(game.server) and 1 or 2
  for _, player in ipairs(game.players) do
    local reply, denial = player:ask "buy"
    local has_timed_out = may_time_out and player.closed and player.closed.reason == "timeout"
    assert(
      has_timed_out or reply and reply.reign == reign,
      player.closed and player.closed.text or denial and denial.text
    )
  end
  check_answers(game)
  return reign
end

describe("with a standby's player and two others,", function()
  for _, case in ipairs {
    { "the host from all", { { HOST, STANDBY }, { HOST, ADA }, { HOST, BEN } }, 2 },
    { "the standby from all", { { HOST, STANDBY }, { STANDBY, ADA }, { STANDBY, BEN } }, 1 },
    { "a player from all", { { HOST, ADA }, { STANDBY, ADA }, { ADA, BEN } }, 1 },
    { "the host from the standby", { { HOST, STANDBY } }, 1 },
    { "the host from a player", { { HOST, ADA } }, 1 },
    { "the host from both players", { { HOST, ADA }, { HOST, BEN } }, 1 },
    { "the standby from a player", { { STANDBY, ADA } }, 1 },
    { "the host and a player from the rest", { { HOST, STANDBY }, { HOST, BEN }, { STANDBY, ADA } }, 2 },
  } do
    it(("cutting %s leaves the game with %s"):format(case[1], NAMES[case[3]]), function()
      local game = stage { STANDBY, ADA, BEN }
      play(game, 1)
      for _, pair in ipairs(case[2]) do
        cut(game, pair[1], pair[2])
      end
      play(game, 10)
      assert.same({ case[3] == 1, case[3] == 2 }, { is_hosting(game.server), is_hosting(game.standby) })
      assert.equal(case[3], heal(game))
    end)
  end

  it("blocks that come and go at random never let two hosts answer #long", function()
    for seed = 1, tonumber(os.getenv "MOONWIRE_SEEDS") or 30 do
      math.randomseed(seed)
      local game =
        stage(({ { STANDBY, ADA, BEN }, { HOST, STANDBY }, { ADA, BEN }, { HOST, STANDBY, ADA } })[seed % 4 + 1])
      local ok, problem = pcall(function()
        for _ = 1, 12 do
          local from, to, is_blocked = math.random(HOST, BEN), math.random(HOST, BEN), math.random() < 0.8
          from = math.random() < 0.5 and HOST or from
          game.world.simnet.block(from, to, from ~= to and is_blocked)
          if math.random() < 0.7 then game.world.simnet.block(to, from, from ~= to and is_blocked) end
          play(game, math.random(0, 5))
        end
        heal(game, true)
      end)
      assert(ok, ("seed %d: %s"):format(seed, type(problem) == "table" and problem.message or problem))
    end
  end)
end)

describe("a host whose only guest is its standby", function()
  it("waits when that is cut off, since it takes over, and follows when it hears of that", function()
    local game = stage { HOST, STANDBY }
    cut(game, HOST, STANDBY)
    play(game, 10)
    assert.same({ "in_doubt", "none" }, { state_of(game.server), state_of(game.standby) })
    assert.equal(1, inline.count(game.server.log, "Player2 was the standby, does not answer"))
    assert.equal(2, heal(game))
    assert.equal("superseded", state_of(game.server))
  end)

  it("goes on when that has gone, once its operator is sure", function()
    local game = stage { HOST, STANDBY }
    game.standby.paused, game.players[2].paused = true, true
    local buy = game.players[1]:post "buy"
    game.world:advance(10)
    assert.is_nil(game.players[1].answers[buy])
    assert.matches("add --force", select(2, game.server:ctl "standby off"), 1, true)
    assert(game.server:ctl "standby --force off")
    assert.equal(1, game.players[1].answers[buy].reply.gold)
  end)
end)

describe("a host that restarts", function()
  it("turns away a client of its last run that came while it was asking the standby", function()
    local game = stage { ADA, BEN }
    local server, ada, path = game.server, game.players[1], os.tmpname()
    finally(function()
      game.world.simnet.heal()
      os.remove(path)
    end)
    os.remove(path)
    assert(server.node:call("ctl", { "backup", path }).ok)
    game.players[2].paused = true -- so the standby has no majority
    cut(game, ADA, STANDBY)
    game.standby.paused = true
    server.node:close()
    game.world.simnet.set_port(server.port)
    server.node = require("moonwire.core").node()
    local options =
      { dir = "mods", mods = { "chat" }, copy_of = path, secret = server.secret, host = "127.0.0.1", port = 0 }
    server.node:call("serve", options)
    game.world:advance(4.5)
    assert.same({ "in_doubt", nil }, { state_of(server), ada.closed })
    assert(server:command "standby --force off")
    game.world:wait_for("Ada's next call", function() return ada.closed end)
    assert.equal("reset", ada.closed.reason)
  end)
end)

describe("a host with no players", function()
  it("goes on when its standby is cut off, and the standby waits for its operator", function()
    local game = stage {}
    cut(game, HOST, STANDBY)
    play(game, 10)
    assert.same({ "none", "standing_by" }, { state_of(game.server), state_of(game.standby) })
    assert.equal(1, inline.count(game.standby.log, '"ctl takeover" hosts the game here'))
    assert.matches("the host is silent, and it had no players", (game.standby:command "standby"))
  end)
end)
