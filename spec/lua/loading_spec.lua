--- A load writes only the rows that it changes. These specs check that the disk still holds what the world does.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local eval = limits.eval

local function edit(schema, server) return inline.files { schema = schema, server = server } end

for _, how in ipairs { "reload", "restart" } do
  describe("a schema that changes at a " .. how, function()
    local server

    --- Serves a box that has these values, and goes through the schemas. The last is loaded at a restart.
    local function box_after(values, first, ...)
      server = limits.serve { schema = first }
      eval(server, "mw.entity('Box'):spawn(%s, 'a')", values)
      for index, schema in ipairs { ... } do
        server[index == select("#", ...) and "restart" or how](
          server,
          "m",
          type(schema) == "table" and schema or edit(schema)
        )
      end
      return server:entity("Box", "a")
    end

    it("saves the default of a new field, so that a later default does not replace it", function()
      local fields = "entity Box saved { n: int, m: int = %d, note: string(8)? %s }"
      local box = box_after("{}", "entity Box saved { n: int }", fields:format(1, ""), fields:format(2, '= "x"'))
      assert.same({ 1, nil }, { box.m, box.note })
    end)

    it("saves the default of a record's new field", function()
      local with = "record R { a: int%s }  entity Box saved { r: R }"
      local box = box_after("{ r = { a = 3 } }", with:format "", with:format ", b: int = 1", with:format ", b: int = 2")
      assert.same({ a = 3, b = 1 }, box.r)
    end)

    it("saves a renamed field under its new name", function()
      local box = box_after(
        "{ n = 7 }",
        "entity Box saved { n: int }",
        "entity Box saved { m: int was(n) }",
        "entity Box saved { m: int }"
      )
      assert.equal(7, box.m)
      assert.same({}, limits.ctl(server, "purge").erased)
    end)

    it("keeps a dropped field of list items that name a player, in a row that names one too", function()
      local with = "record R { by: player?%s }  entity Box saved { list: list(R, 3) }"
      server = limits.serve { schema = with:format ", n: int" }
      server:join "Ada"
      eval(
        server,
        "local p = mw.players()[1]; mw.entity('Box'):spawn({ owner = p, list = { { by = p, n = 4 } } }, 'a')"
      )
      server[how](server, "m", edit(with:format ""))
      server:restart()
      server:restart("m", edit(with:format ", n: int"))
      local item = server:entity("Box", "a").list[1]
      assert.same({ "Ada", 4 }, { item.by.name, item.n })
    end)

    it("saves a value that was clamped or rounded", function()
      local wide, narrow =
        "entity Box saved { n: int, x: float }", "entity Box saved { n: int(0..5) clamp, x: float(0..9, 1) }"
      local box = box_after("{ n = 7, x = 2.25 }", wide, narrow, wide)
      assert.same({ 5, 2 }, { box.n, box.x })
    end)

    it("erases the value of a field that has become transient", function()
      local saved, transient = "entity Box saved { n: int }", "entity Box saved { n: int transient }"
      assert.equal(0, box_after("{ n = 7 }", saved, transient, saved).n)
    end)

    it("saves the new version of a row that its migration leaves as it was", function()
      local schema = "entity Box saved version(2) { n: int }"
      local idle = edit(schema, 'mw.migrate(mw.entity "Box", 2, function() end)')
      local doubling = edit(schema, 'mw.migrate(mw.entity "Box", 2, function(old, new) new.n = old.n * 2 end)')
      assert.equal(7, box_after("{ n = 7 }", "entity Box saved { n: int }", idle, doubling).n)
    end)
  end)
end

describe("a saved child", function()
  local SCHEMA = "entity Ghost {}  entity Shelf saved {}  entity Box saved {}"

  local function seen_by(server, name) return #server:join(name):entities "Box" end

  it("stays as hidden as its lost parent kept it, after the next restart too", function()
    local server = limits.serve { schema = SCHEMA }
    server:join "Ada"
    eval(
      server,
      "local g = mw.entity('Ghost'):spawn(); mw.show(g, mw.players()); mw.entity('Box'):spawn { parent = g }"
    )
    server:restart()
    server:restart()
    assert.same({ 1, 0 }, { seen_by(server, "Ada"), seen_by(server, "Ben") })
  end)

  it("is its parent's child again once the parent's type is declared again", function()
    local server = limits.serve { schema = SCHEMA }
    eval(server, "mw.entity('Box'):spawn { parent = mw.entity('Shelf'):spawn({}, 's') }")
    server:restart("m", edit("entity Box saved {}", ""))
    local ada = server:join "Ada"
    assert.matches("no", inline.error_of(server.reload, server, "m", edit(SCHEMA, "error 'no'")))
    server:reload("m", edit(SCHEMA, ""))
    eval(server, "mw.show(mw.entity('Shelf'):get 's', {})")
    server:advance(0.5)
    assert.same({}, ada:entities "Box")
    eval(server, "mw.entity('Shelf'):get('s'):despawn()")
    assert.same({}, server:entities "Box")
  end)

  for when, script in pairs {
    ["by `load`"] = 'mw.on("load", function() mw.show(mw.entity("Shelf"):get "s", {}) end)',
    ["by a migration"] = 'mw.migrate(mw.entity "Shelf", 2, function(_, new) new["$audience"] = {} end)',
  } do
    it("remembers an audience that its parent was given at start-up " .. when, function()
      local server = limits.serve { schema = SCHEMA }
      eval(server, "mw.entity('Box'):spawn { parent = mw.entity('Shelf'):spawn({}, 's') }")
      local schema = script:find "migrate" and SCHEMA:gsub("Shelf saved", "%0 version(2)") or SCHEMA
      server:restart("m", edit(schema, script))
      server:restart("m", edit("entity Box saved {}", ""))
      assert.same({ 1, 0 }, { #server:entities "Box", seen_by(server, "Ben") })
    end)
  end
end)

describe("a restore while a type is hidden", function()
  local WITH, WITHOUT = "entity Box saved { n: int }  entity Lid saved {}", "entity Lid saved {}"
  local server, ada

  local function boxes()
    local found = {}
    for index, box in ipairs(server:entities "Box") do
      found[index] = box.n
    end
    return found
  end

  before_each(function()
    server = limits.serve { schema = WITH }
    eval(server, "for n = 1, 2 do mw.entity('Box'):spawn({ n = n }, n) end; mw.entity('Lid'):spawn({}, 1)")
    eval(server, "mw.entity('Lid'):spawn { parent = mw.entity('Box'):get(2) }")
    limits.ctl(server, "save", "first")
    eval(server, "local Box = mw.entity 'Box'; Box:get(1):despawn(); Box:get(2).n = 20; Box:spawn({ n = 30 }, 1)")
    eval(server, "mw.entity('Lid'):get(1).parent = mw.entity('Box'):get(1)")
    ada = server:join "Ada"
    server:reload("m", edit(WITHOUT))
    limits.ctl(server, "restore", "first")
  end)

  it("gives that type the save's rows when it is declared again, in the world and on disk", function()
    server:reload("m", edit(WITH))
    assert.same({ { 1, 2 }, 2 }, { boxes(), #server:entities "Lid" })
    server:restart()
    assert.same({ { 1, 2 }, 2 }, { boxes(), #server:entities "Lid" })
  end)

  it("leaves the players seeing the children of its entities", function()
    server:advance(0.5)
    assert.equal(2, #ada:entities "Lid")
  end)

  it("gives its entities their children back when it is declared again", function()
    server:reload("m", edit(WITH))
    eval(server, "mw.entity('Box'):get(2):despawn()")
    assert.equal(1, #server:entities "Lid")
  end)

  it("gives those rows to the next named save", function()
    limits.ctl(server, "save", "second")
    server:reload("m", edit(WITH))
    limits.ctl(server, "restore", "second")
    assert.same({ 1, 2 }, boxes())
  end)
end)

describe("a world of many pages", function()
  local COUNT = 700
  local SCHEMA = "entity Box saved { n: int, next: Box? }  entity Lid saved {}"
  local server

  --- Each box refers to the one after it, and is its child. Lids come between some of them.
  before_each(function()
    server = limits.serve { schema = SCHEMA }
    local code = [[local Box = mw.entity "Box"
      for n = 1, %d do Box:spawn({ n = n }, n); if n %% 100 == 0 then mw.entity("Lid"):spawn() end end
      for n = 1, Box:count() - 1 do Box:get(n).next = Box:get(n + 1) end
      Box:get(1).parent = Box:get(Box:count())]]
    eval(server, code, COUNT)
  end)

  it("tells `spawn` listeners of each entity once, in order, with its references whole", function()
    local script = [[local heard = 0
      mw.entity("Box"):on("spawn", function(box)
        heard = heard + 1
        assert(box.n == heard and (box.next or { n = heard + 1 }).n == heard + 1)
        if not box.next then print(">", heard, mw.entity("Box"):get(1).parent.n) end
      end)]]
    server:restart("m", edit(SCHEMA, script))
    assert.same({ COUNT .. " " .. COUNT }, inline.said(server))
  end)

  it("names a row that does not fit, or whose migration fails, on a later page", function()
    local function problem(schema, script) return inline.error_of(server.restart, server, "m", edit(schema, script)) end
    assert.matches('Box #%d+ %(key "600"%) no longer fits', problem(SCHEMA:gsub("n: int", "n: int(0..599)"), ""))
    local newer, step =
      SCHEMA:gsub("Box saved", "%0 version(2)"), 'mw.migrate(mw.entity "Box", 2, function(old, new) %s end)'
    local misfit = problem(newer, step:format "if old.key == 600 then new.n = 'x' end")
    assert.matches('Box #%d+ %(key "600"%) does not fit after its migrations: m.Box.n: expected an integer', misfit)
    assert.matches('%(key "600"%) is given "m" by', problem(newer, step:format "if old.n == 600 then new.m = 1 end"))
  end)

  it("migrates each row once, and `old` keeps its own id and key", function()
    local script = [[local olds = {}
      mw.migrate(mw.entity "Box", 2, function(old, new) olds[#olds + 1], new.n = old, old.n * 2 end)
      mw.on("load", function()
        for n, old in ipairs(olds) do
          local box = mw.entity("Box"):get(n)
          assert(old.key == n and old.id == box.id and box.n == 2 * n)
        end
        print(">", #olds)
      end)]]
    server:reload("m", edit(SCHEMA:gsub("Box saved", "%0 version(2)"), script))
    assert.same({ tostring(COUNT) }, inline.said(server))
  end)
end)

describe("a table most of whose rows change at once", function()
  local SERVER = [[local Box = mw.entity "Box"
    mw.command("/fill", {}, function() for n = 1, 1500 do Box:spawn({ n = n }, n) end end)
    mw.command("/change", {}, function()
      for n = 1, 1400 do Box:get(n).n = -n end
      Box:get(7):despawn()
      Box:spawn({ n = 7000 }, 7)
      Box:get(8):despawn()
    end)
    mw.command("/zero", {}, function() for box in Box:each() do box.n = 0 end end)
    mw.command("/sum", {}, function()
      local sum = 0
      for box in Box:each() do sum = sum + box.n end
      return ("%d %d"):format(Box:count(), sum)
    end)]]
  local server

  local function sum() return limits.ctl(server, "sum").text end

  before_each(function()
    server = limits.serve { schema = "entity Box saved { n: int }", server = SERVER }
    limits.ctl(server, "fill")
  end)

  it("is saved whole, with the rows that stay, come and go", function()
    limits.ctl(server, "change")
    server:restart()
    assert.equal("1499 " .. 1500 * 1501 // 2 - 1400 * 1401 + 7 + 8 + 7000, sum())
  end)

  it("leaves a named save that is being written as it was begun", function()
    server.node:call("begin_ctl", { "save", "before" })
    limits.ctl(server, "zero")
    assert.equal("1500 0", sum())
    limits.ctl(server, "restore", "before")
    server:restart()
    assert.equal("1500 " .. 1500 * 1501 // 2, sum())
  end)
end)

describe("random changes, reloads and restores", function()
  local SCHEMAS = {
    "record R { a: int, b: Box? }  entity Box saved { n: int(0..99), at: vec2 stream(5), r: R, kind: enum(x, y) }",
    "record R { b: Box?, a: int }  entity Box saved { kind: enum(y, x, z), r: R, at: vec2 stream(5), n: int }",
    "record R { a: int, b: Box? }  entity Box saved { n: int, at: vec2, r: R, kind: enum(x, y), t: int transient }",
  }
  local SERVER = [[local Box = mw.entity "Box"
    mw.command("/change <key:int> <other:int> <how:int>", {}, function(_, args)
      local box, other, how = Box:get(args.key), Box:get(args.other), args.how
      if not box then Box:spawn({ n = how, parent = other }, args.key)
      elseif how == 1 then box:despawn()
      elseif how == 2 then pcall(function() box.parent = other end)
      elseif how == 3 then box.at = { x = args.other, y = 1 }
      elseif how == 4 then box.r, box.kind = { a = args.other, b = other }, "y"
      else mw.store.set(args.key, other and args.other) end
    end)
    mw.command("/dump", {}, function()
      local lines = {}
      for key = 1, 8 do
        local box = Box:get(key)
        lines[key] = ("%s: %s"):format(mw.store.get(key), box and table.concat({
          box.id, box.n, box.at.x, box.r.a, tostring(box.r.b), box.kind, tostring(box.parent) }, " "))
      end
      return table.concat(lines, "\n")
    end)]]

  for seed = 1, 3 do
    it("leave the same world in memory and on disk, with seed " .. seed, function()
      math.randomseed(seed)
      local server, saved = limits.serve { schema = SCHEMAS[1], server = SERVER }, {}
      local function dump() return limits.ctl(server, "dump").text end
      for round = 1, 12 do
        for _ = 1, 10 do
          limits.ctl(server, "change", tostring(math.random(8)), tostring(math.random(8)), tostring(math.random(5)))
        end
        limits.ctl(server, "save", tostring(round))
        saved[round] = dump()
        server:reload("m", edit(SCHEMAS[math.random(#SCHEMAS)]))
        local chosen = math.random(round)
        assert.is_number(limits.ctl(server, "restore", tostring(chosen)).pause_ms)
        assert.equal(saved[chosen], dump())
        if round % 3 == 0 then server:restart() end
        assert.equal(saved[chosen], dump())
      end
    end)
  end
end)
