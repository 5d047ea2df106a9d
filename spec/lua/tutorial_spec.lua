local inline = require "spec.support.inline"

describe("the tutorial", function()
  it("makes a mod that passes the tutorial's own spec", function()
    local folder, files = inline.folder(finally), {}
    for contents, path in inline.read("docs/tutorial.md"):gmatch "```%a*\n(%-%- (mods/%S+)\n.-)```" do
      files[path] = contents
    end
    inline.write(folder, files)

    local ran = 0
    local function run(_, spec)
      spec()
      ran = ran + 1
    end
    local globals = setmetatable({ it = run, assert = assert }, { __index = _G })
    assert(loadfile(folder .. "/mods/seats/spec/seats_spec.lua", "t", globals))()
    assert.equal(1, ran)
  end)
end)
