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

  it("explains each mod that would do nothing", function()
    local manifest, script = 'return { version = "1.0.0" }', 'print "hello"'
    local function utf16(source) return "\xFF\xFE" .. source:gsub(".", "%0\0") end
    inline.write(scene.folder .. "/mods", {
      ["bare/init.lua"] = script,
      ["beside/mod.lua"] = manifest,
      ["beside/init.lua"] = script,
      ["deep/deep/mod.lua"] = manifest,
      ["dotted/mod.lua"] = manifest,
      ["dotted/shared/v1.2/rules.lua"] = "",
      ["fine/mod.lua"] = manifest,
      ["fine/client.lua"] = script,
      ["fine/build.lua"] = script,
      ["half/client.lua"] = script,
      ["my.mod/mod.lua"] = manifest,
      ["notes/todo.txt"] = "",
      ["pack-main/pack/mod.lua"] = manifest,
      ["wide/mod.lua"] = manifest,
      ["wide/server.lua"] = utf16(script),
      ["wider/mod.lua"] = utf16(manifest):sub(3),
    })
    local expected = {
      bare = "bare/init.lua:1:1: warning: this file never runs: .* needs a mod.lua",
      beside = "beside/init.lua:1:1: warning: this file never runs: a mod starts at server.lua or client.lua\n",
      deep = 'deep/deep/mod.lua:1:1: warning: .* too deep.* move its files up into "deep"',
      dotted = 'dotted/shared/v1.2/rules.lua:1:1: warning: require cannot reach .* "v1_2"',
      half = "half/mod.lua:1:1: warning: no server finds this folder, since it needs a mod.lua",
      ["my.mod"] = 'my.mod/mod.lua:1:1: "my.mod" cannot name a mod, since a dot .* "my_mod"',
      wide = "wide/server.lua:1:1: this file is saved as UTF%-16",
      wider = "wider/mod.lua:1:1: this file is saved as UTF%-16",
    }
    local all = scene:run("check", "mods").out
    for name, pattern in pairs(expected) do
      assert.matches(pattern, all)
      local alone = scene:run("check", "mods/" .. name)
      assert.equal(1, alone.code)
      assert.matches(pattern, alone.out)
      assert.equal(1, select(2, alone.out:gsub("\n", "")), alone.out)
    end
    assert.matches('move "pack" up beside "pack%-main"', all)
    assert.equal(9, select(2, all:gsub("\n", "")), all)
    assert.matches("one folder too deep", scene:run("serve", "deep", "--listen", "127.0.0.1:0").err)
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
