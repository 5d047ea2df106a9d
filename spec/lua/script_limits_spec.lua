--- The limits that a mod's scripts meet.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local KIB, MIB, edge, eval, serve = limits.KIB, limits.MIB, limits.edge, limits.eval, limits.serve

local SCHEMA = [[entity Thing { any: value, data: bytes(60000) server }
  event big { data: bytes(60000) }
  event lossy unreliable { data: bytes(2000) }
  request ping by anyone]]

--- Tests a limit with `edge`, by running code on a fresh server. `%d` in the code stands for the number that is tried.
local function on_server(most, says, code, options)
  edge(most, says, function(n)
    local server = serve({ schema = SCHEMA, server = 'Thing = mw.entity "Thing"' }, options)
    eval(server, code, n)
  end)
end

local function on_client(most, says, code)
  edge(most, says, function(n)
    local client = ("mw.command('/run', {}, function() %s end)"):format(code:format(n))
    serve({ schema = SCHEMA, server = "mw.handle('ping', function() end)", client = client }):join("Ada"):say "/run"
  end)
end

--- How often the code runs before it raises, and what it raises.
local function count_runs(server, code)
  return eval(
    server,
    "for n = 0, 1e7 do local ok, why = pcall(function() %s end); if not ok then return n, why end end",
    code
  )
end

describe("the limit on", function()
  it(
    "One field, message or reply, encoded",
    function() on_server(64 * KIB, "too large", "Thing:spawn { any = ('x'):rep(%d - 4) }") end
  )

  it(
    "One input or unreliable event, encoded",
    function() on_server(1000, "too large", "mw.broadcast('lossy', { data = ('x'):rep(%d - 2) })") end
  )

  it("A plain value", function()
    on_server(32, "deeper than 32", "local t = 1; for _ = 1, %d do t = { t } end; mw.store.set('k', t)")
    on_server(64 * MIB, "too large", "mw.emit('e', ('x'):rep(%d - 5))")
  end)

  it("A store's key; its value", function()
    on_server(256, "at most 256 bytes", "mw.store.set(('k'):rep(%d), 1)")
    on_server(MIB, "too large", "mw.store.set('k', ('x'):rep(%d - 4))")
  end)

  it("A mod's store", function()
    local server, fill =
      serve { server = "keys = {}" }, "keys[#keys + 1] = 1; mw.store.set(#keys, ('x'):rep((1 << 20) - 200))"
    local counts = {}
    local why
    repeat
      counts[#counts + 1], why = count_runs(server, fill)
      server:advance(1)
    until #counts == 14
    assert.matches("holds at most 64 MiB", why)
    assert.same({ 16, 4, 4 }, { table.unpack(counts, 1, 3) })
    assert.equal(64, eval(server, "local n = 0; for _ in mw.store.each() do n = n + 1 end; return n"))
  end)

  it("A key or topic of `mw.fleet`; a value; a mod's topics", function()
    on_server(256, "at most 256 bytes", "mw.fleet.publish(('t'):rep(%d))")
    on_server(64 * KIB, "too large", "mw.fleet.publish('t', ('x'):rep(%d - 4))")
    on_server(256, "at most 256 topics", "for n = 1, %d do mw.fleet.subscribe(tostring(n), print) end")
  end)

  it("A mod's calls of `mw.fleet`; its tasks that wait for one", function()
    local server = serve {}
    local at_once, why = count_runs(server, "mw.fleet.publish 't'")
    server:advance(1)
    assert.same({ 1000, 200 }, { at_once, (count_runs(server, "mw.fleet.publish 't'")) })
    assert.matches("at most 200 calls", why)
    server:advance(5)
    server:expect_error "at most 1000 tasks"
    for _, count in ipairs { 1000, 1 } do
      eval(server, "for _ = 1, %d do mw.task(function() mw.fleet.get 'k' end) end", count)
    end
    server:advance(0)
    assert.equal(1, inline.count(server.log, "at most 1000 tasks"))
  end)

  it("A hello's data", function()
    edge(
      4 * KIB,
      "at most 4096 bytes",
      function(n) assert(serve({ client = ("mw.hello(('x'):rep(%d))"):format(n - 3) }):join("Ada").ready) end
    )
  end)

  it("A message between clients", function()
    on_client(8 * KIB, "the limit is 8192", "mw.peer.send('a', ('x'):rep(%d - 3))")
    on_client(64, "at most 64 bytes", "mw.peer.send(('a'):rep(%d), 1)")
    on_client(256, "at most 256 named", "local to = {}; for n = 1, %d do to[n] = mw.me end; mw.peer.send('a', 1, to)")
    on_client(40, "20", "for _ = 1, %d do mw.peer.send('a', 1) end")
  end)

  it("A list from `top` or `bottom`", function() on_server(10000, "from 0 to 10000", "Thing:top('data', %d)") end)

  it("An entity's key; levels of `parent`", function()
    on_server(128, "at most 128 bytes", "Thing:spawn({}, ('k'):rep(%d))")
    on_server(16, "more than 16 levels", "local last; for _ = 1, %d do last = Thing:spawn { parent = last } end")
  end)

  it("A denial's reason", function() on_server(32, "1 to 32 bytes", "local _ = mw.deny(('r'):rep(%d))") end)

  it("A denial's text, a tell, a toast, a row's text", function()
    for size, expected in pairs { [2000] = ("x"):rep(2000), [2001] = ("x"):rep(1997) .. "…" } do
      local long = ("local long = ('x'):rep(%d); "):format(size)
      local server = serve {
        schema = SCHEMA,
        server = long
          .. "mw.on('ready', function(p) p:tell(long) end); "
          .. "mw.handle('ping', function() return mw.deny('no', long) end)",
        client = long .. "mw.ui.toast(long); mw.ui.panel('P', function() return mw.ui.list { { text = long } } end)",
      }
      local ada = server:join "Ada"
      local texts = { select(2, ada:ask "ping").text, ada.chat[1].text, ada.toasts[1].text, ada:panel("P")[1].text }
      assert.same({ expected, expected, expected, expected }, texts)
    end
  end)

  it("Rows of a list; items or lines of a map", function()
    local fill = "local at = { x = 0, y = 0 }; "
      .. "local function all(one) local t = {}; for n = 1, %d do t[n] = one end; return t end; "
    on_client(2000, "at most 2000 rows", fill .. "mw.ui.list(all { text = '' })")
    on_client(2000, "at most 2000 items", fill .. "mw.ui.map { width = 1, height = 1, items = all(at) }")
    on_client(2000, "as many lines", fill .. "mw.ui.map { width = 1, height = 1, lines = all { from = at, to = at } }")
  end)

  it("A callback's CPU time; a mod's Lua memory", function()
    local function serve_with_defaults(budget_ms) -- the harness has wider budgets of its own
      local node, overlays = require("moonwire.core").node(), { m = { ["mod.lua"] = 'return { version = "1.0.0" }' } }
      node:call("serve", { dir = "mods", mods = { "m" }, overlays = overlays, budget_ms = budget_ms })
      return { node = node }
    end
    local server = serve_with_defaults()
    eval(server, "for _ = 1, 1000 do end")
    assert.matches("budget of 20 ms", inline.error_of(eval, server, "while true do end"))

    server = serve_with_defaults(60000)
    local add = "table.insert(mw.keep 'held', ('x'):rep(1 << 18))"
    for _ = 1, 256 do
      pcall(eval, server, add)
    end
    assert.matches("ran out of the memory", inline.error_of(eval, server, add))
    assert.near(63.25, limits.ctl(server, "mods").mods[1].memory_bytes / MIB, 0.75)
  end)

  it("A chunk for `load`", function() on_server(256 * KIB, "at most 256 KiB", "local _ = load((' '):rep(%d))") end)

  it("A mod's entities", function()
    local server = serve { schema = SCHEMA, server = "Thing, data = mw.entity 'Thing', ('x'):rep(60000)" }
    local count, why = count_runs(server, "Thing:spawn { data = data }")
    assert.matches("at most 256 MiB", why)
    assert.near(255, count * 60000 / MIB, 1.1) -- each has some bytes besides
  end)

  it("A mod's timers and sleeps; listeners of one event", function()
    edge(100000, "at most 100000 timers", function(n)
      local server = serve {}
      eval(server, "for _ = 2, %d do mw.after(9, print) end", n)
      eval(server, "local _ = mw.after(9, print)")
    end)
    on_server(1000, "at most 1000 listeners", "for _ = 1, %d do mw.on('join', print) end")
  end)

  it("A mod's timers and sleeps; listeners of one event #long", function()
    local server = serve({ server = "function nap() mw.sleep(9); woken = (woken or 0) + 1 end" }, { memory = 64 })
    for _ = 1, 100 do
      eval(server, "for _ = 1, 1000 do mw.task(nap) end")
    end
    server:advance(10)
    assert.equal(100000, eval(server, "woken"))
  end)

  it("A mod's schedules #long", function()
    local server = serve({ server = "mw.on('s', function() fired = (fired or 0) + 1 end)" }, { memory = 64 })
    eval(server, "for n = 1, 99999 do mw.schedule('s', n, 9, { n = n }) end")
    edge(100000, "at most 100000 schedules", function(n) eval(server, "mw.schedule('s', %d, 9)", n) end)
    eval(server, "mw.schedule('s', 1, 8)")
    server:reload "m"
    server:advance(10)
    assert.equal(100000, eval(server, "fired"))
    edge(64, "of 64 MiB in all", function(count)
      for n = 1, count do
        eval(server, "mw.schedule('s', %d, 9, ('x'):rep((1 << 20) - 100))", n)
      end
    end)
  end)

  it("Sends, timers and events of one transaction #long", function()
    local server = serve { server = "function nothing() end" }
    assert.same({ 1000000, "too many sends, timers and events at once" }, { count_runs(server, "mw.task(nothing)") })
  end)

  it("A mod's events and tells, to all and to any one player", function()
    local server, send = serve { schema = SCHEMA }, "mw.broadcast('big', { data = ('x'):rep(16300) })"
    local at_once, why = count_runs(server, send)
    server:advance(1)
    assert.same({ 64, 16 }, { at_once, (count_runs(server, send)) })
    assert.matches("at most 256 KiB a second", why)
  end)

  it("A mod's log lines, toasts and chat lines", function()
    local server = serve {}
    local at_once, why = count_runs(server, "print()")
    server:advance(1)
    assert.same({ 5000, 1000 }, { at_once, (count_runs(server, "print()")) })
    assert.matches("at most 1000 lines a second", why)
  end)

  it("Log lines between two updates", function()
    for count, dropped in pairs { [10000] = 0, [10001] = 1 } do
      local server = inline.serve_all({ a = {}, b = {}, c = {} }, { budget = 60000 })
      for mod, lines in pairs { a = 4000, b = 4000, c = count - 8003 } do -- each command is logged too
        limits.ctl(server, "eval", mod, ("for _ = 1, %d do print '>' end"):format(lines))
      end
      server:advance(0.1)
      assert.equal(dropped, inline.count(server.log, "1 lines came too fast"))
    end
    local server = serve { server = "print(('x'):rep(8000)); print(('y'):rep(8001))" }
    assert.same(
      { 1, 1 },
      { inline.count(server.log, ("x"):rep(8000)), inline.count(server.log, "y" .. ("y"):rep(7996) .. "…") }
    )
  end)

  it("Calls between mods", function()
    local mods = { m0 = { server = "mw.export { down = function() end }" } }
    for level = 1, 63 do
      local code = "function down(n) return n > 0 and mw.import('m%d').down(n - 1) end; mw.export { down = down }"
      mods["m" .. level] = { depends = "m" .. level - 1, server = code:format(level - 1) }
    end
    local server = inline.serve_all(mods)
    edge(62, "nest too deeply", function(n) limits.ctl(server, "eval", "m63", "down(" .. n .. ")") end)
  end)

  it("Listeners that set each other off", function()
    for depth, faults in pairs { [64] = 0, [65] = 1 } do
      local server = serve {
        server = ("mw.on('m.e', function(n) last = n; if n < %d then mw.emit('e', n + 1) end end)"):format(depth),
      }
      server:expect_error "setting each other off"
      eval(server, "mw.emit('e', 1)")
      server:advance(0)
      assert.same({ 64, faults }, { eval(server, "last"), inline.count(server.log, "setting each other off") })
    end
    local server = serve {
      server = [[calls = 0
        function loop()
          calls = calls + 1
          for _ = 1, ({ 1, 100001 })[calls] or 0 do mw.task(loop) end
        end]],
    }
    eval(server, "mw.task(loop)")
    assert.equal(2 + 100000, eval(server, "calls"))
  end)

  it("Proposals made inside vetoes; a mod's vetoes of one proposal", function()
    local server = serve {
      server = 'mw.veto("m.deep", function(n) if n > 1 then return mw.propose("deep", n - 1) end end)',
    }
    server:expect_error "m/server.lua:1: proposals nest at most 8 deep"
    assert.is_true(eval(server, "mw.propose('deep', 8) == nil"))
    assert.equal("error", eval(server, "mw.propose('deep', 9).reason"))
    edge(
      1000,
      "at most 1000 listeners",
      function(n) eval(server, "for _ = 1, %d do mw.veto('m.n%d', type) end", n, n) end
    )
  end)

  it("Vetoes that overrun within one callback", function()
    local vetoes = limits.times(4, 'mw.veto("m.p#", function() while true do end end)\n')
    edge(3, "time budget", function(n)
      local server = serve({ server = vetoes }, { budget = 50 })
      eval(server, "for n = 1, %d do assert(mw.propose('p' .. n)) end", n)
    end)
  end)

  it(
    "A client's unanswered requests",
    function() on_client(4096, "too many requests are waiting", "for _ = 1, %d do mw.post 'ping' end") end
  )
end)
