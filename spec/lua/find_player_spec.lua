local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local COMMANDS = [[mw.command("/who <who:account>", function(_, args) return "#" .. args.who.id end)]]

--- What `mw.find_player` gives: an id, a list of them, or nil.
local function find(server, name)
  return limits.eval(
    server,
    [[local player, namesakes = mw.find_player(%q)
      for index, other in ipairs(namesakes or {}) do namesakes[index] = other.id end
      return player and player.id or namesakes]],
    name
  )
end

local function visit(server, name, account)
  local player = server:join(name, { account = account })
  assert.is_nil(player.closed)
  player:leave()
  server:advance(0.1)
end

describe("mw.find_player", function()
  it("finds a player in any spelling or by id, online or not, and after a restart", function()
    local server = limits.serve { server = COMMANDS }
    visit(server, "Émile Z")
    server:restart()
    server:join "Ben"
    for name, id in pairs { ["Émile Z"] = 1, ["éMILE z"] = 1, ["E\u{301}mile Z"] = 1, ["#1"] = 1, bEN = 2 } do
      assert.equal(id, find(server, name))
    end
    for _, name in ipairs { "Emil", "", "#0", "#3", "#99999999999999999999", ("x"):rep(1000) } do
      assert.is_nil(find(server, name))
    end
    assert.is_true(limits.eval(server, [[mw.find_player "\xff" == nil]]))
    assert.matches("must be a string, not number", inline.error_of(limits.eval, server, "mw.find_player(1)"))
  end)

  it("gives a reserved name to its holder, until it is released", function()
    local server = limits.serve { server = "" }
    visit(server, "Ada", "first")
    visit(server, "Bea", "first")
    assert.same({ 1, 1 }, { find(server, "ada"), find(server, "bea") })
    assert(server:ctl "release_name Ada")
    assert.is_nil(find(server, "ada"))
    visit(server, "Ada", "second")
    assert.equal(2, find(server, "ada"))
  end)

  it("does not guess between those who have had a name that is not reserved", function()
    local server = limits.serve({ server = COMMANDS }, { reserve_names = false })
    visit(server, "Ada", "first")
    assert.equal(1, find(server, "ada"))
    local second = server:join("ADA", { account = "second" })
    assert.equal(2, find(server, "Ada"))
    second:leave()
    local ben = server:join "Ben"
    assert.same({ 1, 2 }, find(server, "Ada"))
    assert.matches('one of the players who have had that name: #1, #2, not "ada"', ben:say "/who ada")
    visit(server, "Cleo", "second")
    assert.equal(1, find(server, "Ada"))
    assert(server:ctl "grant #2 admin")
    assert.equal(2, find(server, "Ada"))
  end)

  it("finds only those who are online on a client", function()
    local server = limits.serve { client = COMMANDS }
    visit(server, "Ada")
    local ben = server:join "Ben"
    assert.equal("#2", ben:say "/who BEN")
    assert.matches("^Usage", ben:say "/who Ada")
  end)
end)

describe("a command's argument of the type account", function()
  it("tells nothing of the accounts to a player who may not use the command", function()
    local server = limits.serve { server = 'mw.command("/who <who:account>", { by = "host" }, print)' }
    assert.equal("You are not allowed to do that.", server:join("Ben"):say "/who Zed")
  end)

  it("takes a name or an id, from a player without scripts or from the operator", function()
    local server = limits.serve { server = COMMANDS }
    visit(server, "Mary Ann")
    local ben = server:join("Ben", { scripts = false })
    assert.same({ "#1", "#1", "#2" }, { ben:say '/who "mary ann"', ben:say "/who #1", (ben:say "/who ben") })
    assert.equal("#1", (server:ctl "/who #1"))
    assert.matches('who must be the name or #id of a player who has joined, not "Zed"', ben:say "/who Zed")
  end)
end)
