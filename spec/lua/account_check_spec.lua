--- Damage to the accounts of a server that has too many to check at its start.
local inline = require "spec.support.inline"
local past_accounts = require "spec.support.past_accounts"
local stepped_disk = require "spec.support.stepped_disk"

local unindex = past_accounts.unindex

local LOSE_KEY = unindex("accounts_by_key", "accounts (key)", "id = 2400")
local LOSE_KEY_START = unindex("accounts_by_key_start", "accounts (substr(key, 1, 8))", "id = 2400")

--- Leaves the index of each account's names with an empty page of another index for its root.
local LOSE_OWN_NAMES = [[
  CREATE INDEX nothing_at_all ON names (account, name) WHERE 0; PRAGMA writable_schema = ON;
  UPDATE sqlite_schema SET rootpage = (SELECT rootpage FROM sqlite_schema WHERE name = 'nothing_at_all')
    WHERE name = 'sqlite_autoindex_names_1';
  DELETE FROM sqlite_schema WHERE name = 'nothing_at_all';]]

describe("a server with 2,500 accounts", function()
  local folder, sound, server

  local function serve(damage)
    inline.remove(folder)
    folder = inline.folder()
    inline.write(folder, { ["world.db"] = sound })
    local sqlite = assert(io.popen(("sqlite3 -bail '%s/world.db'"):format(folder), "w"))
    sqlite:write(damage)
    assert(sqlite:close())
    server = stepped_disk.serve({}, folder)
  end

  setup(function()
    folder = inline.folder()
    past_accounts.write(folder .. "/world.db", 2500, { roles = "iif(n = 2400, 'admin', '')" })
    server = stepped_disk.serve({}, folder)
    server:join "Ada"
    server.node:call "stop"
    server.node:close()
    sound = inline.read(folder .. "/world.db")
  end)
  after_each(function() server.node:close() end)
  teardown(function() inline.remove(folder) end)

  it("finds no damage in sound ones, while players join", function()
    serve ""
    server:join "Ben"
    server:advance(0.5)
    assert.same({ 1, 0 }, { inline.count(server.log, "checked, and sound"), inline.count(server.log, "damaged") })
  end)

  it("does not take a key that one index has lost for a stranger's, even before the check reaches it", function()
    serve(LOSE_KEY)
    assert.equal(0, inline.count(server.log, "damaged"))
    assert.matches("index of accounts lacks #2400", select(2, server:ctl("ban " .. past_accounts.key(2400))))
  end)

  for _, case in ipairs {
    { "accounts_by_key lacks a row", LOSE_KEY },
    { "accounts_by_key_start lacks a row", LOSE_KEY_START },
    {
      "accounts_with_roles lacks a row",
      unindex("accounts_with_roles", "accounts (id) WHERE roles != ''", "id = 2400"),
    },
    { "a row of accounts does not match", "UPDATE accounts SET roles = 'admin' WHERE id = 7" },
    { "keys is whole", LOSE_KEY .. LOSE_KEY_START, is_unsafe = true },
    { "an account is missing", "DELETE FROM accounts WHERE id = 2400" },
    { "a row of names does not match", "UPDATE names SET chosen = 0 WHERE account = 2400", is_unsafe = true },
    { "sqlite_autoindex_names_1 lacks a row", LOSE_OWN_NAMES, is_unsafe = true },
    {
      "names_by_exact lacks a row",
      unindex("names_by_exact", "names (exact, has_role, chosen, account)", "account = 2400"),
      is_unsafe = true,
    },
    {
      "names_by_folded lacks a row",
      unindex("names_by_folded", "names (folded, has_role, chosen, account)", "account = 2400"),
      is_unsafe = true,
    },
  } do
    it(("logs that %s, and %s newcomers"):format(case[1], case.is_unsafe and "refuses" or "admits"), function()
      serve(case[2])
      server:advance(0.5)
      assert.same({ 1, 0 }, { inline.count(server.log, case[1]), inline.count(server.log, "checked, and sound") })
      assert.is_nil(server:join("Ada").closed)
      assert.equal(not case.is_unsafe, not server:join("Ben").closed)
      assert.equal(case.is_unsafe and 1 or 0, inline.count(server.log, '"Ben" may be taken'))
    end)
  end
end)
