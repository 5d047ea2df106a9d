--- The limits on what a server forwards of voice.
local limits = require "spec.support.limits"
local puppet = require "spec.support.puppet"
local voices = require "spec.support.voices"

describe("the limit on", function()
  local server, ada, ben

  --- Ada sends this many frames at once. Returns how many reach Ben.
  local function burst(count, size)
    for sequence = 1, count do
      voices.send(ada, sequence, ("x"):rep(size))
    end
    server:advance(0.05)
    return #voices.take(ben)
  end

  before_each(function()
    server = voices.serve { server = 'mw.on("join", function(player) mw.voice(player, "everyone") end)' }
    ada, ben = voices.join(server, "Ada"), voices.join(server, "Ben")
  end)

  it("A voice frame's payload", function()
    assert.same({ 1, 0, 0 }, { burst(1, 256), burst(1, 257), burst(1, 1100) })
    assert.equal(2, voices.status(server).voice_dropped.oversized)
  end)

  it("Voice from one speaker", function()
    assert.equal(30, burst(31, 1))
    server:advance(0.2)
    assert.equal(15, burst(31, 1))
    server:advance(0.5)
    assert.equal(20, burst(21, 200))
    server:advance(0.2)
    assert.equal(10, burst(11, 200))
    assert.equal(1 + 16 + 1 + 1, voices.status(server).voice_dropped.rate)
  end)

  it("Speakers that one listener is sent", function()
    local crowd = {}
    for index = 1, 17 do
      crowd[index] = voices.join(server, "Speaker" .. index, true)
    end
    ada:send(0, puppet.control("listen", false))
    server:advance(0.1)
    local function heard_of(first, last, step)
      for index = first, last, step do
        voices.send(crowd[index], 1, ("x"):rep(256), voices.END)
      end
      server:advance(0.1)
      local set, frames = {}, voices.take(ben)
      for _, frame in ipairs(frames) do
        set[frame.speaker] = true
      end
      return { #frames, set[crowd[17].id] or false }
    end
    assert.same({ 16, false }, heard_of(1, 16, 1))
    assert.same({ 16, false }, heard_of(17, 1, -1))
    assert.same({ 15, false }, heard_of(17, 2, -1))
    assert.equal(2, voices.status(server).voice_dropped.crowded)
    server:advance(0.11)
    assert.same({ 16, true }, heard_of(17, 2, -1))
  end)

  it("Players in a list of `mw.voice`", function()
    local code = "local list = {}; for i = 1, %d do list[i] = P 'Ben' end; mw.voice(P 'Ada', list)"
    limits.edge(4096, "list has at most 4096 players", function(count) limits.eval(server, code, count) end)
    assert.equal(1, burst(1, 1))
  end)

  it("Speakers that a client blocks", function()
    local function block(count)
      local ids = {}
      for index = 1, count do
        ids[index] = index == count and ada.id or 99
      end
      ben:send(0, puppet.control("listen", true, ids))
      server:advance(0.2)
      return ben:heard "a malformed listen"
    end
    assert.same({ 0, 0, 1 }, { block(256), burst(1, 1), block(257) })
  end)
end)
