--- `ctl profile` names each callback by the file and line of the mod's function.
local inline = require "spec.support.inline"

--- The profile's callbacks by "file:line callback".
local function callbacks(server, mod)
  local found, data = {}, select(2, server:command("profile " .. (mod or "")))
  for index, item in ipairs(data.callbacks) do
    found[("%s:%s %s"):format(item.file or item.mod, item.line, item.callback)] = item
    assert.is_true(item.self_ms <= (data.callbacks[index - 1] or item).self_ms)
    assert.is_true(item.self_ms <= item.time_ms and item.mean_ms <= item.worst_ms and item.worst_ms <= item.time_ms)
    assert.near(item.time_ms, item.mean_ms * item.calls, 1e-6)
  end
  return found, data
end

local function calls(server, mod)
  local counts = {}
  for name, item in pairs((callbacks(server, mod))) do
    counts[name] = item.calls
  end
  return counts
end

describe("ctl profile", function()
  it("has a row for each function of a mod, however many closures it makes", function()
    local server = inline.serve {
      schema = "entity Box { n: int viewer }\nrequest go by picky",
      ["server/more.lua"] = "return function() end",
      server = [[mw.after(0, require "server.more"); mw.after(0, function() end)
        for n = 1, 5 do mw.after(0, function() return n end) end
        mw.task(function() mw.sleep(0.01); mw.sleep(0.01) end)
        mw.guard("picky", function() return true end)
        mw.handle("go", function() end)
        mw.view(mw.entity "Box", "n", function() return 1 end); mw.entity("Box"):spawn {}
        local function greet() end; mw.on("join", greet); mw.on("ready", greet)
        for n = 1, 3 do mw.after(0, load("return " .. n, "chunk" .. n)) end]],
    }
    server:join("Ada"):ask "go"
    server:advance(0.2)
    assert.same({
      ["m/server.lua:1 the main script"] = 1,
      ["m/server/more.lua:1 mw.after"] = 1,
      ["m/server.lua:1 mw.after"] = 1,
      ["m/server.lua:2 mw.after"] = 5,
      ["m/server.lua:3 mw.task"] = 3,
      ["m/server.lua:4 a guard"] = 1,
      ['m/server.lua:5 the handler of "go"'] = 1,
      ["m/server.lua:6 the view of n"] = 1,
      ['m/server.lua:7 on "join"'] = 1,
      ['m/server.lua:7 on "ready"'] = 1,
      ["m:nil mw.after"] = 3,
    }, calls(server))
    assert.matches("\nm/server.lua:2 +mw.after +5 ", (server:command "profile"))
  end)

  it("gives the time of an export, a guard or a veto to the mod that wrote it, once", function()
    local server = inline.serve_all {
      bank = {
        server = [[mw.export { pay = function() end }
          mw.guard("rich", function() return true end)
          mw.veto("shop.buy", function() end)]],
      },
      shop = {
        depends = "bank",
        schema = "request buy by rich",
        server = 'mw.handle("buy", function() mw.import("bank").pay(); mw.propose "buy" end)',
      },
    }
    server:join("Ada"):ask "buy"
    local found, data = callbacks(server)
    local handler, main = found['shop/server.lua:1 the handler of "buy"'], found["shop/server.lua:1 the main script"]
    local inner_ms = found["bank/server.lua:1 an export"].time_ms + found["bank/server.lua:2 a guard"].time_ms
    local veto = found['bank/server.lua:3 on "veto shop.buy"']
    assert.near(handler.time_ms, handler.self_ms + inner_ms + veto.time_ms, 1e-9)
    assert.near(handler.self_ms + main.self_ms, data.mods[2].time_ms, 1e-9)
    assert.equal(2, data.mods[2].calls)
  end)

  it("counts a guard that raises or waits", function()
    local server = inline.serve {
      schema = "request go by broken",
      server = [[mw.guard("broken", function() error "no" end)
        mw.guard("slow", function() mw.sleep(0.01); return true end)
        mw.handle("go", function() end)
        mw.command("/go", { by = "slow" }, function() return "gone" end)]],
    }
    server:expect_error "no"
    local ada = server:join "Ada"
    ada:ask "go"
    ada:say "/go"
    server:advance(0.2)
    local found = callbacks(server)
    local handler, guard = found['m/server.lua:3 the handler of "go"'], found["m/server.lua:1 a guard"]
    assert.near(handler.time_ms, handler.self_ms + guard.time_ms, 1e-9)
    assert.same({ 1, 1, 1 }, { guard.calls, found["m/server.lua:2 a guard"].calls, inline.count(ada.chat, "gone") })
  end)
end)
