local test = require "moonwire.test"

local MARA, IDRIS, NOOR, TOMAS = 1, 2, 3, 4 -- keys; the first two become Ada's and Ben's homes

describe("CrewSwap", function()
  local server, ada, ben

  local function swap(client, key)
    local _, denial = client:ask("swap", { target = client:entity("Character", key) })
    return denial and denial.reason or "granted", denial and denial.text
  end

  local function playing(name)
    for _, character in ipairs(server:entities "Character") do
      if character.controller and character.controller.name == name then return character.key end
    end
  end

  --- The first four, as a client sees them: a controller's initial, + for Free and - for not.
  local function view(client)
    local marks = ""
    for key = 1, 4 do
      local character = client:entity("Character", key)
      assert.is_false(character.free and character.controller ~= nil)
      marks = marks .. (character.controller and character.controller.name:sub(1, 1) or character.free and "+" or "-")
    end
    return marks
  end

  local function ctl(line) return assert(server:ctl(line)) end
  local function last(list) return list[#list] end

  --- Whether Ada's client sends anything while `act` runs.
  local function sends_anything(act)
    local before = ada.node:call("traffic").bytes_out
    act()
    return ada.node:call("traffic").bytes_out > before
  end

  before_each(function()
    server = test.server { mods = { "crewswap" }, latency = 0.02 }
    ctl "set crewswap.simulate off"
    ada, ben = server:join "Ada", server:join "Ben"
  end)

  it("speaks German to a German player, and English to the others", function()
    local jo = server:join("Jo", { language = "de" })
    assert.same({ "taken", "Ada spielt gerade Mara Voss." }, { swap(jo, MARA) })
    assert.same({ "taken", "Ada is playing Mara Voss." }, { swap(ben, MARA) })
    assert.equal("Du bist jetzt Noor Haddad.", jo.toasts[1].text)
    assert.matches("^Kapitän   %l", jo:row("Crew", "Mara").detail)
    assert.equal("Runde 1", jo:row("Du", "Noor").note)
    assert.equal("Ada spielt gerade Mara Voss.", jo:say "/swap Kapitän")
    local plain = server:join("Kim", { language = "de", scripts = false })
    assert.matches("^Die Crew:\nMara Voss, Kapitän %(Ada%)", plain:say "/crew")
  end)

  it("has a German text for each job and activity", function()
    for _ = 1, 20 do
      assert(server:ctl "round end" and server:ctl "round start")
      for _, character in ipairs(server:entities "Character") do
        for _, key in ipairs { character.job, character.activity } do
          assert.are_not.equal(key, server:eval("crewswap", ('mw.translate(mw.t "%s", "de")'):format(key)))
        end
      end
    end
  end)

  describe("denies", function()
    it("inactive, to a broken copy, which is told once to rejoin", function()
      server:expect_error "no"
      server:reload("crewswap", {
        ["client/cleanup.lua"] = 'if require("moonwire").me.name == "Ada" then error "no" end return { run = print }',
      })
      assert.matches("Rejoin", last(ada.chat).text)
      local lines = #ada.chat
      assert.same({ "inactive", "granted" }, { (swap(ada, NOOR)), (swap(ben, NOOR)) })
      server:advance(70)
      assert.equal(lines, #ada.chat)
      assert.matches("not active for you", ada:say "/swap tomas")
    end)

    it("inactive, when switched off", function()
      ctl "set crewswap.enabled off"
      assert.same({ "inactive", "Switching is turned off on this server." }, { swap(ada, NOOR) })
    end)

    it("round", function()
      ctl "round end"
      assert.equal("round", (swap(ada, NOOR)))
    end)

    it("joining", function()
      ctl "set crewswap.boarding 5"
      local cleo = server:join "Cleo"
      assert.equal("joining", (swap(cleo, TOMAS)))
      server:advance(5)
      assert.equal("granted", (swap(cleo, TOMAS)))
    end)

    it("nohome", function()
      ctl "sethome mara"
      assert.equal("nohome", (swap(ada, NOOR)))
    end)

    it("spectating", function()
      ada:say "/release"
      assert.equal("spectating", (swap(ada, NOOR)))
      ada:say "/home"
      assert.equal("granted", (swap(ada, NOOR)))
    end)

    it("traitor, which nobody else hears of", function()
      ctl "traitor Ada on"
      assert.same({ "traitor", {} }, { swap(ada, NOOR), ben.chat })
    end)

    it("dialogue, until the conversation ends, across a reload", function()
      ctl "talk mara"
      server:reload "crewswap"
      assert.equal("dialogue", (swap(ada, NOOR)))
      server:advance(6)
      assert.equal("granted", (swap(ada, NOOR)))
    end)

    it("cooldown, from the last success only, across a reload", function()
      swap(ada, NOOR)
      local switched = server:now()
      assert.same({ "cooldown", "Wait 3 s before you switch again." }, { swap(ada, TOMAS) })
      server:reload "crewswap"
      server:advance(switched + 2.7 - server:now())
      assert.same({ "cooldown", "Wait 1 s before you switch again." }, { swap(ada, TOMAS) })
      server:advance(switched + 3 - server:now())
      assert.equal("granted", (swap(ada, TOMAS)))
    end)

    it("invalid, for nobody, the dead and gone, and the cat", function()
      local gone = ada:entity("Character", TOMAS)
      server:entity("Character", TOMAS):despawn()
      assert.equal("invalid", select(2, ada:ask("swap", { target = gone })).reason)
      assert.same({ "invalid", "invalid" }, { (swap(ada, "nobody")), (swap(ada, "cat")) })
    end)

    it("taken, to the loser of a race", function()
      ada:post("swap", { target = ada:entity("Character", NOOR) })
      assert.same({ "taken", "Ada is playing Noor Haddad." }, { swap(ben, NOOR) })
    end)

    it("unavailable", function()
      ctl "injure noor"
      ctl "kill tomas"
      assert.same({ "unavailable", "Noor Haddad is unconscious." }, { swap(ada, NOOR) })
      assert.same({ "unavailable", "Tomas Lindqvist is dead." }, { swap(ada, TOMAS) })
    end)

    it("not-yours, by protect and by pool", function()
      swap(ben, NOOR)
      assert.equal("not-yours", (swap(ada, IDRIS)))
      ctl "owner tomas Ben"
      ctl "set crewswap.pool own"
      assert.equal("not-yours", (swap(ada, TOMAS)))
    end)
  end)

  it("keeps each player's view right after every kind of change", function()
    for _, step in ipairs {
      { function() end, "AB++", "AB++" },
      { function() swap(ada, NOOR) end, "+BA+", "-BA+" },
      { function() swap(ben, NOOR) end, "+BA+", "-BA+" },
      { "set crewswap.protect off", "+BA+", "+BA+" },
      { "set crewswap.pool own", "+BA+", "-BA+" },
      { "owner tomas Ben", "+BA-", "-BA+" },
      { "set crewswap.enabled off", "-BA-", "-BA-" },
      { "set crewswap.enabled on", "+BA-", "-BA+" },
      { "injure tomas", "+BA-", "-BA-" },
      { "revive tomas", "+BA-", "-BA+" },
      { "kill noor", "+B--", "-B-+" },
      { "bot idris", "+---", "-+-+" },
      { "round end", "AB+-", "AB++" },
      { function() ben:say "/release" end, "A-+-", "A+++" },
      { "round start", "AB+-", "AB++" },
    } do
      if type(step[1]) == "string" then
        ctl(step[1])
      else
        step[1]()
      end
      assert.same({ step[2], step[3] }, { view(ada), view(ben) })
    end
  end)

  it("makes a character yours when you play it first, only in the own pool", function()
    swap(ada, NOOR)
    ctl "set crewswap.pool own"
    swap(ben, TOMAS)
    assert.same(
      { nil, "Ben" },
      { server:entity("Character", NOOR).owner, server:entity("Character", TOMAS).owner.name }
    )
  end)

  it("hands a leaver's character to a bot, and gives a rejoiner their home only if it is Free", function()
    swap(ada, NOOR)
    ada:leave()
    assert.equal("-B++", view(ben))
    server:join("Ada"):leave()
    ada = server:join "Ada"
    assert.equal(MARA, playing "Ada")
    ada:leave()
    ctl "set crewswap.protect off"
    swap(ben, MARA)
    ada = server:join "Ada"
    assert.is_nil(playing "Ada")
    ctl "round end"
    assert.same({ MARA, IDRIS }, { playing "Ada", playing "Ben" })
  end)

  it("gives every player a home, recruiting until the berths run out", function()
    ctl "set crewswap.berths 10"
    for number = 3, 11 do
      server:join("P" .. number)
      assert.equal(number <= 10 and number or nil, (playing("P" .. number)))
    end
  end)

  it("keeps admin commands from ordinary players", function()
    assert.equal("You are not allowed to do that.", ada:say "/round end")
    ctl "grant Ada admin"
    ada:say "/round end"
    assert.is_false(server:entity("Round", "round").running)
  end)

  it("puts /swap through the same rules, with a denial in red on screen and in chat", function()
    ada:say "/swap Idris Okafor"
    local denial = { text = "Ben is playing Idris Okafor.", style = "red" }
    assert.same({ denial, denial }, { last(ada.toasts), last(ada.chat) })
    ada:say "/swap noor"
    assert.equal(NOOR, playing "Ada")
  end)

  it("lets a player without scripts play on, with private denials and one hint after 90 s", function()
    local cleo = server:join("Cleo", { scripts = false })
    assert.equal("Ada is playing Mara Voss.", cleo:say "/swap mara")
    assert.equal("You are now Tomas Lindqvist.", cleo:say "/swap tomas")
    server:reload "crewswap"
    server:advance(88)
    assert.equal(3, #cleo.chat)
    server:advance(200)
    assert.same({ 4, {} }, { #cleo.chat, ada.chat })
    assert.matches("--no-scripts", last(cleo.chat).text, 1, true)
  end)

  it("simulates jobs, injuries and conversations", function()
    ctl "set crewswap.simulate on"
    local seen = {}
    for _ = 1, 100 do
      server:advance(2)
      for _, row in ipairs(ada:panel "Crew") do
        seen[row.detail:match "^%S+%s+(.*)"] = true
      end
    end
    assert.is_true(seen.unconscious and seen.talking and seen["baking bread"] and seen["stirring the soup"])
  end)

  describe("on screen", function()
    it("greys a taken row with its controller, and dims one that is not Free", function()
      ctl "injure tomas"
      local rows = ada:panel "Crew"
      assert.same({ "green", "grey", "normal", "dim" }, { rows[1].style, rows[2].style, rows[3].style, rows[4].style })
      assert.same({ "Ada", "Ben" }, { rows[1].note, rows[2].note, rows[3].note })
      assert.equal(8, #rows)
    end)

    it("does nothing for your own row or a taken one", function()
      assert.is_false(sends_anything(function()
        ada:click("Crew", "Mara")
        ada:click("Crew", "Idris")
      end))
      assert.same({}, ada.chat)
    end)

    it("asks for a dimmed row, even in the cooldown, so that the server says why", function()
      ctl "injure tomas"
      ada:click("Crew", "Tomas")
      assert.same({ text = "Tomas Lindqvist is unconscious.", style = "red" }, last(ada.toasts))
      ada:click("Crew", "Noor")
      assert.is_true(sends_anything(function() ada:click("Crew", "Tomas") end))
    end)

    it("refuses a Free row locally in a conversation or the cooldown", function()
      ada:say "/swap noor"
      assert.is_false(sends_anything(function() ada:click("Crew", "Tomas") end))
      assert.same({ text = "Wait 3 s before you switch again.", style = "red" }, last(ada.chat))
      ctl "talk noor"
      assert.is_false(sends_anything(function() ada:click("Crew", "Tomas") end))
      assert.equal("Finish your conversation first.", last(ada.toasts).text)
    end)

    it("ignores a Free row during the camera transition", function()
      ctl "round end"
      assert.is_false(sends_anything(function() ada:click("Crew", "Noor") end))
      assert.equal("Round 1 is over.", last(ada.chat).text)
      server:advance(1.5)
      ada:click("Crew", "Noor")
      assert.equal("No round is running.", last(ada.chat).text)
    end)

    it("reorders rows by dragging, for this player alone, without a request", function()
      assert.is_false(sends_anything(function() ada:drag("Crew", "Noor", "Mara") end))
      server:reload("crewswap", { ["shared/extra.lua"] = "" })
      assert.matches("Noor", ada:panel("Crew")[1].text)
      assert.matches("Mara", ben:panel("Crew")[1].text)
    end)

    it("names the new character once, closes the menu and clears the selection", function()
      ada:click("You", "Options")
      assert.equal(4, #ada:panel "You")
      ada:click("Crew", "Noor")
      server:reload("crewswap", { ["shared/extra.lua"] = "" })
      assert.same(
        { "You are now Mara Voss.", "You are now Noor Haddad." },
        { ada.toasts[1].text, last(ada.toasts).text }
      )
      assert.same({ 2, 3, "  Noor Haddad" }, { #ada.toasts, #ada:panel "You", ada:row("Crew", "Noor").text })
    end)
  end)
end)
