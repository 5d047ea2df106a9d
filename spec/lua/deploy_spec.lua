local inline = require "spec.support.inline"

local function edit(server, mod, parts) server:edit(mod, inline.files(parts)) end

local function about(server, name)
  for _, mod in ipairs(select(2, server:command "mods").mods) do
    if mod.name == name then return mod end
  end
end

describe("a reload", function()
  local OLD = {
    schema = [[setting speed: int = 1
      setting gone: bool
      entity Seat saved { label: string(8), old: int }
      event ping {}]],
    server = 'if not mw.entity("Seat"):get "a" then mw.entity("Seat"):spawn({ label = "old" }, "a") end',
    ["shared/x.lua"] = "",
  }
  local NEW = {
    schema = [[setting speed: int = 2
      entity Seat saved { label: string(9), new: int }
      entity Door {}

      event ping {}]],
    server = 'mw.entity("Seat"):get("a").label = "new"; mw.store.set("k", 1); mw.broadcast "ping"',
    client = "mw.handle('ping', function() print '> ping' end)",
    ["shared/x.lua"] = false,
  }
  local server, ada

  before_each(function()
    server = inline.serve(OLD)
    ada = server:join "Ada"
    edit(server, "m", NEW)
  end)

  it("says which files, declarations and settings changed", function()
    local output, data = server:ctl "reload m"
    assert.same({
      files = { added = { "client.lua" }, changed = { "schema.mw", "server.lua" }, removed = { "shared/x.lua" } },
      schema = { added = { "Seat.new", "entity Door" }, changed = { "Seat.label" }, removed = { "Seat.old" } },
      settings = { added = {}, changed = { "speed" }, removed = { "gone" } },
    }, data.mods[1].changes)
    assert.matches("\n  settings: changed speed; removed gone\npaused for %d+%.%d ms", output)
    assert.matches("no file changed", (server:ctl "reload m"))
  end)

  it("says that a message has become predicted, or has ceased to be", function()
    local function reload(schema)
      edit(server, "m", { schema = schema, server = 'mw.handle("sit", function() end)', client = "" })
      return assert(server:ctl "reload m")
    end
    reload "request sit by anyone"
    assert.matches("schema: changed request sit\n", (reload "request sit predicted by anyone"))
    assert.matches("schema: changed request sit\n", (reload "request sit by anyone"))
  end)

  it("as a dry run says the same, finds the same faults, and changes nothing", function()
    assert.matches("^would reload m: generation 2.*Seat.new.*nothing was changed", (server:ctl "reload --dry-run m"))
    assert.same(
      { "old", 1, "differs" },
      { ada:entity("Seat", "a").label, about(server, "m").generation, about(server, "m").disk }
    )
    assert.same({ "nil", {} }, { server:ctl "eval m mw.store.get('k')", inline.said(ada) })
    edit(server, "m", { server = "mw.on('load', function() error 'late' end)" })
    assert.matches("m/server.lua:1: late", select(2, server:ctl "reload m --dry-run"))
    assert.matches("rollback does not take %-%-dry%-run", select(2, server:ctl "rollback --dry-run"))
  end)

  it("leaves the running, previous and disk's hashes to be seen", function()
    local first = about(server, "m")
    server:reload "m"
    local second = about(server, "m")
    assert.same({ first.hash, first.disk_hash, "same" }, { second.previous_hash, second.hash, second.disk })
    edit(server, "m", { ["mod.lua"] = "oops" })
    assert.equal("unreadable", about(server, "m").disk)
  end)

  it("counts the clients that have swapped, failed, or have yet to", function()
    server:join("Ben").paused = true
    server:join("Cleo", { scripts = false })
    server:join("Dan", { download = false, wait = false })
    server:reload "m"
    assert.same({ total = 2, swapped = 1, failed = 0 }, server.node:call("swapped", { "m" }))
    server:reload("m", inline.files { client = "mw.probe('p', function() return false end)" })
    assert.same({ total = 2, swapped = 0, failed = 1 }, server.node:call("swapped", { "m" }))
  end)
end)

describe("probation", function()
  local GOOD, BAD = "local kept = mw.keep 'k'; kept.n = (kept.n or 0) + 1", "mw.every(1, function() error 'boom' end)"
  local server

  before_each(function()
    server = inline.serve_all({ m = { server = GOOD }, n = { server = "" } }, { probation = 10 })
    server:expect_error "boom"
  end)

  local function deploy(source)
    server:reload("m", inline.files { server = source })
    return about(server, "m").hash
  end

  it("rolls back a generation that keeps failing, says why, and keeps players and state", function()
    local first, ada = about(server, "m").hash, server:join "Ada"
    local good = deploy(GOOD .. " ")
    server:advance(11)
    assert.equal(1, inline.count(server.log, "m passed probation"))
    deploy(BAD)
    assert.equal(10, about(server, "m").probation_s)
    server:advance(4)
    local now = about(server, "m")
    assert.same({ good, first, "differs" }, { now.hash, now.previous_hash, now.disk, now.probation_s })
    assert.equal(
      1,
      inline.count(server.log, "m failed probation, and is being rolled back: its callbacks failed 3 times")
    )
    assert.same({ "3" }, { server:ctl "eval m mw.keep('k').n", ada.closed })
  end)

  it("lets a slip pass, and failures that start later", function()
    local hash = deploy("mw.after(1, function() error 'boom' end); mw.after(11, function() " .. BAD .. " end)")
    server:advance(20)
    assert.equal(hash, about(server, "m").hash)
  end)

  it("falls back to the version before, even if that was on probation", function()
    local good = deploy(GOOD .. " ")
    deploy(BAD)
    server:advance(20)
    assert.equal(good, about(server, "m").hash)
  end)

  it("falls back further if that one fails too", function()
    local first = about(server, "m").hash
    deploy(BAD)
    deploy(BAD .. " ")
    server:advance(7)
    assert.equal(first, about(server, "m").hash)
  end)

  it("rolls back together what was reloaded together", function()
    local first = about(server, "n").hash
    edit(server, "m", { server = BAD })
    edit(server, "n", { server = "-- new" })
    server:ctl "reload m n"
    server:advance(4)
    assert.equal(first, about(server, "n").hash)
  end)

  it("unloads a mod that was just added", function()
    edit(server, "o", { server = BAD, ["mod.lua"] = 'return { version = "1.0.0" }' })
    assert(server:ctl "load o")
    server:advance(4)
    assert.is_nil(about(server, "o"))
  end)

  it("says so when a migration bars the way back", function()
    server:reload("m", inline.files { schema = "entity T {}" })
    server:advance(11)
    local migrating = "mw.migrate(mw.entity 'T', 2, function() end); " .. BAD
    server:reload("m", inline.files { schema = "entity T version(2) {}", server = migrating })
    server:advance(4)
    assert.equal(1, inline.count(server.log, "m keeps running, and failing"))
  end)
end)

describe("load and unload", function()
  local SHOP = {
    ["mod.lua"] = 'return { version = "1.0.0" }',
    schema = [[setting price: int = 1
      entity Shelf saved { stock: int, user: player? transient }
      entity Avatar {}
      request buy by anyone {} -> { left: int }
      hold lean by anyone {}]],
    server = [[local Shelf, Avatar = mw.entity "Shelf", mw.entity "Avatar"
      if not Shelf:get "a" then Shelf:spawn({ stock = 9 }, "a") end
      mw.on("join", function(player) Avatar:spawn({}, player.id) end)
      for _, event in ipairs { "join", "ready", "leave", "stop" } do mw.on(event, function() print(">", event) end) end
      mw.handle("lean", function(_, _, down) print(">", "lean", down) end)
      mw.handle("buy", function(player)
        local shelf = Shelf:get "a"
        shelf.stock, shelf.user = shelf.stock - 1, player
        return { left = shelf.stock }
      end)
      mw.export { shelf = function() return Shelf:get "a" end }]],
    client = [[mw.ui.panel("Shop", function() return mw.ui.text "open" end)
      mw.entity("Shelf"):on("despawn", function() error "not while it runs" end)
      mw.on("stop", function() print "> stop" end)]],
  }
  local server, ada

  before_each(function()
    server = inline.serve { schema = "entity Tag saved {}", server = "" }
    ada = server:join "Ada"
    edit(server, "shop", SHOP)
  end)

  it("add a mod for those who are there, and take it away as a restart would", function()
    assert.matches("^would load shop", (server:ctl "load --dry-run shop"))
    assert.is_nil(about(server, "shop"))
    assert(server:ctl "load shop")
    assert.same({ left = 8 }, (ada:ask "buy"))
    local id = ada:entity("Shelf", "a").id
    server:ctl "set shop.price 5"
    ada:hold("lean", {}, true)

    assert(server:ctl "unload shop")
    assert.same({ "join", "ready", "lean true", "lean false", "leave", "stop" }, inline.said(server))
    assert.same({ { "stop" }, {} }, { inline.said(ada), ada.node:call("screen").panels })
    assert.same({ m = "ready" }, select(2, server:ctl "players").players[1].mod_status)
    assert.is_true(server:join("Ben").ready)

    assert(server:ctl "load shop")
    local shelf = ada:entity("Shelf", "a")
    assert.same({ id, 8, 2 }, { shelf.id, shelf.stock, #ada:entities "Avatar", shelf.user })
    assert.equal("5", (server:ctl "eval shop mw.settings.price"))
    assert.same({ left = 7 }, (ada:ask "buy"))
  end)

  it("can follow each other within a tick, and answer a request that is under way", function()
    server:ctl "load shop"
    local place = ada:post "buy"
    assert(server:command "unload shop" and server:command "load shop" and server:command "unload shop")
    server:advance(0.5)
    assert.equal("inactive", ada.answers[place].denial.reason)
    assert(server:command "load shop" and server:command "unload shop" and server:ctl "load shop")
    assert.same({ { left = 8 }, 1 }, { ada:ask "buy", #ada:entities "Avatar" })
  end)

  it("keep a saved child of an entity that goes, and let purge erase what was saved", function()
    server:reload("m", { ["mod.lua"] = 'return { version = "1.0.0", optional = { shop = "*" } }' })
    server:ctl "load shop"
    ada:ask "buy"
    assert(server:ctl "eval m mw.entity('Tag'):spawn({parent=mw.import('shop').shelf()},1)")
    server:ctl "unload shop"
    assert.is_not_nil(ada:entity("Tag", 1))
    assert(server:ctl "purge shop" and server:ctl "load shop")
    assert.equal(9, ada:entity("Shelf", "a").stock)
  end)

  it("restart a mod whose optional dependency comes or goes, on both sides", function()
    local probe = "print('>', mw.side, mw.import 'shop' ~= nil)"
    server:reload(
      "m",
      inline.files {
        ["mod.lua"] = 'return { version = "1.0.0", optional = { shop = "*" } }',
        server = probe,
        client = probe,
      }
    )
    server:ctl "load shop"
    server:ctl "unload shop"
    assert.same({ "client false", "client true", "client false", "stop" }, inline.said(ada))
    assert.equal(2, inline.count(server.log, "server\tfalse"))
  end)

  it("refuse what would break a dependant, or makes no sense", function()
    server:reload("m", inline.files { depends = "shop" })
    assert.equal("m needs shop; unload both, or neither", select(2, server:ctl "unload shop"))
    assert.matches("shop is running already", select(2, server:ctl "load shop"))
    assert.matches('no mod "nope" is running', select(2, server:ctl "unload nope"))
    assert(server:ctl "unload shop m")
    assert.same({ {} }, { select(2, server:ctl "mods").mods, ada.closed })
  end)
end)
