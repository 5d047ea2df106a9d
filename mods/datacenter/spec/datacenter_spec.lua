local test = require "moonwire.test"

describe("the data centre", function()
  local server, ada, ben

  local function company() return server:entity("Company", "company") end
  local function avatar(side, client) return side:entity("Avatar", client:me().id) end
  local function outcome(client, name, fields)
    return (select(2, client:ask(name, fields)) or { reason = "granted" }).reason
  end

  local function fetch(client, item)
    assert(client:ask("checkout", { basket = { [item] = 1 } }))
    assert(client:ask("carry", { item = item }))
  end

  local function build_rack(client, x)
    fetch(client, "rack")
    assert(client:ask("place_rack", { x = x, y = 3 }))
    return server:entity("Rack", x .. ",3")
  end

  local function install(client, rack, slot, kind)
    fetch(client, kind)
    assert(client:ask("place_device", { rack = rack, slot = slot }))
    return server:entities("Device")[#server:entities "Device"]
  end

  local function bring_a_server_online()
    local rack = build_rack(ada, 4)
    local switch, machine = install(ada, rack, 1, "switch"), install(ben, rack, 2, "server")
    fetch(ada, "cable")
    assert(ada:ask("pull_cable", { a = switch, b = machine }))
    assert(ben:ask("configure", { switch = switch, address = "10.0.0.1", vlan = 7 }))
    return switch, machine
  end

  --- Both requests are on their way before either is handled.
  local function race(name, fields)
    local numbers = { ada:post(name, fields), ben:post(name, fields) }
    server:advance(0.3)
    local results = {}
    for index, client in ipairs { ada, ben } do
      results[index] = (client.answers[numbers[index]].denial or { reason = "granted" }).reason
    end
    return results
  end

  before_each(function()
    server = test.server { mods = { "datacenter", "barista" }, latency = 0.02 }
    ada, ben = server:join("Ada", { host = true }), server:join "Ben"
  end)

  it("lets a player put back what they carry", function()
    fetch(ada, "rack")
    assert(ada:ask("carry", {}))
    assert.is_nil(avatar(server, ada).carrying)
  end)

  it("shows each player with a look and a name tag, walking, carrying, working and idle", function()
    local seen = avatar(ben, ada)
    assert.are_not.equal(seen.look, avatar(ben, ben).look)
    ada:click_map("Floor", 12, 3.5)
    server:advance(0.3)
    assert.same({ "walking", "east" }, { seen.state, seen.facing })
    fetch(ada, "rack")
    server:advance(0.2)
    assert.same({ "carrying", "rack" }, { seen.state, seen.carrying })
    assert.has_no.errors(function() ben:click_map("Floor", "Ada → [rack]") end)
    ada:click_map("Floor", 9.2, 5.9)
    ada:ask("use", { rack = server:entity("Rack", "9,5") })
    server:advance(2)
    assert.equal("working", seen.state)
    ada:click("Rack", "Finish")
    server:advance(0.2)
    assert.equal("idle", seen.state)
  end)

  it("removes an avatar after 10 s of silence, brings it back, and removes it at once for a quit", function()
    ada:ask("use", { rack = build_rack(ada, 4) })
    ada:key "d"
    ada.paused = true
    server:advance(9.5)
    assert.is_not_nil(avatar(ben, ada))
    server:advance(0.7)
    assert.same({ true }, { server:player("Ada").online, avatar(ben, ada), ben:entity("Rack", "4,3").user })
    ada.paused = false
    server:advance(1.2)
    assert.is_not_nil(avatar(ben, ada))
    ada:leave()
    assert.is_nil(avatar(ben, ada))
  end)

  it("takes a customer once a server is online, and earns from them", function()
    local customer = server:entities("Customer")[1]
    assert.equal("capacity", outcome(ben, "accept", { customer = customer }))
    bring_a_server_online()
    assert.same({ "granted", "accepted" }, race("accept", { customer = customer }))
    local money = company().money
    server:advance(15)
    assert.equal(money + customer.pays, ben:entity("Company", "company").money)
  end)

  it("checks cables and a switch's settings", function()
    local switch, machine = bring_a_server_online()
    local second = install(ada, switch.parent, 3, "switch")
    for address, expected in pairs {
      ["10.0.0.1"] = "address",
      ["10.0.0.255"] = "address",
      ["10.0.1"] = "address",
      ["10.0.0.2"] = "granted",
    } do
      assert.equal(expected, outcome(ada, "configure", { switch = second, address = address, vlan = 7 }))
    end
    fetch(ada, "cable")
    assert.same({ "ends", "loop" }, {
      outcome(ada, "pull_cable", { a = switch, b = switch }),
      outcome(ada, "pull_cable", { a = machine, b = switch }),
    })
    ada:ask("use", { rack = switch.parent })
    ada:say "/switch 1 172.16.0.1/16 20 on"
    local seen = ben:entities("Device")[1]
    assert.same({ "172.16.0.1", 16, 20, true }, { seen.address, seen.prefix, seen.vlan, seen.aggregate })
    assert.equal("granted", outcome(ada, "pull_cable", { a = machine, b = switch }))
  end)

  it("gives exactly one of two the slot, the wall, or the last of the money, and only the loser hears", function()
    local rack = build_rack(ada, 4)
    fetch(ada, "server")
    fetch(ben, "server")
    assert.same({ "granted", "occupied" }, race("place_device", { rack = rack, slot = 1 }))
    assert.same({ 1, "server" }, { company().stock.server, avatar(server, ben).carrying })
    assert.same({ "granted", "wall" }, race("buy_wall", { room = 2 }))
    company().money = 320
    assert.same({ "granted", "money" }, race("checkout", { basket = { server = 1, cable = 2 } }))
    assert.same({ 0, { rack = 0, server = 2, switch = 0, cable = 2 } }, { company().money, company().stock })
    ben:click("Office", "Hire Technician")
    assert.same({ 0, 1 }, { #ada.toasts, #ben.toasts })
  end)

  it("keeps racks behind a wall out of reach until it is bought", function()
    fetch(ada, "rack")
    assert.equal("wall", outcome(ada, "place_rack", { x = 16, y = 0 }))
    ben:click("Office", "Open the wall")
    assert.equal("granted", outcome(ada, "place_rack", { x = 16, y = 0 }))
  end)

  it("locks a rack in use, showing by whom, until they finish, leave or time out", function()
    local rack = build_rack(ada, 4)
    for _, ending in ipairs {
      function() ada:ask("use", {}) end,
      function() server:advance(30) end,
      function() ada:leave() end,
    } do
      ada:ask("use", { rack = rack })
      assert.equal("Ada is using that rack.", select(2, ben:ask("place_device", { rack = rack, slot = 1 })).text)
      assert.same({ "in-use", "Ada" }, { outcome(ben, "use", { rack = rack }), ben:entity("Rack", "4,3").user.name })
      ending()
      assert.is_nil(rack.user)
    end
  end)

  it("has a technician mend a server, seen only from nearby, and fires them", function()
    local _, machine = bring_a_server_online()
    company().rooms = 3
    ben:click_map("Floor", 47, 6)
    server:advance(7)
    machine.broken = true
    ada:click("Office", "Hire Technician")
    server:advance(0.3)
    assert.same({ 1, 0, 1 }, { #ada:entities "Figure", #ben:entities "Figure", #ben:entities "Employee" })
    server:advance(3)
    assert.is_false(machine.broken)
    ben:click("Office", "Fire Sam")
    assert.same({}, server:entities "Figure")
  end)

  it("hires and fires an employee that another mod registered", function()
    ben:click("Office", "Hire Barista")
    server:reload "datacenter"
    server:advance(15)
    assert.same({ 11, 5000 - 150 - 2 }, { company().reputation, company().money })
    ada:click("Office", "Fire Sam")
    server:advance(15)
    assert.equal(11, company().reputation)
  end)

  it("leaves saving, loading, pausing and the speed to the host", function()
    for _, line in ipairs { "/save x", "/load x", "/pause", "/speed 2" } do
      assert.equal("You are not allowed to do that.", ben:say(line))
    end
    assert.equal('There is no save "x".', ada:say "/load x")
  end)

  it("pauses for everyone, without anybody timing out, and runs at the host's speed", function()
    ada:say "/pause"
    local time = company().time
    server:advance(30)
    assert.same({ time, "paused" }, { company().time, outcome(ben, "checkout", { basket = { cable = 1 } }) })
    assert.matches("PAUSED", ben:panel("Floor")[1].text)
    assert.equal(2, #ben:entities "Avatar")
    ada:say "/speed 4"
    ada:say "/pause"
    server:advance(10)
    assert.near(time + 160, company().time, 6)
  end)

  it("tells everyone of a save, and loads it with players connected", function()
    local first = build_rack(ada, 4)
    ada:say "/save before"
    assert.equal('The game was saved as "before".', ben.chat[1].text)
    build_rack(ben, 6)
    install(ben, first, 1, "server")
    ada:say "/load before"
    server:advance(1)
    assert.same(
      { 1, 0, 4600 },
      { #ben:entities "Rack", #ben:entities "Device", ben:entity("Company", "company").money }
    )
  end)

  it("lets the operator lock one action for a player or a role, and that is saved", function()
    server:ctl "lock hire Ben"
    server:ctl "lockrole buy_wall guest"
    server:ctl "grant Ada guest"
    server:restart()
    ada, ben = server:join "Ada", server:join "Ben"
    local job = { job = server:entity("Job", "technician") }
    assert.same({ "locked", "granted" }, { outcome(ben, "hire", job), outcome(ada, "hire", job) })
    assert.same({ "locked", "granted" }, race("buy_wall", { room = 2 }))
    server:ctl "unlock hire Ben"
    assert.equal("granted", outcome(ben, "hire", job))
  end)

  it("is all there after a restart, without its locks", function()
    local switch = bring_a_server_online()
    ada:ask("use", { rack = switch.parent })
    local money = company().money
    server:restart()
    ben = server:join "Ben"
    ben:ask("use", { rack = ben:entity("Rack", "4,3") })
    assert.same(
      { "10.0.0.1/24 v7", "online", money },
      { ben:panel("Rack")[1].note, ben:panel("Rack")[2].note, company().money }
    )
  end)
end)
