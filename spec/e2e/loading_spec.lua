--- How much a real server writes when it loads a world, and the pause that it reports.
local inline = require "spec.support.inline"
local process = require "spec.support.process"

local SCHEMA = [[
  record Size { width: int, depth: int }
  entity Rack saved {
    label: string(200), n: int(0..9999), kind: enum(a, b), size: Size, spare: int, at: vec2 stream(5)
  }]]

local SERVER = [[local Rack = mw.entity "Rack"
  mw.command("/fill", {}, function()
    local label = ("x"):rep(200)
    for n = 1, 2000 do
      local parent = n > 10 and Rack:get(n % 10 + 1) or nil
      Rack:spawn({ label = label, n = n, size = { width = n, depth = n }, parent = parent }, n)
      if n <= 10 then mw.show(Rack:get(n), {}) end
      mw.store.set(n, label)
    end
  end)
  mw.command("/move <x:int>", {}, function(_, args) Rack:get(50).at = { x = args.x, y = 0 } end)]]

describe("a saved world", function()
  local scene, server, size

  local function written() return tonumber(inline.read(("/proc/%d/io"):format(server.pid)):match "wchar: (%d+)") end

  --- The share of the world's size that the server writes for a command.
  local function share_written(...)
    local before = written()
    scene:ctl(...)
    scene:ctl "save"
    return (written() - before) / size
  end

  local function share_for_edit(old, new)
    scene:edit("mods/racks/schema.mw", old, new)
    return share_written("reload", "racks")
  end

  local function share_for_restart()
    server:stop()
    server = scene:serve()
    scene:ctl "save"
    return written() / size
  end

  before_each(function()
    scene = process.scene()
    scene:write_mod("racks", { schema = SCHEMA, server = SERVER })
    server = scene:serve()
    scene:ctl "fill"
    scene:ctl "save"
    size = #inline.read(scene.folder .. "/data/world.db")
  end)

  after_each(function() scene:close() end)

  it("is written again only where its rows change", function()
    local shares = { start = share_for_restart() }
    scene:ctl("save", "full")
    scene:ctl("move", "1")
    shares.restore = share_written("restore", "full")
    shares.wider = share_for_edit("n: int(0..9999), kind: enum(a, b)", "kind: enum(b, c, a), n: int")
    shares.reordered = share_for_edit("width: int, depth: int", "depth: int, width: int")
    shares.transient = share_for_edit("spare: int", "spare: int, lock: player? transient")
    shares.dropped = share_for_edit("label: string(200),", "")
    shares.hidden = share_for_restart()
    assert.is_true(share_for_edit("depth: int, ", "") > 0.5) -- the depths move to a hidden field
    shares.hidden_parts = share_for_restart()
    for name, share in pairs(shares) do
      assert.is_true(share < 0.15, ("%s wrote %.2f of the world"):format(name, share))
    end
  end)

  it("keeps a restored stream field through a crash", function()
    scene:ctl("move", "1")
    scene:ctl("save", "one")
    scene:ctl("move", "2")
    scene:ctl "save"
    scene:ctl("restore", "one")
    server:stop "sigkill"
    scene:serve()
    assert.same({ 1 }, scene:ctl("eval", "racks", "mw.entity('Rack'):get(50).at.x").values)
  end)
end)

describe("the reported pause", function()
  -- No processor runs this loop in under 20 ms, and a slow one only makes the pause longer.
  local SLOW_NEXT_TICK = [[local is_due
    mw.on("load", function() is_due = true end)
    mw.on("restored", function() is_due = true end)
    mw.on("tick", function()
      for _ = 1, is_due and 4e7 or 0 do end
      is_due = false
    end)]]

  it("includes what a reload or a restore leaves to the next tick", function()
    local scene = process.scene()
    finally(function() scene:close() end)
    scene:write_mod("slow", { server = "" })
    scene:serve()
    scene:ctl("save", "empty")
    scene:write_mod("slow", { server = SLOW_NEXT_TICK })
    local reloaded = scene:ctl("reload", "slow")
    assert.is_true(reloaded.pause_ms > 20)
    assert.equal(reloaded.pause_ms, reloaded.mods[1].pause_ms)
    local ticks = scene:status().ticks
    process.wait_for("an ordinary tick", function() return scene:status().ticks > ticks end)
    local reported = scene:run("ctl", "restore", "empty").out:match '^restored "empty"\npaused for ([%d.]+) ms\n$'
    assert.is_true(tonumber(reported) > 20)
  end)
end)
