--- `mw.asset`.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"
local test = require "moonwire.test"

local KIB, MIB, eval = limits.KIB, limits.MIB, limits.eval
local MANIFEST = 'return { version = "1.0.0" }'

--- A file that is too large to be kept in memory, and starts with a word.
local function large(word, size) return word .. " " .. inline.noise(size or 8 * KIB, #word) end

--- A script that reports the word at the start of a file.
local function reader(call) return ('print(">", (%s):match "%%a+")'):format(call) end

local READ_ITEMS = reader 'mw.asset "assets/items"'

describe("mw.asset", function()
  it("reads the running build and not the disk, through a reload and a rollback", function()
    local folder = inline.folder(finally)
    local function write(word) inline.write(folder, { ["m/assets/items"] = large(word), ["m/server/loot"] = word }) end
    inline.write(folder, { ["m/mod.lua"] = MANIFEST })
    write "old"
    local server = test.server { dir = folder, mods = { "m" }, budget = 10000 }
    local function read() return { eval(server, "mw.asset 'assets/items':match '%%a+', mw.asset 'server/loot'") } end
    write "newer"
    assert.same({ "old", "old" }, read())
    server:reload "m"
    assert.same({ "newer", "newer" }, read())
    server:rollback "m"
    assert.same({ "old", "old" }, read())
  end)

  it("fails a reload that breaks a file which either main script reads", function()
    for _, side in ipairs { "server", "client" } do
      local server =
        inline.serve { [side] = "assert(mw.json.decode(mw.asset 'assets/a.json'))", ["assets/a.json"] = "1" }
      assert.matches("line 2, column 1", inline.error_of(server.reload, server, "m", { ["assets/a.json"] = "[\n?" }))
      assert.equal("1", eval(server, "mw.asset 'assets/a.json'"))
    end
  end)

  it("keeps the files in server/ from clients, even from one that has a copy", function()
    local folder = inline.folder(finally)
    local parts = { client = 'print(">", pcall(mw.asset, "server/loot"))', ["server/loot"] = "a golden sword" }
    inline.write(folder .. "/m", inline.files(parts))
    inline.write(folder, { ["m/mod.lua"] = MANIFEST })
    local server = inline.serve(parts)
    local says = 'false a client cannot read "server/loot", since server/ is never sent to players; move it to assets/'
    local ada, ben = server:join("Ada", { tap = true }), server:join("Ben", { mods = folder })
    server:reload("m", { ["server/loot"] = "a golden axe" })
    assert.same({ { says }, { says } }, { inline.said(ada), inline.said(ben) })
    assert.is_true(#ada.traffic > 0 and inline.count(ada.traffic, "golden") == 0)
    parts.client = 'mw.asset "server/loot"'
    assert.matches("a client cannot read", inline.error_of(server.reload, server, "m", inline.files(parts)))
  end)

  it("suggests the file that was meant, and reaches nothing outside the mod", function()
    local server = inline.serve_all { m = { ["assets/items.json"] = "" }, other = { ["server/keys"] = "" } }
    local function problem_of(path) return inline.error_of(eval, server, "mw.asset %q", path) end
    for _, path in ipairs { "assets/itmes.json", "items.json", "Assets\\Items.json", "assets/../assets/items.json" } do
      assert.matches(('m has no file "%s"; did you mean "assets/items.json"?'):format(path), problem_of(path), 1, true)
    end
    for _, path in ipairs { "../other/server/keys", "/etc/passwd", "assets/", "", "\0" } do
      assert.matches("a data file goes in assets/", problem_of(path), 1, true)
    end
  end)

  it("counts towards the mod's memory", function()
    local server = inline.serve({ ["assets/big"] = ("x"):rep(3 * MIB) }, { memory = 8 })
    eval(server, "held = { mw.asset 'assets/big', mw.asset 'assets/big' }")
    assert.matches("memory", inline.error_of(eval, server, "held[3] = mw.asset 'assets/big'"))
  end)

  it("works on a new host", function()
    local server = inline.serve {
      server = READ_ITEMS .. reader 'mw.asset "server/loot"',
      ["assets/items"] = large "hat",
      ["server/loot"] = "gold",
    }
    server:handover()
    assert.same({ "hat", "gold", "hat", "gold" }, inline.said(server))
  end)

  it("is not changed by an edit of a player's own mod", function()
    local folder = inline.folder(finally)
    inline.write(
      folder .. "/own",
      inline.files {
        ["mod.lua"] = 'return { version = "1.0.0", side = "client" }',
        client = 'mw.command("/read", {}, function() return mw.asset "assets/items":match "%a+" end)',
        ["assets/items"] = large "old",
      }
    )
    local ada = inline.serve({}):join("Ada", { mods = folder })
    inline.write(folder, { ["own/assets/items"] = large "newer" })
    assert.equal("old", ada:say "/read")
  end)
end)

describe("a client's main script", function()
  it("reads an asset at the first join, from the cache, and after a reload", function()
    local cache = inline.folder(finally)
    local server = inline.serve({ client = READ_ITEMS, ["assets/items"] = large "hat" }, { latency = 0.05 })
    local ada, ben = server:join("Ada", { cache = cache }), server:join "Ben"
    local cat = server:join("Cat", { cache = cache, download = false })
    assert.same({ "hat" }, inline.said(cat))
    cat:leave()
    server:reload("m", { ["assets/items"] = large("boots", 300 * KIB) })
    assert.same({ { "hat", "boots" }, { "hat", "boots" } }, { inline.said(ada), inline.said(ben) })
  end)

  --- Reloads with a large asset on each side of the one that is read, and returns how many bytes were still to come
  --- when the script ran.
  local function left_at_start(call, files)
    local server = inline.serve({ client = "" }, { latency = 0.02 })
    local ada = server:join "Ada"
    files = files or {}
    files.client, files["assets/levels/1"] = reader(call), large("cave", 100 * KIB)
    files["assets/a"], files["assets/z"] = inline.noise(MIB // 2, 1), inline.noise(MIB // 2, 2)
    server:edit("m", inline.files(files))
    assert(server:command "reload m")
    server.world:wait_for("the new script", function() return inline.said(ada)[1] end)
    local progress = ada.node:call("screen").progress
    server.world:wait_for("the rest", function() return not ada.node:call("screen").progress end)
    assert.same({ "cave" }, inline.said(ada))
    return progress and progress.size - progress.received or 0
  end

  it("does not wait for the assets that it cannot name", function()
    for _, call in ipairs {
      'mw.asset "assets/levels/1"',
      "mw.asset('assets/levels/' .. 1)",
      'mw.asset(("assets/levels/%d"):format(1))',
    } do
      assert.is_true(left_at_start(call, { server = "local _ = mw.asset" }) > 800 * KIB, call)
    end
  end)

  it("gets its asset ahead of many that it has not asked for yet", function()
    local files = {}
    for number = 1, 200 do
      files["assets/b" .. number] = inline.noise(5 * KIB, number + 2)
    end
    assert.is_true(left_at_start('mw.asset "assets/levels/1"', files) > 1800 * KIB)
  end)

  it("waits for all the assets if it could name any", function()
    assert.equal(0, left_at_start "select(2, pcall(mw.asset, 'assets/levels/1'))")
    assert.equal(
      0,
      left_at_start('require "shared.read" "assets/levels/1"', {
        ["shared/read.lua"] = 'return require "moonwire"["asset"]',
      })
    )
  end)
end)
