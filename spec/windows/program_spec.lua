--- The zip for Windows, unpacked in a folder whose name is outside ASCII, and run under Wine beside Linux's program.
local inline = require "spec.support.inline"
local process = require "spec.support.process"
local uv = require "luv"

local SHOP = {
  schema = [[entity Till saved { sold: int }
    request buy by anyone rate(1000/s) -> { sold: int }]],
  server = [[local Till = mw.entity "Till"
    local function till() return Till:get "till" or Till:spawn({}, "till") end
    mw.handle("buy", function()
      till().sold = till().sold + 1
      return { sold = till().sold }
    end)
    mw.command("/audit", {}, function() return tostring(till().sold) end)]],
  client = [[mw.command("/buy", {}, function()
      mw.store.set("mine", (mw.store.get "mine" or 0) + 1)
      print(("old price, sold %d, mine %d"):format(mw.ask("buy").sold, mw.store.get "mine"))
    end)
    mw.command("/spree", {}, function()
      while mw.ask "buy" do print "bought" end
    end)]],
}

local DATA = "däten-世界"

describe("on Windows,", function()
  local home, unpacked, linux, windows

  lazy_setup(function()
    home = process.scene()
    assert.equal(0, home:spawn("unzip", { "-q", os.getenv "MOONWIRE_ZIP", "-d", "Prögram 月" }):wait())
    unpacked = ("%s/Prögram 月/%s"):format(home.folder, os.getenv("MOONWIRE_ZIP"):match "([^/]*)%.zip$")
  end)
  lazy_teardown(function() home:close() end)

  -- Both scenes have one folder, and differ in the program that they start.
  before_each(function()
    linux = process.scene()
    windows = setmetatable({}, { __index = linux })
    function windows:start(command, ...)
      local words = { unpacked .. "/bin/moonwire.exe", self:arguments(command, ...) }
      if command == "join" then table.insert(words, 1, uv.cwd() .. "/build/windows/piped.exe") end
      return self:spawn("wine", words)
    end
    linux:write_mod("shop", SHOP)
  end)
  after_each(function() linux:close() end)

  local function serve(scene, ...)
    local server = scene:serve("shop", "--data", DATA, ...)
    linux.address, windows.address = scene.address, scene.address
    return server
  end

  local function ctl(scene, ...) return scene:ctl("--data", DATA, ...) end

  local function join(scene, name, ...)
    local player = scene:join(name, ...)
    player:expect "joined"
    return player
  end

  local function buy(player, expected)
    player:type "/buy"
    player:expect(expected)
  end

  it("the program and the library import only what Windows has", function()
    local own = "^advapi32 ^api%-ms%-win%-crt%- ^bcrypt ^crypt32 ^dbghelp ^iphlpapi ^kernel32 ^ole32 ^secur32 ^shell32 "
      .. "^user32 ^userenv ^winmm ^ws2_32"
    for _, file in ipairs { "moonwire.exe", "moonwire.dll" } do
      local listing = linux:spawn("x86_64-w64-mingw32-objdump", { "-p", unpacked .. "/bin/" .. file })
      assert.equal(0, listing:wait())
      assert.matches("KERNEL32", listing.out)
      for name in listing.out:gmatch "DLL Name: (%S+)" do
        local is_own = false
        for pattern in own:gmatch "%S+" do
          is_own = is_own or name:lower():find(pattern) ~= nil
        end
        assert.is_true(is_own, name)
      end
    end
  end)

  it("a game builds from the zip's header and import library", function()
    local include, library, example =
      unpacked .. "/include", unpacked .. "/lib/moonwire.lib", unpacked .. "/docs/examples/c"
    local game = unpacked .. "/bin/game.exe"
    local compiler = linux:spawn(
      "x86_64-w64-mingw32-gcc",
      { example .. "/game.c", "-I", include, library, "-static", "-lpthread", "-o", game }
    )
    assert.equal(0, compiler:wait(), compiler.err)
    assert.equal(0, linux:spawn("cp", { "-r", example .. "/mods", "example" }):wait())
    local run = linux:spawn("wine", { game, "example" })
    assert.equal(0, run:wait(), run.out .. run.err)
  end)

  it("an author makes, checks and tests a mod", function()
    assert.equal(0, windows:run("new", [[mödules\first]]).code)
    assert.equal(0, windows:run("check", [[mödules\first]]).code)
    assert.matches("1 success / 0 failures / 0 errors", windows:run("test", [[mödules\first]]).out)
    assert.matches("@class", inline.read(linux.folder .. "/mödules/first/.types/moonwire.lua"))
    inline.write(linux.folder, { ["mödules/first/schema.mw"] = "\u{FEFF}entity A {\r\n  b: nothing\r\n}\r\n" })
    assert.matches("^mödules/first/schema.mw:2:6: ", windows:run("check", [[mödules\first]]).out)
    assert.equal(1, windows:run("test", [[mödules\first]]).code)
    assert.matches("is too deep", windows:run("new", ("deep\\"):rep(40) .. "second").err)
  end)

  it("the shipped mods' specs pass", function()
    local run = windows:start("test", unpacked .. "/share/moonwire/mods", "--", "--exclude-tags=long")
    local patience_ms = process.patience_ms
    process.patience_ms = 10 * patience_ms
    finally(function() process.patience_ms = patience_ms end)
    assert.equal(0, run:wait(), run.out)
    assert.is_true(tonumber(run.out:match "(%d+) successes") > 100)
  end)

  for _, case in ipairs { { server = "Linux", player = "Windows" }, { server = "Windows", player = "Linux" } } do
    it(("a player on %s plays on %s through a reload"):format(case.player, case.server), function()
      local scenes = { Linux = linux, Windows = windows }
      serve(scenes[case.server])
      local player = join(scenes[case.player], "Zoë")
      buy(player, "old price, sold 1, mine 1")
      linux:edit("mods/shop/client.lua", "old price", "new price")
      assert.matches("1 of 1 clients have swapped", scenes[case.server]:run("ctl", "--data", DATA, "reload").out)
      buy(player, "new price, sold 2, mine 2")
      assert.equal("Zoë", ctl(scenes[case.server], "players").players[1].name)
    end)
  end

  it("a world and a player's home go from one system to the other, and back", function()
    for round, scene in ipairs { linux, windows, linux } do
      local server = serve(scene)
      local player = join(scene, "Zoë")
      buy(player, ("sold %d, mine %d"):format(round, round))
      player:type "/quit"
      assert.equal(0, player:wait())
      ctl(scene, "stop")
      assert.equal(0, server:wait())
      assert.is_nil(uv.fs_stat(("%s/%s/world.db-running"):format(linux.folder, DATA)))
    end
  end)

  it("no answered purchase is lost in 20 kills", function()
    math.randomseed(1)
    local least = 0
    for _ = 1, 20 do
      local server = serve(windows, "--tick", "200")
      local saved = tonumber(ctl(windows, "audit").text)
      assert.is_true(saved >= least and saved <= least + 1, ("%d saved, %d answered"):format(saved, least))
      local player = join(linux, "Ada")
      player:type "/spree"
      player:expect "bought"
      uv.sleep(math.random(0, 60))
      server:stop "sigkill"
      uv.sleep(100) -- for answers that had left
      player:stop()
      least = saved + select(2, player.out:gsub("bought", ""))
    end
    serve(windows)
    assert.is_true(tonumber(ctl(windows, "audit").text) >= least)
  end)

  it("the crash marker shows that the newest commits are gone", function()
    local server = serve(windows)
    buy(join(linux, "Ada"), "sold 1")
    server:stop "sigkill"
    assert(os.remove(("%s/%s/world.db-wal"):format(linux.folder, DATA)))
    assert.matches("commits are missing", windows:run("serve", "shop", "--data", DATA, "--listen", ":0").err)
  end)

  it("a data folder and a port have one server at a time", function()
    serve(windows)
    local in_use = "another server is using"
    assert.matches(in_use, windows:run("serve", "shop", "--data", [[.\]] .. DATA, "--listen", ":0").err)
    assert.matches(in_use, windows:run("host", "shop", "--data", DATA, "--offline", "--headless").err)
    assert.matches("cannot listen on", windows:run("serve", "shop", "--listen", linux.address).err)
    assert.matches("Moonwire", windows:run("find", linux.address, "--home=h").out)
    assert.matches("no server is running", windows:run("ctl", "status").err)
  end)

  it("a server goes on after a player's port has closed, stops at Ctrl+C, and makes a backup", function()
    local server = serve(windows)
    local ada, ben = join(linux, "Ada"), join(linux, "Ben")
    ada:stop "sigkill"
    ctl(windows, "reload") -- which sends to both
    buy(ben, "sold 1")
    ctl(windows, "backup", [[.\kopie ü.db]])
    assert.is_not_nil(uv.fs_stat(linux.folder .. "/kopie ü.db"))
    assert.equal(0, server:stop "sigint")
    ben:expect "being shut down"
  end)

  it("--watch reloads an edit and a new file, and `reload --test` runs the specs", function()
    local server = serve(windows, "--watch")
    local player = join(windows, "Ada")
    inline.write(linux.folder, { ["mods/shop/shared/price.lua"] = 'return "new price"' })
    linux:edit("mods/shop/client.lua", '"old price, sold %d, mine %d")', '(require "shared.price" .. ", %d, %d"))')
    server:expect "reloaded shop"
    process.wait_for("the new price", function()
      player:type "/buy"
      uv.sleep(100)
      return player.out:find "new price"
    end)
    inline.write(linux.folder, { ["mods/shop/spec/a_spec.lua"] = 'it("fails", function() error "on purpose" end)' })
    assert.matches("the specs of shop failed.*on purpose", windows:run("ctl", "--data", DATA, "reload", "--test").err)
  end)

  it("a game moves to a standby on Windows, and back, through a relay there", function()
    local relay = windows:start("relay", "--listen", "127.0.0.1:0"):expect "listening on ([%d.:]+)"
    local first = serve(linux, "--relay", relay)
    first:expect "friends can join"
    local invite = ctl(linux, "invite").invite
    local player = windows:start("join", invite, "--headless", "--home", "Ada")
    player:expect "joined"
    buy(player, "sold 1, mine 1")
    local second = windows:start("serve", "--data=second", "--standby-for", invite, "--listen=127.0.0.1:0")
    ctl(linux, "standby", second:expect "ctl standby (%x+)")
    player:expect "is the standby"
    ctl(linux, "handover")
    assert.equal(0, first:wait())
    buy(player, "sold 2, mine 2")

    invite = windows:ctl("--data=second", "invite").invite
    local third = linux:start("serve", "--data=third", "--standby-for", invite, "--listen=127.0.0.1:0")
    windows:ctl("--data=second", "standby", third:expect "ctl standby (%x+)")
    player:expect "is the standby.*is the standby"
    second:stop "sigkill"
    third:expect "hosts the game now"
    buy(player, "sold 3, mine 3")
  end)

  it("each part that is left out says so", function()
    for _, command in ipairs {
      { "host", "shop" },
      { "join", "127.0.0.1:9" },
      { "join", "127.0.0.1:9", "--headless", "--home=h", "--voice-out=a.wav" },
      { "serve", "--web=127.0.0.1:0" },
      { "serve", "--http=127.0.0.1:0" },
      { "serve", "--fleet=nats://127.0.0.1:9" },
      { "relay", "--listen=127.0.0.1:0", "--web=127.0.0.1:0" },
    } do
      local run = windows:run(table.unpack(command))
      assert.matches("is not in Moonwire for Windows; ", run.err)
      assert.equal(1, run.code)
    end
  end)
end)
