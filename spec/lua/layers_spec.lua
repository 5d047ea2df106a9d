--- scripts/layers.lua, run on small made-up trees.
local lfs = require "lfs"

--- Two files in each language that depend on each other in the allowed direction.
local SOUND = {
  ["lua/moonwire/text.lua"] = "return {}",
  ["lua/moonwire/node/log.lua"] = 'require "moonwire.text"\nrequire "moonwire.sys.time"',
  ["core/include/moonwire.h"] = "#include <stdint.h>",
  ["core/base/map.h"] = '#include "moonwire.h"',
  ["core/base/map.c"] = '#include "base/map.h"\n#include <string.h>',
  ["core/wire/bits.h"] = '#include "base/map.h"',
}

--- Runs the checker on the sound tree with `files` added to it.
---@param files table<string, string>
---@return string output
local function check(files)
  local root = os.tmpname()
  os.remove(root)
  for _, tree in ipairs { SOUND, files } do
    for name, contents in pairs(tree) do
      local path = root .. "/" .. name
      for slash in path:gmatch ".()/" do
        lfs.mkdir(path:sub(1, slash - 1))
      end
      assert(assert(io.open(path, "w")):write(contents, "\n")):close()
    end
  end
  local pipe = assert(io.popen(("lua5.4 scripts/layers.lua %s 2>&1"):format(root)))
  local output, passed = pipe:read "a", pipe:close()
  os.execute("rm -r " .. root)
  assert.equal(output == "", passed == true, output)
  return output
end

describe("the check of layers", function()
  it("passes a sound tree", function() assert.equal("", check {}) end)

  it("refuses a require against the order, however it is written", function()
    for _, line in ipairs {
      'require "moonwire.node.log"',
      'local function later() return require("moonwire.node.log") end',
      "local modules = { log = 'moonwire.node.log' }",
      'require("moonwire.node." .. name)',
    } do
      assert.equal(
        "sandbox may not use node: lua/moonwire/sandbox/ui.lua:2 uses lua/moonwire/node/log.lua\n",
        check { ["lua/moonwire/sandbox/ui.lua"] = 'local dashes = "--"\n' .. line }
      )
    end
  end)

  it("ignores what comments say", function()
    local output = check {
      ["lua/moonwire/sandbox/ui.lua"] = '-- "moonwire.node.log"\n--[[\n"moonwire.node.log" ]]',
      ["core/base/list.c"] = '/*\n#include <unistd.h> */\n// #include "wire/bits.h"',
    }
    assert.equal("", output)
  end)

  it(
    "keeps the C library out of shared",
    function()
      assert.equal(
        "shared must be pure: lua/moonwire/text.lua:1 uses moonwire.sys.fs\n",
        check { ["lua/moonwire/text.lua"] = 'require "moonwire.sys.fs"' }
      )
    end
  )

  it(
    "refuses a file that is in no layer",
    function()
      assert.equal(
        "lua/moonwire/misc/a.lua is in none of the Lua layers\ncore/misc/a.c is in none of the C layers\n",
        check { ["lua/moonwire/misc/a.lua"] = "", ["core/misc/a.c"] = "" }
      )
    end
  )

  it("names the chain of a circle among Lua files", function()
    local output = check {
      ["lua/moonwire/node/a.lua"] = 'require "moonwire.node.b"',
      ["lua/moonwire/node/b.lua"] = 'require "moonwire.node.c"',
      ["lua/moonwire/node/c.lua"] = 'require "moonwire.node.a"',
    }
    assert.equal(
      "a circle among Lua files: a.lua -> b.lua -> c.lua -> a.lua\n"
        .. "  a.lua:1 uses b.lua\n  b.lua:1 uses c.lua\n  c.lua:1 uses a.lua\n",
      (output:gsub("lua/moonwire/node/", ""))
    )
  end)

  it("finds a circle among Lua folders whose files form none", function()
    local output = check {
      ["lua/moonwire/node/a/init.lua"] = 'require "moonwire.node.b.one"',
      ["lua/moonwire/node/a/deep/two.lua"] = "",
      ["lua/moonwire/node/b/one.lua"] = 'require "moonwire.node.a.deep.two"',
    }
    assert.equal(
      "a circle among Lua folders: a/ -> b/ -> a/\n  a/init.lua:1 uses b/one.lua\n  b/one.lua:1 uses a/deep/two.lua\n",
      (output:gsub("lua/moonwire/node/", ""))
    )
  end)

  it("lets only a folder's init.lua use a sub-folder that uses the folder's files", function()
    local function check_with(user)
      return check {
        ["lua/moonwire/node/server/tick.lua"] = 'require "moonwire.node.log"',
        ["lua/moonwire/node/" .. user] = 'require "moonwire.node.server.tick"',
      }
    end
    assert.equal("", check_with "init.lua")
    assert.matches("Lua folders: lua/moonwire/node/ -> lua/moonwire/node/server/ ->", check_with "game.lua", 1, true)
  end)

  it("refuses an include against the order", function()
    for _, name in ipairs { '"wire/bits.h"', "<wire/bits.h>", '"../wire/bits.h"' } do
      assert.equal(
        "core/base may not use core/wire: core/base/list.c:1 uses core/wire/bits.h\n",
        check { ["core/base/list.c"] = "#include " .. name }
      )
    end
  end)

  it(
    "counts a .c and its .h as one file in a circle",
    function()
      assert.equal(
        "a circle among C files: core/base/list -> core/base/map -> core/base/list\n"
          .. "  core/base/list.h:1 uses core/base/map.h\n  core/base/map.c:1 uses core/base/list.h\n",
        check { ["core/base/list.h"] = '#include "base/map.h"', ["core/base/map.c"] = '#include "base/list.h"' }
      )
    end
  )

  it("finds a circle of calls that a shared header hides", function()
    local output = check {
      ["core/base/all.h"] = "void mw_a(void);\nvoid mw_b(void);",
      ["core/base/a.c"] = '#include "base/all.h"\nvoid mw_a(void) {\n  mw_b();\n}',
      ["core/base/b.c"] = '#include "base/all.h"\nvoid mw_b(void) {\n  mw_a();\n}',
    }
    assert.matches("a circle among C files: core/base/a -> core/base/b -> core/base/a\n", output, 1, true)
  end)

  it("allows system headers only in the layers that face the system", function()
    local output = check {
      ["core/os/clock.c"] = "#include <unistd.h>",
      ["core/app/main.c"] = "#include <sys/stat.h>",
      ["core/link/udp.c"] = "#include <enet/enet.h>\n#include <sodium.h>\n#  include <sys/socket.h>",
    }
    assert.equal(
      "a system header outside core/os, app, browser and gateway: core/link/udp.c:3 uses sys/socket.h\n",
      output
    )
  end)
end)
