--- The nodes of a simulation, their network and their clock. It tells an oracle all that they say.
local core = require "moonwire.core"
local simnet = require "moonwire.simnet"
local trial = require "trial"

local STEP_NS, SERVER_PORT = 16666667, 1

local Stage = {}
Stage.__index = Stage

--- `plan` has the seed, the mods, the database's path, the time to start at, and maybe a file to inject.
function Stage.new(plan, oracle)
  local self = { plan = plan, oracle = oracle, now_ns = plan.start_ns, overlays = {}, clients = {}, last_port = 1 }
  simnet.set_time(self.now_ns)
  return setmetatable(self, Stage)
end

function Stage:seconds() return (self.now_ns - self.plan.start_ns) / 1e9 end

function Stage:add(member, port)
  member.node, member.port = core.node(), port
  trial.inject(member.node, "spec/trial/probe.lua")
  if self.plan.sabotage then trial.inject(member.node, self.plan.sabotage) end
  simnet.set_port(port)
  return member
end

function Stage:listen(member)
  for _, notice in ipairs(member.node:call "notices" or {}) do
    self.oracle:hear(member, notice)
  end
end

function Stage:start_server()
  self.server = self:add({ name = "the server", joined = {} }, SERVER_PORT)
  self.server.node:call("serve", {
    host = "127.0.0.1",
    port = 0,
    dir = "mods",
    mods = self.plan.mods,
    overlays = self.overlays,
    database = self.plan.database,
    stepped_disk = true,
    secret = ("s"):rep(32),
    seed = self.plan.seed,
    probation = 2,
  })
  self:listen(self.server)
end

--- Player 1 may give the host's commands.
function Stage:start_client(number, link)
  self.last_port = self.last_port + 1
  simnet.set_link(link.latency, link.jitter, link.loss, link.duplicates, math.random(1 << 40))
  local client = self:add({ name = "P" .. number, server = self.server, waiting = {}, grips = {} }, self.last_port)
  local joined = client.node:call("join", {
    host = "127.0.0.1",
    port = SERVER_PORT,
    name = client.name,
    secret = ("%16d%16s"):format(number, ""),
    dir = self.plan.recolour and "mods" or nil,
    seed = self.plan.seed + number,
  })
  if number == 1 then self.server.node:call("host", joined.key) end
  self.clients[number] = client
end

--- As `kill -9` does: nothing more is sent or written.
function Stage:crash(member)
  member.node:close()
  member.dead = true
end

--- Also ends the server's writes where they are. A power cut then discards those that were not synced.
function Stage:crash_server(cuts_power)
  local lost = trial.kill(cuts_power)
  self:crash(self.server)
  return lost
end

function Stage:cut(member, seconds)
  simnet.cut(member.port, true)
  member.cut_until = self:seconds() + seconds
end

--- Gives a client a new port, as a NAT that has forgotten its mapping does.
function Stage:rebind(client)
  self.last_port = self.last_port + 1
  simnet.set_port(self.last_port)
  client.port = simnet.rebind(client.port) or client.port
end

function Stage:stall(member, seconds) member.stalled_until = self:seconds() + seconds end

function Stage:update(member)
  if not member or member.dead then return end
  local now = self:seconds()
  if member.cut_until and now >= member.cut_until then
    simnet.cut(member.port, false)
    member.cut_until = nil
  end
  if now < (member.stalled_until or 0) then return end
  if select(2, member.node:update(self.now_ns)) then self:listen(member) end
end

function Stage:advance(seconds)
  for _ = 1, math.floor(seconds * 1e9 / STEP_NS) do
    self.now_ns = self.now_ns + STEP_NS
    simnet.set_time(self.now_ns)
    if self:seconds() >= (self.disk_stalled_until or 0) then self.server.node:call("step_disk", math.random(0, 4)) end
    self:update(self.server)
    for _, client in ipairs(self.clients) do
      self:update(client)
    end
  end
end

function Stage:ctl(...)
  local answer = self.server.node:call("ctl", { ... })
  self:listen(self.server)
  return answer.ok, answer.text
end

function Stage:edit(mod, files)
  self.overlays[mod] = files
  self.server.node:call("overlay", mod, files)
end

return Stage
