local inline = require "spec.support.inline"

local function reason(client, name, fields)
  return (select(2, client:ask(name, fields)) or { reason = "granted" }).reason
end

describe("a request", function()
  local server, ada, ben, seat

  before_each(function()
    server = inline.serve({
      schema = [[
        entity Seat { driver: player?, n: int }
        entity Other {}
        request echo   by anyone { n: int } -> { n: int(0..9) }
        request slow   by driver(seat) rate(2/s) { seat: Seat }
        request maybe  by anyone { seat: Seat? } -> { found: bool }
        request admin  by role(admin)
        request boss   by host
        request mine   by owner(seat) { seat: Seat }
        request truthy by truthy
        request lost   by nobody
        request work   by anyone { how: enum(fine, deny, raise) }
        request wait   by anyone
        event   done   { n: int }]],
      server = [[local Seat = mw.entity "Seat"
        local seat = Seat:spawn({}, "front")
        mw.wording { forbidden = "Not yours." }
        mw.guard("driver", function(player, seat) return seat.driver == player end)
        mw.guard("truthy", function() return 1 end)
        mw.handle("echo", function(_, msg) return msg end)
        mw.handle("maybe", function(_, msg) return { found = msg.seat ~= nil } end)
        mw.handle("wait", function() mw.sleep(1) end)
        for name in ("slow admin boss mine truthy lost"):gmatch "%S+" do mw.handle(name, function() end) end
        mw.handle("work", function(player, msg)
          seat.n = seat.n + 1
          Seat:spawn {}
          mw.broadcast("done", { n = seat.n })
          player:tell "told"
          mw.after(0, function() print "> timer" end)
          mw.schedule("later", 1, 0)
          if msg.how == "raise" then error "boom" end
          if msg.how == "deny" then return mw.deny("no", "Not now.") end
        end)
        mw.on("later", function() print "> schedule" end)]],
      client = 'mw.handle("done", function(msg) print(">", msg.n, mw.entity("Seat"):get("front").n) end)',
    }, { latency = 0.03 })
    ada, ben = server:join("Ada", { host = true }), server:join "Ben"
    seat = server:entity("Seat", "front")
  end)

  it("is answered with its reply, or true", function()
    assert.same({ n = 3 }, (ada:ask("echo", { n = 3 })))
    assert.is_true((ada:ask("work", {})))
  end)

  it("raises at the sender when it does not fit", function()
    assert.equal("m.echo.m: no such field; there are: n", inline.error_of(ada.ask, ada, "echo", { m = 1 }))
    assert.equal("m.slow.seat: expected an entity, got nil", inline.error_of(ada.ask, ada, "slow", {}))
  end)

  it("is answered in order, once each", function()
    for n = 1, 9 do
      ada:post("echo", { n = n })
    end
    server:advance(1)
    assert.equal(9, #ada.answers)
    for n, answer in ipairs(ada.answers) do
      assert.equal(n, answer.reply.n)
    end
  end)

  it("commits its writes, sends and timers, with the state before the event", function()
    ada:ask("work", { how = "fine" })
    server:advance(0.2)
    assert.same({ { "schedule", "timer" }, { "1 1" }, 1 }, { inline.said(server), inline.said(ben), #ada.chat })
  end)

  for how, expected in pairs {
    deny = { reason = "no", text = "Not now." },
    raise = { reason = "error", text = "Something went wrong on the server." },
  } do
    it("is undone whole when its handler does " .. how, function()
      server:expect_error "m/server.lua:17: boom"
      assert.same(expected, select(2, ada:ask("work", { how = how })))
      server:advance(0.2)
      assert.same(
        { 0, 1, {}, {}, {} },
        { seat.n, #server:entities "Seat", inline.said(server), inline.said(ben), ada.chat }
      )
    end)
  end

  it("is an error if its reply does not fit, or its handler waits, or its guard is missing", function()
    server:expect_error "m/server.lua:6: bad reply: m.echo.n: 10 is outside 0..9"
    server:expect_error "m/server.lua:8: mw.sleep waits, so it only works in a task"
    server:expect_error 'no mw.guard "nobody"'
    assert.same(
      { "error", "error", "error" },
      { reason(ada, "echo", { n = 10 }), reason(ada, "wait"), reason(ada, "lost") }
    )
  end)

  it("is checked for rate, then references, then its guard", function()
    local held = ada:entity("Seat", "front")
    assert.same({ reason = "forbidden", text = "Not yours." }, select(2, ada:ask("slow", { seat = held })))
    seat:despawn()
    assert.equal("invalid", reason(ada, "slow", { seat = held }))
    assert.equal("rate", reason(ada, "slow", { seat = held }))
    assert.equal("invalid", reason(ben, "slow", { seat = held }))
    server:advance(0.5)
    assert.equal("invalid", reason(ada, "slow", { seat = held }))
    assert.same({ found = false }, (ada:ask("maybe", { seat = held })))
  end)

  it("has a default rate of 100 a second", function()
    for _ = 1, 101 do
      ada:post("echo", { n = 1 })
    end
    server:advance(1)
    assert.same({ n = 1 }, ada.answers[100].reply)
    assert.equal("rate", ada.answers[101].denial.reason)
  end)

  it("passes a guard only on true", function()
    assert.equal("forbidden", reason(ada, "truthy"))
    seat.driver = server:player "Ben"
    assert.same(
      { "forbidden", "granted" },
      { reason(ada, "slow", { seat = seat }), reason(ben, "slow", { seat = seat }) }
    )
  end)

  it("knows the host, roles and owners", function()
    assert.same(
      { "granted", "forbidden", "forbidden" },
      { reason(ada, "boss"), reason(ada, "admin"), reason(ben, "boss") }
    )
    server:ctl "grant Ben admin"
    assert.same({ "granted", "granted" }, { reason(ben, "boss"), reason(ben, "admin") })
    server:ctl "revoke Ben admin"
    assert.equal("forbidden", reason(ben, "admin"))

    ada:ask("work", {})
    local child = server:entities("Seat")[2]
    seat.owner, child.parent = server:player "Ben", seat
    assert.same(
      { "forbidden", "granted" },
      { reason(ada, "mine", { seat = child }), reason(ben, "mine", { seat = child }) }
    )
  end)

  it("is counted at each refusal, and logged once for each player and reason", function()
    for _ = 1, 3 do
      ben:ask "admin"
    end
    ada:ask "admin"
    assert.equal(1, inline.count(server.log, "refused m.admin for Ben: forbidden"))
    assert.same({ forbidden = 4 }, select(2, server:ctl "status").refusals)
  end)

  it("is answered offline when the connection is lost, and after", function()
    local number = ada:post("echo", { n = 1 })
    server.world:remove(server)
    server.node:close()
    ada.world:advance(0.5)
    assert.same(
      { "timeout", "offline", "offline" },
      { ada.closed.reason, ada.answers[number].denial.reason, reason(ada, "boss") }
    )
  end)
end)

describe("a client script", function()
  local SCHEMA = "request go by anyone { ok: bool } -> { n: int }\nevent hi { n: int }"
  local SERVER = [[
    mw.handle("go", function(_, msg) return msg.ok and { n = 7 } or mw.deny "busy" end)
    mw.on("join", function(player) mw.send(player, "hi", { n = 1 }) end)
    mw.on("ready", function(player) mw.send({ player }, "hi", { n = 2 }) end)]]

  it("asks from a task, and hears of a post's denial in its own words", function()
    local ada = inline
      .serve({
        schema = SCHEMA,
        server = SERVER,
        client = [[mw.wording { busy = "Busy!" }
        mw.on("denied", function(name, denial) print(">", name, denial.reason, denial.text) end)
        mw.post("go", { ok = false })
        mw.task(function() print(">", mw.ask("go", { ok = true }).n, select(2, mw.ask("go", {})).text) end)
        mw.on("ready", function() print(">", (select(2, pcall(mw.ask, "go")):match "^[^:]*")) end)]],
      })
      :join "Ada"
    ada.world:advance(0.2)
    assert.same({ "mw.ask waits, so it only works in a task", "go busy Busy!", "7 Busy!" }, inline.said(ada))
  end)

  it("words a refused input for its host as it does for its mod", function()
    local server = inline.serve {
      schema = "input steer by anyone {}",
      server = 'mw.handle("steer", function() return mw.deny "busy" end)',
      client = 'mw.wording { busy = "Busy!" }',
    }
    local ada, texts = server:join "Ada", {}
    function ada.take(_, notice) texts[#texts + 1] = notice.type == "denied" and notice.denial.text or nil end
    ada:post "steer"
    server:advance(0.2)
    assert.same({ "Busy!" }, texts)
  end)

  it("gets the state, then ready, then what was held, then live events", function()
    local server = inline.serve({
      schema = SCHEMA .. "\nsetting s: int = 5",
      server = SERVER .. " mw.settings.s = 6",
      client = [[print(">", "main", mw.settings.s)
        mw.on("load", function() print(">", "load", mw.settings.s) end)
        mw.on("ready", function() print "> ready" end)
        mw.handle("hi", function(msg) print(">", "hi", msg.n) end)]],
    }, { latency = 0.1 })
    assert.same({ "main 5", "load 6", "ready", "hi 1", "hi 2" }, inline.said(server:join "Ada"))
  end)
end)

describe("a client that stops reading", function()
  it("has its changes merged, and is dropped as slow once too many events wait", function()
    local server = inline.serve {
      schema = "entity Box { data: bytes(60000) }\nevent big { data: bytes(60000) }\nsetting flood: bool",
      client = 'mw.handle("big", function() end)',
      server = [[local box, n = mw.entity("Box"):spawn({}, "a"), 0
        mw.on("tick", function()
          n = n + 1
          box.data = ("%6d"):format(n):rep(10000)
          if mw.settings.flood and n % 10 == 0 then mw.broadcast("big", { data = box.data }) end
        end)]],
    }
    local ada, ben = server:join "Ada", server:join "Ben"
    ada.paused = true
    server:advance(4)
    ada.paused = false
    server:advance(0.2)
    assert.equal(ben:entity("Box", "a").data, ada:entity("Box", "a").data)
    assert.is_true(ada.node:call("traffic").bytes_in < ben.node:call("traffic").bytes_in / 4)

    ada.paused = true
    server:ctl "set m.flood on"
    server:advance(25)
    ada.paused = false
    server:advance(0.1)
    assert.same({ "slow" }, { ada.closed.reason, ben.closed })
  end)
end)
