local inline = require "spec.support.inline"
local process = require "spec.support.process"
local uv = require "luv"

describe("the program", function()
  local scene

  before_each(function()
    scene = process.scene()
    scene:copy_shipped_mods()
  end)
  after_each(function() scene:close() end)

  local function last_words(child)
    assert.equal(1, child:wait())
    return child.err:match "moonwire: (.*)\n"
  end

  it("plays headless: lines in and out, past the end of its input, until the server stops", function()
    local server = scene:serve("crewswap", "chat")
    scene:ctl("set", "crewswap.simulate", "off")
    local ada = scene:join("Ada", "--no-reconnect")
    ada.stdin:write "\xEF\xBB\xBFhello\r\n\r\n/swap noor"
    ada.stdin:shutdown()
    ada:expect "You are now Noor Haddad."
    scene:ctl("say", "still there?\nfake line")
    ada:expect '#server: "?still there%?\n  fake line'
    assert.matches("\nAda: hello\n", ada.out)
    assert.same({ 0, 0 }, { server:stop(), ada:wait() })
    assert.matches("The server stopped.", ada.err)
  end)

  it("knows a player by the key in their home, which only they can read", function()
    scene:serve "chat"
    local first = scene:join "Ada"
    first:expect "Ada joined"
    local account = scene:ctl("players").players[1].account
    scene:join("Ada"):expect "Ada joined"
    assert.matches("joined from somewhere else", last_words(first))
    assert.equal(account, scene:ctl("players").players[1].account)
    for _, path in ipairs { "Ada/player.key", "data/server.key", "data/control.sock" } do
      assert.equal(0, uv.fs_stat(scene.folder .. "/" .. path).mode & tonumber("077", 8))
    end
  end)

  it("remembers a server's key over a restart, and refuses another with an explanation", function()
    local server = scene:serve "chat"
    local function restart(data)
      server:stop "sigkill"
      server = scene:start("serve", "chat", "--listen", scene.address, "--data", data)
      server:expect "listening on"
      return scene:join "Ada"
    end
    for _ = 1, 2 do
      local ada = restart "data"
      ada:expect "Ada joined"
      ada:stop()
    end
    local message = last_words(restart "other")
    assert.matches("The key of 127.0.0.1:%d+ has changed.*pretending.*delete line 3 of Ada/known_servers", message)
    assert.matches("Each data folder has its own key", message)
    assert.not_matches("Ada joined", server.err)
  end)

  it("reads key files as people save them, and leaves damaged or newer ones alone", function()
    local key = ("ab"):rep(32)
    inline.write(
      scene.folder,
      { ["data/server.key"] = "\xEF\xBB\xBFmoonwire-key 1\r\n\r\n# mine\r\n" .. key:upper() .. " " }
    )
    scene:serve("chat"):stop()
    for contents, problem in pairs { ["moonwire-key 2\n" .. key] = "from a newer Moonwire", [""] = "is damaged" } do
      inline.write(scene.folder, { ["data/server.key"] = contents })
      assert.matches(problem, last_words(scene:start("serve", "chat", "--listen", ":0")))
      assert.equal(contents, inline.read(scene.folder .. "/data/server.key"))
    end
  end)

  it("tells apart players who gave no name", function()
    scene:serve "chat"
    for _, home in ipairs { "a", "b" } do
      scene:start("join", scene.address, "--headless", "--home", home):expect "joined%."
    end
    local players = scene:ctl("players").players
    assert.equal(players[1].name .. "2", players[2].name)
  end)

  it("says plainly that a server is full", function()
    scene:serve("chat", "--max-players", "1")
    scene:join("Ada"):expect "Ada joined"
    assert.equal("The server is full (1 of 1 players).", last_words(scene:join "Ben"))
  end)

  it("says plainly that nobody answers #long", function()
    local silent = uv.new_udp()
    silent:bind("127.0.0.1", 0)
    scene.address = "127.0.0.1:" .. silent:getsockname().port
    assert.matches("^No answer from 127.0.0.1", last_words(scene:join "Ada"))
    silent:close()
  end)

  it("says plainly that the protocols differ, from either end", function()
    local other = uv.fs_realpath(process.build .. "/other_protocol")
    scene.address = "127.0.0.1:" .. scene:spawn(other, {}):expect "%d+"
    assert.matches("The server speaks protocol 1 and this client speaks protocol 2", last_words(scene:join "Ada"))
    scene:serve "chat"
    scene:spawn(other, { scene.address:match "%d+$" }):expect "protocol 2"
    assert.same({ protocol = 1 }, scene:ctl("status").refusals)
  end)

  it("refuses a data folder or a port that is in use, and a mod that is not there", function()
    scene:serve "chat"
    assert.matches("another server is using data", last_words(scene:start("serve", "chat", "--listen", ":0")))
    assert.matches(
      "cannot listen on .*in use",
      last_words(scene:start("serve", "chat", "--data", "b", "--listen", scene.address))
    )
    assert.matches(
      'there is no mod "chit" in mods; did you mean "chat"',
      last_words(scene:start("serve", "chit", "--data", "c"))
    )
    assert.equal(1, scene:ctl("status").mods)
  end)

  it("finds the control socket in a folder with a long path, and says when there is none", function()
    local data = ("long/"):rep(30)
    assert.matches("no server is running", last_words(scene:start("ctl", "--data", data, "status")))
    scene:serve("chat", "--data", data)
    assert.equal('{"ok":true,"players":[]}\n', scene:run("ctl", "--data", data, "--json", "players").out)
    local refused = scene:run("ctl", "--data", data, "--json", "set", "chat.history", "-1")
    assert.same(
      { 1, '{"error":"chat.settings.history: -1 is outside 0..100","ok":false}\n' },
      { refused.code, refused.out }
    )
  end)

  it("plays offline as the host, through the same checks, with no socket at all", function()
    local host = scene:start("host", "crewswap", "--offline", "--headless", "--name", "Ada")
    host:type "/swap biscuit"
    host:expect "That is not a member of the crew."
    host:type "/round end"
    host:expect "Round 1 has ended."
    host:type "/ctl reload"
    host:expect "reloaded crewswap: generation 2"
    local folder = ("/proc/%d/fd/"):format(host.pid)
    for name in uv.fs_scandir_next, uv.fs_scandir(folder) do
      assert.is_true(tonumber(name) <= 2 or not uv.fs_readlink(folder .. name):find "^socket")
    end
    host:type "/quit"
    assert.equal(0, host:wait())
  end)
end)

describe("a node's socket", function()
  it("is not inherited by a child process", function()
    local scene, listener = process.scene(), require("spec.support.puppet").listen()
    finally(function()
      listener.own:close()
      scene:close()
    end)
    local child = scene:spawn("find", { "/proc/self/fd/", "-lname", "socket:*", "-not", "-name", "[012]" })
    child:wait()
    assert.equal("", child.out)
  end)
end)
