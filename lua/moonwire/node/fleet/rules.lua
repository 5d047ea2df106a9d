--- The bucket "rules": bans, roles, and which build of each mod the fleet runs. Each server follows all of it. A change
--- that is made here is in force at once, and is noted until the fleet has it; the last to reach the fleet wins.
local accounts = require "moonwire.node.server.accounts"
local bans = require "moonwire.node.server.bans"
local crypto = require "moonwire.crypto"
local jobs = require "moonwire.node.server.fleet.jobs"
local link = require "moonwire.node.server.fleet.link"
local member = require "moonwire.node.fleet.member"
local outbox = require "moonwire.node.outbox"
local records = require "moonwire.node.server.fleet.records"
local standing = require "moonwire.node.server.standing"
local text = require "moonwire.shared.text"

--- A change is heard of before it is committed, and so is looked for twice.
local LOOK_EVERY_S, LOOK_AGAIN_S = 5, 0.25

local rules = {
  builds = {}, ---@type table<string, mw.Build> by mod
  on_read = nil, ---@type fun()? a job, after each reading
}

local unshared = {} ---@type table<string, table> by key
local cursor, connection, is_stirred = 0, 0, false

local apply = {}

function apply.ban(rule)
  assert(type(rule.target) == "string")
  if not rule.ban then return bans.remove(rule.target) end
  assert(type(rule.ban.name .. rule.ban.reason .. rule.ban.by) == "string" and math.type(rule.ban.ends or 0))
  if rule.target ~= accounts.host_key then standing.ban(rule.ban) end
end

function apply.role(rule)
  assert(#rule.account == 64 and rule.role:find "^[%w_]+$" and type(rule.name) == "string")
  local account = accounts.by_key[rule.account] or rule.held and accounts.adopt(rule.account, rule.name)
  if account and (account.roles[rule.role] == true) ~= rule.held then
    standing.set_role(account, rule.role, rule.held)
  end
end

function apply.mod(rule) rules.builds[rule.mod] = rule end

local is_reading = false

--- Applies all that is new. After a new connection that is everything, in case the bucket is a new one too.
function rules.read()
  jobs.wait_for(function() return not is_reading end, math.huge)
  is_reading = true
  local _ <close> = setmetatable({}, { __close = function() is_reading = false end })
  if connection ~= member.connections then
    cursor, connection = 0, member.connections
  end
  while true do
    local revision, data, key = link.next("rules", cursor)
    if revision == 0 then return end
    local kind = apply[key:match "^[^.]*"]
    local ok, problem = pcall(function() return kind and data and not unshared[key] and kind(member.unpack(data)) end)
    if not ok then outbox.fault(nil, ("the fleet's rule %s was skipped: %s"):format(key, problem)) end
    cursor = revision
  end
end

local function share()
  for _, key in ipairs(text.sorted_keys(unshared)) do
    local rule = unshared[key]
    link.put("rules", key, member.pack(rule))
    if unshared[key] == rule then
      unshared[key] = nil
      records.put("rule", key, nil)
    end
  end
end

local function follow()
  while true do
    local was_stirred = is_stirred
    is_stirred = false
    local connections = member.connections
    if jobs.try(share) and jobs.try(rules.read) then jobs.start(rules.on_read) end
    jobs.wait_for(
      function() return is_stirred or member.connections ~= connections end,
      was_stirred and LOOK_AGAIN_S or LOOK_EVERY_S
    )
  end
end

function rules.start()
  unshared = records.all "rule"
  function standing.on_change(kind, subject, rule)
    local key = kind .. "." .. crypto.hash(subject):sub(1, 32)
    unshared[key], is_stirred = rule, true
    records.put("rule", key, rule)
  end
  function member.on_change() is_stirred = true end
  link.listen("$KV.moonwire_rules.>", true)
  jobs.start(follow)
end

return rules
