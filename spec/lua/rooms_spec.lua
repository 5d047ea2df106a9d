local inline = require "spec.support.inline"

local GAME = {
  schema = [[entity Hall { name: string(8) }
    entity House saved { name: string(8) }
    entity Thing { at: vec2(-99..99, 0.1) position stream(20), name: string(8) }
    entity Chest saved { name: string(8) }
    request touch by anyone { thing: Thing, other: Thing? } -> { has_other: bool }
    request look by anyone -> { names: string(99) }
    request enter by anyone { room: entity? }]],
  server = [[Hall, House, Thing, Chest = mw.entity "Hall", mw.entity "House", mw.entity "Thing", mw.entity "Chest"
    function names(list)
      local all = {}
      for index, each in ipairs(list) do all[index] = each.name end
      return table.concat(all, " ")
    end
    function put(player, room) mw.place(mw.find_player(player), room) end
    a, b = Hall:get "a" or Hall:spawn({ name = "a" }, "a"), Hall:get "b" or Hall:spawn({ name = "b" }, "b")
    for name, room in pairs { in_a = a, in_b = b, outside = false } do
      if not Thing:get(name) then Thing:spawn({ name = name, room = room or nil }, name) end
    end
    mw.handle("touch", function(_, msg) return { has_other = msg.other ~= nil } end)
    mw.handle("look", function() return { names = names(Thing:near(mw.vec(0, 0), 5)) } end)
    mw.handle("enter", function(player, msg) mw.place(player, msg.room) end)]],
}

local function serve(options)
  local server = inline.serve(GAME, options)
  local function run(code)
    local result = table.pack(server:eval("m", code))
    server:advance(0.2)
    return table.unpack(result, 1, result.n)
  end
  return server, run
end

local function seen(client, type)
  local names = {}
  for index, entity in ipairs(client:entities(type or "Thing")) do
    names[index] = entity.name
  end
  table.sort(names)
  return table.concat(names, " ")
end

local function sorted(words)
  local list = {}
  for word in words:gmatch "%S+" do
    list[#list + 1] = word
  end
  table.sort(list)
  return table.concat(list, " ")
end

describe("a room", function()
  it("shows its contents only to the players in it, who see what is in none too", function()
    local server, run = serve()
    local ada, bob, cy = server:join "Ada", server:join "Bob", server:join "Cy"
    run 'put("Ada", a); put("Bob", b)'
    assert.same({ "in_a outside", "in_b outside", "outside" }, { seen(ada), seen(bob), seen(cy) })
    run 'mw.place(Thing:get "in_a", b); mw.place(Thing:get "in_b", nil); mw.place(Thing:get "outside", a)'
    assert.same({ "in_b outside", "in_a in_b", "in_b" }, { seen(ada), seen(bob), seen(cy) })
  end)

  it("lists its players and its contents", function()
    local server, run = serve()
    local _, bob = server:join "Ada", server:join "Bob"
    server:join "Cy"
    run 'put("Bob", a); put("Ada", a)'
    assert.same({ "Bob Ada", "Cy", "Ada Bob Cy", "in_a", "a", 1, 1 }, {
      run [[names(mw.players(a)), names(mw.players(nil)), names(mw.players()), names(mw.contents(a)),
        mw.room(mw.find_player "Ada").name, Thing:count { room = b }, Thing:count { room = mw.none }]],
    })
    bob:leave()
    assert.equal("Ada", run "names(mw.players(a))")
  end)

  it("is known to a client, for itself and those with it", function()
    local server = inline.serve {
      schema = GAME.schema,
      server = GAME.server,
      client = [[mw.command("/where <who:player>", {}, function(_, args)
        local room = mw.room(args.who)
        return room and ("%s %d %d"):format(room.name, #mw.players(room), #mw.contents(room)) or "unknown"
      end)]],
    }
    local ada = server:join "Ada"
    server:join "Bob"
    server:join "Cy"
    server:eval("m", 'put("Ada", a); put("Bob", a); put("Cy", b)')
    server:advance(0.2)
    assert.same({ "a 2 1", "a 2 1", "unknown" }, { ada:say "/where Ada", ada:say "/where Bob", ada:say "/where Cy" })
  end)

  it("holds a family as one", function()
    local server, run = serve()
    local ada = server:join "Ada"
    run [[child = Thing:spawn { name = "child", parent = Thing:get "in_a" }
      Thing:spawn { name = "leaf", parent = child }]]
    assert.equal("outside", seen(ada))
    assert.matches("has a parent, and is in that one's room", inline.error_of(run, "mw.place(child, b)"))
    assert.matches("has a parent", inline.error_of(run, "Thing:spawn { parent = child, room = b }"))
    run "child.parent = nil"
    assert.same({ "outside", 3 }, { seen(ada), run "#mw.contents(a)" })
    run 'child.parent = Thing:get "outside"'
    assert.same({ "child leaf outside", 1 }, { seen(ada), run "#mw.contents(a)" })
  end)

  it("follows transactions", function()
    local server, run = serve()
    local ada = server:join "Ada"
    run 'put("Ada", a)'
    inline.error_of(run, 'put("Ada", b); mw.place(Thing:get "outside", b); a:despawn(); error "no"')
    server:advance(0.2)
    assert.same({ "in_a outside", "Ada", "in_a" }, { seen(ada), run "names(mw.players(a)), names(mw.contents(a))" })
  end)

  it("takes its contents with it when it despawns, rooms too, and its players come out", function()
    local server, run = serve()
    local ada, bob = server:join "Ada", server:join "Bob"
    run [[put("Ada", a); put("Bob", b); mw.place(b, a); mw.place(a, a)
      local last = b
      for _ = 1, 20000 do last = Hall:spawn { room = last } end]]
    run "a:despawn()"
    assert.same({ "outside", "outside", "outside" }, { seen(ada), seen(bob), seen(server) })
    assert.same({ 0, 2 }, { run "Hall:count(), #mw.players(nil)" })
    assert.matches("that room no longer exists", inline.error_of(run, 'put("Ada", a)'))
  end)

  for _, focus in ipairs { "", 'mw.focus(mw.find_player "Ada", Thing:get "outside", 50)' } do
    it("is changed for another in one step, however large both are " .. focus, function()
      local server, run = serve { latency = 0.05, jitter = 0.02 }
      local ada = server:join "Ada"
      run(focus .. [[ for _, room in ipairs { a, b } do
        for _ = 1, 9999 do Thing:spawn { name = room.name, room = room } end
      end
      put("Ada", a)]])
      server:advance(8)
      local is_in_a = true
      server:each_step(function()
        assert.equal(10001, ada:count "Thing")
        is_in_a = ada:entity("Thing", "in_a") ~= nil
        assert.equal(is_in_a, ada:entity("Thing", "in_b") == nil)
      end)
      assert.is_true(is_in_a)
      run 'put("Ada", b)'
      server:advance(8)
      assert.is_false(is_in_a)
    end)
  end

  it("keeps an entity that moves with its player on their client, and does not smooth it there", function()
    local server = inline.serve {
      schema = GAME.schema,
      server = GAME.server,
      client = 'mw.entity("Thing"):on("despawn", function(thing) print(">", thing.name) end)',
    }
    local ada = server:join "Ada"
    server:eval("m", 'put("Ada", a)')
    server:advance(0.2)
    local thing = ada:entity("Thing", "in_a")
    server:each_step(function() assert.equal(0, ada:smooth(thing, "at").x % 50) end)
    server:advance(0.2)
    server:eval("m", 'put("Ada", b); local thing = Thing:get "in_a"; mw.place(thing, b); thing.at = mw.vec(50, 0)')
    server:advance(1)
    assert.same({ 50, {} }, { thing.at.x, inline.said(ada) })
  end)

  it("can be left by a player with a focus in the tick in which something in it moves", function()
    local server, run = serve()
    local ada = server:join "Ada"
    run [[mw.focus(mw.find_player "Ada", Thing:get "outside", 50)
      mw.on("tick", function() Thing:get("in_a").at = mw.vec(math.random(20), 0) end)]]
    for _ = 1, 4 do
      run 'put("Ada", a)'
      server:advance(0.03)
      run 'put("Ada", b)'
    end
    assert.same({ "in_b outside" }, { seen(ada), ada.closed })
  end)

  it("is respected by a focus, as things move in and out of it", function()
    local server, run = serve()
    local ada = server:join "Ada"
    run 'put("Ada", a); mw.focus(mw.find_player "Ada", Thing:get "outside", 10); Hall:spawn { name = "note", room = a }'
    for _, step in ipairs { { 40, "outside" }, { 3, "in_a outside" } } do
      run(('for _, key in ipairs { "in_a", "in_b" } do Thing:get(key).at = mw.vec(%d, 0) end'):format(step[1]))
      assert.equal(step[2], seen(ada))
    end
    ada:leave()
    ada = server:join "Ada"
    assert.same({ "in_a outside", "a b note" }, { seen(ada), seen(ada, "Hall") })
  end)

  it("refuses a reference from another room, even in the tick in which the player left", function()
    local server, run = serve()
    local ada = server:join "Ada"
    run 'put("Ada", a)'
    local thing, outside = ada:entity("Thing", "in_a"), ada:entity("Thing", "outside")
    ada:post("touch", { thing = thing, other = thing })
    ada:post("enter", { room = ada:entity("Hall", "b") })
    ada:post("touch", { thing = thing })
    ada:post("touch", { thing = outside, other = thing })
    server:advance(0.2)
    assert.is_true(ada.answers[1].reply.has_other)
    assert.equal("invalid", ada.answers[3].denial.reason)
    assert.is_false(ada.answers[4].reply.has_other)
  end)

  for _, crowd in ipairs { 0, 200 } do
    it(("limits near to what the acting player could see, among %d more"):format(crowd), function()
      local server, run = serve()
      local ada = server:join "Ada"
      run(("for _ = 1, %d do Thing:spawn { at = mw.vec(90, 90), room = a } end"):format(crowd))
      assert.equal("outside", ada:ask("look").names)
      run 'put("Ada", a)'
      assert.equal("in_a outside", sorted(ada:ask("look").names))
      assert.equal(2, #ada:near("Thing", { x = 0, y = 0 }, 5))
      assert.equal("outside", run "names(Thing:near(mw.vec(0, 0), 5))")
      assert.equal("in_b outside", sorted(run "names(Thing:near(mw.vec(0, 0), 5, b))"))
      assert.equal("outside", run "names(Thing:near(mw.vec(0, 0), 5, mw.none))")
      assert.equal(
        "outside",
        run 'mw.rewind(mw.find_player "Ada", function() return names(Thing:near(mw.vec(0, 0), 5, nil)) end)'
      )
      local rewound = 'mw.rewind(mw.find_player "Ada", function() return names(Thing:near(mw.vec(0, 0), 5)) end)'
      assert.equal("in_a outside", sorted(run(rewound)))
    end)
  end

  it("outlasts a reload that reshapes and migrates its contents", function()
    local server, run = serve()
    local ada, bob = server:join "Ada", server:join "Bob"
    run 'put("Ada", a)'
    server:each_step(function() assert.is_nil(bob:entity("Thing", "in_a")) end)
    server:reload(
      "m",
      inline.files {
        schema = GAME.schema:gsub("Thing {", "Thing version(2) { room: int,"),
        server = GAME.server .. " mw.migrate(Thing, 2, function(_, new) new.room = 7 end)",
      }
    )
    server:advance(1)
    assert.same({ "in_a outside", "outside", 7 }, { seen(ada), seen(bob), ada:entity("Thing", "in_a").room })
    assert.equal("a", run 'mw.room(Thing:get "in_a").name')
  end)

  it("is never shown with another, when a player is moved by a reload that reshapes its contents", function()
    local server, run = serve { latency = 0.05 }
    local ada = server:join "Ada"
    run 'put("Ada", a); for _ = 1, 3000 do Thing:spawn { room = b } end'
    server:each_step(
      function() assert.is_false(ada:entity("Thing", "in_a") and ada:entity("Thing", "in_b") and true or false) end
    )
    server:reload(
      "m",
      inline.files {
        schema = GAME.schema:gsub("Thing {", "Thing { new: int,"),
        server = GAME.server .. ' mw.on("load", function() put("Ada", b) end)',
      }
    )
    server:advance(4)
    assert.equal(3002, ada:count "Thing")
  end)

  it("releases a hold on what is in it, when the holder leaves", function()
    local server = inline.serve {
      schema = GAME.schema .. "\nhold grip by anyone { thing: Thing }",
      server = GAME.server .. ' mw.handle("grip", function(_, _, down) print(">", down) end)',
    }
    local ada = server:join "Ada"
    ada:ask("enter", { room = ada:entity("Hall", "a") })
    ada:hold("grip", { thing = ada:entity("Thing", "in_a") }, true)
    ada:ask "enter"
    assert.same({ "true", "false" }, inline.said(server))
  end)

  it("does not make a mod look like another that saves the same things", function()
    local server = inline.serve_all({
      old = { schema = "entity Ball {}", server = 'mw.store.set("k", 1)' },
      cards = { schema = "entity Card {}" },
    }, { mods = { "old" } })
    assert(server:ctl "unload old")
    assert(server:ctl "load cards")
  end)

  it("outlasts a handover", function()
    local server, run = serve { latency = 0.02, loss = 0 }
    local ada, bob = server:join "Ada", server:join "Bob"
    run 'put("Ada", a)'
    server:standby()
    run 'put("Bob", b)'
    server:each_step(function() assert.same({ "in_a outside", "in_b outside" }, { seen(ada), seen(bob) }) end)
    server:handover()
    server:advance(2)
    assert.equal("Bob", run "names(mw.players(b))")
  end)

  describe("that is saved", function()
    local FURNISH = [[local home = House:spawn({}, 1); put("Ada", home); put("Bob", a)
      Chest:spawn({ name = "home", room = home }, 1); Chest:spawn({ name = "stray", room = a }, 2)]]

    it("has its saved contents and its players after a restart, and what was in another stays hidden", function()
      local server, run = serve()
      server:join "Ada"
      server:join "Bob"
      run(FURNISH)
      server:restart()
      local ada, bob = server:join "Ada", server:join "Bob"
      assert.same({ "home", "", "outside" }, { seen(ada, "Chest"), seen(bob, "Chest"), seen(bob) })
      assert.is_false(run "mw.room(Chest:get(2)).exists")
      assert.same({ true, 0 }, { run "Chest:get(2).room == mw.room(Chest:get(2)), Chest:count { room = mw.none }" })
      run "mw.place(Chest:get(2), nil)"
      assert.equal("stray", seen(bob, "Chest"))
    end)

    it("comes back with a restore, and one that the save lacks goes with its unsaved contents", function()
      local server, run = serve()
      local ada, bob = server:join "Ada", server:join "Bob"
      run(FURNISH)
      server:ctl "save one"
      run [[local shed = House:spawn({}, 2); put("Ada", shed)
        mw.place(Chest:get(1), shed); mw.place(Thing:get "outside", shed)]]
      server:ctl "restore one"
      server:advance(0.2)
      assert.same({ "home", "stray", "in_a in_b" }, { seen(ada, "Chest"), seen(bob, "Chest"), seen(server) })
    end)

    it("does not take a restored child with it, whose parent has left since the save", function()
      local server, run = serve()
      run 'Chest:spawn({ parent = Thing:get "in_a" }, 1)'
      server:ctl "save one"
      run 'mw.place(Thing:get "in_a", b)'
      server:ctl "restore one"
      run "a:despawn()"
      assert.equal("b", run "mw.room(Chest:get(1)).name")
    end)

    it("does not get a player back from a restore, who is in another room by then", function()
      local server, run = serve()
      server:join "Ada"
      server:join "Bob"
      run(FURNISH)
      server:ctl "save one"
      run 'put("Ada", b)'
      server:ctl "restore one"
      assert.equal("Ada", run "names(mw.players(b))")
      run "b:despawn()"
      assert.equal("Ada", run "names(mw.players(nil))")
    end)

    it("follows a parent that a migration gives", function()
      local server, run = serve()
      run "Chest:spawn({ room = a }, 1)"
      local migration = ' mw.migrate(Chest, 2, function(_, new) new.parent = Thing:get "in_b" end)'
      server:reload(
        "m",
        inline.files { schema = GAME.schema:gsub("Chest saved", "%0 version(2)"), server = GAME.server .. migration }
      )
      assert.equal("b", run "mw.room(Chest:get(1)).name")
    end)

    it("loses nothing of another mod when its own is unloaded and loaded again", function()
      local server = inline.serve_all {
        m = {
          schema = "entity House saved {}",
          server = 'local House = mw.entity "House"; house = House:get(1) or House:spawn({}, 1)',
        },
        other = {
          schema = "entity Chest saved { name: string(8) }",
          server = [[function furnish(player) mw.entity("Chest"):spawn { name = "kept", room = mw.room(player) } end]],
        },
      }
      local ada = server:join "Ada"
      server:eval("m", "mw.place(mw.players()[1], house)")
      server:eval("other", "furnish(mw.players()[1])")
      server:ctl "unload m"
      server:advance(0.5)
      assert.same({ "", "kept" }, { seen(ada, "Chest"), seen(server, "Chest") })
      server:ctl "load m"
      server:advance(1)
      assert.equal("kept", seen(ada, "Chest"))
    end)
  end)
end)
