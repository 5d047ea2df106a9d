--- The cost of a query in a small and in a large world, and of building and keeping its index.
local process = require "spec.support.process"
local report = require "spec.bench.report"
local rig = require "spec.bench.rig"

local SCHEMA = [[
entity Seat {
  points: int index
  train:  Seat?
  at:     vec2(0..4096, 0.01) position stream(20)
}]]

--- Both worlds are equally dense: a train has ten seats, a store's prefix ten keys, and a circle about ten seats. Each
--- query asks about a random part of the world, and what it returns is counted, to show that it found that much.
local SERVER = [[
local Seat, size, side = mw.entity "Seat", 0, 0
local random = math.random

local function anywhere() return { x = 100 + random() * side, y = 100 + random() * side } end

local function count(iterator)
  local found = 0
  for _ in iterator do found = found + 1 end
  return found
end

function fill(seats)
  size, side = seats, 10 * math.sqrt(seats)
  for n = 1, size do Seat:spawn({ points = random(1e6), at = anywhere() }, n) end
  for n = 1, size do
    Seat:get(n).train = Seat:get(n % (size // 10) + 1)
    mw.store.set(("train %d seat %d"):format(n % (size // 10) + 1, n), n)
  end
end

local WORK = {
  nothing = function() return 0 end,
  filter = function() return count(Seat:each { train = Seat:get(random(size // 10)) }) end,
  top = function() return #Seat:top("points", 10) end,
  rank = function() return Seat:rank(Seat:get(random(size)), "points") and 1 end,
  near = function() return #Seat:near(anywhere(), 18) end,
  prefix = function() return count(mw.store.each(("train %d "):format(random(size // 10)))) end,
  move = function() return mw.add(Seat:get(random(size)), "at", random() - 0.5, random() - 0.5) or 0 end,
  score = function() Seat:get(random(size)).points = random(1e6); return 0 end,
}

function work(name, times)
  local found = 0
  for _ = 1, times do found = found + WORK[name]() end
  return found
end
]]

--- Each query's title, about how many results it has, and how often it runs for each entity of the small world.
local QUERIES = {
  { name = "filter", title = "A filter on a reference", results = 10, times = 4 },
  { name = "top", title = "top(10)", results = 10, times = 8 },
  { name = "rank", title = "rank", results = 1, times = 12 },
  { name = "near", title = "near", results = 10, times = 3 },
  { name = "prefix", title = "A store prefix", results = 10, times = 0.5 },
}
local WRITES = { { name = "move", title = "Moving by up to 0.5" }, { name = "score", title = "Writing a score" } }
local WRITE_TIMES = 10

--- Returns the server's CPU time, in seconds, for each piece of work.
---@param size integer
---@param small integer
local function measure(size, small)
  return rig.scene(function(scene)
    scene:write_mod("seats", { schema = SCHEMA, server = SERVER })
    local server = rig.start(scene, "server", process.binary, "serve", "--listen=127.0.0.1:0", "--budget=60000")
    server:expect "listening on"

    local function time(name, times)
      local before_s = rig.cpu_s(server)
      local found = scene:ctl("eval", "seats", ("work(%q, %d)"):format(name, times)).values[1]
      return rig.cpu_s(server) - before_s, found
    end

    scene:ctl("eval", "seats", ("fill(%d)"):format(size))
    rig.sleep(0.2)
    local cost, overhead_s = { first = {}, unindexed = {} }, time("nothing", 1)
    local function time_each(name, times)
      local seconds, found = time(name, times)
      return (seconds - overhead_s) / times, found / times
    end

    for _, write in ipairs(WRITES) do
      cost.unindexed[write.name] = time_each(write.name, WRITE_TIMES * small)
    end
    for _, query in ipairs(QUERIES) do
      cost.first[query.name] = time(query.name, 1)
      local seconds, found = time_each(query.name, math.floor(query.times * small))
      rig.require_near("the results of " .. query.title, found, query.results)
      cost[query.name] = seconds
    end
    for _, write in ipairs(WRITES) do
      cost[write.name] = time_each(write.name, WRITE_TIMES * small)
    end
    return cost
  end)
end

local function run(small, large)
  local few, many = measure(small, small), measure(large, small)
  local sizes = ("%%.1f UNIT at %d, %%.1f UNIT at %d | | | %%.2f ×"):format(small, large)
  for _, query in ipairs(QUERIES) do
    local less, more = few[query.name] * 1e6, many[query.name] * 1e6
    report.add(query.title .. ": CPU", sizes:gsub("UNIT", "µs") .. "; target 2", less, more, more / less)
  end
  for _, name in ipairs { "filter", "top", "near" } do
    local less, more = few.first[name] * 1e3, many.first[name] * 1e3
    report.add(
      ("The first %s, which builds its index"):format(name),
      (sizes:gsub("UNIT", "ms")),
      less,
      more,
      more / less
    )
  end
  for _, write in ipairs(WRITES) do
    local without, with = many.unindexed[write.name] * 1e6, many[write.name] * 1e6
    local format = "%.2f µs with its index built, %.2f µs before | | | %.2f ×"
    report.add(("%s, at %d"):format(write.title, large), format, with, without, with / without)
  end
end

return { name = "queries", help = "indexed queries and a store prefix in a big world", run = run }
