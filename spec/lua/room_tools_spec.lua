--- How rooms look from outside a mod: in the harness and to the operator.
local inline = require "spec.support.inline"

local GAME = {
  schema = "entity Hall saved {}\nentity Tent {}\nentity Thing { n: int }\nentity Guest { room: int }",
  server = 'for _, name in ipairs { "Hall", "Tent", "Thing", "Guest" } do mw.entity(name):spawn({}, 1) end',
}

describe("rooms", function()
  local server, ada, ben, hall, thing

  before_each(function()
    server = inline.serve(GAME)
    ada, ben, hall, thing = server:join "Ada", server:join "Ben", server:entity("Hall", 1), server:entity("Thing", 1)
  end)

  it("can be set and read by a spec", function()
    server:place(ada, hall)
    server:place(thing, hall)
    for _, room in ipairs { server:room(ada), server:room(server:player "Ada"), ada:room(ada), ada:room(thing) } do
      assert.equal(hall, room)
    end
    assert.same({ true, 1, 0 }, { ada:room(thing) ~= nil, ada:count("Thing", { room = hall }), ben:count "Thing" })
    assert.same({}, { server:room(ben), ben:room(ada) })
    server:place(ada, nil)
    assert.is_nil(ada:room(ada))
    assert.matches("a client, a player or an entity, not string", inline.error_of(server.room, server, "Ada"))
  end)

  it("are in the operator's lists, once there are any", function()
    assert.not_matches("room", (server:ctl "players" .. server:ctl "entities Thing"):lower())
    for _, subject in ipairs { ada, thing, server:entity("Guest", 1) } do
      server:place(subject, hall)
    end
    local shown, data = server:ctl "players"
    assert.matches("ROOM\n[^\n]*Ada[^\n]*Hall#%d+\n[^\n]*Ben[^\n]* %-$", shown)
    assert.equal(hall, data.players[1].room)
    assert.matches("room\n.*Hall#%d+$", (server:ctl "entities Thing"))
    assert.matches("room +%$room\n.* 0 +m.Hall#%d+$", (server:ctl "entities Guest"))
  end)

  it("keep their built-in tables out of every report", function()
    server:place(ada, hall)
    server:place(ben, server:entity("Tent", 1))
    local reports = {}
    local function ask(line)
      local shown, data = server:ctl(line)
      reports[#reports + 1] = shown or data
    end
    for _, line in ipairs { "entities", "entities visitors", "profile", "mods", "save one", "restore one" } do
      ask(line)
    end
    assert.is_nil(server:ctl { "entities", "$visitors" })
    reports[#reports + 1] = server:reload("m", inline.files { schema = "", server = "" })
    ask "mods"
    ask "purge"
    local all = table.concat(reports, "\n") .. table.concat(server.log, "\n")
    assert.matches("m.Hall %(1 saved%)", all)
    assert.not_matches("[$.]visitors", all)
    assert.not_matches("residents", all)
  end)
end)

it("a new mod is not taken for an absent one just because both have entity types", function()
  local server = inline.serve_all({
    old = { schema = "entity A {}", server = 'mw.store.set("n", 1)' },
    new = { schema = "entity B { n: int }" },
  }, { mods = { "old" } })
  assert(server:ctl "unload old")
  assert(server:ctl "load new")
end)
