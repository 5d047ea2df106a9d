--- Reads every byte that each client is sent, while players and entities move between rooms over a bad link.
---
--- The game goes in rounds. Each begins with one transaction, which moves players and entities and gives all their
--- fields new *markers*. A marker is six bytes, which name a kind of data, the round and the room. As the high bytes of
--- a float they mark a number, whatever its low bytes are. So each marker says who may be sent it.
local inline = require "spec.support.inline"
local loss = require "spec.support.loss"
local voices = require "spec.support.voices"

local NAMES, ROOMS, THINGS, ROUNDS, ROUND_S = { "Ada", "Ben", "Cy", "Di", "Ed" }, { "a", "b", "c" }, 9, 8, 3

local KINDS = {
  R = "a reliable string",
  N = "a reliable number",
  S = "a streamed number",
  W = "a viewer field",
  K = "a child's field",
  L = "a child's streamed string",
  I = "a predicted move",
  C = "chat",
  P = "a peer message",
  V = "voice",
}

local MARKERS = [[local markers = {}
  function markers.text(kind, round, room) return ("~%s%c%s~@"):format(kind, 64 + round, room) end
  function markers.number(text, low) return (("<d"):unpack(("<I2"):pack(low) .. text)) end
  return markers]]
local markers = load(MARKERS)()

local SCHEMA = [[
  entity Hall {}
  entity Thing {
    at: vec2 position, text: string(%d), number: float, moving: float stream(30), view: string(8) viewer
    hidden: string(8) server, stream_marker: string(8) server
  }
  entity Part { text: string(8), moving: string(8) stream(30) }
  entity Pawn { to: float stream(30) }
  input move predicted by owner(pawn) { pawn: Pawn, to: float }]]

local SERVER = [[require "shared.rules"
  local markers = require "shared.markers"
  local Hall, Thing, Part, Pawn = mw.entity "Hall", mw.entity "Thing", mw.entity "Part", mw.entity "Pawn"
  local eye = Thing:get "eye" or Thing:spawn({}, "eye")
  mw.view(Thing, "view", function(thing) return thing.hidden end)
  mw.on("join", function(player) if player.id % 2 == 0 then mw.focus(player, eye, 50) end end)
  mw.on("tick", function()
    for thing in Thing:each() do
      if thing ~= eye then thing.moving = markers.number(thing.stream_marker, math.random(0, 65535)) end
    end
  end)

  local function hall(room) return Hall:get(room) or Hall:spawn({}, room) end

  function begin(round, players, things)
    for name, room in pairs(players) do
      local player = mw.find_player(name)
      local pawn = Pawn:get(name) or Pawn:spawn({ owner = player }, name)
      mw.place(player, hall(room))
      pawn.room, pawn.to = hall(room), 0
    end
    for key, room in ipairs(things) do
      local function mark(kind) return markers.text(kind, round, room) end
      local thing = Thing:get(key) or Thing:spawn({}, key)
      local part = Part:get(key) or Part:spawn({}, key)
      thing.room, thing.at, thing.text, thing.hidden = hall(room), mw.vec(math.random(40), 0), mark "R", mark "W"
      thing.number, thing.moving, thing.stream_marker = markers.number(mark "N", 0), 0, mark "S"
      part.parent, part.text, part.moving = thing, mark "K", mark "L"
    end
  end]]

local CLIENT = [[require "shared.rules"
  mw.peer.on("note", function() end)
  mw.command("/note <text>", {}, function(_, args) mw.peer.send("note", args.text) end)
  mw.command("/again", {}, function() mw.resync() end)
  mw.on("resync", function() print "> resync" end)]]

local function files(round)
  return inline.files {
    schema = SCHEMA:format(8 + round),
    server = SERVER,
    client = CLIENT,
    ["mod.lua"] = 'return { version = "1.0.0" }',
    ["shared/markers.lua"] = MARKERS,
    ["shared/rules.lua"] = 'require("moonwire").handle("move", function(_, msg) msg.pawn.to = msg.to end)',
  }
end

local function show(map)
  local parts = {}
  for key, room in pairs(map) do
    parts[#parts + 1] = ("[%q] = %q"):format(key, room)
  end
  table.sort(parts)
  return "{ " .. table.concat(parts, ", ") .. " }"
end

--- Plays a game, and returns the sets of the kinds that some client was sent rightly, and wrongly.
--- With `stray`, that player is really in another room than the one on record.
local function play(seed, stray)
  local _ <close> = loss.expect(0.1)
  math.randomseed(seed)
  local link = { latency = 0.05, jitter = 0.03, loss = 0.1, duplicates = 0.05, seed = seed, budget = 10000 }
  link.dir, link.mods, link.files = "mods", { "m", "chat", "voice" }, { m = files(0) }
  local server = require("moonwire.test").server(link)
  local clients, everyone, placed = {}, {}, {}
  local function join(name)
    clients[name] = server:join(name, { tap = true, wait = false })
    table.insert(everyone, clients[name])
  end
  for _, name in ipairs(NAMES) do
    join(name)
  end
  server:advance(8)

  for round = 1, ROUNDS do
    local players, actual, things = {}, {}, {}
    for _, name in ipairs(NAMES) do
      players[name] = ROOMS[math.random(#ROOMS)]
      actual[name] = players[name]
    end
    if stray then players[stray] = "z" end
    for key = 1, THINGS do
      things[key] = ROOMS[math.random(#ROOMS)]
    end
    placed[round] = players
    assert(server:command { "eval", "m", ("begin(%d, %s, %s)"):format(round, show(actual), show(things)) })

    -- Each of these is still under way when the next round begins.
    local function disturb()
      local name = NAMES[math.random(#NAMES)]
      if round % 3 == 1 then clients[name].node:call("line", "/again") end
      if round % 3 == 2 then join(name) end
      if round % 3 == 0 then server:edit("m", files(round)) end
      assert(round % 3 ~= 0 or server:command "reload m")
    end
    server:advance(ROUND_S)
    for _, name in ipairs(NAMES) do
      local client = clients[name]
      local function mark(kind) return markers.text(kind, round, actual[name]) end
      local pawn = client.ready and client:entity("Pawn", name)
      if pawn then
        client.node:call("line", mark "C")
        client.node:call("line", "/note " .. mark "P")
        client.node:call("send_voice", voices.frame(round, mark "V"))
        client:post("move", { pawn = pawn, to = markers.number(mark "I", 1) })
      end
    end
    server:advance(ROUND_S)
    disturb()
    server:advance(math.random() * 0.4)
  end
  server:advance(ROUND_S)

  local rightly, wrongly, resyncs = {}, {}, 0
  for _, client in ipairs(everyone) do
    resyncs = resyncs + #inline.said(client)
    for kind, letter, room in table.concat(client.traffic):gmatch "~(%u)(%u)(%l)~@" do
      local round = letter:byte() - 64
      local is_right = placed[round][client.name] == room
      for later = round, kind == "C" and ROUNDS or 0 do -- a room's history is for whoever joins in it
        is_right = is_right or placed[later][client.name] == room
      end
      (is_right and rightly or wrongly)[kind] = KINDS[kind]
    end
  end
  assert.is_true(resyncs > 0)
  return rightly, wrongly
end

describe("all that a client was sent", function()
  it("has every kind of data from its own room, and none from another", function()
    for seed = 1, 3 do
      assert.same({ KINDS, {} }, { play(seed) }, "seed " .. seed)
    end
  end)

  it(
    "shows every kind of leak, when a player is in a room that they should not be in",
    function() assert.same(KINDS, select(2, play(1, "Ada"))) end
  )
end)
