local inline = require "spec.support.inline"
local process = require "spec.support.process"
local uv = require "luv"

local function bank(word)
  return {
    ["assets/big"] = inline.noise(1500000),
    ["assets/rates"] = ("x"):rep(5000),
    server = ([[mw.command("/earn", {}, function(player)
      mw.store.set(player.id, (mw.store.get(player.id) or 0) + 1)
      return ("%s %%d of %%d"):format(mw.store.get(player.id), #mw.asset "assets/rates")
    end)]]):format(word),
  }
end

describe("backups", function()
  local scene

  before_each(function()
    scene = process.scene()
    scene:write_mod("bank", bank "gold")
  end)
  after_each(function() scene:close() end)

  local function earn(player, expected)
    player:type "/earn"
    player:expect(expected)
  end

  local function found(pattern)
    local child = scene:spawn("sh", { "-c", "ls -d " .. pattern })
    child:wait()
    return child.out:match "[^\n]+"
  end

  local function read(path) return inline.read(scene.folder .. "/" .. path) end

  it("come on a schedule, and only the newest are kept", function()
    inline.write(
      scene.folder .. "/data/backups",
      { ["mine.db"] = "mine", ["auto-2001-01-01-000000.db.7.tmp"] = "left by a kill" }
    )
    local server = scene:serve("--backup-every", "1s", "--backup-keep", "2")
    scene:ctl "backup"
    server:expect "backed up to.*backed up to.*backed up to.*backed up to"
    server:stop()
    scene:serve("--backup-every", "never")
    local listed, kinds = scene:ctl "backups", {}
    for index, backup in ipairs(listed.backups) do
      kinds[index] = backup.kind
    end
    assert.same(
      { { "auto", "auto", "manual" }, "mine" },
      { kinds, read "data/backups/mine.db", listed.next_at, found "data/backups/*tmp*" }
    )
  end)

  it("are on by default, and one that fails is reported", function()
    local server = scene:serve()
    assert.near(os.time() + 300, scene:ctl("backups").next_at, 60)
    server:stop()
    inline.write(scene.folder, { blocked = "a file" })
    scene
      :serve("--backup-every", "1s", "--backup-folder", "blocked")
      :expect "error.*the automatic backup failed: blocked is not a folder"
    assert.matches("is not a folder", scene:ctl("backups").failure.problem)
  end)

  it("rebuild a server in an empty folder, whose players rejoin with no warning", function()
    local server = scene:serve("--server-name", 'Moon "base"', "--password", "sesame")
    earn(scene:join("Ada", "--password", "sesame"), "gold 1 of 5000")
    scene:ctl("grant", "Ada", "admin")
    scene:write_mod("bank", bank "an edit that never ran")
    scene:ctl("backup", "one.db")
    server:stop()

    local new = process.scene()
    finally(function() new:close() end)
    local restored = new:run("restore-backup", scene.folder .. "/one.db")
    assert.matches(
      "bank, in mods\nStart the server with: %S+ serve %-%-config server.lua\n$",
      restored.out .. restored.err
    )
    new:start("serve", "--config", "server.lua", "--listen", scene.address):expect "listening on"
    assert.matches("needs a password", scene:join("Ben"):expect "[^\n]*password[^\n]*")
    local ada = scene:join("Ada", "--password", "sesame")
    earn(ada, "gold 2 of 5000")
    assert.is_true(inline.noise(1500000) == inline.read(new.folder .. "/mods/bank/assets/big"))
    assert.not_matches("key", ada.out .. ada.err)
    assert.same({ 'Moon "base"', "Ada" }, { new:ctl("status").name, new:ctl("roles").players[1].name })
    assert.equal(tonumber("600", 8), uv.fs_stat(new.folder .. "/server.lua").mode & 511)
    assert.matches("a server is using data", new:run("restore-backup", scene.folder .. "/one.db").err)
  end)

  it("keep all that a restore replaces, and leave alone what is the same", function()
    local config = '-- mine\r\nreturn { data = "state", load = { "bank", "other" }, listen = "127.0.0.1:0" }\r\n'
    scene:write_mod("other", { ["spec/a_spec.lua"] = "" })
    inline.write(scene.folder, { ["my.lua"] = config })
    scene.budget_ms = nil
    local server = scene:start("serve", "--config", "my.lua")
    server:expect "listening on"
    scene:ctl("--config", "my.lua", "backup", "one.db")
    scene:ctl("--config", "my.lua", "eval", "bank", 'mw.store.set("later", "precious")')
    server:stop "sigkill"
    scene:write_mod("bank", bank "silver")
    inline.write(scene.folder, { ["my.lua"] = config .. "-- edited" })

    assert.equal(0, scene:run("restore-backup", "--config", "my.lua", "one.db").code)
    assert.same({ config, config .. "-- edited" }, { read "my.lua", read(found "before-restore-*/my.lua") })
    assert.matches("gold", read "mods/bank/server.lua")
    assert.matches("silver", read(found "mods/.before-restore-*/bank/server.lua"))
    assert.same({ "" }, { read "mods/other/spec/a_spec.lua", found "state/before*/server.key" })
    for folder, expected in pairs { state = "nil", [found "state/before-restore-*"] = "precious" } do
      server = scene:serve("--data", folder)
      assert.equal(expected, scene:run("ctl", "--data", folder, "eval", "bank", 'mw.store.get "later"').out:match "%a+")
      server:stop()
    end
  end)

  it("are refused, with nothing touched, if they are damaged, too new, or would write elsewhere", function()
    local server = scene:serve()
    scene:ctl("backup", "one.db")
    server:stop()
    local whole, world = read "one.db", read "data/world.db"
    local at = whole:find(inline.noise(1500000):sub(5000, 5100), 1, true) or #whole // 2
    inline.write(scene.folder, { ["cut.db"] = whole:sub(1, #whole // 2), ["text.db"] = "hello", ["empty.db"] = "" })
    inline.write(scene.folder, { ["flipped.db"] = whole:sub(1, at) .. "spoilt" .. whole:sub(at + 7) })
    for name, says in pairs {
      cut = "damaged",
      flipped = "damaged",
      text = "damaged",
      empty = "not Moonwire's",
      none = "no such file",
    } do
      assert.matches("cannot use the backup .*" .. says, scene:run("restore-backup", name .. ".db").err)
    end
    for says, files in pairs {
      ["format 2, from a newer Moonwire"] = { ["backup.json"] = '{"format":2}' },
      ["list of files is damaged"] = {
        ["backup.json"] = '{"format":1,"mods":[]}',
        ["server.key"] = "",
        ["server.lua"] = "",
        ["mods/../../x"] = "",
      },
    } do
      local node = require("moonwire.core").node()
      inline.write(scene.folder, { ["forged.db"] = world })
      node:call("backup_file", "begin", scene.folder .. "/forged.db")
      for path, contents in pairs(files) do
        node:call("backup_file", "add", path, contents)
      end
      node:call("backup_file", "finish")
      assert.matches(says, scene:run("restore-backup", "forged.db").err)
    end
    assert.same({ true }, { world == read "data/world.db", found "data/before*", found "server.lua" })
  end)

  it("still work when they are copied into the place of a world, which then does not keep the key", function()
    local server = scene:serve()
    scene:ctl("backup", "one.db")
    server:stop()
    inline.write(scene.folder, { ["data/world.db"] = read "one.db" })
    scene:serve():stop()
    local tables = scene:spawn("sqlite3", { "data/world.db", ".tables" })
    tables:wait()
    assert.same({ "accounts" }, { tables.out:match "accounts", tables.out:match "backup_files" })
  end)

  it("can be gone back to while the server runs, unless its mods do not start on one", function()
    local server = scene:serve()
    server:stop()
    server = scene:start("serve", "--listen", scene.address)
    server:expect "listening on"
    local ada = scene:join "Ada"
    earn(ada, "gold 1")
    local name = scene:ctl("backup").file:match "[^/]*$"
    earn(ada, "gold 2")
    scene:write_mod("bank", { server = 'error "not today"' })
    assert.matches("nothing was changed.*not today", scene:run("ctl", "restore-backup", name).err)
    assert.matches("there is no backup", scene:run("ctl", "restore-backup", "../world.db").err)
    scene:write_mod("bank", bank "silver")
    assert.matches("nothing was changed: a restart would not run bank as", scene:run("ctl", "restore-backup", name).err)
    scene:ctl "reload"
    assert.same({ "bank" }, scene:ctl("restore-backup", "data/backups/" .. name).changed_mods)
    server:expect "the world before is in data/before%-restore.*Ada joined"
    ada:expect "Reconnected.*joined"
    earn(ada, "silver 2")
  end)

  it("let nobody in whom the running server keeps out, when it goes back to one", function()
    local server = scene:serve()
    scene:ctl("ban", "10.0.0.1")
    local path = scene:ctl("backup").file
    assert.equal(tonumber("600", 8), uv.fs_stat(scene.folder .. "/" .. path).mode & 511)
    scene:ctl("password", "sesame")
    scene:ctl("unban", "10.0.0.1")
    scene:ctl("ban", "10.0.0.2")
    scene:ctl("restore-backup", path)
    scene.address = server:expect "the world before is in.*listening on (%S+)"
    assert.equal("10.0.0.2", scene:run("ctl", "bans").out:gsub("10.0.0.1", "0.0"):match "[%d.]*%.%d+")
    scene:join("Ben"):expect "needs a password"
    earn(scene:join("Ada", "--password", "sesame"), "gold 1")
  end)

  it("bring back no role, invite, secret or account that was withdrawn since", function()
    scene:write_mod("diary", {
      schema = "setting token: string(20) secret",
      server = [[mw.on("join", function(player) mw.store.set(player.name .. player.account, true) end)
        mw.on("forgotten", function(player) mw.store.delete(player.name .. player.account) end)
        function count() local n = 0 for _ in mw.store.each() do n = n + 1 end return n end]],
    })
    local server = scene:serve()
    server:stop()
    server = scene:start("serve", "--listen", scene.address)
    server:expect "listening on"
    local function visit(name)
      local player = scene:join(name)
      player:expect "joined"
      player:stop()
    end
    visit "Ada"
    visit "Ben"
    scene:ctl("grant", "Ada", "admin")
    scene:ctl("set", "diary.token", "leaked")
    scene:ctl("allowlist", "on")
    local invite, path = scene:ctl("invite").invite, scene:ctl("backup").file
    scene:ctl("revoke", "Ada", "admin")
    scene:ctl("set", "diary.token", "replaced")
    scene:ctl("invite", "revoke")
    scene:ctl("forget-player", "Ben")
    scene:ctl("allowlist", "off")
    visit "Ben"
    scene:ctl("grant", "Ben", "builder")
    scene:ctl("allowlist", "on")
    scene:ctl("restore-backup", path)
    server:expect "the world before is in.*listening on"
    local accounts = {}
    for _, account in ipairs(scene:ctl("accounts").accounts) do
      accounts[account.id] = account.name .. " " .. table.concat(account.roles)
    end
    assert.same({ "Ada ", "#2 ", "Ben builder" }, accounts)
    assert.matches("^1%s+true", scene:run("ctl", "eval", "diary", 'count(), mw.settings.token == "replaced"').out)
    scene:start("join", invite, "--headless", "--name", "Cy", "--home", "Cy"):expect "withdrawn"
    assert.not_matches("damaged", server.err)
  end)

  it("can be gone back to after a mod with a secret was renamed", function()
    local parts = { schema = "setting token: string(20) secret", server = 'mw.store.set("page", 1)' }
    scene:write_mod("diary", parts)
    local server = scene:serve()
    scene:ctl("set", "diary.token", "hidden")
    local path = scene:ctl("backup").file
    server:stop()
    assert(uv.fs_rename(scene.folder .. "/mods/diary", scene.folder .. "/mods/journal"))
    inline.write(scene.folder, { ["mods/journal/mod.lua"] = 'return { version = "1.0.0", was = "diary" }' })
    server = scene:serve()
    scene:ctl("restore-backup", path)
    server:expect "the world before is in.*listening on"
    assert.matches("^true", scene:run("ctl", "eval", "journal", 'mw.settings.token == "hidden"').out)
  end)

  it("are no reason for a rename to drop a secret that both names have", function()
    local parts = { schema = "setting token: string(20) secret" }
    scene:write_mod("diary", parts)
    scene:write_mod("journal", parts)
    local server = scene:serve()
    scene:ctl("set", "diary.token", "older")
    scene:ctl("set", "journal.token", "newer")
    server:stop()
    inline.write(scene.folder, { ["mods/journal/mod.lua"] = 'return { version = "1.0.0", was = "diary" }' })
    scene:start("serve", "journal", "--listen", "127.0.0.1:0"):expect "both journal and its earlier name diary"
  end)

  it("are not gone back to if their players' numbers may be others' by now", function()
    local server = scene:serve()
    scene:ctl("backup", "empty.db")
    earn(scene:join "Ada", "gold 1")
    local with_ada = scene:ctl("backup").file
    server:stop()
    assert.equal(0, scene:run("restore-backup", "empty.db").code)
    server = scene:serve()
    earn(scene:join "Ben", "gold 1")
    assert.matches("nothing was changed: its player #1 is not", scene:run("ctl", "restore-backup", with_ada).err)
    server:stop()
    local restore_world = require("moonwire.program.backups.restore").world
    assert.error_matches(
      function() restore_world(scene.folder .. "/" .. with_ada, scene.folder .. "/data") end,
      "its player #1 is not"
    )
    scene:serve()
    assert.equal("Ben", scene:ctl("accounts").accounts[1].name)
  end)

  it("are restored to where the config that is there leads, and it goes on leading there", function()
    local server = scene:serve()
    local ada = scene:join "Ada"
    earn(ada, "gold 1")
    ada:stop() -- or she would come back by herself, and take the account from the next client
    scene:ctl("backup", "one.db")
    server:stop()
    local new = process.scene()
    finally(function() new:close() end)
    inline.write(new.folder, { ["server.lua"] = 'return { data = "state", mods = "rules" }' })
    assert.matches("in state\n.*bank, in rules\n", new:run("restore-backup", scene.folder .. "/one.db").out)
    new:start("serve", "--config", "server.lua", "--listen", scene.address):expect "listening on"
    earn(scene:join "Ada", "gold 2")
  end)

  it("have the config that is in force, and not a file that is being edited", function()
    inline.write(scene.folder, { ["my.lua"] = 'return { name = "In force", listen = "127.0.0.1:0" }' })
    scene.budget_ms = nil
    local server = scene:start("serve", "--config", "my.lua")
    server:expect "listening on"
    inline.write(scene.folder, { ["my.lua"] = "return { name = " })
    scene:ctl("backup", "one.db")
    server:stop()
    assert.matches("Mend that file, or", scene:run("restore-backup", "--config", "my.lua", "one.db").err)
    scene:run("restore-backup", "one.db")
    assert.matches('name = "In force"', read "server.lua")
  end)
end)
