--- `ctl errors`: the server's own errors, and those that clients report.
local error_text = require "moonwire.node.base.error_text"
local inline = require "spec.support.inline"
local json = require "moonwire.program.base.json"
local puppet = require "spec.support.puppet"

local function serve(parts, options)
  local server = inline.serve(parts, options)
  server:expect_error ""
  return server
end

--- Each error as "side file:line callback xcount", sorted.
local function summary(server, mod)
  local lines = {}
  for index, item in ipairs(server:errors(mod)) do
    lines[index] = ("%s %s:%s %s x%d"):format(item.side, item.file, item.line, item.callback, item.count)
  end
  table.sort(lines)
  return lines
end

local function mod_info(server) return select(2, server:command "mods").mods[1] end

local function report(server, eve, text, count)
  local sent = { mod = "m", build = mod_info(server).client_hash, text = text, count = count or 1 }
  eve:send(0, puppet.control("errors", { sent }))
  server:advance(0.1)
end

describe("two errors from one line", function()
  local function is_same(a, b) return error_text.is_same(error_text.shape(a), error_text.shape(b)) end

  it("are the same if they differ only in values", function()
    assert.is_true(is_same("seat 12 is taken", "seat -3.5e7 is taken"))
    assert.is_true(is_same('no item "long sword"', 'no item "a very small axe"'))
    assert.is_true(is_same("Ada can't afford bread", "Bob Smith can't afford cheese"))
    assert.is_true(is_same("table: 0x55aa10", "table: 0x7fe2"))
    assert.is_true(is_same("sword", "axe"))
    assert.is_true(is_same("attempt to index a nil value (field 'a')", "attempt to index a nil value (field 'b')"))
  end)

  it("differ if they say different things", function()
    assert.is_false(is_same("attempt to index a nil value", "attempt to call a nil value"))
    assert.is_false(is_same("ran over its time budget of 20 ms", "the seat is gone"))
  end)
end)

describe("ctl errors", function()
  it("gives an error's place, traceback, count, times and build, and keeps it over a reload", function()
    local server = serve {
      schema = "request buy by anyone { item: string(20) }",
      server = [[local function price(item) error("no price for " .. item) end
        mw.handle("buy", function(_, msg)
          price(msg.item)
        end)]],
    }
    assert.equal("no errors", (server:ctl "errors"))
    local ada = server:join "Ada"
    server:set_utc(1900000000)
    ada:ask("buy", { item = "axe" })
    server:advance(3)
    ada:ask("buy", { item = "rope" })
    local listed, build = server:errors "m", mod_info(server).hash
    assert.same({
      {
        number = 1,
        mod = "m",
        side = "server",
        file = "m/server.lua",
        line = 1,
        message = "no price for rope",
        callback = 'the handler of "buy"',
        traceback = { "m/server.lua:3" },
        count = 2,
        first_utc = 1900000000,
        last_utc = 1900000003,
        build = build,
        is_running_build = true,
      },
    }, listed)
    server:reload("m", inline.files { server = 'mw.handle("buy", function() end)' })
    local lines = {
      ("1. [server m] 2 times, from 2030-03-17T17:46:40Z to 2030-03-17T17:46:43Z; build %s (not running)"):format(
        build:sub(1, 8)
      ),
      "  m/server.lua:1: no price for rope",
      "  from m/server.lua:3",
      '  in the handler of "buy"',
    }
    assert.equal(table.concat(lines, "\n"), (server:ctl "errors m"))
    assert.matches('no mod "x" is running', select(2, server:ctl "errors x"))
  end)

  it("lists the errors of every kind of callback", function()
    local server = serve({
      schema = "entity Box { n: int viewer }\nrequest go by picky\nrequest eat by anyone",
      server = [[mw.guard("picky", function() error "guard" end)
        mw.on("ready", function() error "listener" end)
        mw.after(0.1, function() error "timer" end)
        mw.task(function() mw.sleep(0.1); error {} end)
        mw.view(mw.entity "Box", "n", function() error "view" end)
        mw.command("/boom", {}, function() error "command" end)
        mw.handle("eat", function() local all = {} for n = 1, 99 do all[n] = ("x"):rep(1 << 20) end end)
        mw.handle("go", function() end); mw.entity("Box"):spawn {}]],
      client = [[mw.ui.panel("P", function() error "panel" end)
        mw.after(0, function() error "timer" end)]],
    }, { memory = 8 })
    local ada = server:join "Ada"
    ada:ask "go"
    ada:ask "eat"
    ada:say "/boom"
    ada:panel "P"
    server:advance(2.2)
    assert.same({
      'client m/client.lua:1 the panel "P" x1',
      "client m/client.lua:2 mw.after x1",
      'server m/server.lua:1 the handler of "go" x1',
      'server m/server.lua:2 on "ready" x1',
      "server m/server.lua:3 mw.after x1",
      "server m/server.lua:4 mw.task x1",
      "server m/server.lua:5 the view of n x1",
      "server m/server.lua:6 /boom x1",
      'server m/server.lua:7 the handler of "eat" x1',
    }, summary(server))
  end)

  it("holds no secret setting's value, for the dashboard either", function()
    local server = serve {
      schema = 'setting token: string(40) = "" secret',
      server = 'mw.after(1, function() error("refused " .. mw.settings.token) end)',
    }
    assert(server:ctl "set m.token hunter2")
    server:advance(1.1)
    local shown = server.node:call("overview", true).errors
    assert.same({ "refused [secret]", "refused [secret]" }, { server:errors()[1].message, shown[1].message })
  end)

  it("lists an overrun", function()
    local server = serve({ server = "\nmw.after(0.05, function() while true do end end)" }, { budget = 20 })
    server:advance(0.1)
    assert.same({ "server m/server.lua:2 mw.after x1" }, summary(server))
    assert.matches("^ran over its time budget", server:errors()[1].message)
  end)

  it("lists a failed reload under the build that failed, but not a dry run or a mistyped name", function()
    local server = serve { server = "" }
    server:edit("m", inline.files { server = "\nerror 'too soon'" })
    assert.is_nil((server:ctl "reload --dry-run m"))
    assert.is_nil((server:ctl "load nothing"))
    assert.same({}, server:errors())
    server:ctl "reload m"
    local failed = server:errors()[1]
    assert.same({ "too soon", false, 64 }, { failed.message, failed.is_running_build, #failed.build })
    server:edit("m", { ["schema.mw"] = "\n\nentity {" })
    server:ctl "reload m"
    assert.matches("^expected", server:errors()[1].message)
    assert.same(
      { "server m/schema.mw:3 a failed reload x1", "server m/server.lua:2 a failed reload x1" },
      summary(server, "m")
    )
  end)

  it("lists an export's error under its own mod, shows it for the caller too, and clears by mod", function()
    local server = inline.serve_all {
      bank = { server = "mw.export { pay = function() error 'broke' end }" },
      shop = { depends = "bank", server = "\nmw.after(0.05, function() mw.import('bank').pay() end)" },
      zoo = { server = "mw.after(0.05, function() error 'loose' end)" },
    }
    server:expect_error ""
    server:advance(0.1)
    local listed = server:errors "bank"
    assert.same({ 1, "bank", { "shop/server.lua:2" } }, { #listed, listed[1].mod, listed[1].traceback })
    assert.same(listed, server:errors "shop")
    assert.equal("cleared 1 error", (server:ctl "errors --clear bank"))
    assert.same({ "server zoo/server.lua:1 mw.after x1" }, summary(server))
    assert.same({ cleared = 1 }, select(2, server:ctl "errors --clear"))
    assert.same({ {}, 2 }, { server:errors(), inline.count(server.log, "ran: errors --clear") })
  end)
end)

describe("a client", function()
  it("reports an error with its count, and the server names who did", function()
    local server = serve { client = "n = 0; mw.on('tick', function() n = n + 1; assert(n > 50, 'tick ' .. n) end)" }
    server:join "Ada"
    server:join "Bob"
    server:advance(5)
    assert.same({ 'client m/client.lua:1 on "tick" x100' }, summary(server))
    local listed = server:errors()[1]
    assert.same({ { "Ada", "Bob" }, mod_info(server).client_hash }, { listed.reported_by, listed.build })
    assert.same({ 0, 0 }, { inline.count(server.log, "tick"), mod_info(server).errors })
  end)

  it("reports what is waiting when it leaves", function()
    local server = serve { client = "mw.after(0, function() error 'a' end)\nmw.after(0.5, function() error 'b' end)" }
    local ada = server:join "Ada"
    server:advance(0.6)
    assert.equal(1, #server:errors())
    ada:leave()
    assert.equal(2, #server:errors())
  end)

  it("reports a failed main script, load or probe, even if it is then turned away", function()
    for script, expected in pairs {
      ["assert(mw.me.name ~= 'Ada')"] = "a failed start",
      ["mw.on('load', function() error 'no' end)"] = "a failed start",
      ["mw.probe('gpu', function() error 'no' end)"] = 'the probe "gpu"',
      ["mw.probe('map', function() return nil, 'no map' end)"] = 'the probe "map"',
    } do
      local admit = "mw.admit(function(player) return player.hello.build ~= nil end)"
      local server = serve { server = admit, client = "\n" .. script }
      server:join "Ada"
      server:advance(0.2)
      assert.same({ ("client m/client.lua:2 %s x1"):format(expected) }, summary(server))
    end
  end)

  it("says nothing of the player's own mods, or of their paths", function()
    local folder = inline.folder(finally)
    local manifest = 'return { version = "1.0.0", side = "client", depends = { m = "*" } }'
    inline.write(folder, {
      ["mine/mod.lua"] = manifest,
      ["mine/client.lua"] = 'local mw = require "moonwire"; mw.after(0, function() mw.import("m").fail() end)',
      ["worse/mod.lua"] = manifest,
      ["worse/client.lua"] = "error 'private'",
    })
    local server = serve {
      client = [[mw.export { fail = function() error "for mine" end }
        mw.after(0, function() error "cannot open /home/ada l/x.db: no; 'C:\\Users\\ada' (~/x: see /help, 1/2/3" end)]],
    }
    local ada = server:join("Ada", { mods = folder })
    server:advance(3)
    assert.same({ 1, 1 }, { inline.count(ada.log, "for mine"), inline.count(ada.log, "private") })
    assert.same({ "client m/client.lua:2 mw.after x1" }, summary(server))
    local hidden = "cannot open (a local path): no; '(a local path)' ((a local path): see /help, 1/2/3"
    assert.equal(hidden, server:errors()[1].message)
  end)

  it("hides the player's paths in its hello too", function()
    for _, script in ipairs { "%s", "mw.on('load', function() %s end)", "mw.probe('disk', function() %s end)" } do
      local server = serve { server = "", client = script:format "assert(mw.me.name ~= 'Ada', 'no /home/ada/x: gone')" }
      server:join "Ada"
      server:advance(0.2)
      assert.same({ 1, 0 }, { inline.count(server.log, "no (a local path): gone"), inline.count(server.log, "/home") })
    end
  end)

  it("keeps a probe's result within its limit when hiding makes it longer", function()
    local server = serve { server = "", client = "mw.probe('disk', function() return nil, ('~/x: '):rep(40) end)" }
    server:join "Ada"
    local result = server:eval("m", "mw.players()[1].hello.probes.disk")
    assert.equal(("(a local path): "):rep(40):sub(1, 197) .. "…", result)
  end)
end)

describe("a modified client", function()
  it("cannot forge or change the server's errors, reach its log, or fail a probation", function()
    local server = serve({ server = "", client = "" }, { jitter = 0, probation = 30 })
    local puppets = {}
    for index = 1, 3 do
      puppets[index] = puppet.join(server, { name = "Eve" .. index })
    end
    server:reload("m", inline.files { server = "mw.after(0, function() error 'real' end)" })
    local own, lines = server:errors()[1], #server.log
    for _, eve in ipairs(puppets) do
      report(server, eve, "m/server.lua:1: real", 1000)
    end
    assert.same(own, server:errors()[1])
    assert.same({ "client", 3000 }, { server:errors()[2].side, server:errors()[2].count })
    assert.same({ lines, 2, 1 }, { #server.log, mod_info(server).generation, mod_info(server).errors })
  end)

  it("cannot rewrite another's report, or report on a mod that the server lacks", function()
    local server = serve({ client = "mw.after(0, function() error 'no seat for Ada' end)" }, { jitter = 0 })
    server:join "Ada"
    local eve = puppet.join(server, { name = "Eve" })
    report(server, eve, "m/client.lua:1: no seat for fools")
    eve:send(0, puppet.control("errors", { { mod = "x", build = ("0"):rep(64), text = "x", count = 1 } }))
    server:advance(0.1)
    local listed = server:errors()
    assert.same({ 1, "no seat for Ada", { "Ada", "Eve" } }, { #listed, listed[1].message, listed[1].reported_by })
  end)

  it("has its text shown as text", function()
    local server = serve({ client = "" }, { jitter = 0 })
    local eve = puppet.join(server, { name = "Eve" })
    report(server, eve, "m/\27[2J:1: \xFF\r\n[server m]      forged\u{202E}\nfrom \a:1")
    local shown, data = server:ctl "errors"
    local said = "  as reported by Eve\n  > m/\\x1B[2J:1: \\xFF\\x0D\n  > [server m] forged\\u{202E}\n  > from \\x07:1"
    assert.equal(said, shown:match "\n(.*)")
    assert.is_nil(json.encode(data):find "[^ -~]")
  end)
end)
