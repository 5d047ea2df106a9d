--- The worst tick of a world of moving saved entities, while it saves, makes a named save and is backed up.
local process = require "spec.support.process"
local report = require "spec.bench.report"
local rig = require "spec.bench.rig"

local HZ, POLL_S = 30, 0.25

local SCHEMA = "entity Ship saved { at: vec3(-4096..4096, 0.01) stream(20), label: string(32), cargo: int }"

--- Every ship moves within 50 ticks, so the sweep finds them all behind. Each tick also makes a write that must be
--- synced at once.
local SERVER = [[
local Ship, ships, turn = mw.entity "Ship", {}, 0

mw.command("/fill <count:int>", {}, function(_, args)
  for n = 1, args.count do
    ships[n] = Ship:spawn { label = "ship " .. n, at = { x = n % 300, y = n // 300, z = 0 } }
    if n % 10 == 0 then mw.store.set("log " .. n, { ship = ships[n], trips = n }) end
    if n % 500 == 0 then mw.sleep(0) end
  end
  mw.on("tick", function()
    for _ = 1, #ships // 50 do
      turn = turn % #ships + 1
      mw.add(ships[turn], "at", 0.01, 0, 0)
    end
    ships[math.random(#ships)].cargo = turn
  end)
  print "filled"
end)
]]

--- Watches the server until `is_done`, and for as long again as its status needs to show the last tick.
local function watch(scene, is_done)
  local first, worst_ms = scene:status(), 0
  local function look()
    rig.sleep(POLL_S)
    local status = scene:status()
    worst_ms = math.max(worst_ms, status.worst_tick_ms)
    return status
  end
  local last
  repeat
    last = look()
  until is_done(last.ticks - first.ticks)
  local done_at = last.ticks
  repeat
    last = look()
  until last.ticks >= done_at + (rig.tolerance and 0 or HZ)
  return { worst_ms = worst_ms, late = last.late_ticks - first.late_ticks, seconds = (done_at - first.ticks) / HZ }
end

local function watch_command(scene, ...)
  local child = rig.start(scene, "load", process.binary, "ctl", ...)
  local result = watch(scene, function() return child.code end)
  assert(child:wait() == 0, child.err)
  return result
end

local function measure(count)
  return rig.scene(function(scene)
    scene:write_mod("ships", { schema = SCHEMA, server = SERVER })
    local server = rig.serve(scene, "--tick", HZ)
    scene:ctl("fill", count)
    server:expect "filled"
    rig.sleep(rig.warm_up_s)
    return {
      watch(scene, function(ticks) return ticks >= rig.seconds * HZ end),
      watch_command(scene, "save", "first"),
      watch_command(scene, "save", "first"),
      watch_command(scene, "backup", "copy.db"),
    }
  end)
end

local WORK = { "Saving as it plays", "Making a named save", "Replacing it", "Making a backup" }

local function run(small, large)
  for _, count in ipairs { small, large } do
    for index, result in ipairs(measure(count)) do
      local title = ("%s, %d rows: the worst tick"):format(WORK[index], count)
      local format = "%.1f ms, and %d late in %.1f s | | | %.2f of a period; target under 1"
      report.add(title, format, result.worst_ms, result.late, result.seconds, result.worst_ms * HZ / 1000)
    end
  end
end

return { name = "saving", help = "the worst tick while a big world saves", run = run }
