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
