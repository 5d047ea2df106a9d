--- What a server sends to an address that has not proved itself, and what may move a player. All on loopback.
local process = require "spec.support.process"
local uv = require "luv"
local wire = require "spec.support.wire"

local PATH_CHALLENGE, PATH_RESPONSE = "\xFF\xFFMW\14", "\xFF\xFFMW\15"

describe("a server", function()
  local scene

  before_each(function()
    scene = process.scene()
    scene:write_mod("m", {
      schema = "request ask by anyone -> { padding: bytes(2000) }",
      server = 'mw.handle("ask", function() return { padding = ("x"):rep(2000) } end)',
      client = 'mw.task(function() for n = 1, math.huge do assert(mw.ask "ask"); print("answer " .. n) end end)',
    })
    scene:serve()
  end)
  after_each(function() scene:close() end)

  --- A socket at 127.0.0.`host` that counts its bytes, and notices if it is ever sent more than it has sent, with or
  --- without the headers of IPv4 and UDP.
  local function meter(host, on_datagram)
    local self = { sent = 0, received = 0, sends = 0, datagrams = {} }
    local socket = wire.socket(scene, host, function(datagram)
      self.received = self.received + #datagram
      table.insert(self.datagrams, datagram)
      local extra_headers = 28 * math.max(0, #self.datagrams - self.sends)
      self.amplified = self.amplified or self.received + extra_headers > self.sent
      if on_datagram then on_datagram(datagram) end
    end)
    function self.send(datagram)
      self.sent, self.sends = self.sent + #datagram, self.sends + 1
      socket:try_send(datagram, "127.0.0.1", wire.port(scene))
    end
    return self
  end

  local function pause(seconds)
    local due = uv.hrtime() + seconds * 1e9
    process.wait_for("time to pass", function() return uv.hrtime() >= due end)
  end

  local function await_answers(player, count)
    player:expect(("answer %d\n"):format(tonumber(player.out:match ".*answer (%d+)" or 0) + count))
  end

  local function host_of_player() return scene:ctl("players").players[1].address:match "^[%d.]+" end

  --- Joins a player whose datagrams go through `upward`. Returns the player, and a function that sends to them.
  local function join_through(upward)
    local near, client
    near = wire.socket(scene, 1, function(datagram, from)
      client = from
      upward(datagram)
    end)
    local address = "127.0.0.1:" .. near:getsockname().port
    local player = scene:start("join", address, "--headless", "--name", "Ada", "--home", "Ada", "--no-reconnect")
    return player, function(datagram) near:try_send(datagram, client.ip, client.port) end
  end

  it("answers a connect that is never followed up once, and each repeat of it once more", function()
    local once, thrice = meter(2), meter(3)
    once.send(wire.connect_datagram(1))
    for _ = 1, 3 do
      thrice.send(wire.connect_datagram(1))
    end
    process.wait_for("the answers", function() return thrice.datagrams[3] end)
    pause(1)
    assert.same({ 1, 3 }, { #once.datagrams, #thrice.datagrams })
    assert.is_falsy(once.amplified or thrice.amplified)
  end)

  --- Completes ENet's handshake, having seen the server's answer, and returns a function that sends ENet's commands.
  local function connect(sender)
    sender.send(wire.connect_datagram(1))
    local verify = process.wait_for("the answer", function() return sender.datagrams[1] end)
    local time, slot, session = (">xxI2xxxxI2xB"):unpack(verify)
    local header = (">I2I2"):pack(0x8000 | session << 12 | slot, 0)
    sender.send(header .. (">BBI2I2I2"):pack(1, 255, 1, 1, time))
    return function(commands) sender.send(header .. commands) end
  end

  local function reliable(number, packet) return (">BBI2s2"):pack(0x86, 0, number, packet) end

  local function first_message(padding) return reliable(1, ("e"):rep(32) .. ("\0"):rep(padding)) end

  --- Waits for the second message of the Noise handshake, which has 120 bytes.
  local function await_second_message(sender)
    local command = (">BBI2I2"):pack(0x86, 0, 1, 120)
    process.wait_for("the second message", function() return table.concat(sender.datagrams):find(command, 1, true) end)
  end

  it("sends no more than it gets to a peer that completes ENet's handshake but never Noise's", function()
    local silent, unpadded, padded, pinging, guessing, bulky =
      meter(2), meter(3), meter(4), meter(5), meter(6), meter(7)
    connect(silent)
    connect(unpadded)(first_message(0))
    connect(padded)(first_message(480))
    connect(bulky)((">BBI2I2s2"):pack(7, 1, 0, 1, ("\0"):rep(1000))) -- which draws only small resends
    local ping, guess = connect(pinging), connect(guessing)
    for _ = 1, 50 do
      ping((">BBI2"):pack(0x85, 255, 2):rep(32)) -- an acknowledgement is twice the size of a ping
    end
    guess(first_message(480))
    await_second_message(guessing)
    guess(reliable(2, ("s"):rep(80)))
    await_second_message(padded)
    process.wait_for("the resends", function() return pinging.received > 500 and bulky.datagrams[5] end)
    pause(1.5)
    for index, peer in ipairs { silent, unpadded, padded, pinging, guessing, bulky } do
      assert.is_false(peer.amplified, ("peer %d sent %d bytes and got %d"):format(index, peer.sent, peer.received))
    end
    assert.equal(0, scene:ctl("status").handshakes)
  end)

  it("sends the answer that it had no credit for once padding arrives", function()
    local peer = meter(2)
    local send = connect(peer)
    send(first_message(0))
    pause(0.3)
    assert.is_true(peer.received < 48 + 96)
    send((">BBI2I2s2"):pack(7, 1, 0, 1, ("\0"):rep(480)))
    await_second_message(peer)
    assert.same({ false, {} }, { peer.amplified, scene:ctl("status").refusals })
  end)

  it("lets a player in whose handshake lost the server's answer ten times", function()
    local ada, to_ada
    local lost = 0
    local path = meter(2, function(datagram)
      if #datagram < 96 or lost == 10 then return to_ada(datagram) end
      lost = lost + 1
    end)
    ada, to_ada = join_through(path.send)
    await_answers(ada, 1)
    assert.equal(10, lost)
  end)

  it("kicks a player who moves to a banned address, with the reason of that ban", function()
    local ada, to_ada
    local current = meter(2, function(datagram) to_ada(datagram) end)
    ada, to_ada = join_through(function(datagram) current.send(datagram) end)
    await_answers(ada, 3)
    assert.is_true(scene:ctl("ban", "127.0.0.3", "1h", "spam").ok)
    await_answers(ada, 3)
    current = meter(3, function(datagram) to_ada(datagram) end)
    ada:expect "banned[^\n]*spam"
    assert.same({}, scene:ctl("players").players)
  end)

  it("moves nobody for datagrams that are replayed from another address, or for a forged response", function()
    local own, other, ada, to_ada
    own = meter(2, function(datagram) to_ada(datagram) end)
    other = meter(3, function(challenge) other.send(PATH_RESPONSE .. challenge:sub(6) .. "\0\0" .. ("x"):rep(32)) end)
    ada, to_ada = join_through(function(datagram)
      if ada.out:find "answer" then other.send(datagram) end -- the copy arrives first
      own.send(datagram)
    end)
    await_answers(ada, 20)
    assert.equal("127.0.0.2", host_of_player())
    assert.is_true(#other.datagrams >= 10)
    for _, datagram in ipairs(other.datagrams) do
      assert.same({ PATH_CHALLENGE, 13 }, { datagram:sub(1, 5), #datagram })
    end
    assert.is_falsy(other.amplified)
  end)

  it("sends no bulk to a player's new address until they answer from it, and takes that answer only once", function()
    local ada, to_ada, current, holds_back
    local responses = {}
    local function path(host)
      local self
      self = meter(host, function(datagram) return current == self and to_ada(datagram) end)
      return self
    end
    local first, second, third, stranger = path(2), path(3), path(4), meter(5)
    current = first
    ada, to_ada = join_through(function(datagram)
      local is_response = datagram:sub(1, 5) == PATH_RESPONSE
      if is_response then table.insert(responses, datagram) end
      if not (is_response and holds_back) then current.send(datagram) end
    end)
    await_answers(ada, 3)

    current, holds_back = second, true
    process.wait_for("some responses", function() return responses[3] end)
    local recorded = responses[3]
    stranger.send(recorded)
    assert.same({ "127.0.0.2", false, 0 }, { host_of_player(), second.amplified, stranger.received })
    second.send(recorded)
    holds_back = false
    await_answers(ada, 3)
    assert.same({ "127.0.0.3", true }, { host_of_player(), second.amplified })

    current = third
    await_answers(ada, 3)
    local before = second.received
    second.send(recorded)
    await_answers(ada, 3)
    assert.same({ "127.0.0.4", before, 1 }, { host_of_player(), second.received, scene:ctl("status").handshakes })
  end)
end)
