local describe_report = require "moonwire.program.rehearsal.describe"
local inline = require "spec.support.inline"
local shop = require "spec.support.shop"
local test = require "moonwire.test"

--- Each player buys three things, and sells the second.
local function trade(server, ...)
  local players = {}
  for index, name in ipairs { ... } do
    players[index] = server:join(name)
    for number = 1, 3 do
      players[index]:ask("buy", { name = ("cup %d of %s"):format(number, name) })
    end
    assert(players[index]:ask("sell", { item = players[index]:first("Item", { name = "cup 2 of " .. name }) }))
  end
  return table.unpack(players)
end

local function changes_of(report)
  local lines = {}
  for index, change in ipairs(report.changes) do
    lines[index] = ("%s %d/%d %s>%s"):format(
      change.name,
      change.count,
      change.of,
      change.was or "",
      change.reason or ""
    )
  end
  return lines
end

describe("a rehearsal", function()
  it("finds nothing in a change that changes no rule, and names what nobody tried", function()
    local server = shop.serve()
    trade(server, "Ada", "Ben")
    local report = shop.rehearse(server, shop.parts { rest = "-- a comment" })
    assert.same({ {}, {}, {}, { "/gold" } }, { report.errors, report.changes, report.unplayed, report.untried })
    assert.same({ 8, 2, 0 }, { report.events, report.players, report.set_aside })
    assert.same({ nil }, { select(2, describe_report(report)) })
  end)

  it("counts the answers that change, and leaves the live game alone", function()
    local server = shop.serve()
    local ada = trade(server, "Ada", "Ben")
    ada:say "/gold"
    local chat = #ada.chat
    local report = shop.rehearse(
      server,
      shop.parts { buy = 'if purse.gold < 15 then player:tell "no" return mw.deny "cooldown" end' }
    )
    assert.same({ "/gold 1/1 >", "m.buy 2/6 >cooldown" }, changes_of(report))
    assert.matches("m.buy: 2 of 6 are now denied as cooldown", (describe_report(report)))
    assert.matches("such as you have 14 where it was you have 11", (describe_report(report)))
    server:advance(1)
    assert.same({ 11, 4, chat }, { server:entity("Purse", 1).gold, server:count "Item", #ada.chat })
  end)

  it("reports a new error with its line, but not one that the running code has too", function()
    local old = { buy = 'if msg.name:find "3" then error "an old fault" end' }
    local server = shop.serve(old)
    server:expect_error "an old fault"
    trade(server, "Ada", "Ben")
    local parts = shop.parts { buy = old.buy, sell = 'if player.name == "Ben" then print(seen.x.y) end' }
    parts.server = "\n\n" .. parts.server
    local errors = shop.rehearse(server, parts).errors
    assert.same(
      { 1, "m/server.lua", 15, 1, false },
      { #errors, errors[1].file, errors[1].line, errors[1].count, errors[1].is_overrun }
    )
    errors = shop.rehearse(server, shop.parts { buy = 'if msg.name:find "[23]" then error "an old fault" end' }).errors
    assert.matches("an old fault", errors[1].problem) -- it now comes where it did not
  end)

  it("finds errors in listeners, timers, views and holds, and a new overrun", function()
    local schema = "entity Sign { text: string(8) viewer }\nhold grip by anyone {}"
    local function rules(fault)
      local code = [[mw.entity("Sign"):spawn {} mw.view(mw.entity "Sign", "text", function() FAULT return "" end)
        mw.handle("grip", function(_, _, down) if not down then FAULT end end)
        mw.on("leave", function() FAULT end)
        mw.every(0.2, function() FAULT end)]]
      return { schema = schema, rest = code:gsub("FAULT", fault) }
    end
    local server = shop.serve(rules "", { budget = 200 })
    local ada = trade(server, "Ada")
    ada:hold("grip", {}, true)
    ada:hold("grip", {}, false)
    ada:leave()
    local added, labels = rules 'error "new"', {}
    added.sell = "while true do end"
    for index, found in ipairs(shop.rehearse(server, shop.parts(added)).errors) do
      labels[index] = found.label .. (found.is_overrun and " overruns" or "")
    end
    table.sort(labels)
    local expected =
      { "mw.every", 'on "leave"', 'the handler of "grip"', 'the handler of "sell" overruns', "the view of text" }
    assert.same(expected, labels)
  end)

  it(
    "starts from the stores, schedules, roles and kept tables as they were, however they have changed since",
    function()
      local rest = [[mw.command("/count", { by = "host" }, function(player)
          return mw.store.get(player.account) .. " " .. seen[player]
        end)
      mw.on("bell", function() seen.bells = (seen.bells or 0) + 1 end)
      mw.command("/bells", {}, function() return "rung " .. (seen.bells or 0) end)]]
      local server = inline.serve(shop.parts { rest = rest })
      local ada = trade(server, "Ada")
      server:ctl "grant Ada admin"
      server:eval("m", 'mw.schedule("bell", 1, 2)')
      shop.record(server)
      server:advance(3)
      assert.same({ "3 3", "rung 1" }, { ada:say "/count", ada:say "/bells" })
      ada:ask("buy", { name = "more" })
      server:ctl "revoke Ada admin"
      local changes = shop.rehearse(server, shop.parts { rest = rest:gsub("return ", 'return "!" .. ') }).changes
      assert.same(
        { { old = "rung 1", new = "!rung 1" }, { old = "3 3", new = "!3 3" } },
        { changes[1].example, changes[2].example }
      )
    end
  )

  it("follows entities whose ids have shifted, and messages whose fields have changed", function()
    local server = shop.serve()
    trade(server, "Ada", "Ben")
    local parts = shop.parts { schema = "entity Receipt {}", buy = 'mw.entity("Receipt"):spawn {}' }
    parts.schema = parts.schema:gsub("{ item: Item }", "{ note: string(9), item: Item }")
    local report = shop.rehearse(server, parts)
    assert.same({ {}, {} }, { report.errors, changes_of(report) })
  end)

  it("sets aside what differs between runs of the old code, and throws the same dice in both", function()
    local varies = 'if msg.name:find "1" then return mw.deny("odd", tostring {}) end '
      .. 'if math.random(2) == 1 then return mw.deny "luck" end '
    local server = shop.serve { buy = varies }
    local ada = server:join "Ada"
    for number = 1, 20 do
      ada:ask("buy", { name = tostring(number % 4) })
    end
    local report = shop.rehearse(server, shop.parts { buy = varies .. "math.random()" })
    assert.same({ {}, 5 }, { changes_of(report), report.set_aside })
  end)

  it("is no pass if nothing of the changed mod was recorded", function()
    local server = shop.serve()
    assert.matches("nobody has played lately", inline.error_of(shop.rehearse, server, shop.parts { rest = "--" }))
    server:join "Ada"
    local report = shop.rehearse(server, shop.parts { rest = "--" })
    local note, objection = describe_report(report)
    assert.matches("nothing that players did with m was recorded", objection)
    assert.not_matches("no new error", note)
  end)

  it("spans reloads, and starts afresh after a restore", function()
    local server = shop.serve()
    server:ctl "save first"
    trade(server, "Ada")
    server:reload("m", inline.files(shop.parts { schema = "entity Later {}" }))
    trade(server, "Ben")
    local report = shop.rehearse(server, shop.parts { sell = 'error "new"' })
    assert.same({ 8, 2, {} }, { report.events, report.errors[1].count, report.remarks })
    server:ctl "restore first"
    server:advance(1)
    assert.equal(0, shop.rehearse(server, shop.parts { sell = 'error "new"' }).events)
  end)

  it("copies a world that takes several ticks, with what changes meanwhile", function()
    local rest = [[mw.command("/sum", {}, function()
      local sum = 0
      for purse in Purse:each() do sum = sum + purse.gold end
      return sum .. " in " .. Purse:count()
    end)]]
    local server = inline.serve(shop.parts { rest = rest })
    server:eval("m", 'for key = 100, 15000 do mw.entity("Purse"):spawn({}, key) end')
    local ada = server:join "Ada"
    shop.record(server)
    local keys = 0
    server:each_step(function()
      keys = keys + 1
      if keys < 12 then
        server:run(
          "m",
          'local Purse = mw.entity "Purse" Purse:get(...).gold = 1 Purse:get(... + 20):despawn()',
          200 + keys
        )
      end
    end)
    server:advance(1)
    local said = ada:say "/sum"
    assert.equal(
      said,
      shop.rehearse(server, shop.parts { rest = rest:gsub('" in "', '" of "') }).changes[1].example.old
    )
  end)

  it("holds no password, secret or voice, and makes no web request", function()
    local buy = 'mw.store.set("copy", mw.settings.token) seen.copy = mw.settings.token msg.name = mw.settings.token '
    local server = shop.serve({ buy = buy }, { fetch = { m = { "example.com" } } })
    server:ctl "password opensesame"
    local ada = server:join("Ada", { password = "opensesame" })
    server:ctl "set m.token hunter2hunter2"
    server:eval("m", 'mw.keep("seen").typed = "hunter2hunter2"')
    server:ctl "password secondsesame"
    ada:ask("buy", { name = "cup" })
    server:reload "m"
    ada:ask("buy", { name = "cup" })
    server:advance(1)
    local before = shop.recording(server).bytes
    ada:speak(2)
    assert.equal(before, shop.recording(server).bytes)
    local bytes = shop.export(server)
    assert.same({ true }, { bytes:find(("x"):rep(14)) ~= nil, bytes:find "hunter2", (bytes:find "sesame") })
    local fetches = 'mw.task(function() error(select(2, mw.fetch { url = "https://example.com/" }).reason) end)'
    assert.matches(": unreachable", shop.rehearse(server, shop.parts { buy = buy .. fetches }).errors[1].problem)
  end)

  describe("of typed commands", function()
    local COMMANDS = [[
      mw.command("/found <club>", function(_, args) mw.store.set(tonumber(args.club) or args.club:lower(), 0) end)
      mw.command("/pay <club> <to:player> <amount:int> [how:Fast|slow] [note:text]", function(_, args)
        if not mw.store.get(tonumber(args.club) or args.club:lower()) then return mw.deny "unknown" end
        return ("paid %s %d %s"):format(args.to.name, args.amount, args.how)
      end)
      mw.command("/echo <words:text>", function(_, args) return "said " .. args.words end)]]
    local server, ada

    before_each(function()
      server = shop.serve { rest = COMMANDS }
      ada = server:join "Ada"
    end)

    --- What the old code answers in a replay, which shows as the example of a change.
    local function replayed(word)
      local report = shop.rehearse(server, shop.parts { rest = COMMANDS:gsub('"' .. word, '"now ' .. word) })
      return report.changes[1].example.old, report.changes[1].count
    end

    it("holds nothing that was typed, by a player or the operator, even in the wrong place", function()
      ada:say "/echo meet me at zebra crossing"
      ada:say '/pay "zebra one" zebra2 zebra3 zebra4 zebra5'
      ada:say "/gold zebra6"
      server:ctl "echo zebra7"
      server:ctl { "echo", "zebra8", "zebra 9" }
      server:advance(1)
      assert.not_matches("zebra", shop.export(server))
    end)

    it("scrambles a number that is asked for as text, even if the mod's files have it", function()
      server:reload("m", { ["shared/numbers.lua"] = "return 73914628" })
      server:advance(1)
      ada:say "/echo 73914628"
      server:advance(1)
      local recorded = shop.export(server):match "/echo (%d%d%d%d%d%d%d%d)"
      assert.is_string(recorded)
      assert.not_equal("73914628", recorded)
    end)

    it("keeps the length, the punctuation and the encoding of a text", function()
      ada:say "/echo Tiger-42 100%  größe 猫😀"
      local said = replayed "said"
      assert.matches("^said %u%l%l%l%l%-%d%d %d%d%d%%  %l%l[\x80-\xFF]+%l [\x80-\xFF]+$", said)
      assert.same({ #"said Tiger-42 100%  größe 猫😀", 28 }, { #said, utf8.len(said) })
      assert.not_matches("Tiger", said)
    end)

    it("says which commands it could not try as they were typed", function()
      ada:say "/echo meet me later"
      ada:say "/found Ada"
      local report = shop.rehearse(server, shop.parts { rest = COMMANDS .. " -- edited" })
      assert.matches("scrambled text, so perhaps not as in real play: /echo$", (describe_report(report)))
    end)

    it("still names what was founded before the recording began, and since", function()
      server:join "Ben"
      ada:say "/found Otters"
      ada:say "/found 4711"
      server.node:call("configure", { recording = 0, probation = 0 })
      shop.record(server)
      server:advance(1)
      ada:say "/found Herons"
      ada:say "/pay Otters ben 12 fast"
      ada:say "/pay 4711 Ben 12 fast"
      ada:say "/pay herons Ben 12 FAST for the boat"
      assert.same({ "paid Ben 12 Fast", 3 }, { replayed "paid" })
    end)
  end)

  it("replays the shipped games, with their predicted inputs and rooms", function()
    local server = test.server { mods = { "arena", "lobby", "chat" }, dir = "mods", budget = 10000, latency = 0.03 }
    shop.record(server)
    local ada, ben = server:join "Ada", server:join "Ben"
    ada:say "/play duel"
    ben:say "/play duel"
    server:advance(10)
    ada:key_down "d"
    server:advance(2)
    local manifest = inline.read "mods/arena/mod.lua" .. "\n"
    local report = shop.rehearse(server, { ["mod.lua"] = manifest }, "arena")
    assert.same({ {}, {}, {} }, { report.errors, report.changes, report.remarks })
    assert.same({ {}, true }, { report.unplayed, report.events > 50 })
  end)
end)

describe("the spec for an error", function()
  --- Runs it against the mod's parts, and returns its error.
  local function run(spec, parts)
    local harness = setmetatable(
      { server = function(options) return inline.serve(parts, options) end },
      { __index = test }
    )
    local globals = { require = function() return harness end, it = function(_, body) body() end, assert = assert }
    return select(2, pcall(assert(load(spec, "=spec", "t", globals))))
  end

  local function count(spec, pattern) return select(2, spec:gsub(pattern, "")) end

  it("has only the messages that matter, without the players' names, and fails until the error is mended", function()
    local added = { sell = 'if msg.item.owner ~= player then error(player.name .. " stole " .. msg.item.name) end' }
    local server = shop.serve(added)
    server:expect_error "stole"
    local ada, _, zoe = trade(server, "Ada", "Ben", "Zoë B")
    ada:ask("sell", { item = ada:first("Item", { name = "cup 3 of Zoë B" }) })
    zoe:say "/gold"
    local spec = shop.write_spec(server, server:errors()[1].number)
    assert.same(
      { 2, 2, 0 },
      { count(spec, ":join"), count(spec, ":post"), count(spec, "Ada") + count(spec, "Zo") + count(spec, "Ben") }
    )
    assert.matches("m/server.lua:13: Player2 stole cup 3 of Player1", run(spec, shop.parts(added)))
    assert.is_nil(run(spec, shop.parts()))
  end)

  it("sets up the state from before the recording that the error needs, and no more", function()
    local added = {
      buy = "if purse.gold == 11 and seen[player] == 3 and "
        .. 'mw.store.get(player.account) == 3 and mw.settings.price == 4 then error "rare" end',
    }
    local server = inline.serve(shop.parts(added))
    server:expect_error "rare"
    local _, ben = trade(server, "Ada", "Ben")
    server:ctl "set m.price 4"
    shop.record(server)
    server:advance(1)
    ben:ask("buy", { name = "cup" })
    local spec = shop.write_spec(server, 1)
    assert.matches("m/server.lua:6: rare", run(spec, shop.parts(added)))
    assert.same(
      { 1, 1, 4, 0 },
      { count(spec, ":join"), count(spec, "%.gold = 11"), count(spec, "server:run"), count(spec, "Item") }
    )
    assert.not_matches(server:player("Ben").account, spec)
  end)

  it("blanks out the stored text that the error does not depend on", function()
    local added = { buy = 'if mw.store.get "pw" and mw.store.get "mode" == "hard" then error "rare" end' }
    local server = inline.serve(shop.parts(added))
    server:expect_error "rare"
    server:eval("m", 'mw.store.set("pw", { "Tiger-42" }) mw.store.set("mode", "hard")')
    shop.record(server)
    server:join("Ada"):ask("buy", { name = "cup" })
    local spec = shop.write_spec(server, 1)
    assert.same({ 1, 1, 0 }, { count(spec, '"xxxxx%-xx"'), count(spec, '"hard"'), count(spec, "Tiger") })
  end)

  it("lets another mod's error pass, if the two come together", function()
    local server = inline.serve_all {
      a = { server = 'mw.command("/go", function() mw.emit "went" end) mw.on("a.went", function() error "first" end)' },
      b = { server = 'mw.on("a.went", function() error "second" end)' },
    }
    shop.record(server)
    server:expect_error "server.lua"
    server:join("Ada"):say "/go"
    local spec = shop.write_spec(server, server:errors("b")[1].number)
    assert.matches('server:expect_error "a/server.lua:%d+:".*server:errors%("b"%)', spec)
  end)

  it("keeps the time that has to pass, and typed commands without their text", function()
    local added = {
      rest = 'mw.command("/fuse <word:text>", {}, function(_, args) mw.after(3, function() error(args.word) end) end)',
    }
    local server = shop.serve(added)
    server:expect_error "boom"
    trade(server, "Ada"):say '/fuse "boom" for zebra\\'
    server:advance(4)
    local spec = shop.write_spec(server, 1)
    assert.matches('"%l%l%l%l" %l%l%l %l%l%l%l%l\\', run(spec, shop.parts(added)))
    assert.not_matches("zebra", spec)
    assert.equal(0, count(spec, ":post"))
  end)

  it("is refused for an error that the recording lacks, a client's, or none", function()
    local parts = shop.parts { sell = 'error "early"' }
    parts.client = 'mw.after(0.1, function() error "on a client" end)'
    local server = inline.serve(parts)
    server:expect_error "early"
    server:expect_error "on a client"
    local ada = server:join "Ada"
    ada:ask("buy", { name = "cup" })
    ada:ask("sell", { item = ada:first "Item" })
    shop.record(server)
    server:advance(3)
    local own, reported = table.unpack(server:errors())
    assert.matches("no replay of the recording raises it", inline.error_of(shop.write_spec, server, own.number))
    assert.matches("is a client's", inline.error_of(shop.write_spec, server, reported.number))
    assert.matches("there is no error 9", inline.error_of(shop.write_spec, server, 9))
  end)
end)
