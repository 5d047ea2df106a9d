--- The limits on phrases and locale files.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local function translate(server, code) return (limits.eval(server, "mw.translate(%s)", code)) end

describe("the limit on", function()
  it("A phrase", function()
    local server = limits.serve { server = "" }
    limits.edge(200, "key has 1 to 200 bytes", function(size) limits.eval(server, 'mw.t(("k"):rep(%d))', size) end)
    limits.edge(
      32,
      "at most 32 values",
      function(count) limits.eval(server, 'mw.t("k", { %s })', limits.times(count, "v# = 1, ")) end
    )
    limits.edge(
      8,
      "nest at most 8 deep",
      function(depth)
        assert.equal("x", translate(server, ('mw.t("{v}", { v = '):rep(depth) .. '"x"' .. (" })"):rep(depth)))
      end
    )
    assert.equal(("x"):rep(2000), translate(server, 'mw.t("{v}", { v = ("x"):rep(2000) })'))
    assert.equal(("x"):rep(1997) .. "…", translate(server, 'mw.t("{v}", { v = ("x"):rep(2001) })'))
  end)

  it("Locale files", function()
    local function with_text(contents) inline.serve { ["locale/en.lua"] = contents } end
    limits.edge(
      2000,
      "longer than 2000 bytes",
      function(size) with_text(('return { k = "%s" }'):format(("x"):rep(size))) end
    )
    limits.edge(
      200,
      "a key has 1 to 200 bytes",
      function(size) with_text(('return { %s = "" }'):format(("k"):rep(size))) end
    )
    limits.edge(
      256 * limits.KIB,
      "larger than 256 KiB",
      function(size) with_text("return {}" .. (" "):rep(size - 9)) end
    )
    limits.edge(200, "at most 200 locale files", function(count)
      local parts = {}
      for number = 1, count do
        parts[("locale/es-%03d.lua"):format(number)] = "return {}"
      end
      inline.serve(parts)
    end)
  end)
end)
