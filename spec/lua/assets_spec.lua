--- A server's copies of its assets, and the builds that it keeps in its database.
local core = require "moonwire.core"
local inline = require "spec.support.inline"
local lfs = require "lfs"
local test = require "moonwire.test"
local uv = require "luv"

local KIB, MIB = 1024, 1024 * 1024
local MANIFEST = 'return { version = "1.0.0" }'

--- How much this process has read from files.
local function bytes_read() return tonumber(inline.read("/proc/self/io"):match "rchar: (%d+)") end

--- A file that has only just been written is read again each time, since its times could hide another write.
local function let_files_settle() uv.sleep(30) end

describe("an asset that changes on disk", function()
  local OLD, NEW = inline.noise(100 * KIB, 1), inline.noise(100 * KIB, 2)
  local folder, server

  local function served_to(name)
    server:join(name, { cache = folder .. "/" .. name })
    assert.equal("ready", server:player(name):status "m")
    for label, asset in pairs { old = OLD, new = NEW } do
      if lfs.attributes(("%s/%s/files-1/%s"):format(folder, name, inline.sha256(asset))) then return label end
    end
  end

  before_each(function()
    folder = inline.folder()
    inline.write(folder, { ["mods/m/mod.lua"] = MANIFEST, ["mods/m/assets/a"] = OLD })
    lfs.touch(folder .. "/mods/m/assets/a", 1000, 1000)
    let_files_settle()
    server = test.server { dir = folder .. "/mods", mods = { "m" } }
    inline.write(folder, { ["mods/m/assets/a"] = NEW })
    lfs.touch(folder .. "/mods/m/assets/a", 1000, 1000)
    let_files_settle()
  end)

  after_each(function() inline.remove(folder) end)

  it("is served as it was until a reload, which notices it though its size and mtime are the same", function()
    assert.equal("old", served_to "Ada")
    assert.matches("changed assets/a", server:reload "m")
    assert.equal("new", served_to "Ben")
  end)

  it("is served as it was after a rollback, and after a restart from a backup", function()
    server:reload "m"
    server:rollback "m"
    assert.equal("old", served_to "Ada")
    server:restart()
    assert.equal("old", served_to "Ben")
  end)
end)

describe("a server with a database", function()
  local folder, node, now_ns

  local function ctl(...)
    local answer = node:call("ctl", { ... })
    return answer.ok and answer.data or error(answer.text, 0)
  end

  --- Lets some ticks pass, and returns what was logged.
  local function run()
    local lines = {}
    for _ = 1, 10 do
      now_ns = now_ns + 40000000
      node:update(now_ns)
    end
    for _, notice in ipairs(node:call "notices" or {}) do
      lines[#lines + 1] = notice.text
    end
    return table.concat(lines, "\n")
  end

  local function start()
    if node then
      node:call "stop"
      node:close()
    end
    node, now_ns = core.node(), 1000000000
    node:call("serve", { dir = folder .. "/mods", database = folder .. "/world.db", probation = 0, budget_ms = 10000 })
    return run()
  end

  --- The first byte of each copy, in order.
  local function copies()
    local found = {}
    for name in lfs.dir(folder .. "/world.db-assets-1") do
      local file <close> = name:find "^%x" and io.open(folder .. "/world.db-assets-1/" .. name) or nil
      found[#found + 1] = file and file:read(1)
    end
    table.sort(found)
    return table.concat(found)
  end

  local function write_asset(letter, size) inline.write(folder, { ["mods/m/assets/a"] = letter:rep(size or MIB) }) end

  before_each(function()
    folder, node = inline.folder(), nil
    inline.write(folder, { ["mods/m/mod.lua"] = MANIFEST })
  end)

  after_each(function()
    node:close()
    inline.remove(folder)
  end)

  it("reads no unchanged asset again for a reload, and copies none again at a restart", function()
    write_asset "a"
    let_files_settle()
    start()
    inline.write(folder, { ["mods/m/client.lua"] = "" })
    local before = bytes_read()
    assert.is_true(ctl("reload", "m").mods[1].client_changed)
    assert.equal("same", ctl("mods").mods[1].disk)
    assert.is_true(bytes_read() - before < MIB / 4)

    local path = folder .. "/world.db-assets-1/" .. inline.sha256(("a"):rep(MIB))
    lfs.touch(path, 1000, 1000)
    start()
    assert.equal(1000, lfs.attributes(path, "modification"))
  end)

  it("reads new assets ahead of a reload, in slices", function()
    start()
    write_asset("a", 4 * MIB)
    let_files_settle()
    local calls = 0
    repeat
      local before = bytes_read()
      local is_done = node:call("read_ahead", { "m" })
      assert.is_true(bytes_read() - before < MIB)
      calls = calls + 1
      run()
    until is_done
    local before = bytes_read()
    assert.same({ "assets/a" }, ctl("reload", "m").mods[1].changes.files.added)
    assert.same({ true, true }, { calls > 4, bytes_read() - before < MIB })
  end)

  it("keeps copies only for the build that runs and the one before", function()
    write_asset "a"
    start()
    for letter, expected in ("b:ab c:bc d:cd"):gmatch "(%a):(%a+)" do
      write_asset(letter)
      ctl("reload", "m")
      run()
      assert.equal(expected, copies())
    end
    inline.write(folder, { ["world.db-assets-1/0.12345678.tmp"] = "left by a crash" })
    start()
    assert.equal("d", copies())
    ctl("unload", "m")
    run()
    assert.equal("", copies())
  end)

  it("removes a large copy over several ticks", function()
    write_asset("a", 13 * MIB)
    start()
    ctl("unload", "m")
    now_ns = now_ns + 34000000
    node:update(now_ns)
    assert.equal("a", copies())
    run()
    assert.equal("", copies())
  end)

  it("replaces a copy that was damaged while it was stopped", function()
    write_asset "a"
    start()
    inline.write(folder, { ["world.db-assets-1/" .. inline.sha256(("a"):rep(MIB))] = ("z"):rep(MIB) })
    start()
    assert.equal("a", copies())
  end)

  it("stays rolled back to assets too large for the database, and says so if they are gone #long", function()
    write_asset("a", 17 * MIB)
    start()
    local old = ctl("mods").mods[1].hash
    write_asset "b"
    local new = ctl("reload", "m").mods[1].hash
    ctl("rollback", "m")
    start()
    assert.same({ old, "ab" }, { ctl("mods").mods[1].hash, copies() })
    assert.is_true(lfs.attributes(folder .. "/world.db", "size") < MIB)
    inline.remove(folder .. "/world.db-assets-1")
    assert.matches("m cannot stay rolled back, and runs its files: its copy of assets/a is missing", start())
    assert.equal(new, ctl("mods").mods[1].hash)
  end)
end)
