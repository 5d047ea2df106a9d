--- What one generation of a mod leaves to the next: kept tables, and tasks that were waiting.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local eval = limits.eval

local function reload(server, script) return server:reload("m", inline.files { server = script }) end

describe("a kept table", function()
  it("keeps its shape: what was shared is shared, between kept tables too, and a cycle is a cycle", function()
    local server = inline.serve { server = "a, b = mw.keep 'a', mw.keep 'b'" }
    eval(server, "local team = {}; a.one, a.two, b[team], a.self = team, team, true, a")
    server:reload "m"
    assert.same({ true, true, true }, { eval(server, "a.one == a.two, b[a.one], a.self == a") })
  end)

  it("gains the keys that are new in `initial`, at any depth, but none that the script removed", function()
    local server = inline.serve { server = "t = mw.keep('t', { n = 1, gone = 1, deep = { a = 1 }, list = { 1, 2 } })" }
    eval(server, "t.n, t.gone, t.list = 5, nil, {}")
    for _ = 1, 2 do
      reload(server, "t = mw.keep('t', { n = 1, gone = 1, new = 2, deep = { a = 9, b = 2 }, list = { 1, 2, 3 } })")
      assert.same({ n = 5, new = 2, deep = { a = 1, b = 2 }, list = {} }, (eval(server, "t")))
    end
  end)

  it("loses only its function, if it is first asked for after the load", function()
    local server = inline.serve {}
    eval(server, "local t = mw.keep 't'; t.score, t.inner = 7, { 1, f = print }")
    server:reload "m"
    assert.same({ score = 7, inner = { 1 } }, (eval(server, "mw.keep 't'")))
  end)

  it("is carried over when it fills most of the mod's memory", function()
    local server = inline.serve({ server = "t = mw.keep 't'" }, { memory = 16, budget = 60000 })
    eval(server, "for n = 1, 60000 do t[n] = { n = n, name = 'player ' .. n } end")
    server:reload "m"
    assert.same({ 60000, "player 60000" }, { eval(server, "#t, t[#t].name") })
  end)
end)

describe("a task that a reload ends", function()
  local SCRIPT = [[local Door = mw.entity "Door"
    door = Door:get(1) or Door:spawn({}, 1)
    print("> starts with", door.holders)
    mw.command("/hold", {}, function()
      door.holders = door.holders + 1
      local _ <close> = setmetatable({}, { __close = function()
        door.holders = door.holders - 1
        assert(not FAILS, "boom")
      end })
      mw.sleep(100)
    end)]]
  local server

  before_each(function()
    server = inline.serve { schema = "entity Door { holders: int }", server = SCRIPT }
    local ada = server:join "Ada"
    ada:say "/hold"
    ada:say "/hold"
  end)

  local function holders() return server:entity("Door", 1).holders end

  it("is listed by file and line, and is closed once, before the next generation starts", function()
    assert.matches("sleeping tasks that end: 2 at m/server.lua:10", server:reload "m")
    assert.same({ 0, { "starts with 0", "starts with 0" } }, { holders(), inline.said(server) })
  end)

  it("is listed by a dry run, and sleeps on through that and through a reload that fails", function()
    local output, data = server:ctl "reload --dry-run m"
    assert.matches("sleeping tasks that end: 2 at m/server.lua:10", output)
    assert.same({ { place = "m/server.lua:10", count = 2 } }, data.mods[1].ended_tasks)
    assert.matches("no good", inline.error_of(reload, server, "error 'no good'"))
    assert.equal(2, holders())
    server:advance(101)
    assert.equal(0, holders())
  end)

  it("is closed in a transaction", function()
    server:expect_error "boom"
    eval(server, "FAILS = true")
    server:reload "m"
    assert.equal(2, holders())
  end)
end)
