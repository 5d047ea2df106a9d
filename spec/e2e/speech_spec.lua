--- Voice between real processes: from and to files, and through SDL's stand-ins for devices.
local Terminal = require "spec.support.terminal"
local call = require "spec.support.call"
local inline = require "spec.support.inline"
local process = require "spec.support.process"
local speech = require "spec.support.speech"
local uv = require "luv"

local EVERYONE = 'mw.on("join", function(player) mw.voice(player, "everyone") end)'

describe("speech", function()
  local scene, terminals

  before_each(function()
    scene, terminals = process.scene(), {}
  end)

  after_each(function()
    for _, terminal in ipairs(terminals) do
      terminal:close()
    end
    scene:close()
  end)

  local function open_terminal(name, driver)
    local files = { ("SDL_DISKAUDIOFILE=%s.raw"):format(name), "SDL_DISKAUDIOFILEIN=microphone.raw" }
    local command = { "env", "SDL_AUDIODRIVER=" .. driver, files[1], files[2], process.binary }
    for _, word in ipairs { scene:arguments("join", scene.address, "--name", name, "--home", name) } do
      command[#command + 1] = word
    end
    table.insert(terminals, Terminal.run(scene, name, table.unpack(command)))
    terminals[#terminals]:expect("│ " .. name .. " +%d+ ms")
    return terminals[#terminals]
  end

  local function has_loaded(child, library) return inline.read(("/proc/%d/maps"):format(child.pid)):find(library) end

  --- A stall of the machine delays the sound, so the measure looks a second further than it need. The delay itself is
  --- tested on the virtual clock, in spec/lua/hearing_spec.lua.
  it("crosses a link with 100 ms round trip, 20 ms jitter and 10% loss, and reaches only the chosen #long", function()
    local run = call.run(scene, 1, speech.TEXT)
    assert.is_true(run.lost >= run.sent * call.LOSS / 2 and run.sent > 250)
    local likeness = speech.compare(run.spoken, run.heard, 0, 1.2)
    assert.is_true(likeness > 0.85, likeness)
    assert.is_true(speech.compare(speech.say(speech.OTHER_TEXT), run.heard, 0, 1.2) < 0.7)
    assert.is_true(tonumber(run.ben:expect "recovered (%d+)") > 0)
    assert.equal("0", run.cy:expect "received (%d+) voice frames")
    assert.matches("^\0+$", speech.read(scene.folder .. "/cy.wav"))
  end)

  it("goes between terminals only while the microphone is on, and a mute outlasts a reconnection", function()
    inline.write(scene.folder, { ["microphone.raw"] = speech.tone(120, 8000) })
    scene:write_mod("m", { server = EVERYONE })
    local server = scene:serve()
    local ada, ben = open_terminal("Ada", "disk"), open_terminal("Ben", "disk")
    local path = scene.folder .. "/Ben.raw"
    local function recording() return uv.fs_stat(path) and inline.read(path) end
    local function await_sound(what, is_wanted)
      local size = #(recording() or "")
      process.wait_for(what, function()
        local samples = recording() or ""
        return #samples > size + 19200 and is_wanted(speech.level(samples:sub(-19200)))
      end)
    end
    assert.not_matches("MIC ON", ada:screen())
    assert.is_nil(recording(), "no device is opened until it is needed")
    ada:keys "F2"
    ada:expect "● MIC ON"
    ben:expect "│ ♪ Ada"
    await_sound("the tone", function(level) return level > 3000 end)
    assert.is_nil(has_loaded(server, "libopus") or has_loaded(server, "libSDL"))

    ben:keys("/mute Ada", "Enter")
    ben:expect "│ Ada +muted │"
    await_sound("silence", function(level) return level == 0 end)
    server:stop()
    scene:serve("--listen", scene.address)
    ada:expect "Reconnected"
    ben:expect "Reconnected"
    ben:expect "│ Ada +muted │"
    ben:keys("/unmute Ada", "Enter")
    await_sound("the tone again", function(level) return level > 3000 end)
    ada:keys "F3"
    ada:expect "MIC ON, by voice"
    ada:keys "F2"
    ben:expect "│ Ada +%d+ ms"
    assert.not_matches("MIC ON", ada:screen())
  end)

  it("closes the microphone when the program is continued after a suspension", function()
    inline.write(scene.folder, { ["microphone.raw"] = speech.tone(120, 8000) })
    scene:write_mod("m", { server = EVERYONE })
    scene:serve()
    local ada = open_terminal("Ada", "disk")
    ada:keys "F3"
    ada:expect "Voice activation is on"
    ada:keys "F2"
    ada:expect "● MIC ON"
    assert(uv.kill(tonumber(ada:tmux("display-message", "-p", "#{pane_pid}")), "sigcont"))
    ada:expect "The microphone is now off: the game was suspended"
    assert.not_matches("MIC ON", ada:screen())
  end)

  it("lets the game go on with no device, and says so", function()
    scene:write_mod("m", { server = EVERYONE })
    scene:serve()
    speech.write(scene.folder .. "/ada.wav", "Hello")
    local ben = open_terminal("Ben", "none")
    ben:keys "F2"
    ben:expect "The microphone stays off: no device could be opened"
    scene:join("Ada", "--voice-in", "ada.wav")
    ben:expect "You cannot hear voices: no device could be opened"
    ben:expect "Players %(2%)"
    assert.not_matches("MIC ON", ben:screen())
  end)

  it("needs neither library on a server, and tells a player who lacks one", function()
    inline.write(scene.folder, { ["broken/libopus.so.0"] = "", ["broken/libSDL2-2.0.so.0"] = "" })
    scene:write_mod("m", { server = EVERYONE })
    local function start(...) return scene:spawn("env", { "LD_LIBRARY_PATH=broken", process.binary, ... }) end
    scene.address = start("serve", "--listen", "127.0.0.1:0"):expect "listening on (%S+)"
    start("join", scene.address, "--headless", "--home", "a"):expect "joined"
    start("join", scene.address, "--headless", "--home", "b", "--voice-out", "b.wav"):expect "install libopus0"
  end)

  it("names what is wrong with a file", function()
    scene:write_mod("m", { server = EVERYONE })
    scene:serve()
    inline.write(scene.folder, { ["text.wav"] = "not sound", ["cut.wav"] = "RIFF\4\0\0\0WAVE", ["empty.wav"] = "" })
    local format = ("<I2I2I4I4I2I2"):pack(1, 1, 8000, 16000, 2, 16)
    inline.write(
      scene.folder,
      { ["bare.wav"] = ("<c4I4c4c4s4c4I4"):pack("RIFF", 36, "WAVE", "fmt ", format, "data", 0) }
    )
    for problem, flags in pairs {
      ["--voice-in: lost.wav: No such file"] = { "--voice-in", "lost.wav" },
      ["--voice-in: text.wav is not a WAV file"] = { "--voice-in", "text.wav" },
      ["--voice-in: cut.wav cannot be read: Missing fmt chunk"] = { "--voice-in", "cut.wav" },
      ["--voice-in: bare.wav holds no sound"] = { "--voice-in", "bare.wav" },
      ["--voice-in: empty.wav: it is empty"] = { "--voice-in", "empty.wav" },
      ["--voice-out would overwrite text.wav"] = { "--voice-in", "text.wav", "--voice-out", "./text.wav" },
      ["--voice-out: /dev/full: No space left"] = { "--voice-out", "/dev/full" },
    } do
      local child = scene:join("Ada", table.unpack(flags))
      assert.equal(1, child:wait())
      assert.matches(problem, child.err, 1, true)
    end
  end)
end)
