--- One end of a party's trip between servers, with the spec in the place of the other. spec/e2e has real fleets.
local test = require "moonwire.test"

local game = dofile(debug.getinfo(1, "S").source:match "^@(.*/)" .. "game.lua")

--- Records each move instead of making it, and lets the spec deliver a player's luggage to this server.
local PRELUDE = [[local move = mw.fleet.move
  moves = {}
  mw.fleet.move = function(player, server) table.insert(moves, player.name .. " to " .. server) end
  function arrive(name, rank)
    local here = mw.fleet.name()
    move(mw.find_player(name), here,
      { key = "far 1", home = "far", host = here, mode = "m", size = 2, waited = 5, rank = rank, skills = {} })
  end]]

local server, ada, bob, cy

local function inside(code) return server:eval("lobby", code) end

local function reason(client, request, msg) return (select(2, client:ask("lobby." .. request, msg)) or {}).reason end

before_each(function()
  server =
    test.server { mods = { "game" }, files = { game = game "{ m = { teams = { 3 }, backfill = true } }" }, tick = 10 }
  ada, bob, cy = server:join "Ada", server:join "Bob", server:join "Cy"
  inside(PRELUDE)
end)

describe("a party that comes to fill a match", function()
  before_each(function()
    for _, client in ipairs { ada, bob, cy } do
      client:say "/play m"
    end
    server:advance(1.5)
    ada:say "/leave"
    bob:say "/leave"
    inside [[mw.fleet.publish("plan " .. mw.fleet.name(), { mode = "m", host = mw.fleet.name(), into = 1,
      places = { { team = 1, ticket = { server = "far", id = 1, size = 2, skill = 1000 } } } })]]
    server:advance(0.3)
    inside 'arrive("Ada", 1)'
    server:advance(0.3)
  end)

  it("is seated only when all have come, and keeps its leader", function()
    assert.same({ 1, 1, 0 }, { server:count "lobby.Seat", ada:count "lobby.Trip", cy:count "lobby.Trip" })
    assert.equal("travelling", reason(ada, "open", { mode = "m" }))
    inside 'arrive("Bob", 0)'
    server:advance(0.3)
    assert.same({ 3, 0 }, { server:count "lobby.Seat", server:count "lobby.Trip" })
    assert.equal("Your party: Bob, Ada. Bob leads it.", ada:say "/party")
  end)

  it("is sent back if the rest never come, and freed if that hangs too", function()
    server:advance(35)
    assert.same({ "Ada to far", 1 }, { inside "table.concat(moves)", server:count "lobby.Seat" })
    server:advance(45)
    assert.is_nil(reason(ada, "open", { mode = "m" }))
  end)
end)

it("a party whose moves get no outcome cannot change meanwhile, and is queued again", function()
  ada:say "/party invite Bob"
  ada:say "/party invite Cy"
  bob:say "/party accept"
  ada:say "/play m"
  local since = ada:first("lobby.Ticket").since
  inside [[mw.fleet.publish("call",
    { mode = "m", tickets = { { server = mw.fleet.name(), id = mw.entity("Ticket"):first().key } } })]]
  server:advance(0.3)
  assert.equal("travelling", reason(bob, "party", { action = "leave" }))
  assert.equal("travelling", reason(cy, "party", { action = "accept" }))
  server:reload("lobby", { ["server/edit.lua"] = "" })
  server:advance(45)
  assert.same({ 2, since }, { bob:first("lobby.Ticket").size, bob:first("lobby.Ticket").since })
end)

it("the report of a server that has gone is forgotten", function()
  inside [[held = setmetatable({}, { __mode = "v" })
    function hear(server)
      held[server] = { mode = "m", tickets = {} }
      require("server.reports").hear(held[server], server)
    end
    hear "first"]]
  server:advance(4)
  assert.is_true(inside 'hear "second"; collectgarbage(); return held.second ~= nil and held.first == nil')
end)
