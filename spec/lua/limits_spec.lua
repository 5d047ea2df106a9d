--- The limits on what a mod is and declares, and on what an operator sets.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"
local test = require "moonwire.test"

local KIB, MIB, ctl, edge, serve, times = limits.KIB, limits.MIB, limits.ctl, limits.edge, limits.serve, limits.times
local MANIFEST = 'return { version = "1.0.0" }'

local function declare(schema) return serve { schema = schema } end

local function write_sparse(path, bytes)
  local file = assert(io.open(path, "wb"))
  assert(file:seek("set", bytes - 1) and file:write "x" and file:close())
end

describe("docs/reference/limits.md", function()
  it("has a test for each row", function()
    local tests, rows = "", 0
    for path in io.popen("ls spec/*/*limits_* spec/e2e/addresses_spec.lua spec/e2e/unproven_spec.lua"):lines() do
      tests = tests .. inline.read(path)
    end
    for name in inline.read("docs/reference/limits.md"):gmatch "\n| (.-) |" do
      rows = rows + 1
      local tested = name == "What" or name == "---"
      for _, form in ipairs { '"%s"', '"%s #long"', "/* %s */" } do
        tested = tested or tests:find(form:format(name), 1, true)
      end
      assert.is_truthy(tested, name)
    end
    assert.is_true(rows > 60)
  end)
end)

describe("the limit on", function()
  it("A mod's assets #long", function()
    local folder = inline.folder(finally)
    inline.write(folder, { ["m/mod.lua"] = MANIFEST, ["m/assets/small"] = "x" })
    edge(
      256 * MIB,
      "m/assets/big:1: with this file, of 256.0 MiB, the mod's assets are larger than 256 MiB",
      function(n)
        write_sparse(folder .. "/m/assets/big", n - 1)
        local server = test.server { dir = folder, mods = { "m" } }
        server.node:close()
      end
    )
  end)

  it("A mod", function()
    edge(16 * MIB, "larger than 16 MiB", function(n) serve { ["shared/a"] = ("x"):rep(n - #MANIFEST) } end)
    local folder = inline.folder(finally)
    local function load_with(name, files)
      files["mod.lua"] = MANIFEST
      inline.write(folder .. "/" .. name, files)
      test.server { dir = folder, mods = { name } }
    end
    assert.matches(
      "shared/big.*larger than 16 MiB",
      inline.error_of(load_with, "big", { ["shared/big"] = ("x"):rep(20 * MIB) })
    )
    edge(1024, "more than 1024 files", function(n)
      local files = {}
      for number = 1, n - 3 do -- with the manifest and two folders
        files["assets/" .. number] = ""
      end
      load_with("wide" .. n, files)
    end)
    edge(8, "nest deeper than 8", function(n) load_with("deep" .. n, { [("assets/"):rep(n) .. "a"] = "" }) end)
  end)

  it("A schema or manifest", function()
    edge(256 * KIB, "larger than 256 KiB", function(n) declare((" "):rep(n)) end)
    edge(256 * KIB, "larger than 256 KiB", function(n) serve { ["mod.lua"] = MANIFEST .. (" "):rep(n - #MANIFEST) } end)
    edge(512, "too many declarations", function(n) declare(times(n, "event e# {}\n")) end)
    edge(8, "deeper than 8", function(n) declare("setting s: " .. ("list("):rep(n) .. "int" .. (", 1)"):rep(n)) end)
    edge(20000, "over 20000 fields", function(n)
      local full = times(n // 50, "event e# { " .. times(50, "f#: int, ") .. "}\n")
      declare(full .. "event rest { " .. times(n % 50, "f#: int, ") .. "}")
    end)
  end)

  it("Fields of an entity, record or message; settings of a mod", function()
    for _, kind in ipairs { "entity", "record", "event" } do
      edge(61, "the limit is 61", function(n) declare(kind .. " A { " .. times(n, "f#: int\n") .. "}") end)
    end
    edge(61, "the limit is 61", function(n) declare(times(n, "setting s#: int\n")) end)
  end)

  it("A `string`, `bytes` or `list`; an `enum`", function()
    for _, type in ipairs { "string(%d)", "bytes(%d)", "list(bool, %d)" } do
      edge(65000, "from 1 to 65000", function(n) declare("setting s: " .. type:format(n)) end)
    end
    edge(256, "at most 256 names", function(n) declare("setting s: enum(" .. times(n - 1, "n#, ") .. "last)") end)
  end)

  it("Mods; entity types, with one for each mod's settings #long", function()
    edge(255, "at most 255 mods", function(n)
      local mods = {}
      for number = 1, n do
        mods["m" .. number] = {}
      end
      inline.serve_all(mods)
    end)
    edge(
      1023,
      "at most 1023 entity types",
      function(n)
        inline.serve_all {
          a = { schema = times(512, "entity E# {}\n") },
          b = { schema = times(n - 514, "entity E# {}\n") },
        }
      end
    )
  end)

  it("Named saves; a name", function()
    local server = serve {}
    edge(64, "1 to 64 bytes", function(n) ctl(server, "save", ("s"):rep(n)) end)
    for number = 2, 99 do
      ctl(server, "save", tostring(number))
    end
    edge(100, "100 saves already", function(n) ctl(server, "save", tostring(n)) end)
  end)

  it("Saves and backups being written", function()
    local server = serve {}
    limits.eval(server, "for key = 1, 2500 do mw.store.set(key, key) end")
    local function begin_save() return server.node:call("begin_ctl", { "save", "again" }) end
    for _ = 1, 16 do
      assert.is_true(begin_save().ok)
    end
    assert.equal("16 saves and backups are still being written.", begin_save().text)
    assert.matches("16 saves and backups", select(2, server:command "backup more.db"))
    assert.matches("16 saves and backups", limits.eval(server, "return mw.save().text"))
    server:advance(0.1)
    assert.is_true(begin_save().ok)
  end)

  it("Automatic saves", function()
    local server = declare "entity A saved {}"
    limits.eval(server, "mw.entity('A'):spawn {}")
    for version = 2, 7 do
      server:reload(
        "m",
        inline.files {
          schema = ("entity A saved version(%d) {}"):format(version),
          server = ("mw.migrate(mw.entity 'A', %d, function() end)"):format(version),
        }
      )
      assert.equal(math.min(5, version - 1), #ctl(server, "saves").saves)
    end
  end)

  it("Names that belong to one account", function()
    local server = serve {}
    local function is_free(name) return not server:join(name, { account = "stranger" }).closed end
    for number = 1, 11 do
      assert.is_false(number == 11 and is_free "Name A")
      server:join("Name " .. string.char(64 + number), { account = "owner" }):leave()
    end
    assert.same({ true, false }, { is_free "Name A", is_free "Name B" })
  end)

  it("A client's cache", function()
    local folder = inline.folder(finally)
    inline.write(folder, { ["files-1/.keep"] = "", ["notes.txt"] = "not the cache's" })
    local function add(number, bytes, ending) -- older the lower its number
      local path = ("%s/files-1/%064x%s"):format(folder, number, ending)
      write_sparse(path, bytes)
      require("lfs").touch(path, number, number)
      return path
    end
    -- The mod has an index, two files and a record of its last build, and each counts for 32 KiB.
    local oldest, newer = add(1, MIB, ".part"), add(2, 1023 * MIB - 4 * 32 * KIB, "")
    local server = serve { client = "" }
    server:join("Ada", { cache = folder })
    server:join("Ada", { cache = folder })
    assert.is_truthy(io.open(oldest))
    server:reload("m", inline.files { client = " " })
    assert.same({ false, true }, { io.open(oldest) ~= nil, io.open(newer) ~= nil })
    assert.is_truthy(io.open(folder .. "/notes.txt"))
  end)

  it("The stores of one server's mods, on a client #long", function()
    local mods = {}
    for number = 1, 5 do
      mods["m" .. number] = {
        client = [[local key = 0
          local function fill() key = key + 1; mw.store.set(key, ("x"):rep((1 << 20) - 200)); print ">" end
          mw.every(0.25, function() if key < 60 then fill() end end)]],
      }
    end
    local server = inline.serve_all(mods, { budget = 60000 })
    server:expect_error "hold at most 256 MiB"
    local ada = server:join "Ada"
    server:advance(15)
    assert.equal(256, #inline.said(ada))
  end)

  it("The server's name; its password; a reason for a kick or ban", function()
    local server = serve {}
    edge(100, "1 to 100 bytes", function(n) ctl(server, "name", ("n"):rep(n)) end)
    edge(500, "500 bytes", function(n) ctl(server, "kick", server:join("P" .. n).name, ("r"):rep(n)) end)
    edge(500, "500 bytes", function(n) ctl(server, "ban", "10.0.0." .. n - 499, ("r"):rep(n)) end)
    edge(128, "up to 128 bytes", function(n) ctl(server, "password", ("p"):rep(n)) end)
  end)

  local function join(server, name, options)
    local client = server:join(name, options)
    return client.closed and error(client.closed.text, 0) or client
  end

  it("A player's name", function()
    local server = serve {}
    edge(24, "24", function(n) join(server, ("é"):rep(n)) end)
    edge(5, "more than 5 in a row", function(n) join(server, "a" .. ("\u{301}"):rep(n)) end)
  end)

  it("Wrong passwords from one address", function()
    local server
    edge(9, "Too many wrong passwords", function(wrong)
      server = serve {}
      ctl(server, "password", "right")
      for _ = 1, wrong do
        assert.equal("The password is wrong.", server:join("Eve", { password = "wrong" }).closed.text)
      end
      join(server, "Ada", { password = "right" })
    end)
    server:advance(10)
    join(server, "Ada", { password = "right" })
  end)

  it("Players", function()
    local server = serve {}
    assert.equal(256, ctl(server, "status").max_players)
    edge(4000, "from 1 to 4000", function(n) ctl(server, "cap", tostring(n)) end)
    ctl(server, "cap", "2")
    join(server, "P1")
    edge(2, "full (2 of 2", function(n) join(server, "P" .. n) end)
  end)
end)
