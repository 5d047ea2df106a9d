local inline = require "spec.support.inline"
local runaways = require "spec.support.runaways"

local HEALTHY = {
  schema = "request ping by anyone",
  server = [[local ticks = 0
    mw.on("tick", function() ticks = ticks + 1 end)
    mw.handle("ping", function() end)
    mw.command("/ticks", {}, function() return tostring(ticks) end)]],
  client = 'mw.command("/alive", {}, function() return "alive" end)',
}

local function check_healthy(server, players)
  for _, player in ipairs(players) do
    assert.same({ true, "alive" }, { player:ask "ping", (player:say "/alive"), player.closed })
  end
  assert.equal(select(2, server:command "status").ticks, tonumber((server:command "ticks")))
end

describe("a runaway beside a healthy mod, with players connected", function()
  for _, case in ipairs(runaways) do
    for _, side in ipairs(case.server_only and { "server" } or { "server", "client" }) do
      it(("is stopped and named on the %s: %s"):format(side, case.name), function()
        local server = inline.serve_all(
          { good = HEALTHY, bad = runaways.mod(case, side) },
          { budget = case.budget or 20, memory = case.memory or 16 }
        )
        server:expect_error ""
        local ada, ben = server:join "Ada", server:join "Ben"
        local log = side == "server" and server.log or ada.log
        ada:say "/run"
        server.world:wait_for("the error", function() return inline.count(log, case.says) > 0 end)
        if not case.placeless then
          assert.matches("bad/" .. side .. ".lua:%d+: [^\n]*" .. case.says:gsub("%p", "%%%0"), table.concat(log, "\n"))
        end
        check_healthy(server, { ada, ben })
      end)
    end
  end
end)

describe("a callback that keeps overrunning", function()
  it("is switched off until the next reload, and the mod's others go on", function()
    local server = inline.serve({
      schema = "request spin by anyone\nrequest fine by anyone",
      server = 'mw.handle("fine", function() end)\nmw.handle("spin", function() print "> spun"; while true do end end)',
    }, { budget = 5 })
    server:expect_error "time budget"
    local ada = server:join "Ada"
    for _ = 1, 6 do
      assert.equal("error", select(2, ada:ask "spin").reason)
    end
    assert.same({ 3, true }, { #inline.said(server), (ada:ask "fine") })
    assert.matches('the handler of "spin" at m/server.lua:2', (server:ctl "mods"))
    server:reload "m"
    ada:ask "spin"
    assert.same({ 4, {} }, { #inline.said(server), select(2, server:ctl "mods").mods[1].switched_off })
  end)

  it("has its writes undone, and its traceback given", function()
    local server = inline.serve({
      schema = "setting n: int",
      server = "local function deep()\nwhile true do end end\nmw.after(1, function() mw.settings.n = 1; deep() end)",
    }, { budget = 5 })
    server:expect_error "time budget"
    server:advance(2)
    assert.equal(
      1,
      inline.count(server.log, "m/server.lua:2: ran over its time budget of 5 ms (in mw.after)\nfrom m/server.lua:3")
    )
    assert.equal("m.n  0", (server:ctl "settings"))
  end)

  it("fails a reload if it is the main script", function()
    local server = inline.serve({ server = "" }, { budget = 1 })
    assert.matches(
      "m/server.lua:1: ran over its time budget of 100 ms",
      inline.error_of(server.reload, server, "m", inline.files { server = "repeat until false" })
    )
  end)
end)

describe("an error", function()
  it("is counted as a repeat although its text varies", function()
    local server = inline.serve { server = 'mw.on("tick", function() assert(mw.now() < 0.5, "bad " .. mw.now()) end)' }
    server:expect_error "bad"
    server:advance(4)
    assert.same({ 5, 1 }, { inline.count(server.log, ": bad "), inline.count(server.log, "100 times now") })
  end)

  it("gives a recursive call once in its traceback", function()
    local server = inline.serve {
      server = "local function f(n)\nif n == 0 then error 'deep' end\nf(n - 1) end\nmw.after(1, function() f(50) end)",
    }
    server:expect_error "deep"
    server:advance(2)
    local expected = "m/server.lua:2: deep (in mw.after)\nfrom m/server.lua:3 in f\nfrom m/server.lua:4"
    assert.equal(1, inline.count(server.log, expected))
  end)
end)

describe("the replaced standard functions", function()
  --- The same program runs here, on the stock library, and in a mod. Each line is one call and its outcome.
  local PROGRAM = [[
    local state, lines = 1, {}
    local function random(n)
      state = (state * 6364136223846793005 + 1442695040888963407)
      return (state >> 33) % n + 1
    end
    local function build(parts, most)
      local built = ""
      for _ = 2, random(most) do built = built .. parts[random(#parts)] end
      return built
    end
    local function note(ok, ...)
      local line = tostring(ok)
      for index = 1, ok and select("#", ...) or 0 do line = line .. ("|%q"):format((select(index, ...))) end
      lines[#lines + 1] = line
    end
    local TEXT = { "a", "b", "ab", "A", "1", " ", "(", ")", "\0", "%", "-", "]" }
    local PATTERN = { "a", "b", ".", "%a", "%D", "%s", "%W", "%z", "%(", "[ab]", "[^a]", "[a-b1]", "[%d-]", "[]a]", "[",
      "]", "*", "+", "-", "?", "(", ")", "()", "(a)", "(.-)", "%1", "%2", "%0", "%b()", "%b",
      "%f[%w]", "%f", "^", "$", "%", "\0" }
    local function all_matches(...)
      local found = ""
      for a, b in string.gmatch(...) do found = found .. a .. "," .. tostring(b) .. ";" end
      return found
    end
    local function on_list(name, ...)
      local list = { 5, 3, "4", 1, 2 }
      for _ = 2, random(6) do list[#list] = nil end
      local result = table[name](list, ...)
      local shown = type(result) == "table" and "list" or tostring(result)
      for index = -3, 14 do shown = shown .. " " .. tostring(list[index]) end
      return shown
    end
    for _ = 1, 8000 do
      local text, pattern, init = build(TEXT, 9), build(PATTERN, 6), random(14) - 6
      note(pcall(string.find, text, pattern, random(2) == 1 and init or nil, random(4) == 1))
      note(pcall(string.match, text, pattern, init))
      note(pcall(all_matches, text, pattern, random(2) == 1 and init or nil))
      local template = build({ "x", "%0", "%1", "%2", "%%", "%" }, 4)
      local replacement = ({ template, { a = 1, b = false, A = {} }, string.upper })[random(3)]
      note(pcall(string.gsub, text, pattern, replacement, random(3) == 1 and init or nil))
      note(pcall(string.rep, text, init, random(2) == 1 and pattern or nil))
      local a, b, c = random(9) - 3, random(9) - 3, random(9) - 3
      note(pcall(on_list, "insert", table.unpack({ a, b, c }, 1, random(4) - 1)))
      note(pcall(on_list, "remove", random(3) > 1 and a or nil))
      note(pcall(on_list, "move", a, b, c))
      note(pcall(on_list, "concat", text, random(2) == 1 and a or nil, random(2) == 1 and b or nil))
      note(pcall(on_list, "sort", ({ nil, rawequal, function(x, y) return x + 0 > y + 0 end })[random(3)]))
    end
  ]]

  it("do what the stock ones do, on random input", function()
    local expected = assert(load(PROGRAM .. " return lines"))()
    local server = inline.serve { server = PROGRAM .. " results = lines" }
    local actual, failures = select(2, assert(server:command "eval m results")).values[1], 0
    for index, line in ipairs(expected) do
      if line ~= actual[index] then assert.equal(index .. " " .. line, index .. " " .. actual[index]) end
      failures = failures + (line == "false" and 1 or 0)
    end
    assert.is_true(#expected == 80000 and failures > 1000 and failures < 40000)
  end)

  it("do not cut a count or a position to 32 bits", function()
    local server = inline.serve { server = "" }
    local function run(code) return select(2, assert(server:command("eval m " .. code))).values end
    for _, count in ipairs { "1 << 32", "(1 << 32) + 1", "math.maxinteger" } do
      assert.matches("too large", run(("select(2, pcall(string.rep, ('x'):rep(1e3), %s))"):format(count))[1])
      assert.same({ true }, run(("string.find('abc', 'a', %s) == nil"):format(count)))
      assert.same({ true }, run(("string.match('abc', '.', %s) == nil"):format(count)))
      assert.same({ true }, run(("string.gmatch('abc', '.', %s)() == nil"):format(count)))
    end
    assert.same({ 1, 1 }, run "string.find('abc', 'a', -(1 << 32) - 1)")
  end)

  it("keep a limit on memory that is 4 GiB or more", function()
    local server = inline.serve({ server = "" }, { memory = 4096 })
    assert.same({ 1e7 }, select(2, assert(server:command "eval m #('x'):rep(1e7)")).values)
  end)
end)

describe("recursion through C that adds up over many mods", function()
  it("raises before the stack overflows", function()
    local script =
      [[local function down(n) if n > 0 then string.gsub("a", ".", function() down(n - 1) end) else %s end end
      mw.export { run = function() down(60) end }]]
    local mods = {}
    for number = 1, 60 do
      local before = number > 1 and "m" .. number - 1 or nil
      local at_bottom = before and ("mw.import('%s').run()"):format(before) or ""
      mods["m" .. number] = { depends = before, server = script:format(at_bottom) }
    end
    mods.top = { depends = "m60", server = "" }
    local server = inline.serve_all(mods, { budget = 10000 })
    server:expect_error ""
    local _, answer = server:command "eval top select(2, pcall(mw.import('m60').run)):find('nest too deeply') ~= nil"
    assert.same({ true }, answer.values)
  end)
end)
