--- Random changes to a world, some of them undone, and then: does every query give what a plain scan does? The same
--- check runs inside the server's open transactions, after reloads and restores, and on a client.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

--- Generations differ in which fields have an index, in the layout, and in whether Tag is declared.
local function schema(generation)
  local index = generation % 4 == 3 and "" or "index"
  return ([[
    entity Thing saved {
      n: int(-3..3) INDEX, wide: int? INDEX, x: float INDEX, name: string(40) INDEX, on: bool INDEX
      kind: enum(zinc, iron, gold)? INDEX, heat: int(0..5) stream(30) INDEX, secret: int(0..2) server INDEX
      plain: int(0..2), pair: list(int, 2), who: player?, link: Thing?, any: entity?
      at: vec2(-50..50, 0.5) position stream(30)
    }
    entity Star { at: vec3 position }
  ]]):gsub("INDEX", index) .. (generation % 3 == 2 and "" or "entity Tag saved {}")
end

local CHECK = [=[
  local mw = require "moonwire"
  local Thing, Star = mw.entity "Thing", mw.entity "Star"
  local FIELDS = { "n", "wide", "x", "name", "on", "kind", "heat", "secret", "plain", "pair", "who", "link", "any",
    "owner", "parent" }
  local ORDERS = { "n", "wide", "x", "name", "on", "kind", "heat", "plain" }
  local PLACES = { [false] = 0, [true] = 1, zinc = 1, iron = 2, gold = 3 }
  local check = { found = 0 }

  local function pick(list) return list[math.random(math.max(1, #list))] end
  local function collect(iterator)
    local list = {}
    for entity in iterator do list[#list + 1] = entity end
    return list
  end
  local function ids(list)
    local parts = {}
    for index, entity in ipairs(list) do parts[index] = entity.id end
    return table.concat(parts, " ")
  end
  local function same(what, expected, got)
    check.found = check.found + #expected
    assert(ids(expected) == ids(got), ("%s: a scan gives {%s}, the query {%s}"):format(what, ids(expected), ids(got)))
  end

  local function scan(all, filter)
    local found = {}
    for _, thing in ipairs(all) do
      local passes = true
      for field, wanted in pairs(filter or {}) do
        local value = thing[field]
        if field == "pair" then value, wanted = #value, #wanted end -- its items are always 1
        passes = passes and (value == wanted or value == nil and wanted == mw.none)
      end
      found[#found + 1] = passes and thing or nil
    end
    return found
  end

  --- Leaves out the entities for which `measure` gives nil or NaN.
  local function sorted(list, measure, is_descending)
    local found, values = {}, {}
    for _, entity in ipairs(list) do
      local value = measure(entity)
      if value ~= nil and value == value then found[#found + 1], values[entity] = entity, value end
    end
    table.sort(found, function(a, b)
      if values[a] == values[b] then return a.id < b.id end
      return (values[a] > values[b]) == is_descending
    end)
    return found
  end

  local function check_order(all, filter)
    local field, length = pick(ORDERS), pick { 0, 1, 3, 10, 1000 }
    local function measure(thing) return PLACES[thing[field]] or thing[field] end
    for method, is_descending in pairs { top = true, bottom = false } do
      local expected = table.move(sorted(scan(all, filter), measure, is_descending), 1, length, 1, {})
      same(method .. " " .. field, expected, Thing[method](Thing, field, length, filter))
    end
    local thing, place = pick(all), nil
    for index, other in ipairs(sorted(all, measure, true)) do place = other == thing and index or place end
    assert(Thing:rank(thing, field) == place, "rank by " .. field)
  end

  local function check_near(Type)
    local all = collect(Type:each())
    local point = all[1] and math.random(2) == 1 and pick(all).at
    local is_finite = point and math.abs(point.x + (point.z or 0)) < math.huge
    if not is_finite then point = { x = math.random(-60, 60), y = 0.25, z = 3 } end
    local radius = pick { 0, 0.5, 5, 13, 30, 100, 1e7, math.huge }
    local function measure(entity)
      local at = entity.at
      local x, y, z = at.x - point.x, at.y - point.y, at.z and at.z - point.z or 0
      return x * x + y * y + z * z <= radius * radius and x * x + y * y + z * z or nil
    end
    same("near " .. radius, sorted(all, measure, false), Type:near(point, radius))
  end

  function check.run(rounds)
    local all = collect(Thing:each())
    assert(Thing:count() == #all and Thing:first() == all[1])
    for _ = 1, all[1] and rounds or 0 do
      local filter, names = {}, ""
      for _ = 1, pick { 1, 1, 2, 3 } do
        local field = pick(FIELDS)
        local value = pick(all)[field]
        if value == nil then value = field == "secret" and 1 or mw.none end
        filter[field], names = value, names .. " " .. field
      end
      local expected = scan(all, filter)
      same("each" .. names, expected, collect(Thing:each(filter)))
      same("first" .. names, { expected[1] }, { Thing:first(filter) })
      assert(Thing:count(filter) == #expected, "count" .. names)
      check_order(all, math.random(2) == 1 and filter or nil)
      check_near(pick { Thing, Star })
    end
  end

  check.pick, check.collect = pick, collect
  return check
]=]

local SERVER = [[
  check = require "shared.check"
  local Thing, Star, pick = mw.entity "Thing", mw.entity "Star", check.pick
  local has_tags, Tag = pcall(mw.entity, "Tag")
  local function any(Type) return pick(check.collect(Type:each())) end
  local function sometimes(value) return math.random(4) > 1 and value or nil end
  local function coordinate() return pick { 0, -1, 4, 32768, -1e300, 0 / 0, math.huge, math.random() * 20 } end

  local VALUES = {
    n = function() return math.random(-3, 3) end,
    wide = function() return sometimes(pick { math.mininteger, -1, 0, 1 << 53, (1 << 53) + 1, math.maxinteger }) end,
    x = function() return pick { -math.huge, -1.5, -0.0, 0.0, 1e-300, 2.5, math.huge, 0 / 0 } end,
    name = function() return pick { "", "a", "a\0", "é", "12345678", ("long"):rep(9) .. math.random(3) } end,
    on = function() return math.random(2) == 1 end,
    kind = function() return sometimes(pick { "zinc", "iron", "gold" }) end,
    heat = function() return math.random(0, 5) end,
    secret = function() return math.random(0, 2) end,
    plain = function() return math.random(0, 2) end,
    pair = function() return pick { {}, { 1 }, { 1, 1 } } end,
    who = function() return sometimes(pick(mw.players())) end,
    owner = function() return sometimes(pick(mw.players())) end,
    link = function() return sometimes(any(Thing)) end,
    any = function() return any(pick { Thing, Star, has_tags and Tag or Star }) end,
    at = function() return { x = math.random(-50, 50), y = math.random(-20, 20) / 2 } end,
  }
  local NAMES = {}
  for name in pairs(VALUES) do NAMES[#NAMES + 1] = name end
  table.sort(NAMES)

  local function scramble(thing, count)
    for _ = 1, count do
      local field = pick(NAMES)
      thing[field] = VALUES[field]()
    end
  end
  local function despawn(entity) return entity and entity:despawn() end

  local moves = {
    function() if Thing:count() < 50 then scramble(Thing:spawn {}, 20) end end,
    function() if Thing:count() < 50 then scramble(Thing:spawn { parent = Thing:first() }, 20) end end,
    function() pcall(Thing.spawn, Thing, { n = 1, link = any(Thing), heat = 99 }) end,
    function(thing) scramble(thing, 3) end,
    function(thing) scramble(thing, 3) end,
    function(thing) if thing ~= Thing:first() then thing:despawn() end end,
    function(thing) mw.show(thing, thing ~= Thing:first() and math.random(3) == 1 and {} or nil) end,
    function()
      local star = math.random(3) == 1 and any(Star) or Star:spawn {}
      star.at = { x = coordinate(), y = 1, z = coordinate() }
    end,
    function() despawn(any(Star)) end,
    function() if has_tags then return math.random(2) == 1 and Tag:spawn {} or despawn(any(Tag)) end end,
  }

  mw.handle("play", function(_, msg)
    for _ = 1, msg.moves do
      pick(moves)(any(Thing) or Thing:spawn {})
      if math.random(12) == 1 then check.run(1) end
    end
    return msg.deny and mw.deny "undo" or nil
  end)
]]

local CLIENT = [[
  local check = require "shared.check"
  mw.handle("verify", function()
    check.run(3)
    print(">", check.found > 0)
  end)
]]

local MESSAGES = "\nrequest play by anyone { moves: int, deny: bool }\nevent verify {}"

describe("a query", function()
  for seed = 1, 3 do
    it("gives what a scan gives, with seed " .. seed, function()
      local files = { schema = schema(0) .. MESSAGES, server = SERVER, client = CLIENT, ["shared/check.lua"] = CHECK }
      local server = inline.serve(files, { seed = seed })
      local ada, ben = server:join "Ada", server:join "Ben"
      local found = 0
      ada:ask("play", { moves = 150 })
      for round = 1, 60 do
        local reply, denial = ada:ask("play", { moves = 12, deny = round % 3 == 0 })
        assert.equal(round % 3 == 0 and "undo" or true, reply or denial.reason)
        if round % 20 == 7 then limits.ctl(server, "save", "round" .. round) end
        if round % 20 == 14 then limits.ctl(server, "restore", "round" .. round - 7) end
        if round % 10 == 0 then
          local next_schema = schema(round // 10) .. MESSAGES
          local failing = 'require "shared.check".run(5); error "not this one"'
          local refused = { ["schema.mw"] = next_schema, ["server.lua"] = failing }
          assert.matches("not this one", inline.error_of(server.reload, server, "m", refused))
          limits.eval(server, "check.run(5)")
          server:reload("m", inline.files { schema = next_schema, server = SERVER })
        end
        found = found + limits.eval(server, "check.found = 0; check.run(3); mw.broadcast 'verify'; return check.found")
        server:advance(0.1)
      end
      assert.is_true(found > 2000)
      assert.is_true(inline.count(inline.said(ben), "true") >= 55)
    end)
  end
end)
