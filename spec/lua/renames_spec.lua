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

  it("cannot run beside the one that it was, nor go back to that without `was`", function()
    local server = rename 'was = "m"'
    assert.matches("cannot both be loaded", select(2, server:ctl "load m"))
    assert(server:ctl "unload bank")
    server:edit("m", { ["schema.mw"] = "" })
    assert.matches('add was = "bank"', select(2, server:ctl "load m"))
  end)

  it("cannot gain `was` in a reload, which would leave the data behind", function()
    local server = serve()
    assert(server:ctl "unload m")
    server:edit("bank", { ["mod.lua"] = manifest "" })
    assert(server:ctl "load bank")
    local problem = inline.error_of(server.reload, server, "bank", { ["mod.lua"] = manifest 'was = "m"' })
    assert.matches("unload it and load it again", problem)
  end)

  it("keeps its keys in a fleet through a second rename", function()
    local server = inline.serve { server = "mw.task(function() mw.fleet.set('k', 7) end)" }
    server:advance(0.5)
    assert(server:ctl "unload m")
    local script = "mw.task(function() print('>', mw.fleet.get('k').value) end)"
    server:edit("vault", inline.files { server = script, ["mod.lua"] = manifest 'was = { "m", "bank" }' })
    assert(server:ctl "load vault")
    server:advance(0.5)
    assert.same({ "7" }, inline.said(server))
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

describe("a load looks like a rename", function()
  for what, case in pairs {
    ["a type and its field"] = { "entity A saved { n: int }", "entity B saved { m: int }" },
    ["a number that is widened too"] = { "entity A saved { n: int }", "entity A saved { m: float }" },
    ["a zero in a field with a default"] = { "entity A saved { n: int = 3 }", "entity A saved { m: int = 3 }", 0 },
  } do
    it("of " .. what, function()
      local server = inline.serve { schema = case[1] }
      eval(server, "mw.entity('A'):spawn { n = %d }", case[3] or 7)
      assert.matches("If that is a rename", inline.error_of(server.reload, server, "m", { ["schema.mw"] = case[2] }))
    end)
  end
end)

describe("`was`", function()
  local function schema(server, how, source) return server[how](server, "m", { ["schema.mw"] = source }) end

  it("that comes late still finds the rows, which the log names meanwhile", function()
    local server = serve()
    schema(server, "reload", "")
    schema(server, "restart", "entity Purse saved { gold: int }")
    assert.equal(1, inline.count(server.log, "the schema no longer has settings.price, Wallet, whose saved data"))
    local report = schema(server, "reload", "entity Purse saved was(Wallet) { gold: int was(coins) }")
    assert.matches("Purse has the data of Wallet\n  Purse.gold has the data of Purse.coins", report)
    assert.equal(7, server:entity("Purse", "w").gold)
    server:restart()
    assert.equal(7, server:entity("Purse", "w").gold)
  end)

  for _, how in ipairs { "reload", "restart" } do
    it("frees the old name for another field at a " .. how .. ", once no named save means the old one", function()
      local server, reuse = serve(), "entity Wallet saved { gold: int, coins: int = 50 }"
      assert(server:ctl "save old")
      schema(server, how, "entity Wallet saved { gold: int was(coins) }")
      assert.matches('still means that in the save "old"', inline.error_of(schema, server, "reload", reuse))
      assert(server:ctl "forget old")
      schema(server, how, reuse)
      assert.same({ 7, 50 }, { server:entity("Wallet", "w").gold, server:entity("Wallet", "w").coins })
    end)
  end

  it("may give a type another id while a slow player runs a build that then comes back", function()
    local before = "entity Kite { flips: int }"
    local server = inline.serve { schema = before, client = "" }
    local ada = server:join "Ada"
    ada.paused = true
    schema(server, "reload", "entity Drake was(Kite) { flips: int }")
    schema(server, "reload", "entity Drake { flips: int }\n" .. before)
    schema(server, "reload", before)
    ada.paused = false
    server:advance(3)
    eval(server, "mw.entity('Kite'):spawn({ flips = 7 }, 'k')")
    server:advance(0.5)
    assert.is_nil(ada.closed)
    assert.equal(7, ada:entity("Kite", "k").flips)
  end)

  it("lets an older migration go on using the old name", function()
    local server = serve()
    assert(server:ctl "save old")
    local step = 'mw.migrate(mw.entity "Wallet", 2, function(old, new) new.coins = old.coins * 2 end)'
    server:reload("m", inline.files { schema = "entity Wallet saved version(2) { coins: int }", server = step })
    schema(server, "reload", "entity Wallet saved version(2) { gold: int was(coins) }")
    assert(server:ctl "restore old")
    assert.equal(14, server:entity("Wallet", "w").gold)
  end)
end)

describe("the save before a migration", function()
  it("holds that mod alone", function()
    local server = inline.serve_all { m = { schema = "entity A saved {}" }, other = { schema = "setting n: int" } }
    eval(server, "mw.entity('A'):spawn {}")
    local report = server:reload(
      "m",
      inline.files { schema = "entity A saved version(2) {}", server = "mw.migrate(mw.entity 'A', 2, print)" }
    )
    eval(server, "mw.entity('A'):spawn {}")
    assert(server:ctl "set other.n 5")
    assert(server:ctl("restore " .. report:match 'in the save "(.-)"'))
    assert.same({ 1, 5 }, { #server:entities "A", limits.ctl(server, "settings").settings["other.n"] })
  end)
end)

describe("while a field of a list's items is hidden", function()
  local SOURCE = "record Item { kind: string(8), %s }\nentity Bag saved { items: list(Item, 4) }"

  for edit, expected in pairs {
    ["table.remove(items, 1)"] = { 2, 3 },
    ["table.insert(items, 1, { kind = 'new' })"] = { 0, 1, 2, 3 },
    ["items[1], items[3] = items[3], items[1]"] = { 3, 2, 1 },
    ["items[2].kind = 'ripe'"] = { 1, 2, 3 },
  } do
    it("each item keeps its own through " .. edit, function()
      local server = inline.serve { schema = SOURCE:format "" }
      server:reload("m", { ["schema.mw"] = SOURCE:format "power: int" })
      eval(server, "mw.entity('Bag'):spawn({}, 1)")
      server:entity("Bag", 1).items =
        { { kind = "a", power = 1 }, { kind = "b", power = 2 }, { kind = "c", power = 3 } }
      server:rollback "m"
      eval(server, "local bag = mw.entity('Bag'):get(1); local items = mw.copy(bag.items); %s; bag.items = items", edit)
      server:reload "m"
      local powers = {}
      for index, item in ipairs(server:entity("Bag", 1).items) do
        powers[index] = item.power
      end
      assert.same(expected, powers)
    end)
  end
end)
