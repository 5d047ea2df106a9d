--- How an operator's line reaches `eval` and a mod's command, and how `eval` shows what it returns.
local inline = require "spec.support.inline"

local server

before_each(
  function()
    server = inline.serve {
      schema = 'setting motd: string(40) = ""',
      server = [[mw.command("/note <who> <what:text>", {}, function(_, args) return args.who .. "|" .. args.what end)]],
    }
  end
)

describe("a line for ctl", function()
  it("keeps the quotes and the spaces of code", function()
    assert.equal('a  "b"', (server:ctl [[eval m "a  " .. '"b"']]))
    assert.equal("x", (server:ctl 'eval m "x"'))
    assert.equal("3", (server:ctl 'eval m #"a b" --json'))
  end)

  it("gives a mod's command what a player who typed it would", function()
    assert.equal('Ada B|said  "hi" twice', (server:ctl 'note "Ada B" said  "hi" twice'))
    assert.equal('Ada|"hi"', (server:ctl '/note Ada "hi"'))
    assert.matches("does not take %-%-dry%-run", select(2, server:ctl "note Ada hi --dry-run"))
  end)

  it("can be a list of words, as from a shell, whose text gains no quotes", function()
    assert.equal('Ada B|said "hi" twice', (server:ctl { "note", "Ada B", 'said "hi"', "twice" }))
    assert(server:ctl { "set", "m.motd", 'a "b"' })
    assert.equal('a "b"', server:eval("m", "mw.settings.motd"))
    assert.matches("give each word", select(2, server:ctl { "kick Ada" }))
  end)
end)

describe("eval", function()
  it("shows each kind of key so that it could be typed again, in order", function()
    for _, code in ipairs {
      "{}",
      '{ "a", "b", [-1] = 1, [2.5] = 2, [9] = 3, [10] = 4 }',
      '{ ["1"] = 1, ["a b"] = 2, ["end"] = 3, [true] = false, plain = { [2] = "x\\ny" } }',
    } do
      assert.equal(code, (server:ctl("eval m " .. code)))
    end
  end)

  it("shows a player who is a key by name", function()
    server:join "Ada"
    assert.equal("{ [Ada] = 5 }", (server:ctl "eval m { [mw.players()[1]] = 5 }"))
  end)

  it("returns its results to a spec, and raises its error there", function()
    assert.same({ n = 3, 1, nil, { x = "y" } }, table.pack(server:eval("m", 'return 1, nil, { x = "y" }')))
    assert.error_matches(function() server:eval("m", 'error "no"') end, "no")
  end)
end)
