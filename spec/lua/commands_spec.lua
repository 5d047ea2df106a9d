local inline = require "spec.support.inline"

describe("typed commands", function()
  local server, ada

  before_each(function()
    server = inline.serve {
      schema = "setting n: int(-5..5)\nsetting on: bool\nsetting word: string(9)\nsetting at: vec2",
      client = [[mw.on("setting", function(name) print(">", name, mw.settings[name]) end)
        mw.command("/local", { help = "Runs here." }, function() return "here" end)]],
      server = [[
        mw.command("/give <who:player> <n:int> [how:fast|slow]", { help = "Give." }, function(player, args)
          mw.settings.n = 1
          if args.n == 0 then return mw.deny("zero", "Give something.") end
          return ("%s gives %s %d %s"):format(player and player.name, args.who.name, args.n, args.how)
        end)
        mw.command("/secret", { by = "host" }, function() return "hush" end)
        mw.command("/echo <text:text>", {}, function(_, args) return args.text end)
        mw.command("/later", {}, function() mw.sleep(1); return "awake" end)]],
    }
    ada = server:join "Ada Byron"
  end)

  it("parse their arguments, for a player or the operator", function()
    assert.equal("Ada Byron gives Ada Byron 3 slow", ada:say '/give "ada byron" 3 SLOW')
    assert.equal("nil gives Ada Byron 3 nil", (server:ctl 'give "Ada Byron" 3'))
    assert.equal('a  "b"', ada:say '/echo   a  "b" ')
  end)

  it("say what is wrong with them", function()
    assert.matches('(n must be a whole number, not "x")', ada:say "/give #1 x", 1, true)
    assert.matches("(n is missing)", ada:say "/give #1", 1, true)
    assert.matches("must be one of fast, slow", ada:say "/give #1 1 soon")
    assert.matches("must be the name of a player", ada:say "/give Ben 1")
    assert.equal("There is no /nope here. Try /help.", ada:say "/nope")
    assert.equal("This server has no chat.", ada:say "hello")
    assert.matches("at most 1000 bytes", ada:say(("x"):rep(1001)))
  end)

  it("are undone by a denial, which is red for a player and a failure for the operator", function()
    ada:say "/give #1 0"
    assert.same({ text = "Give something.", style = "red" }, ada.chat[1])
    assert.same({ nil, "Give something." }, { server:ctl "/give #1 0" })
    assert.equal(0, select(2, server:ctl "settings").settings["m.n"])
  end)

  it("check who gives them, and /help lists only those that one may use", function()
    assert.equal("You are not allowed to do that.", ada:say "/secret")
    ada:say "/help"
    assert.same(
      { 0, 1, 1 },
      { inline.count(ada.chat, "/secret"), inline.count(ada.chat, "/give"), inline.count(ada.chat, "/local") }
    )
    server:ctl "grant #1 admin"
    assert.equal("hush", ada:say "/secret")
  end)

  it("may wait, and may run on the client", function()
    assert.is_nil(ada:say "/later")
    server:advance(1)
    assert.same({ "awake", "here" }, { ada.chat[1].text, ada:say "/local" })
  end)

  it("lose nothing of a long paste", function()
    for number = 1, 120 do
      ada.node:call("line", "/echo " .. number)
    end
    server:advance(15)
    assert.same({ 120, "120" }, { #ada.chat, ada.chat[120].text })
  end)

  it("cannot be defined by two mods", function()
    local twice = { server = 'mw.command("/go", {}, print)' }
    assert.equal("b defines /go, which a already has", inline.error_of(inline.serve_all, { a = twice, b = twice }))
  end)

  it("set settings by their type, and clients hear of it", function()
    for _, line in ipairs { "m.n -3", "m.on yes", "m.word 12" } do
      assert(server:ctl("set " .. line))
    end
    assert.same({ "n -3", "on true", "word 12" }, inline.said(ada))
    assert.same({ x = 1, y = 2 }, select(2, server:ctl 'set m.at "{ x = 1, y = 2 }"').value)
  end)

  it("tell the operator what is wrong", function()
    for line, problem in pairs {
      ["set m.n 6"] = "m.settings.n: 6 is outside -5..5",
      ["set m.n lots"] = "m.settings.n: expected an integer, got string",
      ["set m.x 1"] = 'm has no setting "x"; it has: at, n, on, word',
      ["set m.n"] = "usage: set MOD.NAME VALUE",
      ["reload x"] = 'no mod "x" is running; there are: m',
      ["grant Ben admin"] = 'no player "Ben" has joined this server',
      ["revoke #1 admin"] = 'Ada Byron does not have the role "admin"; they have: none',
      ["frobnicate"] = 'unknown command "frobnicate"; "help" lists them',
    } do
      assert.same({ nil, problem }, { server:ctl(line) })
    end
  end)
end)

describe("whether a client can chat", function()
  local SAY = 'mw.command("/say <line:text>", print)'

  it("follows the server's mods", function()
    local server = inline.serve { server = SAY }
    server:advance(0.1)
    local ada = server:join("Ada", { scripts = false })
    assert.is_true(ada.node:call "has_chat")
    server:reload("m", { ["server.lua"] = "" })
    assert.is_false(ada.node:call "has_chat")
    assert.is_false(server:join("Ben").node:call "has_chat")
    server:rollback "m"
    assert.is_true(ada.node:call "has_chat")
  end)

  it(
    "counts a /say of its own",
    function() assert.is_true(inline.serve({ client = SAY }):join("Ada").node:call "has_chat") end
  )
end)
