--- `mw.utc` and `mw.date`.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local START, DAY, eval = 1893456000, 86400, limits.eval
local MOD = {
  server = 'print(">", mw.utc())',
  client = [[print(">", mw.date "%F"); mw.command("/date", {}, function() return mw.date "%F %H:%M" end)]],
}

describe("the date", function()
  it("starts in 2030 in a spec, and moves with the clock even while the game is paused", function()
    local server = inline.serve(MOD)
    assert.same({ tostring(START) }, inline.said(server))
    eval(server, "mw.pause(true)")
    server:advance(2.9)
    assert.same({ START + 2, START + 2 }, { eval(server, "mw.utc()"), server:utc() })
    server:advance(0.1)
    assert.equal(START + 3, eval(server, "mw.utc()"))
  end)

  it("can be set, on both sides at once, without game time passing", function()
    local server = inline.serve(MOD, { utc = { year = 2040, month = 2, day = 28 } })
    local ada = server:join "Ada"
    local now = server:now()
    server:set_utc(server:utc() + DAY)
    assert.same({ "2040-02-29", now }, { eval(server, "mw.date '%%F'"), server:now() })
    assert.same({ { "2040-02-28" }, "2040-02-29 00:00" }, { inline.said(ada), ada:say "/date" })
  end)

  it("follows the server's clock on a client, also when that jumps", function()
    local server = inline.serve(MOD, { latency = 0.05 })
    local ada = server:join "Ada"
    server.node:call("set_utc", START - DAY)
    server:advance(0.2)
    assert.equal("2029-12-31 00:00", ada:say "/date")
  end)

  it("is told again within an hour to a client whose clock runs wrong", function()
    local server = inline.serve(MOD, { tick = 1 })
    local ada = server:join "Ada"
    ada.node:call("set_utc", 0)
    server:advance(3600)
    assert.equal("2030-01-01 01:00", ada:say "/date")
  end)

  it("goes on through a reload, a restart, a handover and a crash", function()
    local server = inline.serve(MOD)
    server:set_utc(START + 100 * DAY)
    server:advance(3)
    server:reload("m", { ["shared/note"] = "" })
    server:restart()
    assert.equal(tostring(START + 100 * DAY + 3), table.remove(inline.said(server)))
    local ada = server:join "Ada"
    server:standby()
    server:set_utc(START + 200 * DAY)
    for _, move in ipairs { server.handover, server.crash } do
      move(server)
      assert.equal(server:utc(), eval(server, "mw.utc()"))
      assert.equal("2030-07-20 00:00", ada:say "/date")
    end
  end)

  it("is that of a named save", function()
    local server = inline.serve(MOD)
    server:ctl "save first"
    assert.equal(START, eval(server, "mw.saves()[1].at"))
  end)

  it("is the machine's on a real server", function()
    local node, before = require("moonwire.core").node(), os.time()
    finally(function() node:close() end)
    node:call("serve", { dir = "mods", mods = { "chat" }, budget_ms = 10000 })
    local utc = node:call("ctl", { "eval", "chat", "mw.utc()" }).data.values[1]
    assert.is_true(before <= utc and utc <= os.time())
  end)

  it("is formatted as by os.date, in UTC, and past 2038", function()
    local server = inline.serve {}
    assert.equal("Sun 07 Feb 2106 06:28:16 %", eval(server, "mw.date(%q, 2 ^ 32 + 0.9)", "%a %d %b %Y %T %%"))
    assert.equal("00", eval(server, "mw.date %q", "!%H"))
    local fields = { year = 2030, month = 1, day = 1, hour = 0, min = 0, sec = 0, wday = 3, yday = 1, isdst = false }
    assert.same(fields, eval(server, "mw.date '*t'"))
  end)

  it("goes from fields back to seconds, carrying over what is out of range", function()
    local server = inline.serve {}
    eval(server, "for at = 0, 253402300799, 99999989 do assert(mw.utc(mw.date('*t', at)) == at, at) end")
    assert.equal(START, eval(server, "mw.utc { year = 2029, month = 13, day = 1 }"))
    assert.equal("2100-02-28", eval(server, "mw.date('%%F', { year = 2100, month = 3, day = 0 })"))
  end)

  it("names what is wrong with a format or a date", function()
    local server = inline.serve {}
    for code, says in pairs {
      ["mw.date '%Y-%Q-%d'"] = 'mw.date has no code "%Q"',
      ["mw.date '100%'"] = 'mw.date has no code "%"',
      ["mw.date()"] = "mw.date's format must be a string, not nil",
      ["mw.date('%F', '2030')"] = "a date is seconds since 1970, or a table with year, month and day, not a string",
      ["mw.date('%F', 0 / 0)"] = "a date must be in the years 1970 to 9999",
      ["mw.utc { year = 2030, month = 1 }"] = 'the date has no "day"',
      ["mw.utc { year = 2030, month = 1, day = 1.5 }"] = 'the date\'s "day" must be a whole number',
      ["mw.utc { year = 1 << 62, month = 1, day = 1 }"] = 'the date\'s "year" must be a whole number',
      ["mw.utc { year = 2030, month = 1, day = 1, hours = 2 }"] = 'a date has no "hours"; did you mean "hour"?',
    } do
      assert.matches(says, inline.error_of(eval, server, "%s", code), 1, true)
    end
  end)
end)

it("a date is formatted as the system does it, with every code", function()
  local format_date = require "moonwire.shared.format_date"
  local format = ("aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyYzZ%"):gsub(".", "%%%0|") .. "%Ec %EY %Od %OV"
  local function compare(seconds)
    assert.equal(os.date("!" .. format, seconds), format_date(format, seconds))
    assert.same(os.date("!*t", seconds), format_date("*t", seconds))
  end
  for seconds = 0, 253402300799, 499999993 do
    compare(seconds)
  end
  for year = 0, 28 do -- each way that a year can begin
    for day = -7, 7 do
      compare(math.max(0, year * 31557600 + day * 86400))
    end
  end
  compare(253402300799)
end)
