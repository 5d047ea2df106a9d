--- What a server checks of its accounts when it starts, and what later.
local past_accounts = require "spec.support.past_accounts"
local process = require "spec.support.process"
local uv = require "luv"

describe("the limit on", function()
  it("Accounts that are checked at the start", function()
    local scene = process.scene()
    finally(function() scene:close() end)
    scene:write_mod("m", {})
    local function sqlite(statement) assert.equal(0, scene:spawn("sqlite3", { "data/world.db", statement }):wait()) end
    assert(uv.fs_mkdir(scene.folder .. "/data", tonumber("700", 8)))
    past_accounts.write(scene.folder .. "/data/world.db", 1001)
    assert.equal(0, scene:serve():stop())

    sqlite "UPDATE accounts SET roles = 'admin' WHERE id = 7"
    local server = scene:serve()
    assert.same({ "#7", "Past8" }, scene:ctl("eval", "m", "return mw.player(7).name, mw.player(8).name").values)
    scene:start("ctl", "roles"):expect "damaged %(a row of accounts does not match its checksum%)"
    assert.equal(0, server:stop())

    sqlite "UPDATE progress SET commits = commits + 1"
    scene:start("serve", "--listen=127.0.0.1:0"):expect "a row of progress does not match its checksum"
    sqlite "UPDATE progress SET commits = commits - 1; DELETE FROM accounts WHERE id = 1001"
    scene:start("serve", "--listen=127.0.0.1:0"):expect "a row of accounts does not match its checksum"
  end)
end)

describe("a player whose account is damaged", function()
  local LOSE_KEY = past_accounts.unindex("accounts_by_key", "accounts (key)", "id = 1002")

  for what, damage in pairs { row = "UPDATE accounts SET roles = 'admin' WHERE id = 1002", index = LOSE_KEY } do
    it(("in its %s is turned away with that reason, and the server goes on"):format(what), function()
      local scene = process.scene()
      finally(function() scene:close() end)
      scene:write_mod("m", {})
      assert(uv.fs_mkdir(scene.folder .. "/data", tonumber("700", 8)))
      past_accounts.write(scene.folder .. "/data/world.db", 1001)
      local server = scene:serve()
      local ada = scene:join "Ada"
      server:expect "Ada joined"
      ada:stop()
      assert.equal(0, server:stop())
      assert.equal(0, scene:spawn("sqlite3", { "data/world.db", damage }):wait())

      server = scene:serve()
      scene
        :start("join", scene.address, "--headless", "--name", "Eve", "--home", "Ada")
        :expect "cannot read your account"
      server:expect "the database is damaged"
      scene:join "Ben"
      server:expect "Ben joined"
      assert.equal(1003, scene:ctl("eval", "m", "return mw.players()[1].id").values[1])
    end)
  end
end)
