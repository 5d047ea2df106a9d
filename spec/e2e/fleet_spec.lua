--- Three servers on three real NATS nodes. The specs share them, and each leaves all six running.
local Cluster = require "spec.support.cluster"
local inline = require "spec.support.inline"
local process = require "spec.support.process"

local NAMES = { "a", "b", "c" }

describe("a fleet #long", function()
  local scene, fleet, ada, counted

  local function serve(name) return fleet:serve(name, "bank", "chat", "--probation", "1", "--password", name) end

  local function await_online()
    for _, name in ipairs(NAMES) do
      local function wanted() return name .. " in the fleet" .. fleet:logs() end
      process.wait_for(wanted, function() return fleet:ctl(name, "status").fleet == "online" end)
    end
  end

  --- Has Ada type a line, and returns what then matches.
  local function say(line, pattern)
    ada.out, ada.err = "", ""
    ada:type(line)
    return ada:expect(pattern)
  end

  local function on_each(code)
    local values = {}
    for index, name in ipairs(NAMES) do
      values[index] = fleet:eval(name, "bank", code)
    end
    return values
  end

  local function coins() return on_each "mw.store.get 'Ada' or 0" end

  --- Waits until every /raise has ended, none with a failure. Returns the counter, which must be the sum of them all.
  local function await_raises()
    local total = 0
    for _, name in ipairs(NAMES) do
      fleet:await(name, "bank", "mw.keep('seen').running == 0")
      total = total + fleet:eval(name, "bank", "mw.keep('seen').raised")
    end
    assert.same({ {}, {}, {} }, on_each "mw.keep('seen').failed")
    assert.equal(tostring(total), say("/read", "counter (%d+)"))
    return total
  end

  local function deploy(addition)
    inline.write(
      scene.folder,
      { ["mods/bank/server.lua"] = inline.read "spec/support/fleet/bank/server.lua" .. addition }
    )
    local answer, states = fleet:ctl("b", "fleet", "reload", "bank"), {}
    for index, server in ipairs(answer.servers or {}) do
      states[index] = server.name .. " " .. server.state
    end
    return table.concat(states, ", "), answer
  end

  setup(function()
    scene = process.scene()
    scene:copy_shipped_mods()
    assert(scene:spawn("cp", { "-r", require("luv").cwd() .. "/spec/support/fleet/bank", "mods" }):wait() == 0)
    fleet = Cluster.start(scene, 3)
    for _, name in ipairs(NAMES) do
      serve(name)
    end
    await_online()
    ada = fleet:join("a", "Ada", "--password", "a")
    fleet:eval("a", "bank", "mw.store.set('Ada', 7)")
  end)

  teardown(function() scene:close() end)

  it("lists its servers, and keeps a name for whoever has it", function()
    local servers, own = fleet:ctl("a", "fleet", "status").servers, fleet:ctl("c", "status")
    assert.same(
      { 3, "c", own.address, own.key, 1 },
      { #servers, servers[3].name, servers[3].address, servers[3].key, servers[1].players }
    )
    assert.equal(fleet:ctl("c", "mods").mods[1].hash, servers[3].mods.bank)
    local twin = scene:start(
      "serve",
      "chat",
      "--listen",
      "127.0.0.1:0",
      "--data",
      "twin",
      "--fleet",
      fleet.url,
      "--fleet-name",
      "a"
    )
    twin:expect 'another server is called "a"'
    twin:stop()
    assert.equal("a (1/256, you are here); b (0/256); c (0/256)", say("/server", "Servers: (.*)\n"))
  end)

  it("moves a player with their data, once, under the same account", function()
    local account = fleet:ctl("a", "players").players[1].account
    fleet:ctl("a", "save", "rich")
    say("/go b", "7 coins came from a")
    assert.matches("would duplicate or lose", fleet:ctl("a", "restore", "rich").error)
    assert.equal(account, fleet:ctl("b", "players").players[1].account)
    fleet.servers.a:expect "Ada left %(moved: b%)"
    assert.same({ 0, 7, 0 }, coins())
    say("/go a\n/server c", "7 coins came from b")
    assert.same({ { 7, 0, 0 }, { 1, 1, 0 } }, { coins(), on_each "mw.store.get 'payments' or 0" })
  end)

  it("has a chat for all servers, and its bans and roles", function()
    local ben = fleet:join("c", "Ben", "--password", "c")
    ada:type "/all hello"
    ben:expect "%[a%] Ada: hello"
    assert.is_true(fleet:ctl("a", "grant", "Ada", "admin").ok)
    process.wait_for("the role", function() return fleet:ctl("c", "roles").players[1] end)
    local account = fleet:ctl("c", "players").players[1].account
    assert.is_true(fleet:ctl("b", "ban", account, "spam").ok)
    ben:expect "You are banned from this server: spam"
    assert.is_true(fleet:ctl("c", "unban", "Ben").ok and fleet:ctl("c", "revoke", "Ada", "admin").ok)
    process.wait_for(
      "their end",
      function() return not fleet:ctl("b", "bans").bans[1] and not fleet:ctl("a", "roles").players[1] end
    )
    assert.is_true(fleet:ctl("c", "grant", "Ben", "admin").ok)
    process.wait_for("his role", function() return fleet:ctl("a", "roles").players[1] end)
    assert.is_true(fleet:ctl("c", "forget-player", "Ben").ok)
    process.wait_for("its end", function() return not fleet:ctl("a", "roles").players[1] end)
  end)

  it("stops a bad deploy at the first server", function()
    local before = on_each "mw.build"
    assert.equal("b failed, a untouched, c untouched", (deploy "this is no Lua"))
    local states, answer = deploy "mw.every(0.1, function() error 'oops' end)"
    assert.equal("b failed, a untouched, c untouched", states)
    assert.matches("failed probation.*oops", answer.servers[1].problem)
    assert.same({ before, 1 }, { on_each "mw.build", fleet:ctl("a", "mods").mods[1].generation })
  end)

  it("rolls back those that had changed when a later one fails", function()
    local before = on_each "mw.build"
    assert.equal("b rolled back, a rolled back, c failed", (deploy "assert(mw.fleet.name() ~= 'c')"))
    assert.same(before, on_each "mw.build")
  end)

  it("comes back to one build when the leader of its first deploy dies", function()
    local before = on_each "mw.build"
    inline.write(
      scene.folder,
      { ["mods/bank/server.lua"] = inline.read "spec/support/fleet/bank/server.lua" .. "NEW = 1" }
    )
    scene:start("ctl", "--data", "b", "fleet", "reload", "bank")
    fleet:await("c", "bank", "NEW")
    fleet.servers.b:stop "sigkill"
    serve "b"
    for _, name in ipairs(NAMES) do
      fleet:await(name, "bank", "not NEW")
    end
    assert.same(before, on_each "mw.build")
  end)

  it("keeps a player whose target is down, deploys without it, and has it catch up", function()
    fleet.servers.c:stop "sigkill"
    assert.equal("down", say("/go c", "7 coins stay: (%a+)"))
    local states, answer = deploy "VERSION = 2"
    assert.equal("b passed, a passed, c down", states)
    process.wait_for("its entry to expire", function() return #fleet:ctl("a", "fleet", "status").servers == 2 end)
    assert.equal("absent", say("/go c", "7 coins stay: (%a+)"))
    inline.write(scene.folder, { ["mods/bank/server.lua"] = inline.read "spec/support/fleet/bank/server.lua" })
    serve "c"
    fleet:await("c", "bank", "VERSION")
    assert.same({ { answer.hash, answer.hash, answer.hash }, { 7, 0, 0 } }, { on_each "mw.build", coins() })
    assert.matches("runs the fleet's build", fleet:ctl("a", "reload", "bank").error)
    assert.matches("runs the fleet's build", fleet:ctl("a", "rollback", "bank").error)
  end)

  it("deploys assets, which a server then has without its files", function()
    local asset = inline.noise(300000)
    local function has_asset(name)
      return inline.read(("%s/%s/world.db-assets-1/%s"):format(scene.folder, name, inline.sha256(asset))) == asset
    end
    inline.write(scene.folder, { ["mods/bank/assets/big"] = asset, ["mods/bank/assets/small"] = "small" })
    local states, answer = deploy "VERSION = 3"
    assert.equal("b passed, a passed, c passed", states)
    inline.remove(scene.folder .. "/mods/bank/assets")
    fleet.servers.c:stop()
    inline.remove(scene.folder .. "/c/world.db-assets-1")
    serve "c"
    assert.same({ answer.hash, answer.hash, answer.hash }, on_each "mw.build")
    assert.same({ true, true }, { has_asset "a", has_asset "c" })

    fleet.servers.c:stop()
    inline.remove(scene.folder .. "/c/world.db-assets-1")
    assert.equal(0, scene:spawn("sqlite3", { "c/world.db", "DELETE FROM assets" }):wait())
    serve "c"
    fleet.servers.c:expect "its copy of assets/big is missing"
    assert.same({ answer.hash, answer.hash, answer.hash }, on_each "mw.build")
    process.wait_for("the fleet's copy", function() return select(2, pcall(has_asset, "c")) == true end)
    await_online()
  end)

  it("removes the assets of earlier builds from NATS, and keeps those that are still used", function()
    local kept, dropped = inline.noise(300000, 1), inline.noise(300000, 2)
    local function count_chunks(asset) return fleet:count_keys("mods", inline.sha256(asset)) end
    inline.write(scene.folder, { ["mods/bank/assets/kept"] = kept, ["mods/bank/assets/dropped"] = dropped })
    deploy "VERSION = 3"
    assert.same({ 3, 3 }, { count_chunks(kept), count_chunks(dropped) })
    os.remove(scene.folder .. "/mods/bank/assets/dropped")
    assert.equal("b passed, a passed, c passed", (deploy "VERSION = 3"))
    assert.same({ 3, 0 }, { count_chunks(kept), count_chunks(dropped) })
    inline.remove(scene.folder .. "/mods/bank/assets")
  end)

  it("has the data in one place when either end crashes during a move", function()
    for _, kills_source in ipairs { true, false } do
      local from = coins()[1] == 7 and "a" or "b"
      local to = from == "a" and "b" or "a"
      local victim = kills_source and from or to
      ada:stop()
      ada = fleet:join(from, "Ada", "--password", from)
      fleet.servers[to].err = ""
      ada:type("/go " .. to)
      fleet.servers[to]:expect "Ada joined"
      fleet.servers[victim]:stop "sigkill"
      if victim == to then ada:stop() end
      serve(victim)
      await_online()
      process.wait_for("the coins", function() return coins()[1] + coins()[2] > 0 end)
      process.wait_for(
        "both to be done",
        function() return fleet:ctl(from, "status").fleet_moves + fleet:ctl(to, "status").fleet_moves == 0 end
      )
      assert.equal(7, coins()[1] + coins()[2])
    end
    ada:stop()
    ada = fleet:join("a", "Ada", "--password", "a")
  end)

  it("loses no update of a counter, even when the node that leads it is killed", function()
    local function raise(times)
      for _, name in ipairs { "a", "b", "c", "a", "b", "c" } do
        assert.is_true(fleet:ctl(name, "raise", tostring(times)).ok)
      end
    end
    raise(25)
    assert.equal(150, await_raises())
    local leader = fleet:leader_of(fleet:written_stream())
    on_each "mw.keep('seen').keeps_raising = true" -- so that the kill comes in mid-run
    raise(100)
    fleet:await("a", "bank", "mw.keep('seen').raised > 60")
    fleet.nodes[leader]:stop "sigkill"
    assert.same({ 2, 2, 2 }, on_each "mw.keep('seen').running")
    on_each "mw.keep('seen').keeps_raising = false"
    counted = await_raises()
    assert.is_true(counted >= 750)
    fleet:start_node(leader)
  end)

  it("plays on without NATS, says why its calls fail, and shares a ban once NATS is back", function()
    for _, node in ipairs(fleet.nodes) do
      node:stop "sigkill"
    end
    fleet.servers.a:expect "out of the fleet"
    assert.equal("offline", say("/read", "no counter: (%a+)"))
    say("/all hello", "The fleet cannot be reached")
    say("/server b", "You stay here. The fleet cannot be reached")
    assert.equal("offline", fleet:ctl("a", "fleet", "status").reason)
    assert.is_true(fleet:ctl("a", "ban", "198.51.100.7").ok)
    fleet.servers.c:stop()
    serve "c"
    assert.same({ 3, 3, 3 }, on_each "VERSION")
    for _, name in ipairs(NAMES) do
      local player = fleet:join(name, "On" .. name, "--password", name)
      player:type "still here"
      player:expect ": still here"
    end
    for number in ipairs(fleet.nodes) do
      fleet:start_node(number)
    end
    await_online()
    process.wait_for("a leader for the data", function() return say("/read", "counter:? (%w+)"):find "%d" end)
    -- A new leader may give an old value, but takes no write that follows one.
    assert.is_true(fleet:ctl("a", "raise", "1").ok)
    fleet:await("a", "bank", "mw.keep('seen').running == 0")
    assert.same({}, fleet:eval("a", "bank", "mw.keep('seen').failed"))
    assert.equal(tostring(counted + 1), say("/read", "counter (%d+)"))
    process.wait_for("the ban", function() return fleet:ctl("c", "bans").bans[1] end)
  end)
end)

describe("scripts/fleet #long", function()
  it("starts a fleet of two, and leaves nothing running", function()
    if not os.execute "unshare --net true 2>/dev/null" then
      return pending "its fixed ports need a network namespace"
    end
    local scene = process.scene()
    finally(function() scene:close() end)
    local script = ("ip link set lo up; exec %s/scripts/fleet %s"):format(require("luv").cwd(), scene.folder)
    local fleet = scene:spawn("unshare", { "--net", "sh", "-c", script })
    fleet:expect 'in the fleet as "earth"'
    fleet:expect 'in the fleet as "mars"'
    assert.equal(2, #scene:ctl("--data", "mars", "fleet", "status").servers)
    fleet:stop() -- which waits for all that hold its output
    assert.matches("mars [^\n]*stopping", fleet.err)
  end)
end)

describe("a server on one NATS node", function()
  local scene

  before_each(function()
    scene = process.scene()
    scene:copy_shipped_mods()
  end)
  after_each(function() scene:close() end)

  it("uses a NATS credentials file", function()
    local made = scene:spawn("/usr/bin/python3", { require("luv").cwd() .. "/spec/support/nats_credentials.py" })
    assert.equal(0, made:wait(), made.err)
    local fleet = Cluster.start(scene, 1, made.out)
    fleet:serve("a", "chat", "--fleet-creds", "stranger.creds"):expect "out of the fleet.*Authorization Violation"
    fleet:serve("b", "chat", "--fleet-creds", "user.creds"):expect "in the fleet as"
    assert.equal(1, #fleet:ctl("b", "fleet", "status").servers)
  end)

  it("uses NATS's own password and TLS, and says what is wrong with them", function()
    local openssl = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout nats.key -out nats.pem"
      .. " -subj /CN=nats -addext subjectAltName=IP:127.0.0.1"
    assert.equal(0, scene:spawn("openssl", require("moonwire.text").words(openssl)):wait())
    local fleet = Cluster.start(
      scene,
      1,
      'tls { cert_file: "nats.pem", key_file: "nats.key", ca_file: "nats.pem", verify: true }\n'
        .. "authorization { user: u, password: sesame }"
    )
    local function serve(name, password, ...)
      fleet.url = ("tls://u:%s@127.0.0.1:%d"):format(password, fleet.ports[1])
      return fleet:serve(name, "chat", "--fleet-cert", "nats.pem", "--fleet-key", "nats.key", ...)
    end
    assert.matches("certificate", serve("a", "sesame"):expect "out of the fleet(.*)\n")
    assert.matches(
      "Authorization Violation",
      serve("b", "wrong", "--fleet-ca", "nats.pem"):expect "out of the fleet(.*)\n"
    )
    for _, name in ipairs { "c", "d" } do
      serve(name, "sesame", "--fleet-ca", "nats.pem"):expect "in the fleet as"
    end
    local ada = fleet:join("c", "Ada")
    ada:type "/server d"
    ada:expect "You are now on d"
    ada:type "/all hello"
    ada:expect "%[d%] Ada: hello"
    fleet.servers.c:stop()
    assert.equal(1, #fleet:ctl("d", "fleet", "status").servers)
    assert.not_matches("sesame", fleet.servers.a.err .. fleet.servers.c.err .. select(2, fleet:ctl("d", "status")).out)
  end)
end)
