--- The shipped games and voice in Chromium, over each of a browser's routes.
local Page = require "spec.support.page"
local Terminal = require "spec.support.terminal"
local inline = require "spec.support.inline"
local process = require "spec.support.process"
local speech = require "spec.support.speech"
local wire = require "spec.support.wire"

--- Collects each piece of sound that the page hands to its loudspeakers.
local RECORDER = [[window.played = [];
  const start = AudioBufferSourceNode.prototype.start;
  AudioBufferSourceNode.prototype.start = function (at) {
    played.push([at, this.buffer.getChannelData(0)]);
    start.call(this, at);
  };
  window.recording = () => {
    const [first, last] = [played[0][0], played.at(-1)[0] ].map((at) => Math.round(at * 48000));
    const samples = new Int16Array(last - first + 480);
    for (const [at, piece] of played) samples.set(piece.map((s) => s * 32768), Math.round(at * 48000) - first);
    return Array.from(new Uint8Array(samples.buffer), (byte) => byte.toString(16).padStart(2, "0")).join("");
  };]]

--- How far a sound's pitch is from 440 Hz is told by how often it crosses zero while it is loud.
local function pitch_of(samples)
  local crossings, loud = 0, 0
  for from = 1, #samples - 4800, 4800 do
    local piece = samples:sub(from, from + 4799)
    if speech.level(piece) > 3000 then
      loud = loud + 0.05
      for at = 1, #piece - 3, 2 do
        local this, following = ("=i2i2"):unpack(piece, at)
        if this < 0 and following >= 0 then crossings = crossings + 1 end
      end
    end
  end
  return loud >= 0.5 and crossings / loud
end

for _, route in ipairs { "webrtc", "websocket" } do
  describe(("over %s, a browser #web"):format(route), function()
    local page, scene, sounds

    lazy_setup(function()
      sounds = inline.folder()
      speech.write(sounds .. "/words.wav", speech.TEXT)
      local microphone = ("--use-file-for-fake-audio-capture=%s/words.wav"):format(sounds)
      page = Page.open(route, "--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream", microphone)
    end)
    lazy_teardown(function()
      page:close()
      inline.remove(sounds)
    end)
    before_each(function()
      scene = process.scene()
      scene:copy_shipped_mods()
    end)
    after_each(function()
      local errors = page:leave()
      scene:close()
      assert.same({}, errors)
    end)

    local function eval(mod, code) return scene:ctl("eval", mod, code).values[1] end

    it("plays CrewSwap beside a terminal, through a live reload", function()
      local listen, web = "--listen=127.0.0.1:0", "--web=127.0.0.1:0"
      local ada = Terminal.open(scene, "ada", "host", "crewswap", "chat", "--name=Ada", "--watch", listen, web)
      finally(function() ada:close() end)
      ada:expect "Mara Voss[^\n]*Ada │"
      scene:ctl("set", "crewswap.simulate", "off")
      scene:ctl("set", "crewswap.cooldown", "0")
      page:join(scene:ctl("invite").link, "Bén")
      ada:expect "Idris Okafor[^\n]*Bén │"
      page:click "Tomas"
      ada:expect "Tomas Lindqvist[^\n]*Bén │"
      ada:click "Noor"
      page:expect "Noor Haddad[^\n]*\nAda"
      page:click "Mara"
      page:expect "Mara Voss is not yours to take"
      page:say "héllo 世界"
      ada:expect "Bén: héllo 世界"

      scene:edit("mods/crewswap/locale/en.lua", "{name} is not yours to take.", "Hands off {name}!")
      scene:edit("mods/crewswap/shared/rules.lua", 'taken = "grey"', 'taken = "magenta"')
      page:await "document.querySelector('.row[data-style=magenta]')?.textContent.includes('Noor')"
      page:click "Mara"
      page:expect "Hands off Mara Voss!"
      local status = scene:ctl "status"
      assert.same({ 2, 0 }, { status.handshakes, status.leaves })
    end)

    it("walks and fires in the arena, and sees its own step while the server stands still", function()
      local server, link = Page.serve(scene, "arena")
      scene:ctl("set", "arena.bots", "0")
      page:prepare [[const fillText = CanvasRenderingContext2D.prototype.fillText;
        CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
          if (text == "@") window.me = { x, y };
          fillText.call(this, text, x, y);
        };]]
      page:join(link, "Ada")
      eval("arena", 'mw.entity "Fighter":first().at = mw.vec(2, 2)')
      local function fighter(field) return eval("arena", 'return mw.entity "Fighter":first().' .. field) end
      local drawn_x = page:await "window.me?.x < 100 && me.y < 250 && me.x"

      server.handle:kill "sigstop"
      finally(function() server.handle:kill "sigcont" end)
      page:key("d", true)
      page:await(("me.x > %f"):format(drawn_x + 5))
      server.handle:kill "sigcont"
      process.wait_for("a walk", function() return fighter "at.x" > 4 end)
      page:key("d", false)

      page:perform("mouse", page:move_to("canvas", 0.5, 0.8))
      process.wait_for("a turn", function() return fighter "heading" > 10 end)
      page:key(" ", true)
      page:expect "[01] rockets?"
      page:key(" ", false)
      process.wait_for("a shot", function() return fighter "rockets" < 2 end)
    end)

    it("talks with a native client, and can mute it", function()
      local _, link = Page.serve(scene, "voice")
      page:prepare(RECORDER)
      page:join(link, "Ada")
      local ben = scene:join("Ben", "--voice-out", "ben.wav")
      ben:expect "joined"
      page:click "Talk"
      page:expect "Ada %(you%)\nspeaking"
      local spoken = speech.read(sounds .. "/words.wav")
      local likeness = 0
      process.wait_for(function() return "the words, which are only this alike: " .. likeness end, function()
        local heard = inline.read(scene.folder .. "/ben.wav"):sub(45)
        if #heard < 2 * #spoken then return false end
        likeness = speech.compare(spoken:sub(1, 4 * speech.RATE), heard:sub(-#spoken - 4 * speech.RATE), 0, 6)
        return likeness > 0.8
      end)
      page:click "Talk"

      inline.write(scene.folder, { ["tone.raw"] = speech.tone(60, 8000) })
      local convert = { "-t", "raw", "-r", "48000", "-c", "1", "-b", "16", "-e", "signed", "tone.raw", "tone.wav" }
      assert.equal(0, scene:spawn("sox", convert):wait())
      scene:join("Cy", "--voice-in", "tone.wav")
      page:expect "Cy\nspeaking"
      local hertz = process.wait_for("the tone", function()
        local hex = page:await "played.length > 100 && recording()"
        return pitch_of(hex:gsub("..", function(byte) return string.char(tonumber(byte, 16)) end))
      end)
      assert.near(440, hertz, 60)
      page:click "Mute"
      page:await "(window.quiet = played.splice(0).length ? 0 : (window.quiet ?? 0) + 1) > 20"
    end)

    if route ~= "webrtc" then return end

    --- A datagram that follows a lost one is let through alone, and nothing more passes until the page has it. So it
    --- cannot have waited for a resend, or for word that there will be none.
    it("gets each datagram at once while every tenth is lost", function()
      scene:write_mod("m", {
        schema = "event noise unreliable { data: bytes(800) }",
        server = [[local data = ""
          for _ = 1, 100 do data = data .. string.pack("j", math.random(0)) end
          mw.command("/noise", function() mw.every(0.05, function() mw.broadcast("noise", { data = data }) end) end)]],
        client = 'mw.handle("noise", function() end)',
      })
      local _, link = Page.serve(scene, "m")
      local near, far, browser, is_lossy, is_shut
      local counts = { seen = 0, passed = 0 }
      far = wire.socket(scene, 1, function(data)
        local is_noise = is_lossy and #data > 800
        counts.seen = counts.seen + (is_noise and not is_shut and 1 or 0)
        if is_shut or is_noise and counts.seen % 10 == 9 then return end
        if is_noise then
          counts.passed, is_shut = counts.passed + 1, counts.seen % 10 == 0
        end
        near:try_send(data, browser.ip, browser.port)
      end)
      near = wire.socket(scene, 1, function(data, from)
        browser = from
        far:try_send(data, "127.0.0.1", tonumber(link:match ":(%d+)/"))
      end)
      page:prepare(([[window.arrived = 0;
        const { setRemoteDescription, createDataChannel } = RTCPeerConnection.prototype;
        RTCPeerConnection.prototype.setRemoteDescription = function ({ type, sdp }) {
          return setRemoteDescription.call(this, { type, sdp: sdp.replace(/\d+ typ host/, "%d typ host") });
        };
        RTCPeerConnection.prototype.createDataChannel = function (...options) {
          const channel = createDataChannel.apply(this, options);
          channel.addEventListener("message", ({ data }) => (arrived += data.byteLength > 800));
          return channel;
        };]]):format(near:getsockname().port))
      page:join(link, "Ada")
      is_lossy = true
      page:say "/noise"
      for _ = 1, 10 do
        process.wait_for("a loss", function() return is_shut end)
        page:await("arrived == " .. counts.passed)
        is_shut = false
      end
      assert.is_true(counts.passed >= 90)
    end)
  end)
end
