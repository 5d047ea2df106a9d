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

  describe("that is rolled back", function()
    local old

    local function roll_back(size)
      write_asset("a", size)
      start()
      old = ctl("mods").mods[1].hash
      write_asset "b"
      ctl("reload", "m")
      ctl("rollback", "m")
    end

    local function kill_and_lose_copies()
      node:close()
      node = nil
      inline.remove(folder .. "/world.db-assets-1")
    end

    local function back_up(name)
      local answer = node:call("ctl", { "backup", folder .. "/" .. name })
      for _ = 1, 1000 do
        if lfs.attributes(folder .. "/" .. name) then return lfs.attributes(folder .. "/" .. name, "size") end
        run()
        uv.sleep(5)
      end
      error("no backup: " .. answer.text)
    end

    for size, tag in pairs { [MIB + 1] = "", [17 * MIB] = " #long" } do
      it(("has all %d bytes of the build's assets in a backup that is begun at once%s"):format(size, tag), function()
        roll_back(size)
        back_up "backup.db"
        kill_and_lose_copies()
        for _, suffix in ipairs { "-wal", "-running" } do
          os.remove(folder .. "/world.db" .. suffix)
        end
        assert(os.rename(folder .. "/backup.db", folder .. "/world.db"))
        start()
        assert.equal(old, ctl("mods").mods[1].hash)
        local asset = ("a"):rep(size)
        assert.is_true(inline.read(folder .. "/world.db-assets-1/" .. inline.sha256(asset)) == asset)
      end)
    end

    it("needs only its database after a clean stop, and erases the assets once the rollback ends", function()
      roll_back(3 * MIB)
      node:call "stop"
      kill_and_lose_copies()
      start()
      assert.same({ old, "ab" }, { ctl("mods").mods[1].hash, copies() })
      ctl("reload", "m")
      assert.is_true(back_up "backup.db" < MIB)
    end)

    it("refuses to run the rejected build if an asset is lost, until the files change", function()
      roll_back(MIB)
      node:call "stop"
      kill_and_lose_copies()
      assert(os.execute(("sqlite3 '%s/world.db' 'DELETE FROM assets WHERE start > 0'"):format(folder)))
      assert.error_matches(start, "m cannot stay rolled back: its copy of assets/a is missing")
      node:close()
      node = nil
      write_asset "c"
      start()
      assert.equal("c", copies())
    end)
  end)
end)
