--- The limits on accounts, and on lists of them.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"
local past_accounts = require "spec.support.past_accounts"

local ctl, eval = limits.ctl, limits.eval

describe("the limit on", function()
  it("Accounts", function()
    local last = "INSERT INTO accounts VALUES (4294967293, 'ff', 'Last', '');"
    local server = past_accounts.serve(
      { schema = "event hi { }", client = "mw.handle('hi', function() print '> hi' end)" },
      1,
      { sql = last }
    )
    local ada = server:join "Ada"
    assert.equal(4294967294, ada:me().id)
    eval(server, "mw.send(mw.player(4294967294), 'hi', {})")
    server:advance(0.2)
    assert.same({ "hi" }, inline.said(ada))
  end)

  it("Accounts that `roles`, `allowlist` or `release_name` lists", function()
    local allowed = "INSERT INTO allowed SELECT key FROM accounts;"
    for count, more in pairs { [1000] = false, [1001] = true } do
      local server = past_accounts.serve({}, count, { name = "'Guest'", roles = "'member'", sql = allowed })
      for command, key in pairs { roles = "players", allowlist = "allowed" } do
        local some = ctl(server, command)
        assert.same({ 1000, more, count }, { #some[key], some.more == true, #ctl(server, command, "--all")[key] })
      end
      assert.equal(1000, #ctl(server, "release_name", "Guest").ids)
      assert.is_nil(server:join("Guest").closed)
    end
  end)

  it("Players that `mw.find_player` lists for a name that several have had", function()
    for _, count in ipairs { 10, 11, 500 } do
      local server = past_accounts.serve({ server = "" }, count, { name = "'Guest'" }, { reserve_names = false })
      assert.equal(10, eval(server, "#select(2, mw.find_player 'guest')"))
    end
  end)

  it("Accounts offered for a name that several have had", function()
    local server = past_accounts.serve({}, 11, { name = "'Guest'" })
    local _, offered = inline.error_of(ctl, server, "grant", "Guest", "admin"):gsub("#%d+", "")
    assert.equal(10, offered)
  end)
end)
