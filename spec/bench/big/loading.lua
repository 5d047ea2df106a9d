--- Start-up, restore and migration of a world of saved entities, and its memory after a restart.
local inline = require "spec.support.inline"
local json = require "dkjson"
local process = require "spec.support.process"
local report = require "spec.bench.report"
local rig = require "spec.bench.rig"
local uv = require "luv"

local SCHEMA = [[
entity Rack saved {
  label:  string(32)
  pounds: int
  state:  enum(off, idle, busy)
  at:     vec3
  beside: Rack?
}]]

local SERVER = [[
local Rack = mw.entity "Rack"
local watch = mw.keep("watch", { longest_s = 0 })
local heard = 0

Rack:on("spawn", function() heard = heard + 1 end)

mw.on("tick", function()
  watch.longest_s = math.max(watch.longest_s, mw.realtime() - (watch.last_s or mw.realtime()))
  watch.last_s = mw.realtime()
end)

mw.command("/gap", {}, function()
  local longest_s = watch.longest_s
  watch.longest_s = 0
  return tostring(longest_s)
end)

mw.command("/fill <count:int>", {}, function(_, args)
  for n = 1, args.count do
    local at = { x = n % 300, y = n // 300, z = 0.5 }
    Rack:spawn({ label = "rack " .. n, pounds = n, state = "idle", at = at, beside = Rack:get(n - 1) }, n)
    if n % 500 == 0 then mw.sleep(0) end
  end
  print "filled"
end)

mw.command("/load-up <every:int>", {}, function(_, args)
  for n = args.every, Rack:count(), args.every do
    Rack:get(n).pounds = n + 1
    if n // args.every % 1000 == 0 then mw.sleep(0) end
  end
  print "loaded up"
end)

mw.command("/last", {}, function() return ("%d %d"):format(heard, Rack:get(Rack:count()).pounds) end)
]]

local MIGRATION = "mw.migrate(Rack, 2, function(old, new) new.kilograms = old.pounds * 0.4536 end)"

---@class bench.World
---@field scene table
---@field binary string
---@field server table
---@field settle_s number long enough for what follows a piece of work to be over: ticks, writes and moves to huge pages
local World = {}
World.__index = World

function World:ctl(...)
  local child = rig.start(self.scene, "load", self.binary, "ctl", "--json", ...)
  assert(child:wait() == 0, child.out .. child.err)
  return (json.decode(child.out))
end

function World:start()
  self.server = rig.start(self.scene, "server", self.binary, "serve", "--listen=127.0.0.1:0", "--tick=100")
  self.server:expect "listening on"
  self:ctl "gap"
  rig.sleep(self.settle_s)
end

--- Runs one of the mod's long commands, and waits for the line that it prints at its end.
function World:await(line, ...)
  self.server.out, self.server.err = "", ""
  self:ctl(...)
  self.server:expect(line)
  rig.sleep(self.settle_s)
end

function World:megabytes(name)
  return tonumber(inline.read(("/proc/%d/status"):format(self.server.pid)):match(name .. ":%s*(%d+)")) * 1024 / 1e6
end

--- Runs a command. Returns the CPU time that it and its aftermath took, the pause that it reported, and the longest gap
--- between two ticks.
function World:time(...)
  self:ctl "gap"
  local before_s = rig.cpu_s(self.server)
  local reported_ms = self:ctl(...).pause_ms
  rig.sleep(self.settle_s)
  local ms = (rig.cpu_s(self.server) - before_s) * 1000
  return { ms = ms, reported_ms = reported_ms, gap_ms = tonumber(self:ctl("gap").text) * 1000 }
end

--- Changes every so many entities, and then restores the save.
function World:restore(every, count)
  self:await("loaded up", "load-up", every)
  local cost = self:time("restore", "full")
  assert(self:ctl("last").text == ("%d %d"):format(count, count), "the restore did not bring the world back")
  return cost
end

---@param binary string
---@param count integer
---@param settle_s number
local function measure(binary, count, settle_s)
  return rig.scene(function(scene)
    local world, run = setmetatable({ scene = scene, binary = binary, settle_s = settle_s }, World), {}
    scene.budget_ms = 10000 -- for filling the world, which is not measured
    scene:write_mod("racks", { schema = SCHEMA, server = SERVER })
    world:start()
    world:await("filled", "fill", count)
    run.before_mb = world:megabytes "VmRSS"
    world.server:stop()
    world:start()
    run.start = { ms = rig.cpu_s(world.server) * 1000 }
    run.after_mb, run.peak_mb = world:megabytes "VmRSS", world:megabytes "VmHWM"
    world:ctl("save", "full")
    run.restore_some, run.restore_all = world:restore(10, count), world:restore(1, count)
    scene:edit("mods/racks/schema.mw", "saved {", "saved version(2) {")
    scene:edit("mods/racks/schema.mw", "pounds: int", "kilograms: float")
    scene:edit("mods/racks/server.lua", "local heard", MIGRATION .. "\nlocal heard")
    run.migration = world:time("reload", "racks")
    return run
  end)
end

local WORK = {
  { "start", "Start-up" },
  { "restore_some", "Restoring after a tenth changed" },
  { "restore_all", "Restoring after all changed" },
  { "migration", "Migrating" },
}

local function run(small, large, options)
  local settle_s = options.tiny and 0.03 or 1.5
  local few, many = measure(process.binary, small, settle_s), measure(process.binary, large, settle_s)
  local binary = options.against and assert(uv.fs_realpath(options.against .. "/build/moonwire"))
  local theirs = binary and measure(binary, large, settle_s)
  for _, size in ipairs { { small, few }, { large, many } } do
    local title, own = ("Memory after a restart, %d rows"):format(size[1]), size[2]
    local format = "%.1f MB, at most %.1f; %.1f before | | | peak %.2f ×, then %.2f ×; target 1.25"
    local after, peak = own.after_mb / own.before_mb, own.peak_mb / own.before_mb
    report.add(title, format, own.after_mb, own.peak_mb, own.before_mb, peak, after)
  end
  for _, work in ipairs(WORK) do
    local title, less, more = work[2], few[work[1]], many[work[1]]
    local format = ("%%.0f ms at %d rows, %%.0f ms at %d | | | %%.1f ×; target 12"):format(small, large)
    report.add(title .. ": CPU", format, less.ms, more.ms, more.ms / less.ms)
    if theirs then
      local their_ms = theirs[work[1]].ms
      format = "%.0f ms against %.0f ms | | | %.2f ×; target 0.33"
      report.add(title .. ": beside the other build", format, more.ms, their_ms, more.ms / their_ms)
    end
    if more.reported_ms then
      format = "%.0f ms reported; the longest gap between ticks was %.0f ms | | | %.2f ×"
      report.add(title .. ": the pause", format, more.reported_ms, more.gap_ms, more.reported_ms / more.gap_ms)
    end
  end
end

return { name = "loading", help = "start-up, restore and migration of a big world", run = run }
