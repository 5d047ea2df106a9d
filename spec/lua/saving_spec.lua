local inline = require "spec.support.inline"

local SCHEMA = [[
  setting limit: int = 1
  setting follows: int = 1
  record Pair { a: int? = 5, b: Box? }
  entity Box saved {
    n: int(0..100), note: string(8)? = "new", user: player?, lock: player? transient, other: Box?
    at: vec2(0..10, 0.1) stream(5), pair: Pair, kinds: list(enum(x, y), 3), any: value
  }
  entity Ghost {}
  request poke by anyone { n: int, deny: bool }]]

local SERVER = [[local Box = mw.entity "Box"
  mw.on("load", function() if not Box:get "a" then Box:spawn({}, "a") end end)
  mw.handle("poke", function(player, msg)
    local box = Box:get "a"
    box.n, box.user, box.lock = msg.n, player, player
    mw.store.set("last", msg.n)
    if msg.deny then return mw.deny "no" end
  end)
  mw.command("/spawn <type> [key]", {}, function(_, a) return tostring(mw.entity(a.type):spawn({}, a.key).id) end)
  mw.command("/last", {}, function() return tostring(mw.store.get "last") end)
  mw.command("/hide <key>", {}, function(_, args) mw.show(Box:get(args.key), {}) end)
  mw.on("restored", function(name) print(">", "restored", name) end)]]

describe("saved data", function()
  local server, ada

  local function box(key) return server:entity("Box", key or "a") end
  local function last() return (server:ctl "last") end

  before_each(function()
    server = inline.serve { schema = SCHEMA, server = SERVER }
    ada = server:join "Ada"
    ada:ask("poke", { n = 7 })
  end)

  it("comes back after a restart: entities of saved types, settings, the store, roles and the clock", function()
    server:ctl "spawn Box b"
    server:ctl "spawn Box gone"
    server:ctl "spawn Ghost"
    server:ctl "set m.limit 9"
    server:ctl "grant Ada admin"
    box("gone"):despawn()
    local a = box()
    a.note, a.other, a.at, a.pair, a.kinds = nil, box "b", { x = 0.3, y = 10 }, { b = box "b" }, { "y", "x" }
    a.parent = box "b"
    server:advance(100)
    local id, now = a.id, server:now()
    server:restart("m", inline.files { schema = SCHEMA:gsub("follows: int = 1", "follows: int = 2") })

    a = box()
    assert.same({ id, 7, "Ada", false }, { a.id, a.n, a.user.name, a.user.online, a.note, a.lock })
    assert.same(
      { "b", "b", "b", { x = 0.3, y = 10 }, { "y", "x" } },
      { a.other.key, a.parent.key, a.pair.b.key, a.at, a.kinds }
    )
    assert.same({ 2, 0, "7" }, { #server:entities "Box", #server:entities "Ghost", last() })
    assert.same({ ["m.limit"] = 9, ["m.follows"] = 2 }, select(2, server:ctl "settings").settings)
    assert.near(now, server:now(), 1)
    assert.equal("Ada", server:join("Ben"):entity("Box", "a").user.name)
    assert.is_true(server:join("Ada"):me() == a.user and server:player("Ada"):has_role "admin")
    box("b"):despawn()
    assert.is_false(a.exists)
  end)

  it("keeps a hidden entity hidden", function()
    server:ctl "hide a"
    server:restart()
    assert.same({}, server:join("Ada"):entities "Box")
  end)

  it("never reuses an id, even of what was not saved", function()
    local before = tonumber((server:ctl "spawn Ghost"))
    server:restart()
    assert.is_true(tonumber((server:ctl "spawn Ghost")) > before)
  end)

  it("undoes a store write with its transaction, or with a failed reload", function()
    ada:ask("poke", { n = 8, deny = true })
    assert.has_error(function() server:reload("m", inline.files { server = 'mw.store.set("last", 9); error "no"' }) end)
    assert.equal("7", last())
  end)

  it("hides a dropped field or type across restarts, until it is declared again or purged", function()
    local without = inline.files { schema = SCHEMA:gsub("n: int%(0..100%), note", "note") }
    server:restart("m", without)
    box().note = "written"
    server:restart("m", inline.files { schema = "", server = "" })
    server:restart("m", inline.files { schema = SCHEMA, server = SERVER })
    assert.same({ 7, "written" }, { box().n, box().note })

    server:reload("m", without)
    ada = server:join "Ada"
    assert.equal("erased m.Box.n", (server:ctl "purge"))
    box().at = { x = 1, y = 1 }
    server:advance(1)
    assert.same({ x = 1, y = 1 }, ada:entity("Box", "a").at)
    server:restart("m", inline.files { schema = SCHEMA })
    assert.same({ 0, "written" }, { box().n, box().note })

    server:reload("m", inline.files { schema = "", server = "" })
    assert.matches("m.Box %(1 saved%)", (server:ctl "purge m"))
    server:restart("m", inline.files { schema = SCHEMA })
    assert.same({}, server:entities "Box")
  end)

  it("purges a hidden parent without its visible children", function()
    server:ctl "spawn Ghost g"
    box().parent = server:entity("Ghost", "g")
    server:reload("m", inline.files { schema = SCHEMA:gsub("entity Ghost {}", "") })
    assert.equal("erased m.Ghost", (server:ctl "purge"))
    assert.equal(7, box().n)
  end)

  it("leaves a mod that is not running alone when a named save is loaded", function()
    server:ctl "save early"
    ada:ask("poke", { n = 8 })
    server.options.mods = { "chat" }
    server:restart()
    assert(server:ctl "restore early")
    server.options.mods = { "m" }
    server:restart()
    assert.same({ 8, "8" }, { box().n, last() })
  end)

  it("saves the rows of a type that becomes saved", function()
    server:ctl "spawn Ghost g"
    server:reload("m", inline.files { schema = SCHEMA:gsub("Ghost", "Ghost saved") })
    server:restart()
    assert.is_not_nil(server:entity("Ghost", "g"))
  end)

  describe("with a migration", function()
    local V3 = SCHEMA:gsub("Box saved", "Box saved version(3)"):gsub("n: int%(0..100%)", "n: string(8), fresh: int = 4")
    local STEPS = [[
      mw.migrate(Box, 3, function(old, new)
        new.n, new.fresh, new.doubled = old.key .. old.doubled, old.fresh + 1, nil
      end)
      mw.migrate(Box, 2, function(old, new) print(">", "migrating", old.n); new.doubled = old.n * 2 end)
      mw.on("load", function() print(">", "load", Box:get("a").n) end)]]

    for _, how in ipairs { "reload", "restart" } do
      it("runs each step once for each row, before load, at a " .. how, function()
        server[how](server, "m", inline.files { schema = V3, server = SERVER .. STEPS })
        server:restart()
        assert.same({ "migrating 7", "load a14", "load a14" }, inline.said(server))
        assert.same({ 5, "Ada" }, { server:join("Ben"):entity("Box", "a").fresh, box().user.name })
      end)

      for what, case in pairs {
        ["raises"] = {
          'mw.migrate(Box, 3, function() mw.store.set("last", 0); error "no" end)',
          "m/server.lua:%d+: no\nwhile migrating Box #2",
        },
        ["is missing"] = { "mw.migrate(Box, 2, print)", "has no mw.migrate for version 3" },
        ["returns its result"] = { "mw.migrate(Box, 3, function() return {} end)", "must assign to its second" },
        ["leaves a value that does not fit"] = {
          "mw.migrate(Box, 3, function() end)",
          'Box #2 %(key "a"%) does not fit after its migrations: m.Box.n: expected a string',
        },
        ["misspells a field"] = {
          'mw.migrate(Box, 3, function(_, new) new.n, new.frsh = "", 1 end)',
          'is given "frsh"',
        },
      } do
        it(("changes nothing at a %s if it %s"):format(how, what), function()
          assert.matches(
            case[2],
            inline.error_of(server[how], server, "m", inline.files { schema = V3, server = SERVER .. case[1] })
          )
          server:restart("m", inline.files { schema = SCHEMA, server = SERVER })
          assert.same({ 7, "7" }, { box().n, last() })
        end)
      end
    end

    it("refuses to go back across a version step, live or stopped", function()
      server:reload("m", inline.files { schema = V3, server = SERVER .. STEPS })
      assert.matches("Box is at version%(3%), and cannot go back", inline.error_of(server.rollback, server, "m"))
      assert.matches(
        "newer than the schema's 1",
        inline.error_of(server.restart, server, "m", inline.files { schema = SCHEMA })
      )
    end)

    it("brings an older named save up to date", function()
      server:ctl "save old"
      server:reload("m", inline.files { schema = V3, server = SERVER .. STEPS })
      box().n = "later"
      assert(server:ctl "restore old")
      assert.equal("a14", ada:entity("Box", "a").n)
    end)
  end)

  it("refuses to start on a row that no longer fits, naming it", function()
    local problem =
      inline.error_of(server.restart, server, "m", inline.files { schema = SCHEMA:gsub("0..100", "0..5") })
    assert.equal(
      'm/schema.mw: Box #2 (key "a") no longer fits: m.Box.n: 7 is outside 0..5',
      problem:match "^(.-)%. Start"
    )
  end)

  it("loads a named save with players connected, and what comes back has the id that it had", function()
    server:ctl "spawn Box b"
    local b = ada:entity("Box", "b")
    box().other = box "b"
    server:ctl "save first"
    box("b"):despawn()
    server:ctl "spawn Box b"
    server:ctl "spawn Ghost"
    server:ctl "set m.limit 5"
    ada:ask("poke", { n = 9 })

    server:ctl "restore first"
    local a = ada:entity("Box", "a")
    assert.same(
      { 7, true, "7", 2, 1 },
      { a.n, a.other == b, last(), #ada:entities "Box", #ada:entities "Ghost", a.lock }
    )
    assert.same(
      { { "restored first" }, 1 },
      { inline.said(server), select(2, server:ctl "settings").settings["m.limit"] }
    )
    server:restart()
    assert.same({ 7, b.id }, { box().n, box("b").id })
    assert.matches("first$", (server:ctl "saves"))
    server:ctl "forget first"
    assert.same({ nil, 'There is no save "first".' }, { server:ctl "restore first" })
  end)

  it("loads a named save in which parent and child were the other way round", function()
    server:ctl "spawn Box b"
    box().parent = box "b"
    server:ctl "save first"
    box().parent = nil
    box("b").parent = box()
    assert(server:ctl "restore first")
    assert.same({ "b" }, { box().parent.key, box("b").parent })
  end)

  it("changes nothing when a named save does not fit", function()
    server:ctl "save first"
    ada:ask("poke", { n = 2 })
    server:reload("m", inline.files { schema = SCHEMA:gsub("0..100", "0..5") })
    assert.matches("7 is outside 0..5", select(2, server:ctl "restore first"))
    server:restart()
    assert.same({ 2, "2" }, { box().n, last() })
  end)
end)

describe("plain values", function()
  local SAMPLE = [[
    local bytes = {}
    for byte = 0, 255 do bytes[#bytes + 1] = string.char(byte) end
    local function sample()
      return { math.mininteger, math.maxinteger, 3, 3.0, 0 / 0, 1 / 0, -1 / 0, -0.0, table.concat(bytes), false,
        [1000] = { [2] = 1, [-1] = {}, [0.5] = true, [true] = "" } }
    end
    local function same(a, b)
      if math.type(a) == "float" and math.type(b) == "float" then return ("d"):pack(a) == ("d"):pack(b) end
      if type(a) ~= "table" or type(b) ~= "table" then return a == b and math.type(a) == math.type(b) end
      for key in pairs(b) do if a[key] == nil then return false end end
      for key, value in pairs(a) do if not same(value, b[key]) then return false end end
      return true
    end
    local function check(where, value) print(">", where, same(sample(), value)) end
  ]]

  it("come back identical through messages, peers, kept tables, entities and the store", function()
    local server = inline.serve {
      schema = "entity E saved { v: value }\nrequest echo by anyone { v: value } -> { v: value }",
      server = SAMPLE .. [[local kept, E = mw.keep "kept", mw.entity "E"
        mw.handle("echo", function(_, msg) return msg end)
        if kept.v then check("kept", kept.v) end
        if E:get(1) then check("entity", E:get(1).v); check("store", mw.store.get "v") else
          E:spawn({ v = sample() }, 1)
          mw.store.set("v", sample())
        end
        kept.v = sample()]],
      client = SAMPLE .. [[mw.task(function() check("message", mw.ask("echo", { v = sample() }).v) end)
        mw.peer.on_ready(function(player) mw.peer.send("v", sample(), player) end)
        mw.peer.on("v", function(_, value) check("peer", value) end)]],
    }
    local ada = server:join "Ada"
    server:join "Ben"
    server:reload "m"
    server:restart()
    assert.same({ "kept true", "entity true", "store true", "entity true", "store true" }, inline.said(server))
    assert.same({ "message true", "peer true" }, inline.said(ada))
  end)

  it("raise with the path to a cycle, a function or excess depth", function()
    for code, problem in pairs {
      ["local t = { a = { 1 } }; t.a[2] = t"] = "k.a[2]: a table cannot contain itself",
      ['local t = { ["a b"] = print }'] = 'k["a b"]: a function is not plain data',
      ["local t = {}; for _ = 1, 32 do t = { t } end"] = "k" .. ("[1]"):rep(32) .. ": tables nest deeper than 32",
    } do
      assert.equal(
        "m/server.lua:1: " .. problem,
        inline.error_of(inline.serve, { server = code .. '; mw.store.set("k", t)' })
      )
    end
  end)

  it("are listed from the store in the order of their keys, each mod's apart", function()
    local code = [[for _, key in ipairs { "b", 2, mw.name, "ab", -1 } do mw.store.set(key, false) end
      mw.store.delete "b"
      local keys = {}
      for key in mw.store.each() do keys[#keys + 1] = key end
      for key in mw.store.each "a" do keys[#keys + 1] = key end
      print(">", table.concat(keys, " "))]]
    assert.same(
      { "-1 2 ab m ab", "-1 2 ab n ab" },
      inline.said(inline.serve_all { m = { server = code }, n = { server = code } })
    )
  end)
end)

describe("game time", function()
  it("stops in a pause and follows the speed, on clients too, while messages flow", function()
    local server = inline.serve {
      server = [[mw.every(1, function() print "> second" end)
        mw.command("/pause <on:bool>", {}, function(_, args) mw.pause(args.on) end)
        mw.command("/speed <x:float>", {}, function(_, args) mw.speed(args.x) end)]],
      client = 'mw.command("/now", {}, function() return tostring(mw.now()) end)',
    }
    local ada = server:join "Ada"
    ada:say "/pause on"
    local stopped = server:now()
    server:advance(10)
    assert.same({ stopped, {} }, { server:now(), inline.said(server) })
    assert.near(stopped, tonumber(server:join("Ben"):say "/now"), 1e-9)
    ada:say "/speed 3"
    server:command "pause off"
    server:advance(2)
    assert.near(stopped + 6, server:now(), 0.11)
    assert.near(stopped + 6, tonumber(ada:say "/now"), 0.2)
    assert.equal(6, #inline.said(server))
  end)
end)
