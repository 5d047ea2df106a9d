--- What each query returns and refuses. queries_property_spec.lua compares them with a scan.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"
local past_accounts = require "spec.support.past_accounts"
local test = require "moonwire.test"

local eval = limits.eval

local SCHEMA = [[
  entity Score {
    points: int? INDEX, seconds: float INDEX, team: enum(red, blue) INDEX, rival: Score?
    at: vec2 position, secret: int server, mine: bool viewer
  }
  entity Star { at: vec3 position }
  entity Plain {}
]]

local SERVER = [[
  Score, Star, Plain = mw.entity "Score", mw.entity "Star", mw.entity "Plain"
  mw.view(Score, "mine", function() return true end)
  mw.on("load", function()
    local a = Score:spawn({ points = 5, seconds = 2.5, team = "blue", at = { x = 3, y = 4 } }, "a")
    Score:spawn({ points = 9, seconds = 0 / 0, rival = a, at = { x = -1, y = 0 } }, "b")
    Score:spawn({ points = 5, seconds = -1, at = { x = 0, y = -5 } }, "c")
    Score:spawn({ seconds = 2.5, team = "blue", rival = a, at = { x = 5, y = 0.1 } }, "d")
  end)
  function keys(list)
    local found = ""
    for _, entity in ipairs(list) do found = found .. entity.key end
    return found
  end
]]

local function serve(word, client)
  return inline.serve { schema = SCHEMA:gsub("INDEX", word), server = SERVER, client = client }
end

local function keys(list)
  local found = ""
  for _, entity in ipairs(list) do
    found = found .. entity.key
  end
  return found
end

for title, word in pairs { ["with an index"] = "index", ["without an index"] = "" } do
  describe("a query " .. title, function()
    it("puts ties in the order of their ids, and leaves out nil and NaN", function()
      local server = serve(word)
      for query, expected in pairs {
        ["top('points', 10)"] = "bac",
        ["top('points', 2)"] = "ba",
        ["top('points', 0)"] = "",
        ["bottom('points', 10)"] = "acb",
        ["top('seconds', 10)"] = "adc",
        ["bottom('team', 10)"] = "bcad",
        ["top('points', 10, { team = 'red' })"] = "bc",
        ["top('points', 1, { at = { x = 0, y = -5 } })"] = "c",
        ["near({ x = 0, y = 0 }, 5)"] = "bac",
        ["near({ x = 3, y = 4 }, 0)"] = "a",
      } do
        assert.equal(expected, eval(server, "keys(Score:%s)", query), query)
      end
      local rank = "Score:rank(Score:get '%s', 'points') or 'none'"
      for key, expected in pairs { b = 1, a = 2, c = 3, d = "none" } do
        assert.equal(expected, eval(server, rank, key))
      end
    end)

    it("compares numbers as Lua does, and finds nothing for a number that no float equals", function()
      local server = serve(word)
      eval(server, "Score:spawn { seconds = 2 ^ 53 }")
      for filter, expected in pairs {
        ["points = 5.0"] = 2,
        ["points = mw.none"] = 2,
        ["seconds = -1"] = 1,
        ["seconds = 0 / 0"] = 0,
        ["seconds = 1 << 53"] = 1,
        ["seconds = (1 << 53) + 1"] = 0,
      } do
        assert.equal(expected, eval(server, "Score:count { %s }", filter), filter)
      end
    end)
  end)
end

describe("a filter", function()
  local server
  setup(
    function()
      server = inline.serve {
        schema = [[
        record Cargo { kind: enum(ore, gas), tons: int, by: player? }
        entity Ship {
          state: enum(free, taken), crew: int(0..9), name: string(4), escort: Ship?, at: vec2
          flags: list(enum(red, blue), 2), cargo: Cargo, note: value
        }
        entity Dock {}
      ]],
        server = 'Ship, dock = mw.entity "Ship", mw.entity("Dock"):spawn {}; Ship:spawn({ flags = { "red" } }, 7)',
      }
    end
  )

  for filter, expected in pairs {
    ["state = 'fre'"] = 'Ship.state: "fre" is not one of free, taken',
    ["state = 1"] = "Ship.state: expected one of free, taken, got number",
    ["crew = 1.5"] = "Ship.crew: expected an integer, got 1.5",
    ["name = 1"] = "Ship.name: expected a string, got number",
    ["escort = dock"] = "Ship.escort: expected m.Ship, got m.Dock",
    ["at = { x = 0 }"] = "Ship.at.y: expected a number, got nil",
    ["at = { x = 0, y = 0, z = 0 }"] = "Ship.at: expected only x, y",
    ["flags = { 'rde' }"] = 'Ship.flags[1]: "rde" is not one of red, blue',
    ["flags = { red = true }"] = "Ship.flags.red: not a place in a list",
    ["cargo = { kind = 'or', tons = 0 }"] = 'Ship.cargo.kind: "or" is not one of ore, gas',
    ["cargo = { kind = 'ore' }"] = "Ship.cargo.tons: expected an integer, got nil",
    ["cargo = { kind = 'ore', ton = 0 }"] = "Ship.cargo.ton: no such field",
    ["id = '1'"] = "Ship.id: expected an integer, got string",
    ["key = 1.5"] = "Ship.key: expected a string, an integer or mw.none, got 1.5",
    ["exists = 1"] = "Ship.exists: expected true or false, got 1",
  } do
    it("raises for a value of a kind that the field never holds: " .. filter, function()
      for _, query in ipairs { "each(%s)", "count(%s)", "first(%s)", "top('crew', 1, %s)" } do
        local problem = eval(server, "select(2, pcall(function() Ship:%s end))", query:format("{" .. filter .. "}"))
        assert.matches(expected, problem, 1, true)
      end
    end)
  end

  it("takes any value of the right kind, even one that is out of range or too long", function()
    for filter, expected in pairs {
      ["state = 'free', crew = 0.0, key = 7, exists = true, note = mw.none, escort = mw.none"] = 1,
      ["flags = { 'red' }, at = Ship:get(7).at, cargo = { kind = 'ore', tons = 0, by = mw.none }"] = 1,
      ["cargo = Ship:get(7).cargo"] = 1,
      ["crew = 10"] = 0,
      ["name = 'Endeavour'"] = 0,
      ["flags = { 'red', 'red', 'red' }"] = 0,
    } do
      assert.equal(expected, eval(server, "Ship:count { %s }", filter), filter)
    end
  end)
end)

describe("a reference", function()
  it("matches mw.none once its target is despawned, and no longer if that is undone", function()
    local server = serve "index"
    local counts = "Score:count { rival = a }, Score:count { rival = mw.none }"
    assert.same({ 2, 2 }, { eval(server, "a = Score:get 'a'; return %s", counts) })
    local undone = "a:despawn(); error(table.concat({ %s }, ' and '))"
    assert.matches("0 and 3", inline.error_of(eval, server, undone, counts))
    assert.same({ 2, 2 }, { eval(server, counts) })
    eval(server, "a:despawn()")
    server:advance(1)
    assert.same({ 0, 3 }, { eval(server, counts) })
    assert.equal("b", eval(server, "Score:first { rival = mw.none }.key"))
    assert.is_true(eval(server, "Score:rank(a, 'points') == nil"))
  end)
end)

describe("a query's mistake", function()
  it("is named", function()
    local server = serve "index"
    for code, says in pairs {
      ["Score:top('ponts', 1)"] = 'm.Score has no field named "ponts"; did you mean "points"',
      ["Score:top(10)"] = "the field to order by must be a string, not number",
      ["Score:top 'points'"] = "the length of the list must be a number, not nil",
      ["Score:bottom('points', 1.5)"] = "a whole number from 0 to 10000, not 1.5",
      ["Score:top('points', -1)"] = "a whole number from 0 to 10000, not -1",
      ["Score:top('points', 1, {})"] = "the filter is empty",
      ["Score:top('at', 1)"] = "cannot order by m.Score.at",
      ["Score:top('rival', 1)"] = "cannot order by m.Score.rival",
      ["Score:top('id', 1)"] = "cannot order by m.Score.id",
      ["Score:top('mine', 1)"] = 'm.Score.mine is a "viewer" field, which this side does not have',
      ["Score:first { rival = 1 }"] = "Score.rival: expected an entity, got number",
      ["Score:get('a').points = mw.none"] = ", got mw.none",
      ["mw.store.set('best', mw.none)"] = "mw.none is not plain data",
      ["Score:rank('points', Score:get 'a')"] = "what is ranked must be an entity, not string",
      ["Score:rank(Plain:spawn {}, 'points')"] = "expected m.Score, got m.Plain",
      ["Plain:near({ x = 0, y = 0 }, 1)"] = "near needs a position, and m.Plain has none",
      ["Score:near(Score:get 'a', 1)"] = "the point must be a table, not entity",
      ["Score:near({ 1, 2 }, 1)"] = "the point's x must be a finite number, not nil",
      ["Score:near({ x = 0, y = 1 / 0 }, 1)"] = "the point's y must be a finite number, not inf",
      ["Star:near({ x = 0, y = 0 }, 1)"] = "the point's z must be a finite number, not nil",
      ["Score:near({ x = 0, y = 0 }, -1)"] = "the radius must be 0 or more, not -1",
      ["Score:near({ x = 0, y = 0 }, 0 / 0)"] = "the radius must be 0 or more",
      ["Score:near({ x = 0, y = 0 }, 1, { team = 'red' })"] = "the room must be an entity, not table",
    } do
      assert.matches(says, inline.error_of(eval, server, "%s", code), 1, true)
    end
  end)

  it("is named in the schema too", function()
    for schema, says in pairs {
      ["entity E { at: vec2 index }"] = 'enum, bool or reference; for Type:near, write "position"',
      ["entity E { all: list(int, 2) index }"] = '"index" needs a number',
      ["entity E { any: value index }"] = '1:23: "index" needs a number',
      ["setting n: int index"] = '"index" means nothing on a setting',
      ["record R { n: int index }"] = '"index" means nothing on a record\'s field',
    } do
      assert.matches(says, inline.error_of(inline.serve, { schema = schema }), 1, true)
    end
  end)
end)

describe("a client's main script", function()
  it("finds nothing, as it would on joining, when a reload tries it out", function()
    local server = serve "index"
    server:reload(
      "m",
      inline.files {
        client = [[local Score = mw.entity "Score"
          assert(not Score:first() and not Score:top("points", 1)[1] and not Score:near({ x = 0, y = 0 }, 9)[1])
          assert(Score:count { team = "red" } == 0)]],
        server = SERVER:gsub('mw.on%("load"', 'mw.on("stop"'),
      }
    )
    assert.is_true(server:join("Ada").ready)
  end)
end)

describe("the harness", function()
  it("has the queries, for a server and for a client", function()
    local server = serve "index"
    local ada = server:join "Ada"
    for _, member in ipairs { server, ada } do
      local a = member:entity("Score", "a")
      assert.equal("bd", keys(member:entities("Score", { rival = a })))
      assert.equal(2, member:count("Score", { rival = test.none }))
      assert.equal("b", member:first("Score", { team = "red" }).key)
      assert.equal("ac", keys(member:top("Score", "points", 5, { rival = test.none })))
      assert.equal("a", keys(member:bottom("Score", "points", 1)))
      assert.equal(2, member:rank("Score", a, "points"))
      assert.equal("ad", keys(member:near("Score", a.at, 5)))
    end
    assert.same({ 4, 0 }, { server:count("Score", { secret = 0 }), ada:count("Score", { secret = 0 }) })
    assert.matches('is a "server" field', inline.error_of(ada.top, ada, "Score", "secret", 1), 1, true)
  end)
end)

describe("an overrun", function()
  local function overrun_of(code)
    local server = inline.serve({
      schema = "entity Seat { row: int, price: int index, at: vec2 }",
      server = [[Seat = mw.entity "Seat"
        mw.on("load", function() for _ = 1, 1000 do Seat:spawn {} end end)]],
    }, { budget = 100 })
    local problem = inline.error_of(eval, server, "%s", code)
    assert.matches("ran over its time budget", problem)
    return problem, server
  end

  it("in a scan names the field to index", function()
    local advice = 'it scanned m.Seat for "row": add the word index to that field in the schema'
    local queries = { "each { row = 1, price = 0 }", "count { row = 1 }", "top('row', 1)", "rank(seat, 'row')" }
    for _, query in ipairs(queries) do
      local problem, server = overrun_of("local seat = Seat:first(); while true do Seat:" .. query .. " end")
      assert.matches(advice, problem, 1, true)
      assert.not_matches("index", inline.error_of(eval, server, "while true do end"))
    end
  end)

  it("in a scan that no index can spare says what to do instead", function()
    for query, advice in pairs {
      ["first { key = 1, row = 0, at = { x = 0, y = 0 } }"] = 'it scanned m.Seat for "key": use Type:get(key) instead',
      ["count { at = { x = 1, y = 1 } }"] = '"at": that cannot have an index, so filter by an indexed field too',
      ["count { at = { x = 1, y = 1 }, row = 0 }"] = '"row": add the word index',
      ["each()"] = "it listed every m.Seat: to visit fewer, give each a filter on an indexed field",
    } do
      assert.matches(advice, (overrun_of("while true do Seat:" .. query .. " end")), 1, true)
    end
  end)

  it(
    "blames neither one small scan nor an index",
    function()
      assert.not_matches("index", (overrun_of "Seat:count { row = 1 }; while true do Seat:each { price = 0 } end"))
    end
  )
end)

describe("mw.store.each", function()
  it("gives exactly the keys that have the prefix, in the order of their bytes, whatever their lengths", function()
    local server = inline.serve {
      server = [[KEYS = { -300, 2, 200, "", "a", "a\0", "ab", "a" .. ("x"):rep(200),
          "a\xFF", "a" .. ("\xFF"):rep(255), "b", "\xFF" }
        mw.on("load", function() for index = #KEYS, 1, -1 do mw.store.set(KEYS[index], index) end end)
        function places(prefix)
          local found = {}
          for key, index in mw.store.each(prefix) do found[#found + 1] = key == KEYS[index] and index end
          return table.concat(found, " ")
        end]],
    }
    for prefix, expected in pairs {
      ["nil"] = "1 2 3 4 5 6 7 8 9 10 11 12",
      ["''"] = "4 5 6 7 8 9 10 11 12",
      ["'a'"] = "5 6 7 8 9 10",
      ["'ax'"] = "8",
      ["'a\\0'"] = "6",
      ["'a\\xFF'"] = "9 10",
      ["'\\xFF'"] = "12",
      ["'c'"] = "",
      ["('a'):rep(300)"] = "",
    } do
      assert.equal(expected, eval(server, "places(%s)", prefix), prefix)
    end
  end)

  it("finds the keys that format 2 stored", function()
    local rows, long = "", ("6b"):rep(199) .. "00"
    for index, key in ipairs { "0302", "0500", "05026bff", "057f" .. ("6b"):rep(127), "05c801" .. long, "050173" } do
      rows = rows .. ("INSERT INTO store VALUES ('', 'm', x'%s', x'03%02x');"):format(key, 2 * index)
    end
    local server = past_accounts.serve({}, 1, { sql = rows })
    local listed = "local found = {}; for _, n in mw.store.each(%s) do found[#found + 1] = n end; return found"
    assert.same({ 1, 2, 4, 5, 3, 6 }, eval(server, listed, "nil"))
    assert.same({ 4, 5, 3 }, eval(server, listed, "'k'"))
    for index, key in ipairs { "1", "''", "'k\\xFF'", "('k'):rep(127)", "('k'):rep(199) .. '\\0'", "'s'" } do
      assert.equal(index, eval(server, "mw.store.get(%s)", key))
    end
  end)
end)
