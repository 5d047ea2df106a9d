--- What `check` finds by reading a mod's scripts.
local lint = require "moonwire.shared.mod.lint"

local function warnings_for(source)
  return lint.warnings { name = "m", files = { ["server.lua"] = source }, hashes = { ["assets/items.json"] = "" } }
end

describe("check", function()
  it("names what to use in place of a standard function that mods lack", function()
    assert.same(
      { "m/server.lua:1:7: a mod has no os.time; use mw.utc", "m/server.lua:2:1: a mod has no io.open; use mw.asset" },
      warnings_for 'print(os.time())\nio.open "x"'
    )
    assert.same({}, warnings_for 'print(game.os.time, "os.date") -- os.clock()\nif io then io.open "x" end')
  end)

  it("finds a data file that is named in full and is not there", function()
    local expected = 'm/server.lua:1:1: there is no file "assets/itms.json"; did you mean "assets/items.json"?'
    assert.same({ expected }, warnings_for 'mw.asset "assets/itms.json"')
    assert.same({ expected }, warnings_for 'mw.asset("assets/itms.json")')
    assert.same({}, warnings_for 'mw.asset "assets/items.json"; mw.asset("assets/" .. name)')
  end)
end)
