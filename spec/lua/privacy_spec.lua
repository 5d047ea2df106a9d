--- What was private stays private.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"
local puppet = require "spec.support.puppet"

local eval = limits.eval

local function sees(client, type, key) return client:entity(type, key) ~= nil end

describe("an entity that mw.show hid", function()
  local SCHEMA = "entity Hand { }\nentity Box saved { }\nentity Card saved { face: string(16) }"
  local SERVER = 'Hand, Box, Card = mw.entity "Hand", mw.entity "Box", mw.entity "Card"'
  local server, ada, ben

  local function join()
    ada, ben = server:join "Ada", server:join("Ben", { tap = true })
  end

  local function only_ada_sees_the_card()
    server:advance(0.2)
    assert.same({ true, false }, { sees(ada, "Card", 1), sees(ben, "Card", 1) })
    assert.is_nil(table.concat(ben.traffic):find "ace of spades")
  end

  before_each(function()
    server = inline.serve { schema = SCHEMA, server = SERVER }
    join()
  end)

  it("stays hidden when it gets a parent, until its own list is lifted", function()
    eval(server, 'card = Card:spawn({ face = "ace of spades" }, 1); mw.show(card, { mw.player(1) })')
    server:advance(0.2)
    eval(server, "card.parent = Box:spawn({}, 1)")
    only_ada_sees_the_card()
    assert.is_true(sees(ben, "Box", 1))
    eval(server, "mw.show(card, nil)")
    server:advance(0.2)
    assert.is_true(sees(ben, "Card", 1))
  end)

  it("hides its saved descendants after a restart, though it was not saved itself", function()
    eval(server, "hand = Hand:spawn(); Card:spawn({ parent = Box:spawn({ parent = hand }, 1) }, 1)")
    server:advance(0.2)
    eval(server, "mw.show(hand, { mw.player(1) })") -- after they were saved
    eval(server, 'Card:spawn({ parent = hand, face = "ace of spades" }, 2)')
    for _ = 1, 2 do
      server:restart()
      join()
      only_ada_sees_the_card()
    end
  end)

  it("leaves no list on a descendant that comes back with it", function()
    eval(server, "Card:spawn({ parent = Box:spawn({}, 1) }, 1); mw.show(Box:get(1), {})")
    server:restart()
    eval(server, "Card:get(1).parent = nil")
    assert.is_true(sees(server:join "Ben", "Card", 1))
  end)

  it("still hides its descendants once its type is dropped and purged", function()
    eval(
      server,
      [[local hand = Hand:spawn(); mw.show(hand, { mw.player(1) })
        Card:spawn({ parent = hand, face = "ace of spades" }, 1)]]
    )
    server:reload("m", inline.files { schema = SCHEMA:gsub("entity Hand { }", ""), server = "" })
    assert(server:ctl "purge")
    only_ada_sees_the_card()
  end)

  it("still hides another mod's entities once its own mod is unloaded", function()
    server = inline.serve_all {
      m = { schema = SCHEMA, server = SERVER },
      pocket = {
        depends = "m",
        schema = "entity Pocket { }",
        server = [[mw.on("join", function(player)
          if player.name ~= "Ada" then return end
          local pocket = mw.entity("Pocket"):spawn()
          mw.show(pocket, { player })
          mw.entity("m.Card"):spawn({ parent = pocket, face = "ace of spades" }, 1)
        end)]],
      },
    }
    join()
    assert(server:ctl "unload pocket")
    only_ada_sees_the_card()
  end)
end)

describe("a newcomer", function()
  it("gets no mod's state until every mod has let them in", function()
    local server = inline.serve_all({
      m = { schema = "entity Note { text: string(16) }", server = 'mw.entity("Note"):spawn { text = "members only" }' },
      porter = { server = "mw.admit(function(_, data) return data == 'friend' end)" },
    }, { loss = 0 })
    local eve = puppet.join(server, { name = "Eve" }) -- its hello leaves the porter out
    server:advance(70)
    assert.same({ 0, 1 }, { eve:heard "members only", eve:heard "refused" })
  end)
end)

describe("the store of a player's own mod", function()
  it("is out of the reach of a server's mod, even as that is unloaded", function()
    local folder = inline.folder(finally)
    local own = { ["mod.lua"] = 'return { version = "1.0.0", side = "client" }' }
    own.client = [[mw.store.set("k", "mine"); mw.command("/own", function() return mw.store.get "k" end)]]
    inline.write(folder .. "/notes", inline.files(own))
    local server = inline.serve {
      ["mod.lua"] = 'return { version = "1.0.0", was = "notes" }',
      client = 'mw.on("stop", function() print(">", mw.store.get "k") end)',
    }
    local ada = server:join("Ada", { mods = folder })
    assert(server:ctl "unload m")
    assert.same({ { "nil" }, "mine" }, { inline.said(ada), ada:say "/own" })
  end)
end)
