--- The operator's command that makes invites.
local access = require "moonwire.node.server.access"
local address = require "moonwire.shared.address"
local invite = require "moonwire.shared.invite"
local lobby = require "moonwire.node.server.lobby"
local overview = require "moonwire.node.server.overview"
local passes = require "moonwire.node.server.passes"
local password = require "moonwire.node.server.password"
local verbs = require "moonwire.node.server.ctl.verbs"

local DEFAULT_PASS, LAST_SECOND = "1d", 0xFFFFFFFF

---@param target mw.Target
---@return string?
local function find_catch(target)
  if target.relay and overview.facts.relay ~= "open" and overview.facts.relay ~= "connecting" then
    return ("the relay %s is %s just now"):format(address.show(target.relay), overview.facts.relay)
  elseif not target.relay and lobby.is_local(target.direct) then
    return "it works only on this machine; for friends, start with --relay ADDRESS or --listen 0.0.0.0"
  end
end

verbs.act("invite [DURATION|none|revoke]", "a line that lets a friend join; or withdraw all passes", function(args)
  if args[1] == "revoke" then
    passes.revoke_all()
    return "every pass so far is withdrawn", {}
  end
  local own = lobby.target
  if not own.direct and not own.relay then error("this server is offline, so nobody can be invited", 0) end
  password.tend(true) -- a new one withdraws the passes so far
  local is_closed = password.is_needed() or access.values.allow_list
  local word, ends = args[1] or is_closed and DEFAULT_PASS or "none", nil
  if word ~= "none" then ends = math.min(verbs.end_of(word) or LAST_SECOND, LAST_SECOND) end
  local target = { key = own.key, direct = own.direct, relay = own.relay, pass = ends and passes.issue(ends) }
  local data = { invite = invite.write(target), ends = ends, warning = find_catch(target) }
  data.address, data.relay = own.direct and address.show(own.direct), own.relay and address.show(own.relay)
  local about = ends and (ends == LAST_SECOND and "its pass never ends" or "its pass ends at " .. verbs.date(ends))
  data.asides = { about or nil }
  data.asides[#data.asides + 1] = data.warning
  return data.invite, data
end)
