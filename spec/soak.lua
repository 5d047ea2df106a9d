--- SECONDS BOTS: see scripts/soak. The players who come and go keep their accounts, since a new one is meant to stay.
local inline = require "spec.support.inline"
local process = require "spec.support.process"
local uv = require "luv"

local VISITORS, RELOAD_EVERY_S, MOST_GROWTH, LEAST_JUDGED_S = 20, 2, 0.03, 300
local BACKUP_EVERY_ROUNDS = 30 -- from the first, since SQLite then opens one more descriptor, which it keeps
local HUGE_PAGE_KIB = 2048 -- a large heap grows by whole ones
local LINES = { "/swap noor", "/respawn", "/home", "/code 1234" }

local seconds, count = tonumber(arg[1]), arg[2]
local scene = process.scene()
local _ <close> = setmetatable({}, { __close = function() scene:close() end })

scene:copy_shipped_mods()
inline.write(
  scene.folder .. "/own/walker",
  inline.files {
    ["mod.lua"] = 'return { version = "1.0.0", side = "client", depends = { designator = "*" } }',
    client = [[mw.every(2, function()
    for character in mw.entity("designator.Character"):each { owner = mw.me } do
      mw.post("designator.walk", { character = character, goal = { x = math.random(100), y = math.random(100) } })
    end
  end)]],
  }
)
local server = scene:serve("crewswap", "designator", "chat", "--probation", "1")
scene:ctl("set", "designator.sight", "15")
local bots = scene:start("bots", scene.address, "--count", count, "--mods", "own")
bots:expect "bots have joined"
local schema = inline.read "mods/crewswap/schema.mw"

--- A server half, a client half, a layout, and one that fails. Every script is new; the layouts are two.
local function reload(round)
  local edits = {
    { ["server/edit.lua"] = "-- " .. round },
    { ["shared/edit.lua"] = "-- " .. round },
    { ["schema.mw"] = schema:gsub("activity: +string%(48%)", "activity: string(" .. 48 + round // 4 % 2 .. ")") },
    { ["schema.mw"] = schema .. "entity Broken" .. round .. " {" },
  }
  inline.write(scene.folder .. "/mods/crewswap", edits[round % 4 + 1])
  assert(scene:run("ctl", "reload", "crewswap").code == (round % 4 == 3 and 1 or 0), server.err)
  if round % 4 == 3 then inline.write(scene.folder .. "/mods/crewswap", edits[3]) end
end

--- One leaves politely and one is killed. Each comes back half a cycle later, so the killed one times out first.
local visitors = {}
local function churn(round)
  for offset, signal in ipairs { "sigterm", "sigkill" } do
    local leaving, coming = (2 * round + offset) % (2 * VISITORS), (2 * round + offset + VISITORS) % (2 * VISITORS)
    if visitors[leaving] then visitors[leaving]:stop(signal) end
    visitors[leaving], visitors[coming] = nil, scene:join("Visitor" .. coming)
  end
end

local function count_descriptors(child)
  local found = 0
  for _ in uv.fs_scandir_next, uv.fs_scandir(("/proc/%d/fd"):format(child.pid)) do
    found = found + 1
  end
  return found
end

local series = { server = { child = server, kib = {}, fds = {} }, bots = { child = bots, kib = {}, fds = {} } }
local started_ms = uv.now()
for round = 1, seconds // RELOAD_EVERY_S do
  reload(round)
  churn(round)
  if round % BACKUP_EVERY_ROUNDS == 1 then scene:ctl "backup" end
  if round % 4 == 0 then bots:type(LINES[round // 4 % #LINES + 1]) end
  process.wait_for("the next round", function() return uv.now() >= started_ms + round * RELOAD_EVERY_S * 1000 end)
  for _, own in pairs(series) do
    own.kib[round], own.fds[round] = own.child:memory_kib(), count_descriptors(own.child)
    own.child.out, own.child.err = "", own.child.err:sub(-2000)
  end
end

--- The median of each quarter of the run. The first has the warm-up.
local function quarters(values)
  local medians = {}
  for quarter = 1, 4 do
    local part = { table.unpack(values, (quarter - 1) * #values // 4 + 1, quarter * #values // 4) }
    table.sort(part)
    medians[quarter] = part[(#part + 1) // 2]
  end
  return medians
end

local status, errors, flat = scene:ctl "status", 0, true
for _, mod in ipairs(scene:ctl("mods").mods) do
  errors = errors + mod.errors
end
local summary = "%d s: %d reloads, %d joins, %d leaves; %d of %d ticks late; %d script errors"
print(
  summary:format(
    (uv.now() - started_ms) // 1000,
    #series.server.kib,
    status.joins,
    status.leaves,
    status.late_ticks,
    status.ticks,
    errors
  )
)
for _, name in ipairs { "server", "bots" } do
  local kib, fds = quarters(series[name].kib), quarters(series[name].fds)
  print(("%s, by quarter: %s KiB; %s descriptors"):format(name, table.concat(kib, " "), table.concat(fds, " ")))
  flat = flat
    and fds[4] <= fds[2]
    and (seconds < LEAST_JUDGED_S or kib[4] <= kib[2] * (1 + MOST_GROWTH) + HUGE_PAGE_KIB)
end
bots:type "/quit"
assert(bots:wait() == 0 and errors == 0, "a script failed, or a bot was disconnected:\n" .. bots.err .. server.err)
assert(flat, "memory or descriptors grew")
