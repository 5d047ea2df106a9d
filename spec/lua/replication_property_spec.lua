--- Random changes to a world, and then: does each client have exactly what it may see? The spec works that
--- out by itself, from the lists and focuses that the mod wrote down.
local inline = require "spec.support.inline"
local loss = require "spec.support.loss"

local function schema(generation)
  return ([[
    entity Thing {
      at: vec2(0..100, 0.5) position stream(15), n: int stream(4), label: string(40), link: Thing?
      even: bool viewer, secret: string(40) server, list: value server, pad: string(%d)
    }
    entity Part { n: int stream(30), label: string(40), list: value server, pad: string(%d) }
    entity Eye { radius: float? server, from: Thing? server }
    setting busy: bool = true
  ]]):format(1 + generation % 2, 1 + generation // 2 % 2)
end

local SERVER = [[
  local Thing, Part, Eye = mw.entity "Thing", mw.entity "Part", mw.entity "Eye"
  local function pick(Type)
    local all = {}
    for entity in Type:each() do all[#all + 1] = entity end
    return all[math.random(math.max(1, #all))]
  end
  local function anywhere() return { x = math.random(0, 100), y = math.random(0, 100) } end
  local function label(entity) entity.label = ("<label %d.%d>"):format(entity.id, math.random(1e6)) end
  local function show(thing, players)
    mw.show(thing, players)
    thing.list = players
  end
  local function can_change(thing) return thing and not thing.key end

  -- Keyed things are never despawned: what players look from, and a vault that nobody sees, whatever its parent.
  mw.on("load", function()
    if Thing:get "vault" then return end
    show(Thing:spawn({ label = "<hidden>" }, "vault"), {})
    for key = 1, 3 do Thing:spawn({ at = anywhere() }, key) end
  end)
  mw.view(Thing, "even", function(thing, player) return (thing.n + player.id) % 2 == 0 end)
  mw.on("join", function(player)
    local eye = Eye:get(player.id) or Eye:spawn({}, player.id)
    eye.radius = nil
  end)

  local moves = {
    function() if Thing:count() < 30 then label(Thing:spawn { at = anywhere(), secret = "<secret>" }) end end,
    function(thing) if Part:count() < 30 then label(Part:spawn { parent = thing }) end end,
    function() Part:spawn { parent = Thing:get "vault", label = "<hidden>" } end,
    function(thing) if can_change(thing) and math.random(3) == 1 then thing:despawn() end end,
    function() local part = pick(Part); if part then part:despawn() end end,
    function(thing) thing.at = anywhere() end,
    function(thing) thing.at, thing.n = { x = math.min(100, thing.at.x + 1), y = thing.at.y }, thing.n + 1 end,
    function() local part = pick(Part); if part then part.n = math.random(1e9) end end,
    function(thing) label(thing); thing.secret, thing.link = "<secret>" .. math.random(99), pick(Thing) end,
    function(thing)
      local parent = math.random(2) == 1 and pick(Thing) or nil
      if parent and parent.key == "vault" then return end
      local root = parent or thing
      if math.random(4) == 1 then Thing:get("vault").parent = not root.parent and root.key and root or nil end
      if can_change(thing) then pcall(function() thing.parent = parent end) end
    end,
    function(thing)
      local players = {}
      for _, player in ipairs(mw.players()) do players[#players + 1] = math.random(2) == 1 and player or nil end
      local target = math.random(3) == 1 and pick(Part) or thing
      show(target, math.random(3) == 1 and players or nil)
    end,
    function()
      local player = mw.players()[math.random(math.max(1, #mw.players()))]
      if not player then return end
      local eye = Eye:get(player.id)
      eye.from, eye.radius = Thing:get(math.random(3)), math.random(4) > 1 and math.random(0, 80) or nil
      mw.focus(player, eye.radius and eye.from, eye.radius)
    end,
  }

  for _ = 1, 3 do
    mw.every(0, function()
      if not mw.settings.busy then return end
      for _ = 1, math.random(0, 3) do
        local thing = pick(Thing)
        if thing.key ~= "vault" then moves[math.random(#moves)](thing) end
      end
      if math.random(5) == 1 then return mw.deny "undone" end
    end)
  end
]]

local function has(list, player)
  for _, listed in ipairs(list) do
    if listed == player then return true end
  end
  return false
end

--- In the margin of a focus either is right, but a family is still seen whole or not at all.
local function may_see(server, player, entity, client)
  while true do
    if entity.list and not has(entity.list, player) then return false end
    if not entity.parent then break end
    entity = entity.parent
  end
  local eye = server:entity("Eye", player.id)
  if entity.list or not eye.radius then return true end
  local distance = math.sqrt((entity.at.x - eye.from.at.x) ^ 2 + (entity.at.y - eye.from.at.y) ^ 2)
  if distance <= eye.radius or distance > eye.radius * 1.05 then return distance <= eye.radius end
  for _, thing in ipairs(client:entities "Thing") do
    if thing.id == entity.id then return true end
  end
  return false
end

--- What one side has, or with `player` and their `client` what the server has for them.
local function describe_world(side, player, client)
  local function visible(entity) return entity and (not player or may_see(side, player, entity, client)) end
  local rows = {}
  for _, type in ipairs { "Thing", "Part" } do
    for _, entity in ipairs(side:entities(type)) do
      local row = visible(entity)
        and { id = entity.id, n = entity.n, label = entity.label, parent = entity.parent and entity.parent.id }
      if row and type == "Thing" then
        row.at, row.link = entity.at, visible(entity.link) and entity.link.id or nil
        row.even = player and (entity.n + player.id) % 2 == 0 or entity.even or false
      end
      rows[#rows + 1] = row or nil
    end
  end
  return rows
end

local function play(seed, link)
  local _ <close> = link.loss and loss.expect(link.loss)
  math.randomseed(seed)
  link.seed = seed
  local server = inline.serve({ schema = schema(0), server = SERVER, client = "" }, link)
  local clients, everyone, generation, compared = {}, {}, 0, 0

  for _ = 1, 6 do
    server:command "set m.busy on"
    for _ = 1, 12 do
      local name, choice = "P" .. math.random(4), math.random(10)
      if choice <= 3 and (not clients[name] or clients[name].ready) then
        clients[name] = server:join(name, { wait = false, tap = true })
        everyone[#everyone + 1] = clients[name]
      elseif choice == 4 and clients[name] and clients[name].ready then
        clients[name].node:call "stop"
        clients[name] = nil
      elseif choice <= 6 then
        generation = generation + math.random(0, 1)
        server:edit("m", inline.files { schema = schema(generation), client = "-- " .. math.random(2) })
        assert(server:command "reload")
      end
      server:advance(math.random() * 0.5)
    end
    server:command "set m.busy off"
    server:advance(link.loss and 12 or 1.5)
    for name, client in pairs(clients) do
      assert.is_nil(client.closed)
      local expected = describe_world(server, server:player(name), client)
      assert.same(expected, describe_world(client), ("seed %d, %s"):format(seed, name))
      compared = compared + #expected
    end
  end

  local labels = 0
  for _, client in ipairs(everyone) do
    for _, packet in ipairs(client.traffic) do
      assert(not packet:find "<hidden>" and not packet:find "<secret>", "seed " .. seed .. " leaked")
      labels = labels + (packet:find "<label" and 1 or 0)
    end
  end
  assert.is_true(compared > 0 and labels > 0)
end

describe("random spawns, despawns, writes, interest changes, joins and reloads", function()
  local function lossy() return { latency = 0.075, jitter = 0.04, loss = 0.2, duplicates = 0.05 } end

  it("leave each client with exactly what it may see, and leak nothing", function()
    for seed = 1, 4 do
      play(seed, { latency = 0.04 })
      play(seed, lossy())
    end
  end)

  it("do so for many more seeds #long", function()
    for seed = 5, tonumber(os.getenv "MOONWIRE_SEEDS" or 40) do
      play(seed, seed % 2 == 0 and lossy() or { latency = seed % 5 * 0.02 })
    end
  end)
end)
