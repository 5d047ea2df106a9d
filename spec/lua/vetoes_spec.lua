local inline = require "spec.support.inline"
local lint = require "moonwire.shared.mod.lint"

local CITY = {
  schema = "entity House { n: int }\nrequest build by anyone { n: int }",
  server = [[local House = mw.entity "House"
    mw.handle("build", function(player, msg)
      return mw.propose("build", player, House:spawn { n = msg.n }, { n = msg.n })
    end)
    mw.command("/try", function()
      House:spawn {}
      local denial = mw.propose "build"
      return denial and denial.reason or "allowed"
    end)]],
}

--- A mod with one veto of "city.build", which has this body.
local function vetoing(body, schema)
  return { schema = schema, server = ('mw.veto("city.build", function(player, house, plan) %s end)'):format(body) }
end

local function reason_of(player, n) return (select(2, player:ask("build", { n = n or 1 })) or {}).reason end

it("a denial from an export or a guard has the wording of the mod that made it", function()
  local server = inline.serve_all {
    crew = {
      server = [[mw.wording { full = "That crew is full." }
        mw.export { claim = function() return mw.deny "full" end }
        mw.guard("has_room", function() return mw.deny "full" end)]],
    },
    ship = {
      ["mod.lua"] = 'return { version = "1.0.0", depends = { crew = "*" } }',
      server = [[mw.command("/claim", function() return mw.import("crew").claim() end)
        mw.command("/board", { by = "has_room" }, function() end)]],
    },
  }
  local ada = server:join "Ada"
  assert.same({ "That crew is full.", "That crew is full." }, { ada:say "/claim", (ada:say "/board") })
end)

describe("a veto", function()
  it("stops a mod that has never heard of it, and sees what that has written", function()
    local server = inline.serve_all {
      city = CITY,
      plots = vetoing 'if house.n == 13 then return mw.deny("unlucky", "Not there, " .. player.name) end',
    }
    local ada = server:join "Ada"
    assert.is_true(ada:ask("build", { n = 1 }))
    assert.same({ reason = "unlucky", text = "Not there, Ada" }, select(2, ada:ask("build", { n = 13 })))
    assert.equal(1, server:count "House")
  end)

  it("may deny with a phrase, given or from its wording, which each player reads in their language", function()
    local plots = vetoing 'return mw.deny("mine", house.n == 1 and mw.t("no", { who = player }) or nil)'
    plots.server = plots.server .. 'mw.wording { mine = mw.t "mine" }'
    plots["locale/en.lua"] = 'return { no = "No, {who}.", mine = "Mine." }'
    plots["locale/de.lua"] = 'return { no = "Nein, {who}.", mine = "Meins." }'
    local server = inline.serve_all { city = CITY, plots = plots }
    local ada, ben = server:join "Ada", server:join("Ben", { language = "de" })
    local function text_of(player, n) return select(2, player:ask("build", { n = n })).text end
    assert.same({ "No, Ada.", "Mine." }, { text_of(ada, 1), text_of(ada, 2) })
    assert.same({ "Nein, Ben.", "Meins." }, { text_of(ben, 1), text_of(ben, 2) })
  end)

  it("runs in the order of the mods' names, on its own copy, until the first denial", function()
    local function two(name)
      local line = [[mw.veto("city.build", function(_, _, plan)
        print(">", "%s", plan.n)
        if plan.n == 2 and mw.name == "b" then return mw.deny "no" end
        plan.n = 0
      end)]]
      return { server = line:format(name .. 1) .. line:format(name .. 2) .. 'mw.wording { no = "Not today." }' }
    end
    local server = inline.serve_all(
      { city = CITY, a = two "a", b = two "b", c = two "c" },
      { mods = { "city", "c", "b" } }
    )
    assert(server:ctl "load a")
    local ada = server:join "Ada"
    assert.is_nil(reason_of(ada, 1))
    assert.equal("Not today.", select(2, ada:ask("build", { n = 2 })).text)
    assert.same({ "a1 1", "a2 1", "b1 1", "b2 1", "c1 1", "c2 1", "a1 2", "a2 2", "b1 2" }, inline.said(server))
  end)

  it("has its writes undone by a later denial, even if the proposer carries on", function()
    local server = inline.serve_all {
      city = CITY,
      a = vetoing('mw.entity("Fee"):spawn {}', "entity Fee { }"),
      b = vetoing 'if not player then return mw.deny "no" end',
    }
    local ada = server:join "Ada"
    assert.same({ "no", 1, 0 }, { ada:say "/try", server:count "House", server:count "Fee" })
    assert.is_nil(reason_of(ada))
    assert.equal(1, server:count "Fee")
  end)

  it("follows loads, reloads and unloads of either mod, and a change of host", function()
    local server = inline.serve_all({ city = CITY, plots = vetoing 'return mw.deny "old"' }, { mods = { "plots" } })
    local ada = server:join "Ada"
    assert(server:ctl "load city")
    assert.equal("old", reason_of(ada))
    server:reload("plots", inline.files(vetoing 'return mw.deny "new"'))
    server:reload "city"
    assert.equal("new", reason_of(ada))
    inline.error_of(server.reload, server, "plots", inline.files { server = "error 'broken'" })
    server:handover()
    assert.equal("new", reason_of(ada))
    assert(server:ctl "unload plots")
    assert.is_nil(reason_of(ada))
  end)

  it("can be removed, and is not added by a callback that is undone", function()
    local server = inline.serve_all {
      city = CITY,
      plots = {
        server = [[local function add() return mw.veto("city.build", function() return mw.deny "no" end) end
          mw.command("/remove", add())
          mw.command("/add", function() add(); return mw.deny "undone" end)]],
      },
    }
    local ada = server:join "Ada"
    assert.equal("no", reason_of(ada))
    ada:say "/remove"
    ada:say "/add"
    assert.is_nil(reason_of(ada))
  end)

  for body, says in pairs {
    ["error 'oops'"] = "oops",
    ["return false"] = "a veto returns nothing to allow",
    ["return 'claimed'"] = "a veto returns nothing to allow",
    ["return nil, 'claimed'"] = "a veto returns nothing to allow",
    ["mw.sleep(1)"] = "mw.sleep waits",
    ["local s = 'x' while true do s = s .. s end"] = "ran out of the memory",
  } do
    it("denies, and is blamed, if it does: " .. body, function()
      local server = inline.serve_all({ city = CITY, plots = vetoing(body) }, { memory = 8 })
      server:expect_error("plots/server.lua:1: " .. says)
      assert.same({ "error", 1 }, { server:join("Ada"):say "/try", server:count "House" })
      assert.equal(1, inline.count(server.log, "plots/server.lua:1: " .. says))
    end)
  end

  it("denies when it overruns and once it is switched off, and the proposer carries on", function()
    local server = inline.serve_all(
      { city = CITY, plots = vetoing "print '> ran'; while true do end" },
      { budget = 50 }
    )
    server:expect_error "plots/server.lua:1: "
    local ada = server:join "Ada"
    for _ = 1, 5 do
      assert.equal("error", ada:say "/try")
    end
    assert.same({ 5, 3 }, { server:count "House", #inline.said(server) })
    local mods = server:ctl "mods"
    assert.matches('veto city.build" at plots/server.lua:1', mods)
    assert.is_nil(mods:find "city/server.lua")
  end)

  it("does not let a proposer outlast its own budget", function()
    local server = inline.serve_all({
      city = { server = 'mw.command("/spin", function() while true do pcall(mw.propose, "build") end end)' },
      plots = vetoing "for _ = 1, 100000 do end",
    }, { budget = 50 })
    server:expect_error "city/server.lua:1: ran over its time budget"
    server:join("Ada"):say "/spin"
    assert.same({ 1, 0 }, { inline.count(server.log, "time budget"), inline.count(server.log, "plots/") })
  end)

  it("works on a client, within one mod, and in a view", function()
    local script = [[mw.veto("m.look", function(n) if n > 1 then return mw.deny "far" end end)
      print(">", mw.propose("look", 1), (mw.propose("look", 2) or {}).reason)]]
    local server = inline.serve {
      schema = "entity Sign { is_hidden: bool viewer }",
      client = script,
      server = script .. [[ local Sign = mw.entity "Sign"
        mw.view(Sign, "is_hidden", function() return mw.propose("look", 2) ~= nil end)
        mw.on("load", function() Sign:spawn({}, 1) end)]],
    }
    local ada = server:join "Ada"
    assert.same({ "nil far", "nil far" }, { inline.said(server)[1], inline.said(ada)[1] })
    assert.is_true(ada:entity("Sign", 1).is_hidden)
  end)

  it("is reported by check if the proposer discards the answer", function()
    local source = 'mw.propose "build"\nlocal denial = mw.propose "build"\nif mw.propose "build" then end'
    local warnings = lint.warnings { name = "city", files = { ["server.lua"] = source } }
    assert.equal(1, #warnings)
    assert.matches("^city/server.lua:1:1: mw.propose stops nothing unless its result is used", warnings[1])
  end)

  it("raises for a name or an argument that cannot work, even with nobody to ask", function()
    local server = inline.serve { server = "" }
    for code, says in pairs {
      ["mw.veto('build', print)"] = 'as in "town.build", not "build"',
      ["mw.propose 'm.build'"] = 'it adds "m." itself',
      ["mw.propose('build', print)"] = "a function is not plain data",
    } do
      assert.matches(says, server.node:call("ctl", { "eval", "m", code }).text, 1, true)
    end
  end)
end)
