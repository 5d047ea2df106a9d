--- Players do things at random, while the mods are reloaded. MOONWIRE_SEEDS says how many games to play.
local test = require "moonwire.test"

local game = dofile(debug.getinfo(1, "S").source:match "^@(.*/)" .. "game.lua")

local SEEDS, PLAYERS, ROUNDS = tonumber(os.getenv "MOONWIRE_SEEDS") or 3, 12, 25
local SHAPES = { { 2, 2 }, { 1, 3 }, { 3, 3 }, { 2, 2, 1 }, { 4 }, { 1, 1 } }
local WINDOW, WIDEN = 40, 3

--- The longest that the queue may take to act on what it could know.
local LAG_S = 1.6

--- The oracle: tries every way of giving each ticket a team, or none.
local function can_fill(free, tickets, chosen, index)
  if math.max(table.unpack(free)) == 0 then return true end
  local ticket = tickets[index]
  if not ticket then return false end
  local agrees = true
  for _, other in ipairs(chosen) do
    agrees = agrees and math.abs(ticket.skill - other.skill) <= ticket.reach + other.reach
  end
  for team = 1, agrees and #free or 0 do
    if free[team] >= ticket.size then
      local rest = { table.unpack(free) }
      rest[team] = rest[team] - ticket.size
      if can_fill(rest, tickets, { ticket, table.unpack(chosen) }, index + 1) then return true end
    end
  end
  return can_fill(free, tickets, chosen, index + 1)
end

local function check_nobody_waits_in_vain(server, mode, teams)
  local tickets = {}
  for index, ticket in ipairs(server:entities("lobby.Ticket", { mode = server:entity("lobby.Mode", mode) })) do
    local reach = WINDOW + WIDEN * math.floor(server:now() - ticket.since - LAG_S)
    tickets[index] = { size = ticket.size, skill = ticket.skill, reach = reach }
  end
  assert(not can_fill(teams, tickets, {}, 1), "players wait beside a possible match")
  local filling = mode == "b" and server:entities("lobby.Match", { mode = mode, access = "queue", phase = "playing" })
  for _, match in ipairs(filling or {}) do
    for team, size in ipairs(teams) do
      local free = size - server:count("lobby.Seat", { parent = match, team = team })
      for _, ticket in ipairs(tickets) do
        local is_near = math.abs(ticket.skill - match.skill) <= ticket.reach + WINDOW
        assert(ticket.size > free or not is_near, "players wait beside a free seat")
      end
    end
  end
  return #tickets
end

local CHECK_PLACES = [[
  local Seat, Waiting, Member = mw.entity "lobby.Seat", mw.entity "lobby.Waiting", mw.entity "lobby.Member"
  for _, player in ipairs(mw.players()) do
    local seat, waiting, member = Seat:get(player.id), Waiting:get(player.id), Member:get(player.id)
    assert(mw.room(player) == (seat and seat.parent), "a player is not in the room of their seat")
    assert(not (seat and waiting), "a player has both a seat and a ticket")
    local size = member and Member:count { parent = member.parent } or 1
    assert(not waiting or waiting.parent.size == size, "a ticket is not for a whole party")
    assert(not member or Member:get(member.parent.leader.id).parent == member.parent, "a party has no leader")
  end
  for waiting in Waiting:each() do assert(waiting.owner.online, "an absent player is in the queue") end
  for match in mw.entity("lobby.Match"):each() do
    for team, players in ipairs((lobby.teams(match))) do assert(#players <= match.teams[team], "a team overflows") end
  end]]

--- The game checks that whoever the queue seats has their party on their team.
local CHECK_PARTIES = [[
  mw.on("lobby.entered", function(room, player, team)
    local Seat, Member = mw.entity "lobby.Seat", mw.entity "lobby.Member"
    local member = room.access == "queue" and not room.is_again and team and Member:get(player.id)
    for other in Member:each { parent = member and member.parent or mw.none } do
      local seat = Seat:get(other.key)
      assert(seat and seat.parent == room and seat.team == team, "a party is split")
    end
  end)]]

local function play(seed)
  math.randomseed(seed)
  local shapes = { a = SHAPES[seed % #SHAPES + 1], b = SHAPES[math.random(#SHAPES)] }
  local form = "{ teams = { %s }, window = %d, widen = %d, backfill = %s }"
  local function mode(name) return form:format(table.concat(shapes[name], ", "), WINDOW, WIDEN, name == "b") end
  local files = game(("{ a = %s, b = %s }"):format(mode "a", mode "b"))
  files["server.lua"] = files["server.lua"] .. CHECK_PARTIES
  local server, clients, waited =
    test.server { mods = { "game" }, files = { game = files }, seed = seed, tick = 10 }, {}, 0
  assert(server:ctl "set lobby.hold 6")

  local function join(number)
    clients[number] = server:join("P" .. number, { scripts = number % 4 == 0 })
    for name in pairs(shapes) do
      local skill = 1000 + (number * 37 + seed * number * number) % 200
      assert(server:command { "eval", "game", ('lobby.set_skill(who "P%d", "%s", %d)'):format(number, name, skill) })
    end
  end

  local function act(number, round)
    local client, other, roll = clients[number], math.random(PLAYERS), math.random(100)
    if not client then return join(number) end
    if roll <= 45 then
      client:say((number + math.random(8) // 8 + round // 5) % 3 > 0 and "/play a" or "/play b")
    elseif roll <= 55 then
      client:say "/leave"
    elseif roll <= 67 then
      client:say("/party invite P" .. other)
      if clients[other] then clients[other]:say "/party accept" end
    elseif roll <= 74 then
      client:say(math.random(2) == 1 and "/party leave" or "/party promote P" .. other)
    elseif roll <= 80 then
      client:leave()
      clients[number] = nil
    elseif roll <= 88 then
      client:say(({ "/open a", "/join " .. math.random(20), "/watch P" .. other, "/ready" })[math.random(4)])
    elseif roll <= 98 then
      server:eval("game", ('if mw.room(who "P%d") then finish("P%d", 1) end'):format(number, number))
    else
      server:reload(roll == 99 and "game" or "lobby", { ["server/edit.lua"] = "return " .. math.random(1 << 30) })
    end
  end

  for number = 1, PLAYERS do
    join(number)
  end
  for round = 1, ROUNDS do
    for _ = 1, math.random(28) do
      act(math.random(PLAYERS), round)
      assert(server:command { "eval", "game", CHECK_PLACES })
    end
    server:advance(LAG_S)
    for name, teams in pairs(shapes) do
      waited = waited + check_nobody_waits_in_vain(server, name, teams)
    end
    for _, client in pairs(clients) do
      assert(client:me().id % 4 > 0 or client:count "game.Ball" <= 1, "a player sees two rooms")
    end
  end
  return server:eval("game", '#mw.keep "heard"'), waited
end

it("nobody is in two rooms, matched twice, or left waiting beside a possible match", function()
  local matches, waited = 0, 0
  for seed = 1, SEEDS do
    local ok, made, waiting = pcall(play, seed)
    assert(ok, ("seed %d: %s"):format(seed, made))
    matches, waited = matches + made, waited + waiting
  end
  assert.is_true(matches > 5 * SEEDS and waited > ROUNDS * SEEDS, ("%d matches, %d waits"):format(matches, waited))
end)
