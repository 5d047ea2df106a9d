local inline = require "spec.support.inline"

local SCHEMA = [[
  entity Box { n: int(0..100), note: string(8) }
  setting step: int = 1
  request add by anyone { by: int } -> { n: int }
  event said { text: string(20) }
]]

local function server_script(version)
  return ([[local Box, kept = mw.entity "Box", mw.keep("state", { loads = 0 })
    mw.on("load", function()
      kept.loads = kept.loads + 1
      if not Box:get "a" then Box:spawn({}, "a") end
    end)
    mw.handle("add", function(_, msg)
      local box = Box:get "a"
      box.n = box.n + msg.by
      return { n = @ * 1000 + box.n }
    end)
    mw.on("join", function() print "> join" end)
    mw.on("ready", function() print "> ready" end)
    mw.command("/state", {}, function(player) return kept.loads .. " " .. #player.hello.build end)
  ]]):gsub("@", version)
end

local function client_script(version)
  return ([[local kept = mw.keep("state", { generations = 0 })
    kept.generations = kept.generations + 1
    mw.on("load", function() print(">", "load @", kept.generations) end)
    mw.on("ready", function() print "> ready" end)
    mw.entity("Box"):on("spawn", function(box) print(">", "spawn @", box.n) end)
    mw.handle("said", function(msg) print(">", "said @", msg.text) end)
    mw.ui.panel("P", function() return mw.ui.text "version @" end)
  ]]):gsub("@", version)
end

describe("a reload", function()
  local server, ada

  local function reload(parts) return server:reload("m", inline.files(parts)) end
  local function added(by) return ada:ask("add", { by = by }).n end

  --- Reloads without letting time pass.
  local function swap(parts)
    server:edit("m", inline.files(parts))
    assert(server:command "reload m")
  end

  before_each(function()
    server = inline.serve({ schema = SCHEMA, server = server_script(1), client = client_script(1) }, { latency = 0.05 })
    ada = server:join "Ada"
    assert.equal(1005, added(5))
  end)

  it("keeps the connection, the hello, entities, settings and kept tables, and fires no join or ready", function()
    server:ctl "set m.step 3"
    reload { server = server_script(2) }
    assert.same({ 2006, "2 64" }, { added(1), ada:say "/state" })
    assert.same({ ["m.step"] = 3 }, select(2, server:ctl "settings").settings)
    assert.same({ "join", "ready" }, inline.said(server))
    assert.equal(1, select(2, server:ctl "status").handshakes)
  end)

  it("leaves a client's VM alone when its half is unchanged", function()
    reload { server = server_script(2) }
    assert.same({ "load 1 1", "spawn 1 0", "ready" }, inline.said(ada))
  end)

  it("swaps a changed client half, which stays ready, keeps its tables and hears of what exists", function()
    swap { client = client_script(2) }
    assert.equal("ready", server:player("Ada"):status "m")
    assert.equal(1006, added(1))
    server:advance(1)
    assert.equal("version 2", ada:panel("P")[1].text)
    assert.same({ "load 2 2", "spawn 2 6" }, { table.unpack(inline.said(ada), 4) })
  end)

  it("holds the new generation's events for the new client half", function()
    reload { server = server_script(2) .. 'mw.broadcast("said", { text = "new" })', client = client_script(2) }
    assert.equal("said 2 new", inline.said(ada)[6])
  end)

  it("answers a request in flight from the new code, or stale if its layout changed", function()
    local same = ada:post("add", { by = 1 })
    swap { server = server_script(2), schema = SCHEMA .. "event other {}" }
    server:advance(1)
    local changed = ada:post("add", { by = 1 })
    swap { schema = SCHEMA:gsub("by: int", "by: int(0..9)") }
    server:advance(1)
    assert.same({ 2006, "stale", 2007 }, { ada.answers[same].reply.n, ada.answers[changed].denial.reason, added(1) })
  end)

  it("never shows a client's script another generation's layout, however fast they come", function()
    for generation = 1, 40 do
      local field = "f" .. generation % 3
      swap {
        schema = SCHEMA
          .. ("entity Mark { %s: int, pad: %s }"):format(field, generation % 2 == 0 and "bool?" or "string(4)?"),
        server = server_script(1) .. ([[local Mark = mw.entity "Mark"
          local mark = Mark:get(1) or Mark:spawn({}, 1)
          mark.@ = 1
          mw.on("tick", function() mark.@ = mark.@ + 1 end)]]):gsub("@", field),
        client = ([[mw.on("tick", function() assert(mw.entity("Mark"):get(1).@ > 0) end)]]):gsub("@", field),
      }
      server:advance(generation % 7 * 0.07)
    end
    server:advance(1)
    assert.is_nil(ada.closed)
    assert.near(server:entity("Mark", 1).f1, ada:entity("Mark", 1).f1, 3)
  end)

  it("ends timers and tasks, and keeps schedules", function()
    local timers = [[
      mw.every(1, function() print "> every" end)
      mw.task(function() mw.sleep(2.5); print "> slept" end)
      mw.on("ring", function(key, value) print(">", "ring", key, value.x) end)]]
    swap { server = timers .. ' mw.schedule("ring", "k", 1.7, { x = 1 })' }
    server:advance(1.2)
    swap { server = timers }
    server:advance(1.6)
    assert.same({ "every", "ring k 1", "every" }, { table.unpack(inline.said(server), 3) })
  end)

  for what, case in pairs {
    ["a syntax error"] = { { server = "\nlocal x = = 1" }, "^m/server.lua:2: unexpected symbol" },
    ["a syntax error in the client half"] = { { client = "\n\nend" }, "^m/client.lua:3: " },
    ["an error at the top of the client half"] = {
      { client = '\nmw.entity "Bxo"' },
      "^m/client.lua:2: the schema of m has no",
    },
    ["a syntax error in a module"] = { { ["shared/x.lua"] = "x(" }, "^m/shared/x.lua:1: " },
    ["an error at the top level"] = {
      { server = 'mw.entity("Box"):get("a").n = 77\nmw.entity "Nope"' },
      "^m/server.lua:2: the schema of m has no entity",
    },
    ["an error in load"] = {
      {
        schema = SCHEMA:gsub("note", "other"),
        server = 'mw.keep("state").loads = 50; mw.broadcast("said", {})\nmw.on("load", function()\nerror "no" end)',
      },
      "^m/server.lua:3: no",
    },
    ["a bad schema"] = { { schema = "\nentity Box { n: nope }" }, "^m/schema.mw:2:17: " },
    ["a row that no longer fits"] = {
      { schema = SCHEMA:gsub("0..100", "0..4") },
      '^m/schema.mw: Box #2 %(key "a"%) no longer fits: m.Box.n: 5 is outside 0..4',
    },
  } do
    it("names the place of " .. what .. ", keeps the old version serving, and can be tried again", function()
      assert.matches(case[2], inline.error_of(reload, case[1]))
      assert.same({ 1006, "1 64", 3 }, { added(1), ada:say "/state", #inline.said(ada) })
      assert.equal("", server:entity("Box", "a").note)
      reload { schema = SCHEMA, server = server_script(2), client = client_script(1), ["shared/x.lua"] = false }
      assert.equal(2007, added(1))
    end)
  end

  it("tries the client half as a joiner would, without a trace", function()
    reload {
      client = [[if mw.entity("Box"):count() == 0 then print("> joining", mw.me.name) end mw.post("add", { by = 1 })]],
    }
    assert.same({ 6, { "join", "ready" } }, { server:entity("Box", "a").n, inline.said(server) })
  end)

  it("warns of what would otherwise fail only in play", function()
    local report = reload {
      schema = SCHEMA .. "entity E { v: bool viewer }\nrequest r by admin",
      server = 'mw.handle("add", print); mw.command("/c", { by = "boss" }, function() end)',
    }
    assert.same({
      "m/schema.mw:5:12: the viewer field E.v has no mw.view",
      'm/schema.mw:6:1: request "r" has no mw.handle',
      'm/schema.mw:6:1: request "r" is by "admin", but there is no such mw.guard; a role is written role(admin)',
      'm/server.lua:1: /c is by "boss", but there is no such mw.guard; a role is written role(boss)',
    }, { report:match(("\n  warning: ([^\n]*)"):rep(4)) })
  end)

  it("forgets a global that ctl eval assigned, which lasts until then", function()
    server:ctl "eval m debugging = 7"
    assert.equal("7", (server:ctl "eval m debugging"))
    reload {}
    assert.equal("nil", (server:ctl "eval m debugging"))
  end)

  it("warns once of a function in a kept table, if no script asks for it while loading", function()
    server:ctl "eval m mw.keep('lazy').fn = print"
    local warning = "warning: the kept table lazy was carried over without its functions, such as lazy.fn"
    assert.matches(warning, (server:ctl "reload --dry-run m"))
    assert.matches(warning, (reload {}))
    assert.not_matches(warning, (reload {}))
  end)

  it("leaves a client on its old half, broken, when the new one raises there", function()
    server:expect_error "m/client.lua:1: no"
    reload { client = 'mw.on("load", function() error "no" end)' }
    assert.same({ "broken", "version 1" }, { server:player("Ada"):status "m", ada:panel("P")[1].text })
    reload { client = client_script(3) }
    assert.same({ "ready", "version 3", 1006 }, { server:player("Ada"):status "m", ada:panel("P")[1].text, added(1) })
  end)

  it(
    "gives a new field its default, converts a changed one, and hides a dropped field or type without erasing it",
    function()
      local held = ada:entity("Box", "a")
      server:entity("Box", "a").note = "kept"
      reload { schema = SCHEMA:gsub("note: string%(8%)", "extra: int = 9"):gsub("int%(0..100%)", "float") }
      assert.same({ 9, "float", 5 }, { held.extra, math.type(held.n), held.n })
      assert.matches('no field named "note"', inline.error_of(function() return held.note end))
      reload { schema = "", server = "", client = "" }
      assert.is_false(held.exists)
      reload { schema = SCHEMA }
      assert.same({ true, 5, "kept" }, { held.exists, held.n, held.note })
    end
  )

  it("removes from a swapping client what was despawned meanwhile", function()
    swap { schema = SCHEMA:gsub("note", "other") }
    server:entity("Box", "a"):despawn()
    server:advance(1)
    assert.same({}, ada:entities "Box")
  end)

  it("lets a setting that nobody set follow its new default", function()
    reload { schema = SCHEMA:gsub("= 1", "= 2") }
    assert.equal("m.step  2", (server:ctl "settings"))
    server:ctl "set m.step 2"
    reload { schema = SCHEMA:gsub("= 1", "= 3") }
    assert.equal("m.step  2", (server:ctl "settings"))
  end)

  it("names what a kept table cannot carry, and works under a new name", function()
    reload { server = server_script(2) .. "kept.callbacks = { print }" }
    assert.matches(
      "state.callbacks[1] is a function, and not plain data",
      inline.error_of(reload, { server = server_script(3) }),
      1,
      true
    )
    reload { server = server_script(3):gsub('"state"', '"fresh"') }
    assert.equal(3006, added(1))
  end)

  it("can be rolled back: the code, and not the play since", function()
    assert.equal("m has no earlier version to go back to", inline.error_of(server.rollback, server, "m"))
    reload { server = server_script(2), client = client_script(2) }
    reload {}
    added(1)
    server:rollback "m"
    assert.same({ 1007, "version 1" }, { added(1), ada:panel("P")[1].text })
  end)

  it("reaches a player who is in the middle of joining", function()
    for delay = 0, 12 do
      local ben = server:join("Ben", { wait = false })
      server:advance(delay * 0.05)
      swap { schema = SCHEMA:gsub("note", "note" .. delay), client = client_script(delay + 2) }
      server:advance(1.5)
      assert.same({ "version " .. delay + 2, 5 }, { ben:panel("P")[1].text, ben:entity("Box", "a").n })
      ben:leave()
    end
  end)
end)
