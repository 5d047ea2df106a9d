local inline = require "spec.support.inline"

local MOD = {
  schema = [[
    entity Ship { at: vec2(-1000..1000) position, target: Ship?, fleet: list(Ship, 4) }
    entity Gun {}
    request fire by anyone { at: Ship }
    request look by anyone { at: Ship? } -> { seen: bool }]],
  server = [[local Ship, Gun = mw.entity "Ship", mw.entity "Gun"
    for key, x in pairs { home = 0, near = 10, far = 500 } do
      if not Ship:get(key) then Gun:spawn({ parent = Ship:spawn({ at = { x = x, y = 0 } }, key) }, key) end
    end
    mw.handle("fire", function() end)
    mw.handle("look", function(_, msg) return { seen = msg.at ~= nil } end)
    mw.command("/show <key> [who:player]", {}, function(_, args) mw.show(Ship:get(args.key), { args.who }) end)
    mw.command("/open <key>", {}, function(_, args) mw.show(Ship:get(args.key), nil) end)
    mw.command("/undone", {}, function() mw.show(Ship:get "home", {}); return mw.deny "no" end)
    mw.command("/focus <who:player> [radius:float]", {}, function(_, args)
      mw.focus(args.who, args.radius and Gun:get "home", args.radius)
    end)]],
  client = [[mw.entity("Ship"):on("change", function(ship, field, old)
    if field ~= "at" then print(">", field, old == nil, field == "target" and ship.target and ship.target.key) end
  end)]],
}

describe("interest", function()
  local server, ada, ben

  local function seen(client)
    server:advance(0.1)
    local keys = {}
    for index, ship in ipairs(client:entities "Ship") do
      keys[index] = ship.key
      assert.is_not_nil(client:entity("Gun", ship.key))
    end
    assert.equal(#keys, #client:entities "Gun")
    table.sort(keys)
    return table.concat(keys, " ")
  end

  local function move(key, x) server:entity("Ship", key).at = { x = x, y = 0 } end

  before_each(function()
    server = inline.serve(MOD)
    ada, ben = server:join "Ada", server:join "Ben"
  end)

  it("by list covers a root's descendants, survives a reload and a rejoin, and can be lifted", function()
    server:ctl "show near Ben"
    server:reload "m"
    assert.same({ "far home", "far home near" }, { seen(ada), seen(ben) })
    assert.same({ "far home", "far home near" }, { seen(server:join "Cleo"), seen(server:join "Ben") })
    server:ctl "open near"
    assert.equal("far home near", seen(ada))
  end)

  it("by list is undone with its transaction", function()
    server:ctl "undone"
    assert.equal("far home near", seen(ada))
  end)

  it("by distance starts exactly at the radius and ends exactly at the margin, whichever of the two moves", function()
    server:ctl "focus Ada 10"
    assert.same({ "home near", "far home near" }, { seen(ada), seen(ben) })
    move("near", 10.5)
    assert.equal("home near", seen(ada))
    move("near", 10.501)
    assert.equal("home", seen(ada))
    move("far", -10)
    assert.equal("far home", seen(ada))
    move("home", 5)
    assert.equal("home near", seen(ada))
    server:ctl "focus Ada"
    assert.equal("far home near", seen(ada))
  end)

  it("by distance is lifted by a nil entity, even if a radius follows", function()
    server:ctl "focus Ada 10"
    assert.equal("home near", seen(ada))
    assert(server:ctl "eval m mw.focus(mw.player(1), nil, 0)")
    assert.equal("far home near", seen(ada))
  end)

  it("by distance is right after any steps, jumps and changes of radius", function()
    math.randomseed(1)
    local at, radius, in_view = { home = 0, near = 10, far = 500 }, 10, { near = true }
    server:ctl "focus Ada 10"
    for _ = 1, 300 do
      for key, x in pairs(at) do
        local choice = math.random(4)
        at[key] = choice == 1 and math.random(-60, 60) or choice == 2 and x + math.random(-2, 2) or x
        move(key, at[key])
      end
      radius = math.random(5) == 1 and math.random(1, 80) or radius
      server:ctl("focus Ada " .. radius)
      local expected = {}
      for _, key in ipairs { "far", "home", "near" } do
        in_view[key] = math.abs(at[key] - at.home) <= radius * (in_view[key] and 1.05 or 1)
        expected[#expected + 1] = in_view[key] and key or nil
      end
      assert.equal(table.concat(expected, " "), seen(ada))
    end
  end)

  it("by distance takes an infinite radius", function()
    server:ctl "eval m mw.focus(mw.players()[1], mw.entity('Gun'):get('home'), math.huge)"
    move("far", 1000)
    assert.equal("far home near", seen(ada))
  end)

  it("by list overrides distance", function()
    server:ctl "focus Ada 20"
    server:ctl "show far Ada"
    server:ctl "show near"
    assert.equal("far home", seen(ada))
    server:ctl "open far"
    assert.equal("home", seen(ada))
  end)

  it("stays where a focus was when its entity goes", function()
    server:ctl "focus Ada 20"
    server:entity("Ship", "home"):despawn()
    assert.equal("near", seen(ada))
  end)

  it("follows an entity to its new parent", function()
    server:ctl "show far Ben"
    server:entity("Ship", "near").parent = server:entity("Ship", "far")
    assert.equal("home", seen(ada))
    server:entity("Ship", "near").parent = nil
    assert.equal("home near", seen(ada))
  end)

  it("follows a reload that takes the position away", function()
    server:ctl "focus Ada 20"
    server:reload("m", inline.files { schema = MOD.schema:gsub(" position", "") })
    assert.equal("far home near", seen(ada))
    server:rollback "m"
    assert.equal("home near", seen(ada))
  end)

  it("makes a reference to what is unseen read nil, and fires change when it comes into view", function()
    local home, far = server:entity("Ship", "home"), server:entity("Ship", "far")
    home.target, home.fleet = far, { far }
    server:ctl "show far"
    local cleo = server:join "Cleo"
    local mine = cleo:entity("Ship", "home")
    assert.same({ nil, false }, { mine.target, mine.fleet[1].exists })
    server:ctl "open far"
    assert.same({ "target true far", "fleet true false" }, inline.said(cleo))
  end)

  it("refuses a message about what the sender cannot see", function()
    local far = ada:entity("Ship", "far")
    server:ctl "show far Ben"
    assert.same(
      { "invalid", { seen = false } },
      { select(2, ada:ask("fire", { at = far })).reason, (ada:ask("look", { at = far })) }
    )
    assert.same({ true, { seen = true } }, { ben:ask("fire", { at = far }), (ben:ask("look", { at = far })) })
  end)
end)

describe("local ids", function()
  local BIND = [[local Box = mw.entity "Box"
    mw.command("/bind@ <key> [n:int]", {}, function(_, args) mw.bind(Box:get(args.key), args.n) end)
    mw.command("/which@ <n:int>", {}, function(_, args) return (mw.bound(Box, args.n) or { key = "none" }).key end)
    Box:on("despawn", function(box) print(">", mw.local_id(box)) end)]]

  it("are each machine's own, survive reloads, and end with their entity", function()
    local server = inline.serve {
      schema = "entity Box {}",
      server = BIND:gsub("@", "")
        .. ' for _, key in ipairs { "a", "b" } do if not Box:get(key) then Box:spawn({}, key) end end',
      client = BIND:gsub("@", "_here"),
    }
    local ada = server:join "Ada"
    server:ctl "bind a 0"
    ada:say "/bind_here b 0"
    server:reload("m", { ["shared/new.lua"] = "", ["schema.mw"] = "entity Box { n: int }" })
    assert.same({ "a", "b" }, { server:ctl "which 0", (ada:say "/which_here 0") })

    server:expect_error "0 already stands for m.Box#"
    assert.is_nil((server:ctl "bind b 0"))
    server:entity("Box", "b"):despawn()
    server:advance(0.1)
    assert.same({ "none", { "0" } }, { ada:say "/which_here 0", inline.said(ada) })
    server:ctl "bind a"
    assert.equal("none", (server:ctl "which 0"))
  end)
end)

describe("a resync", function()
  it("sends the whole state again, keeps handles, fires no false change, and is paced", function()
    local server = inline.serve {
      schema = "entity Box { data: bytes(5000) }",
      server = 'mw.entity("Box"):spawn({ data = ("x"):rep(5000) }, 1)',
      client = [[for _, event in ipairs { "spawn", "change", "despawn" } do
          mw.entity("Box"):on(event, function() print(">", event) end)
        end
        mw.on("resync", function() print "> resync" end)
        mw.command("/again", {}, function() for _ = 1, 100 do mw.resync(); mw.sleep(0) end end)]],
    }
    local ada = server:join "Ada"
    local box, before = ada:entity("Box", 1), ada.node:call("traffic").bytes_in
    ada:say "/again"
    server:advance(10)
    assert.same({ "spawn", "resync", "resync", "resync", "resync", "resync" }, inline.said(ada))
    assert.equal(5, (ada.node:call("traffic").bytes_in - before) // 5000)
    assert.is_true(box.exists)
  end)
end)
