--- The server's half of voice: who is sent whose frames.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"
local puppet = require "spec.support.puppet"
local voices = require "spec.support.voices"

local SCHEMA = "entity Body { at: vec2 position }"
local SERVER = [[
  local Body = mw.entity "Body"
  function place(name, x)
    local body = Body:get(name) or Body:spawn({}, name)
    body.at = { x = x, y = 0 }
    mw.focus(P(name), body, 1)
  end
  mw.on_speaking(function(player, is_speaking) print(">", player.name, is_speaking, #mw.speakers()) end)
  mw.admit(function(player) return player.name == "Eve" and mw.deny "no" or nil end)
]]

describe("voice", function()
  local server, ada, ben, cleo

  local function eval(code, mod) return table.unpack(limits.ctl(server, "eval", mod or "m", code).values) end

  --- Ada sends a frame. Returns who got it, with a name for each copy.
  local function audience()
    server:advance(0.1)
    voices.send(ada, 1, "words")
    server:advance(0.1)
    local names = {}
    for name, listener in pairs { Ada = ada, Ben = ben, Cleo = cleo } do
      for _ in ipairs(voices.take(listener)) do
        names[#names + 1] = name
      end
    end
    table.sort(names)
    return table.concat(names, " ")
  end

  before_each(function()
    server = voices.serve({ schema = SCHEMA, server = SERVER }, nil, { other = {} })
    ada, ben, cleo = voices.join(server, "Ada"), voices.join(server, "Ben"), voices.join(server, "Cleo")
  end)

  it("reaches nobody until a mod says so, and never the speaker", function()
    assert.equal("", audience())
    eval 'mw.voice(P "Ada", "everyone")'
    assert.equal("Ben Cleo", audience())
    eval 'mw.voice(P "Ada", { P "Ada", P "Cleo", P "Cleo" })'
    assert.equal("Cleo", audience())
    eval 'mw.voice(P "Ada", {})'
    assert.equal("", audience())
    eval 'mw.voice(P "Ada", mw.players()); mw.voice(P "Ada", nil)'
    assert.equal("", audience())
  end)

  it("passes a frame on unchanged, and no byte of it to a player who was not chosen", function()
    eval 'mw.voice(P "Ada", { P "Ben" })'
    voices.send(ada, 65535, "a secret plan")
    voices.send(ada, 0, "", voices.END)
    server:advance(1)
    assert.same({
      { speaker = ada.id, distance = 0, sequence = 65535, flags = 0, payload = "a secret plan" },
      { speaker = ada.id, distance = 0, sequence = 0, flags = voices.END, payload = "" },
    }, voices.take(ben))
    assert.same({}, cleo.packets[voices.CHANNEL])
    assert.is_true(#cleo.packets[0] > 0)
    for _, packets in pairs(cleo.packets) do
      assert.is_nil(table.concat(packets):find "secret")
    end
  end)

  it("goes by the distance between focuses, and tells it to the listener", function()
    eval 'mw.voice(P "Ada", { radius = 10 }); place("Ben", 4)'
    assert.equal("", audience())
    eval 'place("Ada", 0)'
    assert.equal("Ben", audience())
    eval 'place("Cleo", 10)'
    assert.equal("Ben Cleo", audience())
    voices.send(ada, 2, "x")
    server:advance(0.1)
    assert.same({ 102, 255 }, { voices.take(ben)[1].distance, voices.take(cleo)[1].distance })
    server:entity("Body", "Cleo").at = { x = 10.01, y = 0 }
    assert.equal("Ben", audience())
    eval 'mw.focus(P "Ben", nil)'
    assert.equal("", audience())
  end)

  for _, route in ipairs { '"room"', "{ radius = 10 }" } do
    it("stays in the speaker's room with the route " .. route, function()
      eval('place("Ada", 0); place("Ben", 1); place("Cleo", 2); mw.voice(P "Ada", ' .. route .. ")")
      assert.equal("Ben Cleo", audience())
      eval 'hall, cellar = mw.entity("Body"):spawn(), mw.entity("Body"):spawn(); mw.place(P "Ben", hall)'
      assert.equal("Cleo", audience())
      eval 'mw.place(P "Ada", cellar)'
      assert.equal("", audience())
      eval 'mw.place(P "Ada", hall); mw.place(P "Cleo", cellar)'
      assert.equal("Ben", audience())
      eval "hall:despawn(); cellar:despawn()"
      assert.equal("Ben Cleo", audience())
    end)

    it("follows a move before the next tick with the route " .. route, function()
      server = voices.serve({ schema = SCHEMA, server = SERVER }, { tick = 2 })
      ada, ben, cleo = voices.join(server, "Ada"), voices.join(server, "Ben"), voices.join(server, "Cleo")
      eval('place("Ada", 0); place("Ben", 1); place("Cleo", 2); mw.voice(P "Ada", ' .. route .. ")")
      server:advance(2)
      local function speak_and(code)
        voices.send(ada, 1, "words")
        for _ = 1, 3 do
          server.world.now_ns = server.world.now_ns + 1000000
          server.world.simnet.set_time(server.world.now_ns)
          for _, member in ipairs(server.world.members) do
            member.node:update(server.world.now_ns)
          end
        end
        eval(code)
      end
      local ticks = voices.status(server).ticks
      speak_and 'mw.place(P "Ben", mw.entity("Body"):get "Ben")'
      speak_and 'mw.place(P "Ada", mw.entity("Body"):get "Ben")'
      speak_and "nil"
      assert.same({ ticks, 3 }, { voices.status(server).ticks, voices.status(server).voice_frames_in })
      server:advance(1)
      assert.same({ 2, 2, 4 }, { #voices.take(ben), #voices.take(cleo), voices.status(server).voice_frames_out })
    end)
  end

  it("crosses rooms by a list, or to everyone", function()
    eval 'mw.place(P "Ben", mw.entity("Body"):spawn()); mw.voice(P "Ada", "everyone")'
    assert.equal("Ben Cleo", audience())
    eval 'mw.voice(P "Ada", { P "Ben" })'
    assert.equal("Ben", audience())
  end)

  it("joins the routes of two mods, and lets either silence the speaker", function()
    eval 'place("Ada", 0); place("Ben", 5); mw.voice(P "Ada", { radius = 10 })'
    eval('mw.voice(P "Ada", { P "Ben", P "Cleo" })', "other")
    assert.equal("Ben Cleo", audience())
    voices.send(ada, 2, "x")
    server:advance(0.1)
    assert.same({ 0, 0 }, { voices.take(ben)[1].distance, voices.take(cleo)[1].distance })
    eval 'mw.silence(P "Ada", true)'
    eval('mw.silence(P "Ada", false)', "other")
    assert.equal("", audience())
    assert.equal(1, voices.status(server).voice_dropped.silenced)
    eval 'mw.silence(P "Ada", false)'
    eval('mw.voice(P "Ada", nil)', "other")
    assert.equal("Ben", audience())
  end)

  it("undoes a route with its transaction, and copies its list", function()
    eval 'local list = { P "Ben" }; mw.voice(P "Ada", list); list[1] = P "Cleo"'
    assert.matches(
      "oops",
      inline.error_of(eval, 'mw.voice(P "Ada", "everyone"); mw.silence(P "Ada", true); error "oops"')
    )
    assert.equal("Ben", audience())
  end)

  it("keeps a route through a reload, and ends it and a silence with their mod", function()
    eval 'mw.voice(P "Ada", { P "Ben" })'
    eval('mw.voice(P "Ada", { P "Cleo" })', "other")
    server:edit("other", { ["shared/new.lua"] = "" })
    assert(server:command "reload other")
    assert.equal("Ben Cleo", audience())
    eval('mw.silence(P "Ada", true)', "other")
    assert(server:command "unload other")
    assert.equal("Ben", audience())
    assert(server:command "load other")
    assert.equal("Ben", audience())
  end)

  it("ends a route when its speaker leaves, and not when a listener does", function()
    local dev = server:join "Dev"
    eval 'mw.voice(P "Dev", "everyone"); mw.voice(P "Cleo", { P "Dev" })'
    dev:leave()
    dev = server:join "Dev"
    dev:speak(0.1)
    voices.send(cleo, 1, "x")
    server:advance(0.1)
    assert.same({ {}, { Cleo = 1 } }, { voices.take(ben), dev:heard() })
  end)

  it("is sent only to a client that asks for it, less the speakers whom it blocks", function()
    eval 'mw.voice(P "Ada", "everyone")'
    cleo = voices.join(server, "Dev", true)
    assert.equal("Ben", audience())
    ben:send(0, puppet.control("listen", false))
    cleo:send(0, puppet.control("listen", true, { ben.id, "junk", ada.id + (1 << 32) }))
    assert.equal("Cleo", audience())
    cleo:send(0, puppet.control("listen", true, { ben.id, ada.id }))
    assert.equal("", audience())
    ben:send(0, puppet.control("listen", "yes"))
    server:advance(0.2)
    assert.equal(1, ben:heard "a malformed listen")
  end)

  it("is neither heard from nor sent to a player whom the mods have yet to admit", function()
    local eve = puppet.join(server, { name = "Eve" }, false)
    server:advance(0.3)
    eval 'mw.voice(P "Ada", "everyone"); mw.voice(P "Eve", "everyone")'
    eve:send(0, puppet.control("listen", true))
    voices.send(eve, 1, "x")
    assert.equal("Ben Cleo", audience())
    assert.same({}, voices.take(eve))
  end)

  it("drops and counts a malformed frame, and keeps the connection", function()
    eval 'mw.voice(P "Ada", "everyone")'
    for _, packet in ipairs { "", "\0\0", voices.frame(1, ""), voices.frame(1, "x", 2) } do
      ada:send(voices.CHANNEL, packet)
    end
    assert.equal("Ben Cleo", audience())
    local status = voices.status(server)
    assert.same({ 5, 2, 4 }, { status.voice_frames_in, status.voice_frames_out, status.voice_dropped.malformed })
  end)

  it("tells scripts who is speaking", function()
    for sequence = 1, 25 do
      voices.send(ada, sequence, "x")
      server:advance(0.02)
    end
    assert.equal("Ada", eval "mw.speakers()[1].name")
    server:advance(0.4)
    assert.same({ "Ada true 1", "Ada false 0" }, inline.said(server))
  end)

  it("forwards between ticks, and polls often only while somebody could be heard", function()
    local function longest_wait_ms()
      local longest = 0
      for _ = 1, 40 do
        server:advance(0.005)
        longest = math.max(longest, (server.node:update(server.world.now_ns)))
      end
      return longest / 1e6
    end
    voices.send(ada, 1, "unheard")
    assert.is_true(longest_wait_ms() > 20)
    eval 'mw.voice(P "Ada", "everyone")'
    assert.equal(8, longest_wait_ms())
    local ticks = voices.status(server).ticks
    server.world:wait_for("a tick", function() return voices.status(server).ticks > ticks end)
    voices.send(ada, 2, "heard")
    for _ = 1, 4 do
      server:advance(0.001)
    end
    assert.same({ 1, ticks + 1 }, { #voices.take(ben), voices.status(server).ticks })
    assert.equal(4, longest_wait_ms())
    server:advance(5)
    assert.equal(8, longest_wait_ms())
    eval 'mw.voice(P "Ada", nil)'
    eval('mw.voice(P "Ben", "everyone")', "other")
    local dev = server:join "Dev"
    eval 'mw.voice(P "Dev", "everyone")'
    dev:leave()
    assert(server:command "unload other")
    assert.is_true(longest_wait_ms() > 20)
  end)

  it("delivers frames that the network has reordered, and no duplicate", function()
    eval 'mw.voice(P "Ada", "everyone")'
    server.world.simnet.set_link(0.05, 0.045, 0, 0.3, 7)
    local dev = puppet.connect(server.port, { name = "Dev", scripts = false })
    table.insert(server.world.members, dev)
    server.world:wait_for("a welcome", function() return dev.packets[0][1] end)
    dev:send(0, puppet.control("listen", true))
    server:advance(1)
    eval 'mw.voice(P "Dev", "everyone")'
    for sequence = 1, 100 do
      voices.send(ada, sequence, "down")
      voices.send(dev, sequence, "up")
      server:advance(0.02)
    end
    server:advance(0.5)
    for _, listener in ipairs { ada, dev } do
      local frames, overtaken = voices.take(listener), 0
      for index = 2, #frames do
        overtaken = overtaken + (frames[index].sequence < frames[index - 1].sequence and 1 or 0)
      end
      assert.same({ 100, true }, { #frames, overtaken > 0 })
    end
  end)

  it("names what is wrong with a call", function()
    for code, says in pairs {
      ['mw.voice("Ada", nil)'] = "mw.voice's first argument must be a player, not string",
      ['mw.voice(P "Ada", "all")'] = '"everyone" or nil, not "all"',
      ['mw.voice(P "Ada", false)'] = "or nil, not boolean",
      ['mw.voice(P "Ada", P "Ben")'] = "or nil, not player",
      ['mw.voice(P "Ada", { 1 })'] = "each of mw.voice's listeners must be a player, not number",
      ['mw.voice(P "Ada", { [P "Ben"] = true })'] = "mw.voice's listeners must be a list",
      ['mw.voice(P "Ada", { P "Ben", radius = 1 })'] = "mw.voice's listeners must be a list",
      ['mw.voice(P "Ada", { radios = 1 })'] = 'second argument has no "radios"',
      ['mw.voice(P "Ada", { radius = 0 / 0 })'] = "radius must be 0 or more",
      ['mw.silence(P "Ada")'] = "mw.silence's second argument must be a boolean, not nil",
    } do
      assert.matches(says, inline.error_of(eval, code), 1, true)
    end
  end)
end)

describe("voice after the host's crash", function()
  --- Routes this large would otherwise wait for their turn to be sent to the standby.
  local FILL = [[for _, speaker in ipairs(mw.players()) do
    mw.task(function()
      local players, list = mw.players(), {}
      for index = 1, 4096 do list[index] = players[math.random(#players)] end
      mw.voice(speaker, list)
    end)
  end]]

  it("follows the last routes and silences, however large the routes are", function()
    local others = {}
    for index = 1, 8 do
      others["other" .. index] = {}
    end
    local server = voices.serve(
      { server = 'mw.command("/hush", {}, function(p) mw.silence(p, true) return "done" end)' },
      nil,
      others
    )
    local clients = {}
    for index = 1, 8 do
      clients[index] = server:join("Player" .. index)
    end
    server:standby()
    for name in pairs(others) do
      if name ~= "m" then server.node:call("ctl", { "eval", name, FILL }) end
    end
    server:advance(0.06)
    assert.equal("done", clients[1]:say "/hush")
    server:crash()
    clients[1]:speak(0.1)
    clients[2]:speak(0.1)
    server:advance(0.2)
    assert.same({ Player2 = 5 }, clients[3]:heard())
  end)
end)
