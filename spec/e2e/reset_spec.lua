--- How a restarted server tells its old players, and what cannot pass for that. All on loopback.
local process = require "spec.support.process"
local uv = require "luv"
local wire = require "spec.support.wire"

local TAGGED, RESET, QUERY = "\xFF\xFFMW\16", "\xFF\xFFMW\17", "\xFF\xFFMW\1"
local RESTARTED = "The server no longer knows this connection; it has probably restarted%."

--- One of ENet's pings for this slot, behind a connection's id.
local function tagged_ping(id, slot) return TAGGED .. id .. (">I2I2BBI2"):pack(0x8000 | slot, 0, 0x85, 255, 1) end

describe("a reset", function()
  local scene

  before_each(function()
    scene = process.scene()
    scene:write_mod("m", {})
  end)
  after_each(function() scene:close() end)

  --- Returns the server's answer to a datagram, or nil. A listing query follows it, to mark the end of the wait.
  local function answer_to(datagram)
    local answers = {}
    local socket = wire.socket(scene, 1, function(answer) table.insert(answers, answer) end)
    socket:try_send(datagram, "127.0.0.1", wire.port(scene))
    socket:try_send(QUERY .. ("\0"):rep(100), "127.0.0.1", wire.port(scene))
    process.wait_for("an answer", function() return answers[1] end)
    return answers[1]:sub(1, #RESET) == RESET and answers[1] or nil
  end

  --- Joins a player through a proxy, which records their connection's id and can send to them.
  local function join_watched(...)
    local watch, near, client = { sent = {} }, nil, nil
    local far = wire.socket(scene, 1, function(datagram) near:try_send(datagram, client.ip, client.port) end)
    near = wire.socket(scene, 1, function(datagram, from)
      client, watch.id = from, datagram:match("^" .. TAGGED .. "(........)") or watch.id
      table.insert(watch.sent, datagram)
      far:try_send(datagram, "127.0.0.1", wire.port(scene))
    end)
    function watch.send(datagram) near:try_send(datagram, client.ip, client.port) end
    local address = "127.0.0.1:" .. near:getsockname().port
    watch.player = scene:start("join", address, "--headless", "--name", "Ada", "--home", "Ada", ...)
    process.wait_for("a tagged datagram", function() return watch.id end)
    return watch
  end

  local function await_more_traffic(watch)
    local count = #watch.sent
    process.wait_for("the player to carry on", function() return #watch.sent >= count + 2 end)
  end

  it("brings a player back after a crash, and is of no use against their next connection", function()
    local server = scene:serve()
    local watch = join_watched()
    local old_id = watch.id
    server:stop "sigkill"
    server = scene:serve("--listen", scene.address)
    watch.player:expect(RESTARTED .. " Reconnecting now%.")
    watch.player:expect "Reconnected%."
    process.wait_for("the new connection's id", function() return watch.id ~= old_id end)

    watch.send(assert(answer_to(tagged_ping(old_id, 0))))
    await_more_traffic(watch)
    assert.same({ 1, 0 }, { scene:status().joins, select(2, server.err:gsub(" left ", "")) })
    assert.equal(1, select(2, (watch.player.out .. watch.player.err):gsub(RESTARTED, "")))
  end)

  it(
    "is not revealed for a live connection, under any slot or by a server with the same key on another port",
    function()
      local server = scene:serve()
      local watch, address = join_watched "--no-reconnect", scene.address
      assert.is_nil(answer_to(tagged_ping(watch.id, 0)))
      local forged = { RESET .. ("\0"):rep(16), RESET .. watch.id:rep(2), assert(answer_to(tagged_ping(watch.id, 1))) }
      assert(uv.fs_mkdir(scene.folder .. "/twin", tonumber("700", 8)))
      assert(uv.fs_copyfile(scene.folder .. "/data/server.key", scene.folder .. "/twin/server.key"))
      scene:serve("--data", "twin")
      forged[#forged + 1] = assert(answer_to(tagged_ping(watch.id, 0)))
      scene.address = address
      for _, datagram in ipairs(forged) do
        watch.send(datagram)
      end
      await_more_traffic(watch)
      assert.is_nil(watch.player.code)

      server:stop "sigkill"
      scene:serve("--listen", address)
      watch.player:expect(RESTARTED)
      assert.are_not.equal(0, watch.player:wait())
    end
  )

  it("is never larger than the datagram that drew it", function()
    scene:serve()
    local ping = tagged_ping("12345678", 0)
    assert.same({ 21, 21 }, { #ping, #answer_to(ping) })
    assert.is_nil(answer_to(TAGGED .. "12345678" .. (">I2BBI2"):pack(0, 0x85, 255, 1)))
  end)

  it("reaches a player who came by way of a relay", function()
    local relay = scene:start("relay", "--listen", "127.0.0.1:0"):expect "listening on (%S+)"
    local server = scene:serve("--relay", relay)
    server:expect "friends can join by way of the relay"
    local player = scene:start("join", scene:ctl("invite").invite, "--headless", "--name", "Ada", "--home", "Ada")
    server:expect "Ada joined from %S+ %(punched%)"
    process.wait_for("the player to be ready", function() return uv.fs_stat(scene.folder .. "/Ada/recent_servers") end)
    server:stop "sigkill"
    scene:serve("--relay", relay)
    player:expect(RESTARTED)
    player:expect "Reconnected%."
  end)
end)
