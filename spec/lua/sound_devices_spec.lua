--- The terminal's microphone, on a mock device and a mock clock.
describe("the microphone", function()
  it("drops what was recorded during a stall, when the screen may not have shown that it was open", function()
    local now_ns = 0
    local device = { queued = function() return 3 end, read = function() return "speech" end }
    local modules = {
      ["moonwire.sound"] = { RATE = 48000, open = function() return device end },
      luv = { hrtime = function() return now_ns end },
    }
    local globals = { require = function(name) return modules[name] end }
    local source = assert(loadfile("lua/moonwire/program/cli/play/sound_devices.lua", "t", globals))().open_microphone()
    local function read_after(ms)
      now_ns = now_ns + ms * 1000000
      return source.read()
    end
    assert.same({ "speech", "", "speech" }, { read_after(300), read_after(301), read_after(8) })
  end)
end)
