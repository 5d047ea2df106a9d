--- The arena through real ENet, with a round trip of 150 ms, 20 ms of jitter each way and 5% loss.
--- With MOONWIRE_SEEDS=N it runs that many seeds, and prints the figures of each.
local test = require "moonwire.test"

local SEEDS, TICK_S = tonumber(os.getenv "MOONWIRE_SEEDS"), 1 / 30

local function fighter(side, name) return side:first("Fighter", { name = name }) end

local function report(...)
  if SEEDS then print(string.format(...)) end
end

for seed = 1, SEEDS or 1 do
  describe(("on a bad link, with seed %d,"):format(seed), function()
    local server

    before_each(function()
      server = test.server { mods = { "arena" }, latency = 0.075, jitter = 0.02, loss = 0.05, seed = seed }
      assert(server:ctl "set arena.bots 0")
    end)

    after_each(
      function() assert.is_true(select(2, server:ctl "players").players[1].loss > 0, "no datagram was lost") end
    )

    it("a player alone is corrected in at most 1% of ticks", function()
      local ada = server:join "Ada"
      local started, shots, blocked = server:now(), { beam = {}, rocket = {} }, 0
      math.randomseed(seed)
      for _ = 1, 30 do
        local walk = ({ "w", "a", "s", "d" })[math.random(4)]
        local trigger = ({ "up", "down", "left", "right", "space", "space" })[math.random(6)]
        if fighter(server, "Ada").rockets == 0 and trigger ~= "space" then fighter(server, "Ada").rockets = 9 end
        ada:key_down(walk)
        ada:key_down(trigger)
        for _ = 1, 5 do
          local before = fighter(ada, "Ada").at
          server:advance(0.2)
          blocked = blocked + (fighter(ada, "Ada").at == before and 1 or 0)
          ada:panel "Arena"
          for _, shot in ipairs(server:entities "Shot") do
            shots[shot.weapon][shot.id] = true
          end
        end
        ada:key_up(walk)
        ada:key_up(trigger)
      end
      local ticks = math.floor((server:now() - started) / TICK_S)
      report("seed %d: %d corrections in %d ticks", seed, ada:corrections(), ticks)
      assert.is_true(blocked > 10 and next(shots.beam) ~= nil and next(shots.rocket) ~= nil)
      assert.is_true(ada:corrections() <= ticks / 100)
    end)

    it("at least 49 of 50 beams hit a running target, when aimed at where it is drawn", function()
      local ada, bob = server:join "Ada", server:join "Bob"
      fighter(server, "Ada").at, fighter(server, "Bob").at = test.vec(26, 11), test.vec(26, 3)
      server:advance(1)
      local me, target, runner = fighter(ada, "Ada"), fighter(ada, "Bob"), fighter(bob, "Bob")
      local way, hits, behind = 1, 0, 0
      local function run(ticks)
        for _ = 1, ticks do
          way = runner.at.x > 34 and -1 or runner.at.x < 20 and 1 or way
          bob:post("move", { fighter = runner, dir = test.vec(way, 0) })
          server:advance(TICK_S)
          ada:smooth(target, "at")
        end
      end
      run(30)
      for _ = 1, 50 do
        local drawn = ada:smooth(target, "at")
        behind = behind + drawn:distance(fighter(server, "Bob").at) / 50
        local heading = math.deg(math.atan(drawn.y - me.at.y, drawn.x - me.at.x)) % 360
        ada:post("move", { fighter = me, heading = heading })
        ada:post("fire", { fighter = me, weapon = "beam" })
        run(23)
        hits = hits + (100 - fighter(server, "Bob").health) // 25
        fighter(server, "Bob").health = 100
      end
      report("seed %d: %d of 50 hit a target that was drawn %.2f behind", seed, hits, behind)
      assert.is_true(behind > 1, "the target is drawn within its own radius of where it is")
      assert.is_true(hits >= 49)
    end)
  end)
end
