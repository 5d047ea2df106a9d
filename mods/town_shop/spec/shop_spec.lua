local test = require "moonwire.test"

local server, ada

local function sell() return server:eval("town", "mw.import('town_shop').sell(mw.players()[1])") end

before_each(function()
  server = test.server { mods = { "town" } }
  ada = server:join "Ada"
  ada:ask "town_bank.collect"
end)

describe("the shop", function()
  it("sells the chosen item for the price in its file", function()
    ada:click("Shop", "house")
    assert.equal("⌂", sell().glyph)
    assert.equal(20, server:entity("Purse", 1).coins)
    assert.equal("unknown", select(2, ada:ask("choose", { item = "castle" })).reason)
  end)

  it("follows an edit of the file on both sides", function()
    server:reload("town_shop", { ["assets/items.json"] = '[{ "id": "tree", "glyph": "T", "price": 7 }]' })
    assert.equal("7", ada:row("Shop", "tree").note)
    assert.equal("T", sell().glyph)
  end)

  it("keeps its items if an edit breaks the file, and says where", function()
    local function edit(json)
      return function() server:reload("town_shop", { ["assets/items.json"] = json }) end
    end
    assert.error_matches(edit '[\n{ "id": "tree" "price": 7 }]', "items.json: line 2")
    assert.error_matches(edit '[{ "id": "tree", "glyph": "T", "price": -7 }]', "item 1")
    assert.equal("5", ada:row("Shop", "tree").note)
  end)
end)
