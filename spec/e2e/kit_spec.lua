local inline = require "spec.support.inline"
local json = require "dkjson"
local process = require "spec.support.process"
local runaways = require "spec.support.runaways"

describe("the author's kit, outside the checkout", function()
  local scene
  before_each(function() scene = process.scene() end)
  after_each(function() scene:close() end)

  it("writes a mod that passes check and its spec, and a failing spec fails", function()
    assert.equal(0, scene:run("new", "my-mod").code)
    assert.matches("already exists", scene:run("new", "my-mod").err)
    assert.matches("---@class %(exact%) my_mod.Score", inline.read(scene.folder .. "/my-mod/.types/moonwire.lua"))
    local checked = scene:run("check", "my-mod")
    assert.same({ 0, "" }, { checked.code, checked.out })
    assert.matches("1 success / 0 failures", scene:run("test", "my-mod").out)

    scene:edit("my-mod/spec/game_spec.lua", "latency = 0.05", "loss = 0.01")
    assert.equal(0, scene:run("test", "my-mod").code)
    scene:edit("my-mod/server.lua", "+ 1", "+ 2")
    assert.equal(1, scene:run("test", "my-mod").code)
  end)

  it("follows the tutorial", function()
    local files = {}
    for contents, path in inline.read("docs/guide/tutorial.md"):gmatch "```%a*\n(%-%- (seats/%S+)\n.-)```" do
      files[path] = contents
    end
    scene:run("new", "seats")
    inline.write(scene.folder, files)
    assert.same({ 0, 0 }, { scene:run("types", "seats").code, scene:run("check", "seats").code })
    assert.matches("1 success / 0 failures / 0 errors", scene:run("test", "seats").out)
  end)

  it("reports each mod's problems as file:line:column, or as JSON, and leaves no data behind", function()
    scene:write_mod("a", {
      schema = "entity Seat {}\nrequest sit by drivr { seat: Seat }",
      server = 'mw.guard("driver", function() end)\nmw.on("joins", function() end)',
    })
    scene:write_mod("b", { schema = "entity E { x: itn }" })
    scene:write_mod("c", { client = '\nmw.entity "E"' })
    scene:write_mod("d", { ["clinet.lua"] = "" })
    -- With most of its memory taken first, the recursion ends long before the time budget does.
    local ballast = "held = {}; for n = 1, 56 do held[n] = ('x'):rep(1024):rep(1024) end; "
    scene:write_mod("e", { server = ballast .. "local function f() return 1 + f() end f()" })
    local checked = scene:run("check", "mods")
    assert.same({
      1,
      table.concat({
        'mods/a/schema.mw:2:1: warning: request "sit" has no mw.handle',
        'mods/a/schema.mw:2:1: warning: request "sit" is by "drivr", but there is no such mw.guard; '
          .. 'did you mean "driver"? It is at a/server.lua:1',
        'mods/a/server.lua:2:1: warning: there is no built-in event "joins"; did you mean "join"?',
        'mods/b/schema.mw:1:15: unknown type "itn"; did you mean "int"?',
        'mods/c/client.lua:2:1: the schema of c has no entity type "E"; it has: none',
        'mods/d/clinet.lua:1:1: this is no part of a mod; did you mean "client.lua"?',
        "mods/e/server.lua:1:1: ran out of the memory that a mod may use, or recursed without end\n",
      }, "\n"),
    }, { checked.code, checked.out })
    local problem = json.decode(scene:run("check", "--json", "mods/b").out).problems[1]
    assert.same(
      { "mods/b/schema.mw", 1, 15, "error" },
      { problem.file, problem.line, problem.column, problem.severity }
    )
    assert.is_nil(io.open(scene.folder .. "/data"))
  end)

  it("finds nothing wrong with the shipped mods", function()
    scene:copy_shipped_mods()
    assert.equal("", scene:run("check", "mods").out)
  end)

  -- Setting a hook walks the whole stack. On a scattered heap that outlasts the watchdog's period.
  it("stops deep recursion on a heap that a flood has scattered #long", function()
    scene:write_mod("bad", { server = "local function f() mw.after(0, f); mw.after(0, f) end; f()" })
    local server = scene:serve("--probation", "0", "--budget", "20")
    server:expect "bad/server.lua:1:"
    scene:write_mod("bad", { server = "local function f() return 1 + f() end; mw.every(0.1, f)" })
    scene:ctl "reload"
    server:expect "switched off"
    assert.equal(1, #scene:ctl("mods").mods[1].switched_off)
  end)

  it("stops every runaway with the watchdog too, and the player stays", function()
    scene.budget_ms = nil
    scene:write_mod("bad", { server = "" })
    local server = scene:serve("--memory", "16", "--probation", "0")
    scene:join("Ada"):expect "joined"
    for _, case in ipairs(runaways) do
      if not case.budget then
        scene:write_mod("bad", runaways.mod(case, "server"))
        scene:ctl "reload"
        server.err = ""
        scene:run("ctl", "run")
        server:expect(case.says:find "time budget" and case.says .. " of 20 ms" or case.says)
      end
    end
    assert.same({ 1, 0 }, { scene:ctl("status").players, scene:ctl("status").leaves })
  end)
end)
