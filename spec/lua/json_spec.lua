--- `mw.json`.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

describe("mw.json", function()
  local server
  setup(
    function()
      server = inline.serve {
        schema = [[
        record Part { name: string(8), sizes: list(int, 4) }
        entity Ship { at: vec2, parts: list(Part, 4), cargo: list(int, 4), any: value }
        setting level: int = 3]],
        server = "decode, encode, null = mw.json.decode, mw.json.encode, mw.json.null",
      }
    end
  )

  local function eval(code, ...) return limits.eval(server, code, ...) end
  local function again(text) return eval("encode((assert(decode %q)))", text) end
  local function problem_of(text) return eval("assert(decode %q == nil) and select(2, decode %q)", text, text) end
  local function refusal_of(code) return inline.error_of(eval, "encode(%s)", code):match "mw.json.encode: ([^\n]*)" end

  it("reads each kind of value", function()
    local text = [[{"list": [1, 2.5, true, false], "text": "é\n\u00e9\ud83d\ude00", "inner": {"a": {"b": -3}}}]]
    assert.same(
      { list = { 1, 2.5, true, false }, text = "é\né😀", inner = { a = { b = -3 } } },
      eval("decode %q", text)
    )
    assert.is_true(eval [[decode '"a\\u0000b"' == "a\0b" and decode "false" == false]])
  end)

  it("keeps integers and floats apart, with all their bits", function()
    local text = "[9223372036854775807,-9223372036854775808,9007199254740993,1.0,0.1,5e-324]"
    assert.equal(text, again(text))
    assert.is_true(eval "decode '9223372036854775808' == 2.0 ^ 63 and math.type(decode '1e2') == 'float'")
    assert.matches("^line 1, column 1: .*infinity", problem_of "1e999")
  end)

  it("reads null as nil in an object, and keeps its place elsewhere", function()
    assert.is_true(eval [[decode '{"a": null}'.a == nil and decode "null" == null and #decode "[null, 1, null]" == 3]])
    assert.equal("[null,1,null]", again "[null, 1, null]")
    assert.same({ '{"a":null}', "null" }, { eval "encode { a = null }, encode(nil)" })
    assert.matches("a mw.json.null is not plain data", inline.error_of(eval, "mw.store.set(1, { null })"), 1, true)
  end)

  it("tells an empty array from an empty object", function()
    assert.equal('{"a":[],"b":{},"c":{}}', again '{"a": [], "b": {}, "c": {"d": null}}')
    assert.equal('[[],{},{"a":1}]', eval "encode { {}, mw.json.object(), mw.json.object { a = 1 } }")
  end)

  it("takes the last of two equal keys", function() assert.equal('{"a":2}', again '{"a":1,"b":1,"a":2,"b":null}') end)

  it("sorts keys by their bytes, and indents on request", function()
    assert.equal('{"":0,"B":1,"a":2,"a\\u0000":3,"é":4}', again '{"é":4,"a\\u0000":3,"a":2,"B":1,"":0}')
    assert.equal('{\n  "a": [\n    1\n  ],\n  "b": 2\n}', eval "encode({ b = 2, a = { 1 } }, { pretty = true })")
    assert.matches('did you mean "pretty"', inline.error_of(eval, "encode(1, { prety = true })"))
  end)

  it("writes an entity's fields and the settings like plain tables", function()
    eval [[ship = mw.entity "Ship":spawn {
      at = { x = 1, y = 2.5 }, parts = { { name = "a", sizes = { 7 } } }, any = { k = { true } } }]]
    assert.equal(
      '[{"x":1.0,"y":2.5},[{"name":"a","sizes":[7]}],[],{"k":[true]},{"level":3}]',
      eval "encode { ship.at, ship.parts, ship.cargo, ship.any, mw.settings }"
    )
    assert.equal("value[1]: JSON has no entity; give its id, or the fields that you need", refusal_of "{ ship }")
  end)

  it("writes a vector as an object, which mw.vec reads back", function()
    local text = eval "encode { mw.vec(1.5, -2.5), mw.vec(0.5, 1.5, 2.5) * 2 }"
    assert.equal('[{"x":1.5,"y":-2.5},{"x":1.0,"y":3.0,"z":5.0}]', text)
    assert.is_true(eval("mw.vec(decode(%q)[2]) == mw.vec(1, 3, 5)", text))
  end)

  it("refuses a phrase, which has no language until it is translated", function()
    local own = inline.serve { server = "", ["locale/en.lua"] = 'return { hi = "Hello, {who}" }' }
    local code = 'local hi = mw.t("hi", { who = "Ada" }); return mw.json.encode { text = %s }'
    for _, given in ipairs { "hi", 'hi .. "!"' } do
      local problem = inline.error_of(limits.eval, own, code, given)
      assert.matches("value.text: JSON has no phrase; use mw.translate", problem, 1, true)
    end
    assert.equal('{"text":"Hello, Ada"}', limits.eval(own, code, "mw.translate(hi)"))
  end)

  it("makes plain data, which can be stored and kept through a reload", function()
    local own = inline.serve {
      server = [[
        local kept = mw.keep "kept"
        kept.item = kept.item or mw.json.decode '{"a":{"b":1}}'
        mw.store.set(1, kept.item)
        print(">", mw.json.encode { kept.item, mw.store.get(1) })]],
    }
    own:reload("m", { ["shared/note"] = "" })
    assert.equal('[{"a":{"b":1}},{"a":{"b":1}}]', inline.said(own)[2])
  end)

  it("gives the path to what it cannot write", function()
    local advice = "; fill a gap with mw.json.null, or make the keys strings"
    eval "loop = {}; loop.next = { loop }"
    for code, says in pairs {
      ["{ a = { 0 / 0 } }"] = "value.a[1]: JSON has no NaN or infinity",
      ["-math.huge"] = "value: JSON has no NaN or infinity",
      ["{ a = { 1, nil, 3 } }"] = "value.a: the list has no item 2" .. advice,
      ["{ [0] = 1 }"] = "value: the list has no item 1" .. advice,
      ["{ 1, a = 2 }"] = "value[1]: the keys of a table must be all strings, or else 1 to n",
      ["{ [true] = 2 }"] = "value[<boolean>]: the keys of a table must be all strings, or else 1 to n",
      ["{ name = '\\xE9' }"] = "value.name: a string in JSON must be UTF-8",
      ["{ ['\\xE9'] = 1 }"] = "value: a string in JSON must be UTF-8",
      ["{ print }"] = "value[1]: JSON has no function",
      loop = "value.next[1]: a table cannot contain itself",
    } do
      assert.equal(says, refusal_of(code))
    end
    assert.equal("[[1],[1]]", eval "local twice = { 1 }; return encode { twice, twice }")
  end)

  it("reads a file from Windows like a clean one, and gives the same line for a mistake", function()
    local good, bad = '{\n  "é": [1,\n 2]\n}\n', '{\n  "é": [1,\n ?]\n}\n'
    for _, mark in ipairs { "", "\xEF\xBB\xBF" } do
      for _, ending in ipairs { "\n", "\r\n" } do
        assert.equal('{"é":[1,2]}', again(mark .. good:gsub("\n", ending)))
        assert.matches("^line 3, column 2: unexpected character", problem_of(mark .. bad:gsub("\n", ending)))
      end
    end
  end)

  it("says what is wrong with bad text, and where", function()
    for _, text in ipairs { "\xFF\xFE[\0]\0", "\xFE\xFF\0[\0]", "[\0]\0", "\0[\0]" } do
      assert.equal("line 1, column 1: the text is UTF-16; save it as UTF-8", problem_of(text))
    end
    assert.equal("line 1, column 1: the text is empty", problem_of "")
    assert.matches("^line 2, column %d: invalid UTF%-8", problem_of '[\n"caf\xE9 au lait"]')
    assert.matches("^line 2, column 2: trailing comma", problem_of "[\n1,\n]")
    assert.matches("^line 2, column 1: .*comment", problem_of "[\n// a note\n1]")
    assert.matches("^line 1, column 4: unexpected content", problem_of "[] []")
    assert.matches("^line 1, column 4: unexpected end", problem_of "[1,")
    assert.matches("text must be a string, not nil", inline.error_of(eval, "decode(nil)"))
  end)

  it("stays within the mod's memory, and frees all that it used", function()
    local small = inline.serve({ server = "text = '[' .. ('0,'):rep(500000) .. '0]'" }, { memory = 8 })
    assert.matches("memory", inline.error_of(limits.eval, small, "#mw.json.decode(text)"))
    local code = "local text = ('x'):rep(1 << 19); for _ = 1, 40 do text = mw.json.decode(mw.json.encode(text)) end"
    assert.equal(1 << 19, limits.eval(small, code .. "; return #text"))
  end)

  it("is stopped by the time budget", function()
    local code = "mw.json.encode(setmetatable({}, { __pairs = function() return type, 1 end }))"
    assert.matches("time budget", inline.error_of(limits.eval, inline.serve({}, { budget = 100 }), code))
  end)
end)
