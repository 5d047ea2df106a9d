--- A relay's rules, on datagrams that are handed to it.
require "moonwire.core" -- which brings moonwire.crypto
local Relay = require "moonwire.program.net.relay"
local aside = require "moonwire.program.net.out_of_band"
local crypto = require "moonwire.crypto"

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

--- Meets the challenge, and returns the last answer.
local function ask(kind, from, fields, token, secret)
  token = token or ("%8d"):format(from.port)
  local challenge = aside.read(give(aside.note(kind, token, fields), from)[1].datagram)
  fields.cookie = challenge.cookie
  fields.proof = secret and crypto.mac(crypto.agree(secret, challenge.key), "moonwire room" .. fields.cookie):sub(1, 16)
  local answers = give(aside.note(kind, token, fields), from)
  return answers[1] and aside.read(answers[#answers].datagram)
end

local function secret_of(number) return ("%16d%16s"):format(number, "") end

local function key_of(number) return crypto.agree(secret_of(number)) end

local function open(number, from, flag)
  return ask("open", from, { key = key_of(number), flag = flag }, nil, secret_of(number)).flag
end

local function call(number, from) return ask("call", from, { key = key_of(number), inside = "inside" }).flag end

local function connect(number, guest, leg)
  call(number, guest)
  return ask("answer", leg, { inside = "within" }, ("%8d"):format(guest.port))
end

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
    local desk, guest, leg, stranger = at(1), at(2), at(1), at(3)
    open(1, desk)
    call(1, guest)
    assert.same({}, give("early", guest))
    assert.is_nil(ask("answer", guest, {}))
    connect(1, guest, leg)
    assert.is_nil(ask("answer", stranger, {}, ("%8d"):format(guest.port)))
    assert.is_nil(ask("call", stranger, { key = key_of(1) }, ("%8d"):format(guest.port)))
    assert.same({ { datagram = "up", to = "10.0.0.1:3" } }, give("up", guest))
    assert.same({ { datagram = "down", to = "10.0.0.2:2" } }, give("down", leg))
    assert.same({ {}, {} }, { give("x", stranger), give("x", desk) })
  end)

  it("keeps nothing for a forged address", function()
    local challenge = aside.read(give(aside.note("call", "12345678", {}), at(1))[1].datagram)
    open(1, at(2))
    local answers = give(aside.note("call", "12345678", { key = key_of(1), cookie = challenge.cookie }), at(1))
    assert.same({ 1, "challenge", {} }, { #answers, aside.read(answers[1].datagram).kind, relay.calls })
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
    open(1, at(1))
    assert.same({ "\0\0\0\0\0\0", "inside" }, { connect(1, at(2), at(1)).inside, connect(1, at(1), at(1)).inside })
  end)

  it("lists only the rooms that ask for it, and passes on one answer to a query, if it is no larger", function()
    local desk, asker = at(1), at(3)
    open(1, desk, aside.LISTED)
    open(2, at(2))
    local room = key_of(1):sub(1, 16)
    assert.equal(room, aside.read(give(aside.query("list", "12345678", 0), asker)[1].datagram).part)
    local query = aside.query("query", "12345678", 0, room):sub(1, 40)
    local function page(size) return aside.page(aside.read(query), size, ("x"):rep(99), 1) end
    assert.equal(1, passed(1, query, asker))
    assert.same({ 0, 0, 1 }, { passed(1, page(41), desk), passed(1, page(40), at(2)), passed(2, page(40), desk) })
  end)

  it("survives any datagram, and never answers a stranger with more than they sent", function()
    open(1, at(1), aside.LISTED)
    math.randomseed(1)
    for round = 1, 20000 do
      local size = math.random(2) == 1 and aside.NOTE_BYTES - 5 or math.random(0, 60)
      local datagram = "\xFF\xFFMW"
        .. string.char(math.random(0, 12))
        .. ("."):rep(size):gsub(".", function() return string.char(math.random(0, 1) * math.random(0, 255)) end)
      for _, answer in ipairs(give(datagram, at(2 + round % 500))) do
        assert.is_true(#answer.datagram <= #datagram)
      end
    end
    assert.same({ {}, 1 }, { relay.calls, relay:count("rooms", 0) })
  end)
end)

describe("the limit on", function()
  it("Rooms", function()
    for number = 1, 9 do
      assert.equal(number <= 8 and aside.YES or aside.FULL, open(number, at(1)))
    end
    for number = 9, 21 do
      assert.equal(number <= 20 and aside.YES or aside.FULL, open(number, at(number)))
    end
  end)

  it("Calls to a room", function()
    open(1, at(1))
    for number = 1, 17 do
      assert.equal(number <= 16 and aside.WAIT or aside.FULL, call(1, at(2)))
    end
    for number = 17, 65 do
      assert.equal(number <= 64 and aside.WAIT or aside.FULL, call(1, at(number)))
    end
  end)

  it("Bytes forwarded", function()
    local guest, first, second, data = at(3), at(1), at(2), ("x"):rep(1000)
    open(1, at(1))
    open(2, at(2))
    connect(1, guest, first)
    connect(2, at(3), second)
    assert.same({ 2, 6, 4 }, { passed(3, data, guest), passed(7, data, first), passed(5, data, second) })
    relay:tick(1)
    assert.same({ 1, 0 }, { passed(1, ("x"):rep(1500), first), passed(1, ("x"):rep(1501), first) })
    assert.same({ bandwidth = 3, oversized = 1 }, relay.dropped)
  end)

  it("Other datagrams to a relay", function()
    open(1, at(1))
    relay:tick(1)
    local list = aside.query("list", "12345678", 0):sub(1, 31)
    assert.equal(25, passed(26, aside.query("query", "12345678", 0, key_of(1):sub(1, 16)), at(2)))
    assert.equal(500, passed(501, list, at(3)))
    local total = 26 + 500
    for number = 4, 44 do
      total = total + passed(500, list, at(number))
    end
    assert.equal(20000, total)
  end)

  it("Silence of a room's host, or in a call; ringing", function()
    open(1, at(1))
    connect(1, at(2), at(1))
    call(1, at(2))
    local function left_at(second)
      relay:tick(second)
      return { relay:count("rooms", 0), relay:count("calls " .. key_of(1):sub(1, 16), 0) }
    end
    assert.same({ { 1, 2 }, { 1, 1 }, { 1, 1 }, { 0, 0 } }, { left_at(5), left_at(6), left_at(20), left_at(21) })
    assert.same({ {}, {} }, { relay.ends, relay.tally })
  end)
end)
