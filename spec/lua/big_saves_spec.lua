--- Saving that is spread over ticks: stream fields, named saves and backups.
local inline = require "spec.support.inline"
local stepped_disk = require "spec.support.stepped_disk"

local MOD = {
  schema = "entity Ship saved { at: vec2(0..100000, 1) stream(10), cargo: int }",
  server = [[
    local Ship = mw.entity "Ship"
    ships = {}
    local function find_ships()
      ships = {}
      for ship in Ship:each() do ships[#ships + 1] = ship end
    end
    mw.on("load", find_ships)
    mw.on("restored", find_ships)
    mw.on("saved", function(name) print(">", name) end)

    function fill(count)
      for index = 1, count do
        ships[index] = Ship:spawn {}
        mw.store.set(index, index)
        if index % 2 == 0 then mw.schedule("ring", index, 120, index) end
      end
    end

    function sail() for _, ship in ipairs(ships) do mw.add(ship, "at", 1, 0) end end

    function stir()
      local index, other = math.random(#ships), math.random(2 * #ships)
      local ship, move = ships[index], math.random(7)
      if move == 1 then ship.cargo = other
      elseif move == 2 then ship:despawn(); ships[index] = Ship:spawn { cargo = other }
      elseif move == 3 then mw.store.set(other, index)
      elseif move == 4 then mw.store.set(other, nil)
      elseif move == 5 then mw.schedule("ring", other, 120, index)
      else ship.at = { x = other, y = index } end
    end

    mw.on("tick", function() for _ = 1, stirs or 0 do stir() end end)
    mw.on("tick", function() for _ = 1, stirs or 0 do mw.store.set(math.random(2 * #ships), "undone") end
      return mw.deny "undone" end)

    mw.on("ring", function(key, value) rung = (rung or 0) + (key == value and 1 or 10000) end)

    function digest()
      local sum = 0
      for ship in Ship:each() do sum = sum + (ship.id * 31 + ship.cargo) * (ship.at.x * 7 + ship.at.y + 1) end
      for key, value in mw.store.each() do sum = sum + (key * 1013 ~ value) end
      return sum
    end]],
}

describe("in a big world", function()
  local folder, server

  local function eval(code, other)
    local answer = (other or server).node:call("begin_ctl", { "eval", "m", code })
    assert(answer.ok, answer.text)
    return table.unpack(answer.data.values)
  end

  local function start(rows)
    folder = inline.folder()
    server = stepped_disk.serve(MOD, folder)
    eval(("fill(%d)"):format(rows))
    server:advance(0.1)
  end

  --- Starts a server on a copy of the files, as a crash would leave them.
  local function crashed_copy(name)
    local files = { ["copy/world.db"] = inline.read(folder .. "/" .. (name or "world.db")) }
    files["copy/world.db-wal"] = not name and inline.read(folder .. "/world.db-wal") or nil
    inline.remove(folder .. "/copy")
    inline.write(folder, files)
    return stepped_disk.serve(MOD, folder .. "/copy")
  end

  local function eval_on(other, code)
    local _ <close> = setmetatable({}, { __close = function() other.node:close() end })
    return eval(code, other)
  end

  after_each(function()
    server.node:close()
    inline.remove(folder)
  end)

  it("stream fields are written a share at each tick, and all within five seconds", function()
    start(1200)
    local moved = "local n = 0; for _, ship in ipairs(ships) do n = n + ship.at.x end; return n"
    eval "sail()"
    server:advance(2.1)
    local halfway = eval_on(crashed_copy(), moved)
    assert.is_true(halfway >= 300 and halfway <= 700, halfway)
    server:advance(2.9)
    assert.equal(1200, eval_on(crashed_copy(), moved))
  end)

  it("stream fields are written though each commit begins between two ticks", function()
    start(100)
    eval "sail()"
    server.is_disk_stalled = true
    server:each_step(function()
      server.node:call "step_disk"
      eval "mw.store.set(1, 1)"
    end)
    server:advance(5)
    assert.equal(0, inline.count(server.log, "the disk is slow"))
    assert.equal(eval "return digest()", eval_on(crashed_copy(), "return digest()"))
  end)

  it("a named save shows the moment that it was asked for, whatever changes while it is written", function()
    start(2500)
    local digests = {}
    eval "sail(); stirs = 40"
    for _, name in ipairs { "first", "second", "third" } do
      digests[name] = eval(("mw.save '%s'; return digest()"):format(name))
      server:advance(0.04)
    end
    assert.same({}, inline.said(server))
    server.world:wait_for("the saves", function() return inline.said(server)[3] end)
    assert.same({ "first", "second", "third" }, inline.said(server))
    eval "stirs = 0"
    for name, digest in pairs(digests) do
      assert(server:command("restore " .. name))
      assert.equal(digest, eval "return digest()")
    end
  end)

  it("a named save has the schedules of its moment", function()
    start(2500)
    eval "mw.save 'then'"
    eval [[mw.schedule("ring", 2499, 120, 1); mw.schedule("ring", 2500, 120, 1); mw.schedule("ring", 2498, nil)]]
    assert.same({}, inline.said(server))
    assert(server:command "restore then")
    eval "mw.speed(60)"
    server:advance(3)
    assert.equal(1250, eval "return rung")
  end)

  it("a named save has the entities of a mod that is not running", function()
    start(600)
    eval "sail(); for _ = 1, 100 do stir() end"
    local digest = eval "return digest()"
    for _, line in ipairs { "unload m", "save without", "load m", "eval m sail()", "restore without" } do
      assert(server:command(line))
    end
    assert.equal(digest, eval "return digest()")
  end)

  it("a crash in the middle of a named save leaves the one that it was to replace, and no rows of the new", function()
    start(2500)
    assert(server:command "save only")
    local digest = eval "return digest()"
    eval "sail(); stirs = 40; mw.save 'only'"
    server:advance(0.04)
    assert.same({ "only" }, inline.said(server))
    local copy = crashed_copy()
    assert(copy:command "restore only")
    assert(copy:command "forget only")
    assert(copy:command("backup " .. folder .. "/without.db"))
    assert.equal(digest, eval_on(copy, "return digest()"))
  end)

  it("a named save is finished on a disk that is always behind", function()
    start(2500)
    eval "stirs = 1; mw.save 'slowly'"
    server.is_disk_stalled = true
    for _ = 1, 12 do
      server:advance(1.5)
      server.node:call "step_disk"
    end
    assert.same({ "slowly" }, inline.said(server))
  end)

  it("what a `saved` listener sends waits for a save that was finished early", function()
    start(2500)
    local ada = server:join "Ada"
    eval [[mw.on("saved", function() mw.players()[1]:tell "all is safe" end); mw.save "early"]]
    server.node:call "step_disk"
    server.is_disk_stalled = true
    assert(server.node:call("begin_ctl", { "purge" }).ok)
    server:advance(0.5)
    assert.equal(0, inline.count(ada.chat, "all is safe"))
    server.is_disk_stalled = false
    server:advance(0.5)
    assert.equal(1, inline.count(ada.chat, "all is safe"))
  end)

  it("a restore that finishes a named save tells of that save first", function()
    start(2500)
    eval [[mw.on("restored", function() print "> restored" end); mw.save "early"]]
    assert.same({}, inline.said(server))
    assert(server:command "restore early")
    assert.same({ "early", "restored" }, inline.said(server))
  end)

  it("a replaced or forgotten save gives its room back", function()
    start(2500)
    local function size_of_backup(name)
      assert(server:command(("backup %s/%s"):format(folder, name)))
      return #inline.read(folder .. "/" .. name)
    end
    local bare = size_of_backup "bare.db"
    for _ = 1, 3 do
      assert(server:command "save again")
    end
    assert.near(2 * bare, size_of_backup "one.db", bare / 2)
    assert(server:command "forget again")
    assert.near(bare, size_of_backup "none.db", bare / 20)
  end)

  it("a backup has every stream field as it was when asked for", function()
    start(2500)
    eval "sail()"
    local _, ticket = server.node:call("begin_ctl", { "backup", folder .. "/backup.db" })
    server.world:wait_for("the backup", function()
      ticket = server.node:call("check_ticket", ticket)
      return not ticket
    end)
    assert.equal(eval "return digest()", eval_on(crashed_copy "backup.db", "return digest()"))
  end)
end)
