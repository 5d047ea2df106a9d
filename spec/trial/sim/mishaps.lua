--- What befalls a simulation: each takes the stage, and has a weight.
local ledger = require "spec.trial.sim.ledger"
local pick = require("spec.trial.sim.play").pick

local mishaps = {}

function mishaps.rejoin(stage, number)
  number = number or math.random(#stage.clients)
  if stage.clients[number] then stage:crash(stage.clients[number]) end
  local latency = pick { 0.002, 0.02, 0.08, 0.2 }
  local loss = math.random() ^ 2 * stage.plan.worst_loss
  stage:start_client(
    number,
    { latency = latency, jitter = latency * math.random(), loss = loss, duplicates = loss / 3 }
  )
end

local function live_client(stage)
  local client = pick(stage.clients)
  return not client.dead and client or nil
end

--- Now and then for longer than the 20 s after which silence ends a connection.
local function a_while() return math.random(20) == 1 and 15 + math.random(10) or math.random() * 3 end

local function with_client(act)
  return function(stage)
    local client = live_client(stage)
    if client then act(stage, client) end
  end
end

mishaps.quit = with_client(function(_, client) client.node:call "stop" end)
mishaps.client_crash = with_client(function(stage, client) stage:crash(client) end)
mishaps.kick = with_client(function(stage, client) stage:ctl("kick", client.name) end)
mishaps.partition = with_client(function(stage, client) stage:cut(client, a_while()) end)
mishaps.new_address = with_client(function(stage, client) stage:rebind(client) end)
mishaps.client_stall = with_client(function(stage, client) stage:stall(client, a_while()) end)

function mishaps.blackout(stage) stage:cut(stage.server, math.random() * 3) end

function mishaps.server_stall(stage) stage:stall(stage.server, math.random() * 2) end

function mishaps.reload(stage)
  stage:edit("ledger", ledger.files(math.random(ledger.LAYOUTS)))
  assert(stage:ctl("reload", "ledger"))
end

function mishaps.bad_reload(stage)
  local flaw, sound = pick(ledger.FLAWS), stage.overlays.ledger
  local before = stage.server.node:call "builds"
  stage:edit("ledger", ledger.files(math.random(ledger.LAYOUTS), flaw))
  local ok, answer = stage:ctl("reload", "ledger")
  assert(ok == (flaw.loads == true), answer)
  assert(ok or stage.server.node:call("builds").ledger == before.ledger, "a reload that failed changed the build")
  stage:edit("ledger", sound)
end

function mishaps.shipped_reload(stage)
  local mod = pick(stage.plan.mods)
  if mod == "ledger" then return end
  stage:edit(mod, { [pick { "shared/edit.lua", "server/edit.lua" }] = "-- " .. math.random(3) })
  stage:ctl(stage.server.node:call("builds")[mod] and "reload" or "load", mod)
end

function mishaps.rollback(stage) stage:ctl("rollback", pick(stage.plan.mods)) end

function mishaps.unload(stage)
  local mod = pick(stage.plan.mods)
  if mod ~= "ledger" then stage:ctl("unload", mod) end
end

function mishaps.server_crash(stage)
  stage:crash_server(false)
  stage:start_server()
end

--- The disk first falls behind and then takes a few steps, so that the cut often comes between a write and its sync.
function mishaps.power_cut(stage)
  stage.disk_stalled_until = stage:seconds() + 0.2
  stage:advance(0.2)
  stage.server.node:call("step_disk", pick { 0, 1, 1, 1, 2, 3 })
  if stage:crash_server(true) > 0 then stage.oracle:count "cuts that lost writes" end
  stage:start_server()
end

function mishaps.disk_stall(stage) stage.disk_stalled_until = stage:seconds() + math.random() * 2 end

function mishaps.named_save(stage) stage.server.node:call("begin_ctl", { "save", pick { "one", "two" } }) end

function mishaps.restart(stage)
  local server = stage.server
  server.node:call "stop"
  stage:listen(server)
  assert(not next(server.joined), "presence: the server stopped, and a join had no leave")
  stage:advance(0.3)
  mishaps.server_crash(stage)
end

local WEIGHTS =
  [[rejoin 3, quit 3, client_crash 2, kick 1, partition 5 new_address 3, client_stall 4, blackout 1, server_stall 2,
  reload 6, bad_reload 4, shipped_reload 3, rollback 3, unload 1, server_crash 2, power_cut 3, disk_stall 3,
  named_save 1, restart 1]]

--- Each name, as often as its weight says.
mishaps.deck = {}
for name, weight in WEIGHTS:gmatch "([%w_]+) (%d+)" do
  for _ = 1, tonumber(weight) do
    table.insert(mishaps.deck, name)
  end
end

return mishaps
