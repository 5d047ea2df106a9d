local Terminal = require "spec.support.terminal"
local inline = require "spec.support.inline"
local json = require "dkjson"
local process = require "spec.support.process"
local uv = require "luv"

describe("an operator", function()
  local scene

  before_each(function()
    scene = process.scene()
    scene:write_mod("m", { server = "-- one", client = "print 'one'" })
  end)
  after_each(function() scene:close() end)

  local function configure(contents) inline.write(scene.folder, { ["etc/server.lua"] = contents }) end

  it("has a config file, as people save it, whose paths start beside it and which flags beat", function()
    configure(
      '\xEF\xBB\xBF-- mine\r\n\r\nreturn {\r\n name = "Mönd", tick = 10, max_players = 3,\r\n'
        .. ' data = "d", mods = "../mods",\r\n}'
    )
    scene:serve("--config", "etc/server.lua", "--tick", "20")
    local status = scene:ctl("--config", "etc/server.lua", "status")
    assert.same({ "Mönd", 20, 3 }, { status.name, status.tick_hz, status.max_players })
    assert.matches("the config file sets it too", scene:run("ctl", "--data", "etc/d", "cap", "5").out)
  end)

  it("keeps names for those who are away, unless they choose not to, and can admit only a list of accounts", function()
    configure "return {}"
    local server = scene:serve("--config", "etc/server.lua")
    local ada = scene:join "Ada"
    ada:expect "joined"
    local account = scene:ctl("players").players[1].account
    ada:stop()
    server:expect "Ada left"
    scene:join("Ben", "--name", "Ada"):expect "belongs to another player"
    configure(("return { allow = { %q } }"):format(account))
    scene:ctl "reread"
    scene:join("Ben"):expect "has an allow list"
    scene:join("Ada"):expect "joined"
    server:stop()
    configure "return { reserve_names = false }"
    scene:serve("--config", "etc/server.lua")
    scene:join("Ben", "--name", "Ada"):expect "joined"
  end)

  it("keeps a generated name that has a role across a restart, though names are not reserved", function()
    configure "return { reserve_names = false }"
    local server = scene:serve("--config", "etc/server.lua")
    local guest = scene:start("join", scene.address, "--headless", "--home", "guest")
    guest:expect "joined"
    local name = scene:ctl("players").players[1].name
    scene:ctl("grant", "#1", "admin")
    guest:stop()
    server:stop()
    scene:serve("--config", "etc/server.lua")
    scene:join("Ben", "--name", name):expect "belongs to another player"
    scene:ctl("revoke", "#1", "admin")
    scene:join("Ben", "--name", name):expect "joined"
  end)

  it("does not undo a rollback by having the config file read again", function()
    configure 'return { mods = "../mods", data = "../data" }'
    scene:serve("--config", "etc/server.lua")
    scene:write_mod("m", { server = "-- two" })
    scene:ctl "reload"
    scene:ctl("rollback", "m")
    scene:ctl "reread"
    assert.equal("differs", scene:ctl("mods").mods[1].disk)
    scene:ctl "reload"
    assert.equal("same", scene:ctl("mods").mods[1].disk)
  end)

  it("is told the line of a fault in the config file", function()
    for contents, problem in pairs {
      ['-- tick = 1\nreturn { name = "tick = 1",\n  tick = "fast" }'] = ':3:3: "tick" must be a whole number',
      ["return {\n\n  max_player = 3 }"] = ':3:3: unknown key "max_player"; did you mean "max_players"?',
      ["return { tick = 1,\n tick = 2 }"] = ':2:2: "tick" is given twice',
      ['return {\n mods = { "m" } }'] = ':2:2: "mods" must be the path of a folder; to choose mods, write load',
      ['return { allow = { "Ada" } }'] = ':1:10: "allow" must be a list of accounts',
      ["return { tick = os.exit() }"] = ":1:17: expected a string in quotes, a number, a boolean or a table",
      [""] = ":1:1: expected one table of data",
    } do
      configure(contents)
      local refused = scene:run("serve", "--config", "etc/server.lua", "--listen", ":0")
      assert.equal(1, refused.code)
      assert.matches("etc/server.lua" .. problem, refused.err, 1, true)
    end
  end)

  it("reloads the mods and the config file with SIGHUP, or neither", function()
    configure 'return { name = "One" }'
    local server = scene:serve("--config", "etc/server.lua")
    configure 'return { name = "Two", password = "sesame", tick = 5 }'
    server.handle:kill "sighup"
    server:expect 'SIGHUP ran: reread.*"tick" has changed.*reloaded m: generation 2'
    scene:join("Ada"):expect "needs a password"
    scene:join("Ben", "--password", "sesame"):expect "joined %S+ %(Two%)"
    configure "return { nom = 1 }"
    server.handle:kill "sighup"
    server:expect 'nothing was reloaded: etc/server.lua:1:10: unknown key "nom"'
    assert.same({ "Two", 2 }, { scene:ctl("status").name, scene:ctl("mods").mods[1].generation })
    configure 'return { name = "Three" }'
    assert.matches("usage: reread", scene:run("ctl", "reread", "now").err)
    assert.matches("is sound\nwould reload m", scene:run("ctl", "reread", "--dry-run").out)
    scene:write_mod("m", { server = "(" })
    assert.equal("Two", scene:ctl("status").name)
    assert.matches("is in force\n  no mod was changed: m/server.lua:1:", scene:run("ctl", "reread").err)
  end)

  it("hears how many clients have swapped, without waiting long for one that hangs", function()
    scene:serve()
    local ada, ben = scene:join "Ada", scene:join "Ben"
    assert(ada:expect "one" and ben:expect "one")
    scene:write_mod("m", { client = "print 'two'" })
    assert.matches(
      "files: changed client.lua\npaused for .*\n2 of 2 clients have swapped",
      scene:run("ctl", "reload").out
    )
    ben.handle:kill "sigstop"
    scene:write_mod("m", { client = "print 'three'" })
    local clients = scene:ctl("reload", "m").clients
    ben.handle:kill "sigcont"
    assert.same({ total = 2, swapped = 1, failed = 0 }, clients)
  end)

  it("has the specs run first, while the server goes on", function()
    scene:serve()
    local waits = "it('waits', function() io.open('started', 'w'):close(); repeat until io.open 'go'; assert(%s) end)"
    local function reload(passes, meanwhile)
      os.remove(scene.folder .. "/started")
      os.remove(scene.folder .. "/go")
      scene:write_mod("m", { ["spec/m_spec.lua"] = waits:format(passes) })
      local child = scene:start("ctl", "reload", "--test", "m")
      process.wait_for("the spec", function() return uv.fs_stat(scene.folder .. "/started") end)
      meanwhile()
      inline.write(scene.folder, { go = "" })
      return child:wait() .. child.out .. child.err
    end
    assert.matches(
      "^1moonwire: nothing was changed, since the specs of m failed:.*m_spec.lua",
      reload(false, function()
        local ticks = scene:ctl("status").ticks
        process.wait_for("ticks", function() return scene:ctl("status").ticks > ticks + 3 end)
      end)
    )
    assert.matches("^1.*the files changed", reload(true, function() scene:write_mod("m", { server = "-- two" }) end))
    assert.matches("^0the specs of m passed %(1%)\nreloaded m: generation 2", reload(true, function() end))
  end)

  it("gets a log of JSON lines, with no control character in it, that names them", function()
    scene:write_mod("m", { server = [[print "a\27[2J\n\u{9B}\u{202E}\127\255"; print "\u{9B}\u{202E}\127"]] })
    local server = scene:start("serve", "--listen", ":0", "--log", "json")
    server:expect "listening on"
    scene:ctl("name", "Moon")
    assert.equal(0, server:stop())
    local acts = {}
    for line in server.err:gmatch "[^\n]+" do
      local entry = json.decode(line)
      assert(entry.time and entry.level and entry.message and not line:find "[^ -~]", line)
      acts[#acts + 1] = entry.by and entry.message
    end
    assert.matches("^%S+ %(ctl%) ran: name Moon$", table.concat(acts))
  end)

  it("sees a ban end", function()
    scene:serve()
    scene:ctl("ban", "127.0.0.1", "1h")
    scene:join("Ada"):expect "You are banned from this server until"
    scene:ctl("ban", "127.0.0.1", "1s")
    process.wait_for("the ban to end", function() return not scene:ctl("bans").bans[1] end)
    scene:join("Ada"):expect "one"
  end)

  it("alone can read what the server keeps, whatever the umask and the folder were", function()
    inline.write(scene.folder, { ["data/server.key"] = "moonwire-key 1\n" .. ("ab"):rep(32) })
    scene:spawn("sh", { "-c", 'umask 0; exec "$0" serve --listen :0 --http :0', process.binary }):expect "listening on"
    scene:ctl("backup", "data/copy.db")
    for name in ("server.key dashboard.key control.sock world.db world.db-wal copy.db"):gmatch "%S+" do
      assert.equal(name .. 0, name .. (uv.fs_stat(scene.folder .. "/data/" .. name).mode & tonumber("077", 8)))
    end
  end)

  it("runs a server that sleeps between ticks, whatever standard input is", function()
    for index, input in ipairs { "<&-", "</dev/null", "</dev/zero", "<." } do
      local script = 'exec "$0" serve --listen :0 --tick 10 --data d' .. index .. " " .. input
      local server = scene:spawn("sh", { "-c", script, process.binary })
      server:expect "listening on"
      process.wait_for(
        "it to sleep",
        function() return inline.read(("/proc/%d/stat"):format(server.pid)):find "%) S " end
      )
      assert.equal(0, server:stop())
    end
  end)

  it("restarts the server, and its players are told why and come back by themselves", function()
    local server = scene:serve()
    local ada = scene:join "Ada"
    ada:expect "joined"
    for _, round in ipairs { { "stop", "back soon" }, { nil, "it is being shut down or restarted" } } do
      ada.out, ada.err = "", ""
      if round[1] then scene:ctl(table.unpack(round)) end
      assert.equal(0, round[1] and server:wait() or server:stop())
      ada:expect("The server stopped: " .. round[2] .. ". Trying to reconnect in 0.%d s")
      server = scene:start("serve", "--listen", scene.address)
      ada:expect "Reconnected"
      ada:type "/help"
      ada:expect "This server has no commands"
    end
    scene:ctl("kick", "Ada")
    assert.equal(1, ada:wait())
  end)

  it("loses a server to kill -9, and its players try again at longer and longer intervals #long", function()
    local server = scene:serve()
    local ada = scene:join "Ada"
    ada:expect "joined"
    server:stop "sigkill"
    ada:expect "The connection to the server was lost. Trying to reconnect in 0.%d s"
    ada:expect "No answer from .* Trying to reconnect in 1.%d s"
    scene:start("serve", "--listen", scene.address)
    ada:expect "Reconnected"
  end)

  it("pipes commands into ctl, which stops at the first that fails", function()
    scene:serve()
    local child = scene:start "ctl"
    child.stdin:write '\xEF\xBB\xBF# set up\r\nname Moon\r\n\r\neval m "a b"\ncap 2 --json\ncap x\ncap 3\n'
    assert.same({ 1, 'Moon\na b\n{"max_players":2,"ok":true}\n' }, { child:wait(), child.out })
  end)

  it("has a console with completion, and a history that outlives it and holds no password", function()
    scene:serve()
    for round = 1, 2 do
      local console = Terminal.open(scene, "console" .. round, "ctl")
      local ok, problem = pcall(function()
        console:expect "moonwire>"
        console:keys(table.unpack(round == 1 and { "rollb", "Tab", "Tab", "Enter" } or { "Up", "Up", "Enter" }))
        console:expect "> rollback m%s.*no earlier version.*moonwire>"
        for _, line in ipairs(round == 1 and { "cap 7", "password sesame" } or {}) do
          console:keys(line, "Enter")
          console:expect(line .. "\n[^\n]+\nmoonwire>")
        end
      end)
      console:close()
      assert(ok, problem)
    end
    assert.equal("rollback m\ncap 7\nrollback m\n", inline.read(scene.folder .. "/data/history"))
  end)

  it("finds an example in each command's help, and each of its flags in the manual", function()
    local manual, count = inline.read("packaging/moonwire.1"):gsub("\\%-", "-"), 0
    for command in scene:run("--help").out:match("Commands:(.*)"):gmatch "\n   (%a[%a-]*)" do
      local help = scene:run(command, "--help").out
      assert.matches("Example: moonwire " .. command, help, 1, true)
      for flag in help:match("(.*)Example"):gmatch "%-%-%a[%a-]*" do
        assert(manual:find(flag, 1, true), flag)
      end
      count = count + 1
    end
    assert.equal(12, count)
  end)
end)
