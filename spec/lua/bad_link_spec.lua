--- The shipped mods through real ENet, on a link with a 150 ms round trip, jitter, 20% loss, duplicates and reordering.
local inline = require "spec.support.inline"
local loss = require "spec.support.loss"
local test = require "moonwire.test"

local FIELDS = {
  Consist = "name step resting lane hash",
  Vehicle = "parent at battery pantographs breaker converter compressor lights doors cab throttle brakes horn",
  Switch = "lane",
  Cell = "value",
  Crew = "members",
  Character = "owner at",
  Laser = "parent on code power target",
  Seeker = "code state since lock",
}

--- Runs on every client. Whenever any vehicle is corrected, it measures every coupler.
local INSPECTOR = {
  ["mod.lua"] = 'return { version = "1.0.0", depends = { railway = "*" } }',
  ["client.lua"] = [[local mw = require "moonwire"
    local Vehicle, counted = mw.entity "railway.Vehicle", mw.keep("counted", { n = 0 })
    local function measure(vehicle)
      local loco = Vehicle:get(vehicle.parent.name .. " 1")
      for other in Vehicle:each { parent = vehicle.parent } do
        local stretch = (loco.at - other.at - (other.place - 1) * 8 + 200) % 400 - 200
        assert(math.abs(stretch) < 0.011, "a consist was partly updated")
      end
      counted.n = counted.n + 1
    end
    Vehicle:on("spawn", measure)
    Vehicle:on("change", measure)
    mw.on("resync", function() print "> resync" end)
    mw.command("/measured", {}, function() return tostring(counted.n) end)]],
}

local function flatten(value)
  if type(value) ~= "table" then return tostring(value) end
  if getmetatable(value) and getmetatable(value) ~= "vector" then return "#" .. value.id end
  local parts = {}
  for key, part in pairs(value) do
    parts[#parts + 1] = key .. "=" .. flatten(part)
  end
  table.sort(parts)
  return table.concat(parts, ",")
end

local function state_of(side)
  local lines = {}
  for type, fields in pairs(FIELDS) do
    for _, entity in ipairs(side:entities(type)) do
      for field in fields:gmatch "%S+" do
        lines[#lines + 1] = ("%s %d %s %s"):format(type, entity.id, field, flatten(entity[field]))
      end
    end
  end
  table.sort(lines)
  return table.concat(lines, "\n")
end

local function act(client)
  local actions = {
    function()
      client.node:call(
        "line",
        "/board " .. client:local_id(client:entities("Crew")[math.random(#client:entities "Crew")].parent)
      )
    end,
    function() client:post("throw", { switch = client:entities("Switch")[math.random(2)] }) end,
    function() return #client:entities "Consist" < 3 and client:post("train", {}) end,
    function() client.node:call("line", "/respawn") end,
  }
  local choice = math.random(24)
  if actions[choice] then return actions[choice]() end
  local keys = "ppwwwwsdaahfcijklIJKL"
  local at = math.random(#keys)
  client:key(keys:sub(at, at))
end

--- Random drivers would soon bring the whole line to a stand.
local function keep_trains_running(server)
  for _, crew in ipairs(server:entities "Crew") do
    local loco = crew.parent
    for input in ("battery pantographs breaker converter compressor"):gmatch "%S+" do
      loco[input] = true
    end
    loco.cab, loco.throttle, loco.brakes = "front", math.random(3, 5), 0
  end
end

--- Returns the seconds until every client equalled the server, how often they resynced, and how often they measured.
local function play(seed, seconds)
  local _ <close> = loss.expect(0.2)
  math.randomseed(seed)
  local server = test.server {
    mods = { "inspector", "designator" },
    files = { inspector = INSPECTOR },
    latency = 0.075,
    jitter = 0.03,
    loss = 0.2,
    duplicates = 0.05,
    seed = seed,
  }
  local clients, reloads = { server:join("Ada", { host = true }), server:join "Ben" }, 0
  local finish = server:now() + seconds
  while server:now() < finish do
    if not clients[3] and server:now() > finish - seconds / 2 then clients[3] = server:join "Cleo" end
    act(clients[math.random(#clients)])
    if math.random(20) == 1 then keep_trains_running(server) end
    if math.random(60) == 1 then
      reloads = reloads + 1
      server:edit("railway", { ["shared/edit.lua"] = "-- " .. reloads })
      assert(server:command "reload")
    end
    server:advance(math.random())
  end

  server:advance(3) -- for what is still on its way
  for _, vehicle in ipairs(server:entities "Vehicle") do
    vehicle.throttle, vehicle.brakes = 0, 4
  end
  local last, stopped = state_of(server), server:now()
  local agreed = {}
  while server:now() < stopped + 8 do
    server:advance(0.1)
    local current = state_of(server)
    if current ~= last then
      last, stopped, agreed = current, server:now(), {}
    end
    for index, client in ipairs(clients) do
      agreed[index] = agreed[index] or state_of(client) == last and server:now() - stopped
    end
  end

  local slowest, resyncs, measured = 0, 0, 0
  for index, client in ipairs(clients) do
    assert.is_nil(client.closed)
    assert.equal(last, state_of(client))
    local count = tonumber(client:say "/measured")
    assert.is_true(count > seconds * 2, "too few corrections were measured")
    measured = measured + count
    assert.is_true(#inline.said(client) <= 1, "a resync loop")
    slowest, resyncs = math.max(slowest, agreed[index]), resyncs + #inline.said(client)
  end
  assert.same({ 3, 0 }, { select(2, server:command "status").handshakes, select(2, server:command "status").leaves })
  return slowest, resyncs, measured
end

describe("on a sound link", function()
  it("a client's acknowledgement of an answer rides with its next request", function()
    local server = inline.serve({
      schema = "request count by anyone",
      server = 'mw.handle("count", function() end)',
      client = 'mw.command("/ask", {}, function() for _ = 1, 100 do assert(mw.ask "count") end print "> done" end)',
    }, { latency = 0.02, loss = 0.0 })
    local ada = server:join "Ada"
    server:advance(2)
    local before = select(2, server:ctl "status")
    ada:say "/ask"
    server:advance(12)
    local after = select(2, server:ctl "status")
    assert.same({ "done" }, inline.said(ada))
    assert.near(105, after.datagrams_in - before.datagrams_in, 5)
  end)

  it("a client's ping rides with its acknowledgement of samples", function()
    local server = inline.serve({
      schema = "entity Dot { n: int stream(30) }",
      server = [[local Dot, n = mw.entity "Dot", 0
        for key = 0, 29 do Dot:spawn({}, key) end
        mw.on("tick", function() n = n + 1; Dot:get(n % 30).n = n end)]],
      client = "",
    }, { latency = 0.02, loss = 0.0, jitter = 0.0 })
    server:join "Ada"
    server:advance(10)
    local before = select(2, server:ctl "status").datagrams_in
    server:advance(40)
    local acknowledgements, answered_pings = 40 * 30 / 8, 20
    assert.near(acknowledgements + answered_pings, select(2, server:ctl "status").datagrams_in - before, 5)
  end)
end)

describe("on a bad link", function()
  it("everybody gets in, although two datagrams in five are lost", function()
    local _ <close> = loss.expect(0.4)
    local server = inline.serve({}, { latency = 0.075, jitter = 0.03, loss = 0.4 })
    for number = 1, 40 do
      assert.is_nil(server:join("P" .. number).closed)
    end
    assert.equal(40, select(2, server:ctl "status").handshakes)
  end)

  it("nobody is dropped, no consist is partly updated, and all agree once changes stop", function() play(100, 40) end)

  it("that holds for ten minutes and several seeds #long", function()
    local slowest, resyncs, measured = 0, 0, 0
    for seed = 1, tonumber(os.getenv "MOONWIRE_SEEDS" or 4) do
      local seconds, count, checks = play(seed, 600)
      slowest, resyncs, measured = math.max(slowest, seconds), resyncs + count, measured + checks
    end
    print(
      ("\nall agreed at most %.1f s after the last change; %d resyncs, %d checks"):format(slowest, resyncs, measured)
    )
  end)
end)
