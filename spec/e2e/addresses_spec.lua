--- IPv6, machines with several addresses, and names, in a network namespace that has only loopback.
local homes = require "spec.support.homes"
local inline = require "spec.support.inline"
local json = require "dkjson"
local process = require "spec.support.process"

local can, why_not = homes.build_alone()
if not can then
  return pending("IPv6 and names are not tested, since network namespaces cannot be made: " .. why_not, function() end)
end
homes.remove()

describe("on a machine with several addresses,", function()
  local scene

  --- The program sees the scene's own files for names, and asks no name server but one on its own loopback.
  local function start(...)
    local script = 'for f in hosts resolv.conf nsswitch.conf; do mount --bind $f /etc/$f || exit; done; exec "$@"'
    local words = { homes.at("alone", "sh", "-c", script, "sh", process.binary, scene:arguments(...)) }
    return scene:spawn(table.remove(words, 1), words)
  end

  local function join(name, target)
    return start("join", target, "--headless", "--name", name, "--home", name, "--no-reconnect")
  end

  local function serve(...)
    local server = start("serve", ...)
    server:expect "listening on"
    return server
  end

  local function find(...)
    local child = start("find", "--json", "--home", "finder", ...)
    child:wait()
    return assert(json.decode(child.out), child.err)
  end

  before_each(function()
    assert(homes.build_alone())
    scene = process.scene()
    scene:write_mod("m", {})
    inline.write(scene.folder, {
      hosts = "2001:db8:2::1 many.test\n::1 many.test\n127.0.0.9 many.test\n127.0.0.3 many.test\n",
      ["resolv.conf"] = "nameserver 127.0.0.1\noptions timeout:30 attempts:5\n",
      ["nsswitch.conf"] = "hosts: files dns\n",
    })
  end)

  after_each(function()
    scene:close()
    homes.remove()
  end)

  it("a server listens on the loopback of both families by default, and on nothing else", function()
    local server = serve()
    join("Ada", "127.0.0.1")
    join("Ben", "[::1]:27650")
    server:expect "Ada joined from 127.0.0.1:%d+\n"
    server:expect "Ben joined from %[::1%]:%d+\n"
    assert.same({}, find("2001:db8:1::1", "127.0.0.2").servers)
  end)

  for _, wildcard in ipairs { "0.0.0.0", "[::]" } do
    it(("a server on %s answers from whichever address was called"):format(wildcard), function()
      serve("--listen", wildcard)
      for number, host in ipairs { "127.0.0.1", "127.0.0.2", "::1", "2001:db8:1::1", "2001:db8:2::1" } do
        join("Ada" .. number, host):expect "joined"
      end
    end)
  end

  it("a server, a relay and `find` still work where IPv6 is off", function()
    assert(homes.run("alone", "sh -c 'echo 1 >/proc/sys/net/ipv6/conf/all/disable_ipv6'"))
    start("relay"):expect "listening on"
    serve("--relay", "127.0.0.1"):expect "friends can join"
    join("Ada", scene:ctl("invite").invite):expect "joined"
    assert.equal("127.0.0.1:27650", find().servers[1].join)
    start("serve", "--data", "other", "--listen", "[::1]:9"):expect "cannot listen on %[::1%]:9: Cannot assign"
  end)

  it("a port that is taken in either family is refused", function()
    serve("--listen", "[::1]:27650")
    start("serve", "--data", "other"):expect "cannot listen on 127.0.0.1:27650: Address already in use"
  end)

  it("a ban of an IPv6 prefix holds for it alone", function()
    serve("--listen", "[2001:db8:1::1]")
    local ada = join("Ada", "2001:db8:1::1")
    ada:expect "joined"
    local own = scene:ctl("players").players[1].address:match "^%[(.*)%]"
    assert.same({}, scene:ctl("ban", "2001:db8:3::/48").kicked)
    assert.same({}, scene:ctl("ban", "0.0.0.0/0").kicked)
    assert.same({ "Ada" }, scene:ctl("ban", own .. "/64").kicked)
    join("Ben", "2001:db8:1::1"):expect "You are banned"
  end)

  it("an invite and `find` lead to a server that has only IPv6", function()
    serve("--listen", "[::1]")
    join("Ada", scene:ctl("invite").invite):expect "joined"
    assert.same({ "[::1]:27650", "[::1]:27650" }, { find().servers[1].join, find("::1").servers[1].join })
  end)

  it("a relay answers from the address that was called, and forwards between the families", function()
    local relay = start "relay"
    relay:expect "listening on"
    -- Nothing passes between two ports that the system chose, so no hole can be punched.
    assert(homes.drop("alone", "udp sport 30000-65535 udp dport 30000-65535"))
    local server = serve("--relay", "[2001:db8:2::1]", "--listed")
    server:expect "friends can join"
    join("Ada", scene:ctl("invite").invite)
    server:expect "Ada joined from %[[%x:]+%]:%d+ %(relayed%)"
    join("Ben", find("--no-lan", "--relay", "127.0.0.2").servers[1].join)
    server:expect "Ben joined from 127.0.0.1:%d+ %(relayed%)"
  end)

  it("every address of a name is tried, by a player, by `find`, and by both ends of a relay", function()
    for _, host in ipairs { "127.0.0.3", "[2001:db8:2::1]" } do
      local relay = start("relay", "--listen", host)
      local server = serve("--listen", host, "--relay", "many.test", "--listed")
      server:expect "friends can join"
      join("Ada", "many.test"):expect "joined"
      assert.equal("many.test:27650", find("many.test").servers[1].join)
      join("Ben", find("--no-lan", "--relay", "many.test").servers[1].join):expect "joined"
      server:stop()
      relay:stop()
    end
  end)

  it("Addresses of one name #long", function()
    local lines = {}
    for number = 1, 17 do
      lines[number] = ("127.0.1.%d crowd.test\n"):format(number)
    end
    inline.write(scene.folder, { hosts = table.concat(lines) })
    serve("--listen", "127.0.1.16:1600", "--data", "sixteenth")
    serve("--listen", "127.0.1.17:1700", "--data", "seventeenth")
    local ada, ben = join("Ada", "crowd.test:1600"), join("Ben", "crowd.test:1700")
    ada:expect "joined crowd.test"
    assert.not_equal(0, ben:wait())
    assert.not_matches("joined", ben.out .. ben.err)
  end)

  it("a name that has no address is named as the cause", function()
    join("Ada", "nowhere.test"):expect "nowhere.test:27650 has no address"
    serve("--relay", "nowhere.test"):expect "nowhere.test:27652 has no address"
    assert.matches("nowhere.test has no address", find("--no-lan", "--relay", "nowhere.test").problems[1])
  end)

  it("an unknown zone is named as the cause", function()
    join("Ada", "fe80::1%nope"):expect "%[fe80::1%%nope%]:27650 has an unknown zone"
    serve("--relay", "fe80::1%nope"):expect "%[fe80::1%%nope%]:27652 has an unknown zone"
    start("serve", "--data", "udp", "--listen", "fe80::1%nope"):expect "cannot listen.* has an unknown zone"
    start("relay", "--listen", "fe80::1%nope"):expect "has an unknown zone"
    start("serve", "--data", "web", "--listen", ":0", "--http", "fe80::1%nope"):expect "HTTP.* has an unknown zone"
  end)

  it("a name server that never answers holds nothing up", function()
    assert(homes.drop("alone", "udp dport 53"))
    -- Each lookup takes 150 s, which is longer than a spec waits for anything.
    local server, ada = serve("--relay", "slow.test", "--tick", "2"), join("Ada", "slow.test")
    join("Ben", "127.0.0.1"):expect "joined"
    assert.equal(0, scene:ctl("status").skipped_ticks)
    assert.same({ 0, 0 }, { ada:stop(), server:stop() })
    assert.not_matches("has no address", server.err .. ada.err)
  end)
end)
