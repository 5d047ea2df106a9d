--- Orders of events that the simulation came upon.
local inline = require "spec.support.inline"

describe("a client", function()
  it("stays connected when a mod is unloaded before it has loaded it", function()
    local server = inline.serve(
      { schema = "entity Rock {}", ["assets/big"] = inline.noise(500000) },
      { latency = 0.05 }
    )
    local ada = server:join("Ada", { wait = false })
    server.world:wait_for("the join", function() return server:player "Ada" end)
    server:ctl "unload m"
    server:advance(1)
    assert.same({ true }, { ada.ready, ada.closed })
  end)
end)

it("releases a hold whose guard has lapsed before another player's press in the same tick", function()
  local server = inline.serve {
    schema = "hold grip by chosen",
    server = [[mw.guard("chosen", function(player) return player.name == mw.keep("turn").name end)
      mw.handle("grip", function() assert(#mw.held "grip" < 2) end)]],
  }
  local ada, ben = server:join "Ada", server:join "Ben"
  server:ctl "eval m mw.keep('turn').name='Ada'"
  assert.is_true(ada:hold("grip", {}, true))
  ben.node:call("request", 99, "m.grip", {}, true)
  ben.node:update(server.world.now_ns)
  server:command "eval m mw.keep('turn').name='Ben'"
  server:advance(0.2)
  assert.same({ "Ben" }, select(2, server:command "eval m mw.held('grip')[1].name").values)
end)
