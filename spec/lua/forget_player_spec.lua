local inline = require "spec.support.inline"

describe("ctl forget-player", function()
  it("erases an account, tells the mods first, and lets its player start anew", function()
    local server = inline.serve {
      schema = "entity Note saved { text: string(64) }",
      server = [[local Note = mw.entity "Note"
        mw.on("join", function(player) Note:spawn({ owner = player, text = player.name }, player.id) end)
        mw.on("forgotten", function(player) print(">", player.name, player.online) Note:get(player.id).text = "" end)]],
    }
    local ada, ben = server:join "Adalheid", server:join "Ben"
    local key = server:player("Adalheid").account
    server:ctl "grant Adalheid admin"
    server:ctl "allow Adalheid"
    assert.equal("erased the account #1", (server:ctl "forget-player adalheid"))
    assert.same(
      { "kicked", { "Adalheid false" }, "#1" },
      { ada.closed.reason, inline.said(server), server:entity("Note", 1).owner.name }
    )
    assert.equal(1, inline.count(server.log, "ran: forget-player #1"))
    assert.same(
      { "nobody has a role", "no account matches" },
      { server:command "roles", (server:command "accounts Adal") }
    )
    local path = inline.folder(finally) .. "/copy.db"
    server:command { "backup", path }
    assert.same({}, { inline.read(path):lower():find "adalheid", (inline.read(path):find(key)) })
    server:restart()
    assert.equal(3, server:join("Adalheid"):me().id)
    assert.equal("stopped", ben.closed.reason)
  end)

  it("drops the errors that name the player, and no others", function()
    local server =
      inline.serve { server = 'mw.on("join", function(player) error(player.id == 1 and "An, no" or "Another") end)' }
    server:expect_error "An"
    server:join "An"
    server:ctl "forget-player An"
    assert.same({}, server:errors())
    server:join "Ano"
    server:ctl "forget-player Ano"
    assert.equal(1, #server:errors())
  end)

  it("leaves a ban in force, without the name", function()
    local server = inline.serve {}
    server:join "Ada"
    server:ctl "ban Ada forever spam"
    assert.matches("its ban stays", (server:ctl "forget-player Ada"))
    assert.not_matches("Ada", (server:ctl "bans"))
    assert.equal("banned", server:join("Ada").closed.reason)
    assert(server:ctl "unban #1")
    assert.is_nil(server:join("Ada").closed)
  end)
end)
