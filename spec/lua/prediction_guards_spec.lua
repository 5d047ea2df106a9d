--- What a client gains by lying about its predicted messages, and what a server can do to a client that predicts.
local forger = require "spec.support.forger"
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"
local loss = require "spec.support.loss"
local meddler = require "spec.support.meddler"
local predicted = require "spec.support.predicted"
local puppet = require "spec.support.puppet"

local blob, stamp, uint = puppet.blob, forger.stamp, puppet.uint

local TICK_S, NEVER, FAR_AHEAD_S = 1 / 30, 1 << 40, 1e6
local STEADY_LINK = { latency = 0.02, jitter = 0 }

local function x_of(side, name) return side:entity("Pawn", name).at.x end

local function refusals(server) return limits.ctl(server, "status").refusals end

local function numbers_said(server)
  local numbers = inline.said(server)
  for index, line in ipairs(numbers) do
    numbers[index] = tonumber(line)
  end
  server.log = {}
  return numbers
end

describe("a client that sends inputs at twice the rate", function()
  local function twice(eve)
    eve:post("move", eve:eastwards())
    eve:post("move", eve:eastwards())
  end

  local function interleaved(eve)
    for _ = 1, 2 do
      eve:post("move", eve:eastwards())
      eve:post "wave"
    end
  end

  local function in_both_forms(eve)
    eve:post("move", eve:eastwards())
    eve.puppet:send(1, forger.unpredicted_input(#eve.posted, eve:id "move", eve:eastwards()))
  end

  for name, case in pairs {
    ["while it plays"] = { twice, running_s = 2 },
    ["after idling"] = { twice, idle_s = 20 },
    ["with another message in between"] = { interleaved, idle_s = 20 },
    ["with half of them sent as unpredicted inputs"] = { in_both_forms, idle_s = 20, is_refused = true },
  } do
    it("is at most 5% faster over ten seconds, " .. name, function()
      local _ <close> = loss.expect(0.05)
      local parts = { schema = "input wave predicted by anyone", rules = 'mw.handle("wave", function() end)' }
      local server = predicted.serve(parts, predicted.BAD_LINK)
      local ada, eve = server:join "Ada", forger.join(server)
      server:advance(case.idle_s or 0)
      ada.node:call("line", "/dir 1 0")
      function eve.on_tick() case[1](eve) end
      server:advance(case.running_s or 0)
      local ada_x, eve_x = x_of(server, "Ada"), x_of(server, "Eve")
      server:advance(10)
      local honest, forged = x_of(server, "Ada") - ada_x, x_of(server, "Eve") - eve_x
      assert.near(50, honest, 1.5)
      assert.near(1, forged / honest, 0.05)
      assert.equal(case.is_refused or false, (refusals(server).stale or 0) > 100)
    end)
  end
end)

describe("a stamp that claims to have drawn the distant past", function()
  local TWO_PERIODS_S, SLACK_S = 0.1, 0.2

  --- The oldest and the newest moment at which the shots found the target, in seconds before they ran.
  local function ages(link, shoot)
    local server = predicted.serve(predicted.TARGET, link)
    local eve = forger.join(server)
    server:advance(10)
    function eve.on_tick() shoot(eve, stamp(server:now(), 5)) end
    server:advance(5)
    local seen = numbers_said(server)
    assert.is_true(#seen > 100)
    return math.max(table.unpack(seen)), math.min(table.unpack(seen))
  end

  local function by_input(eve, claim) eve:post("shoot", "", claim) end
  local function by_request(eve, claim) eve:ask("snipe", claim) end
  local function by_held_request(eve, claim) eve:ask("snipe", claim, NEVER) end

  local ways = { ["an input"] = by_input, ["a request"] = by_request, ["a held request"] = by_held_request }
  for name, shoot in pairs(ways) do
    it(("finds nothing from more than 500 ms ago, with %s"):format(name), function()
      local _ <close> = loss.expect(0.05)
      local oldest, newest = ages(predicted.BAD_LINK, shoot)
      if shoot == by_held_request then oldest = oldest + TICK_S end -- like an input, it runs before the target moves
      assert.is_true(oldest <= 0.501 and newest > 0.4, oldest .. " " .. newest)
    end)
  end

  it("finds only what the measured round trip allows, on a fast link", function()
    assert.near(0.04 + SLACK_S + TWO_PERIODS_S, ages(STEADY_LINK, by_request), 0.02)
    assert.near(0.04 + SLACK_S + TWO_PERIODS_S + TICK_S / 2, ages(STEADY_LINK, by_input), 0.04)
  end)
end)

describe("a claimed send time", function()
  local COOLDOWN_S, MOST_GAIN_S = 2, 0.5 + 0.1 + TICK_S
  local GUN = {
    schema = "input fire predicted by anyone\nrequest blast predicted by anyone\ninput wait predicted by anyone",
    rules = [[local ready_at = 0
      local function fire()
        if mw.now() < ready_at then return end
        ready_at = mw.now() + 2
        print(">", ticked_at)
      end
      mw.handle("fire", fire); mw.handle("blast", fire); mw.handle("wait", function() end)]],
    server = 'mw.on("tick", function() ticked_at = mw.now() end)',
  }

  --- Each backdates a first shot as far as it can. Shots that claim to be far ahead follow.
  for name, backdate in pairs {
    ["an input"] = function(eve) eve:post("fire", "", stamp(0)) end,
    ["an input behind a backlog"] = function(eve)
      for _ = 1, 120 do
        eve:post("wait", "", stamp(0))
      end
      eve:post("fire", "", stamp(0))
    end,
    ["a request that waits for an input"] = function(eve, server)
      eve:ask("blast", stamp(0), 1)
      server:advance(0.9)
      eve:post("wait", "", stamp(0))
    end,
  } do
    it("gains at most 0.6 s and a tick on a cooldown, and only once, with " .. name, function()
      local _ <close> = loss.expect(0.05)
      local server = predicted.serve(GUN, predicted.BAD_LINK)
      local eve = forger.join(server)
      server:advance(10)
      backdate(eve, server)
      function eve.on_tick() eve:post("fire", "", stamp(FAR_AHEAD_S)) end
      server:advance(20)
      local shots, gain = numbers_said(server), 0
      for first = 1, #shots do
        for last = first + 1, #shots do
          gain = math.max(gain, (last - first) * COOLDOWN_S - (shots[last] - shots[first]))
        end
      end
      assert.is_true(#shots >= 8)
      assert.is_true(gain <= MOST_GAIN_S + 1e-3, gain)
    end)
  end
end)

describe("an id that a stamp claims", function()
  local server, ada, eve, first

  --- The ids of the two entities that the server then spawns.
  local function claim(one, other)
    local shot = eve:id "Shot"
    eve:post("pair", "", stamp(server:now(), 0, { shot, one, shot, other }))
    server:advance(0.3)
    return numbers_said(server)
  end

  before_each(function()
    server = predicted.serve({
      schema = "entity Shot {}\ninput pair predicted by anyone",
      rules = 'mw.handle("pair", function() for _ = 1, 2 do print(">", mw.entity("Shot"):spawn({}).id) end end)',
    }, STEADY_LINK)
    ada, eve = server:join "Ada", forger.join(server)
    eve:post("move", eve:eastwards())
    server:advance(0.3)
    first = eve.progress.first_id
  end)

  it(
    "is given if it lies in the client's block",
    function() assert.same({ first, first + 255 }, claim(first, first + 255)) end
  )

  it("is ignored outside that block, so another player's prediction still holds", function()
    ada:post "pair"
    server:advance(0.3)
    local adas = numbers_said(server)[2]
    local pawn = server:entity("Pawn", "Ada")
    for _, id in ipairs { 0, first - 1, first + 1000, adas, adas + 1, pawn.id, math.maxinteger } do
      local given = claim(id, id)
      assert.is_true(given[1] ~= id and given[1] >= first + 256 and given[2] == given[1] + 1, id)
    end
    ada:post "pair"
    server:advance(0.3)
    assert.same({ adas + 1, adas + 2 }, numbers_said(server))
    assert.same({ 0, 18 }, { ada:corrections(), ada:count "Shot" })
  end)

  it("is given only once, even after its entity has gone", function()
    local given = claim(first, first)
    assert.is_true(given[1] == first and given[2] >= first + 256)
    limits.eval(server, 'for shot in mw.entity("Shot"):each() do shot:despawn() end')
    server:advance(0.3)
    given = claim(first, first + 1)
    assert.is_true(given[1] >= first + 256 and given[2] == first + 1)
  end)
end)

describe("a server", function()
  local COUNTED = {
    schema = "request act predicted by anyone\ninput nod predicted by anyone\nevent news",
    rules = 'mw.handle("act", function() print "> 1" end); mw.handle("nod", function() print "> 2" end)',
  }
  local ACT, NEWS, NOD, SOUND = 1, 3, 4, stamp(1) -- messages are numbered in the order of their names
  local function request(claim, message) return { 0, forger.stamped(0, claim, message or ACT) } end
  local function input(claim, message) return { 1, forger.inputs(1, forger.input(message or NOD, claim)) } end
  local function cut(packet) return { packet[1], packet[2]:sub(1, -2) } end

  local function outcome(packet)
    local server = predicted.serve(COUNTED, STEADY_LINK)
    local eve = forger.join(server)
    eve.puppet:send(table.unpack(packet))
    server:advance(0.5)
    return {
      ran = numbers_said(server)[1],
      malformed = refusals(server).malformed,
      players = #server:eval("m", "mw.players()"),
    }
  end

  it(
    "runs a sound stamped request, and a sound predicted input",
    function() assert.same({ 1, 2 }, { outcome(request(SOUND)).ran, outcome(input(SOUND)).ran }) end
  )

  local malformed = {
    ["a stamped request that is cut short"] = cut(request(SOUND)),
    ["a stamped request for an input"] = request(SOUND, NOD),
    ["a stamped request for an event"] = request(SOUND, NEWS),
    ["a stamped request for no message"] = request(SOUND, 99),
    ["a stamped request after an input past 2^63"] = { 0, forger.stamped(-1, SOUND, ACT) },
    ["a predicted input that is cut short"] = cut(input(SOUND)),
    ["a predicted input that is a request"] = input(SOUND, ACT),
    ["a predicted input that is no message"] = input(SOUND, 99),
    ["predicted inputs without a number"] = cut { 1, forger.inputs(1, "") },
    ["predicted inputs numbered past 2^63"] = { 1, forger.inputs(-1, forger.input(NOD, SOUND)) },
  }
  for name, claim in pairs {
    ["is empty"] = "",
    ["has only a send time"] = uint(1),
    ["has a time past 2^52"] = uint(1 << 53) .. "\0",
    ["has an age past 2^32"] = "\1" .. uint(1 << 32),
    ["has half a spawn"] = stamp(1, 0, { 1 }),
    ["has a spawn in no possible table"] = stamp(1, 0, { 5000, 1 }),
    ["has 33 spawns"] = SOUND .. ("\1\1"):rep(33),
  } do
    malformed["a request whose stamp " .. name] = request(claim)
    malformed["an input whose stamp " .. name] = input(claim)
  end
  for name, packet in pairs(malformed) do
    it("drops a client for " .. name, function() assert.same({ malformed = 1, players = 0 }, outcome(packet)) end)
  end

  it("drops a client that sends predicted inputs to a game without any", function()
    local server = inline.serve({ schema = "input nod by anyone", server = "", client = "" }, STEADY_LINK)
    forger.join(server):post "nod"
    server:advance(0.5)
    assert.equal(1, refusals(server).malformed)
  end)

  it("runs no input twice, and none after a gap", function()
    local server = predicted.serve(COUNTED, STEADY_LINK)
    local eve = forger.join(server)
    for _, number in ipairs { 1, 1, 0, 3, math.maxinteger } do
      eve.puppet:send(1, forger.inputs(number, forger.input(NOD, SOUND)))
      server:advance(0.2)
    end
    assert.same({ 2 }, numbers_said(server))
  end)

  it("runs requests that wait for an input which never comes, in order, after a second", function()
    local server = predicted.serve(COUNTED, STEADY_LINK)
    local eve = forger.join(server)
    eve:ask("act", SOUND, NEVER)
    eve.puppet:send(0, puppet.request(ACT, ""))
    server:advance(0.9)
    assert.same({}, numbers_said(server))
    server:advance(0.2)
    assert.same({ 1, 1 }, numbers_said(server))
  end)

  it("keeps a request behind inputs that have arrived, however long they take", function()
    local server = predicted.serve(COUNTED, STEADY_LINK)
    local eve = forger.join(server)
    for _ = 1, 90 do
      eve:post "nod"
    end
    eve:ask("act", SOUND, 90)
    server:advance(4)
    assert.equal(("2"):rep(90) .. "1", table.concat(numbers_said(server)))
  end)
end)

describe("a client with predictions outstanding", function()
  local function progress(...)
    local report = ""
    for _, number in ipairs { ... } do
      report = report .. uint(number)
    end
    return "\11" .. blob(report)
  end

  --- Ada walks and spawns, and `frames(id)`, given her pawn's id, ends the next batch that she gets.
  local function meddle(frames)
    local server = predicted.serve({
      schema = "entity Shot {}\nrequest drop predicted by anyone",
      rules = 'mw.handle("drop", function() mw.entity("Shot"):spawn {} end)',
      client = 'mw.on("tick", function() for pawn in Pawn:each() do mw.smooth(pawn, "at") end end)',
    }, STEADY_LINK)
    local ada, middle = meddler.join(server, "Ada")
    ada:say "/dir 1 0"
    server:advance(1)
    assert.is_true(x_of(ada, "Ada") > x_of(server, "Ada"))
    local pawn = server:entity("Pawn", "Ada")
    function middle.down(channel, packet)
      if channel ~= 0 then return packet end
      middle.down = nil
      return packet .. frames(pawn.id)
    end
    pawn.hits = 1
    server.world:wait_for("a batch", function() return not middle.down end)
    server:advance(0.025)
    ada:post "drop"
    server:advance(1)
    return ada, server
  end

  for name, frames in pairs {
    ["an empty report"] = function() return progress() end,
    ["a report that is cut short"] = function() return progress(1, 1, 0, 9):sub(1, -2) end,
    ["a report of inputs that it never sent"] = function() return progress(1000, 1000, 0, 9) end,
    ["a report that more have run than arrived"] = function() return progress(1, 2, 0, 9) end,
    ["a block of ids that ends past 2^63"] = function() return progress(1, 1, 0, math.maxinteger) end,
    ["a steered entity that it lacks"] = function() return progress(1, 1, 0, 9, 99999, 0, 0) end,
    ["half of a steered sample"] = function(id) return progress(1, 1, 0, 9, id, 5) end,
    ["a steered sample out of its range"] = function(id) return progress(1, 1, 0, 9, id, 999999, 0) end,
    ["a teleport without an id"] = function() return "\10" end,
    ["a teleport of an id past 2^63"] = function() return "\10" .. uint(-1) end,
  } do
    it("leaves a server that sends " .. name .. ", and keeps nothing of that batch", function()
      local ada = meddle(frames)
      assert.equal("malformed", ada.closed.reason)
      assert.same({ 0, 0 }, { ada:entity("Pawn", "Ada").hits, ada:count "Shot" })
    end)
  end

  for name, frames in pairs {
    ["a report that goes backwards"] = function() return progress(1, 0, 0, 0) end,
    ["a backlog of years"] = function() return progress(1, 1, 0xFFFFFFFF, 0) end,
    ["a block of ids that are taken"] = function(id) return progress(1, 1, 0, id) end,
    ["the last block of ids"] = function() return progress(1, 1, 0, math.maxinteger - 256) end,
    ["teleports, also of what it lacks"] = function(id) return ("\10" .. uint(id) .. "\10\0\10\99"):rep(999) end,
  } do
    it("ends up agreeing with a server that sends " .. name, function()
      local ada, server = meddle(frames)
      ada:say "/dir 0 0"
      server:advance(2)
      assert.is_nil(ada.closed)
      assert.same({ x_of(server, "Ada"), 1 }, { x_of(ada, "Ada"), ada:entity("Pawn", "Ada").hits })
      assert.same({ 1, server:entities("Shot")[1].id }, { ada:count "Shot", ada:entities("Shot")[1].id })
    end)
  end
end)
