local inline = require "spec.support.inline"

local function refusal(parts) return inline.error_of(inline.serve, parts) end

describe("a schema", function()
  for _, case in ipairs {
    { "entity A {\n  x int\n}", '2:5: expected ":" and a type, found "int"' },
    { "entity A { x: int", '1:18: expected a comma, a new line or "}", found the end of the file' },
    { "entity A { x: int y: int }", '1:20: expected a comma, a new line or "}", found ":"' },
    { "\n\nentty A {}", "3:1: expected setting, record, entity, " },
    { "entity A { x: intt }", '1:15: unknown type "intt"' },
    { "entity A { x: int(5..1) }", "1:19: the range 5..1 is empty" },
    { "entity A { x: int(0..1.5) }", "1:15: write this type as int or int(a..b)" },
    { "entity A { x: string }", "1:15: write this type as string(max bytes)" },
    { "entity A { x: string(70000) }", "1:15: the size must be from 1 to 65000" },
    { "entity A { x: float(0..1, 0) }", "1:27: the step must divide the range" },
    { "entity A { x: enum(a, a) }", '1:23: "a" is in this enum twice' },
    { "entity A { x: list(int?, 4) }", "1:20: a list cannot hold nil" },
    { "entity A { x: int, x: bool }", '1:20: "x" is declared twice' },
    { "entity A { id: int }", '1:12: every entity already has "id"' },
    { "entity A { x: int sever }", '1:19: "sever" means nothing on an entity\'s field' },
    { "entity A { x: int server viewer }", "1:26: a field cannot be both" },
    { "entity A { x: int clamp }", '1:19: "clamp" needs a number or vector with a range' },
    { "entity A { x: player stream(5) }", "1:22: a stream field cannot hold a player" },
    { "entity A { x: int stream(0) }", "1:19: write a stream's rate as stream(20)" },
    { "entity A { x: int server stream(5) }", '1:26: a stream field cannot be "server"' },
    { "entity A { x: int position }", '1:19: "position" needs a vec2 or vec3' },
    { "entity A { x: vec2 position, y: vec2 position }", '1:30: "x" is already the position' },
    { "hold h { x: int }", '1:1: hold "h" does not say who may send it' },
    { "entity A version(0) { x: int }", "1:10: write a version as version(2)" },
    { "entity A {}\nrecord A { x: int }", '2:1: "A" is declared twice' },
    { "record R { r: R }", '1:15: record "R" contains itself' },
    { "entity A { x: other.B }", '1:15: "other" is not in this mod\'s "depends"' },
    { "setting s: int(0..5) = 6", '1:24: bad default for "s": 6 is outside 0..5' },
    { "setting s: enum(a, b) = c", '1:25: bad default for "s": it must be one of a, b' },
    { "setting s: vec2 = { x = 1 }", '1:19: bad default for "s": it has no y' },
    { 'setting s: string(9) = "é" oops', '1:28: "oops" means nothing on a setting' },
    { "\nrequest claim { x: int }", '2:1: request "claim" does not say who may send it; add "by anyone" or a guard' },
    { "request r by driver(seat) { x: int }", '1:21: the message has no field "seat"' },
    { "request r by owner(x) { x: int }", '1:14: "owner" needs a field that holds an entity' },
    { "request r by anyone rate(5) {}", "1:21: write a rate as rate(5/s)" },
    { "event e {} -> { x: int }", "1:1: only a request has a reply" },
    { "entity A { x: " .. ("list("):rep(100) .. " }", "1:60: this nests deeper than 8 levels" },
    { ("-"):rep(300000), "1:1: the file is larger than 256 KiB" },
  } do
    it(
      "is refused at " .. case[2],
      function() assert.equal("m/schema.mw:" .. case[2], refusal({ schema = case[1] }):sub(1, #case[2] + 12)) end
    )
  end

  it("is refused quickly when its records multiply", function()
    local lines = { "record R0 { a: int }" }
    for level = 1, 7 do
      lines[level + 1] = ("record R%d { a: @, b: @, c: @, d: @, e: @, f: @, g: @ }")
        :format(level)
        :gsub("@", "R" .. level - 1)
    end
    assert.matches("has over 20000 fields", refusal { schema = table.concat(lines, "\n") })
  end)

  it("has the same lines and columns with a BOM and CRLF", function()
    local expected = 'm/schema.mw:3:6: unknown type "nope"'
    assert.equal(expected, refusal { schema = "\xEF\xBB\xBF-- a comment\r\nentity A {\r\n  x: nope\r\n}\r\n" })
  end)

  it("gives each type its default", function()
    local server = inline.serve {
      schema = [[
        record Point { a: int = 7, b: bool }
        entity A {
          n: int, near: int(5..9), f: float(-1..1, 0.5) = 0.5, v: vec2, s: string(4) = "hi",
          e: enum(x, y), e2: enum(x, y) = y
          l: list(int, 3) = { 1, 2 }, r: Point, o: int?, any: value, p: player?
        }]],
      server = 'mw.entity("A"):spawn({}, "a")',
    }
    local a = server:join("Ada"):entity("A", "a")
    assert.same({ 0, 5, 0.5, { x = 0, y = 0 }, "hi", "x", "y" }, { a.n, a.near, a.f, a.v, a.s, a.e, a.e2 })
    assert.same({ { 1, 2 }, { a = 7, b = false } }, { a.l, a.r, a.o, a.any, a.p })
  end)
end)

describe("a manifest", function()
  for _, case in ipairs {
    { "return { version = 1 }", '1:10: "version" must be a string such as "1.0.0"' },
    { "return {}", "1:8: the manifest needs a version" },
    { 'return {\n  version = "1",\n  dependz = {} }', '3:3: unknown key "dependz"' },
    { 'return { version = ("1"):rep(1e9) }', "1:20: expected a string in quotes, a number, a boolean or a table" },
    { "while true do end", '1:1: expected "return"' },
    { 'return { version = "1", depends = { "chat" } }', '1:25: "depends" must map mod names to versions' },
    { 'return { version = "1", depends = { chat = "new" } }', '1:25: "depends" has a bad constraint for chat' },
  } do
    it(
      "is refused at " .. case[2],
      function() assert.equal("m/mod.lua:" .. case[2], refusal({ ["mod.lua"] = case[1] }):sub(1, #case[2] + 10)) end
    )
  end
end)
