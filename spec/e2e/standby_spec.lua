--- A game that moves between real processes.
local Cluster = require "spec.support.cluster"
local Terminal = require "spec.support.terminal"
local buyers = require "spec.support.buyers"
local homes = require "spec.support.homes"
local inline = require "spec.support.inline"
local json = require "dkjson"
local process = require "spec.support.process"
local uv = require "luv"

local MOD = {
  schema = "request buy by anyone -> { gold: int }",
  server = [[mw.handle("buy", function()
      mw.store.set("gold", (mw.store.get "gold" or 0) + 1)
      return { gold = mw.store.get "gold" }
    end)
    mw.command("/rule", { by = "host" }, function() return "ruling" end)]],
  client = [[mw.command("/buy", {}, function() print("gold " .. mw.ask("buy").gold) end)]],
}

local scene, gold

local function buy(player)
  gold = gold + 1
  player:type "/buy"
  player:expect("gold " .. gold .. "\n")
end

local function ctl(data, ...) return scene:ctl("--data", data, ...) end

local function await_state(data, state)
  process.wait_for(state, function() return ctl(data, "standby").state == state end)
end

before_each(function()
  scene, gold = process.scene(), 0
  scene:write_mod("m", MOD)
end)
after_each(function() scene:close() end)

describe("among friends,", function()
  local ada, ben, cy

  local function host(...) return scene:start("host", "--headless", "--name", "Ada", "--listen", "127.0.0.1:0", ...) end

  before_each(function()
    ada = host()
    scene.address = ada:expect "listening on (%S+)"
    inline.write(scene.folder, { ["empty/.keep"] = "" })
    ben, cy = scene:join("Ben", "--standby", "--mods", "empty"), scene:join "Cy"
    ada:expect 'Ben offers to be the standby; "ctl standby Ben" accepts that'
    ada:type "/ctl standby Ben"
    cy:expect "Ben is the standby"
    ben:expect "You are the standby"
    buy(cy)
  end)

  it("a handover makes the standby's player the host, and the old host a guest", function()
    ada:type "/ctl handover"
    for _, player in ipairs { ada, ben, cy } do
      player:expect(player == ben and "The game has moved here." or "The game has moved, and Ben is the host now.")
      buy(player)
    end
    ben:type "/rule"
    ben:expect "ruling"
    ada:type "/rule"
    ada:expect "not allowed"
    assert.same({ 0, 0 }, { ctl("Ben/standby", "status").leaves, inline.count({ cy.err }, "key") })
    assert.matches("mw1%-", inline.read(scene.folder .. "/Cy/recent_servers"))
    ben:type "/quit"
    ada:expect "The server stopped.*Trying to reconnect"
  end)

  it("a host who quits leaves the game to the standby, which can host it again without the mod's files", function()
    ada:type "/quit"
    assert.equal(0, ada:wait())
    cy:expect "Ben is the host now"
    buy(cy)
    ben:type "/quit"
    assert.equal(0, ben:wait())
    ben = scene:start("host", "--headless", "--offline", "--data", "Ben/standby", "--home", "Ben", "--mods", "empty")
    buy(ben)
  end)

  it("a host that was killed learns of the later reign, keeps its data, and offers to join", function()
    ada:stop "sigkill"
    cy:expect "Ben is the host now"
    buy(cy)
    local again = host()
    assert.equal(3, again:wait())
    local invite = again:expect "To play there: %S+ join (mw1%-%S+) %-%-home data"

    local screen =
      Terminal.open(scene, "Ada", "host", "--name=Ada", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--watch")
    screen:expect "Ben took this game over"
    screen:keys "Enter"
    screen:expect "Players %(3%)"
    inline.write(scene.folder, { ["mods/m/shared/new.lua"] = "" })
    uv.sleep(1200) -- neither that edit nor the dashboard's timer may reach the server, which has closed
    screen:keys("still here", "Enter")
    screen:expect "no chat"
    screen:close()
    assert.equal(invite, ctl("Ben/standby", "invite", "none").invite)

    again, gold = host "--reclaim", 1
    buy(again)
  end)

  it("a former host who returns with --fleet and joins the game is not disturbed by NATS", function()
    ada:type "/quit"
    ada:wait()
    cy:expect "Ben is the host now"
    local fleet = Cluster.start(scene, 1)
    local screen = Terminal.open(scene, "Ada", "host", "--name=Ada", "--listen=127.0.0.1:0", "--fleet", fleet.url)
    finally(function() screen:close() end)
    screen:expect "Ben took this game over"
    fleet.nodes[1]:stop() -- the news of that must not reach the server, which has closed
    screen:keys "Enter"
    screen:expect "Players %(3%)"
  end)

  it("a standby who quits is dropped at once, and the screen says who the standby is", function()
    local screen = Terminal.open(scene, "Di", "join", scene.address, "--name", "Di", "--home", "Di")
    screen:expect "standby: Ben"
    ben:type "/quit"
    screen:expect "Ben no longer counts as the standby"
    ada:expect "Ben does not count as the standby: it has stopped"
    assert.is_nil(screen:screen():find "standby: Ben")
    screen:close()
    buy(cy)
  end)
end)

describe("a dedicated server", function()
  local first, ada

  local function stand_by(data, host, host_data, ...)
    local standby = scene:start("serve", "--data", data, "--standby-for", host, "--listen", "127.0.0.1:0", ...)
    ctl(host_data, "standby", standby:expect "ctl standby (%x+)")
    await_state(host_data, "ready")
    return standby, standby:expect "listening on (%S+)"
  end

  before_each(function()
    first = scene:serve("--password", "sesame", "--server-name", "Town", "--tick", "20")
    ada = scene:join("Ada", "--password", "sesame")
    buy(ada)
  end)

  it("moves to a new process and back to its own address, with its options, under its players", function()
    local second, address = stand_by("second", scene.address, "data")
    assert.equal(ctl("data", "standby").address, ctl("data", "handover").address)
    assert.equal(0, first:wait())
    buy(ada)
    assert.same({ "Town", 20 }, { ctl("second", "status").name, ctl("second", "status").tick_hz })
    assert.matches("needs a password", scene:run("join", address, "--headless", "--home", "Eve").err)
    assert.equal(3, scene:run("serve", "--listen", "127.0.0.1:0").code)

    stand_by("data", address, "second", "--listen", scene.address)
    second:stop()
    buy(ada)
    ada:type "/quit"
    ada:wait()
    buy(scene:join("Ada", "--password", "sesame"))
    assert.is_truthy(uv.fs_stat(scene.folder .. "/data/world.db.former-1"))
  end)

  it("that is restarted before its standby takes over goes on, and gets its standby back", function()
    stand_by("second", scene.address, "data")
    ada:stop "sigkill" -- so that nobody can vote the standby in, however slow the restart
    first:stop "sigkill"
    scene:start("serve", "--listen", scene.address):expect "does not count as the standby"
    await_state("data", "ready")
    buy(scene:join "Ada")
  end)

  it("gives way to a standby that has taken over, and that hosts again when it restarts with the same flags", function()
    local second, address = stand_by("second", scene.address, "data")
    ada:expect "is the standby" -- she has her ballot
    first:stop "sigkill"
    ada:expect "The game has moved"
    second:stop()
    scene:start("serve", "--data", "second", "--standby-for", scene.address, "--listen", address)
    ada:expect "Reconnected"
    buy(ada)
    assert.equal(3, scene:run("serve", "--listen", scene.address).code)
  end)

  it("that has died leaves its saved data with a standby that stops without taking over", function()
    local second = stand_by("second", scene.address, "data")
    ada:stop "sigkill"
    first:stop "sigkill"
    process.wait_for(
      "the silence",
      function() return scene:run("ctl", "--data", "second", "standby").out:find "silent" end
    )
    second:stop()
    local backup = second:expect "kept as the backup (%S+)"
    inline.write(scene.folder, { ["third/world.db"] = inline.read(scene.folder .. "/" .. backup) })
    scene.address =
      scene:start("serve", "--data", "third", "--reclaim", "--listen", "127.0.0.1:0"):expect "listening on (%S+)"
    assert.matches("needs a password", scene:run("join", scene.address, "--headless", "--home", "Eve").err)
    buy(scene:join("Ada", "--password", "sesame"))
  end)
end)

local can, why_not = homes.build_alone()
if not can then
  return pending("lossy links and NAT need network namespaces: " .. why_not, function() end)
end
homes.remove()

local function start(place, ...)
  local words = { homes.at(place, process.binary, scene:arguments(...)) }
  return scene:spawn(table.remove(words, 1), words)
end

local function seconds_since(started_ns) return (uv.hrtime() - started_ns) / 1e9 end

describe("behind routers that allow no hole,", function()
  local ada, amy

  before_each(function()
    assert(homes.build())
    assert(homes.set_nat(1, "symmetric") and homes.set_nat(2, "symmetric"))
    start("internet", "relay", "--listen", homes.RELAY):expect "listening"
    ada = start("ada", "host", "--headless", "--name", "Ada", "--relay", homes.RELAY)
    local invite = ada:expect "\n(mw1%-%S+)\n"
    ada:expect "friends can join by way of the relay"
    start("ben", "join", invite, "--headless", "--name", "Ben", "--home", "Ben", "--standby")
    amy = start("amy", "join", invite, "--headless", "--name", "Amy", "--home", "Amy")
    ada:expect "Ben offers"
    ada:type "/ctl standby Ben"
    amy:expect "Ben is the standby"
    buy(amy)
  end)
  after_each(homes.remove)

  it("the players follow a handover through the relay", function()
    ada:type "/ctl handover"
    amy:expect "Ben is the host now"
    buy(amy)
    buy(ada)
    assert.equal(
      "relayed",
      json.decode(scene:run("ctl", "--data", "Ben/standby", "--json", "players").out).players[1].route
    )
  end)

  it("they follow when the host's cable is cut, and its own player once that is mended", function()
    assert(homes.run("ada", "nft 'table inet cut { chain out { type filter hook output priority 0; policy drop; }; }'"))
    assert(homes.drop("ada", "meta l4proto udp"))
    ada:type "/buy"
    amy:expect "Ben is the host now"
    ada:expect "Ben was the standby, does not answer"
    buy(amy)
    assert(homes.run("ada", "nft flush ruleset"))
    ada:expect "Ben is the host now"
    assert.is_nil(ada.out:find "gold")
    buy(ada)
  end)
end)

describe("the data centre, on a link with 10% loss,", function()
  after_each(homes.remove)

  it("loses and doubles no answered purchase when its host is killed #long", function()
    assert(homes.build_alone())
    assert(homes.drop("alone", "meta l4proto udp numgen random mod 10 0"))
    scene:copy_shipped_mods()
    scene:write_mod("buyer", buyers.MOD)
    local host = start("alone", "serve", "buyer", "--data", "0", "--listen", "127.0.0.1:0")
    local address, players = host:expect "listening on (%S+)", {}
    for index, name in ipairs(buyers.NAMES) do
      players[index] = start("alone", "join", address, "--headless", "--name", name, "--home", name)
    end
    local stock, answered, longest_s = {}, 0, 0
    math.randomseed(1)
    local kills = tonumber(os.getenv "MOONWIRE_KILLS") or 2
    for reign = 1, kills do
      local standby =
        start("alone", "serve", "--data", tostring(reign), "--standby-for", address, "--listen", "127.0.0.1:0")
      ctl(tostring(reign - 1), "standby", standby:expect "ctl standby (%x+)")
      for _, player in ipairs(players) do
        player:expect "is the standby"
        player.out, player.err = "", ""
        player:type "/buy"
        player:expect "bought"
      end
      uv.sleep(math.random(0, 500))
      local killed_ns, printed = uv.hrtime(), {}
      host:stop "sigkill"
      for _, player in ipairs(players) do
        player:expect "migrated"
        longest_s = math.max(longest_s, seconds_since(killed_ns))
      end
      for index, player in ipairs(players) do
        player:type "/rest"
        player:expect "rested"
        printed[index] = player.out
      end
      local bought
      stock, bought = buyers.audit(ctl(tostring(reign), "audit").text, stock, printed)
      host, address, answered = standby, standby:expect "listening on (%S+)", answered + bought
    end
    print(("\n%d kills, %d answered purchases; the longest move took %.1f s"):format(kills, answered, longest_s))
  end)
end)
