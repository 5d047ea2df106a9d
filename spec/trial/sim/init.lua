--- One seed of the simulation: SEED DATABASE [SABOTAGE]. Prints what happened as one line of counts.
local Oracle = require "spec.trial.sim.oracle"
local Stage = require "spec.trial.sim.stage"
local ledger = require "spec.trial.sim.ledger"
local mishaps = require "spec.trial.sim.mishaps"
local play = require "spec.trial.sim.play"
local simnet = require "moonwire.simnet"

local CLIENTS, ROUNDS, STEPS_PER_ROUND, PATIENCE_S = 16, 2, 40, 90
local GAMES = { { "crewswap" }, { "railway" }, { "designator" }, { "datacenter", "barista" } }

local seed, database, sabotage = ...
seed = assert(math.tointeger(seed), "the seed is a whole number")
math.randomseed(seed)

--- Seeds differ in kind, not only in order: which games run, and which mishaps cannot happen. Every eighth has all.
local function make_plan()
  local plan = { seed = seed, database = database, sabotage = sabotage, mods = { "ledger", "chat" }, deck = {} }
  for index, game in ipairs(GAMES) do
    if seed % 8 == 0 or seed % #GAMES + 1 == index then table.move(game, 1, #game, #plan.mods + 1, plan.mods) end
  end
  local spared = {}
  for _, name in ipairs(mishaps.deck) do
    if spared[name] == nil then spared[name] = seed % 8 ~= 0 and math.random(4) == 1 end
    if not spared[name] then table.insert(plan.deck, name) end
  end
  plan.recolour, plan.worst_loss = seed % 8 == 0 or math.random(4) == 1, play.pick { 0, 0.1, 0.3 }
  plan.start_ns = play.pick { 1000, (1 << 16) - 10000, (1 << 32) - 10000 } * 1000000 -- ENet's clocks wrap in the run
  return plan
end

local oracle = Oracle.new()
local stage = Stage.new(make_plan(), oracle)
local history = {}

local function is_out(client) return client.dead or client.closed or client.server ~= stage.server end

local function step()
  for number, client in ipairs(stage.clients) do
    if is_out(client) and math.random(12) == 1 then mishaps.rejoin(stage, number) end
    if client.id and not client.dead and not client.closed and math.random(2) == 1 then
      play.pick(play.moves)(client, stage.plan)
    end
  end
  stage:advance(math.random() * 0.1)
  if math.random(3) == 1 then
    local name = play.pick(stage.plan.deck)
    history[#history + 1] = ("%.2f %s"):format(stage:seconds(), name)
    oracle:count(name)
    mishaps[name](stage)
  end
  stage:advance(math.random() * 0.2)
  oracle:check(stage)
end

--- With a sound ledger, everyone back, and game time stopped, all must come to agree.
local function calm()
  stage:advance(2.5) -- a probation may still roll back
  mishaps.reload(stage)
  local deadline, unrest = stage:seconds() + PATIENCE_S, nil
  repeat
    if stage:seconds() > deadline then error(unrest, 0) end
    for number, client in ipairs(stage.clients) do
      if is_out(client) then mishaps.rejoin(stage, number) end
    end
    stage.server.node:call("evaluate", "ledger", "mw.pause(true)")
    stage:advance(1)
    unrest = oracle:find_unrest(stage)
  until not unrest
  stage.server.node:call("evaluate", "ledger", "mw.pause(false)")
end

local function run()
  stage.overlays.ledger = ledger.files(1)
  stage:start_server()
  for number = 1, CLIENTS do
    mishaps.rejoin(stage, number)
  end
  stage:advance(1)
  for _ = 1, ROUNDS do
    for _ = 1, STEPS_PER_ROUND do
      step()
    end
    calm()
  end
  oracle.counts.lost = select(2, simnet.counts())
  assert(stage.plan.worst_loss == 0 or oracle.counts.lost > 0, "loss: no datagram was lost")
end

local ok, problem = xpcall(
  run,
  function(message) return message:find "^%l+: " and message or debug.traceback(message) end
)
if not ok then
  local last = table.concat(history, ", ", math.max(1, #history - 11))
  error(("seed %d, at %.2f s: %s\nthe last mishaps: %s"):format(seed, stage:seconds(), problem, last), 0)
end
oracle.counts.seconds = math.floor(stage:seconds())
local parts = {}
for what, count in pairs(oracle.counts) do
  parts[#parts + 1] = ("%s=%d"):format(what:gsub(" ", "_"), count)
end
table.sort(parts)
print(("seed %d digest %016x %s"):format(seed, oracle.digest, table.concat(parts, " ")))
