local test = require "moonwire.test"

local server, ada, ben

local function build(player, x) return player:ask("build", { at = { x = x, y = 5 } }) end

before_each(function()
  server = test.server { mods = { "town_plots" } }
  ada, ben = server:join "Ada", server:join("Ben", { language = "de" })
  ada:ask "collect"
  ben:ask "collect"
  ada:submit("Plot", "Name", "Rose Hill")
end)

describe("a plot", function()
  it("is paid for once, however often it is renamed, and cannot be taken", function()
    ada:submit("Plot", "Name", "Lily Hill")
    assert.same({ "Lily Hill", 30 }, { server:entities("Plot")[1].name, server:entity("Purse", 1).coins })
    assert.equal("claimed", select(2, ben:ask("claim", { name = "Mine" })).reason)
    assert.equal("name", select(2, ben:ask("claim", { name = " " })).reason)
  end)

  it("lets only its owner build, and the others keep their coins", function()
    assert.equal("Rose Hill gehört Ada.", select(2, build(ben, 21)).text)
    assert.equal(50, server:entity("Purse", 2).coins)
    assert(build(ada, 21))
    assert(build(ben, 19))
  end)

  it("forbids nothing once its mod is unloaded", function()
    assert(server:ctl "unload town_plots")
    assert(build(ben, 21))
  end)
end)
