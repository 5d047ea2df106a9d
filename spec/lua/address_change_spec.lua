--- A player whose address changes in mid-game, as behind a NAT, on the simulated network.
local inline = require "spec.support.inline"
local loss = require "spec.support.loss"

local function port_of(server) return tonumber(select(2, server:ctl "players").players[1].address:match "%d+$") end

--- Gives the only player a new port, and returns how long it takes until they next print something.
local function seconds_frozen(server, client)
  local port, changed = server.world.simnet.rebind(port_of(server)), server:now()
  server:advance(0.2) -- for what was already on its way
  client.log = {}
  server.world:wait_for("the player to be answered", function() return inline.said(client)[1] end)
  local status = select(2, server:ctl "status")
  assert.same({ port, 1, 0 }, { port_of(server), status.handshakes, status.leaves })
  return server:now() - changed
end

describe("a player whose address changes is answered within two seconds, as the same connection,", function()
  local ASKS = {
    schema = "request ping by anyone",
    server = 'mw.handle("ping", function() end)',
    client = 'mw.task(function() while mw.ask "ping" do print "> answered" end end)',
  }

  for name, mod in pairs {
    ["while they make requests"] = ASKS,
    ["while they only hear events"] = {
      schema = "event news",
      server = 'mw.every(0.1, function() mw.broadcast("news", {}) end)',
      client = 'mw.handle("news", function() print "> heard" end)',
    },
    ["while they only watch a stream"] = {
      schema = "entity Dot { n: int stream(30) }",
      server = 'local dot = mw.entity("Dot"):spawn {}; mw.on("tick", function() dot.n = dot.n + 1 end)',
      client = 'mw.entity("Dot"):on("change", function() print "> moved" end)',
    },
  } do
    it(name, function()
      local server = inline.serve(mod, { latency = 0.05, loss = 0 })
      local ada = server:join "Ada"
      for round = 1, 10 do
        server:advance(1 + round / 7)
        assert.near(1, seconds_frozen(server, ada), 1)
      end
    end)
  end

  it("while nothing at all is going on", function()
    local server = inline.serve({}, { latency = 0.05, loss = 0 })
    server:join "Ada"
    for round = 1, 30 do
      server:advance(3 + round / 13)
      local port, changed = server.world.simnet.rebind(port_of(server)), server:now()
      server.world:wait_for("the server to follow", function() return port_of(server) == port end)
      assert.near(1, server:now() - changed, 1)
    end
  end)

  it("on a link that loses a tenth of its datagrams", function()
    local _ <close> = loss.expect(0.1)
    local server = inline.serve(ASKS, { latency = 0.03, jitter = 0.01, loss = 0.1, duplicates = 0.1 })
    local ada = server:join "Ada"
    for _ = 1, 20 do
      server:advance(2)
      assert.near(1, seconds_frozen(server, ada), 1)
    end
  end)
end)
