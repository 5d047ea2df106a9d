local inline = require "spec.support.inline"
local limits = require "spec.support.limits"
local shop = require "spec.support.shop"

describe("the limits of rehearsals:", function()
  it("A recording's memory", function()
    local server =
      shop.serve { schema = "request say by anyone { text: string(30000) }", rest = 'mw.handle("say", function() end)' }
    shop.record(server, 1)
    local ada, most = server:join "Ada", 0
    for round = 1, 100 do
      ada:ask("say", { text = ("x"):rep(30000) })
      server:run("m", "mw.store.set(...)", round % 7, ("y"):rep(20000))
      server:advance(round % 25 == 0 and 600 or 0.2)
      most = math.max(most, shop.recording(server).bytes)
    end
    assert.is_true(most > limits.MIB / 2 and most <= limits.MIB, most)
    ada:leave()
    shop.record(server, 2) -- raising it while nobody plays loses nothing
    server:advance(2)
    assert.is_true(shop.recording(server).seconds > 0)
  end)

  it("A typed argument that is recorded as it is", function()
    local server = inline.serve(shop.parts { rest = 'mw.command("/note <text:text>", function() end)' })
    local words = { long = "a" .. ("k"):rep(63), too_long = "b" .. ("k"):rep(64), early = "early", late = "late" }
    local filler = ("-"):rep(200 * limits.KIB)
    server:reload("m", { ["shared/a.lua"] = filler .. " early", ["shared/b.lua"] = filler .. " late" })
    server:run("m", "for _, key in ipairs { ... } do mw.store.set(key, true) end", words.long, words.too_long)
    shop.record(server)
    local ada, is_recorded = server:join "Ada", {}
    for _, word in pairs(words) do
      ada:say("/note " .. word)
    end
    server:advance(1)
    local bytes = shop.export(server)
    for name, word in pairs(words) do
      is_recorded[name] = bytes:find("/note " .. word, 1, true) ~= nil
    end
    assert.same({ long = true, too_long = false, early = true, late = false }, is_recorded)
  end)

  it("The entities of a recorded game", function()
    local server = shop.serve()
    shop.record(server, 1)
    server:eval("m", 'for _ = 1, 9000 do mw.entity("Item"):spawn { name = ("x"):rep(40) } end')
    server:join "Ada"
    assert.equal(1, inline.count(server.log, "not being recorded"))
    assert.matches("its entities are too many for the 1 MiB", inline.error_of(shop.export, server))
    shop.record(server, 4)
    server:advance(1)
    assert.is_nil(shop.recording(server).problem)
    assert.is_true(#shop.export(server) > 9000 * 40)
  end)

  it("The kept tables of a recorded game", function()
    local server = shop.serve()
    server:join "Ada"
    limits.edge(1023, "the kept tables have over 1 MiB", function(kib)
      server:run("m", 'mw.keep("seen").big = ("x"):rep(... * 1024)', kib)
      shop.record(server, 0)
      shop.record(server)
      server:advance(1)
      shop.export(server)
    end)
  end)

  it("Segments of a recording", function()
    local server = shop.serve { buy = 'if msg.name == "1" then error "first" end' }
    server:expect_error "first"
    local ada = server:join "Ada"
    for number = 1, 12 do
      ada:ask("buy", { name = tostring(number) })
      server:advance(121)
    end
    assert.equal(8, #server.node:call("export_for_spec", 1).segments)
    assert.matches('name = "1"', shop.write_spec(server, 1)) -- the oldest has stayed, for its error
  end)

  it("Deploys in the history", function()
    local server = inline.serve {}
    for _ = 1, 100 do
      server:command "reload m"
    end
    server:restart()
    local deploys = limits.ctl(server, "deploys").deploys
    assert.same({ 100, 102, 3 }, { #deploys, deploys[1].number, deploys[100].number })
  end)
end)
