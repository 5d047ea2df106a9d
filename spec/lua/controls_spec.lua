local inline = require "spec.support.inline"
local loss = require "spec.support.loss"

local SCHEMA = [[
  entity Cab { driver: player?, angle: int }
  input steer by driver(cab) rate(10/s) { angle: int, cab: Cab }
  input free  by anyone { cab: Cab, angle: int }
  hold  horn  by driver(cab) rate(3/s) { cab: Cab, pitch: int }
  hold  ready by anyone
  request poke by owner(cab) { cab: Cab, angle: int }]]

local SERVER = [[local Cab = mw.entity "Cab"
  for key = 1, 2 do if not Cab:get(key) then Cab:spawn({}, key) end end
  mw.guard("driver", function(player, cab) return cab.driver == player or player:has_role "guest" end)
  local function steer(player, msg) msg.cab.angle = msg.angle; print(">", msg.cab.key, msg.angle) end
  mw.handle("steer", steer)
  mw.handle("free", steer)
  mw.handle("poke", function(_, msg) msg.cab.angle = msg.angle end)
  mw.handle("ready", function(_, _, down) print(">", "ready", down, #mw.held "ready") end)
  mw.handle("horn", function(player, msg, down)
    if msg.pitch == 13 then return mw.deny "unlucky" end
    print(">", player.name, down and "down" or "up", msg.pitch, #mw.held("horn", msg.cab))
  end)
  mw.on("leave", function() print "> leave" end)]]

local CLIENT = [[local Cab = mw.entity "Cab"
  mw.on("denied", function(name, denial) print(">", name, denial.reason) end)
  mw.command("/poke <key:int> <angle:int>", {}, function(_, args)
    mw.post("poke", { cab = Cab:get(args.key), angle = args.angle })
  end)]]

local function open(options)
  local server = inline.serve({ schema = SCHEMA, server = SERVER, client = CLIENT }, options)
  local ada, cab = server:join("Ada", { trace = { "m" } }), server:entity("Cab", 1)
  cab.driver = server:player "Ada"
  return server, ada, cab
end

describe("an input", function()
  it("keeps only the latest for each message and entity", function()
    local server, ada, cab = open()
    for angle = 1, 5 do
      ada:post("free", { cab = cab, angle = angle })
      ada:post("free", { cab = server:entity("Cab", 2), angle = -angle })
    end
    server:advance(1)
    assert.same({ { "1 5", "2 -5" }, {} }, { inline.said(server), ada.answers })
  end)

  it("runs at most once and in order through loss, and the last one always arrives", function()
    local _ <close> = loss.expect(0.3)
    for seed = 1, 10 do
      local server, ada, cab = open { latency = 0.07, jitter = 0.05, loss = 0.3, duplicates = 0.3, seed = seed }
      for angle = 1, 60 do
        ada:post("free", { cab = cab, angle = angle })
        server:advance(0.03)
      end
      server:advance(2)
      local last = 0
      for _, line in ipairs(inline.said(server)) do
        assert.is_true(tonumber(line:match "%d+$") > last)
        last = tonumber(line:match "%d+$")
      end
      assert.equal(60, last)
    end
  end)

  it("waits when it is over its rate, so the last one still counts and holds up no other", function()
    local server, ada, cab = open()
    for angle = 1, 90 do
      ada:post("steer", { cab = cab, angle = angle })
      server:advance(1 / 90)
    end
    ada:post("free", { cab = server:entity("Cab", 2), angle = 7 })
    server:advance(0.02)
    assert.equal(7, server:entity("Cab", 2).angle)
    server:advance(0.2)
    assert.equal(90, cab.angle)
    assert.near(21, #inline.said(server), 1)
  end)

  it("tells its sender and the log once when it is refused", function()
    local server, _, cab = open()
    local ben = server:join "Ben"
    for angle = 1, 5 do
      ben:post("steer", { cab = cab, angle = angle })
      server:advance(0.2)
    end
    assert.same(
      { { "steer forbidden" }, 1, 0 },
      { inline.said(ben), inline.count(server.log, "refused m.steer for Ben"), cab.angle }
    )
    assert.same({ forbidden = 5 }, select(2, server:ctl "status").refusals)
  end)
end)

describe("a hold", function()
  local server, ada, cab
  before_each(function()
    server, ada, cab = open()
    ada:hold("horn", { cab = cab, pitch = 3 }, true)
  end)

  local function since_the_press()
    server:advance(0.2)
    return { table.unpack(inline.said(server), 2) }
  end

  it("is kept for each sender, so one's release leaves the other's", function()
    local ben = server:join "Ben"
    server:ctl "grant Ben guest"
    ben:hold("horn", { cab = cab, pitch = 4 }, true)
    ada:hold("horn", { cab = cab }, false)
    ben:hold("horn", { cab = cab }, false)
    assert.same({ "Ada down 3 1", "Ben down 4 2", "Ada up 3 1", "Ben up 4 0" }, inline.said(server))
  end)

  it("ignores a second press, and the release of what is not held", function()
    ada:hold("horn", { cab = cab }, true)
    ada:hold("horn", { cab = server:entity("Cab", 2) }, false)
    assert.same({}, since_the_press())
  end)

  it("is not kept when its press is refused", function()
    local ben = server:join "Ben"
    assert.equal("forbidden", select(2, ben:hold("horn", { cab = cab }, true)).reason)
    server:ctl "grant Ben guest"
    assert.equal("unlucky", select(2, ben:hold("horn", { cab = cab, pitch = 13 }, true)).reason)
    ada:hold("horn", { cab = cab }, false)
    assert.same({ "Ada up 3 0" }, since_the_press())
  end)

  it("is released even over the rate", function()
    for _ = 1, 3 do
      ada:hold("horn", { cab = cab }, true)
    end
    assert.equal("rate", select(2, ada:hold("horn", { cab = cab }, true)).reason)
    assert.is_true((ada:hold("horn", { cab = cab }, false)))
    assert.same({ "Ada up 3 0" }, since_the_press())
  end)

  it("is released for a sender who leaves, before anyone hears that they did", function()
    ada:hold("ready", {}, true)
    ada:leave()
    assert.same({ "ready true 1", "Ada up 3 0", "ready false 0", "leave" }, since_the_press())
  end)

  it("is released for a sender who stops passing the guard", function()
    cab.driver = nil
    assert.same({ "Ada up 3 0" }, since_the_press())
  end)

  it("just ends with its entity", function()
    cab:despawn()
    ada:leave()
    assert.same({ "leave" }, since_the_press())
  end)

  it("is released by the old code if a reload changes what it is about, but not if that reload fails", function()
    local schema = SCHEMA:gsub("cab: Cab, pitch", "other: Cab?, cab: Cab, pitch")
    local handler = SERVER:gsub("if msg.pitch == 13", "msg.cab.angle = down and 1 or 2; if msg.pitch == 13")
    server:reload("m", inline.files { server = handler })
    assert.has_error(function() server:reload("m", inline.files { schema = schema, server = "error 'no'" }) end)
    assert.equal(0, cab.angle)
    server:reload("m", inline.files { server = handler })
    assert.equal(2, cab.angle)
  end)

  it("outlives a reload, and a release in the old layout still counts", function()
    server:edit("m", inline.files { schema = SCHEMA:gsub("pitch: int", "loud: bool, pitch: float") })
    server:command "reload"
    ada:hold("horn", { cab = cab }, false)
    assert.same({ "Ada up 3.0 0" }, since_the_press())
  end)
end)

describe("tracing", function()
  local function traces(member)
    local lines = {}
    for _, line in ipairs(member.log) do
      lines[#lines + 1] = line:match "^trace (.*)" and line:sub(7):gsub("#%d+", "") or nil
    end
    member.log = {}
    return lines
  end

  it("shows each send, effect and drop with the machine's role, across a reload, until it is switched off", function()
    local server, ada, cab = open()
    local ben = server:join("Ben", { trace = { "m" } })
    cab.owner = server:player "Ada"
    server:ctl "trace m on"
    server:reload "m"
    traces(ada)
    traces(ben)

    ada:say "/poke 1 5"
    ada:say "/poke 1 5"
    ben:say "/poke 1 6"
    assert.same({
      "server effect poke from Ada {angle=5 cab=m.Cab}",
      "server effect m.Cab.angle = 5",
      "server send m.Cab.angle = 5, to 2 watching",
      "server drop poke from Ada: it changed nothing {angle=5 cab=m.Cab}",
      "server drop poke for Ben: forbidden",
    }, traces(server))
    assert.same(
      { "owner send poke {angle=5 cab=m.Cab}", "owner effect m.Cab.angle = 5", "owner send poke {angle=5 cab=m.Cab}" },
      traces(ada)
    )
    assert.same(
      { "proxy effect m.Cab.angle = 5", "proxy send poke {angle=6 cab=m.Cab}", "proxy drop poke: forbidden" },
      traces(ben)
    )

    server:ctl "trace m off"
    ada:say "/poke 1 7"
    assert.same({}, traces(server))
  end)
end)
