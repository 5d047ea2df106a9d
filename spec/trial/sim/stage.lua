--- The nodes of a simulation, their network and their clock. It tells an oracle all that they say.
---
--- There are two server machines. `server` is the process on the one with the game's latest reign, even while it is
--- down. `spare` is the process on the other, if the plan has one: a standby, or a host that has been succeeded.
local core = require "moonwire.core"
local simnet = require "moonwire.simnet"
local trial = require "trial"

local STEP_NS, OPERATOR_EVERY_S, PORTS_FOR_DIALS = 16666667, 0.25, 200

--- Each client has a machine of its own, after the servers'. A server that dials as it starts takes the next port too.
local SERVER_MACHINES, SERVER_PORTS = 2, { 10, 20 }

local HOSTING = { none = true, catching_up = true, ready = true }

local Stage = {}
Stage.__index = Stage

--- `plan` has the seed, the mods, the database's path, the time to start at, and maybe a file to inject.
function Stage.new(plan, oracle)
  local self = { plan = plan, oracle = oracle, now_ns = plan.start_ns, overlays = {}, clients = {}, cut_until = {} }
  self.last_port, self.reigns, self.operator_due_s = 100, 0, 0
  simnet.set_time(self.now_ns)
  return setmetatable(self, Stage)
end

function Stage:seconds() return (self.now_ns - self.plan.start_ns) / 1e9 end

--- A node that dials later opens another socket. That must not get a port to which an old connection still sends.
local function use_fresh_ports(self)
  self.last_port = self.last_port + PORTS_FOR_DIALS
  simnet.set_port(self.last_port - PORTS_FOR_DIALS + 1)
end

function Stage:add(member, port)
  member.node, member.port = core.node(), port
  trial.inject(member.node, "spec/trial/probe.lua")
  if self.plan.sabotage then trial.inject(member.node, self.plan.sabotage) end
  simnet.set_port(port)
  simnet.set_machine(member.machine)
  return member
end

--- The standby has taken over, so the two servers change places.
local function succeed(self)
  self.server, self.spare, self.reigns = self.spare, self.server, self.reigns + 1
  self.server.reign, self.server.is_standby = self.reigns, nil
  self.oracle:hear_takeover(self.server, self.spare)
end

function Stage:listen(member)
  for _, notice in ipairs(member.node:call "notices" or {}) do
    if notice.type == "hosting" and member.is_standby then succeed(self) end
    if notice.type == "superseded" then member.is_superseded = true end
    if notice.type == "migrated" then member.server = notice.key == self.server.key and self.server or self.spare end
    self.oracle:hear(member, notice)
  end
end

local function database_of(self, machine)
  return machine == 1 and self.plan.database or self.plan.database:match "^.*/" .. "second.db"
end

--- Starts a process on a server machine, and puts it in `self[role]`.
local function serve(self, role, member)
  local machine, link = member.machine, self.plan.server_link
  simnet.set_link(link.latency, link.jitter, link.loss, 0, math.random(1 << 40))
  member.name, member.joined = "server " .. machine, {}
  self[role] = self:add(member, SERVER_PORTS[machine])
  trial.inject(member.node, "spec/trial/sim/host_probe.lua")
  member.key = member.node:call("serve", {
    host = "127.0.0.1",
    port = 0,
    dir = "mods",
    mods = self.plan.mods,
    overlays = self.overlays,
    database = database_of(self, machine),
    stepped_disk = true,
    secret = tostring(machine):rep(32),
    seed = self.plan.seed,
    probation = 2,
    standby_for = member.is_standby and { direct = { host = "127.0.0.1", port = self.server.port } } or nil,
  }).key
  use_fresh_ports(self)
  self:listen(member)
end

function Stage:start_server()
  serve(self, "server", { machine = self.server and self.server.machine or 1, reign = self.reigns })
end

--- A host that crashed, and was then succeeded, does not know that. So it starts as a host again.
function Stage:start_spare()
  local last, machine = self.spare or { is_standby = true }, SERVER_MACHINES + 1 - self.server.machine
  local is_standby = last.is_standby or last.is_superseded
  serve(self, "spare", { machine = machine, is_standby = is_standby, is_succeeded = not is_standby })
end

--- What `ctl status` says of a server's standby, or of its host.
function Stage:state_of(member) return member.dead and "dead" or member.node:call "standby_state" end

function Stage:is_hosting() return HOSTING[self:state_of(self.server)] == true end

--- Player 1 may give the host's commands.
function Stage:start_client(number, link)
  self.last_port = self.last_port + 1
  simnet.set_link(link.latency, link.jitter, link.loss, link.duplicates, math.random(1 << 40))
  local client = { name = "P" .. number, machine = SERVER_MACHINES + number, server = self.server }
  client.waiting, client.grips = {}, {}
  self:add(client, self.last_port)
  local joined = client.node:call("join", {
    host = "127.0.0.1",
    port = self.server.port,
    name = client.name,
    secret = ("%16d%16s"):format(number, ""),
    dir = self.plan.recolour and "mods" or nil,
    seed = self.plan.seed + number,
  })
  use_fresh_ports(self)
  if number == 1 and not self.server.dead then self.server.node:call("host", joined.key) end
  self.clients[number] = client
end

--- As `kill -9` does: nothing more is sent or written.
function Stage:crash(member)
  member.node:close()
  member.dead = true
end

--- Also ends the server's writes where they are. A power cut then discards those that were not synced. The machine
--- starts a new process by itself after `down_s`.
function Stage:crash_server(member, cuts_power, down_s)
  local lost = trial.kill(database_of(self, member.machine):match "/[^/]*$", cuts_power)
  if lost > 0 then self.oracle:count "cuts that lost writes" end
  self:crash(member)
  member.down_until = self:seconds() + down_s
  if down_s == 0 then self:operate() end
end

--- Does what an operator would: starts the servers that are down, and accepts the standby's offer.
function Stage:operate()
  local now = self:seconds()
  self.operator_due_s = now + OPERATOR_EVERY_S
  local server = self.server
  if server.stops_later and not server.dead and not server.node:call "is_handing_over" then
    server.exit_s = server.exit_s or now + 0.3 -- no standby took the game, so it has stopped after all
    if now >= server.exit_s then return self:crash_server(server, false, 0) end
  end
  if server.dead and now >= server.down_until then self:start_server() end
  local spare = self.spare
  if not spare then return end
  if spare.is_superseded and not spare.dead then
    spare.exit_s = spare.exit_s or now + 1 -- its goodbyes have yet to leave
    if now >= spare.exit_s then self:crash_server(spare, false, 0) end
  elseif spare.dead then
    if now >= spare.down_until then self:start_spare() end
  elseif self:state_of(self.server) == "none" and self.server.node:call "has_offer" then
    self.server.node:call("begin_ctl", { "standby", spare.key })
  end
end

--- Stops the datagrams between two machines, until `self.split_until`.
function Stage:block(from, to, is_one_way)
  simnet.block(from.machine, to.machine, true)
  if not is_one_way then simnet.block(to.machine, from.machine, true) end
end

local function set_cut(self, cut_off, is_cut)
  for machine = 1, SERVER_MACHINES + #self.clients do
    simnet.block(cut_off, machine, is_cut)
    simnet.block(machine, cut_off, is_cut)
  end
end

--- Cuts a member's machine off from all others.
function Stage:cut(member, seconds)
  set_cut(self, member.machine, true)
  self.cut_until[member.machine] = self:seconds() + seconds
end

--- Ends the cuts and the split whose time is up. That can end a part of another early, which does no harm.
local function mend_network(self, now)
  if self.split_until and now >= self.split_until then self.split_until = simnet.heal() end
  for machine, until_s in pairs(self.cut_until) do
    if now >= until_s then self.cut_until[machine] = set_cut(self, machine, false) end
  end
end

--- Gives a client a new port, as a NAT that has forgotten its mapping does.
function Stage:rebind(client)
  self.last_port = self.last_port + 1
  simnet.set_port(self.last_port)
  client.port = simnet.rebind(client.port) or client.port
  use_fresh_ports(self)
end

function Stage:stall(member, seconds) member.stalled_until = self:seconds() + seconds end

function Stage:update(member)
  if not member or member.dead then return end
  if self:seconds() < (member.stalled_until or 0) then return end
  simnet.set_machine(member.machine)
  if select(2, member.node:update(self.now_ns)) then self:listen(member) end
end

function Stage:advance(seconds)
  for _ = 1, math.floor(seconds * 1e9 / STEP_NS) do
    self.now_ns = self.now_ns + STEP_NS
    simnet.set_time(self.now_ns)
    local now = self:seconds()
    mend_network(self, now)
    if now >= self.operator_due_s then self:operate() end
    for _, server in ipairs { self.server, self.spare } do
      local can_write = not server.dead and now >= (server.disk_stalled_until or 0)
      if can_write then server.node:call("step_disk", math.random(0, 4)) end
      self:update(server)
    end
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
  for _, server in ipairs { self.server, self.spare } do
    if not server.dead then server.node:call("overlay", mod, files) end
  end
end

return Stage
