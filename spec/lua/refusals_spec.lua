--- A refusal refuses, in whichever of Lua's ways it is written, and undoes all that the callback did.
local core = require "moonwire.core"
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"
local puppet = require "spec.support.puppet"

local eval = limits.eval

describe("a denial", function()
  local SCHEMA = "setting coins: int = 10\nrequest buy by anyone\nrequest enter by member\nhold push by anyone"

  for _, results in ipairs { "DENIAL", "nil, DENIAL", "false, DENIAL", "true, nil, DENIAL" } do
    describe("returned as " .. results, function()
      local refuse = ("function() mw.settings.coins = 0; return %s end"):format(
        results:gsub("DENIAL", 'mw.deny "poor"')
      )
      local server

      local function serve(script)
        server = inline.serve { schema = SCHEMA, server = script:format(refuse) }
        return server:join "Ada"
      end

      after_each(function() assert.equal(10, eval(server, "mw.settings.coins")) end)

      it("refuses a request, guarded, traced or neither, and a press", function()
        local ada = serve [[local refuse = %s
          mw.guard("member", function() return true end)
          for _, name in ipairs { "buy", "enter", "push" } do mw.handle(name, refuse) end]]
        for _, trace in ipairs { "off", "on" } do
          server:ctl("trace m " .. trace)
          assert.equal("poor", select(2, ada:ask "buy").reason)
          assert.equal("poor", select(2, ada:ask "enter").reason)
          assert.equal("poor", select(2, ada:hold("push", {}, true)).reason)
        end
      end)

      it("refuses in a guard", function()
        local ada = serve 'mw.guard("member", %s); mw.handle("enter", function() end)'
        assert.equal("poor", select(2, ada:ask "enter").reason)
      end)

      it("refuses a command, also after a wait", function()
        local ada = serve [[local refuse = %s
          mw.command("/now", refuse)
          mw.command("/later", function() mw.sleep(0); return refuse() end)]]
        assert.equal("poor", ada:say "/now")
        assert.equal("poor", ada:say "/later")
      end)

      it("turns a player away", function() assert.equal("refused", serve("mw.admit(%s)").closed.reason) end)

      it(
        "undoes a timer and a listener",
        function() serve 'local refuse = %s; mw.after(0, refuse); mw.on("join", refuse)' end
      )

      it("from a listener fires `listener_failed` in the mod that emitted the event", function()
        server = inline.serve_all {
          bell = { server = 'mw.on("listener_failed", function(...) print(">", ...) end)' },
          m = { schema = SCHEMA, server = ('mw.on("bell.rung", %s)'):format(refuse) },
          willing = { server = 'mw.on("bell.rung", function() return true end)' },
        }
        server:ctl 'eval bell mw.emit("rung", 3)'
        assert.same({ "m rung 3" }, inline.said(server))
      end)

      it("leaves a value of the fleet as it is", function()
        serve [[mw.task(function()
          mw.fleet.set("k", 1)
          print(">", select(2, mw.fleet.update("k", %s)).reason, mw.fleet.get("k").value)
        end)]]
        server:advance(0.5)
        assert.same({ "poor 1" }, inline.said(server))
      end)

      it("undoes an export or a dependency's guard, and still refuses in the caller", function()
        server = inline.serve_all {
          m = {
            schema = "setting coins: int = 10",
            server = ('local refuse = %s; mw.export { pay = refuse }; mw.guard("member", refuse)'):format(refuse),
          },
          shop = {
            depends = "m",
            schema = "request buy by anyone\nrequest enter by member",
            server = 'mw.handle("buy", function() return mw.import("m").pay() end); mw.handle("enter", print)',
          },
        }
        local ada = server:join "Ada"
        assert.equal("poor", select(2, ada:ask "buy").reason)
        assert.equal("poor", select(2, ada:ask "enter").reason)
      end)

      it("fails a reload from `load`", function()
        serve ""
        local files = inline.files { server = ('mw.on("load", %s)'):format(refuse) }
        assert.matches('returned the denial "poor"', inline.error_of(server.reload, server, "m", files))
      end)
    end)
  end

  it("that is nil and a message commits nothing, and says how to refuse", function()
    local server = inline.serve {
      schema = SCHEMA,
      server = [[local function refuse() mw.settings.coins = 0; return nil, "too poor" end
        mw.handle("buy", refuse)
        mw.command("/buy", refuse)
        mw.admit(function(player) if player.name == "Ben" then return refuse() end end)]],
    }
    server:expect_error "to refuse, return mw.deny"
    local ada = server:join "Ada"
    assert.equal("error", select(2, ada:ask "buy").reason)
    assert.equal("Something went wrong on the server.", ada:say "/buy")
    assert.matches("too poor", server:join("Ben").closed.text)
    assert.equal(10, eval(server, "mw.settings.coins"))
  end)

  it("from the fleet refuses when a command passes it on", function()
    local server = inline.serve {
      server = 'mw.command("/set", function() return mw.fleet.set("k", 1, 99) end)',
    }
    local ada = server:join "Ada"
    ada:say "/set"
    server:advance(0.5)
    assert.equal("red", ada.chat[#ada.chat].style)
  end)

  it("that is called as a statement is found by check, and no other is", function()
    local folder = inline.folder(finally)
    inline.write(folder .. "/m", {
      ["mod.lua"] = 'return { version = "1.0.0" }',
      ["server.lua"] = table.concat({
        'local api = require "moonwire"',
        "local deny = api.deny",
        "local function rules(poor) -- api.deny 'in a comment'",
        '  if poor then api.deny "poor" end',
        '  local text, kept = [[ api.deny "x" ]], deny("kept")',
        '  deny("again", text)',
        '  print(api.deny "shown", { deny "listed" })',
        '  return kept or deny "returned"',
        "end",
      }, "\r\n"),
    })
    local places = {}
    for index, problem in ipairs(core.node():call("check", folder).problems) do
      places[index] = ("%s %s:%d:%d"):format(problem.severity, problem.file, problem.line, problem.column)
    end
    assert.same({ "warning m/server.lua:4:16", "warning m/server.lua:6:3" }, places)
  end)
end)

describe("a transaction that is undone takes back", function()
  local SCHEMA = [[entity Seat version(2) { free: bool viewer }
    request ask by anyone
    event told]]

  --- Runs the code in a timer that then raises, and so is undone.
  local function undone(code) return ('mw.after(0.1, function() %s; error "undone" end)'):format(code) end

  local function play(side, script)
    local server = inline.serve { schema = SCHEMA, [side] = script }
    server:expect_error "undone"
    local ada = server:join "Ada"
    server:advance(1)
    return server, ada
  end

  -- Each of these raises if it is already registered.
  for side, calls in pairs {
    server = {
      'mw.handle("ask", print)',
      'mw.command("/c", print)',
      'mw.guard("g", print)',
      'mw.view(mw.entity "Seat", "free", print)',
      "mw.admit(print)",
      "mw.export { f = print }",
      'mw.migrate(mw.entity "Seat", 2, print)',
      'mw.fleet.subscribe("t", print)',
      "mw.fleet.on_arrive(print)",
      "mw.fleet.on_stay(print)",
    },
    client = {
      'mw.handle("told", print)',
      'mw.probe("p", print)',
      'mw.peer.on("p", print)',
      'mw.ui.panel("P", print)',
      'mw.ui.key("k", "key", print)',
    },
  } do
    for _, call in ipairs(calls) do
      it(call, function()
        local twice = "mw.after(0.5, function() print('>', (pcall(function() %s end)), (pcall(function() %s end))) end)"
        local server, ada = play(side, undone(call) .. twice:format(call, call))
        assert.same({ "true false" }, inline.said(side == "server" and server or ada))
      end)
    end
  end

  it("listeners that it added, and puts back those that it removed", function()
    local before = [[local Seat = mw.entity "Seat"
      local remove = mw.on("m.rung", function() print "> old" end)
      mw.after(0.5, function() mw.emit "rung"; Seat:spawn() end)]]
    local changes = [[remove(); mw.on("m.rung", function() print "> new" end)
      Seat:on("spawn", function() print "> new" end)]]
    local server = play("server", before .. undone(changes))
    assert.same({ "old" }, inline.said(server))
  end)

  it("a handler, and wording", function()
    local _, ada = play("server", undone 'mw.handle("ask", function() end); mw.wording { error = "Oops." }')
    assert.same({ reason = "error", text = "Something went wrong on the server." }, select(2, ada:ask "ask"))
  end)

  it("bindings, also one that it took from an entity which it despawned", function()
    local server = play(
      "server",
      'Seat = mw.entity "Seat"; a, b = Seat:spawn(), Seat:spawn(); mw.bind(a, 1); mw.bind(b, 2);'
        .. undone "a:despawn(); mw.bind(b, 1); mw.bind(Seat:spawn(), 2)"
    )
    assert.same({ true, true, 2 }, { eval(server, "mw.bound(Seat, 1) == a, mw.bound(Seat, 2) == b, mw.local_id(b)") })
  end)

  it("a listener, even when it was over its time budget", function()
    local server = inline.serve({
      server = [[mw.after(0.1, function() mw.on("tick", function() print "> tick" end); while true do end end)]],
    }, { budget = 5 })
    server:expect_error "time budget"
    server:advance(0.5)
    assert.same({}, inline.said(server))
  end)
end)

describe("a number that is not finite", function()
  local SCHEMA = [[record Price { amount: float }
    request a by anyone { n: float }
    request b by anyone { n: vec2 }
    request c by anyone { n: list(float, 2) }
    request d by anyone { n: Price? }]]
  local SERVER = [[for name in ("abcd"):gmatch "." do mw.handle(name, function() print(">", name) end) end
    mw.command("/pay <n:float>", function() print "> paid" end)]]

  it("is refused by the server, wherever it is in a message", function()
    local server = inline.serve({ schema = SCHEMA, server = SERVER }, { loss = 0 })
    local eve = puppet.join(server, { name = "Eve" })
    for _, number in ipairs { 0 / 0, math.huge, -math.huge, 1.5 } do
      local bytes = ("<d"):pack(number)
      for id, fields in ipairs { bytes, ("<d"):pack(0) .. bytes, "\1" .. bytes, "\1" .. bytes } do
        eve:send(0, puppet.request(id, fields))
      end
    end
    server:advance(0.5)
    assert.same({ 12, { "a", "b", "c", "d" } }, { eve:heard "invalid", inline.said(server) })
  end)

  it("raises in the client that tries to send it, and is no argument of a command", function()
    local server = inline.serve { schema = SCHEMA, server = SERVER }
    local ada = server:join "Ada"
    assert.matches(
      "m.b.n.y: a client cannot send NaN",
      inline.error_of(ada.ask, ada, "b", { n = { x = 0, y = 0 / 0 } })
    )
    for _, word in ipairs { "nan", "-nan", "inf", "1e999", "-1e999", "0x1p9999" } do
      assert.matches("n must be a number", ada:say("/pay " .. word))
    end
    assert.same({}, inline.said(server))
  end)
end)

describe("a command that returns false", function()
  it("is undone, and its author is told how to refuse", function()
    local server = inline.serve {
      schema = "entity Coin {}",
      server = 'mw.command("/take", function() mw.entity("Coin"):spawn(); return false end)',
    }
    server:expect_error "to refuse, return mw.deny"
    server:join("Ada"):say "/take"
    assert.same({ 0, 1 }, { #server:entities "Coin", inline.count(server.log, "to refuse") })
  end)
end)
