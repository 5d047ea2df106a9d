local inline = require "spec.support.inline"

describe("dependencies", function()
  local server

  before_each(
    function()
      server = inline.serve_all {
        zlib = {
          schema = "entity Seat { driver: player? }\nrequest claim by anyone { seat: Seat }",
          server = [[print "> zlib"
          local Seat = mw.entity "Seat"
          if not Seat:get(1) then Seat:spawn({}, 1) end
          mw.guard("driver", function(who, seat) return seat.driver == who or mw.deny("standing", "Sit down.") end)
          mw.handle("claim", function(player, msg) msg.seat.driver = player end)
          mw.export {
            version = function() return 1 end,
            seat = function(player, data) Seat:get(1).driver, data.x = player, 2; mw.emit("seated", player) end,
            refuse = function() return mw.deny "full" end,
          }]],
        },
        app = {
          depends = "zlib",
          schema = "request drive by driver(seat) { seat: zlib.Seat }\nrequest sit by anyone { undo: bool }",
          server = [[print "> app"
          local zlib = mw.import "zlib"
          mw.handle("drive", function() end)
          mw.handle("sit", function(player, msg)
            local data = { x = 1 }
            zlib.seat(player, data)
            assert(data.x == 1)
            if msg.undo then return zlib.refuse() end
          end)
          mw.on("zlib.seated", function(player) print(">", "seated", player.name) end)
          mw.command("/version", {}, function() return tostring(zlib.version()) end)]],
          client = [[local Seat = mw.entity "zlib.Seat"
          mw.ui.key("c", "claim", function() mw.ask("zlib.claim", { seat = Seat:get(1) }) end)]],
        },
        base = { server = 'print "> base"; leaked = 1' },
        last = { server = 'print(">", "last", leaked)' },
      }
    end
  )

  it(
    "load first, and otherwise by name, each with its own globals",
    function() assert.same({ "zlib", "app", "base", "last nil" }, inline.said(server)) end
  )

  it("lend their guards, types and requests", function()
    local ada = server:join "Ada"
    local seat = ada:entity("Seat", 1)
    assert.same({ reason = "standing", text = "Sit down." }, select(2, ada:ask("drive", { seat = seat })))
    ada:key "c"
    assert.is_true((ada:ask("drive", { seat = seat })))
  end)

  it("run inside the caller's transaction, on copied data, and emit after the commit", function()
    local ada = server:join "Ada"
    assert.equal("full", select(2, ada:ask("sit", { undo = true })).reason)
    assert.same({ 4 }, { #inline.said(server), server:entity("Seat", 1).driver })
    ada:ask "sit"
    assert.same({ "seated Ada", "Ada" }, { inline.said(server)[5], server:entity("Seat", 1).driver.name })
  end)

  it("are resolved at each call", function()
    server:reload("zlib", inline.files { server = "mw.export { version = function() return 2 end }" })
    assert.equal("2", (server:ctl "version"))
  end)

  it("suggest the export that a misspelt name is near to", function()
    local _, problem = server:ctl "eval app mw.import('zlib').versoin()"
    assert.matches('zlib exports no "versoin" on the server; did you mean "version"?', problem, 1, true)
  end)

  it("cannot be reloaded into something that a dependant does not fit", function()
    local problem = inline.error_of(server.reload, server, "zlib", inline.files { schema = "", server = "" })
    assert.matches('^app/schema.mw:1:39: zlib has no entity type "Seat"', problem)
  end)

  it("reload together or not at all", function()
    server:edit("zlib", inline.files { server = "mw.export { version = function() return 2 end }" })
    server:edit("base", inline.files { server = "error 'no'" })
    assert.is_nil((server:ctl "reload zlib base"))
    assert.equal("1", (server:ctl "version"))
  end)

  it("are refused with the chain for a cycle, a missing mod or a wrong version", function()
    local function problem(mods) return inline.error_of(inline.serve_all, mods) end
    assert.equal(
      "mods depend on each other in a circle: a -> b -> a",
      problem { a = { depends = "b" }, b = { depends = "a" } }
    )
    assert.matches(
      'there is no mod "c".*%(needed by a %-> b %-> c%)',
      problem { a = { depends = "b" }, b = { depends = "c" } }
    )
    local picky = { ["mod.lua"] = 'return { version = "1", depends = { b = ">=1.1, <2" } }' }
    assert.equal("a needs b >=1.1, <2, but its version is 1.0.0", problem { a = picky, b = {} })
  end)
end)

describe("optional dependencies that form a cycle", function()
  local function wanting(other)
    local script = ([[local other = mw.import "%s"
      mw.export { name = function() return mw.name end }
      mw.on("load", function() print(">", mw.name) end)
      mw.command("/" .. mw.side .. mw.name, {}, function() return other and other.name() or "alone" end)]]):format(
      other
    )
    local manifest = ('return { version = "1.0.0", optional = { %s = "*" } }'):format(other)
    return { ["mod.lua"] = manifest, server = script, client = script }
  end

  it("load in the same order however they are asked for, and can call each other on both sides", function()
    for _, names in ipairs { { "a", "b", "c" }, { "c", "a", "b" } } do
      local server = inline.serve_all({ a = wanting "b", b = wanting "c", c = wanting "a" }, { mods = names })
      assert.same({ "a", "c", "b" }, inline.said(server))
      local ada = server:join "Ada"
      for name, other in pairs { a = "b", b = "c", c = "a" } do
        assert.equal(other, (server:ctl("server" .. name)))
        assert.equal(other, ada:say("/client" .. name))
      end
    end
  end)

  it("gain and lose each other live", function()
    local server = inline.serve_all({ a = wanting "b", b = wanting "a" }, { mods = { "a" } })
    local ada = server:join "Ada"
    for _, step in ipairs { { "load b", "b" }, { "reload b", "b" }, { "unload b", "alone" } } do
      assert(server:ctl(step[1]))
      assert.same({ step[2], step[2] }, { server:ctl "servera", ada:say "/clienta" })
    end
  end)

  it("give way to a required one, and still have their versions checked", function()
    local a = wanting "b"
    a["mod.lua"] = 'return { version = "1.0.0", depends = { b = "*" } }'
    assert.same({ "b", "a" }, inline.said(inline.serve_all { a = a, b = wanting "a" }))
    local picky = { ["mod.lua"] = 'return { version = "1.0.0", optional = { b = ">=2" } }' }
    local problem = inline.error_of(inline.serve_all, { a = picky, b = wanting "a" })
    assert.equal("a needs b >=2, but its version is 1.0.0", problem)
  end)
end)

it("a mod hears when another is unloaded, and not when it is reloaded or the server stops", function()
  local server = inline.serve_all {
    library = { server = 'mw.on("mod_unloaded", function(mod) mw.store.set(mod, (mw.store.get(mod) or 0) + 1) end)' },
    game = { depends = "library", server = "" },
  }
  server:reload("game", { ["server.lua"] = "-- edited" })
  server:restart()
  assert.is_nil(server:eval("library", 'mw.store.get "game"'))
  assert(server:ctl "unload game")
  assert.equal(1, server:eval("library", 'mw.store.get "game"'))
end)

it("a mod's math.random is seeded with 128 bits of the system's randomness", function()
  local crypto = { random = function() return ("i8i8i8i8"):pack(11, -22, 33, 44) end }
  local any_other = { SETTINGS = "settings", scripts = function() return {} end }
  local function fake_require(name) return name == "moonwire.crypto" and crypto or any_other end
  local globals = setmetatable({ require = fake_require }, { __index = _G })
  local boot = assert(loadfile("lua/moonwire/node/mods/boot.lua", "t", globals))()
  local schema = { entities = {}, messages = {}, settings = {} }
  local mod = { snapshot = { files = {}, manifest = {} }, uses = {}, later = {}, schema = schema, name = "m" }
  mod.layout = { tables = {} }
  assert.same({ 11, -22 }, boot({ side = "server", traced = {} }, mod).seed)

  -- The sandbox uses both halves of the seed that it is given, which in the harness are known.
  local server = inline.serve({ server = "first = math.random(0)" }, { seed = 5 })
  math.randomseed(5, 1 << 32 | 1)
  assert.equal(tostring(math.random(0)), server:eval("m", "tostring(first)"))
end)

it("the shipped games are offered for hosting, and the mods that are only parts of them are not", function()
  local node = require("moonwire.core").node()
  assert.same({ "arena", "crewswap", "datacenter", "designator", "railway", "town" }, (node:call("games", "mods")))
  node:close()
end)

describe("a mod's environment", function()
  local function evaluate(code)
    return inline.said(inline.serve { server = ('print(">", select(2, pcall(function() %s end)))'):format(code) })[1]
  end

  it("has no way to files, processes, binary chunks or the core", function()
    assert.equal(
      "nil nil nil nil nil nil nil nil",
      evaluate "return io, os, debug, package, dofile, loadfile, string.dump, ('').dump"
    )
    assert.equal("nil", evaluate "return load('return os')()")
    assert.matches("binary", evaluate "return select(2, load('\\27Lua'))")
    assert.equal("mods cannot use __gc", evaluate "setmetatable({}, { __gc = print })")
    assert.equal("string", evaluate "return getmetatable ''")
    for _, name in ipairs { "moonwire.sys.world", "lpeg", "io" } do
      assert.matches("there is no module", evaluate(("require '%s'"):format(name)))
    end
  end)

  it(
    "says which side a function belongs to",
    function() assert.equal("mw.post only works on the client", evaluate "mw.post 'x'") end
  )

  it("takes false from a handler for a mistake, not a success", function()
    local server =
      inline.serve { schema = "request r by anyone", server = 'mw.handle("r", function() return false end)' }
    server:expect_error "m/server.lua:1: bad reply: to refuse, return mw.deny"
    assert.equal("error", select(2, server:join("Ada"):ask "r").reason)
  end)

  it("shows a mistake in a panel where the panel would be", function()
    for code, problem in pairs {
      ['mw.ui.list { { txt = "a" } }'] = 'a row has no "txt"',
      ["mw.ui.gauge { value = 0 / 0 }"] = "a gauge's value must be finite",
      ["mw.ui.map { width = 0, height = 1 }"] = "a map's width and height must be above 0",
      ['{ { kind = "map" } }'] = "a panel returns widgets from mw.ui, not table",
    } do
      local server = inline.serve { client = ('mw.ui.panel("P", function() local w = %s; return w end)'):format(code) }
      server:expect_error(problem)
      assert.matches("m/client.lua:1: " .. problem, server:join("Ada"):panel("P")[1].text, 1, true)
    end
  end)

  it("refuses a script whose name has the wrong letter case", function()
    local folder = inline.folder(finally)
    inline.write(folder .. "/m", { ["Server.lua"] = "" })
    assert.matches(
      'm/Server.lua:1: "Server.lua" must be spelt "server.lua"',
      inline.error_of(inline.serve, {}, { dir = folder })
    )
  end)

  it("raises for a second handler", function()
    local parts = { schema = "request r by anyone", server = 'mw.handle("r", print)\nmw.handle("r", print)' }
    assert.equal('m/server.lua:2: "r" already has a handler', inline.error_of(inline.serve, parts))
  end)

  it("runs scripts saved with a BOM and CRLF, with their line numbers", function()
    local problem = inline.error_of(inline.serve, { ["server.lua"] = "\xEF\xBB\xBF-- one\r\n\r\nerror 'three'" })
    assert.equal("m/server.lua:3: three", problem)
  end)

  it("reports an error with a traceback through the mod, and counts its repeats", function()
    local server = inline.serve {
      ["shared/deep.lua"] = "return function()\n  error 'down here'\nend",
      server = 'local deep = require "shared.deep"\nmw.on("tick", function() if mw.now() > 1 then deep() end end)',
    }
    server:expect_error "down here"
    server:advance(2)
    assert.equal(1, inline.count(server.log, 'm/shared/deep.lua:2: down here (in on "tick")\nfrom m/server.lua:2'))
    assert.equal(2, inline.count(server.log, "down here"))
  end)

  it("fails a spec that did not expect a script error", function()
    local server = inline.serve { server = "mw.after(1, function() error 'late' end)" }
    assert.matches("script error on the server: m/server.lua:1: late", inline.error_of(server.advance, server, 2))
  end)

  it("cuts off listeners that keep setting each other off", function()
    local server = inline.serve {
      server = 'mw.on("m.x", function() mw.emit "x"; mw.emit "x" end) mw.after(1, function() mw.emit "x" end)',
    }
    server:expect_error "keep setting each other off"
    server:advance(2)
    assert.equal(1, inline.count(server.log, "keep setting each other off"))
  end)
end)

describe("time", function()
  local function timeline(code, seconds)
    local server = inline.serve(
      { server = 'local function at(what) print(">", what, ("%.1f"):format(mw.now())) end\n' .. code },
      { tick = 10 }
    )
    server:expect_error "expected"
    server:advance(seconds)
    return inline.said(server), server
  end

  it("runs timers in order, without drift, until they are cancelled", function()
    local code = [[
      local stop = mw.every(0.25, function() at "every" end)
      local never = mw.after(0.6, function() at "never" end)
      mw.after(0.3, function() at "after"; never() end)
      mw.after(1, function() stop() end)]]
    assert.same({ "every 0.3", "after 0.3", "every 0.5", "every 0.8" }, (timeline(code, 3)))
  end)

  it("replaces and cancels a schedule by its name and key", function()
    local code = [[mw.on("s", at)
      mw.schedule("s", "a", 1); mw.schedule("s", "a", 2); mw.schedule("s", "b", 1); mw.schedule("s", "b", nil)]]
    assert.same({ "a 2.0" }, (timeline(code, 3)))
  end)

  it("makes what a task does between two waits a transaction of its own", function()
    local code = [[mw.task(function()
      mw.after(1, function() at "first" end)
      mw.sleep(0.5)
      mw.after(1, function() at "second" end)
      error "expected"
    end)]]
    assert.same({ "first 1.0" }, (timeline(code, 3)))
  end)

  it("catches up five ticks after a stall, and reports the rest", function()
    local _, server = timeline("", 1)
    server.paused = true
    server:advance(2)
    server.paused = false
    server:advance(0.01)
    assert.equal(1, inline.count(server.log, "running behind: skipped 15 ticks"))
    assert.near(1.6, server:now(), 1e-9)
  end)

  it("fires stop when the server stops, and not at a reload", function()
    local _, server = timeline('mw.on("stop", function() print "> stop" end)', 0)
    server:reload "m"
    local ada = server:join "Ada"
    server:restart()
    assert.same({ { "stop" }, "The server stopped." }, { inline.said(server), ada.closed.text })
  end)
end)
