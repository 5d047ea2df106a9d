local test = require "moonwire.test"

local WEBHOOK = "https://chat.example/hooks/token"

local server, ada

local function build(x, y) return ada:ask("build", { at = { x = x, y = y } }) end

before_each(function()
  server = test.server { mods = { "town" }, fetch = { town = { "chat.example" } } }
  ada = server:join "Ada"
  ada:ask "collect"
end)

describe("a player", function()
  it("walks while a key is held, and no faster diagonally", function()
    local walker = server:entity("Walker", 1)
    ada:key_down "d"
    ada:key_down "s"
    local start = walker.at
    server:advance(0.25)
    assert.near(2, start:distance(walker.at), 0.3)
    ada:key_up "d"
    ada:key_up "s"
    server:advance(0.2)
    local stop = walker.at
    server:advance(1)
    assert.same(stop, walker.at)
  end)

  it("builds with a click, within reach, once on each square, and pays only for that", function()
    ada:click_map("Town", 21.5, 5.5)
    assert.equal("taken", select(2, build(21.9, 5)).reason)
    assert.equal("far", select(2, build(39, 5)).reason)
    assert.same({ x = 21, y = 5 }, ada:entities("Building")[1].at)
    assert.equal(45, server:entity("Purse", 1).coins)
  end)
end)

describe("the webhook", function()
  before_each(function()
    server:stub_fetch(function() return { status = 204 } end)
    assert(server:ctl("set town.webhook " .. WEBHOOK))
  end)

  it("hears of each building, and of nothing that was refused", function()
    assert(build(20, 5))
    ada:click("Shop", "house")
    assert(build(21, 5))
    assert.equal("poor", select(2, build(22, 5)).reason)
    server:advance(1)
    assert.equal(2, #server.fetches)
    assert.equal(WEBHOOK, server.fetches[2].url)
    local expected = '{"allowed_mentions":{"parse":[]},"content":"2030-01-01: Ada built a house."}'
    assert.equal(expected, server.fetches[2].body)
  end)

  it("can fail without stopping the building, or showing its token", function()
    server:stub_fetch(function() return nil, "timeout" end)
    assert(build(20, 5))
    server:advance(1)
    local log = table.concat(server.log, "\n")
    assert.matches("the webhook failed", log)
    assert.is_nil(log:find "token")
  end)
end)
