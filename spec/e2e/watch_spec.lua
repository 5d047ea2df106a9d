--- `--watch`, as editors and deploy tools really change files. reload_spec.lua has what it does with mistakes.
local inline = require "spec.support.inline"
local process = require "spec.support.process"
local uv = require "luv"

local function files(number)
  return inline.files { ["mod.lua"] = 'return { version = "1.0.0" }', server = ('print "version %d"'):format(number) }
end

describe("--watch", function()
  local scene

  before_each(function() scene = process.scene() end)
  after_each(function() scene:close() end)

  local function at(path) return scene.folder .. "/" .. path end

  it("waits for a file until its writer closes it", function()
    inline.write(at "mods/m", files(1))
    local server = scene:serve "--watch"
    local file = assert(io.open(at "mods/m/server.lua", "wb"))
    file:write('print "first half"\n'):flush()
    uv.sleep(400)
    file:write('print "second half"\n'):close()
    server:expect "second half"
    assert.equal(2, scene:ctl("mods").mods[1].generation)
  end)

  for what, case in pairs {
    ["the mods folder"] = { "mods/m", nil, "mods" },
    ["a mod's folder"] = { "mods/m", nil, "mods/m" },
    ["the target of a link to a mod"] = { "src/m", { "../src/m", "mods/m" }, "src/m" },
    ["a folder above that target"] = { "src/m", { "../src/m", "mods/m" }, "src" },
  } do
    local home, link, replaced = table.unpack(case)
    it("goes on hearing when " .. what .. " is replaced", function()
      inline.write(at(home), files(1))
      uv.fs_mkdir(at "mods", tonumber("755", 8))
      if link then assert(uv.fs_symlink(link[1], at(link[2]))) end
      local server = scene:serve "--watch"
      inline.write(at("new/" .. home), files(2))
      assert(os.rename(at(replaced), at "old") and os.rename(at("new/" .. replaced), at(replaced)))
      server:expect "version 2"
      inline.write(at(home), files(3))
      server:expect "version 3"
    end)
  end
end)
