local test = require "moonwire.test"

describe("the railway", function()
  local server, ada, ben, loco

  local function outcome(client, name, fields)
    return (select(2, client:ask(name, fields)) or { reason = "granted" }).reason
  end
  local function crew_of(key)
    local names = {}
    for index, player in ipairs(server:entity("Crew", server:entity("Vehicle", key).id).members) do
      names[index] = player.name
    end
    return table.concat(names, " ")
  end
  local function shown_speed(client, name) return tonumber(client:row("Vehicles", name).detail:match "%d+") / 3.6 end

  before_each(function()
    server = test.server { mods = { "railway" }, latency = 0.05 }
    ada, ben = server:join("Ada", { host = true }), server:join "Ben"
    loco = server:entity("Vehicle", "Local 1")
  end)

  it("sends one and the same claim for the map, the list and /board, from the host or a guest", function()
    server.node:call "tap"
    local arrived = {}
    function server.take(_, notice)
      arrived[#arrived + 1] = notice.type == "traffic" and notice.text:find "^\19" and notice.text or nil
    end
    for _, client in ipairs { ada, ben } do
      client:click_map("Line", "Local")
      client:click("Vehicles", "Express")
      client:click("Vehicles", "Local")
      client:say("/board " .. client:local_id(loco))
    end
    for _, index in ipairs { 3, 4, 5, 7, 8 } do
      assert.equal(arrived[1], arrived[index])
    end
    assert.same({ "Ada Ben", "" }, { crew_of "Local 1", crew_of "Express 1" })
  end)

  it("has room for two in a cab, and none in a coach", function()
    local cleo = server:join "Cleo"
    for client, expected in pairs { [ada] = "granted", [ben] = "granted" } do
      assert.equal(expected, outcome(client, "claim", { target = loco }))
    end
    assert.equal("full", outcome(cleo, "claim", { target = loco }))
    assert.equal("unknown", outcome(cleo, "claim", { target = server:entity("Vehicle", "Local 2") }))
  end)

  it("numbers vehicles differently on every machine", function()
    local numbers = { [server:local_id(loco)] = true, [ada:local_id(loco)] = true, [ben:local_id(loco)] = true }
    local distinct = 0
    for _ in pairs(numbers) do
      distinct = distinct + 1
    end
    assert.equal(3, distinct)
    ben:say("/board " .. ada:local_id(loco))
    assert.same(
      { "", "No vehicle is 101 here; each player has their own numbers." },
      { crew_of "Local 1", ben.toasts[1].text }
    )
  end)

  it("lets only the crew operate a vehicle, and logs a refusal once for each peer and command", function()
    ben:click("Vehicles", "Local")
    for _ = 1, 3 do
      assert.equal("forbidden", outcome(ada, "operate", { vehicle = loco, lights = true }))
      ada:post("drive", { vehicle = loco, throttle = 5 })
    end
    assert.equal("granted", outcome(ben, "operate", { vehicle = loco, doors = true }))
    assert.same({ false, true, 0 }, { loco.lights, loco.doors, loco.throttle })
    local refusals = {}
    for _, line in ipairs(server.log) do
      refusals[#refusals + 1] = line:match "^refused (.*)"
    end
    assert.same({ "railway.operate for Ada: forbidden", "railway.drive for Ada: forbidden" }, refusals)
  end)

  it("gives a peer no way to speak for another", function()
    assert.error_matches(function() ben:ask("claim", { target = loco, player = ada:me() }) end, "no such field")
  end)

  it("keeps weather, triggers and new trains for the host", function()
    for name, fields in pairs { weather = { kind = "snow" }, trigger = { scenario = "landslide" }, train = {} } do
      assert.same({ "forbidden", "granted" }, { outcome(ben, name, fields), outcome(ada, name, fields) })
    end
    assert.same({ 3, 3, 1 }, { #ben.chat, #ben:entities "Consist", ben:entity("Cell", "landslide").value })
    assert.equal("snow", ben:row("Dispatch", "weather").note)
  end)

  it("keeps the horn sounding until both have let go", function()
    for _, client in ipairs { ada, ben } do
      client:click("Vehicles", "Local")
      client:key "h"
    end
    ada:key "h"
    assert.same({ 1, "Ben" }, { #loco.horn, loco.horn[1].name })
    ben:leave()
    assert.same({}, loco.horn)
  end)

  it("goes on for the others when a driver quits, and holds their seat", function()
    ben:click("Vehicles", "Express")
    ben:leave()
    server:advance(5)
    assert.same({ "Ben (away)" }, { ada:row("Vehicles", "Express").note, ada.closed })
    assert.is_true(shown_speed(ada, "Express") > 1)
  end)

  it("moves a train only with power, stops it at a red signal, and lets it out once the way is set", function()
    local consist = server:entity("Consist", "Local")
    ben:click("Vehicles", "Local")
    for _ = 1, 3 do
      ben:key "w"
    end
    server:advance(3)
    assert.same({ 100, 3, "No power: battery" }, { consist.head, loco.throttle, ben:panel("Cab")[4].text })
    ben:key "p"
    server:advance(40)
    assert.near(106, consist.head, 0.5)
    assert.equal(0, consist.speed)
    server.world:wait_for(
      "the express to be far away",
      function() return server:entity("Consist", "Express").head > 300 end
    )
    ben:click("Dispatch", "east switch")
    server:advance(15)
    assert.is_true(consist.head > 150)
  end)

  it("locks a switch under a train", function()
    server.world:wait_for("the express", function() return server:entity("Consist", "Express").head > 132 end)
    assert.equal("locked", outcome(ben, "throw", { switch = server:entity("Switch", "east") }))
  end)

  it("gives a late joiner the inputs, cells and switches, from which it derives power and speed", function()
    local inputs = {
      battery = true,
      pantographs = true,
      breaker = true,
      converter = true,
      compressor = true,
      lights = true,
      doors = true,
      cab = "rear",
    }
    ada:click("Vehicles", "Local")
    for input, value in pairs(inputs) do
      ada:ask("operate", { vehicle = loco, [input] = value })
    end
    ada:key "d"
    ada:click("Dispatch", "west switch")
    server:advance(8)

    local cleo = server:join "Cleo"
    inputs.brakes = 1
    for input, value in pairs(inputs) do
      assert.equal(value, cleo:entity("Vehicle", "Local 1")[input])
    end
    for _, cell in ipairs(server:entities "Cell") do
      assert.equal(cell.value, cleo:entity("Cell", cell.key).value)
    end
    assert.same({ "loop", nil }, { cleo:entity("Switch", "west").lane, cleo:entity("Consist", "Express").speed })
    cleo:click("Vehicles", "Local")
    assert.equal("The doors are open", cleo:panel("Cab")[4].text)
    server:advance(0.5)
    assert.near(server:entity("Consist", "Express").speed, shown_speed(cleo, "Express"), 0.4)
  end)

  it("moves trains between corrections, and through a reload", function()
    local function shown_x()
      for _, item in ipairs(ben:panel("Line")[1].items) do
        if item.label == "Express" then return item.x end
      end
    end
    server:advance(2)
    local last = shown_x()
    for step = 1, 60 do
      if step == 20 then
        server:edit("railway", { ["shared/new.lua"] = "" })
        assert(server:command "reload")
      end
      server:advance(1 / 30)
      assert.near(server:entity("Consist", "Express").speed / 30, shown_x() - last, 0.08)
      last = shown_x()
    end
  end)

  it("logs a differing hash once, and resyncs, with a cooldown, only when it stays far off", function()
    local function count(part)
      local found = 0
      for _, line in ipairs(ben.log) do
        found = found + (line:find(part) and 1 or 0)
      end
      return found
    end
    server:advance(20)
    assert.same({ 1, 0 }, { count "Express hashes", count "resyncing" })

    local consist = server:entity("Consist", "Express")
    consist.head = (consist.head + 100) % 400
    server:advance(5)
    assert.equal(0, count "resyncing")
    for jump = 1, 80 do -- as if the client's physics were quite wrong, for 20 s
      consist.head, consist.resting = 150 + jump % 2 * 60, false
      server:advance(0.25)
    end
    assert.equal(2, count "resyncing")
  end)
end)
