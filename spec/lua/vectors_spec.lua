local inline = require "spec.support.inline"
local json = require "moonwire.program.base.json"
local limits = require "spec.support.limits"
local test = require "moonwire.test"

local eval, vec = limits.eval, test.vec

describe("a vector", function()
  it("has arithmetic, with numbers and plain tables on either side", function()
    local a, plain = vec(1, 2), { x = 4, y = 8 }
    assert.same({ x = 5, y = 10 }, a + plain)
    assert.same({ x = 3, y = 6 }, plain - a)
    assert.same({ x = 2, y = 4 }, 2 * a)
    assert.same({ x = 4, y = 16 }, a * plain)
    assert.same({ x = 0.5, y = 1 }, a / 2)
    assert.same({ x = 4, y = 2 }, 4 / a)
    assert.same({ x = -1, y = -2, z = 3 }, -vec(1, 2, -3))
    assert.same({ { x = 1, y = 2 }, { x = 4, y = 8 } }, { a, plain })
    assert.same({ "(1, 2.5)", "(0, -1e+20, 0.1)" }, { tostring(vec(1, 2.5)), tostring(vec(-0.0, -1e20, 0.1)) })
  end)

  it("equals a table with the same contents, and no other", function()
    assert.is_true(vec(1, 2) == vec(1, 2) and vec(1, 2) == { x = 1, y = 2 } and { x = 1, y = 2 } == vec(1, 2))
    for _, other in ipairs { vec(1, 3), vec(1, 2, 0), { x = 1 }, { x = 1, y = 2, glyph = "@" }, {}, 1 } do
      assert.is_false(vec(1, 2) == other or other == vec(1, 2))
    end
  end)

  it("has the methods of geometry", function()
    assert.same({ 5, 7, 5 }, { vec(3, 4):length(), vec(2, 3, 6):length(), vec(1, 1):distance { x = 4, y = 5 } })
    assert.same({ 32, -2 }, { vec(1, 2, 3):dot(vec(4, 5, 6)), vec(1, 2):cross(vec(3, 4)) })
    assert.same({ x = -3, y = 6, z = -3 }, vec(1, 2, 3):cross(vec(4, 5, 6)))
    assert.same({ x = 0.6, y = -0.8 }, vec(3, -4):unit())
    assert.same({ vec(2, 3), vec(9, 17) }, { vec(1, 1):lerp(vec(5, 9), 0.25), vec(1, 1):lerp(vec(5, 9), 2) })
    assert.same({ x = 0.1, y = 0 }, vec(1e9, 0):lerp(vec(0.1, 0), 1))
  end)

  it("is right at zero, at the ends of the floats, and with NaN", function()
    assert.same({ x = 0, y = 0, z = 0 }, vec(0, 0, 0):unit())
    assert.same({ vec(1, 0), vec(0, 1) }, { vec(1e-200, 0):unit(), vec(0, 1e200):unit() })
    local bad = vec(0, 1) / 0
    assert.same({ "(nan, inf)", "(nan, nan)", false }, { tostring(bad), tostring(bad:unit()), bad == vec(bad) })
  end)

  it("names the cause of a mistake", function()
    for says, mistake in pairs {
      ["+ needs vectors of one size, not a vec2 and a vec3"] = function() return vec(1, 2) + vec(1, 2, 3) end,
      ["/ needs vectors of one size, not a vec3 and a vec2"] = function() return vec(1, 2, 3) / vec(1, 2) end,
      ["distance needs vectors of one size"] = function() return vec(1, 2, 3):distance { x = 1, y = 2 } end,
      ["- needs a vector, not number"] = function() return vec(1, 2) - 1 end,
      ["* needs a number or a vector, not nil"] = function() return vec(1, 2) * nil end,
      ["dot needs a vector, and this table's x is not a number"] = function() return vec(1, 2):dot { 1, 2 } end,
      ["length needs a vector; did you write . for : ?"] = function() return vec(1, 2).length() end,
      ["unit has too many arguments"] = function() return vec(1, 2):unit(5) end,
      ["lerp's fraction must be a number, not nil"] = function() return vec(1, 2):lerp(vec(1, 2)) end,
      ["mw.vec's y must be a number, not string"] = function() return vec(1, "2") end,
      ["mw.vec has too many arguments"] = function() return vec(1, 2, 3, 4) end,
    } do
      assert.matches(says, inline.error_of(mistake), 1, true)
    end
  end)
end)

describe("a mod's vectors", function()
  local MOD = {
    schema = [[setting home: vec2(0..9) = { x = 3, y = 4 }
      entity Ship saved { at: vec2(-99..99, 0.5) position stream(20), path: list(vec3, 4), any: value }
      request go by anyone { by: vec2 } -> { to: vec2 }
      event moved { to: vec2 }]],
    server = [[Ship = mw.entity "Ship"
      kept = mw.keep "kept"
      mw.on("load", function()
        ship = Ship:get "s" or Ship:spawn({ at = mw.vec(3, 4), path = { mw.vec(2, 3, 6) } }, "s")
      end)
      Ship:on("change", function(_, field, old) if field == "at" then print(">", ship.at - old) end end)
      mw.handle("go", function(_, msg)
        ship.at = ship.at + msg.by * 2
        mw.broadcast("moved", { to = ship.at })
        return { to = ship.at }
      end)
      mw.export { double = function(at) return at * 2 end }]],
    client = [[mw.handle("moved", function(msg) print(">", -msg.to) end)
      mw.command("/smooth", function()
        local at = mw.smooth(mw.entity("Ship"):get "s", "at")
        at.glyph = "@"
        return tostring(at:unit())
      end)]],
  }

  it("come from fields, settings, messages, listeners, mw.smooth and the harness", function()
    local server = limits.serve(MOD)
    local ada = server:join "Ada"
    assert.same({ 5, 5, 7 }, { eval(server, "ship.at:length(), mw.settings.home:length(), ship.path[1]:length()") })
    assert.equal("(0.6, 0.8)", ada:say "/smooth")
    assert.equal(50, ada:ask("go", { by = vec(13.5, 18) }).to:length())
    for _ = 1, 5 do -- before the move is drawn, during it and after it
      assert.equal("(0.6, 0.8)", ada:say "/smooth")
    end
    assert.same({ { "(27, 36)" }, { "(-30, -40)" } }, { inline.said(server), inline.said(ada) })
    local ship = server:entity("Ship", "s")
    ship.at = ship.at / 10
    assert.same({ x = 3, y = 4 }, ship.at)
  end)

  it("still act as read-only tables, whose copies are writable", function()
    local server = limits.serve(MOD)
    local list_keys = "local t = {} for k, v in pairs(ship.at) do t[k] = v end return t"
    assert.same({ x = 3, y = 4 }, eval(server, list_keys))
    assert.same({ "table", true }, { eval(server, "type(ship.at), ship.at.z == nil and next(ship.at) ~= nil") })
    assert.matches("change an mw.copy of it", inline.error_of(eval, server, "ship.at.x = 1"))
    assert.equal("(6, 8)", eval(server, "local at = mw.copy(ship.at); at.x, at.y = 6, 8; return tostring(at)"))
    assert.equal("own", eval(server, "setmetatable(mw.copy(ship.at), { __index = { length = 'own' } }).length"))
    assert.matches("protected", inline.error_of(eval, server, "setmetatable(ship.at, {})"))
    assert.not_matches("sandbox", inline.error_of(eval, server, "setmetatable(ship.at, {})"))
    assert.equal("vector", eval(server, "getmetatable(mw.vec(1, 2))"))
    assert.matches("nan is outside", inline.error_of(eval, server, "ship.at = ship.at * 0 / 0"))
  end)

  it("refuse every way of assigning to an axis", function()
    local server = limits.serve(MOD)
    for _, code in ipairs {
      "local at, axis = ship.at, 'y'; at[axis] = 1",
      "local at = ship.at; (function() at.x = 1 end)()",
      "setmetatable({}, { __newindex = ship.at }).x = 1",
      "ship.at.w = 1",
      "local at, index = ship.at, 1; rawset(at, 1, 5); at[index] = 6",
      "table.insert(ship.at, 1)",
    } do
      assert.matches("change an mw.copy of it", inline.error_of(eval, server, code))
    end
    assert.equal("(1, 4)", eval(server, "local at = ship.at + mw.vec(0, 0); at.x = 1; return tostring(at)"))
  end)

  it("survive a mod's own deep copy, which passes on the metatable", function()
    local code = [[local from, to = mw.copy(ship.at), {}
      for key, value in pairs(from) do to[key] = value end
      return setmetatable(to, getmetatable(from)):length()]]
    assert.equal(5, eval(limits.serve(MOD), code))
  end)

  it("can be given to mw.add, as can plain tables", function()
    local server = limits.serve(MOD)
    eval(server, "mw.add(ship, 'at', ship.at); mw.add(ship, 'at', mw.vec(1, 0)); mw.add(ship, 'at', { x = 0, y = 2 })")
    local problem = inline.error_of(eval, server, "mw.add(ship, 'at', ship.path[1])")
    assert.matches("m.Ship.at: cannot add a vec3 to a vec2", problem, 1, true)
    assert.same({ x = 7, y = 10 }, server:entity("Ship", "s").at)
  end)

  it("are shown by ctl as plain tables are, in text and in JSON", function()
    local server = limits.serve(MOD)
    assert.equal(server:ctl "eval m { x = 3.0, y = 4.0 }", (server:ctl "eval m ship.at"))
    assert.same({ x = 3, y = 4 }, json.decode(json.encode(eval(server, "ship.at"))))
  end)

  it("work in filters", function()
    local server = limits.serve(MOD)
    local counts = "Ship:count { at = mw.vec(3, 4) }, Ship:count { at = ship.at * 2 }, #Ship:near(-ship.at, 10)"
    assert.same({ 1, 0, 1 }, { eval(server, counts) })
    eval(server, "ship.any = { x = 3, y = 4, length = 1 }")
    assert.equal(0, eval(server, "Ship:count { any = ship.at }"))
  end)

  it("stay vectors wherever they are copied, and plain tables stay plain", function()
    local server = inline.serve_all {
      m = MOD,
      user = { depends = "m", server = 'print(">", mw.import("m").double(mw.vec(1, 2)) + mw.vec(1, 1))' },
    }
    assert.same({ "(3, 5)" }, inline.said(server))
    eval(server, "kept.a = { ship.at, ship.at * 2, { x = 1, y = 2 } }; ship.any = kept.a; mw.store.set('a', kept.a)")
    local function check(...)
      for _, place in ipairs { ... } do
        local code = "local a = %s; return tostring(a[1] + a[2]), a[3].length == nil"
        assert.same({ "(9, 12)", true }, { eval(server, code, place) })
      end
    end
    server:reload "m"
    check("kept.a", "ship.any", "mw.store.get 'a'")
    server:handover()
    check("kept.a", "ship.any", "mw.store.get 'a'")
    server:restart()
    check("ship.any", "mw.store.get 'a'")
  end)

  it("are vectors in a migration, and can go from a value field to a typed one", function()
    local server = limits.serve(MOD)
    eval(server, "ship.any = mw.vec(1, 2)")
    local schema = MOD.schema:gsub("saved", "saved version(2)"):gsub("any: value", "any: vec2")
    local step = "mw.migrate(mw.entity 'Ship', 2, function(old, new) new.at = old.at * 2 end)"
    server:restart("m", inline.files { schema = schema, server = step })
    local ship = server:entity("Ship", "s")
    assert.same({ vec(6, 8), vec(1, 2) }, { ship.at, ship.any })
  end)

  it("are vectors in a migration's lists and records, unless the old value had another shape", function()
    local schema = "record Stop { at: vec2 }\nentity Route saved %s { stops: list(Stop, 4), size: %s }"
    local server = limits.serve { schema = schema:format("", "value"), server = "" }
    eval(server, "mw.entity('Route'):spawn({ stops = { {}, { at = mw.vec(3, 4) } }, size = { width = 2 } }, 'r')")
    local step = [[mw.migrate(mw.entity "Route", 2, function(old, new)
      new.size = old.stops[2].at + new.stops[2].at * (old.size.length or old.size.width)
    end)]]
    server:restart("m", inline.files { schema = schema:format("version(2)", "vec2"), server = step })
    assert.same({ x = 9, y = 12 }, server:entity("Route", "r").size)
  end)
end)
