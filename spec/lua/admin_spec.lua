local inline = require "spec.support.inline"

local MOD = { schema = "setting speed: int", server = "mw.command('/end', { by = 'host' }, function() end)" }

describe("administration", function()
  local server

  local function turned_away(name, options) return (server:join(name, options).closed or {}).text end

  before_each(function() server = inline.serve(MOD, { jitter = 0 }) end)

  it("keeps the name, password, cap, allow list, bans and roles over a restart", function()
    server:join "Ada"
    server:join "Ben"
    for line in
      ("name Moon Base;password sesame;cap 1;allow Ada;allowlist on;ban Ben 1h spam;grant Ada admin"):gmatch "[^;]+"
    do
      assert(server:ctl(line))
    end
    server:restart()
    assert.matches("needs a password", turned_away "Ada")
    assert.equal("The password is wrong.", turned_away("Ada", { password = "Sesame" }))
    assert.matches(
      "^You are banned from this server until %d.* UTC: spam$",
      turned_away("Ben", { password = "sesame" })
    )
    local account = turned_away("Cleo", { password = "sesame" }):match "add your account: (%x+)$"
    local ada = server:join("Ada", { password = "sesame" })
    assert.same(
      { "Moon Base", { "admin" } },
      { ada.node:call("screen").server, select(2, server:ctl "players").players[1].roles }
    )
    assert(server:ctl("allow " .. account:upper()))
    assert.matches("full %(1 of 1", turned_away("Cleo", { password = "sesame" }))
    assert(server:ctl "cap 2" and server:ctl "password off")
    assert.is_nil(turned_away "Cleo")
  end)

  it("kicks with a reason, and lets the player come back", function()
    local ada = server:join "Ada"
    server:ctl "kick ada too loud"
    assert.equal("You were kicked: too loud", ada.closed.text)
    assert.equal("Ada is not online", select(2, server:ctl "kick Ada"))
    assert.is_nil(turned_away "Ada")
  end)

  it("bans an address or a range, with whoever is there, and lifts it", function()
    local ada = server:join "Ada"
    assert(server:ctl "ban 128.0.0.0/1" and server:ctl "ban 127.0.0.2")
    assert.is_nil(ada.closed)
    assert.equal("banned 127.0.0.0/8 for ever; kicked Ada", (server:ctl "ban 127.9.9.9/8 a botnet"))
    assert.same({ "banned", "You are banned from this server: a botnet" }, { ada.closed.reason, turned_away "Ben" })
    assert.matches("127.0.0.9 has no ban of its own, but 127.0.0.0/8 is", select(2, server:ctl "unban 127.0.0.9"))
    assert(server:ctl "ban 127.0.0.9")
    assert.equal("unbanned 127.0.0.9; 127.0.0.0/8 is still banned", (server:ctl "unban 127.0.0.9"))
    assert(server:ctl "unban 127.0.0.0/8")
    assert.is_nil(turned_away "Ben")
  end)

  it(
    "finds a player by the start of their account, and is not fooled by a name like one, or like an address",
    function()
      server:join "Ada"
      local short = select(2, server:ctl "players").players[1].account:sub(1, 8)
      assert(server:ctl("grant " .. short .. " admin"))
      assert.equal("Ada", select(2, server:ctl "roles").players[1].name)
      server:join(short)
      server:join "1.2.3.4"
      assert.matches("name one of #1 %(online%), #2 %(online%)", select(2, server:ctl("kick " .. short)))
      assert.matches("write #3 for them, or 1.2.3.4/32 for the address", select(2, server:ctl "ban 1.2.3.4"))
      assert.equal("banned 1.2.3.4 for ever", (server:ctl "ban 1.2.3.4/32"))
    end
  )

  it("refuses a slip in a command, rather than guessing", function()
    server:join "Ada"
    for line, problem in pairs {
      ["ban Ada 5"] = "is no duration",
      ["ban Ada 0m"] = "is no duration",
      ["ban Ada 1.5h"] = "is no duration",
      ["ban Ada 99999999999999999999d"] = "is no duration",
      ["ban 1.2.3.256"] = "is no IPv4 address",
      ["ban 1.2.3.4/33"] = "is no IPv4 address",
      ["unban Ada"] = "is not banned",
      ["disallow Ada"] = "is not on the allow list",
      ["cap 0"] = "from 1 to 4000",
      ["name \27[2J"] = "without control characters",
      ["allowlist maybe"] = 'expected "on" or "off"',
    } do
      assert.matches(problem, select(2, server:ctl(line)), 1, true)
    end
    assert.same({}, select(2, server:ctl "bans").bans)
  end)

  it("slows down guessing the password, and not those who know it", function()
    server:ctl "password sesame"
    for _ = 1, 12 do
      assert.is_nil(turned_away("Ada", { password = "sesame" }))
    end
    for _ = 1, 12 do
      turned_away("Ben", { password = "guess" })
    end
    assert.matches("Too many wrong passwords", turned_away("Ben", { password = "sesame" }))
    server:advance(15)
    assert.is_nil(turned_away("Ben", { password = "sesame" }))
  end)

  it("logs each act with who did it, and neither a look nor a password", function()
    local ada, ben = server:join "Ada", server:join "Ben"
    for _, words in ipairs { "grant Ada admin", "status", "name", "password sesame", "end" } do
      server.node:call("ctl", require("moonwire.text").words(words), "olga (ctl)")
    end
    ada:say "/end"
    ben:say "/end"
    local acts = {}
    for _, line in ipairs(server.log) do
      acts[#acts + 1] = line:find " ran: " and line or nil
    end
    local expected =
      "olga (ctl) ran: grant Ada admin;olga (ctl) ran: password (hidden);olga (ctl) ran: end;Ada (#1) ran: /end"
    assert.equal(expected, table.concat(acts, ";"))
  end)

  it("completes commands and their arguments", function()
    server:join "Ada"
    local function complete(...) return table.concat(server.node:call("ctl", { "complete", ... }).data.words, " ") end
    assert.same({ "end entities", "m", "--dry-run", "Ada", "m.speed", "off on", "admin", "" }, {
      complete "en",
      complete("reload", "m", ""),
      complete("reload", "--d"),
      complete("ban", "A"),
      complete("set", ""),
      complete("trace", "m", ""),
      complete("grant", "Ada", ""),
      complete("kick", "Ada", ""),
    })
  end)
end)

describe("a player's name", function()
  local server

  local function refusal(name) return (server:join(name, { scripts = false }).closed or {}).text end

  before_each(function() server = inline.serve { server = "" } end)

  it("is kept exactly, in any script", function()
    local names = {
      "Zoë",
      "Rene\u{301}",
      "李小龙",
      "山田\u{3000}太郎",
      "Иван",
      "محمد",
      "می\u{200C}خواهم",
      "नमस्ते",
      "น้ำ",
      "민준",
    }
    table.move({ "👩\u{200D}🚀", "❤\u{FE0F}", "<b>&'", "Ali", "All", "Zoe" }, 1, 6, #names + 1, names)
    for index, name in ipairs(names) do
      assert.is_nil(refusal(name))
      assert.equal(name, select(2, server:command "players").players[index].name)
    end
  end)

  it("is refused if it could pass for another's", function()
    for name, likes in pairs {
      Ada = { "ADA", "\u{410}d\u{430}", "Ａｄａ", "A\u{200D}da", "Ada\u{A0}", "𝐀𝐝𝐚", "Ada\u{FE0F}" },
      Bill = { "BiII", "Bi11", "\u{392}ill" },
      ["Tom Bob"] = { "Torn Bob", "Tom  Bob", "Tom\u{2003}B0b" },
      ["Zo\u{EB}"] = { "Zoe\u{308}", "ZO\u{CB}" },
      ["Vi\u{1EC7}t"] = { "Vie\u{302}\u{323}t" },
      ["민준"] = { "\u{1106}\u{1175}\u{11AB}준" },
    } do
      assert.is_nil(refusal(name))
      for _, like in ipairs(likes) do
        assert.matches(('already called "%s", which looks too much like yours'):format(name), refusal(like) or like)
      end
    end
  end)

  it("is refused, with the reason, if it cannot be shown as it is", function()
    for name, problem in pairs {
      ["a\u{200B}b"] = "U+200B",
      ["\u{3164}"] = "U+3164",
      ["\u{E000}"] = "U+E000",
      ["a\u{202E}b"] = "control characters",
      ["a\u{9B}2J"] = "control characters",
      ["\u{200D}\u{A0}"] = "empty",
      ["\u{301}a"] = "combining mark",
      ["a" .. ("\u{301}"):rep(6)] = "combining mark",
      ["\u{FF03}server"] = 'start with "#"',
    } do
      assert.matches(problem, refusal(name), 1, true)
    end
  end)
end)
