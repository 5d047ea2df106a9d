--- Friends behind NAT routers, in network namespaces. Broadcasts are tested only here.
local Terminal = require "spec.support.terminal"
local homes = require "spec.support.homes"
local json = require "dkjson"
local process = require "spec.support.process"
local uv = require "luv"

local can, why_not = homes.build()
if not can then
  return pending(
    "NAT and broadcasts are not tested, since network namespaces cannot be made: " .. why_not,
    function() end
  )
end
homes.remove()

describe("with a NAT on both sides,", function()
  local scene, relay

  local function start(place, ...)
    local words = { homes.at(place, process.binary, ...) }
    return scene:spawn(table.remove(words, 1), words)
  end

  local function join(who, target) return start(who, "join", target, "--headless", "--name", who, "--home", who) end

  local function write_rules(word)
    scene:write_mod("m", {
      schema = "request ask by anyone -> { word: string(16) }",
      server = ("mw.handle('ask', function() return { word = %q } end)"):format(word),
      client = ("mw.command('/ask', {}, function() print(%q, mw.ask('ask').word) end)"):format(word),
    })
  end

  local function host(...)
    local ada = start("ada", "host", "--headless", "--name", "Ada", "--server-name", "Ada's", ...)
    return ada, ada:expect "\n(mw1%-%S+)\n"
  end

  local function host_by_relay(...)
    local ada, invite = host("--relay", homes.RELAY, ...)
    ada:expect "friends can join by way of the relay"
    return ada, invite
  end

  local function play_through_a_reload(friend)
    friend:type "/ask"
    friend:expect "old old"
    write_rules "new"
    assert.equal(2, scene:ctl("reload").clients.swapped)
    friend:type "/ask"
    friend:expect "new new"
    assert.equal(0, scene:ctl("status").leaves)
  end

  before_each(function()
    assert(homes.build())
    assert(homes.set_nat(2, "cone"))
    scene = process.scene()
    write_rules "old"
    relay = start("internet", "relay")
    relay:expect "listening on 0.0.0.0:27652"
  end)

  after_each(function()
    homes.remove()
    scene:close()
  end)

  it("a friend joins by invite through a punched hole, and plays on without the relay", function()
    local ada, invite = host_by_relay("--password", "secret")
    local ben = join("ben", invite)
    ada:expect "ben joined from 203.0.113.12:%d+ %(punched%)"
    relay:stop()
    assert.not_matches("bytes forwarded: [1-9]", relay.err)
    play_through_a_reload(ben)
    assert.is_nil(io.open(scene.folder .. "/ben/known_servers"))
  end)

  for kinds, tag in pairs { [{ "symmetric", "symmetric" }] = "", [{ "cone", "symmetric" }] = " #long" } do
    it(("a %s and a %s one, the relay forwards%s"):format(kinds[1], kinds[2], tag), function()
      assert(homes.set_nat(1, kinds[1]) and homes.set_nat(2, kinds[2]))
      local ada, invite = host_by_relay()
      local ben = join("ben", invite)
      ada:expect "ben joined from 203.0.113.12:%d+ %(relayed%)"
      play_through_a_reload(ben)
      assert.same({ "ben" }, scene:ctl("ban", "203.0.113.12").kicked)
      ben:expect "You are banned"
      relay:stop()
      assert.matches("bytes forwarded: %d%d%d%d", relay.err)
    end)
  end

  for nat, route in pairs { cone = "punched", symmetric = "relayed" } do
    it(("a %s friend whose router gets a new address plays on"):format(route), function()
      assert(homes.set_nat(1, nat) and homes.set_nat(2, nat))
      local ada, invite = host_by_relay()
      local ben = join("ben", invite)
      ada:expect("ben joined from 203.0.113.12:%d+ %(" .. route .. "%)")
      ben:type "/ask"
      ben:expect "old old"
      assert(homes.renumber(2, "203.0.113.22"))
      local changed = uv.hrtime()
      ben:type "/ask"
      ben:expect "old old.*old old"
      assert.is_true(uv.hrtime() - changed < 2e9)
      assert.same({ 2, 0 }, { scene:ctl("status").handshakes, scene:ctl("status").leaves })
      assert.same({ "ben" }, scene:ctl("ban", "203.0.113.22").kicked)
    end)
  end

  for _, case in ipairs {
    { who = "friend", from = "cone", to = "symmetric" },
    { who = "friend", from = "cone", to = "cone" },
    { who = "host", from = "cone", to = "symmetric" },
    { who = "host", from = "cone", to = "cone" },
    { who = "host", from = "symmetric", to = "symmetric" },
  } do
    it(("a game goes on when the %s moves from a %s NAT to a %s one"):format(case.who, case.from, case.to), function()
      local router = case.who == "host" and 1 or 2
      assert(homes.set_nat(router, case.from))
      local ada, invite = host_by_relay()
      local ben = join("ben", invite)
      ada:expect("ben joined from 203.0.113.12:%d+ %(" .. (case.from == "cone" and "punched" or "relayed"))
      ben:type "/ask"
      ben:expect "old old"
      assert(homes.set_nat(router, case.to) and homes.renumber(router, "203.0.113.22"))
      ben:type "/ask"
      ben:expect "old old.*old old"
      if case.to == "cone" then relay:stop() end -- a new hole has taken over from it
      ben:type "/ask"
      ben:expect "old old.*old old.*old old"
      assert.same({ 2, 0 }, { scene:ctl("status").handshakes, scene:ctl("status").leaves })
      assert.same({ "ben" }, scene:ctl("ban", router == 2 and "203.0.113.22" or "203.0.113.12").kicked)
    end)
  end

  it("`find` reaches a server on this network that has only IPv6", function()
    assert(homes.run("ada", "ip -4 address flush dev eth"))
    process.wait_for(
      "the link-local addresses",
      function()
        return not homes.run("ada", "ip address | grep tentative")
          and not homes.run("amy", "ip address | grep tentative")
      end
    )
    local ada = start("ada", "serve", "--listen", "[::]")
    ada:expect "listening on"
    local found = start("amy", "find", "--home", "amy")
    join("amy", found:expect "(%[fe80::%S+%]:27650)\n")
    ada:expect "amy joined from %[fe80::"
  end)

  it("somebody in the same home takes the short way, and needs no relay if the host listens there", function()
    local ada, invite = host_by_relay()
    join("amy", invite)
    ada:expect "amy joined from 192.168.1.3:%d+ %(punched%)"
    ada:stop()
    relay:stop()
    ada, invite = host("--relay", homes.RELAY, "--listen", "0.0.0.0")
    start("amy", "join", invite, "--headless", "--name", "Al", "--home", "al"):expect "joined directly"
    ada:expect "Al joined from 192.168.1.3:%d+\n"
  end)

  it("an invite to a home with no relay does not get through #long", function()
    local _, invite = host("--listen", "0.0.0.0", "--advertise", "203.0.113.11")
    join("ben", invite):expect "No answer from 203.0.113.11:27650"
  end)

  it("`find` lists the servers of this network, and those that a relay lists", function()
    host_by_relay("--listen", "0.0.0.0:27653", "--listed", "--password", "secret")
    local unlisted = start("amy", "serve", "--data", "hidden", "--relay", homes.RELAY, "--listen", "192.168.1.3:9")
    unlisted:expect "friends can join"
    local function find(place, ...)
      local child = start(place, "find", "--json", "--home", place, ...)
      assert(child:wait() == 0, child.err .. child.out)
      return json.decode(child.out).servers
    end
    local near, far = find("amy", "--mods", "mods"), find("ben", "--relay", homes.RELAY)
    assert.same({ 1, "192.168.1.2:27653", true }, { #near, near[1].join, near[1].mods_match })
    assert.same({ 1, "Ada's", true, false }, { #far, far[1].name, far[1].password, far[1].mods_match })
    assert.same({ 1, {} }, { #find "ada", find "ben" })
    start("ben", "join", far[1].join, "--headless", "--home", "ben", "--password", "secret"):expect "joined directly"
    assert.is_true(find("ben", "--relay", homes.RELAY)[1].mods_match)
  end)

  it("`join` alone offers hosting, what it finds, and recent servers", function()
    local function open(place, ...)
      local terminal =
        Terminal.run(scene, place, homes.at(place, process.binary, "join", "--name", place, "--home", place, ...))
      table.insert(scene.handles, terminal)
      return terminal
    end
    local ada = open("ada", "--relay", homes.RELAY)
    start("ada", "serve", "--listen", "192.168.1.2"):expect "listening on"
    ada:expect "On this network.*none.*At the relay.*none"
    ada:click "Host a game"
    ada:expect "Who can join"
    ada:keys("Enter", "secret", "Enter")
    ada:expect "hosting on 0.0.0.0:27651"
    local invite = ada:expect "(mw1%-%S+)"

    local amy = open "amy"
    amy:expect "ada's m +1 to download %(1 KiB%)  password  1/256 +%d+ ms"
    amy:keys "Enter"
    amy:expect "This server needs a password"
    amy:keys("wrong", "Enter")
    amy:expect "The password is wrong"
    amy:keys "Escape"
    amy:expect "The password is wrong.*ada's m"
    amy:keys "Enter"
    amy:expect "This server needs a password"
    amy:keys("secret", "Enter")
    ada:expect "Players %(2%)"

    local ben = open "ben"
    ben:expect "none"
    ben:keys("moonwire join " .. invite:sub(1, -2), "Enter")
    ben:expect "damaged"
    ben:keys(invite:sub(-1), "Enter")
    ben:expect "through a hole.*Players %(3%)"
    process.wait_for("the list of recent servers", function() return io.open(scene.folder .. "/ben/recent_servers") end)
    ben:keys "C-c"
    ada:expect "Players %(2%)"
    table.remove(scene.handles)
    ben = open "ben"
    ben:expect "Recent.*ada's m +mods match  password  2/256"
    ben:keys "Enter"
    ada:expect "Players %(3%)"
  end)
end)
