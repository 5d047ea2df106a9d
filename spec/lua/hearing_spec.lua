--- A client's half of voice: what it hears, and what it tells scripts.
local inline = require "spec.support.inline"
local loss = require "spec.support.loss"
local speech = require "spec.support.speech"
local talk = require "spec.support.talk"
local test = require "moonwire.test"

local LEAST_LIKENESS = 0.9
local TONE = speech.tone(0.4, 4000)

local REPORTER = [[mw.on_speaking(function(player, on)
  print(">", player.name, on, #mw.speakers(), mw.voice_distance(player))
end)]]

--- Ada's gain follows the line "/gain N".
local GAINS = [[mw.command("/gain <n:float>", { by = "anyone" }, function(_, args)
  for _, player in ipairs(mw.players()) do
    if player.name == "Ada" then mw.voice_gain(player, args.n) end
  end
  if args.n == 3 then error "changed my mind" end
end)]]

--- How loud the listener hears the middle of a tone, as a share of how loud it was spoken.
local function loudness(server, speaker, listener)
  local heard = talk.run(server, { [speaker] = TONE }, listener, 0.7)
  return speech.level(heard:sub(2 * 9600 + 1, 2 * 14400)) / speech.level(TONE:sub(1, 2400))
end

describe("a client's voice", function()
  it("tells scripts who is speaking, even if it plays no sound", function()
    local server = talk.serve { client = REPORTER }
    local ada, ben = server:join "Ada", server:join "Ben"
    server:advance(0.2)
    talk.run(server, { [ada] = TONE }, nil, 0.2)
    assert.is_true(ben.node:call("screen").players[1].speaking)
    server:advance(1) -- Ada's host stops giving samples, and does not say so
    assert.same({ "Ada true 1 0.0", "Ada false 0 nil" }, inline.said(ben))
    assert.same(inline.said(ben), inline.said(ada))
    assert.is_nil(ben.node:call("screen").players[1].speaking)
  end)

  it("sends only around loud sound with voice activation, and nothing before it is ready", function()
    local server = talk.serve()
    local ben, ada = server:join "Ben", server:join("Ada", { wait = false })
    assert(ada.node:speak(TONE))
    assert(ada.node:stop_speaking())
    server:advance(1)
    local hum = speech.tone(0.6, 100)
    talk.run(server, { [ada] = hum }, ben, 0.6, 0.01)
    assert.equal(0, ben.node:call("voice_counts").received)
    talk.run(server, { [ada] = TONE .. hum }, ben, 1, 0.01)
    assert.equal(20 + 15, ben.node:call("voice_counts").received)
  end)

  it("mixes speakers, and plays nothing stale to a host that starts listening late", function()
    local server = talk.serve()
    local ada, ben, cy = server:join "Ada", server:join "Ben", server:join "Cy"
    server:advance(0.2)
    talk.run(server, { [ada] = TONE }, nil, 2)
    assert.equal(0, speech.level(talk.run(server, {}, ben, 0.3)))
    local heard = talk.run(server, { [ada] = TONE, [cy] = ("\0\0"):rep(19200) .. TONE }, ben, 1)
    for _, start in ipairs { 9600, 28800 } do
      assert.near(2828, speech.level(heard:sub(2 * start + 1, 2 * start + 9600)), 300)
    end
  end)

  it("multiplies the mods' gains, keeps one through a reload, and drops it with its mod or its callback", function()
    local route = 'mw.on("join", function(player) mw.voice(player, "everyone") end)'
    local server = inline.serve_all {
      route = { server = route, client = 'mw.on("load", function() mw.voice_gain(mw.player(1), 0.5) end)' },
      gains = { client = GAINS },
    }
    local ada, ben = server:join "Ada", server:join "Ben"
    server:advance(0.2)
    assert.near(0.5, loudness(server, ada, ben), 0.05)
    ben:say "/gain 4"
    server:expect_error "changed my mind"
    ben:say "/gain 3"
    server:edit("gains", inline.files { client = GAINS .. " -- edited" })
    server:reload "gains"
    assert.near(2, loudness(server, ada, ben), 0.2)
    assert(server.node:call("ctl", { "unload", "gains" }).ok)
    server:advance(0.3)
    assert.near(0.5, loudness(server, ada, ben), 0.05)
  end)

  it("fades with distance under the shipped mod, unless another route carries it too", function()
    local game = {
      ["mod.lua"] = 'return { version = "1.0.0" }',
      ["schema.mw"] = "entity Body { at: vec2 position }",
      ["server.lua"] = [[
        local mw = require "moonwire"
        local Body = mw.entity "Body"
        mw.on("join", function(player) mw.focus(player, Body:spawn({}, player.name), 100) end)
        mw.command("/radio", {}, function(player) mw.voice(player, "everyone") end)
      ]],
    }
    local server = test.server { mods = { "game", "voice" }, files = { game = game } }
    local ada, ben = server:join "Ada", server:join "Ben"
    assert(server:ctl "set voice.mode distance" and server:ctl "set voice.radius 40")
    for x, share in pairs { [0] = 1, [20] = 0.75, [36] = 0.19 } do
      server:entity("Body", "Ben").at = { x = x, y = 0 }
      server:advance(0.2)
      assert.near(share, loudness(server, ada, ben), 0.1 * share)
    end
    ada:say "/radio"
    assert.near(1, loudness(server, ada, ben), 0.1)
  end)

  it("does not let frames in the player's own name hide that they are sending", function()
    local server = talk.serve()
    local ada = server:join "Ada"
    talk.run(server, { [ada] = TONE }, nil, 0.2)
    ada.node:call("speech_ended", ada:me().id)
    assert.is_true(ada.node:call("screen").players[1].speaking)
  end)

  it("keeps a player's mute whatever scripts do, also when the speaker comes back under another name", function()
    local server = talk.serve { client = GAINS }
    local ada, ben = server:join "Ada", server:join "Ben"
    assert.equal("Nobody here is called Zed.", ben:say "/mute Zed")
    assert.equal("That is you.", ben:say "/mute ben")
    assert.equal("You have not muted Ada.", ben:say "/unmute Ada")
    assert.equal("You no longer hear Ada's voice.", ben:say "/mute ada")
    ben:say "/gain 4"
    assert.equal(0, loudness(server, ada, ben))
    ada:leave()
    ada = server:join("Eve", { account = "Ada" })
    assert.equal(0, loudness(server, ada, ben))
    assert.equal("You hear Eve's voice again.", ben:say "/unmute Eve")
    assert.near(1, loudness(server, ada, ben), 0.1)
  end)

  it("passes its mutes to the next node, by name if the server is another", function()
    local server = talk.serve()
    local cy, ada, ben = server:join "Cy", server:join "Ada", server:join "Ben"
    ben.node:call("inherit_mutes", { server_key = "other", ids = { [1] = "Ada" }, names = {} })
    server:advance(0.2)
    assert.equal(0, loudness(server, ada, ben))
    assert.is_true(ben.node:call("voice_counts").received > 0, "the client itself silenced them")
    assert.near(1, loudness(server, cy, ben), 0.1)
    ben:say "/unmute Ada"
    assert.near(1, loudness(server, ada, ben), 0.1)
  end)

  it("goes on after a change of host, and so does a mute", function()
    local server = talk.serve(nil, { jitter = 0 })
    local ada, ben, cy = server:join "Ada", server:join "Ben", server:join "Cy"
    ben:say "/mute Cy"
    assert.near(1, loudness(server, ada, ben), 0.1)
    server:handover()
    server:advance(0.2)
    assert.near(1, loudness(server, ada, ben), 0.1)
    assert.equal(0, loudness(server, cy, ben))
  end)

  it("still runs a mod's own /mute, which cannot take the player's away", function()
    local server = talk.serve {
      server = [[mw.command("/mute <what:text>", {}, function(_, args) return "mod: " .. args.what end)]],
    }
    local ada, ben = server:join "Ada", server:join "Ben"
    assert.equal("mod: the music", ben:say "/mute the music")
    assert.equal(1, #ben.chat)
    assert.equal("mod: Ada", ben:say "/mute Ada")
    assert.equal(0, loudness(server, ada, ben))
  end)
end)

describe("speech from espeak-ng, on links with 100 ms round trip, 20 ms jitter and 10% loss,", function()
  local spoken
  lazy_setup(function() spoken = speech.say(speech.TEXT) end)

  it("is judged by a measure that rejects other speech, and gaps that nothing fills", function()
    assert.near(1, speech.compare(spoken, spoken, 0, 0), 1e-6)
    assert.is_true(speech.compare(spoken, speech.say(speech.OTHER_TEXT), 0, 0.25) < 0.5)
    assert.is_true(speech.compare(spoken, speech.with_gaps(spoken, 1 - 0.9 ^ 2), 0, 0) < LEAST_LIKENESS - 0.03)
  end)

  --- The delay runs from a sample's time at the speaker to its time at the listener. Each link adds 50 ms of it.
  it("arrives like the original, with at most 120 ms added to the delay of two such links", function()
    local _ <close> = loss.expect(0.1)
    local server = talk.serve(nil, { latency = 0.05, jitter = 0.02, loss = 0.1 })
    local ada, ben = server:join "Ada", server:join "Ben"
    server:advance(2)
    local heard = talk.run(server, { [ada] = spoken }, ben, #spoken / 2 / speech.RATE + 0.5)
    local likeness, mean_s, longest_s = speech.compare(spoken, heard, 0.05, 0.3)
    assert.is_true(likeness >= LEAST_LIKENESS, likeness)
    assert.is_true(mean_s > 0.1 and longest_s <= 0.1 + 0.12, longest_s)
    local counts = ben.node:call "voice_counts"
    assert.is_true(counts.recovered > counts.concealed and counts.concealed > 0)
  end)
end)
