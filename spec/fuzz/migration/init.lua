--- Runs the nodes of the two targets of host migration, and returns the function that takes one target's inputs.
---
--- standby_channel: the first byte picks a route, and the rest is a packet that is sent along it in a running game.
--- records: the input is a list of edits (edits.lua) to a recorded feed. A new standby is given that, and takes over.
local core = require "moonwire.core"
local simnet = require "moonwire.simnet"

local target, tools = ...

local TICK_NS, HOST_PORT, STANDBY_PORT = 33333334, 1, 2

--- A game that an input has ended or moved still gets this many more, before a new one is started.
local INPUTS_AFTER_DAMAGE, INPUTS_PER_GAME = 60, 1000

--- Each route is a receiver, its entry in probe.lua, and the sender. A greeting comes over a new connection.
local ROUTES = {
  { "host", "packet", "client" },
  { "host", "packet", "standby" },
  { "host", "packet", "volunteer" },
  { "standby", "packet", "host" },
  { "volunteer", "packet", "host" },
  { "client", "packet", "host" },
  { "client", "control_message", "host" },
  { "client", "farewell", "host" },
  { "volunteer", "greet", HOST_PORT },
  { "volunteer", "greet", STANDBY_PORT },
}

local now_ns, nodes, keys = 1000000000, {}, {}

local function step(count, step_ns)
  for _ = 1, count do
    now_ns = now_ns + (step_ns or TICK_NS)
    simnet.set_time(now_ns)
    for _, node in ipairs(nodes) do
      if select(2, node:update(now_ns)) then node:call "require_no_fault" end
    end
  end
end

local function await(node, state)
  for _ = 1, 300 do
    if node:call("status").standby == state then return end
    step(1)
  end
  error("the scene never came to be " .. state, 0)
end

local function add(name, entry, options)
  local node = core.node()
  tools.inject(node, "spec/fuzz/migration/probe.lua")
  options.host, options.seed, options.budget_ms, options.secret = "127.0.0.1", 1, 2000, name:sub(1, 1):rep(32)
  options.virtual_clock = true
  simnet.set_port(#nodes + (nodes.host and 1 or STANDBY_PORT) - (name == "host" and 1 or 0))
  nodes[#nodes + 1], nodes[name], keys[name] = node, node, node:call(entry, options).key
  return node
end

local function add_standby(name)
  local host = { direct = { host = "127.0.0.1", port = HOST_PORT } }
  return add(name, "serve", { dir = "spec/support/mods", port = 0, standby_for = host })
end

local function close_all()
  for _, node in ipairs(nodes) do
    node:close()
  end
  nodes = {}
end

local function start_game()
  close_all()
  simnet.set_time(now_ns)
  local overlays = { every = dofile "spec/fuzz/migration/overlay.lua" }
  add("host", "serve", { dir = "spec/support/mods", mods = { "every" }, overlays = overlays, port = 0 })
  add_standby "standby"
  add_standby "volunteer"
  add("client", "join", { name = "Ada", port = HOST_PORT })
  step(16)
  assert(nodes.host:call("begin_ctl", { "standby", keys.standby }).ok)
  await(nodes.host, "ready")
  for _ = 1, 3 do
    step(2)
    nodes.client:call "play"
  end
end

--- Plays a game to its handover. Returns the packets as inputs, and the messages of the feed.
local function record_session()
  start_game()
  for _, line in ipairs { "ban 10.0.0.0/8 2h why", "set every.level 2", "save one", "speed 2" } do
    nodes.host:call("command", line)
    step(4)
  end
  nodes.host:call("command", "handover")
  await(nodes.host, "superseded")
  step(10)
  local inputs = {}
  for number, route in ipairs(ROUTES) do
    for _, packet in ipairs(nodes[route[1]]:call("samples", route[2])) do
      inputs[#inputs + 1] = string.char(2 * (number - 1)) .. packet
    end
  end
  local feed = nodes.host:call "feed"
  close_all()
  return inputs, feed
end

local packets, feed = record_session()
local targets, inputs_left = {}, 0

--- Most inputs are malformed. So that one game lasts for many, the receiver hangs up only if the first byte is odd.
function targets.standby_channel(bytes)
  if inputs_left == 0 then
    start_game()
    inputs_left = INPUTS_PER_GAME
    for _, node in ipairs(nodes) do
      tools.trace(node)
    end
  end
  local first = bytes:byte() or 0
  local receiver, entry, sender = table.unpack(ROUTES[first // 2 % #ROUTES + 1])
  nodes[receiver]:call("deliver", entry, keys[sender] or sender, bytes:sub(2), first % 2 == 1)
  step(entry == "greet" and 5 or 1)
  local is_whole = nodes.host:call("status").standby == "ready" and nodes.client:call "is_ready"
  inputs_left = math.min(inputs_left - 1, is_whole and INPUTS_PER_GAME or INPUTS_AFTER_DAMAGE)
end

--- If the first byte is odd, the host crashes in place of sending its last record. Returns whether the game started.
function targets.records(bytes)
  close_all()
  local standby = add_standby "standby"
  tools.trace(standby)
  standby:call("play_feed", keys.host, feed, bytes:sub(2), (bytes:byte() or 0) % 2 == 1)
  standby:call "require_no_fault"
  step(2)
  step(2, 3000000000) -- the seats are given up
  if standby:call "has_stopped" then return false end
  for _, line in ipairs { "status", "players", "bans", "saves", "restore one", "reload every" } do
    standby:call("command", line)
  end
  step(2)
  return true
end

assert(targets.records "\0" and targets.records "\1", "the recorded feed does not start a game")
local places = nodes.standby:call("places", feed)

local function make_seeds()
  if target == "standby_channel" then return packets end
  local list = { "\0", "\1" }
  for place = 0, #places - 1, 16 do
    list[#list + 1] = ("<BI2Bs1"):pack(#list % 2, place, #list % 5, string.char(#list, 0, 1))
  end
  return list
end

local folder = os.getenv "MOONWIRE_CORPUS"
for index, seed in ipairs(folder and make_seeds() or {}) do
  local file <close> = assert(io.open(("%s/seed-%d"):format(folder, index), "wb"))
  file:write(seed)
end

return targets[target], places
