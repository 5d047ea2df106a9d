--- A relay's rules, on datagrams that are handed to it.
require "moonwire.core" -- which brings moonwire.crypto
local Relay = require "moonwire.program.net.relay"
local crypto = require "moonwire.crypto"
local out_of_band = require "moonwire.program.net.out_of_band"

local relay, sent, last_port

before_each(function()
  sent, last_port = {}, 0
  local function send(datagram, to) table.insert(sent, { datagram = datagram, to = to.ip .. ":" .. to.port }) end
  relay = Relay.new({ rooms = 20, room_bytes = 8000, total_bytes = 12000 }, ("r"):rep(32), send, function() end)
end)

local function at(number)
  last_port = last_port + 1
  return { ip = "10.0." .. number // 256 .. "." .. number % 256, port = last_port }
end

--- Returns what the relay sends in answer.
local function give(datagram, from)
  sent = {}
  relay:receive(datagram, from)
  return sent
end

local function token_of(from) return ("%8d"):format(from.port) end

--- Meets the challenge, and returns the last answer.
local function ask(kind, from, fields, token, secret)
  token = token or token_of(from)
  local challenge = out_of_band.read(give(out_of_band.message(kind, token, fields), from)[1].datagram)
  fields.cookie = challenge.cookie
  fields.proof = secret and crypto.mac(crypto.agree(secret, challenge.key), "moonwire room" .. fields.cookie):sub(1, 16)
  local answers = give(out_of_band.message(kind, token, fields), from)
  return answers[1] and out_of_band.read(answers[#answers].datagram)
end

local function secret_of(number) return ("%16d%16s"):format(number, "") end

local function key_of(number) return crypto.agree(secret_of(number)) end

local function open(number, from, flag)
  return ask("open", from, { key = key_of(number), flag = flag, inside = "within" }, nil, secret_of(number)).flag
end

local function room_of(number) return key_of(number):sub(1, 16) end

local GUEST = 99 -- whose key the guests have

local function call(number, from)
  return ask("call", from, { subject = room_of(number), key = key_of(GUEST), inside = "inside" }).flag
end

local function answer(host, guest) return ask("answer", host, { subject = token_of(guest) }) end

--- Returns what the host and the guest are told of each other.
local function connect(number, guest, host)
  call(number, guest)
  return out_of_band.read(sent[1].datagram), answer(host, guest)
end

local function relayed(guest, payload) return "\xFF\xFFMW\13" .. token_of(guest) .. payload end

--- How many of these datagrams are passed on.
local function passed(count, datagram, from)
  local total = 0
  for _ = 1, count do
    total = total + #give(datagram, from)
  end
  return total
end

describe("a relay", function()
  it("forwards only between two ends that both asked for it", function()
    local host, guest, stranger = at(1), at(2), at(3)
    local up, down = relayed(guest, "up"), relayed(guest, "down")
    open(1, host)
    call(1, guest)
    assert.same({}, give(relayed(guest, "early"), guest))
    assert.is_nil(answer(guest, guest))
    assert.is_nil(answer(stranger, guest))
    connect(1, guest, host)
    assert.is_nil(ask("call", stranger, { subject = room_of(1) }, token_of(guest)))
    assert.same({ { datagram = up, to = "10.0.0.1:1" } }, give(up, guest))
    assert.same({ { datagram = down, to = "10.0.0.2:2" } }, give(down, host))
    assert.same({ {}, {}, {} }, { give(up, stranger), give(relayed(stranger, "x"), host), give("x", guest) })
  end)

  it("follows a guest to a new address only on fresh proof of their key", function()
    local host, guest, moved, stranger = at(1), at(2), at(3), at(4)
    local function call_from(from, secret)
      local fields = { subject = room_of(1), key = key_of(GUEST) }
      ask("call", from, fields, token_of(guest), secret)
      return out_of_band.message("call", token_of(guest), fields)
    end
    local function forwards_to() return give(relayed(guest, "down"), host)[1].to end
    open(1, host)
    local recorded = call_from(guest, secret_of(GUEST))
    answer(host, guest)
    call_from(stranger, secret_of(2))
    give(recorded, stranger)
    assert.equal("10.0.0.2:2", forwards_to())
    call_from(moved, secret_of(GUEST))
    give(recorded, guest)
    assert.equal("10.0.0.3:3", forwards_to())
  end)

  it("keeps nothing for a forged address", function()
    local challenge = out_of_band.read(give(out_of_band.message("call", "12345678", {}), at(1))[1].datagram)
    open(1, at(2))
    local forged = out_of_band.message("call", "12345678", { subject = room_of(1), cookie = challenge.cookie })
    local answers = give(forged, at(1))
    assert.same({ 1, "challenge", {} }, { #answers, out_of_band.read(answers[1].datagram).kind, relay.calls })
  end)

  it("gives a room only to whoever has its secret key", function()
    open(1, at(1))
    assert.is_nil(ask("open", at(2), { key = key_of(1) }, nil, secret_of(2)))
    call(1, at(3))
    assert.equal("10.0.0.1:1", sent[1].to)
    open(1, at(4))
    call(1, at(3))
    assert.matches("^10.0.0.4:", sent[1].to)
  end)

  it("tells an inside address only to the same home", function()
    local host, none = at(1), ("\0"):rep(18)
    local function insides(guest)
      local ring, matched = connect(1, guest, host)
      return { ring.inside, matched.inside }
    end
    open(1, host)
    assert.same({ none, none }, insides(at(2)))
    assert.same({ ("c18"):pack "inside", ("c18"):pack "within" }, insides(at(1)))
  end)

  it("lists only the rooms that ask for it, and passes on one answer to a query, if it is no larger", function()
    local host, asker = at(1), at(3)
    open(1, host, out_of_band.LISTED)
    open(2, at(2))
    local room = key_of(1):sub(1, 16)
    assert.equal(room, out_of_band.read(give(out_of_band.query("list", "12345678", 0), asker)[1].datagram).part)
    local query = out_of_band.query("query", "12345678", 0, room):sub(1, 40)
    local function page(size) return out_of_band.page(out_of_band.read(query), size, ("x"):rep(99), 1) end
    assert.equal(1, passed(1, query, asker))
    assert.same({ 0, 0, 1 }, { passed(1, page(41), host), passed(1, page(40), at(2)), passed(2, page(40), host) })
  end)

  it("survives any datagram, and never answers a stranger with more than they sent", function()
    open(1, at(1), out_of_band.LISTED)
    math.randomseed(1)
    for round = 1, 20000 do
      local size = math.random(2) == 1 and out_of_band.MESSAGE_BYTES - 5 or math.random(0, 60)
      local datagram = "\xFF\xFFMW"
        .. string.char(math.random(0, 16))
        .. ("."):rep(size):gsub(".", function() return string.char(math.random(0, 1) * math.random(0, 255)) end)
      for _, reply in ipairs(give(datagram, at(2 + round % 500))) do
        assert.is_true(#reply.datagram <= #datagram)
      end
    end
    assert.same({ {}, 1 }, { relay.calls, relay:count("rooms", 0) })
  end)
end)

describe("the limit on", function()
  it("Relay rooms", function()
    for number = 1, 9 do
      assert.equal(number <= 8 and out_of_band.YES or out_of_band.FULL, open(number, at(1)))
    end
    for number = 9, 21 do
      assert.equal(number <= 20 and out_of_band.YES or out_of_band.FULL, open(number, at(number)))
    end
  end)

  it("Rooms, where an IPv6 /64 counts as one address", function()
    for number = 1, 9 do
      local from = { ip = "2001:db8::" .. number, port = number }
      assert.equal(number <= 8 and out_of_band.YES or out_of_band.FULL, open(number, from))
    end
    assert.equal(out_of_band.YES, open(9, { ip = "2001:db8:0:1::1", port = 9 }))
  end)

  it("Calls to a relay room", function()
    open(1, at(1))
    for number = 1, 17 do
      assert.equal(number <= 16 and out_of_band.WAIT or out_of_band.FULL, call(1, at(2)))
    end
    for number = 17, 65 do
      assert.equal(number <= 64 and out_of_band.WAIT or out_of_band.FULL, call(1, at(number)))
    end
  end)

  it("Bytes forwarded", function()
    local guest, other, first, second, data = at(3), at(3), at(1), at(2), ("x"):rep(1000 - 13)
    open(1, first)
    open(2, second)
    connect(1, guest, first)
    connect(2, other, second)
    local own, others = relayed(guest, data), relayed(other, data)
    assert.same({ 2, 6, 4 }, { passed(3, own, guest), passed(7, own, first), passed(5, others, second) })
    relay:tick(1)
    assert.same({ 1, 0 }, { passed(1, own .. ("x"):rep(500), first), passed(1, own .. ("x"):rep(501), first) })
    assert.same({ bandwidth = 3, oversized = 1 }, relay.dropped)
  end)

  it("Other datagrams to a relay", function()
    open(1, at(1))
    relay:tick(1)
    local list = out_of_band.query("list", "12345678", 0):sub(1, 31)
    assert.equal(25, passed(26, out_of_band.query("query", "12345678", 0, key_of(1):sub(1, 16)), at(2)))
    assert.equal(500, passed(501, list, at(3)))
    local total = 26 + 500
    for number = 4, 44 do
      total = total + passed(500, list, at(number))
    end
    assert.equal(20000, total)
    relay:tick(2)
    local guest, fields = at(2), { subject = room_of(1) }
    ask("call", guest, fields)
    assert.equal(5 * 2, passed(6, out_of_band.message("call", token_of(guest), fields), guest)) -- a ring and a reply
  end)

  it("Silence of a relay room's host, or in a call; ringing", function()
    local host = at(1)
    open(1, host)
    connect(1, at(2), host)
    call(1, at(2))
    local function left_at(second)
      relay:tick(second)
      return { relay:count("rooms", 0), relay:count("calls " .. key_of(1):sub(1, 16), 0) }
    end
    assert.same({ { 1, 2 }, { 1, 1 }, { 1, 1 }, { 0, 0 } }, { left_at(5), left_at(6), left_at(20), left_at(21) })
    assert.same({ {}, {} }, { relay.calls, relay.tally })
  end)
end)

describe("a call whose token is all zeros", function()
  it("rings no host, to whom that stands for no call", function()
    open(1, at(1), out_of_band.UNLISTED)
    local fields = { subject = room_of(1), key = key_of(GUEST), inside = "inside" }
    assert.is_nil(ask("call", at(2), fields, ("\0"):rep(8)))
    assert.equal(out_of_band.WAIT, ask("call", at(2), fields, ("\0"):rep(7) .. "\1").flag)
  end)
end)
