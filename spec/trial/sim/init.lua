--- One seed of the simulation: SEED DATABASE [SABOTAGE [MISHAP]]. Prints what happened as one line of counts.
--- With MISHAP, half of all mishaps are that one.
local Oracle = require "spec.trial.sim.oracle"
local Stage = require "spec.trial.sim.stage"
local ledger = require "spec.trial.sim.ledger"
local mishaps = require "spec.trial.sim.mishaps"
local play = require "spec.trial.sim.play"
local simnet = require "moonwire.simnet"

local CLIENTS, ROUNDS, STEPS_PER_ROUND, PATIENCE_S = 16, 2, 40, 90
local GAMES = { { "crewswap" }, { "railway" }, { "designator" }, { "datacenter", "barista" }, { "arena" } }

local seed, database, sabotage, favourite = ...
seed = assert(math.tointeger(seed), "the seed is a whole number")
math.randomseed(seed)

--- Seeds differ in kind, not only in order: which games run, and which mishaps cannot happen. Every eighth has all.
--- The even ones have a standby.
local function make_plan()
  local plan = { seed = seed, database = database, sabotage = sabotage, mods = { "ledger", "chat" }, deck = {} }
  for index, game in ipairs(GAMES) do
    if seed % 8 == 0 or (seed + seed // 8) % #GAMES + 1 == index then
      table.move(game, 1, #game, #plan.mods + 1, plan.mods)
    end
  end
  local spared = {}
  plan.has_standby = seed % 2 == 0
  for _, name in ipairs(mishaps.make_deck(plan.has_standby)) do
    if spared[name] == nil then spared[name] = seed % 8 ~= 0 and math.random(4) == 1 end
    if not spared[name] then table.insert(plan.deck, name) end
  end
  for _ = 1, favourite and #plan.deck or 0 do
    table.insert(plan.deck, favourite)
  end
  plan.recolour, plan.worst_loss = seed % 8 == 0 or math.random(4) == 1, play.pick { 0, 0.1, 0.3 }
  plan.start_ns = play.pick { 1000, (1 << 16) - 10000, (1 << 32) - 10000 } * 1000000 -- ENet's clocks wrap in the run
  local latency = play.pick { 0.002, 0.02, 0.05 }
  plan.server_link = { latency = latency, jitter = latency / 2, loss = plan.worst_loss / 6 }
  return plan
end

local oracle = Oracle.new()
local stage = Stage.new(make_plan(), oracle)
local history = {}

--- A client that is still to follow the game is left to do so, unless the game has moved on once more.
local function is_out(client)
  if client.dead or client.closed then return true end
  if client.server == stage.server then return false end
  return not client.node:call("screen").standby or (client.server.reign or -1) < stage.reigns - 1
end

local function step()
  for number, client in ipairs(stage.clients) do
    if is_out(client) and math.random(12) == 1 then mishaps.rejoin(stage, number) end
    if client.id and not client.dead and not client.closed and math.random(2) == 1 then
      play.pick(play.moves)(client, stage.plan)
      play.fight(client)
    end
  end
  stage:advance(math.random() * 0.1)
  local name = math.random(3) == 1 and play.pick(stage.plan.deck)
  if name and (stage:is_hosting() or not mishaps.needs_host[name]) then
    history[#history + 1] = ("%.2f %s"):format(stage:seconds(), name)
    oracle:count(name)
    mishaps[name](stage)
  end
  local is_waiting = stage.split_until or not stage:is_hosting() -- few steps are spent on the wait for a timeout
  stage:advance(math.random() * (is_waiting and 1 or 0.2))
  if stage:is_hosting() then oracle:check(stage) end
end

--- Once the network is whole and both machines are up, one of them must host without an operator's decision.
local function await_host()
  local deadline = stage:seconds() + PATIENCE_S
  while stage.split_until or not stage:is_hosting() do
    if stage:seconds() > deadline then error("hosts: neither server hosts the game", 0) end
    stage:advance(0.25)
  end
end

--- With a sound ledger, everyone back, and game time stopped, all must come to agree.
local function calm()
  stage:advance(2.5) -- a probation may still roll back
  await_host()
  mishaps.reload(stage)
  local deadline, unrest, reloaded_on = stage:seconds() + PATIENCE_S, nil, stage.server
  repeat
    if stage:seconds() > deadline then error(unrest, 0) end
    if stage.server ~= reloaded_on then return calm() end -- a takeover was under way, and may have missed the reload
    for number, client in ipairs(stage.clients) do
      if is_out(client) then mishaps.rejoin(stage, number) end
      play.let_go(stage.clients[number])
    end
    stage.server.node:call("evaluate", "ledger", "mw.pause(true)")
    stage:advance(1)
    await_host()
    unrest = oracle:find_unrest(stage)
  until not unrest
  stage.server.node:call("evaluate", "ledger", "mw.pause(false)")
end

local function run()
  stage.overlays.ledger = ledger.files(1)
  stage:start_server()
  if stage.plan.has_standby then stage:start_spare() end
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
