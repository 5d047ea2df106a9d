--- Schedules, the pause and the speed, which outlast reloads and restarts.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local eval = limits.eval

local SCHEMA = "entity Oven saved {}\nentity Spark {}"
local SERVER = [[Oven, Spark = mw.entity "Oven", mw.entity "Spark"
  mw.on("ring", function(key, value) print(">", type(key) == "string" and key or key.key, value) end)]]

describe("a schedule", function()
  local server

  before_each(function() server = inline.serve { schema = SCHEMA, server = SERVER } end)

  it("fires once after a restart, with the time that it had left", function()
    eval(server, "mw.schedule('ring', Oven:spawn({}, 'oven'), 10, 'bread')")
    server:advance(4)
    server:restart()
    server:advance(5)
    assert.same({}, inline.said(server))
    server:advance(1.5)
    server:restart()
    server:advance(20)
    assert.same({ "oven bread" }, inline.said(server))
  end)

  it("stays replaced or cancelled across a restart, and keeps its place among those due at once", function()
    eval(server, "for _, key in ipairs { 'c', 'a', 'gone', 'b' } do mw.schedule('ring', key, 1, 1) end")
    eval(server, "mw.schedule('ring', 'gone', nil); mw.schedule('ring', 'a', 1, 2)")
    server:restart()
    server:advance(2)
    assert.same({ "c 1", "b 1", "a 2" }, inline.said(server))
  end)

  it("is cancelled by nil seconds, even if a value follows", function()
    eval(server, "mw.schedule('ring', 'kept', 1, 1); mw.schedule('ring', 'gone', 1, 1)")
    eval(server, "mw.schedule('ring', 'gone', nil, 2)")
    server:advance(2)
    assert.same({ "kept 1" }, inline.said(server))
  end)

  it("ends at a restart with its key, if that is an entity which is not saved", function()
    eval(server, "mw.schedule('ring', Spark:spawn({}, 'spark'), 1, 1)")
    server:restart()
    server:advance(2)
    assert.same({}, inline.said(server))
  end)

  it("is part of a named save", function()
    eval(server, "mw.schedule('ring', 'saved', 10, 1)")
    server:advance(4)
    assert(server:ctl "save before")
    server:advance(60)
    eval(server, "mw.schedule('ring', 'later', 1, 1)")
    assert(server:ctl "restore before")
    server:advance(5)
    assert.same({ "saved 1" }, inline.said(server))
    server:advance(1.5)
    assert.same({ "saved 1", "saved 1" }, inline.said(server))
  end)

  it("waits while its mod is unloaded, and is erased by a purge", function()
    for _, purges in ipairs { false, true } do
      eval(server, "mw.schedule('ring', 'key', 1, %s)", purges)
      assert(server:ctl "unload m")
      server:advance(5)
      if purges then assert(server:ctl "purge m") end
      assert(server:ctl "load m")
      server:advance(2)
      assert.same({ "key false" }, inline.said(server))
    end
  end)

  it("waits while its listener is switched off for the player who set it", function()
    server = inline.serve({
      server = [[mw.on("ring", function(_, n) for _ = 1, n do end; print "> rang" end)
        mw.command("/set <n:int>", function(_, args) mw.schedule("ring", 1, 0, args.n) end)]],
    }, { budget = 5 })
    server:expect_error "time budget"
    local ada = server:join "Ada"
    for _, n in ipairs { math.maxinteger, math.maxinteger, math.maxinteger, 1 } do
      ada:say("/set " .. n)
      server:advance(0.2)
    end
    assert.same({}, inline.said(server))
    server:advance(66)
    assert.same({ "rang" }, inline.said(server))
  end)

  it("cannot have the name of a built-in event", function()
    for _, name in ipairs { "tick", "load", "join", "leave", "stop", "restored" } do
      assert.matches("built%-in event", inline.error_of(eval, server, "mw.schedule('%s', 1, 0)", name))
    end
  end)
end)

describe("the pause and the speed", function()
  it("outlast a restart", function()
    local server = inline.serve {}
    server:advance(3)
    eval(server, "mw.speed(4); mw.pause(true)")
    local paused_at = server:now()
    server:restart()
    server:advance(3)
    assert.same({ true, 4, paused_at }, { eval(server, "mw.pause(), mw.speed(), mw.now()") })
  end)

  it("end with the mod that set them, and so do its focuses", function()
    local server = inline.serve_all {
      m = {
        schema = "entity Dot { at: vec2 position }",
        server = 'for x = 0, 100, 100 do mw.entity("Dot"):spawn({ at = { x = x, y = 0 } }, x) end',
      },
      boss = {
        depends = "m",
        server = [[mw.on("ready", function(player)
          mw.focus(player, mw.entity("m.Dot"):get(0), 10); mw.speed(2); mw.pause(true) end)]],
      },
    }
    local ada = server:join "Ada"
    server:advance(1)
    assert.same({ 1, true }, { #ada:entities "Dot", (eval(server, "mw.pause()")) })
    assert(server:ctl "unload boss")
    server:advance(1)
    assert.same({ 2, false, 1 }, { #ada:entities "Dot", eval(server, "mw.pause(), mw.speed()") })
  end)
end)
