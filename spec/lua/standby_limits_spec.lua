--- The limits of a standby. docs/reference/limits.md has a row for each.
local core = require "moonwire.core"
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"
local proxy = require "moonwire.program.harness.proxy"
local puppet = require "spec.support.puppet"

local MOD =
  { schema = "request put by anyone rate(1000/s) { text: string(60000) }", server = 'mw.handle("put", function() end)' }

local function state_of(server) return server.node:call("status").standby end

describe("limits of a standby:", function()
  local server, ada, standby

  before_each(function()
    server = limits.serve(MOD)
    ada, standby = server:join "Ada", server:standby()
  end)

  it("Offers to be the standby", function()
    local keys = {}
    for index = 1, 8 do
      local node = core.node()
      local target = { direct = { host = "127.0.0.1", port = server.port } }
      keys[index] = node:call("serve", { dir = "mods", host = "127.0.0.1", port = 0, standby_for = target }).key
      table.insert(server.world.members, { node = node, log = {} })
      server:advance(0.2)
    end
    local offers = select(2, server:command "standby").offers
    assert.same({ 7, keys[2], "ready" }, { #offers, offers[1].key, state_of(server) })
  end)

  it("Offers from one server", function()
    local function offer(count)
      local volunteer = puppet.connect(server.port, { volunteers = true })
      table.insert(server.world.members, volunteer)
      server:advance(0.2)
      for _ = 1, count do
        volunteer:send(3, puppet.plain "offer")
      end
      server:advance(0.2)
      return server.node:call("status").refusals.flood
    end
    assert.is_nil(offer(30))
    assert.equal(1, offer(31))
  end)

  it("Hosts of one game with different keys #long", function()
    for _ = 2, 100 do
      server:handover()
    end
    server:join "Ben"
    assert.has_error(function() server:standby() end)
    assert.matches("has had 100 hosts with different keys", table.concat(server.log, "\n"))
  end)

  it("A standby's lag", function()
    standby.paused = true
    server:advance(2.4)
    assert.equal("ready", state_of(server))
    server:advance(0.6)
    assert.equal("none", state_of(server))
  end)

  it("A player's requests while the game is frozen", function()
    standby.paused = true
    assert(server:command "handover")
    for _ = 1, 69 do
      ada:post("put", { text = ("x"):rep(60000) })
    end
    server:advance(1)
    assert.is_nil(ada.closed)
    ada:post("put", { text = ("x"):rep(60000) })
    server:advance(1)
    assert.equal("flood", ada.closed.reason)
  end)

  it("Packets on the standby channel, from one peer", function()
    local function flood(count)
      local volunteer = puppet.connect(server.port, { volunteers = true })
      table.insert(server.world.members, volunteer)
      server:advance(0.2)
      for _ = 1, count do
        volunteer:send(3, puppet.plain "applied" .. puppet.plain(1))
      end
      server:advance(0.5)
      return server.node:call("status").refusals.flood
    end
    assert.is_nil(flood(4000))
    assert.equal(1, flood(6100))
  end)

  it("What a host makes its standby hold #long", function()
    local keep = 'kept = mw.keep("kept", { text = ("x"):rep((7 << 20) + (1 << 19)) })'
    for index = 1, 9 do
      assert.equal("ready", state_of(server))
      server:edit("big" .. index, inline.files { server = keep, ["mod.lua"] = 'return { version = "1.0.0" }' })
      assert(server:command("load big" .. index))
      server:advance(0.1)
      server.world:wait_for("the standby", function() return (select(2, server:command "standby").lag_ms or 0) == 0 end)
    end
    assert.equal(1, inline.count(standby.log, "larger than 64 MiB"))
  end)

  it("Releases of holds that a client repeats after a crash", function()
    server:reload(
      "m",
      inline.files {
        schema = "entity Kite {}\nhold grip by anyone rate(1000/s) { kite: Kite }",
        server = [[local Kite = mw.entity "Kite"
          for n = 1, Kite:get "1" and 0 or 66 do Kite:spawn({}, tostring(n)) end
          mw.handle("grip", function(_, msg, down) print(">", msg.kite.key, down) end)]],
      }
    )
    local function grip(first, last, down)
      for n = first, last do
        proxy.call(ada.node, "request", 1000 + n, "m.grip", { kite = ada:entity("m.Kite", tostring(n)) }, down)
      end
      server:advance(0.2)
    end
    grip(1, 66, true)
    standby.machine = 1
    server:advance(0.1)
    server.world.simnet.block(0, 1, true)
    grip(1, 66, false)
    grip(66, 66, true)
    server.paused = true
    server.world.simnet.heal()
    server:advance(7)
    local released = inline.said(standby)
    assert.same({ 63, "3 false", "65 false" }, { #released, released[1], released[63] })
  end)

  it("A seat that waits for its player", function()
    local ben = server:join "Ben"
    ben.paused = true
    server:handover()
    server:advance(4.5)
    assert.is_not_nil(server:player "Ben")
    server:advance(0.6)
    assert.is_nil(server:player "Ben")
  end)

  it("A client's search for its game", function()
    server.paused, standby.paused = true, true
    server:advance(300)
    assert.same({ "following" }, { ada.node:call("screen").standby.state, ada.closed })
    server:advance(10)
    assert.equal("timeout", ada.closed.reason)
  end)
end)
