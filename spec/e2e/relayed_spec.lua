--- What may move a relayed player. The relay runs inside the spec, on loopback, so that the spec can tamper with it.
require "moonwire.core" -- which brings moonwire.crypto
local Relay = require "moonwire.program.net.relay"
local out_of_band = require "moonwire.program.net.out_of_band"
local process = require "spec.support.process"
local wire = require "spec.support.wire"

local MARK, PUNCH, PUNCHED, RELAYED = "\xFF\xFFMW", "\xFF\xFFMW\11", "\xFF\xFFMW\12", "\xFF\xFFMW\13"
local TAGGED = MARK .. "\16"

describe("a relayed player", function()
  local scene, ben, relay, tamper, on_decoy

  local function await_answers(count)
    ben:expect(("answer %d\n"):format(tonumber(ben.out:match ".*answer (%d+)" or 0) + count))
  end

  --- Starts a relay that gives each end a decoy's address in place of the other's, so that no hole opens.
  --- `tamper(datagram)` returns what is forwarded in place of a datagram, if anything.
  local function start_relay()
    local decoy, socket
    decoy = wire.socket(scene, 1, function(datagram, from) on_decoy(datagram, from, decoy) end)
    local function send(datagram, to)
      local message = out_of_band.read(datagram)
      if message and (message.kind == "ring" or message.kind == "matched") then
        message.outside, message.inside = out_of_band.pack_address(decoy:getsockname()), nil
        datagram = out_of_band.message(message.kind, message.token, message)
      end
      if out_of_band.relayed_call(datagram) then datagram = tamper(datagram) end
      if datagram then socket:try_send(datagram, to.ip, to.port) end
    end
    relay = Relay.new({ rooms = 1, room_bytes = 1e9, total_bytes = 1e9 }, ("r"):rep(32), send, function() end)
    socket = wire.socket(scene, 1, function(datagram, from)
      relay:tick(0) -- so that no rate is ever used up
      relay:receive(datagram, from)
    end)
    return "127.0.0.1:" .. socket:getsockname().port
  end

  local function pass(datagram) return datagram end

  before_each(function()
    scene, tamper, on_decoy = process.scene(), pass, function() end
    scene:write_mod("m", {
      schema = "request ask by anyone",
      server = 'mw.handle("ask", function() end)',
      client = 'mw.task(function() for n = 1, math.huge do assert(mw.ask "ask"); print("answer " .. n) end end)',
    })
    local ada = scene:start("host", "--headless", "--name", "Ada", "--relay", start_relay())
    local invite = ada:expect "\n(mw1%-%S+)\n"
    ada:expect "friends can join by way of the relay"
    ben = scene:start("join", invite, "--headless", "--name", "Ben", "--home", "Ben", "--no-reconnect")
    ada:expect "Ben joined from %S+ %(relayed%)"
    await_answers(3)
  end)
  after_each(function() scene:close() end)

  it("tries a hole only at the host's IP address, and returns to the relay if it leads nowhere", function()
    local token, call = next(relay.calls)
    local punches, to_stranger, to_decoy, decoy_answers = 0, 0, 0, false
    local stranger = wire.socket(scene, 5, function() to_stranger = to_stranger + 1 end)
    function on_decoy(datagram, from, decoy)
      if from.port ~= call.guest.port then return end
      if datagram:sub(1, #MARK) ~= MARK or datagram:sub(1, #TAGGED) == TAGGED then to_decoy = to_decoy + 1 end
      if datagram ~= PUNCH .. token then return end
      punches = punches + 1
      local sender = decoy_answers and decoy or stranger
      sender:try_send(PUNCHED .. token, from.ip, from.port)
    end
    function tamper() end
    process.wait_for("the player to punch again", function() return punches >= 5 end)
    assert.same({ 0, 0 }, { to_stranger, to_decoy })
    decoy_answers = true
    process.wait_for("the player to try the hole", function() return to_decoy > 0 end)
    decoy_answers, tamper = false, pass
    await_answers(3)
    assert.same({ 0, 0 }, { to_stranger, scene:ctl("status").leaves })
  end)

  it("is not answered under a call other than their own", function()
    local other, copies = ("x"):rep(8), 0
    function tamper(datagram)
      copies = copies + 1
      return copies % 4 == 0 and RELAYED .. other .. datagram:sub(#RELAYED + 9) or datagram
    end
    local strays = scene:ctl("status").ignored.stray or 0
    wire.counted(scene, "ignored", "stray", strays + 5)
    tamper = pass
    await_answers(3)
    assert.is_nil(relay.dropped.stray) -- which is how the relay would count an answer under that call
  end)
end)
