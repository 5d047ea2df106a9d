--- A server's membership of a fleet: it keeps the server in the directory, follows the rules, and handles all that the
--- program hears from NATS. This folder is left out of builds without the fleet.
local FleetDeploys = require "moonwire.node.fleet.deploys"
local FleetRules = require "moonwire.node.fleet.rules"
local NatsLink = require "moonwire.node.fleet.link"
local Rollout = require "moonwire.node.fleet.rollout"
local describe_fleet = require "moonwire.node.fleet.status"
local envelope = require "moonwire.node.fleet.envelope"
local failure = require "moonwire.node.server.fleet.failure"
local options = require "moonwire.shared.options"
local records = require "moonwire.node.server.fleet.records"

local ANNOUNCE_EVERY_S, RETRY_S = 5, 1

--- NATS reports a change of the rules before it has committed it, so they are read again a moment later.
local READ_EVERY_S, READ_AGAIN_S = 5, 0.25

---@class mw.Member
---@field faults mw.Faults
---@field jobs mw.Jobs
---@field moves mw.Moves
---@field outbox mw.Outbox
---@field topics mw.Topics
---@field link mw.NatsLink
---@field bridge mw.Bridge
---@field rules mw.FleetRules
---@field deploys mw.FleetDeploys
---@field rollout mw.Rollout
---@field status string for `ctl status`
---@field dropped integer how many messages the program has had to drop
---@field reported table<string, true> the problems that were logged since it was last online
---@field last_command integer numbers the operator's commands
---@field is_stopping boolean
local Member = {}
Member.__index = Member

--- Makes the link to the fleet. It comes before the member, because the parts behind `mw.fleet` need it.
---@param server mw.Server
---@param name string the server's name in the fleet
---@return mw.FleetLink
function Member.new_link(server, name) return NatsLink.new(server, name) end

---@param server mw.Server
---@return mw.Member
function Member.new(server)
  local link = server.link --[[@as mw.NatsLink]]
  local rules = FleetRules.new(server)
  local deploys = FleetDeploys.new(server, rules)
  return setmetatable({
    faults = server.faults,
    jobs = server.jobs,
    moves = server.moves,
    outbox = server.outbox,
    topics = server.topics,
    link = link,
    bridge = link.bridge,
    rules = rules,
    deploys = deploys,
    rollout = Rollout.new(server, rules, deploys),
    status = "offline: not connected yet",
    dropped = 0,
    reported = {},
    last_command = 0,
    is_stopping = false,
  }, Member)
end

--- Records whether the server is in the directory, and logs a change. It answers questions only while it is.
---@param self mw.Member
---@param problem string?
local function report(self, problem)
  self.status = problem and "offline: " .. problem or "online"
  if problem == self.link.problem or self.is_stopping then return end
  if (problem == nil) ~= (self.link.problem == nil) then
    self.link:listen("moonwire.ask." .. self.link.name, not problem)
  end
  self.link.problem, self.reported = problem, problem and self.reported or {}
  if self.reported[problem] then return end
  if problem then self.reported[problem] = true end
  local line = problem and "out of the fleet, and the world plays on: " .. problem
  self.outbox:log(problem and "warn" or "info", nil, line or ('in the fleet as "%s"'):format(self.link.name), "shown")
end

---@param self mw.Member
local function keep_announcing(self)
  local prepared_for = 0
  while true do
    self.jobs:wait_for(function() return self.link.is_up end, math.huge)
    local connection = self.link.connections
    local ok, problem = failure.catch(function()
      if prepared_for ~= connection then self.bridge:perform "prepare" end
      prepared_for, self.link.is_prepared = connection, true
      if not self.is_stopping then self.link:announce() end
    end)
    if self.link.is_up then report(self, not ok and problem.text or nil) end
    self.jobs:wait_for(function() return self.link.connections ~= connection end, ok and ANNOUNCE_EVERY_S or RETRY_S)
  end
end

---@param self mw.Member
local function keep_following_rules(self)
  while true do
    local was_changed = self.rules.is_changed
    self.rules.is_changed = false
    local connections = self.link.connections
    if failure.catch(self.rules.write, self.rules) and failure.catch(self.rules.read, self.rules) then
      self.jobs:start(function() self.deploys:converge_all() end)
    end
    self.jobs:wait_for(
      function() return self.rules.is_changed or self.link.connections ~= connections end,
      was_changed and READ_AGAIN_S or READ_EVERY_S
    )
  end
end

--- What other servers can ask. None of these waits.
---@type table<string, fun(member: mw.Member, ...: any): any>
local questions = {}

function questions.offer(member, move, address) return member.moves:answer_offer(move, address) end

function questions.try(member, build) return member.deploys:answer_try(build) end

function questions.undo(member, build) return member.deploys:answer_undo(build) end

---@param self mw.Member
---@param message table a question from another server, or the answer to one of this server's
local function take_direct_message(self, message)
  if not message.question then return self.link:take_reply(message) end
  if not options.is_fleet_name(message.from) or self.is_stopping then return end
  local ok, result = failure.catch(questions[message.question], self, table.unpack(message.args))
  self.link:publish("moonwire.ask." .. message.from, envelope.pack { id = message.id, ok = ok, result = result })
end

--- What the program reports.
---@type table<string, fun(member: mw.Member, ...: any)>
local events = {}

function events.up(member)
  member.link.is_up, member.link.connections = true, member.link.connections + 1
end

function events.down(member, why)
  member.link.is_up = false
  report(member, why)
end

function events.done(member, number, ...)
  local thread = member.bridge:take_waiter(number)
  if not member.is_stopping then member.jobs:resume(thread, ...) end
end

function events.message(member, subject, data, dropped_so_far)
  member.dropped = dropped_so_far
  if subject:find "^%$KV" then
    member.rules.is_changed = true
    return
  end
  local ok, problem = pcall(function()
    if subject:find "^moonwire%.ask" then return take_direct_message(member, envelope.unpack(data)) end
    if not member.is_stopping then member.topics:deliver(subject, data) end
  end)
  if not ok then member.faults:report(nil, "a message from the fleet was dropped: " .. tostring(problem)) end
end

---@param kind string a key of `events`
---@param ... any
function Member:handle(kind, ...) events[kind](self, ...) end

--- Starts an operator's command. Its answer goes to the program later, under the number that this returns.
---@param mod string? the mod to deploy; nil for the status
---@return integer
function Member:start_command(mod)
  self.last_command = self.last_command + 1
  local number = self.last_command
  self.jobs:start(function()
    local ran, answer = failure.catch(
      function() return mod and self.rollout:run(mod) or describe_fleet(self.link, self.rules) end
    )
    if not ran then
      answer = { ok = false, text = answer.text, data = { error = answer.text, reason = answer.reason } }
    end
    self.bridge:send("answer", number, answer)
  end)
  return number
end

--- Hands the program all that is waiting to be sent to the fleet.
function Member:flush() self.bridge:flush() end

--- Tells the rest of the fleet of a ban or a role that an operator gave here.
---@param kind "ban"|"role"
---@param subject string
---@param rule table
function Member:share(kind, subject, rule) self.rules:share(kind, subject, rule) end

--- Adds the fleet's figures to a server's status.
---@param data table<string, any>
function Member:add_status(data)
  data.fleet, data.fleet_name, data.fleet_dropped = self.status, self.link.name, self.dropped
  data.fleet_moves, data.fleet_unshared = records.count "departure" + records.count "arrival", records.count "rule"
end

--- Starts the jobs. It must be called before the mods are loaded, so that they get their pinned builds.
function Member:start()
  self.deploys:start()
  self.rules:start()
  self.jobs:start(function() keep_following_rules(self) end)
  self.jobs:start(function() keep_announcing(self) end)
end

--- Removes the server's entry from the directory at once, instead of leaving it to expire.
function Member:stop()
  if not self.link.problem then self.link:publish("$KV.moonwire_servers.server." .. self.link.name, "") end
  self.bridge:flush()
  self.is_stopping = true
end

return Member
