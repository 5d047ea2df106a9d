local test = require "moonwire.test"

--- A game that gives each player a body and a focus, and uses the exports.
local GAME = {
  ["mod.lua"] = 'return { version = "1.0.0", depends = { voice = "*" } }',
  ["schema.mw"] = "entity Body { at: vec2 position }",
  ["server.lua"] = [[
    local mw = require "moonwire"
    local voice = mw.import "voice"
    local Body = mw.entity "Body"
    mw.on("join", function(player) mw.focus(player, Body:get(player.name) or Body:spawn({}, player.name), 100) end)
    mw.command("/shout", {}, function(player) mw.voice(player, "everyone") end)
    mw.command("/team <name> [fail]", {}, function(player, args)
      local denial = voice.set_channel(player, args.name)
      return denial or args.fail and mw.deny "failed" or voice.channel(player)
    end)
    mw.command("/die", {}, function(player)
      voice.silence(player, true)
      return tostring(voice.is_silenced(player))
    end)
  ]],
}

describe("voice", function()
  local server, ada, ben, cleo

  local function join_all()
    ada, ben, cleo = server:join("Ada", { host = true }), server:join "Ben", server:join "Cleo"
  end

  local function start(options)
    server = test.server(options or { mods = { "game" }, files = { game = GAME } })
    join_all()
  end

  --- Who is sent a speaker's frames.
  local function audience(speaker)
    speaker:speak(0.1)
    server:advance(0.5)
    local names = {}
    for _, client in ipairs { ada, ben, cleo } do
      names[#names + 1] = client:heard()[speaker.name] and client.name or nil
    end
    return table.concat(names, " ")
  end

  it("keeps voices in their room, also after a handover", function()
    start()
    server:place(ada, server:entity("Body", "Ada"))
    server:place(ben, server:entity("Body", "Ada"))
    assert.same({ "Ben", "Ada", "" }, { audience(ada), audience(ben), audience(cleo) })
    server:handover()
    assert.same({ "Ben", "Ada", "" }, { audience(ada), audience(ben), audience(cleo) })
  end)

  it("lets all hear all when it is the only mod, and shows who is speaking", function()
    start { mods = { "voice" } }
    assert.same({ "Ben Cleo", "Ada Cleo", "Ada Ben" }, { audience(ada), audience(ben), audience(cleo) })
    assert.equal("Nobody is speaking", ben:panel("Voice")[1].text)
    ada:speak(0.2)
    assert.equal("Ada", ben:panel("Voice")[1].text)
  end)

  it("takes in the players who are there when it is loaded", function()
    start { mods = { "chat" } }
    assert.equal("", audience(ada))
    assert(server:ctl "load voice")
    assert.equal("Ben Cleo", audience(ada))
  end)

  it("carries as far as the radius", function()
    start()
    server:entity("Body", "Ben").at = { x = 30, y = 0 }
    server:entity("Body", "Cleo").at = { x = 31, y = 0 }
    assert(server:ctl "set voice.mode distance")
    assert.same({ "Ben", "Ada Cleo" }, { audience(ada), audience(ben) })
    assert(server:ctl "set voice.radius 29")
    assert.equal("", audience(ada))
  end)

  it("tells a speaker once if the game gives them no focus to measure from", function()
    local function warnings(client)
      local count = 0
      for _, line in ipairs(client.chat) do
        count = count + (line.text:find "no position" and 1 or 0)
      end
      return count
    end
    start { mods = { "voice" } }
    assert.same({ "Ben Cleo", 0 }, { audience(ada), warnings(ada) })
    assert(server:ctl "set voice.mode distance")
    assert.same({ "", "", 1, 0 }, { audience(ada), audience(ada), warnings(ada), warnings(ben) })
    start()
    assert(server:ctl "set voice.mode distance")
    assert.same({ "Ben Cleo", 0 }, { audience(ada), warnings(ada) })
  end)

  it("keeps to channels, across a reload", function()
    start()
    assert.equal("This server has no voice channels.", ada:say "/channel red")
    assert(server:ctl "set voice.mode channel")
    assert.equal("Ben Cleo", audience(ada))
    ada:say "/channel Red"
    assert.equal("In red: Ada, Cleo", cleo:say "/channel red")
    server:reload("voice", { ["shared/new.lua"] = "" })
    assert.same({ "Cleo", "", "Ada" }, { audience(ada), audience(ben), audience(cleo) })
    assert.truthy(ada:row("Voice", "Channel: red"))
    assert.equal(1, #ben:entities "Member")
    cleo:leave()
    cleo = server:join "Cleo"
    assert.same({ "", "Cleo" }, { audience(ada), audience(ben) })
  end)

  it("refuses a channel that is full or misnamed, and leaves a newcomer in none if the first is full", function()
    start()
    assert(server:ctl "set voice.mode channel" and server:ctl "set voice.channel_size 2")
    assert.matches("up to 24 letters", ada:say("/channel " .. ("x"):rep(25)))
    cleo:leave()
    cleo = server:join "Cleo"
    assert.same(
      { "You are in no channel.", "That channel is full." },
      { cleo:say "/channel", cleo:say "/channel general" }
    )
    assert.same({ "Ben", "" }, { audience(ada), audience(cleo) })
    assert(server:ctl "set voice.mode everyone")
    assert.equal("Ada Ben", audience(cleo))
  end)

  it("lets a game choose the channels, inside its own transaction", function()
    start()
    assert(server:ctl "set voice.mode channel" and server:ctl "set voice.switching off")
    assert.equal("The game chooses your channel.", ben:say "/channel red")
    assert.same({ "red", "red" }, { ada:say "/team red", ben:say "/team red" })
    cleo:say "/team red fail"
    assert.same({ "Ben", "In general: Cleo" }, { audience(ada), cleo:say "/channel" })
    assert.equal("true", ada:say "/die")
    assert.equal("", audience(ada))
  end)

  it("silences a player over every mod's routes, through a rejoin and a restart", function()
    start()
    ben:say "/shout"
    cleo:say "/silence Ben"
    assert.equal("Ada Cleo", audience(ben))
    assert.equal("Ben is silenced.", ada:say "/silence ben")
    assert.same({ "", "Ben Cleo" }, { audience(ben), audience(ada) })
    assert.truthy(ben:row("Voice", "You are silenced"))
    server:restart()
    join_all()
    assert.equal("", audience(ben))
    assert.matches("You have been silenced", ben.chat[1].text)
    ben:leave()
    assert.equal("Silenced: Ben (#2)", (server:ctl "silence"))
    assert.equal("Ben can be heard again.", (server:ctl "unsilence ben"))
    assert.equal("Nobody called Ben is silenced.", ada:say "/unsilence Ben")
    ben = server:join "Ben"
    assert.equal("Ada Cleo", audience(ben))
  end)

  it("follows the settings that a restore brings back", function()
    start { mods = { "voice" } }
    assert(server:ctl "save open" and server:ctl "set voice.mode distance")
    assert.equal("", audience(ada))
    assert(server:ctl "restore open")
    assert.equal("Ben Cleo", audience(ada))
  end)

  it("keeps today's silences through a restore, and through a restart after it", function()
    start { mods = { "voice" } }
    assert(server:ctl "silence Ben" and server:ctl "save old")
    assert(server:ctl "unsilence Ben" and server:ctl "silence Cleo" and server:ctl "restore old")
    assert.same({ "Ada Cleo", "" }, { audience(ben), audience(cleo) })
    assert.same({}, cleo:entities "Silence")
    server:restart()
    join_all()
    assert.same({ "Ada Cleo", "" }, { audience(ben), audience(cleo) })
    assert(server:ctl "unload voice" and server:ctl "load voice")
    assert.equal("", audience(cleo))
    assert.equal("Silenced: Cleo (#3)", (server:ctl "silence"))
  end)

  it("keeps its channels and silences through a change of host", function()
    start { mods = { "voice" } }
    assert(server:ctl "set voice.mode channel" and server:ctl "silence Ben")
    cleo:say "/channel red"
    server:handover()
    assert.same({ "Ben", "", "" }, { audience(ada), audience(ben), audience(cleo) })
  end)
end)
