local inline = require "spec.support.inline"

describe("a misspelt name", function()
  for code, hint in pairs {
    ['mw.entity "seat"'] = 'no entity type "seat"; did you mean "Seat"?',
    ['mw.handle("cliam", print)'] = 'did you mean "claim"?',
    ["mw.brodcast()"] = 'there is no mw.brodcast; did you mean "broadcast"?',
    ['mw.entity("Seat"):spawn { drivr = 1 }'] = 'did you mean "driver"?',
    ['print(mw.entity("Seat"):spawn().Driver)'] = 'no field named "Driver"; did you mean "driver"?',
    ["print(mw.settings.limt)"] = 'did you mean "limit"?',
    ['require "Moonwire"'] = 'no module "Moonwire"; did you mean "moonwire"?',
    ["mw.store.sett()"] = 'there is no mw.store.sett; did you mean "set"?',
    ['require "Shared.Rules"'] = 'no module "Shared.Rules"; did you mean "shared.rules"?',
  } do
    it("gets a suggestion in " .. code, function()
      local schema = "entity Seat { driver: player? }\nrequest claim by anyone\nsetting limit: int"
      assert.matches(
        hint,
        inline.error_of(inline.serve, { schema = schema, server = code, ["shared/rules.lua"] = "" }),
        1,
        true
      )
    end)
  end

  it("gets one in a schema and a manifest", function()
    assert.matches('did you mean "Seat"', inline.error_of(inline.serve, { schema = "entity Seat { s: Saet }" }))
    assert.matches('did you mean "bool"', inline.error_of(inline.serve, { schema = "entity Seat { s: boolean }" }))
    assert.matches('no mod "Chat" in mods; did you mean "chat"', inline.error_of(inline.serve, { depends = "Chat" }))
  end)
end)

describe("an optional dependency", function()
  local function user(constraint)
    local script = 'print(">", mw.import "z" and mw.import("z").name())'
    return {
      ["mod.lua"] = ('return { version = "1", optional = { z = "%s" } }'):format(constraint),
      server = script,
      client = script,
    }
  end
  local EXPORT = 'mw.export { name = function() return "z" end }'
  local Z = { server = EXPORT, client = EXPORT }

  it("loads first if it is there, on the server and on clients", function()
    local server = inline.serve_all { a = user "*", z = Z }
    assert.same({ { "z" }, { "z" } }, { inline.said(server), inline.said(server:join "Ada") })
  end)

  it(
    "is not loaded for its own sake",
    function() assert.same({ "nil" }, inline.said(inline.serve_all({ a = user "*", z = Z }, { mods = { "a" } }))) end
  )

  it(
    "must have the right version if it is there",
    function()
      assert.equal(
        "a needs z >=2, but its version is 1.0.0",
        inline.error_of(inline.serve_all, { a = user ">=2", z = Z })
      )
    end
  )
end)

describe("a live server", function()
  local server
  before_each(
    function()
      server = inline.serve {
        schema = "setting size: int = 3\nentity Box { n: int, text: string(200) }\n"
          .. "request put by anyone { text: string(200) }",
        server = [[local box = mw.entity("Box"):spawn({}, "a")
        mw.handle("put", function(_, msg) box.text, garbage = msg.text, ("x"):rep(50000) end)]],
      }
    end
  )

  it("is profiled by callback, message and entity type", function()
    local ada = server:join "Ada"
    for _, letter in ipairs { "a", "b", "c" } do
      ada:ask("put", { text = letter:rep(100) })
    end
    local data, found = select(2, server:ctl "profile"), {}
    for _, item in ipairs(table.move(data.traffic, 1, 2, #data.callbacks + 1, data.callbacks)) do
      found[item.callback or item.name] = item
    end
    local handler = found['the handler of "put"']
    assert.same({ 3, 303 }, { handler.calls, found.put.bytes })
    assert.is_true(handler.time_ms > 0 and handler.allocated_bytes >= 150000)
    assert.near(325, found.Box.bytes, 15)
  end)

  it("evaluates code in a mod as a transaction, and lists entities", function()
    assert.equal("3  nil", (server:ctl "eval m 1 + 2, io"))
    server:ctl "eval m mw.entity('Box'):get('a').n = 5"
    assert.matches("no$", select(2, server:ctl "eval m mw.entity('Box'):get('a').n = 6; error 'no'"))
    assert.equal("eval:1: unexpected symbol near '1'", select(2, server:ctl "eval m 1 +"))
    assert.matches('did you mean "Box"', select(2, server:ctl "entities box"))
    assert.equal("{ size = 3 }", (server:ctl "eval m mw.settings"))
    assert.same({ "m.Box  1", 5 }, { server:ctl "entities", select(2, server:ctl "entities Box").entities[1].n })
  end)
end)

describe("the reference", function()
  local LIST = [[local function list(prefix, functions)
      for name, value in pairs(functions) do
        if type(value) == "function" then print(">", prefix .. name) end
        if type(value) == "table" and not getmetatable(value) then list(prefix .. name .. ".", value) end
      end
    end
    list("mw.", mw)]]
  local METHODS = "get each count on spawn despawn status has_role tell kick"

  it("has every public function, with an example that compiles", function()
    local page, examples = inline.read "docs/reference/api.md", ""
    local prose = page:gsub("```lua\n(.-)```", function(code)
      assert(load(code))
      examples = examples .. code
      return ""
    end)
    local server = inline.serve { server = LIST, client = LIST }
    local names, missing = inline.said(server), {}
    table.move(inline.said(server:join "Ada"), 1, 200, #names + 1, names)
    for method in METHODS:gmatch "%S+" do
      names[#names + 1] = ":" .. method
    end
    for _, name in ipairs(names) do
      local whole = name:gsub("%p", "%%%0") .. "%f[^%w_]"
      missing[#missing + 1] = not (prose:find(whole) and examples:find(whole)) and name or nil
    end
    assert.same({}, missing)
    assert.is_true(#names > 100)
  end)
end)
