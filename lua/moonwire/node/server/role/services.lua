--- The services that a mod's VM can ask of a server. Each gets the mod's name first.
local make_fleet_services = require "moonwire.node.server.fleet.services"
local plain = require "moonwire.sys.plain"
local roster = require "moonwire.sys.roster"
local text = require "moonwire.text"

---@param server mw.Server
---@param services mw.Services
local function add_account_services(server, services)
  local function account_of(id) return server.accounts:with_id(id) or text.fail("there is no player #%d", id) end

  function services.account(_, id) return account_of(id).key end

  function services.find_online(_, word)
    local account = server.accounts:find_online(word)
    return account and roster.player(account.id)
  end

  function services.find_player(_, word)
    local found = server.accounts:find_by_name(word)
    for index, id in ipairs(found) do
      found[index] = roster.player(id)
    end
    if found[2] then return nil, found end
    return found[1]
  end

  function services.count_machines(_, ids)
    local machines = {}
    for _, id in ipairs(ids) do
      machines[server.accounts:machine_of(id)] = true
    end
    return #text.sorted_keys(machines)
  end

  function services.has_role(_, id, role) return server.accounts:has_role(account_of(id), role) end

  function services.is_host(_, id) return server.accounts:is_host(account_of(id)) end
end

---@param server mw.Server
---@param services mw.Services
local function add_session_services(server, services)
  function services.status(_, id, mod)
    local session = server.accounts:session_of(id)
    if not session then return "none" end
    if session.copies[mod] then return session.copies[mod].status end
    return session.scripts and server.running:newest(mod) and "loading" or "none"
  end

  function services.hello(mod, id)
    local session = server.accounts:session_of(id)
    local report = session and session.copies[mod] and session.copies[mod].report
    return report and { build = report.build, probes = report.probes, data = (plain.decode(report.data or "")) }
  end

  function services.language(_, id)
    local session = server.accounts:session_of(id)
    return session and session.language
  end

  function services.tell(_, id, message, style)
    local session = server.accounts:session_of(id)
    if session then server.sessions:tell(session, message, style) end
  end

  function services.kick(_, id, why)
    local session = server.accounts:session_of(id)
    if session then server.sessions:drop(session, "kicked", server.outbox:redact_for_player(why)) end
  end
end

--- `mw.save` and `mw.restore` run after the mod's transaction, so a failure is reported as an event.
---@param server mw.Server
---@param verb "save"|"restore"
---@param mod string
---@param name string?
local function save_or_restore(server, verb, mod, name)
  local function report(problem)
    if server.saving.failure then return end
    server.outbox:log("error", mod, ("mw.%s failed: %s"):format(verb, problem))
    server.running:fire("save_failed", name, problem)
  end
  local ok, problem = pcall(function()
    if verb == "save" then return server.saves:save(name, report) end
    server.restore:run(name --[[@as string]])
  end)
  if not ok then report(problem) end
end

---@param server mw.Server
---@param services mw.Services
local function add_data_services(server, services)
  function services.store(mod, verb, ...) return server.values[verb](server.values, mod, ...) end

  function services.schedule(mod, verb, ...) return server.schedules[verb](server.schedules, mod, ...) end

  function services.secret(mod, field, former) return server.secrets:get(mod, field, former) end

  function services.save_problem(_, verb, name) return server.saves[verb .. "_problem"](server.saves, name) end

  function services.saves() return server.saves:list() end

  function services.save(mod, name) save_or_restore(server, "save", mod, name) end

  function services.restore(mod, name) save_or_restore(server, "restore", mod, name) end
end

---@param server mw.Server
---@return mw.Services
return function(server)
  local services, fleet = {}, make_fleet_services(server)
  add_account_services(server, services)
  add_session_services(server, services)
  add_data_services(server, services)

  function services.command_ended(...) server.chat:command_ended(...) end

  function services.pause(mod, paused) server.clock:pause(mod, paused) end

  function services.set_speed(mod, speed) server.clock:set_speed(mod, speed) end

  function services.fetch(mod, token, request) server.web_requests:add(mod, token, request) end

  function services.fleet(mod, verb, ...) return fleet[verb](mod, ...) end

  return services
end
