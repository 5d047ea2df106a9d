--- The bucket "rules", which every server follows: bans, roles, and which build of each mod the fleet runs.
--- A change that is made here is in force at once, and is recorded until the fleet has it. The last one to reach the
--- fleet wins.
local crypto = require "moonwire.crypto"
local envelope = require "moonwire.node.fleet.envelope"
local on_close = require "moonwire.shared.on_close"
local records = require "moonwire.node.server.fleet.records"
local text = require "moonwire.text"

---@class mw.FleetRules
---@field accounts mw.Accounts
---@field bans mw.Bans
---@field faults mw.Faults
---@field jobs mw.Jobs
---@field link mw.NatsLink
---@field moderation mw.Moderation
---@field builds table<string, mw.Build> the fleet's, by mod
---@field is_changed boolean there is something new to read or to write
---@field unshared table<string, table> the changes that the fleet does not have yet, by key
---@field cursor integer the revision that was last read
---@field connection integer which connection to NATS that was on
---@field is_reading boolean
local FleetRules = {}
FleetRules.__index = FleetRules

---@param server mw.Server
---@return mw.FleetRules
function FleetRules.new(server)
  return setmetatable({
    accounts = server.accounts,
    bans = server.bans,
    faults = server.faults,
    jobs = server.jobs,
    link = server.link,
    moderation = server.moderation,
    builds = {},
    is_changed = false,
    unshared = {},
    cursor = 0,
    connection = 0,
    is_reading = false,
  }, FleetRules)
end

--- By the first word of a rule's key. Another server wrote the rule, so each checks it.
---@type table<string, fun(rules: mw.FleetRules, rule: table): any>
local apply = {}

function apply.ban(rules, rule)
  assert(type(rule.target) == "string")
  if not rule.ban then return rules.bans:remove(rule.target) end
  assert(type(rule.ban.name .. rule.ban.reason .. rule.ban.by) == "string" and math.type(rule.ban.ends or 0))
  if rule.target ~= rules.accounts.host_key then rules.moderation:ban(rule.ban) end
end

function apply.role(rules, rule)
  assert(text.is_hash(rule.account) and rule.role:find "^[%w_]+$" and type(rule.name) == "string")
  local account = rules.accounts:with_key(rule.account) or rule.held and rules.accounts:adopt(rule.account, rule.name)
  if account and (account.roles[rule.role] == true) ~= rule.held then
    rules.moderation:set_role(account, rule.role, rule.held)
  end
end

function apply.mod(rules, rule) rules.builds[rule.mod] = rule end

--- Applies the rules that are new. After a new connection it applies them all, in case the bucket is a new one too.
function FleetRules:read()
  self.jobs:wait_for(function() return not self.is_reading end, math.huge)
  self.is_reading = true
  local _ <close> = on_close(function() self.is_reading = false end)
  if self.connection ~= self.link.connections then
    self.cursor, self.connection = 0, self.link.connections
  end
  while true do
    local revision, data, key = self.link:next("rules", self.cursor)
    if revision == 0 then return end
    local kind = apply[key:match "^[^.]*"]
    local ok, problem = pcall(
      function() return kind and data and not self.unshared[key] and kind(self, envelope.unpack(data)) end
    )
    if not ok then self.faults:report(nil, ("the fleet's rule %s was skipped: %s"):format(key, problem)) end
    self.cursor = revision
  end
end

--- Writes this server's changes to the fleet.
function FleetRules:write()
  for _, key in ipairs(text.sorted_keys(self.unshared)) do
    local rule = self.unshared[key]
    self.link:put("rules", key, envelope.pack(rule))
    if self.unshared[key] == rule then
      self.unshared[key] = nil
      records.put("rule", key, nil)
    end
  end
end

--- Records a ban or a role that an operator gave here, for the next `write`.
---@param kind "ban"|"role"
---@param subject string what the rule is about; a later rule about the same replaces it
---@param rule table
function FleetRules:share(kind, subject, rule)
  local key = kind .. "." .. crypto.hash(subject):sub(1, 32)
  self.unshared[key], self.is_changed = rule, true
  records.put("rule", key, rule)
end

function FleetRules:start()
  self.unshared = records.all "rule"
  self.link:listen("$KV.moonwire_rules.>", true)
end

return FleetRules
