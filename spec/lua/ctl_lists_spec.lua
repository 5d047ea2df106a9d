local inline = require "spec.support.inline"

describe("ctl's lists", function()
  it("find offline players by the start of their name", function()
    local server = inline.serve {}
    for _, name in ipairs { "Ada", "Adam", "Ben" } do
      server:join(name):leave()
    end
    local function found(line)
      local names = {}
      for index, account in ipairs(select(2, server:command(line)).accounts) do
        names[index] = account.name
      end
      return table.concat(names, " ")
    end
    assert.same({ "Ben Adam Ada", "Ada Adam", "Ben" }, { found "accounts", found "accounts ADA", found "accounts #3" })
  end)

  it("have pages of entities, and who is in each room", function()
    local server =
      inline.serve { schema = "entity Thing {}", server = 'for key = 1, 250 do mw.entity("Thing"):spawn({}, key) end' }
    local page = select(2, server:command "entities Thing 2")
    assert.same({ 250, 50, 201 }, { page.count, #page.entities, page.entities[1].key })
    server:place(server:join "Ada", server:entity("Thing", 1))
    server:place(server:entity("Thing", 3), server:entity("Thing", 2))
    local first, second = table.unpack(select(2, server:command "occupants").rooms)
    assert.same(
      { 1, { "Ada" }, 0, 2, {}, 1 },
      { first.key, first.players, first.entities, second.key, second.players, second.entities }
    )
  end)

  it("give each player's share of lost datagrams", function()
    local function loss_at(share)
      local server = inline.serve({
        schema = "event tock {}",
        server = 'mw.on("tick", function() mw.broadcast("tock", {}) end)',
        client = 'mw.handle("tock", function() end)',
      }, { loss = share, latency = 0.02 })
      server:join "Ada"
      server:advance(120)
      return select(2, server:command "players").players[1].loss
    end
    assert.equal(0, loss_at(0))
    local _ <close> = require("spec.support.loss").expect(0.1)
    local loss = loss_at(0.1)
    assert.is_true(loss > 0.08 and loss < 0.25, loss) -- a datagram is also sent again when its acknowledgement is lost
  end)
end)
