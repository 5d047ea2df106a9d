--- Whose a name is, and how commands find it. admin_spec.lua has which names are sound.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"
local test = require "moonwire.test"

describe("a name", function()
  local server

  before_each(
    function()
      server = inline.serve {
        schema = "request build by role(builder)",
        server = [[mw.handle("build", function() end)
        mw.command("/find <who:player>", {}, function(_, args) return "found " .. args.who.name end)]],
        client = 'mw.command("/near <who:player>", {}, function(_, args) return "near " .. args.who.name end)',
      }
    end
  )

  local function refusal(name, account)
    local client = server:join(name, { account = account })
    local why = client.closed and client.closed.text
    if not why then client:leave() end
    return why
  end

  it("belongs to the key that first used it, across a restart and under another name", function()
    assert.is_nil(refusal "Ada")
    assert.is_nil(refusal("Countess", "Ada"))
    server:restart()
    for _, name in ipairs { "Ada", "ADA", "\u{410}da", "Countess" } do
      assert.matches("belongs to another player", refusal(name, "stranger"))
    end
    assert.is_nil(refusal "Ada")
  end)

  it("can be released by an operator, and then takes no role with it", function()
    local ada = server:join "Ada"
    assert(server:ctl "grant Ada admin")
    assert.matches("kick them first", select(2, server:ctl "release_name Ada"))
    ada:leave()
    assert(server:ctl "release_name ada")
    server:join("Ada", { account = "newcomer" })
    assert.is_false(server:player("Ada"):has_role "admin")
    assert.matches("nobody has the name", select(2, server:ctl "release_name Zed"))
  end)

  it("that was generated keeps nobody out once its player has left, and never takes a chosen one", function()
    assert.is_nil(refusal "Ada")
    local guest = server:join("Ada", { account = "guest", any_name = true })
    assert.equal("Ada2", guest:me().name)
    guest:leave()
    assert.is_nil(refusal "Ada2")
  end)

  it("that was generated is held across a restart for as long as its player has a role", function()
    server:join("Guest", { any_name = true }):leave()
    assert(server:ctl "grant Guest builder")
    server:restart()
    assert.matches("belongs to another player", refusal("Guest", "stranger"))
    assert(server:ctl "revoke Guest builder")
    assert.is_nil(refusal("Guest", "stranger"))
  end)

  for name, spellings in pairs {
    ["Иван"] = { "иван", "ИВАН" },
    ["Zo\u{EB}"] = { "zoe\u{308}", "ZO\u{CB}" },
    ["Σοφος"] = { "ΣΟΦΟΣ" },
    ["민준"] = { "\u{1106}\u{1175}\u{11AB}준" },
  } do
    it("is found in any spelling that no other player could have: " .. name, function()
      local client = server:join(name)
      for _, spelling in ipairs(spellings) do
        assert.equal("found " .. name, client:say("/find " .. spelling))
        assert.equal("near " .. name, client:say("/near " .. spelling))
        assert.equal(name, limits.ctl(server, "grant", spelling, "builder").name)
      end
    end)
  end

  it("is taken by unban as bans lists it, though its player has another by now or never joined", function()
    assert.is_nil(refusal "Ada")
    assert(server:ctl "ban Ada")
    assert(server:ctl "release_name Ada")
    assert(server:ctl("ban " .. ("ab"):rep(32)))
    for _, ban in ipairs(limits.ctl(server, "bans").bans) do
      limits.ctl(server, "unban", ban.name)
    end
    assert.same({}, limits.ctl(server, "bans").bans)
  end)

  it("stands in a table's column by its width on a screen", function()
    for _, name in ipairs { "abcdef", "太郎丸", "Zoe\u{308}abc", "Иванов" } do
      server:join(name)
    end
    local rest = {}
    for line in server:ctl("players"):gmatch "\n([^\n]+)" do
      rest[#rest + 1] = line:match "^%S+ +%S+( +)"
    end
    assert.same({ "  ", "  ", "  ", "  " }, rest)
  end)

  it("gets a role that nothing names only with a warning", function()
    server:join "Ada"
    assert.matches('warning: no schema or command names the role "admni".*admin', (server:ctl "grant Ada admni"))
    assert.not_matches("warning", (server:ctl "grant Ada builder"))
  end)
end)

describe("the shipped mods", function()
  it("take names of the greatest length", function()
    local server = test.server { dir = "mods", mods = { "chat", "crewswap", "datacenter", "railway" } }
    local first, second = server:join(("𠮷"):rep(24), { host = true }), server:join(("𠮟"):rep(24))
    server:advance(10)
    local taken = server:entities "Character"
    for _, character in ipairs(taken) do
      if character.controller == first:me() then second:say("/swap " .. character.name) end
    end
    second:say(("/w %s hello"):format(first.name))
    server:advance(1)
    assert.equal(1, inline.count(first.chat, second.name .. " whispers"))
    assert.equal(1, inline.count(second.toasts, first.name))
  end)
end)
