--- Fails each allocation of one piece of work in turn: WORK SIDE [MOST]. With MOST, only so many, evenly spread.
--- Each is failed twice: with the next, since Lua asks again after a refusal; and with all that follow it in the work.
--- Prints how often each outcome came about.
local compare = require "spec.trial.compare"
local core = require "moonwire.core"
local simnet = require "moonwire.simnet"
local trial = require "trial"

local TICK_NS, WORK_TICKS, PATIENCE_TICKS = 33333334, 14, 30 * 45
local VOICE_CHANNEL = 4
local HOSTING = { none = true, catching_up = true, ready = true }
local OUTCOMES = { "done", "refused", "disconnected", "stopped" }

--- An end that cannot even say goodbye is seen to fall silent, or to have lost the connection.
local FAIR_ENDS = { memory = true, unsaved = true, timeout = true, handshake = true, unreachable = true }
FAIR_ENDS.reset = true

local work_name, side, most = ...
local now_ns, members, server, port = 1000000000, {}, nil, nil
local starved -- the member whose allocations are watched

local function listen(member)
  for _, notice in ipairs(member.node:call "notices" or {}) do
    if notice.fault or notice.type == "failed" then
      local follows_on = member.lost_a_leave and notice.text:find 'in on "join"' -- the mod could not tidy up
      member.lost_a_leave = member.lost_a_leave or notice.text:find 'memory %(in on "leave"'
      assert(follows_on or notice.text:find "memory", "an error that does not name its cause: " .. notice.text)
      member.complained = true
    end
    assert(notice.type ~= "closed" or FAIR_ENDS[notice.reason], notice.text)
    member[notice.type] = notice
    member.heard = member.heard or notice.channel == VOICE_CHANNEL
  end
end

local function watched(member, method, ...)
  trial.watch(member == starved)
  local results = table.pack(pcall(member.node[method], member.node, ...))
  trial.watch(false)
  assert(results[1] or results[2]:find "memory", results[2])
  return table.unpack(results, 1, results.n)
end

local function advance(ticks, is_done)
  for _ = 1, ticks do
    if is_done and is_done() then return true end
    now_ns = now_ns + TICK_NS
    simnet.set_time(now_ns)
    for _, member in ipairs(members) do
      watched(member, "update", now_ns)
      listen(member)
    end
  end
end

local function add()
  local member = { node = core.node() }
  trial.inject(member.node, "spec/trial/probe.lua")
  table.insert(members, member)
  return member
end

local function join(client, name)
  local options = { host = "127.0.0.1", port = port, name = name, secret = (name .. ("k"):rep(32)):sub(1, 32) }
  return watched(client, "call", "join", options)
end

local function evaluate(code) return server.node:call("evaluate", "every", code) end

local function agrees(client)
  return not compare(server.node:call "rows", client.node:call "rows", function() return true end)
end

--- The work is done, or somebody was told why not.
local function await(is_done, ...)
  local concerned = { server, ... }
  local function outcome()
    if server.failed then return "stopped" end
    for _, member in ipairs(concerned) do
      if member.closed then return "disconnected" end
    end
    return is_done()
  end
  assert(advance(PATIENCE_TICKS, outcome), "it neither finished nor failed")
  return outcome()
end

local ada, ben, standby
local works = {}

--- Each starts the work, and returns a function that waits for its outcome and checks what it left.
function works.join()
  local started = join(ben, "Ben")
  return function()
    if not started then return "refused" end
    return await(function() return ben.ready and (agrees(ben) and "done" or ben.complained and "refused") end, ben)
  end
end

function works.request()
  local fields = { thing = ada.node:call("entity", "Thing", "first"), label = ("new "):rep(9), any = { 1, { "two" } } }
  local started = watched(ada, "call", "request", 1, "change", fields)
  return function()
    local outcome = not started and "refused"
      or await(function() return ada.answer and (ada.answer.reply and "done" or "refused") end, ada)
    if outcome == "stopped" then return outcome end
    local count, stored, label =
      evaluate "mw.entity 'Thing':get 'first'.count, mw.store.get 'count', mw.entity 'Thing':get 'first'.label"
    assert(count == (stored or 0) and (count == 1) == (label == fields.label), "the request is half applied")
    assert(outcome == "disconnected" or (outcome == "done") == (count == 1), "the answer is not what happened")
    return outcome
  end
end

--- A predicted input and a predicted request, which write, rewind, spawn and despawn. No guess may be left behind.
function works.predict()
  local thing = ada.node:call("entity", "Thing", "first")
  watched(ada, "call", "request", 1, "walk", { thing = thing, dir = { x = 1, y = 0 }, is_jump = true })
  local started = watched(ada, "call", "request", 2, "throw", { thing = thing })
  return function()
    local outcome = await(function()
      if not agrees(ada) then return nil end
      return not started and "refused" or ada.answer and (ada.answer.reply and "done" or "refused")
    end, ada)
    if outcome == "stopped" or outcome == "disconnected" then return outcome end
    local has_thrown = evaluate "mw.entity 'Thing':get 'first'.blob" == "threw"
    assert((outcome == "done") == has_thrown, "the answer is not what happened")
    return outcome
  end
end

function works.reload()
  local before = server.node:call("builds").every
  local ran, answer = watched(server, "call", "ctl", { "reload", "every" })
  assert(not ran or answer.ok or answer.text:find "memory", ran and answer.text)
  return function()
    if server.failed then return "stopped" end
    local swapped = server.node:call("builds").every ~= before
    local loads, has_field =
      evaluate "mw.entity 'Thing':get(2).secret, (pcall(function() return mw.entity 'Thing':get(2).added end))"
    assert(loads == (swapped and 2 or 1) and has_field == swapped, "the reload is half applied")
    assert(not ran or answer.ok == swapped, "the answer is not what happened")
    return await(function()
      if not swapped or ada.complained then return "refused" end
      return ada.node:call("builds").every ~= before and agrees(ada) and "done"
    end, ada)
  end
end

function works.restore()
  assert(server.node:call("ctl", { "save", "before" }).ok)
  evaluate "mw.entity 'Thing':get 'first'.count = 5; mw.entity 'Thing':get(2):despawn(); mw.store.set('count', 5)"
  local ran, answer = watched(server, "call", "ctl", { "restore", "before" })
  assert(not ran or answer.ok or answer.text:find "memory", ran and answer.text)
  return function()
    if server.failed then return "stopped" end
    local count, stored, is_back =
      evaluate "mw.entity 'Thing':get 'first'.count, mw.store.get 'count', mw.entity 'Thing':get(2) ~= nil"
    assert(count == (stored or 0) and is_back == (count == 0), "the restore is half applied")
    assert(not ran or not answer.ok or is_back, "the answer is not what happened")
    if not is_back then assert(server.node:call("ctl", { "restore", "before" }).ok) end
    return is_back and "done" or "refused"
  end
end

--- Ada is given a route to Ben, and speaks. He joins beforehand, because that is a work of its own.
function works.voice()
  local function speak()
    ada.node:call("send_voice", "\0\0\0opus")
    advance(2)
  end
  starved = nil
  join(ben, "Ben")
  advance(2 * WORK_TICKS)
  ben.node:call "tap"
  starved = server
  watched(server, "call", "evaluate", "every", "mw.voice(mw.players()[1], mw.players())")
  speak()
  return function()
    return await(function()
      speak()
      local sent = server.failed or server.node:call("status").voice_frames_out
      if ada.closed or ben.closed or server.failed then return nil end
      assert((sent > 0) == (ben.heard == true), "a frame was forwarded and never came")
      return ben.heard and "done" or "refused"
    end, ada, ben)
  end
end

--- Hands the game over, while Ada has a request on its way. Whatever fails, at most one server hosts afterwards, and
--- it has all that Ada was told. `server` then stands for that one.
function works.handover()
  local old, thing = server, ada.node:call("entity", "Thing", "first")
  watched(ada, "call", "request", 1, "change", { thing = thing, label = "new" })
  local ran, answer = watched(old, "call", "begin_ctl", { "handover" })
  assert(not ran or answer.ok or answer.text:find "memory", ran and answer.text)
  local function is_hosting(member) return not member.failed and HOSTING[member.node:call("status").standby] end
  local function is_settled()
    assert(not (is_hosting(old) and is_hosting(standby)), "both servers host")
    -- A standby that stops without a word leaves the host in doubt, for an operator to end.
    server = (standby.hosting or standby.failed and old.node:call("status").standby == "in_doubt") and standby or old
    if server.failed then return true end
    local is_in = ada.closed or ada.node:call "is_ready" and agrees(ada)
    return is_hosting(server) and is_in and (server == old or old.superseded or old.failed)
  end
  return function()
    assert(advance(PATIENCE_TICKS, is_settled), "it neither finished nor failed")
    if server.failed then return "stopped" end
    port = server.port
    local count, stored = evaluate "mw.entity 'Thing':get 'first'.count, mw.store.get 'count'"
    assert(count == (stored or 0) and count <= 1, "the request is half applied, or ran twice")
    assert(count == 1 or not (ada.answer and ada.answer.reply), "a request that was answered is lost")
    return ada.closed and "disconnected" or server == standby and "done" or "refused"
  end
end

--- With memory back, the server takes a reload and a new player, and all who are there agree with it.
local function check_recovery()
  server.node:call("overlay", "every", { ["shared/again.lua"] = "" })
  assert(server.node:call("ctl", { "reload", "every" }).ok)
  local cleo = add()
  join(cleo, "Cleo")
  local function all_agree()
    for _, client in ipairs { ada, cleo, ben.ready and ben or nil } do
      if not client.closed and not (client.ready and agrees(client)) then return false end
    end
    return not cleo.closed
  end
  assert(advance(PATIENCE_TICKS, all_agree), "the nodes did not recover")
  assert(side ~= "client" or not server.complained, "a client's trouble reached the server")
end

--- Returns the outcome, how many allocations the work made, and how many blocks were left in the end.
local function attempt(first, last)
  trial.fail(first, last)
  starved = side == "server" and server or side == "standby" and standby or work_name == "join" and ben or ada
  local conclude = works[work_name]()
  advance(WORK_TICKS)
  starved = nil
  local outcome = conclude()
  if outcome ~= "stopped" then check_recovery() end
  for _, member in ipairs(members) do
    member.node:close()
  end
  return outcome, trial.watch(false), trial.blocks()
end

local function add_standby()
  standby = add()
  local host = { direct = { host = "127.0.0.1", port = port } }
  local started = standby.node:call(
    "serve",
    { host = "127.0.0.1", port = 0, dir = "spec/support/mods", probation = 0, standby_for = host }
  )
  standby.port, server.port = tonumber(started.address:match "%d+$"), port
  advance(WORK_TICKS)
  assert(server.node:call("begin_ctl", { "standby", started.key }).ok)
  advance(2 * WORK_TICKS)
end

local function set_scene()
  simnet.set_time(now_ns)
  server, ada, ben = add(), add(), add()
  local started = server.node:call("serve", { host = "127.0.0.1", port = 0, dir = "spec/support/mods", probation = 0 })
  port = tonumber(started.address:match "%d+$")
  join(ada, "Ada")
  advance(2 * WORK_TICKS)
  if work_name == "handover" then add_standby() end
  local file <close> = assert(io.open "spec/support/mods/every/schema.mw")
  server.node:call("overlay", "every", { ["schema.mw"] = file:read("a"):gsub("  flag:", "  added: int = 7\n%0") })
end

--- What an attempt without a failure makes and leaves, in a copy of the process so that the scene stays as it is.
local function measure()
  local path = os.tmpname()
  assert(0 == trial.apart(function()
    local outcome, count, blocks = attempt(0, 0)
    assert(outcome == "done", outcome)
    assert(io.open(path, "w")):write(count, " ", blocks):close()
  end))
  local file <close> = assert(io.open(path))
  os.remove(path)
  return file:read("n", "n")
end

trial.bypass_slabs()
set_scene()
local count, baseline = measure()
local tally, failures = {}, 0
for first = 1, count, math.ceil(count / tonumber(most or count)) do
  for _, last in ipairs { first + 1, math.maxinteger } do
    local code = trial.apart(function()
      local outcome, _, blocks = attempt(first, last)
      assert(blocks == baseline, ("%d blocks leaked"):format(blocks - baseline))
      for index, name in ipairs(OUTCOMES) do
        if name == outcome then return index end
      end
    end)
    if not OUTCOMES[code] then
      io.stderr:write(
        ("^ with allocation %d failing, and %s\n"):format(first, last > first + 1 and "all after it" or "the next")
      )
      failures = failures + 1
      assert(failures < 10, "and so on")
    end
    tally[code] = (tally[code] or 0) + 1
  end
end
io.write(("%s on the %s: %d allocations;"):format(work_name, side, count))
for index, name in ipairs(OUTCOMES) do
  io.write((" %s %d"):format(name, tally[index] or 0))
end
print()
assert(failures == 0, "not every failure was clean")
