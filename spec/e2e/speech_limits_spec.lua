local inline = require "spec.support.inline"
local process = require "spec.support.process"

describe("the limit on", function()
  it("A file for `--voice-in`", function()
    local scene = process.scene()
    finally(function() scene:close() end)
    scene:write_mod("m", {})
    scene:serve()
    local format, samples = ("<I2I2I4I4I2I2"):pack(1, 1, 4000, 4000, 1, 8), ("\128"):rep(4000 * 30 * 60)
    local long = ("<c4I4c4c4s4c4s4"):pack("RIFF", 36 + #samples, "WAVE", "fmt ", format, "data", samples)
    inline.write(scene.folder, { ["long.wav"] = long })
    local file = assert(io.open(scene.folder .. "/large.wav", "wb"))
    assert(file:seek("set", 256 << 20) and file:write "x" and file:close())
    scene:join("Ada", "--voice-in", "long.wav"):expect "long.wav cannot be read: it must be under 30 minutes long"
    scene:join("Ada", "--voice-in", "large.wav"):expect "large.wav is over 256 MiB"
  end)
end)
