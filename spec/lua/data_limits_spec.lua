--- The limits on data files, JSON and dates.
local limits = require "spec.support.limits"

local MIB, edge, eval, serve = limits.MIB, limits.edge, limits.eval, limits.serve

describe("the limit on", function()
  it("A file for `mw.asset`", function()
    edge(
      16 * MIB,
      'mw.asset reads at most 16 MiB, and "assets/big" is larger',
      function(n) assert.equal(n, eval(serve { ["assets/big"] = ("x"):rep(n) }, "#mw.asset 'assets/big'")) end
    )
  end)

  it("A JSON text", function()
    local server = serve {}
    edge(
      4 * MIB,
      "the text is larger than 4194304 bytes",
      function(n) assert.equal(n - 2, eval(server, [[#assert(mw.json.decode('"' .. ("x"):rep(%d) .. '"'))]], n - 2)) end
    )
    edge(
      4 * MIB,
      "too large; the limit is 4194304 bytes",
      function(n) assert.equal(n, eval(server, "#mw.json.encode { ('x'):rep(%d), '\\n' }", n - 9)) end
    )
    edge(
      32,
      "line 33, column 1: arrays and objects nest deeper than 32",
      function(n) eval(server, "#assert(mw.json.decode %q)", ('["\\"[",\n'):rep(n) .. 0 .. ("]"):rep(n)) end
    )
    edge(
      32,
      "tables nest deeper than 32",
      function(n) assert.equal(2 * n, eval(server, "#mw.json.encode(%s)", ("{"):rep(n) .. ("}"):rep(n))) end
    )
  end)

  it("A date; a format for `mw.date`", function()
    local server, says = serve {}, "a date must be in the years 1970 to 9999"
    edge(253402300799, says, function(n) assert.equal("9999-12-31", eval(server, "mw.date('%%F', %d)", n)) end)
    edge(
      0,
      says,
      function(n) assert.equal(0, eval(server, "mw.utc { year = 1970, month = 1, day = 1, sec = %d }", -n)) end
    )
    edge(
      256,
      "format is longer than 256 bytes",
      function(n) assert.equal(n, eval(server, "#mw.date(('x'):rep(%d))", n)) end
    )
  end)
end)
