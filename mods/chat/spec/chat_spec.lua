local test = require "moonwire.test"

describe("chat", function()
  local server, ada, ben

  local function heard(client) return client.chat[#client.chat].text end

  before_each(function()
    server = test.server { mods = { "chat" } }
    ada, ben = server:join "Ada", server:join("Ben", { scripts = false })
  end)

  it("reaches everyone, with scripts or without", function()
    ada:say "100% <fine> %s"
    assert.equal("Ada: 100% <fine> %s", heard(ben))
    ben:say "/me waves"
    assert.equal("* Ben waves", heard(ada))
  end)

  it("has a channel for the whole fleet, and a way to its other servers", function()
    ada:say "/all hello"
    assert.equal("[all] Ada: hello", heard(ben))
    assert.equal("Servers: local (2/256, you are here)", ada:say "/server")
    assert.equal('You stay here. There is no server "mars".', ada:say "/server Mars")
  end)

  it("does not repeat what a forgotten player has said", function()
    ada:say "my number"
    ada:say "/all my number"
    ben:say "noted"
    server:ctl "forget-player Ada"
    local cleo = server:join "Cleo"
    assert.same({ "Ben: noted", "Cleo joined." }, { cleo.chat[1].text, cleo.chat[2].text })
  end)

  it("keeps a whisper between two", function()
    local cleo = server:join "Cleo"
    assert.equal("You whisper to Ben: psst", ada:say "/w ben psst")
    assert.same({ "Ada whispers: psst", "Cleo joined." }, { heard(ben), heard(cleo) })
  end)

  it("shows a newcomer the last lines, across a reload", function()
    server:ctl "set chat.history 2"
    for number = 1, 3 do
      ada:say(tostring(number))
    end
    server:reload "chat"
    local chat = server:join("Cleo").chat
    assert.same({ "Ada: 2", "Ada: 3", "Cleo joined." }, { chat[1].text, chat[2].text, chat[3].text })
  end)

  it("says who left, unless that is switched off", function()
    ben:leave()
    server:ctl "set chat.announce off"
    server:join "Cleo"
    assert.equal("Ben left.", heard(ada))
  end)

  it("does not say who joins a crowd", function()
    server:ctl "set chat.announce_up_to 3"
    server:join "Cleo"
    server:join "Dev"
    assert.equal("Cleo joined.", heard(ada))
  end)
end)

describe("chat in rooms", function()
  local GAME = {
    ["mod.lua"] = 'return { version = "1.0.0" }',
    ["schema.mw"] = "entity Hall {}",
    ["server.lua"] = 'require("moonwire").entity("Hall"):spawn({}, 1)',
  }
  local server, hall, ada, ben, cleo

  local function lines(client)
    local all = {}
    for index, line in ipairs(client.chat) do
      all[index] = line.text
    end
    return table.concat(all, " | ")
  end

  before_each(function()
    server = test.server { mods = { "chat", "game" }, files = { game = GAME } }
    server:ctl "set chat.announce off"
    hall, ada, ben, cleo = server:entity("Hall", 1), server:join "Ada", server:join "Ben", server:join "Cleo"
    server:place(ada, hall)
    server:place(ben, hall)
  end)

  it("stays where it was said", function()
    ada:say "/me hides"
    cleo:say "anyone?"
    assert.same({ "* Ada hides", "* Ada hides", "Cleo: anyone?" }, { lines(ada), lines(ben), lines(cleo) })
  end)

  it("reaches every room from the operator, and with /all", function()
    server:ctl "say closing soon"
    ada:say "/all bye"
    for _, client in ipairs { ada, ben, cleo } do
      assert.equal("#server: closing soon | [all] Ada: bye", lines(client))
    end
  end)

  it("has a history for each room, with what was said to all, across a reload", function()
    server:ctl "say 1"
    cleo:say "2"
    ada:say "3"
    server:ctl "say 4"
    server:reload "chat"
    ben:leave()
    assert.equal("#server: 1 | Ada: 3 | #server: 4", lines(server:join "Ben"))
    assert.equal("#server: 1 | Cleo: 2 | #server: 4", lines(server:join "Dev"))
  end)

  it("forgets the history of a room that has gone", function()
    local HAS_HISTORY = 'next(require("moonwire").keep "rooms") ~= nil'
    ada:say "secret"
    server:advance(11)
    assert.is_true(server:eval("chat", HAS_HISTORY))
    hall:despawn()
    ben:leave()
    assert.equal("", lines(server:join "Ben"))
    server:advance(11)
    assert.is_false(server:eval("chat", HAS_HISTORY))
  end)
end)
