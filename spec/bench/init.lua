--- Runs the rows of docs/internals/performance.md, and prints them as Markdown. scripts/bench starts it.
local action = require "spec.bench.action"
local argparse = require "argparse"
local browsers = require "spec.bench.browsers"
local lfs = require "lfs"
local library = require "spec.bench.library"
local process = require "spec.support.process"
local references = require "spec.bench.references"
local report = require "spec.bench.report"
local rig = require "spec.bench.rig"
local rooms = require "spec.bench.rooms"
local uv = require "luv"
local voice = require "spec.bench.voice"
local workloads = require "spec.bench.workloads"

local HZ, REQUEST_HZ = 20, 30
local SLOWER = { [20] = 10, [10] = 4 }
local ORDER = {
  "requests",
  "single",
  "all",
  "vectors",
  "some",
  "large",
  "double",
  "reload",
  "recording",
  "rush",
  "scale",
  "action",
  "rooms",
  "browsers",
  "voice",
  "library",
  "idle",
  "plot",
}

local ROWS = [[Which to run; every one by default.
requests: through a Lua handler
single: one request at a time
all, some: 100 players see all, or a tenth, of 1,000 entities
vectors: as all, moved by vector arithmetic
large: many players among 50,000 entities
double: twice as many players there
reload: CrewSwap, beside that world
recording: its cost, and a rehearsal
rush: 1,000 players join, then fetch
scale: ten times the entities
action: 64 players send predicted inputs at 60 Hz
rooms: 250 matches of four, and idle rooms
browsers: 100 players in Chromium, on each route
voice: 100 players, of whom 10 speak
library: a script that computes, in a game and in the program
idle: an empty server
plot: tick time against players]]

--- The rows about big worlds, one for each file in spec/bench/big. A file returns its row's `name` and `help`, and
--- `run(small, large, options)`, which measures one round at both sizes.
local big = {}
for file in lfs.dir "spec/bench/big" do
  local module = file:match "^(.*)%.lua$"
  if module then table.insert(big, (require("spec.bench.big." .. module))) end
end
table.sort(big, function(a, b) return a.name < b.name end)
for _, row in ipairs(big) do
  table.insert(ORDER, row.name)
  ROWS = ("%s\n%s: %s"):format(ROWS, row.name, row.help)
end

local function count_of(flag)
  return function(word) return word:find "^[1-9]%d?%d?%d?$" and tonumber(word), flag .. " must be from 1 to 9999" end
end

local parser = argparse("scripts/bench", "Measures Moonwire beside bare ENet and Colyseus.")
parser:epilog "`scripts/bench fleet` measures a fleet instead."
parser:argument("rows", ROWS):args("*"):choices(ORDER):argname "ROW"
parser:mutex(
  parser:flag("--tiny", "A few players, for one short round: shows that it works, and measures nothing."),
  parser:option("--players", "How many are in the large world (default: 2000)."):convert(count_of "--players")
)
parser:option("--rounds", "How often each row runs; its figures are the medians.", "5"):convert(count_of "--rounds")
parser:option("--plot", "Where the plot goes.", "build/tick-time.svg")
parser:option("--against", "A built checkout of another commit, for the rows reload, idle and loading."):argname "DIR"
local options = parser:parse()
options.players = options.players or 2000

local size = { clients = 100, entities = 1000, players = options.players, world = 50000, crowd = 1000, playing = 100 }
size.plotted = { 250, 1000, 1500, 2000, 4000 }
if options.tiny then
  size = { clients = 10, entities = 1000, players = 20, world = 2000, crowd = 40, playing = 5, plotted = { 5, 10 } }
  workloads.most_bots, options.rounds = size.clients, 1
  rig.seconds, rig.warm_up_s, rig.tolerance = 1, 0.3, math.huge
  process.budget_ms = 10000 -- so that a slow machine passes too
end

local say = report.add

local function tick_ms(run) return run.cpu_s * 1000 / run.ticks end

local function large_world(players, more)
  more = more or {}
  more.players, more.entities, more.view = players, more.entities or size.world, "near"
  return more
end

local rows = {}

function rows.requests()
  local own, theirs = workloads.requests(size.clients, REQUEST_HZ), references.colyseus("requests", size.clients)
  local floor = references.floor(own, size.clients, REQUEST_HZ, REQUEST_HZ)
  local us, their_us = own.cpu_s * 1e6 / own.requests, theirs.cpu_s * 1e6 / theirs.requests
  local floor_us = tick_ms(floor) * 1000 * own.ticks / own.requests
  local allowed_ms = 1000 / REQUEST_HZ + own.ping_ms
  say(
    "Requests: CPU for each",
    "%.2f µs | %.2f µs | %.1f µs | 1/%.1f of Colyseus",
    us,
    floor_us,
    their_us,
    their_us / us
  )
  say(
    "Requests: latency",
    "p50 %d ms, p99 %d ms | | | a tick and the ping are %.0f ms; p99 is %.2f of that",
    own.p50_ms,
    own.p99_ms,
    allowed_ms,
    own.p99_ms / allowed_ms
  )
end

function rows.single()
  local run = workloads.single_requests(REQUEST_HZ)
  local format = "p50 %.2f ms, p99 %.2f ms | | | p99 is %.3f of a tick"
  say("One request at a time", format, run.p50_ms, run.p99_ms, run.p99_ms * REQUEST_HZ / 1000)
end

for name, title in pairs { all = "All see all", vectors = "The same with vectors", some = "Each sees 100" } do
  local view, style = name == "some" and "some" or "all", name == "vectors" and "vector" or "plain"
  rows[name] = function()
    local own = workloads.world { players = size.clients, entities = size.entities, view = view, style = style }
    local floor, theirs =
      references.floor(own, size.clients, HZ, 0), references.colyseus(view, size.clients, size.entities)
    local ms, floor_ms, their_ms = tick_ms(own), tick_ms(floor), tick_ms(theirs)
    local bytes = own.datagram_bytes_out / own.ticks * HZ / size.clients
    local their_bytes = theirs.bytes_out / theirs.ticks * HZ / size.clients
    local format = "%.2f ms | %.2f ms | %.2f ms | %.2f × the floor; 1/%.2f of Colyseus"
    say(title .. ": CPU for each tick", format, ms, floor_ms, their_ms, ms / floor_ms, their_ms / ms)
    say(title .. ": bytes a second for each client", "%.0f | | %.0f | 1/%.1f", bytes, their_bytes, their_bytes / bytes)
    say(
      title .. ": memory",
      "%.1f MB | | %.0f MB | 1/%.1f",
      own.memory_mb,
      theirs.memory_mb,
      theirs.memory_mb / own.memory_mb
    )
  end
end

--- A server that falls behind merges ticks, which hides what one costs. Then the same ticks are run more slowly.
local function measure_large(players)
  local function run(hz) return workloads.world(large_world(players, { hz = hz })) end
  local hz = players > size.players and SLOWER[HZ] or HZ
  local own = run(hz)
  while SLOWER[hz] and own.late_ticks > own.ticks / 10 do
    local title = ("%d players at %d Hz"):format(players, hz)
    say(title, "not held: in %.0f s, %d ticks late | | |", own.seconds, own.late_ticks)
    hz = SLOWER[hz]
    own = run(hz)
  end
  own.hz, own.floor = hz, references.floor(own, players, hz, hz / 2)
  return own
end

--- By the number of players: each round's `ms`, `floor_ms` and `memory_mb`.
local measured = {}

local function say_large(players)
  local own = measure_large(players)
  local title, ms, floor_ms = ("%d players at %d Hz"):format(players, own.hz), tick_ms(own), tick_ms(own.floor)
  measured[players] = measured[players] or { ms = {}, floor_ms = {}, memory_mb = {} }
  table.insert(measured[players].memory_mb, own.memory_mb)
  table.insert(measured[players].ms, ms)
  table.insert(measured[players].floor_ms, floor_ms)
  say(title .. ": CPU for each tick", "%.1f ms | %.1f ms | | %.2f × the floor", ms, floor_ms, ms / floor_ms)
  local main_ms = own.main_cpu_s * 1000 / own.ticks
  local threads = "%.1f ms, and %.1f ms on the others | | | %.2f of a tick at 20 Hz; %.2f × the floor"
  say(title .. ": the tick's own thread", threads, main_ms, ms - main_ms, main_ms * HZ / 1000, main_ms / floor_ms)
  local format = "%.0f MB; each saw %.0f and sent %.2f inputs a tick; of %d ticks, %d late | | |"
  say(
    title .. ": the run",
    format,
    own.memory_mb,
    own.seen,
    own.inputs / own.ticks / players,
    own.ticks,
    own.late_ticks
  )
end

function rows.large() say_large(size.players) end

function rows.double()
  if not measured[size.players] then say_large(size.players) end
  say_large(2 * size.players)
  local all_mb, half_mb = measured[2 * size.players].memory_mb, report.median(measured[size.players].memory_mb)
  say(
    "Twice the players: memory",
    "%.0f MB against %.0f MB | | | %.2f ×",
    all_mb[#all_mb],
    half_mb,
    all_mb[#all_mb] / half_mb
  )
end

function rows.reload()
  local empty, full = workloads.reload(), workloads.reload(large_world(size.players, { beside = "crewswap" }))
  local format = "%.1f ms | | | an empty server takes %.1f ms; %.2f × that"
  say("Reloading CrewSwap: the pause", format, full.pause_ms, empty.pause_ms, full.pause_ms / empty.pause_ms)
  say("Reloading CrewSwap: the run", "%d ticks late | | |", full.late_ticks)
  if not options.against then return end
  local theirs = references.reload(
    assert(uv.fs_realpath(options.against)),
    options.tiny and "--tiny" or "--players=" .. size.players
  )
  format = "%.1f ms against %.1f ms | | | %.2f ×"
  say(
    "The command alone, beside the other build",
    format,
    full.command_ms,
    theirs.full_ms,
    full.command_ms / theirs.full_ms
  )
  say("The same on an empty server", format, empty.command_ms, theirs.empty_ms, empty.command_ms / theirs.empty_ms)
end

function rows.recording()
  local players = size.players // 4
  say("Recording requests: CPU", "| | | %.3f × that without", workloads.recording(size.clients // 2))
  say(
    "Recording the large world: CPU",
    "| | | %.3f × that without",
    workloads.recording(players, large_world(players))
  )
  local run = workloads.rehearsal(large_world(players))
  say("A rehearsal there", "%d messages in %.1f s; %d ticks late | | |", run.messages, run.seconds, run.late_ticks)
end

function rows.rush()
  local run =
    workloads.rush(large_world(size.playing, { beside = "news", crowd = size.crowd, entities = size.world // 10 }))
  local format = "in %.1f s; %d ticks late | | |"
  say(size.crowd .. " joining", format, run.join_s, run.join_late_ticks)
  say(size.crowd + size.playing .. " fetching 64 KiB", format, run.fetch_s, run.fetch_late_ticks)
end

function rows.scale()
  local function run(far)
    return tick_ms(workloads.world(large_world(size.playing, { entities = size.world // 10, far = far })))
  end
  local few, many = run(0), run(size.world // 10 * 9)
  say("Ten times the entities", "%.2f ms against %.2f ms | | | %.2f ×", many, few, many / few)
end

function rows.action() action(options.tiny and 8 or 64) end

function rows.rooms() rooms(options.tiny and 12 or 250, options.tiny and 100 or 10000) end

function rows.browsers() browsers(options.tiny and 3 or size.clients, size.entities) end

function rows.library() library(options.tiny and 100000 or 30000000) end

function rows.voice() voice(size.clients, options.tiny and 5 or 10) end

function rows.idle()
  local other = options.against and assert(uv.fs_realpath(options.against))
  local own, theirs = table.unpack(workloads.idle {
    { program = uv.fs_realpath(process.binary), mods = uv.fs_realpath "mods" },
    other and { program = other .. "/build/moonwire", mods = other .. "/mods" },
  })
  say("An empty server", "%.1f MB; %.2f%% of a core | | |", own.memory_mb, own.percent)
  if not theirs then return end
  say("Beside the other build: CPU", "against %.2f%% | | | %.2f ×", theirs.percent, own.percent / theirs.percent)
  say(
    "Beside the other build: memory",
    "against %.1f MB | | | %.2f ×",
    theirs.memory_mb,
    own.memory_mb / theirs.memory_mb
  )
end

function rows.plot()
  local plot = assert(io.popen("gnuplot", "w"))
  local points = {}
  for index, players in ipairs(size.plotted) do
    if not measured[players] then say_large(players) end
    local runs = measured[players]
    points[index] = ("%d %f %f"):format(players, report.median(runs.ms), (report.median(runs.floor_ms)))
  end
  plot:write(([[
$runs << END
%s
END
set terminal svg size 640,360 background "white" font "sans-serif,12"
set output '%s'
set xlabel "players"; set ylabel "server CPU for each tick (ms)"
set xrange [0:]; set yrange [0:]; set key left top; set grid
plot $runs using 1:2 with linespoints lw 2 pt 7 title "Moonwire", \
  $runs using 1:3 with linespoints lw 2 pt 5 title "bare ENet", %d dashtype 2 lc "gray40" title "one tick at %d Hz"
]]):format(table.concat(points, "\n"), options.plot:gsub("'", "''"), 1000 // HZ, HZ))
  assert(plot:close())
end

for _, row in ipairs(big) do
  local small = options.tiny and 200 or 10000
  rows[row.name] = function() row.run(small, 10 * small, options) end
end

report.heading()
for _, name in ipairs(options.rows[1] and options.rows or ORDER) do
  for _ = 1, name == "plot" and 1 or options.rounds do
    rows[name]()
  end
  report.flush()
end
