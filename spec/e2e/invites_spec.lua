--- Listing queries, invites and a relay, on loopback.
local json = require "dkjson"
local process = require "spec.support.process"
local wire = require "spec.support.wire"

local function query(size, room) return ("c" .. size):pack("\xFF\xFFMW\1token678\0\0" .. (room or "")) end

describe("without joining,", function()
  local scene

  before_each(function() scene = process.scene() end)
  after_each(function() scene:close() end)

  local function ask(...)
    local child = scene:run("find", scene.address, "--json", "--home", "Ben", ...)
    return assert(json.decode(child.out), child.err).servers[1]
  end

  it("anyone can ask a server about itself, and the answer follows it", function()
    scene:write_mod("m", { client = "" })
    scene:serve("--server-name", "Moonbase", "--max-players", "8")
    local listing, mod = ask(), scene:ctl("mods").mods[1]
    assert.same(
      { "Moonbase", 0, 8, 2, false },
      { listing.name, listing.players, listing.max_players, listing.protocol, listing.password }
    )
    assert.same(
      { "m", "1.0.0", mod.client_hash, "missing" },
      { listing.mods[1].name, listing.mods[1].version, listing.mods[1].hash, listing.mods[1].here }
    )
    scene:join("Ben"):expect "joined"
    scene:ctl("password", "secret")
    listing = ask()
    assert.same({ 1, true, true }, { listing.players, listing.password, listing.mods_match })
    scene:write_mod("m", { client = "-- edited" })
    assert.equal("same", ask("--mods", "mods").mods[1].here)
    assert.equal(0, scene:run("ctl", "kick", "Ben").code)
    scene:ctl "reload"
    scene:write_mod("m", { client = "-- edited again" })
    assert.equal("differs", ask("--mods", "mods").mods[1].here)
    assert.matches(
      "Moonbase +0/8 +%d+ ms +password +1 to download.*\nm +1.0.0",
      scene:run("find", scene.address, "--home", "Ben").out
    )
  end)

  it("a long list of mods comes in pages", function()
    for number = 1, 40 do
      scene:write_mod("mod" .. number, {})
    end
    scene:serve()
    assert.equal(40, #ask().mods)
  end)

  it("no answer is larger than its query, and none comes for another's room", function()
    scene:write_mod("m", {})
    scene:serve()
    local sizes = {}
    local socket = wire.socket(scene, 2, function(datagram) table.insert(sizes, #datagram) end)
    for _, datagram in ipairs { query(30), query(31), query(99, "another room"), query(100), query(1400) } do
      socket:try_send(datagram, "127.0.0.1", wire.port(scene))
    end
    process.wait_for("the answers", function() return sizes[3] end)
    local ignored = scene:ctl("status").ignored
    assert.same({ 31, 100, true, 1, 1 }, { sizes[1], sizes[2], sizes[3] < 400, ignored.junk, ignored.stray })
  end)
end)

describe("an invite", function()
  local scene

  before_each(function()
    scene = process.scene()
    scene:write_mod("m", {})
  end)
  after_each(function() scene:close() end)

  local function join(invite, ...)
    return scene:start("join", invite, "--headless", "--home", "Ben", "--no-reconnect", ...)
  end

  local function refusal(invite, ...)
    local child = join(invite, ...)
    assert.equal(1, child:wait())
    return child.err:match "([^\n]*)\n$"
  end

  local function start_relay(...)
    local relay = scene:start("relay", "--listen", "127.0.0.1:0", ...)
    return relay, relay:expect "listening on (%S+)"
  end

  it("passes the password and the allow list, also after a restart, until it is withdrawn", function()
    local server = scene:serve("--password", "secret")
    scene:ctl("allowlist", "on")
    local invite = scene:run("ctl", "invite").out
    assert.matches("^mw1%-[%w_%-]+\n$", invite)
    assert.matches("needs a password", refusal(scene:ctl("invite", "none").invite))
    server:stop()
    server = scene:serve("--password", "secret", "--listen", scene.address)
    join(invite):expect "joined"
    assert.not_matches("mw1%-", server.err)
    scene:ctl("invite", "revoke")
    assert.equal("moonwire: This invite was withdrawn. Ask for a new one.", refusal(invite))
    invite = scene:ctl("invite").invite
    scene:ctl("ban", "#1")
    assert.matches("banned", refusal(invite))
  end)

  it("says that it has expired, unless the password comes with it", function()
    scene:serve("--password", "secret")
    local made = scene:ctl("invite", "1s")
    process.wait_for("its end", function() return os.time() >= made.ends end)
    assert.matches("^moonwire: This invite expired at 2.* UTC%. Ask for a new one%.$", refusal(made.invite))
    join(made.invite, "--password", "secret"):expect "joined"
  end)

  it("trusts no other key, even at a first meeting", function()
    local server = scene:serve()
    local invite = scene:ctl("invite").invite
    server:stop()
    server = scene:serve("--listen", scene.address, "--data", "other")
    assert.matches("The key of 127.0.0.1:%d+ is not the one in the invite", refusal(invite))
    assert.not_matches("joined from", server.err)
  end)

  it("survives a chat program's quotes and line breaks, and names any other damage", function()
    scene:serve()
    local invite = scene:ctl("invite", "forever").invite
    join(("`%s\r\n %s`."):format(invite:sub(1, 20), invite:sub(21))):expect "joined"
    local function ask(word) return scene:run("find", word, "--home", "Ben").code end
    assert.same({ 0, 0 }, { ask("<M" .. invite:sub(2) .. ">"), ask(" " .. invite:sub(5)) })
    for at = 5, #invite, 7 do
      local other = invite:sub(at, at) == "A" and "Q" or "A"
      assert.matches("damaged, or was cut short", refusal(invite:sub(1, at - 1) .. other .. invite:sub(at + 1)))
    end
    assert.matches("damaged, or was cut short", refusal(invite:sub(1, -9)))
    assert.matches("from a newer Moonwire", refusal("mw2" .. invite:sub(4)))
  end)

  it("says when its host has left the relay, and when the relay is dead", function()
    local relay, address = start_relay()
    local server = scene:serve("--relay", address)
    server:expect "friends can join"
    local invite = scene:ctl("invite").invite
    assert.is_true(#invite < 40)
    server:stop()
    relay:expect "closed: its host has left"
    assert.matches("^moonwire: The host is not at the relay 127.0.0.1:", refusal(invite))
    relay:stop()
    server = scene:serve("--relay", address)
    assert.matches("^moonwire: No answer from the relay 127.0.0.1:", refusal(invite))
    server:expect "no answer from the relay"
    assert.matches("is silent", scene:ctl("invite").warning)

    start_relay("--listen", address, "--max-rooms", "1")
    server:expect "friends can join"
    join(invite):expect "joined"
    scene:serve("--relay", address, "--data", "other"):expect "has no room for this server"
  end)

  it("gets a player back after its host restarts #long", function()
    local _, address = start_relay()
    local server = scene:serve("--relay", address)
    server:expect "friends can join"
    local ben = scene:start("join", scene:ctl("invite").invite, "--headless", "--home", "Ben")
    ben:expect "joined"
    server:stop()
    ben:expect "not at the relay.*Trying to reconnect"
    scene:serve("--relay", address)
    ben:expect "Reconnected"
  end)
end)
