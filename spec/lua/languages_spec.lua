--- Phrases, and the language in which each player reads them.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local EN = [[return {
  hello = "Hello, {name}!",
  taken = "{who} has {what}.",
  coins = { one = "{count} coin", other = "{count} coins", ["=0"] = "no coins" },
  shop = "Shop",
  english = "Only in English.",
}]]
local DE = [[return {
  hello = "Hallo, {name}!",
  taken = "{who} hat {what}.",
  coins = { one = "{count} Münze", other = "{count} Münzen" },
  shop = "Laden",
}]]

--- The parts of a mod, with English and German texts.
local function bilingual(parts)
  parts["locale/en.lua"], parts["locale/de.lua"] = parts["locale/en.lua"] or EN, parts["locale/de.lua"] or DE
  parts.server = parts.server or ""
  return parts
end

local function serve(parts, options) return inline.serve(bilingual(parts or {}), options) end

local function last_line(client) return client.chat[#client.chat].text end

local function translate(server, code, language)
  return (limits.eval(server, "mw.translate(%s, %s)", code, language and ("%q"):format(language) or "nil"))
end

local function has_logged(member, wanted)
  for _, entry in ipairs(member.log) do
    if entry:find(wanted, 1, true) then return true end
  end
  return false
end

describe("a phrase", function()
  it("reaches each player in their language as a denial, a wording, a line and a command's answer", function()
    local server = serve {
      schema = "request take by anyone {}\nrequest shop by host {}\nhold grab by anyone {}\ninput move by anyone {}",
      server = [[
        local function deny(player)
          return mw.deny("taken", mw.t("taken", { who = player, what = mw.t("coins", { count = 2 }) }))
        end
        for _, name in ipairs { "take", "shop", "grab", "move" } do mw.handle(name, deny) end
        mw.wording { forbidden = mw.t "shop" }
        mw.on("join", function(player) player:tell(mw.t("hello", { name = player })) end)
        mw.command("/take", { help = mw.t "shop" }, deny)
        mw.command("/coins <n:int>", function(_, args) return mw.t("coins", { count = args.n }) end)]],
      client = 'mw.on("denied", function(_, denial) mw.ui.toast(denial.text) end)',
    }
    for name, case in pairs {
      Ada = { "en-GB", "Hello, Ada!", "Ada has 2 coins.", "Shop", "1 coin" },
      Ben = { "de_AT.UTF-8", "Hallo, Ben!", "Ben hat 2 Münzen.", "Laden", "1 Münze" },
    } do
      local player = server:join(name, { language = case[1] })
      assert.equal(case[2], last_line(player))
      assert.same({ reason = "taken", text = case[3] }, select(2, player:ask "take"))
      assert.same({ reason = "taken", text = case[3] }, select(2, player:hold("grab", {}, true)))
      assert.same({ reason = "forbidden", text = case[4] }, select(2, player:ask "shop"))
      player:post "move"
      assert.equal(case[3], player:say "/take")
      assert.equal(case[3], player.toasts[1].text)
      assert.equal(case[5], player:say "/coins 1")
      assert.equal("/take  " .. case[4], player:say "/help")
    end
    local plain = server:join("Cy", { language = "de", scripts = false })
    assert.same({ "Hallo, Cy!", "3 Münzen" }, { last_line(plain), plain:say "/coins 3" })
    assert.equal("3 coins", (server:ctl "coins 3"))
  end)

  it("tells a player why they were kicked or refused, and the log in the mod's default language", function()
    local server = serve {
      server = [[
        mw.admit(function(player) if player.name == "Ben" then return nil, mw.t("hello", { name = player }) end end)
        mw.command("/out", function(player) player:kick(mw.t "shop") end)]],
    }
    local ada, ben = server:join("Ada", { language = "de" }), server:join("Ben", { language = "de" })
    ada:say "/out"
    assert.same({ reason = "kicked", text = "Du wurdest hinausgeworfen: Laden" }, ada.closed)
    assert.same({ reason = "refused", text = "Der Server hat dich abgewiesen: Hallo, Ben!" }, ben.closed)
    assert.is_true(has_logged(server, "Ada left (kicked: Shop)") and has_logged(server, "(refused: Hello, Ben!)"))
  end)

  it("is shown by every part of the screen", function()
    local ada = serve({
      client = [[
        local shop = mw.t "shop"
        mw.ui.key("s", shop, function() mw.ui.toast(shop .. " " .. mw.me.language) end)
        mw.ui.panel(shop, function()
          return {
            mw.ui.text(shop),
            mw.ui.list { shop, { text = shop, note = shop } },
            mw.ui.gauge { label = shop, value = 0 },
            mw.ui.button { text = shop },
            mw.ui.input { label = shop, on_submit = print },
          }
        end)]],
    }):join("Ada", { language = "de" })
    local rows = ada:panel "Laden"
    local texts = { rows[1].text, rows[2].text, rows[3].text, rows[3].note, rows[4].label, rows[5].text, rows[6].label }
    assert.equal(("Laden"):rep(7), table.concat(texts))
    assert.equal("Laden", ada.node:call("screen").keys[1].label)
    ada:key "s"
    assert.equal("Laden de", ada.toasts[1].text)
  end)

  it("keeps its own mod's words through an import, an event, a guard and a veto", function()
    local server = inline.serve_all {
      bank = bilingual {
        server = [[
          mw.guard("rich", function() return mw.deny("poor", mw.t("coins", { count = 1 })) end)
          mw.veto("m.build", function() return mw.deny("poor", mw.t("coins", { count = 4 })) end)
          mw.export { pay = function() return mw.deny("poor", mw.t("coins", { count = 2 })) end }
          mw.command("/emit", function(player) mw.emit("paid", player, mw.t("coins", { count = 3 })) end)]],
      },
      m = {
        depends = "bank",
        ["locale/de.lua"] = 'return { coins = "falsch" }',
        server = [[
          mw.command("/guard", { by = "rich" }, print)
          mw.command("/import", function() return "Nein: " .. mw.import("bank").pay().text end)
          mw.command("/veto", function() return mw.propose "build" end)
          mw.on("bank.paid", function(player, what) player:tell(what) end)]],
      },
    }
    local ada = server:join("Ada", { language = "de" })
    assert.same(
      { "1 Münze", "Nein: 2 Münzen", "3 Münzen", "4 Münzen" },
      { ada:say "/guard", ada:say "/import", ada:say "/emit", ada:say "/veto" }
    )
  end)

  it("can be kept, stored, put in a value field and sent, and still follows the locale files", function()
    local server = serve {
      schema = "entity Sign saved { text: value }\nevent news { text: value }",
      server = [[
        local kept, Sign = mw.keep("kept", { text = mw.t "shop" }), mw.entity "Sign"
        mw.command("/put", function()
          mw.store.set("text", mw.t "shop")
          Sign:spawn({ text = mw.t "shop" }, 1)
          mw.broadcast("news", { text = mw.t "shop" })
        end)
        mw.command("/get", function() return kept.text .. mw.store.get "text" .. Sign:get(1).text end)]],
      client = 'mw.handle("news", function(msg) mw.ui.chat(msg.text .. "!") end)',
    }
    local ada = server:join("Ada", { language = "de" })
    assert.equal("Laden!", ada:say "/put")
    assert(server:reload("m", { ["locale/de.lua"] = 'return { shop = "Kiosk" }' }))
    assert.equal("KioskKioskKiosk", ada:say "/get")
  end)

  it("leaves a player's text as it is", function()
    local server = serve()
    local code = 'mw.t("taken", { who = "{what} %1", what = "shop" })'
    assert.equal("{what} %1 hat shop.", translate(server, code, "de"))
  end)

  it("is never made of a list of what players have typed", function()
    local server = serve {
      schema = "entity Wall { lines: list(string(20), 9) }",
      server = [[
        local kept, Wall = mw.keep "kept", mw.entity "Wall"
        mw.command("/write <line:text>", function(_, args)
          local lines = mw.store.get "lines" or {}
          table.insert(lines, args.line)
          mw.store.set("lines", lines)
          local wall = Wall:spawn { lines = lines }
          kept[#kept + 1] = args.line
          return #kept .. #mw.copy(wall.lines) .. mw.json.encode(lines)
        end)]],
    }
    local ada = server:join "Ada"
    assert.equal('11["$phrase"]', ada:say "/write $phrase")
    assert(server:reload "m")
    assert.equal('22["$phrase","m"]', ada:say "/write m")
  end)

  it("falls back on the parent language, the mod's default, and the key", function()
    local server = serve {
      ["mod.lua"] = 'return { version = "1.0.0", language = "de" }',
      ["locale/pt.lua"] = 'return { shop = "Loja", hello = "Olá" }',
      ["locale/pt_br.lua"] = 'return { hello = "Oi" }',
    }
    local code =
      'mw.t "hello" .. "," .. mw.t "shop" .. "," .. mw.t("coins", { count = 0 }) .. "," .. mw.t("no {x}", { x = 1 })'
    assert.equal("Oi,Loja,0 Münzen,no 1", translate(server, code, "pt-BR"))
    assert.equal("Hallo, {name}!,Laden,0 Münzen,no 1", translate(server, code))
    assert.equal("Laden", limits.eval(server, 'tostring(mw.t "shop")'))
  end)

  it("takes the plural form and the decimal separator of the language that it is shown in", function()
    local server = serve {
      ["locale/ru.lua"] = [[return {
        coins = { one = "{count} one", few = "{count} few", many = "{count} many", other = "{count} other" },
      }]],
    }
    local function coins(count, language)
      return translate(server, ('mw.t("coins", { count = %s })'):format(count), language)
    end
    assert.same({ "21 one", "22 few", "11 many", "1,5 other", "-1 one", "9223372036854775807 many" }, {
      coins(21, "ru"),
      coins(22.0, "ru"),
      coins(11, "ru"),
      coins(1.5, "ru"),
      coins(-1, "ru"),
      coins(math.maxinteger, "ru"),
    })
    assert.same(
      { "no coins", "1.5 coins", "21 coins", "inf coins" },
      { coins(0), coins(1.5), coins(21, "fr"), coins "1/0" }
    )
  end)

  it("raises a clear error where it is taken for a string", function()
    local server = serve { schema = "entity Sign { text: string(40) }" }
    for code, says in pairs {
      ['mw.entity("Sign"):spawn { text = mw.t "shop" }'] = "expected a string, got phrase; use mw.translate",
      ['mw.t("shop"):upper()'] = "a phrase has no upper, since it is not a string; mw.translate gives one",
      ['#mw.t "shop"'] = "a phrase has no length",
      ['mw.t "shop" .. nil'] = "attempt to concatenate a phrase and a nil value",
      ['mw.keep(mw.t "shop")'] = "must be a string, not phrase; mw.translate gives one",
      ['mw.json.encode { content = mw.t "shop" }'] = "content: JSON has no phrase; use mw.translate",
      ['mw.t("hello", { "Ada" })'] = "values need names",
      ['mw.t("hello", { name = true })'] = 'value "name" must be a string, a number, a player or a phrase, not boolean',
      ['mw.translate(mw.t "shop", "German")'] = '"German" is no language',
    } do
      assert.matches(says, inline.error_of(limits.eval, server, code), 1, true)
    end
  end)

  it("that was made up shows a question mark, and takes bounded work", function()
    local server = serve { ["locale/en.lua"] = ('return { many = "%s", none = "" }'):format(("{x}"):rep(600)) }
    assert.equal("?", translate(server, '{ [0] = true, "$phrase", 1, {} }'))
    assert.equal("?1", translate(server, '{ [0] = true, "$phrase", "", true, 1 }'))
    local code = ('mw.t("many", { x = '):rep(7) .. 'mw.t "none"' .. (" })"):rep(7)
    assert.equal("", translate(server, code)) -- in full, it has 600 ^ 7 parts
  end)
end)

describe("a player's language", function()
  it("can be read by scripts, and is nil if they named none or are away", function()
    local server = serve()
    local ada, ben = server:join("Ada", { language = "pt_br" }), server:join "Ben"
    assert.same({ "pt-BR", "pt-BR" }, { server:player("Ada").language, ada:me().language })
    assert.is_nil(ben:me().language)
    assert.equal("pt-BR nil", limits.eval(server, '("%%s %%s"):format(mw.player(1).language, mw.player(2).language)'))
    ada:leave()
    assert.is_nil(limits.eval(server, "mw.player(1).language"))
  end)

  it("goes with them to the next host, as do kept phrases", function()
    local server = serve {
      server = [[
        local kept = mw.keep("kept", { text = mw.t "shop" })
        mw.on("migrated", function() mw.player(1):tell(kept.text .. "!") end)]],
    }
    local ada = server:join("Ada", { language = "de" })
    server:standby()
    server:crash()
    server:advance(10)
    assert.equal("Laden!", last_line(ada))
  end)
end)

describe("Moonwire's own messages", function()
  local PARTS =
    { schema = "request shop by host {}", server = 'mw.handle("shop", print); mw.command("/n <n:int>", print)' }

  it("are in German for a German player, with the same reasons", function()
    local server = inline.serve(PARTS, { max_players = 1 })
    local ada = server:join("Ada", { language = "de-CH" })
    assert.same({ reason = "forbidden", text = "Das darfst du nicht." }, select(2, ada:ask "shop"))
    assert.equal('Aufruf: /n <n:int> (n muss eine ganze Zahl sein, nicht "x")', ada:say "/n x")
    assert.equal("Hier gibt es kein /x. Versuch es mit /help.", ada:say "/x")
    assert.equal("Das bist du.", ada:say "/mute Ada")
    local closed = server:join("Ben", { language = "de" }).closed
    assert.same({ reason = "full", text = "Der Server ist voll (1 von 1 Spielern)." }, closed)
    assert.is_true(has_logged(server, "The server is full (1 of 1 players)."))
  end)

  it("come from a mod for another language, live, and also for a player without scripts", function()
    local FRENCH = 'return { no_such_command = "Pas de /{name}.", mute_self = "%s", microphone_suspended = "Non." }'
    local server = inline.serve_all { m = PARTS, french = { ["locale/moonwire/fr.lua"] = FRENCH:format "Toi." } }
    local players = {
      Ada = server:join("Ada", { language = "fr-CA" }),
      Ben = server:join("Ben", { language = "fr-CA", scripts = false }),
    }
    for name, player in pairs(players) do
      assert.same({ "Pas de /x.", "Toi." }, { player:say "/x", player:say("/mute " .. name) })
      assert.equal("Usage: /n <n:int> (n is missing)", player:say "/n")
      local about_microphone =
        player.node:call("translate", { [0] = true, "$phrase", "moonwire", "microphone_suspended" })
      assert.equal("The microphone is now off: the game was suspended.", about_microphone)
    end
    assert(server:reload("french", { ["locale/moonwire/fr.lua"] = FRENCH:format "Vous." }))
    assert.same({ "Vous.", "Vous." }, { players.Ada:say "/mute Ada", players.Ben:say "/mute Ben" })
    assert(server:ctl "unload french")
    server:advance(1)
    assert.same({ "That is you.", "That is you." }, { players.Ada:say "/mute Ada", players.Ben:say "/mute Ben" })
  end)
end)
