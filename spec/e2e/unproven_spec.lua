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

  --- A socket at 127.0.0.`host` that counts its bytes, and notices if it is ever sent more than it has sent.
  local function meter(host, on_datagram)
    local self = { sent = 0, received = 0, datagrams = {} }
    local socket = wire.socket(scene, host, function(datagram)
      self.received = self.received + #datagram
      self.amplified = self.amplified or self.received > self.sent
      table.insert(self.datagrams, datagram)
      if on_datagram then on_datagram(datagram) end
    end)
    function self.send(datagram)
      self.sent = self.sent + #datagram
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

  --- Connects, and then starts the handshake behind each of these guesses, given as their difference from the cookie.
  local function follow_up(sender, ...)
    sender.send(wire.connect_datagram(1))
    local time, slot, session = (">xxI2xxxxI2xB"):unpack(
      process.wait_for("it", function() return sender.datagrams[1] end)
    )
    local header = (">I2I2"):pack(0x8000 | session << 12 | slot, 0)
    for _, flip in ipairs { ... } do
      local acknowledgement = (">BBI2I2I2"):pack(1, 255, 1, 1, time ~ flip)
      sender.send(header .. acknowledgement .. (">BBI2s2"):pack(0x86, 0, 1, ("e"):rep(32)))
    end
  end

  it("does not go on with a connect whose acknowledgement was made without seeing the answer", function()
    local blind, honest = meter(2), meter(3)
    follow_up(blind, 1)
    follow_up(honest, 0)
    process.wait_for("the handshake to go on", function() return honest.amplified end)
    pause(1)
    assert.is_falsy(blind.amplified)
  end)

  it("Wrong guesses at the cookie that proves an address", function()
    local two, three = meter(2), meter(3)
    follow_up(three, 1, 2, 3, 0)
    follow_up(two, 1, 2, 0)
    process.wait_for("the handshake to go on", function() return two.amplified end)
    pause(1)
    assert.is_falsy(three.amplified)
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
