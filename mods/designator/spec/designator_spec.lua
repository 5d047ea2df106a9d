local test = require "moonwire.test"

describe("the designator", function()
  local server, ada, ben

  local function laser_of(side, client) return side:entity("Laser", client:me().id) end

  before_each(function()
    server = test.server { mods = { "designator" }, latency = 0.05 }
    ada, ben = server:join "Ada", server:join("Ben", { trace = { "designator" } })
  end)

  it("is operated by its carrier, and everyone sees that", function()
    for _, key in ipairs { "f", "c", "+" } do
      ada:key(key)
    end
    ada:click_map("Field", 60, 10)
    server:advance(0.2)
    local laser = laser_of(ben, ada)
    assert.same({ true, 1111, 0.6, { x = 60, y = 10 } }, { laser.on, laser.code, laser.power, laser.target })
    assert.is_nil(laser.owner)
  end)

  it("still is after a respawn, which takes the old laser away", function()
    local old = laser_of(ada, ada)
    ada:say "/respawn"
    ada:key "f"
    assert.same({ false, true }, { old.exists, laser_of(ben, ada).on })
    assert.equal("invalid", select(2, ada:ask("operate", { laser = old, on = true })).reason)
  end)

  it("refuses anyone else, and tells them and the log why, once", function()
    for _ = 1, 3 do
      ben:click("Lasers", "Ada")
    end
    assert.is_false(laser_of(server, ada).on)
    assert.same({ { text = "Only its carrier can operate that.", style = "red" } }, ben.chat)
    assert.equal("refused designator.operate for Ben: forbidden", server.log[#server.log])
    assert.not_matches("refused", server.log[#server.log - 1])
  end)

  it("never sends a received change back", function()
    ben.log = {}
    ada:key "f"
    ada:key "L"
    server:advance(1)
    assert.matches("^trace proxy effect designator.Laser#%d+.on = true", ben.log[1])
    assert.not_matches("send", table.concat(ben.log, "\n"))
  end)

  it("is found by a seeker with its code, and a late joiner sees both", function()
    local function state() return ben:entity("Seeker", "seeker").state end
    ada:key "c"
    ada:key "f"
    ada:click_map("Field", 60, 10)
    server:advance(5)
    assert.equal("searching", state())
    ben:click("Lasers", "Seeker")
    server:advance(4.5)
    assert.equal("tracking", state())

    local cleo = server:join "Cleo"
    assert.same({ true, "1111 tracking" }, { laser_of(cleo, ada).on, cleo:row("Lasers", "Seeker").note })
    assert.equal(laser_of(cleo, ada), cleo:entity("Seeker", "seeker").lock)
    ada:click_map("Field", 0, 0) -- too far for half power
    server:advance(0.2)
    assert.equal("searching", state())
  end)

  it("walks through a reload, and sees only so far when `sight` is set", function()
    local character = server:entity("Character", ada:me().id)
    ada:post("walk", { character = character, goal = { x = 100, y = 20 } })
    server:ctl "set designator.sight 45"
    assert.is_not_nil(laser_of(ben, ada))
    server:reload("designator", { ["shared/new.lua"] = "" })
    server:advance(8)
    assert.same({ { x = 100, y = 20 } }, { ada:entity("Character", ada:me().id).at, laser_of(ben, ada) })
  end)
end)
