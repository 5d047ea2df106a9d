--- What befalls a simulation: each takes the stage, and has a weight.
local ledger = require "spec.trial.sim.ledger"
local play = require "spec.trial.sim.play"

local pick = play.pick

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

--- A few players pay, so that what happens next finds their requests on the way, or their answers.
local function rush(stage)
  for _ = 1, 4 do
    local client = live_client(stage)
    if client and client.id and not client.closed then play.pay(client) end
  end
  stage:advance(0.05 + math.random() * 0.2)
end

--- The disk first falls behind and then takes a few steps, so that the crash often comes between a write and its sync.
local function crash_host(stage, steps, cuts_power, down_s)
  local server = stage.server
  if server.dead then return end
  server.disk_stalled_until = stage:seconds() + 1
  rush(stage)
  if server.dead then return end
  server.node:call("step_disk", steps)
  stage:crash_server(server, cuts_power, down_s)
end

function mishaps.server_crash(stage) crash_host(stage, 0, false, 0) end

function mishaps.power_cut(stage) crash_host(stage, pick { 0, 1, 1, 1, 2, 3 }, true, 0) end

function mishaps.disk_stall(stage) stage.server.disk_stalled_until = stage:seconds() + math.random() * 2 end

function mishaps.named_save(stage) stage.server.node:call("begin_ctl", { "save", pick { "one", "two" } }) end

--- The save is restored at once, so that nothing which was answered is undone.
function mishaps.restore(stage)
  assert(stage:ctl("save", "now"))
  assert(stage:ctl("restore", "now"))
end

--- With a standby that counts, a stop hands the game over instead.
function mishaps.restart(stage)
  local server = stage.server
  server.node:call "stop"
  stage:listen(server)
  server.stops_later = server.node:call "is_handing_over"
  if server.stops_later then return end
  assert(not next(server.joined), "presence: the server stopped, and a join had no leave")
  stage:advance(0.3)
  stage:crash_server(server, false, 0)
end

--- Gives the standby a few seconds to count, since other mishaps often make it start again.
local function with_standby(act)
  return function(stage)
    for _ = 1, 12 do
      if stage:state_of(stage.server) == "ready" then return act(stage) end
      stage:advance(0.25)
    end
  end
end

local function split_for(stage, seconds) stage.split_until = stage:seconds() + seconds end

--- One in three is disturbed before it is through.
mishaps.handover = with_standby(function(stage)
  local old, new = stage.server, stage.spare
  rush(stage)
  if old.dead then return end
  old.node:call("begin_ctl", { "handover" })
  local trouble = math.random(9)
  local victim = ({ old, new })[trouble]
  if trouble <= 3 then stage:advance(math.random() * 0.15) end
  if victim and not victim.dead then
    stage:crash_server(victim, math.random(2) == 1, math.random() * 3)
  elseif trouble == 3 then
    stage:block(new, old, math.random(2) == 1)
    split_for(stage, math.random() * 4)
  end
end)

--- The host stays down for about as long as a takeover takes. Its last records often do not reach the standby.
mishaps.host_lost = with_standby(function(stage)
  local server = stage.server
  stage:block(server, stage.spare, true)
  split_for(stage, pick { 0, 0.5, 0.5 })
  rush(stage)
  if not server.dead then stage:crash_server(server, math.random(2) == 1, 4 + math.random() * 5) end
end)

mishaps.host_hangs = with_standby(function(stage)
  rush(stage)
  stage:stall(stage.server, 3 + math.random() * 3)
  stage:advance(3)
end)

function mishaps.standby_crash(stage)
  if not stage.spare.dead then stage:crash_server(stage.spare, math.random(2) == 1, pick { 0, 0, 1, 4 }) end
end

function mishaps.standby_stall(stage) stage:stall(stage.spare, math.random() * 3.5) end

--- The servers lose each other, and each client reaches one of them or both.
mishaps.split = with_standby(function(stage)
  local from, to, share = stage.server, stage.spare, pick { 0.3, 0.5, 0.75, 0.75, 1 }
  if math.random(4) == 1 then
    from, to = to, from
  end
  stage:block(from, to, math.random(4) == 1)
  for _, client in ipairs(stage.clients) do
    local lost = math.random() < share and stage.server or math.random(2) == 1 and stage.spare
    if lost then stage:block(lost, client, math.random(4) == 1) end
  end
  split_for(stage, 3 + math.random() * 5)
  for _ = 1, pick { 0, 8, 8 } do -- other mishaps would often end the split's effect before its timeouts
    stage:advance(0.5)
    rush(stage)
  end
end)

--- These need the game to be running.
mishaps.needs_host = {}
for name in ("kick reload bad_reload shipped_reload rollback unload named_save restore restart"):gmatch "%S+" do
  mishaps.needs_host[name] = true
end

local WEIGHTS =
  [[rejoin 3, quit 3, client_crash 2, kick 1, partition 5 new_address 3, client_stall 4, blackout 1, server_stall 2,
  reload 6, bad_reload 4, shipped_reload 3, rollback 3, unload 1, server_crash 2, power_cut 3, disk_stall 3,
  named_save 1, restore 1, restart 1]]
local STANDBY_WEIGHTS = "handover 6, host_lost 3, host_hangs 1, standby_crash 2, standby_stall 1, split 4"

--- Lists each name as often as its weight says.
function mishaps.make_deck(has_standby)
  local deck = {}
  for name, weight in (WEIGHTS .. ", " .. (has_standby and STANDBY_WEIGHTS or "")):gmatch "([%w_]+) (%d+)" do
    for _ = 1, tonumber(weight) do
      table.insert(deck, name)
    end
  end
  return deck
end

return mishaps
