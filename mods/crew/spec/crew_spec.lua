local test = require "moonwire.test"

local BOAT = {
  ["mod.lua"] = 'return { version = "1.0.0", depends = { crew = ">=1.0" } }',
  ["schema.mw"] = "entity Boat {}\nrequest row by crew(boat) { boat: Boat }",
  ["server.lua"] = [[local mw = require "moonwire"
    local Boat = mw.entity "Boat"
    mw.import("crew").offer(Boat:get "boat" or Boat:spawn({}, "boat"), 2)
    if not Boat:get "wreck" then Boat:spawn({}, "wreck") end
    mw.handle("row", function() end)]],
}

describe("crew claims", function()
  local server, ada, ben, cleo, boat

  local function outcome(client, name, fields)
    return (select(2, client:ask(name, fields)) or { reason = "granted" }).reason
  end
  local function claim(client, target) return outcome(client, "claim", { target = target or boat }) end
  local function row(client) return outcome(client, "row", { boat = boat }) end

  before_each(function()
    server = test.server { mods = { "boat" }, files = { boat = BOAT } }
    ada, ben, cleo = server:join "Ada", server:join "Ben", server:join "Cleo"
    boat = server:entity("Boat", "boat")
  end)

  it(
    "fill up to the capacity, and a repeated claim is granted without taking a second place",
    function()
      assert.same(
        { "granted", "granted", "granted", "full", "granted" },
        { claim(ada), claim(ada), claim(ben), claim(cleo), claim(ben) }
      )
    end
  )

  it("are unknown for an entity without places, or one that is gone", function()
    assert.equal("unknown", claim(ada, server:entity("Boat", "wreck")))
    boat:despawn()
    assert.same({ "unknown", {} }, { claim(ada), ada:entities "Crew" })
  end)

  it("guard another mod's messages, until they are released", function()
    assert.same({ "forbidden", "granted", "granted", "forbidden" }, { row(ada), claim(ada), row(ada), row(ben) })
    ada:ask("release", { target = boat })
    assert.equal("forbidden", row(ada))
  end)

  it("are held for 60 s after a dropout, across reloads", function()
    claim(ada)
    claim(ben)
    ada:leave()
    server:advance(30)
    server:ctl "reload"
    server:advance(29)
    assert.equal("full", claim(cleo))
    server:advance(1)
    assert.equal("granted", claim(cleo))
  end)

  it("go back to a player who returns in time, for good", function()
    claim(ada)
    ada:leave()
    server:advance(59)
    ada = server:join "Ada"
    server:advance(120)
    assert.equal("granted", row(ada))
  end)

  it("are not held for a player who was kicked", function()
    claim(ada)
    claim(ben)
    server:ctl "kick Ada"
    assert.equal("granted", claim(cleo))
  end)
end)
