local inline = require "spec.support.inline"
local limits = require "spec.support.limits"
local uv = require "luv"

local SCHEMA = [[
  entity Box {
    n: int(0..10), soft: int(0..10) clamp, label: string(4), at: vec3(-10..10, 0.01), any: value
    other: Box?, others: list(Box, 4), secret: int server, mine: bool viewer
    maybe: float?, rank: int viewer
  }
  entity Tag {}
  setting limit: int = 1
]]

--- Runs code as one callback of the mod, which has Box and `box`.
local function run(code, client)
  local server = inline.serve {
    schema = SCHEMA,
    client = client,
    server = [[local Box = mw.entity "Box"; local box = Box:spawn({}, "a")
      mw.command("/run", {}, function() ]] .. code .. " end)",
  }
  return server
end

local function raised(code)
  local problem = inline.error_of(function() run(code):ctl "run" end)
  return (problem:match "m/server.lua:2: (.*) %(in /run%)")
end

describe("an entity", function()
  for code, message in pairs {
    ["box.n = 11"] = "m.Box.n: 11 is outside 0..10",
    ["box.n = 1.5"] = "m.Box.n: expected an integer, got 1.5",
    ["box.n = '1'"] = "m.Box.n: expected an integer, got string",
    ["box.label = 'hello'"] = "m.Box.label: 5 bytes is longer than 4",
    ["box.label = '\\xff'"] = "m.Box.label: not valid UTF-8",
    ["box.at = { x = 0, y = 11, z = 0 }"] = "m.Box.at.y: 11.0 is outside -10.0..10.0",
    ["box.other = mw.entity('Tag'):spawn()"] = "m.Box.other: expected m.Box, got m.Tag",
    ["box.others = { box, 5 }"] = "m.Box.others[2]: expected an entity, got number",
    ["box.any = { a = { print } }"] = "m.Box.any.a[1]: a function is not plain data",
    ["local t = { a = {} }; t.a.b = t; box.any = t"] = "m.Box.any.a.b: a table cannot contain itself",
    ["box.any = ('x'):rep(70000)"] = "m.Box.any: too large; the limit is 65536 bytes in all",
    ["box.mine = true"] = "m.Box.mine: a viewer field is computed by mw.view",
    ["box.nope = 1"] = 'm.Box has no field named "nope"',
    ["print(box.nope)"] = 'm.Box has no field named "nope"',
    ["box.id = 1"] = '"id" is read-only',
    ["box.at.x = 1"] = 'cannot set "x" inside an entity\'s field; change an mw.copy of it and assign the whole field',
    ["box:despawn(); box.n = 1"] = 'cannot set "n": the entity no longer exists',
    ["Box:spawn({}, 'a')"] = 'm.Box already has an entity with the key "a"',
    ["box.parent = Box:spawn { parent = box }"] = "m.Box.parent: that would make a cycle, or more than 16 levels",
    ["print(mw.settings.nope)"] = 'there is no setting named "nope"',
    ["mw.add(box, 'n', 11)"] = "m.Box.n: 11 is outside 0..10",
    ["mw.add(box, 'n', 0.5)"] = "m.Box.n: expected an integer, got 0.5",
    ["mw.add(box, 'n')"] = "m.Box.n: expected 1 number to add, got 0",
    ["mw.add(box, 'at', 1, 2)"] = "m.Box.at: expected 3 numbers to add, got 2",
    ["mw.add(box, 'at', mw.vec(1, 2))"] = "m.Box.at.z: expected a number, got nil",
    ["mw.add(box, 'at', box.at, 1)"] = "m.Box.at: expected 3 numbers to add, got 2",
    ["mw.add(box, 'n', box.at)"] = "m.Box.n: expected an integer, got table",
    ["mw.add(box, 'at', 1, 2, 3, 4)"] = "m.Box.at: expected 3 numbers to add, got 4",
    ["mw.add(box, 'at', 1, '2', 3)"] = "m.Box.at.y: expected a number, got string",
    ["mw.add(box, 'at', 0, 0, -11)"] = "m.Box.at.z: -11.0 is outside -10.0..10.0",
    ["mw.add(box, 'maybe', 1)"] = "m.Box.maybe: cannot add to nil",
    ["mw.add(box, 'label', 1)"] = "m.Box.label: only a field of type int, float, vec2 or vec3 can be added to",
    ["mw.add(box, 'rank', 1)"] = "m.Box.rank: a viewer field is computed by mw.view",
    ["mw.add(box, 'nope', 1)"] = 'm.Box has no field named "nope"',
    ["mw.add(box)"] = 'm.Box has no field named "nil"',
    ["mw.add(box, 'id', 1)"] = '"id" is read-only',
    ["mw.add(Box, 'n', 1)"] = "expected an entity, got table",
    ["box:despawn(); mw.add(box, 'n', 1)"] = 'cannot set "n": the entity no longer exists',
  } do
    it("raises at the writer for " .. code, function() assert.equal(message, raised(code)) end)
  end

  it("clamps, rounds to its step, and can be changed through a copy", function()
    local server = run "box.soft = 99; local at = mw.copy(box.at); at.y = 0.304; box.at = at"
    server:ctl "run"
    assert.same({ 10, { x = 0, y = 0.3, z = 0 } }, { server:entity("Box", "a").soft, server:entity("Box", "a").at })
  end)

  it("takes mw.add exactly as it takes an assigned sum, and is unchanged by one that raises", function()
    local server = inline.serve {
      schema = [[entity Sum {
        a: int, b: int(-5..5), c: int(-5..5)? clamp, d: float, e: float(-3..3, 0.25) clamp, f: float(-3..3)?
        g: vec2(-3..3, 0.01), h: vec3(-3..3, 0.003)? clamp, i: vec3
      }]],
      server = [[
        mw.command("/run", {}, function()
          math.randomseed(1)
          local first, failures = { c = 0, f = 0, h = { x = 0, y = 0, z = 0 } }, 0
          local added, assigned = mw.entity("Sum"):spawn(first), mw.entity("Sum"):spawn(first)
          local function amount() return math.random(9) == 1 and 0 / 0 or math.random() * 4 - 2 end
          local function shown(v)
            return type(v) == "table" and ("%q %q %q"):format(v.x, v.y, v.z) or ("%q"):format(v)
          end
          for _ = 1, 300 do
            local field = string.char(math.random(97, 105))
            local old, amounts = assigned[field], { field < "d" and math.random(-4, 4) or amount() }
            for axis = 2, field < "g" and 1 or old.z and 3 or 2 do amounts[axis] = amount() end
            local sum = #amounts == 1 and old + amounts[1]
              or { x = old.x + amounts[1], y = old.y + amounts[2], z = old.z and old.z + amounts[3] }
            local ok = pcall(function() assigned[field] = sum end)
            assert(ok == pcall(mw.add, added, field, table.unpack(amounts)), field)
            assert(shown(added[field]) == shown(assigned[field]), field)
            failures = failures + (ok and 0 or 1)
          end
          return tostring(failures)
        end)]],
    }
    local failures = tonumber((server:ctl "run"))
    assert.is_true(failures > 20 and failures < 150)
  end)

  it("returns a plain value identical, on a client too", function()
    local server = run "box.any = { math.mininteger, 3, 3.0, 1/0, [10] = '\\0\\255', nested = { [true] = false } }"
    server:ctl "run"
    local value = server:join("Ada"):entity("Box", "a").any
    assert.same({ math.mininteger, 3, 3, math.huge, [10] = "\0\255", nested = { [true] = false } }, value)
    assert.same({ "integer", "float" }, { math.type(value[2]), math.type(value[3]) })
  end)

  it("is not left half made when its spawn raises and the mod catches that", function()
    local server = run "assert(not pcall(Box.spawn, Box, { n = 99 }, 'b')); return tostring(Box:count())"
    assert.equal("1", (server:ctl "run"))
  end)

  it("is listed in id order, from a snapshot, and by equal fields", function()
    local server = run [[
      local b, c, seen = Box:spawn { n = 1 }, Box:spawn { n = 1 }, {}
      for each in Box:each() do seen[#seen + 1] = each.id - box.id; b:despawn(); Box:spawn {} end
      for each in Box:each { n = 1 } do seen[#seen + 1] = tostring(each == c) end
      return table.concat(seen, " ")]]
    assert.equal("0 2 true", (server:ctl "run"))
  end)

  it("takes its descendants with it, and references to it read nil", function()
    local server = run [[
      local root = Box:spawn {}
      local leaf = Box:spawn { parent = Box:spawn { parent = root } }
      box.other, box.others = leaf, { leaf }
      root:despawn()]]
    local ada = server:join "Ada"
    server:ctl "run"
    for _, side in ipairs { server, ada } do
      local box = side:entity("Box", "a")
      assert.same({ 1, nil, false }, { #side:entities "Box", box.other, box.others[1].exists })
    end
  end)

  it("keeps a server field on the server, and cannot be written by a client", function()
    local server = run(
      "box.secret = 42",
      [[mw.on("ready", function()
      local box = mw.entity("Box"):get "a"
      print(">", box.secret, select(2, pcall(function() box.n = 1 end)))
    end)]]
    )
    server:ctl "run"
    assert.same({ "nil only the server changes entities and settings; send a request" }, inline.said(server:join "Ada"))
  end)

  it("tells listeners on both sides of each net change, after all of the tick is applied", function()
    local listen = [[local Box = mw.entity "Box"
      Box:on("spawn", function(box) print(">", "spawn", box.key, box.n) end)
      Box:on("change", function(box, field, old) print(">", field, old, box[field], Box:count()) end)
      Box:on("despawn", function(box) print(">", "despawn", box.key, box.exists) end)]]
    local server = inline.serve {
      schema = SCHEMA,
      client = listen,
      server = listen .. [[
        local a, b = Box:spawn({}, "a"), Box:spawn({}, "b")
        mw.command("/run", {}, function() a.n = 1; a.n = 2; a.soft = 1; a.soft = 0; b:despawn() end)]],
    }
    local ada = server:join "Ada"
    server:ctl "run"
    assert.same({ "spawn a 0", "spawn b 0", "n 0 2 1", "despawn b false" }, inline.said(server))
    assert.same({ "spawn a 0", "spawn b 0", "despawn b false", "n 0 2 1" }, inline.said(ada))
  end)
end)

describe("a view", function()
  local function serve(view)
    return inline.serve {
      schema = SCHEMA,
      server = [[local Box, favourite = mw.entity "Box", nil
        Box:spawn({}, "a")
        mw.command("/favour <who:player>", {}, function(_, args) favourite = args.who; mw.refresh(args.who) end)
        mw.view(Box, "mine", function(box, player) ]] .. view .. " end)",
    }
  end

  it("is each player's own, and follows the entity, settings and refresh", function()
    local server = serve "return box.owner == player or box.n > mw.settings.limit or player == favourite"
    local ada, ben = server:join "Ada", server:join "Ben"
    local function views()
      server:advance(0.1)
      return { ada:entity("Box", "a").mine, ben:entity("Box", "a").mine }
    end
    assert.same({ false, false }, views())
    server:entity("Box", "a").owner = server:player "Ada"
    assert.same({ true, false }, views())
    server:ctl "set m.limit -1"
    assert.same({ true, true }, views())
    server:ctl "set m.limit 1"
    assert.same({ true, false }, views())
    server:ctl "favour Ben"
    assert.same({ true, true }, views())
  end)

  it("cannot write", function()
    local server = serve "box.n = 1; return true"
    server:expect_error "a view only reads"
    assert.is_false(server:join("Ada"):entity("Box", "a").mine)
    assert.equal(0, server:entity("Box", "a").n)
    assert.equal(1, inline.count(server.log, "m/server.lua:4: a view only reads"))
  end)

  it("is spread over ticks past its budget, and all arrive", function()
    local hz = 10
    local server = inline.serve({
      schema = "entity Dot { big: bool viewer }\nsetting big: bool",
      server = [[local Dot = mw.entity "Dot"
        calls = 0
        for index = 1, 25000 do Dot:spawn({}, index) end
        mw.view(Dot, "big", function() calls = calls + 1; for _ = 1, 500 do end; return mw.settings.big end)]],
    }, { tick = hz })
    local ada = server:join "Ada"

    --- Runs one tick, and returns its view calls and the real seconds that it took.
    local function tick()
      local started_ns = uv.hrtime()
      server:advance(1 / hz)
      local calls = limits.eval(server, "local made = calls; calls = 0; return made")
      return calls, (uv.hrtime() - started_ns) / 1e9
    end
    server.world:wait_for("the first views", function() return ada:entity("Dot", 25000) and tick() == 0 end)

    server:ctl "set m.big on"
    local total, ticks, least = 0, 0, 1000
    repeat
      local calls, seconds = tick()
      total, ticks = total + calls, ticks + 1
      assert.is_true(calls >= least or total == 25000)
      -- A server that had no time to spare in one tick promises fewer calls in the next.
      least = seconds < 0.75 / hz and 1000 or 100
    until total >= 25000
    assert.is_true(ticks > 1)
    assert.same({ 25000, 0 }, { total, (tick()) })
    server:advance(1)
    assert.is_true(ada:entity("Dot", 1).big and ada:entity("Dot", 25000).big)
  end)
end)
