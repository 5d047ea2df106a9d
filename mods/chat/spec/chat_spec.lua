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
    assert.equal("[local] Ada: hello", heard(ben))
    assert.equal("Servers: local (2/256, you are here)", ada:say "/server")
    assert.equal('You stay here. There is no server "mars".', ada:say "/server Mars")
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
