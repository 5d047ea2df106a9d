--- Peers that break the rules, on loopback, while an honest player plays on.
local process = require "spec.support.process"
local puppet = require "spec.support.puppet"
local wire = require "spec.support.wire"

local COUNT, TOUCH = 1, 3 -- messages are numbered in the order of their names

describe("a server", function()
  local scene, server, ada, memory_kib

  local function await_answers(count)
    local target = tonumber(ada.out:match ".*answer (%d+)" or 0) + count
    ada:expect("answer " .. target .. "\n")
  end

  before_each(function()
    scene = process.scene()
    scene:write_mod("m", {
      schema = [[entity Vault { opened: bool }
        request count by anyone {} -> { total: int }
        event news { text: bytes(60000) }
        request touch by anyone { vault: Vault }]],
      server = [[vault, totals = mw.entity("Vault"):spawn {}, {}
        mw.show(vault, {})
        mw.handle("touch", function(_, msg) msg.vault.opened = true end)
        mw.handle("count", function(player)
          totals[player] = (totals[player] or 0) + 1
          return { total = totals[player] }
        end)]],
      client = [[mw.handle("news", function() end)
        mw.task(function()
          for n = 1, math.huge do
            assert(mw.ask("count").total == n, "a request ran twice, or not at all")
            print("answer " .. n)
          end
        end)]],
    })
    server = scene:serve()
    ada = scene:join("Ada", "--no-reconnect")
    await_answers(3)
    memory_kib = server:memory_kib()
  end)

  --- A sanitizer keeps what was freed, so its memory says nothing.
  after_each(function()
    await_answers(3)
    local grown_kib = server:memory_kib() - memory_kib
    scene:close()
    assert.not_matches("twice", ada.err)
    assert.is_true(grown_kib < 10 * 1024 or process.build:find "sanitize" ~= nil, grown_kib .. " KiB more")
  end)

  local function send(socket, datagram) socket:try_send(datagram, "127.0.0.1", wire.port(scene)) end

  local function join_puppet()
    local eve = wire.animate(scene, puppet.connect(wire.port(scene), { name = "Eve", any_name = true }))
    process.wait_for("the welcome", function() return eve:heard "welcome" > 0 end)
    eve:hello(scene:ctl("mods").mods[1].client_hash)
    process.wait_for("ready", function() return eve:heard "ready" > 0 end)
    return eve
  end

  for _, tag in ipairs { "", " #long" } do
    it("ignores junk, oversized and stray datagrams" .. tag, function()
      local socket = wire.socket(scene, 2)
      math.randomseed(1)
      for round = 1, 20 do
        for _ = 1, 50 do
          send(
            socket,
            (("."):rep(math.random(0, 200)):gsub(".", function() return string.char(math.random(0, 255)) end))
          )
        end
        send(socket, ("x"):rep(round % 2 == 0 and 1501 or 60000))
        send(socket, (">I2BBI2I4"):pack(0, 4, 255, 1, 0)) -- a disconnect in Ada's name
        await_answers(1)
      end
      local ignored = scene:ctl("status").ignored
      assert.same({ 998, 20, 22 }, { ignored.junk, ignored.oversized, ignored.stray }) -- two have ENet's form by chance
    end)

    it("ignores what would have ENet allocate much, or leave a gap in a packet" .. tag, function()
      local eve = join_puppet()
      local function fragment(size, count, number, total, offset)
        return (">BBI2I2I2I4I4I4I4"):pack(8, 2, 9, 9, size, count, number, total, offset) .. ("x"):rep(size)
      end
      eve.own:datagram(fragment(600, 2, 0, 1000, 0))
      for _, commands in ipairs {
        fragment(1, 1 << 20, 0, 1 << 17, 0),
        fragment(399, 2, 1, 1000, 601),
        fragment(399, 2, 1, 1000, 600),
        (">BBI2I2"):pack(6, 2, 9, 0),
        (">BBI2"):pack(0x85, 255, 0):rep(33),
        (">BBI2I2s2"):pack(9, 1, 0, 1, ("x"):rep(16)),
        (">BBI2I2s2"):pack(9, 4, 0, 1, ""),
        (">BBI2s2"):pack(0x86, 4, 9, ("x"):rep(16)),
      } do
        eve.own:datagram(commands)
      end
      send(wire.socket(scene, 2), wire.connect_datagram(1) .. (">BBI2"):pack(0x85, 255, 0))
      await_answers(2)
      assert.equal(9, scene:ctl("status").ignored.junk)
    end)

    it("disconnects a client that floods it with requests" .. tag, function()
      local eve = join_puppet()
      for _ = 1, 100 do
        eve:send(0, puppet.request(COUNT, ""):rep(10000))
      end
      server:expect "refused m.count for Eve: rate.*Eve left %(flood%)"
      assert.equal(1, scene:ctl("status").refusals.flood)
    end)
  end

  it("refuses a message about an entity that the sender cannot see", function()
    local eve = join_puppet()
    eve:send(0, puppet.request(TOUCH, puppet.uint(scene:ctl("eval", "m", "vault.id").values[1])))
    server:expect "refused m.touch for Eve: invalid"
    assert.same(
      { { invalid = 1 }, false },
      { scene:ctl("status").refusals, scene:ctl("eval", "m", "vault.opened").values[1] }
    )
  end)

  it("drops an unreliable packet that is replayed or altered, and ends the connection over a reliable one", function()
    for count, spoil in ipairs { string.reverse, tostring } do
      local eve = join_puppet()
      for channel = 1, 0, -1 do
        local packet = eve.own:seal(channel, channel == 1 and "\0\0\0\0" or puppet.request(COUNT, ""))
        if spoil == tostring then eve.own:send(channel, packet) end
        eve.own:send(channel, spoil(packet))
      end
      process.wait_for("the goodbye", function() return eve:heard "unsealed" > 0 end)
      assert.equal(2 * count, scene:ctl("status").refusals.unsealed)
    end
    server:expect "refused a packet for Eve: unsealed.*Eve left %(unsealed%)"
  end)

  it("runs nothing twice when somebody on the path replays all that a player has sent", function()
    local recorded = {}
    local address = wire.proxy(scene, function(datagram, pass)
      table.insert(recorded, datagram)
      for index = math.max(2, #recorded - 50), #recorded do
        pass(recorded[index])
      end
      pass(datagram)
    end)
    local ben = scene:start("join", address, "--headless", "--name", "Ben", "--home", "Ben")
    ben:expect "answer 30\n"
    assert.same({ 0 }, { scene:ctl("status").leaves, ben.err:match "twice" })
  end)

  it("forgets handshakes that never finish, and lets an honest player in meanwhile #long", function()
    local socket = wire.socket(scene, 2)
    for number = 1, 100 do
      send(socket, wire.connect_datagram(number))
    end
    wire.animate(scene, puppet.connect(wire.port(scene), ("x"):rep(1000))) -- its last message is too large
    scene:join("Ben"):expect "answer 1\n"
    assert.equal(68, scene:ctl("status").ignored.crowded)
    wire.counted(scene, "ignored", "unfinished", 32)
    wire.counted(scene, "refusals", "handshake", 1)
  end)

  it("drops a client that never acknowledges #long", function()
    join_puppet().paused = true
    scene:ctl("eval", "m", "mw.every(0.25, function() mw.broadcast('news', { text = ('x'):rep(60000) }) end) and 1")
    assert.is_truthy(({ slow = true, timeout = true })[server:expect "Eve left %((%a+)%)"])
    assert.equal(1, scene:ctl("status").leaves)
  end)
end)

describe("a client", function()
  local offer = { name = "m", version = "1", hash = ("a"):rep(64), size = 9, uses = "", tables = {}, messages = {} }

  for name, case in pairs {
    ["an unknown frame"] = { 0, "\99" },
    ["a row of a table that was never offered"] = { 0, "\6\9\1\0" },
    ["an answer to nothing"] = { 0, "\17\0" },
    ["a sample of no entity"] = { 1, "\0\0\0\5\0xyz" },
    ["a welcome with no player"] = { 0, puppet.control("welcome", 7, 30, {}) },
    ["a mod whose name is a path"] = {
      0,
      "\2\1\1\1A\0" .. puppet.control("welcome", 1, 30, { { name = "../m" }, offer }),
    },
    ["values that nest without end"] = { 0, "\20" .. puppet.blob(("\6\1"):rep(50000)) },
    ["a download that it never asked for, and then junk"] = { 2, ("x"):rep(9000), "\99" },
  } do
    it("leaves, and says why, when a server sends " .. name, function()
      local scene = process.scene()
      finally(function() scene:close() end)
      local server = wire.animate(scene, puppet.listen())
      scene.address = "127.0.0.1:" .. server.port
      local ada = scene:join("Ada", "--no-reconnect")
      process.wait_for("the handshake", function() return server.opened end)
      server:send(case[1], case[2])
      if case[3] then server:send(0, case[3]) end
      assert.equal(1, ada:wait())
      assert.matches("^moonwire: The connection was closed over an? [%a ]+%.\n$", ada.err)
    end)
  end
end)
