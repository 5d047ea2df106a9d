local Terminal = require "spec.support.terminal"
local inline = require "spec.support.inline"
local process = require "spec.support.process"
local speech = require "spec.support.speech"
local uv = require "luv"

describe("the installed library, once it is moved, #long", function()
  local examples, scene = uv.cwd() .. "/docs/examples", nil

  local function shell(script)
    local setup = 'export PKG_CONFIG_PATH="$PWD/usr/lib/pkgconfig" LD_LIBRARY_PATH="$PWD/usr/lib"; '
    return scene:spawn("sh", { "-c", setup .. script, examples })
  end

  local function must(script)
    local child = shell(script)
    assert(child:wait() == 0, child.out .. child.err)
    return child.out
  end

  before_each(function()
    scene = process.scene()
    must(("cmake --install %q --prefix first && mv first usr"):format(uv.fs_realpath(process.build)))
  end)
  after_each(function() scene:close() end)

  it("builds the C game through pkg-config and CMake, shared and static", function()
    must 'cc -Wall -Wextra -Werror "$0/c/game.c" $(pkg-config --cflags --libs moonwire) -o shared'
    must 'cc "$0/c/game.c" -l:libmoonwire.a -Wl,--as-needed $(pkg-config --static --cflags --libs moonwire) -o static'
    must 'cmake -S "$0/c" -B b -DCMAKE_PREFIX_PATH="$PWD/usr" && cmake --build b'
    for game, is_shared in pairs { shared = true, static = false, ["b/game"] = true, ["b/game_static"] = false } do
      local played = must(('./%s "$0/c/mods"'):format(game))
      assert.matches("sprite 2 appears at 30, 50\nsound: chime\ntotal: 1\n.*reloaded coins.*total: 6\n", played)
      assert.equal(is_shared, must("readelf -d " .. game):find "libmoonwire" ~= nil)
    end
  end)

  it("has a client-only form, which plays without any of the server's C or Lua", function()
    scene:write_mod("m", {
      schema = "entity Box { size: int = 3 } request grow by anyone { box: Box } -> { size: int }",
      server = [[mw.entity "Box":spawn({}, "a")
        mw.handle("grow", function(_, msg) msg.box.size = msg.box.size + 1; return { size = msg.box.size } end)]],
      client = [[mw.on("load", function()
        mw.task(function() print(mw.ask("grow", { box = mw.entity "Box":get "a" }).size) end)
      end)]],
    })
    scene:serve()
    must 'cc "$0/../../spec/support/client_only.c" $(pkg-config --cflags --libs moonwire-client) -o game'
    assert.matches("^this is the client%-only library.*print: 4\n", must("./game " .. scene.address))

    local whole = inline.read(scene.folder .. "/usr/lib/libmoonwire.so")
    local client = inline.read(scene.folder .. "/usr/lib/libmoonwire-client.so")
    for _, name in ipairs { "mw_server_receive", "mw_sync_tick", "mw_listen\0", "@moonwire/node/server/" } do
      assert.is_true(whole:find(name, 1, true) and not client:find(name, 1, true), name)
    end
  end)

  it("predicts and smooths in its client-only form, on a connection that it makes worse", function()
    scene:serve("--mods", uv.cwd() .. "/spec/unit/predicted_mods")
    must 'cc "$0/../../spec/support/client_predicts.c" $(pkg-config --cflags --libs moonwire-client) -o game'
    assert.equal("lagged: 1\ndue: 1, timed: 1, at: 2\n", must("./game " .. scene.address))
  end)

  it("leaves no symbol of its Lua or its ENet for a game's own to meet", function()
    for _, library in ipairs { "libmoonwire.a", "libmoonwire.so -D", "libmoonwire-client.so -D" } do
      local names = must("nm -gj --defined-only usr/lib/" .. library)
      assert.matches("mw_join", names)
      assert.equal("", (names:gsub("mw_[%w_]+\n", "")))
    end
  end)

  local function start_love(folder)
    local screen = scene:spawn("Xvfb", { "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1200x720x24" })
    local display = ("export DISPLAY=:%s XDG_DATA_HOME=$PWD ALSOFT_CONF=$PWD/alsoft.conf; "):format(
      screen:expect "^(%d+)\n"
    )
    local love = shell(("%s exec love %s %s Ada"):format(display, folder, scene.address))
    return love, function(script) must(display .. "xdotool " .. script) end
  end

  it("works beside LÖVE's own Lua and ENet", function()
    scene:write_mod("m", { client = "print(_VERSION, 7 // 2)" })
    scene:serve()
    must 'mkdir own && cp "$0"/love/conf.lua "$0"/love/moonwire.lua own'
    inline.write(scene.folder, {
      ["own/main.lua"] = [[local enet, client = require "enet", require("moonwire").join { address = arg[2] }
        local host = enet.host_create "127.0.0.1:0"
        local other, met, printed = enet.host_create(), false, nil
        other:connect(host:get_socket_address())
        function love.update()
          other:service()
          met = met or host:service() ~= nil
          client:update(love.timer.getTime())
          for event in client.poll, client do printed = event.type == "print" and event.text or printed end
          if met and printed then print(_VERSION, printed); love.event.quit() end
        end]],
    })
    local love = start_love "own"
    assert.same({ 0, "Lua 5.1\tLua 5.4\t3\n" }, { love:wait(), love.out })
  end)

  --- OpenAL writes what LÖVE plays to a file. It has no such stand-in for a microphone, so the spec brings its own.
  it("lets a LÖVE player hear, and talk while a key is held", function()
    scene:write_mod("m", { server = 'mw.on("join", function(player) mw.voice(player, "everyone") end)' })
    scene:serve()
    must 'cp -r "$0"/love own && mv own/main.lua own/game.lua'
    inline.write(scene.folder, {
      ["alsoft.conf"] = "drivers=wave\nsample-type=int16\n[wave]\nfile=love.wav\n",
      ["own/main.lua"] = [[require "game"; require "love.sound"; require "love.audio"
        local microphone, given = {}, 0
        function microphone.start() given = math.floor(love.timer.getTime() * 48000); return true end
        function microphone.getData()
          local count = math.floor(love.timer.getTime() * 48000) - given
          local data = count > 0 and love.sound.newSoundData(count, 48000, 16, 1) or nil
          for index = 0, count - 1 do data:setSample(index, math.sin((given + index) * 0.0576) / 4) end
          given = given + count
          return data
        end
        microphone.stop = microphone.getData
        function love.audio.getRecordingDevices() return { microphone } end]],
    })
    local function await_sound(file)
      process.wait_for("sound in " .. file, function()
        local tail = inline.read(scene.folder .. "/" .. file):sub(-4800)
        return #tail == 4800 and speech.level(tail) > 1000
      end)
    end
    local love, xdotool = start_love "own"
    process.wait_for("Ada", function() return scene:status().players == 1 end)
    speech.write(scene.folder .. "/ben.wav", (speech.TEXT .. ". "):rep(9))
    local ben = scene:join("Ben", "--voice-in", "ben.wav", "--voice-out", "heard.wav")
    ben:expect "joined"
    await_sound "love.wav"
    assert.equal(0, speech.level(inline.read(scene.folder .. "/heard.wav"):sub(45)))
    xdotool "mousemove 600 15 click 1 keydown F2"
    await_sound "heard.wav"
    xdotool "keyup F2"
    process.wait_for(
      "silence",
      function() return speech.level(inline.read(scene.folder .. "/heard.wav"):sub(-48000)) == 0 end
    )
    assert.is_nil(love.code)
  end)

  it("gives mods a LÖVE player's text, held keys and pointer, and hides the keys of the text", function()
    scene:write_mod("m", {
      schema = "request report by anyone rate(100/s) { text: string(99) }",
      server = 'mw.handle("report", function(_, msg) print(msg.text) end)',
      client = [[local was
        local function report(text) mw.post("report", { text = text }) end
        mw.on("tick", function()
          local at = mw.ui.pointer()
          local now = (mw.ui.down "w" and "w" or "") .. (mw.ui.down "x" and "x" or "")
            .. (mw.ui.down "up" and "^" or "") .. (at and ("%.0f,%.0f,%s"):format(at.x, at.y, at.pressed) or "")
          if now ~= was then report("<" .. now .. ">") end
          was = now
        end)
        mw.ui.panel("Map", function() return mw.ui.map { width = 2, height = 2 } end)
        mw.ui.panel("Form", function()
          return { mw.ui.button { text = "Go", on_click = function() report "clicked" end },
            mw.ui.input { label = "Name", value = "Zoë", max_bytes = 6, on_submit = report } }
        end)]],
    })
    local server = scene:serve()
    local _, xdotool = start_love '"$0/love"'
    server:expect "<"
    xdotool "mousemove 600 15 click 1 keydown w keydown Up"
    server:expect "<w%^>"
    xdotool "keyup w key Tab keyup Up key Left BackSpace type xxxx"
    xdotool "key Return"
    server:expect "Zxxxë"
    xdotool "mousemove 400 290 mousedown 1"
    server:expect "<1,1,true>"
    xdotool "mouseup 1 mousemove 840 73 click 1"
    server:expect "clicked"
    assert.is_nil((server.out .. server.err):find "<w?x")
  end)

  for _, game in ipairs {
    {
      mod = "datacenter",
      file = "client/floor.lua",
      old = "rep %d",
      new = "fame %d",
      shown = "fame %d",
      clicks = { 91, 69 },
      outcome = "Carry rack",
    },
    {
      mod = "railway",
      file = "client/init.lua",
      old = '"Line"',
      new = '"Hill line"',
      shown = "Hill line",
      clicks = { 91 },
      outcome = "Express[^\n]*Ada",
    },
  } do
    it("lets a LÖVE player and a terminal player share the " .. game.mod .. " through a reload", function()
      scene:copy_shipped_mods()
      local server = scene:serve(game.mod, "chat")
      local ben = Terminal.open(scene, "ben", "join", scene.address, "--name", "Ben", "--home", "ben")
      local love, xdotool = start_love '"$0/love"'
      local function say(line)
        xdotool(("key Return type '%s'"):format(line))
        xdotool "key Return"
      end
      --- Returns once LÖVE has drawn a frame after all the input so far.
      local function screenshot()
        local path = scene.folder .. "/love/moonwire/screenshot.png"
        os.remove(path)
        xdotool "key F12"
        process.wait_for("a screenshot", function() return uv.fs_stat(path) end)
      end
      --- Clicks once LÖVE shows the outcome of all earlier input, which the server handles before a later line of chat.
      local function click(x, y)
        say("at " .. y)
        ben:expect("Ada: at " .. y)
        screenshot()
        xdotool(("mousemove %d %d click 1"):format(x, y))
      end
      local ok, problem = pcall(function()
        process.wait_for("both to be ready", function()
          local players = scene:ctl("players").players
          return players[2] and players[1].mod_status[game.mod] .. players[2].mod_status[game.mod] == "readyready"
        end)
        xdotool "mousemove 600 15"
        screenshot()
        xdotool "click 1"
        say "before"
        ben:expect "Ada: before"

        scene:edit(("mods/%s/%s"):format(game.mod, game.file), game.old, game.new)
        assert.equal(2, scene:ctl("reload", game.mod).clients.swapped)
        ben:expect(game.shown)
        for _, y in ipairs(game.clicks) do
          click(900, y)
        end
        ben:expect(game.outcome)
        say "after"
        ben:expect "Ada: after"

        screenshot()
        assert.same({ 2, 0 }, { scene:ctl("status").handshakes, scene:ctl("status").leaves })
        say "/quit"
        assert.equal(0, love:wait())
        server:expect "Ada left %(quit%)"
        must(("cp love/moonwire/screenshot.png %q/love-%s.png"):format(uv.fs_realpath(process.build), game.mod))
      end)
      ben:close()
      assert(ok, tostring(problem) .. love.out .. love.err)
    end)
  end
end)
