--- `was`, and what happens to saved data when names change.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local eval = limits.eval

local SCHEMA = [[setting price: int = 1
  record Bag { apples: int }
  entity Wallet saved { coins: int, bag: Bag, bags: list(Bag, 4) }]]

local function serve()
  local server = inline.serve { schema = SCHEMA }
  eval(server, "mw.entity('Wallet'):spawn({ coins = 7, bag = { apples = 3 }, bags = { { apples = 4 } } }, 'w')")
  assert(server:ctl "set m.price 9")
  return server
end

--- For each kind of name: the old and the new declaration, where `was` goes, and how to read the value under each.
local RENAMES = {
  field = { "coins: int", "gold: int", " was(coins)", "W.coins", "W.gold", 7 },
  type = { "Wallet saved", "Purse saved", " was(Wallet)", "W.coins", "mw.entity('Purse'):get('w').coins", 7 },
  setting = { "price: int", "cost: int", " was(price)", "mw.settings.price", "mw.settings.cost", 9 },
  ["record's field"] = {
    "apples: int",
    "pears: int",
    " was(apples)",
    "W.bag.apples + W.bags[1].apples",
    "W.bag.pears + W.bags[1].pears",
    7,
  },
}

for kind, case in pairs(RENAMES) do
  local old, new, was, read_old, read_new, value = table.unpack(case)
  local function renamed(words)
    local schema = SCHEMA:gsub(old, new .. words):gsub("( was%(price%)) = 1", " = 1%1")
    return inline.files { schema = schema }
  end
  local function read(server, code) return (eval(server, (code:gsub("W%.", "mw.entity('Wallet'):get('w').")))) end

  describe("a renamed " .. kind, function()
    for _, how in ipairs { "reload", "restart" } do
      it("is refused at a " .. how .. " until it says `was`, and then has its data", function()
        local server = serve()
        assert.matches(
          "If that is a rename, add" .. was,
          inline.error_of(server[how], server, "m", renamed ""),
          1,
          true
        )
        server[how](server, "m", renamed(was))
        assert.equal(value, read(server, read_new))
        server:restart("m", renamed "")
        assert.equal(value, read(server, read_new))
      end)
    end

    it("gives its data back at a rollback", function()
      local server = serve()
      server:reload("m", renamed(was))
      server:rollback "m"
      assert.equal(value, read(server, read_old))
    end)

    it("finds its data in a named save from before, even once `was` is gone", function()
      local server = serve()
      assert(server:ctl "save before")
      server:reload("m", renamed(was))
      server:reload("m", renamed "")
      assert(server:ctl "restore before")
      assert.equal(value, read(server, read_new))
    end)
  end)
end

describe("dropping one field and adding another", function()
  local function swap(server, words, field)
    return server:reload(
      "m",
      inline.files {
        schema = SCHEMA:gsub("saved { coins: int", ("saved %s { %s"):format(words, field)),
        server = words ~= "" and 'mw.migrate(mw.entity "Wallet", 2, function(old, new) new.gold = old.coins * 2 end)'
          or "",
      }
    )
  end

  it("is allowed if their shapes differ", function() swap(serve(), "", "label: string(8)") end)

  it("is allowed if the first has no data", function() swap(inline.serve { schema = SCHEMA }, "", "gold: int") end)

  it("is allowed with a new version, whose migration is preceded by a named save", function()
    local server = serve()
    local name = swap(server, "version(2)", "gold: int"):match 'is in the save "(before%-m%-%x+)"'
    assert.equal(14, server:entity("Wallet", "w").gold)
    server:entity("Wallet", "w").gold = 0
    assert(server:ctl("restore " .. name))
    assert.equal(14, server:entity("Wallet", "w").gold)
  end)
end)

describe("a renamed mod", function()
  local function manifest(was) return ('return { version = "1.0.0", %s }'):format(was) end

  local function rename(was)
    local server = serve()
    eval(server, "mw.store.set('best', 12); mw.schedule('ring', 1, 5)")
    assert(server:ctl "unload m")
    local ring = 'mw.on("ring", function() print "> ring" end)'
    server:edit("bank", inline.files { schema = SCHEMA, server = ring, ["mod.lua"] = manifest(was) })
    return server, server:ctl "load bank"
  end

  it("takes over the entities, settings, store and schedules of the one that it was", function()
    local server = rename 'was = "m"'
    server:advance(6)
    local code = "mw.entity('Wallet'):get('w').coins, mw.settings.price, mw.store.get 'best'"
    assert.same({ 7, 9, 12 }, limits.ctl(server, "eval", "bank", code).values)
    assert.same({ "ring" }, inline.said(server))
  end)

  it(
    "is refused without `was`",
    function() assert.matches('add was = "m" to its manifest', select(3, rename ""), 1, true) end
  )
end)

describe("the data of a mod that does not run", function()
  it("is named at start-up", function()
    local server = serve()
    assert(server:ctl "unload m")
    server:restart()
    assert.equal(1, inline.count(server.log, "the saved data of m lies unused"))
  end)
end)

describe("settings", function()
  it("are migrated, and one that nobody set still follows its default", function()
    local server = inline.serve { schema = "setting minutes: int = 1\nsetting other: int = 1" }
    assert(server:ctl "set m.minutes 3")
    server:reload(
      "m",
      inline.files {
        schema = "settings version(2)\nsetting seconds: int = 60\nsetting other: int = 2",
        server = "mw.migrate(mw.settings, 2, function(old, new) new.seconds = old.minutes and old.minutes * 60 end)",
      }
    )
    server:restart()
    assert.same({ 180, 2 }, { eval(server, "mw.settings.seconds, mw.settings.other") })
  end)
end)

describe("a field that was added to a record", function()
  it("is hidden by a rollback, across a restart, and comes back with its value", function()
    local server = serve()
    local wider = inline.files { schema = SCHEMA:gsub("apples: int", "apples: int, plums: int") }
    server:reload("m", wider)
    local wallet = server:entity("Wallet", "w")
    wallet.bag, wallet.bags = { apples = 1, plums = 2 }, { { apples = 3, plums = 4 } }
    server:rollback "m"
    server:restart()
    assert.same({ apples = 1 }, server:entity("Wallet", "w").bag)
    server:reload "m"
    wallet = server:entity("Wallet", "w")
    assert.same({ { apples = 1, plums = 2 }, { { apples = 3, plums = 4 } } }, { wallet.bag, wallet.bags })
  end)
end)
