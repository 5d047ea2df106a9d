--- The limits of mods/lobby, and how it bears a crowd. mods/lobby/spec has its rules.
local game = require "mods.lobby.spec.game"
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"
local test = require "moonwire.test"

local function serve(modes, options)
  options = options or {}
  options.dir, options.mods, options.files = "mods", { "game" }, { game = game(modes) }
  return test.server(options)
end

--- Joins players who run no scripts, without waiting for each.
local function crowd(server, count)
  local clients = {}
  for number = 1, count do
    clients[number] = server:join("P" .. number, { scripts = false, wait = false })
    if number % 20 == 0 then server:advance(0.2) end
  end
  server:advance(2)
  return clients
end

--- Has each player act as if they had sent a request, which is much quicker than typing.
local function act(server, first, last, code)
  local each = [[for n = %d, %d do mw.task(function()
    local actions, player = require "server.actions", mw.find_player("P" .. n); %s end) end]]
  server:eval("lobby", 'local mw = require "moonwire"; ' .. each:format(first, last, code))
end

describe("the limit on", function()
  it("Modes; a mode's seats; a team's", function()
    local server = serve "{}"
    local function offer(modes) server:eval("game", "lobby.offer(mw.name, { " .. modes .. " })") end
    limits.edge(32, "at most 32 modes", function(n) offer(limits.times(n, "m# = { teams = { 1 } }, ")) end)
    limits.edge(64, "more than 64 seats", function(n) offer("m = { teams = { " .. ("1, "):rep(n) .. "} }") end)
    limits.edge(32, "teams", function(n) offer("m = { teams = { " .. n .. " } }") end)
  end)

  it("A skill", function()
    local server = serve "{}"
    server:join "Ada"
    limits.edge(
      1000000,
      "a million",
      function(n) server:eval("game", 'lobby.set_skill(who "Ada", "m", -' .. n .. ")") end
    )
  end)

  it("A party", function()
    local server = serve "{}"
    local clients = crowd(server, 9)
    for number = 2, 9 do
      clients[1]:say("/party invite P" .. number)
    end
    limits.edge(7, "The party is full.", function(n)
      for number = server:count "lobby.Member" == 0 and 2 or n + 1, n + 1 do
        local answer = clients[number]:say "/party accept"
        assert(answer:find "joined", answer)
      end
    end)
  end)

  it("A player's open invitations", function()
    local clients = crowd(serve "{}", 18)
    for number = 2, 17 do
      assert.matches("You have invited", clients[1]:say("/party invite P" .. number))
    end
    assert.equal("You have just invited P2.", clients[1]:say "/party invite P2")
    assert.equal("You have too many invitations open.", clients[1]:say "/party invite P18")
  end)

  it("Rooms that are listed", function()
    local server = serve "{ m = { teams = { 2 } } }"
    local clients, ada = crowd(server, 22), server:join "Ada"
    act(server, 1, 21, 'actions.open(player, { mode = "m" })')
    server:advance(1)
    assert.equal(20, #ada:first("lobby.Board").rooms)
    assert.matches("Room 21", clients[22]:say "/join 21")
  end)

  it("Players who are named at the start", function()
    local server = serve "{ m = { teams = { 10 } } }"
    local chat = crowd(server, 10)[1].chat
    act(server, 1, 10, 'actions.play(player, { mode = "m" })')
    server:advance(2)
    assert.matches("^Also playing: P%d+" .. (", P%d+"):rep(7) .. " and 1 more%.$", chat[#chat].text)
  end)

  it("Guesses at a room's code", function()
    local server = serve "{ m = { teams = { 2 } } }"
    local ada = server:join "Ada"
    for _, request in ipairs { "lobby.join", "lobby.watch" } do
      local last
      for _ = 1, 6 do
        last = ada:post(request, { room = "ABCDEFGHJK" })
      end
      server:advance(0.1)
      assert.same({ "no_room", "rate" }, { ada.answers[last - 1].denial.reason, ada.answers[last].denial.reason })
    end
    ada:say "/open m private"
    assert.equal(10, #ada:first("lobby.Match").code)
  end)

  it("What a server tells its fleet of one mode", function()
    local server = serve "{ m = { teams = { 2 } } }"
    local counts = {
      server:eval(
        "lobby",
        [[local mw = require "moonwire"
        local Ticket, Match, mode = mw.entity "Ticket", mw.entity "Match", mw.entity("Mode"):get "m"
        for key = 1, 1001 do Ticket:spawn({ mode = mode, size = 8 }, (1 << 40) + key) end
        for key = 1, 101 do Match:spawn({ mode = "m", teams = { 2 }, has_gap = true }, key) end
        local report = require("server.reports").own(mode)
        assert(mw.fleet.publish("report", report))
        return #report.tickets, #report.gaps]]
      ),
    }
    assert.same({ 1000, 100 }, counts)
  end)

  it("Players of one mode who are matched across servers", function()
    local server = serve "{ m = { teams = { 1, 1 } } }"
    server:join "Ada"
    server:eval(
      "lobby",
      [[local report = { tickets = {}, gaps = {}, players = 300, seated = 0 }
      for key = 1, 300 do report.tickets[key] = { key, 1, 0, 0, true } end
      require("server.reports").others = function() return { mars = report } end
      planned, require("server.bookings").submit = 0, function(plan) planned = planned + #plan.places end
      require("server.actions").play(require("moonwire").players()[1], { mode = "m" })]]
    )
    server:advance(0.8)
    assert.equal(100, server:eval("lobby", "planned"))
    server:advance(1)
    assert.equal(200, server:eval("lobby", "planned"))
  end)
end)

it("the lobby spreads the matching of 1,000 tickets over ticks, and their end over callbacks", function()
  local modes = "{ m = { teams = { 2, 2 }, window = 0, widen = 0 } }"
  local server = serve(modes, { budget = 10000 })
  -- The tickets have no players, so plans are counted in place of being booked. The matcher names each ticket once.
  server:eval(
    "lobby",
    [[local bookings, Ticket = require "server.bookings", mw.entity "Ticket"
    local key, by_tick = bookings.key, { read = {}, seated = {} }
    most, total = { read = 0, seated = 0 }, { read = 0, seated = 0 }
    local function count(what, more)
      local ticks = by_tick[what]
      ticks[mw.now()], total[what] = (ticks[mw.now()] or 0) + more, total[what] + more
      most[what] = math.max(most[what], ticks[mw.now()])
    end
    function bookings.key(ticket) count("read", 1); return key(ticket) end
    function bookings.submit(plan)
      count("seated", #plan.places)
      for _, place in ipairs(plan.places) do Ticket:get(place.ticket.id):despawn() end
    end
    function fill()
      for n = 1, 1000 do Ticket:spawn({ mode = mw.entity("Mode"):get "m", size = 1, skill = n }, n) end
    end
    fill()]]
  )
  server:advance(1)
  assert.equal(1000, server:count "lobby.Ticket")
  server:eval("game", ("lobby.offer(mw.name, %s)"):format(modes:gsub("window = 0", "window = 50")))
  server:advance(3)
  local most, total = server:eval("lobby", "most, total")
  assert.same({ 0, 1000 }, { server:count "lobby.Ticket", total.seated })
  assert.is_true(total.read >= 1000 and most.read <= 750, "tickets read in one tick: " .. most.read)
  assert.is_true(most.seated <= 32, "players seated in one tick: " .. most.seated)

  local function calls()
    local sum = 0
    for _, row in ipairs(select(2, server:ctl "profile lobby").callbacks) do
      sum = sum + row.calls
    end
    return sum
  end
  server:eval("lobby", "fill()")
  local before = calls()
  assert(server:ctl "unload game")
  assert.equal(0, server:count "lobby.Ticket")
  assert.is_true(calls() - before >= 1000)
end)

it("the arena's rules are reloaded with 200 matches under way, and none is disturbed #long", function()
  local server = test.server { dir = "mods", mods = { "arena", "lobby" }, max_players = 400, tick = 10, budget = 10000 }
  crowd(server, 398)
  local ada, bob = server:join "Ada", server:join "Bob"
  act(server, 1, 398, 'actions.play(player, { mode = "duel" })')
  server:advance(3)
  ada:say "/play duel"
  bob:say "/play duel"
  server:advance(2)
  assert.equal(200, server:count("lobby.Match", { phase = "playing" }))

  local DESCRIBE = [[local mw, lines = require "moonwire", {}
    for f in mw.entity("Fighter"):each() do
      lines[#lines + 1] = ("%d %d %d %s %d %d %d"):format(f.id, f.room.id, mw.room(f.owner).id, f.at, f.health, f.score,
        #mw.contents(f.room))
    end
    return table.concat(lines, ", "), #lines]]
  server:eval(
    "arena",
    [[for f in require("moonwire").entity("Fighter"):each() do f.score, f.health = f.id % 9, f.id % 99 + 1 end]]
  )
  local before, fighters = server:eval("arena", DESCRIBE)
  local rules, lines = inline.read "mods/arena/shared/rules.lua", #ada.chat
  server:reload(
    "arena",
    { ["shared/rules.lua"] = rules:gsub("RESTOCK_S, ROCKET_SPEED = 9,", "RESTOCK_S, ROCKET_SPEED = 4,") }
  )
  server:advance(1)
  assert.same({ before, 400 }, { server:eval("arena", DESCRIBE), fighters })
  assert.equal(lines, #ada.chat)

  local fighter = ada:first("arena.Fighter", { name = "Ada" })
  local from = fighter.at
  ada:post("arena.move", { fighter = fighter, dir = test.vec(1, 0) })
  server:advance(0.5)
  assert.near(4 / 10, server:first("arena.Fighter", { name = "Ada" }).at:distance(from), 0.01)
end)
