local test = require "moonwire.test"

local DAY = 86400

local server, ada

local function coins(player) return player:entity("Purse", player:me().id).coins end

before_each(function()
  server = test.server { mods = { "town_bank" } }
  ada = server:join "Ada"
end)

describe("the daily reward", function()
  it("is paid once for each real day, also across a restart", function()
    ada:click("Bank", "Collect")
    assert.equal("collected", select(2, ada:ask "collect").reason)
    server:restart()
    ada = server:join "Ada"
    assert.equal("collected", select(2, ada:ask "collect").reason)
    server:set_utc(server:utc() + DAY)
    server:advance(1)
    ada:click("Bank", "Collect")
    assert.equal(100, coins(ada))
  end)
end)

it("a player who joined after a save has an empty purse when it is restored", function()
  server:ctl "save early"
  local ben = server:join "Ben"
  ben:ask "collect"
  server:ctl "restore early"
  server:advance(0.3)
  assert.equal(0, coins(ben))
end)

describe("/pay", function()
  it("reaches a player who is away", function()
    server:join("Ben"):leave()
    ada:ask "collect"
    assert.equal("You paid Ben 1 coin.", ada:say "/pay ben 1")
    assert.same({ 49, 1 }, { coins(ada), coins(server:join "Ben") })
  end)

  it("tells each side in their own language", function()
    local ben = server:join("Ben", { language = "de" })
    ada:ask "collect"
    assert.equal("You paid Ben 2 coins.", ada:say "/pay Ben 2")
    assert.equal("Ada hat dir 2 Münzen gezahlt.", ben.chat[#ben.chat].text)
    assert.equal("Dir fehlt 1 Münze.", ben:say "/pay Ada 3")
  end)

  it("cannot take coins", function()
    server:join("Ben"):ask "collect"
    assert.equal("Pay at least one coin.", ada:say "/pay Ben -5")
    assert.equal(0, coins(ada))
  end)
end)

it("the leaderboard has the three richest, online or not, and nobody is sent another's purse", function()
  for index, name in ipairs { "Ben", "Cy", "Di" } do
    server:join(name):leave()
    assert(server:ctl(("pay %s %d"):format(name, index * 10)))
  end
  assert.same({ "30", "10" }, { ada:row("Bank", "1. Di").note, ada:row("Bank", "3. Ben").note })
  assert.equal(1, #ada:entities "Purse")
  server:restart()
  ada = server:join "Ada"
  assert.same({ "30", 1 }, { ada:row("Bank", "1. Di").note, #ada:entities "Purse" })
end)
