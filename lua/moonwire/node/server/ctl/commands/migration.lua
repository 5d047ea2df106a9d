--- The commands for a standby host.
local Volunteers = require "moonwire.node.server.standby.volunteers"
local columns = require "moonwire.shared.columns"
local invite = require "moonwire.shared.invite"
local overview = require "moonwire.node.server.overview"
local reign = require "moonwire.node.server.standby.reign"
local text = require "moonwire.text"

local GUIDE = "See the guide to [a standby host](../guide/standby.md)."

--- What each value of `standby` in `ctl status` means. It is given the other server's name.
local SENTENCES = {
  none = "there is no standby",
  catching_up = "%s is catching up, and does not count yet",
  ready = "%s is the standby",
  handing_over = "the game is moving to %s",
  in_doubt = "%s does not answer, and may have taken the game over; the game waits",
  superseded = "%s has taken the game over",
  offering = "this server offers to stand by for %s",
  copying = "this server is catching up with %s",
  standing_by = "this server is the standby of %s",
}

---@param server mw.Server
---@return string text
---@return table data
local function describe(server)
  local state, name = overview.standby(server)
  local succession, offers, rows = server.migration.succession, {}, {}
  local appointment = succession.appointment
  for _, volunteer in ipairs(server.migration.volunteers:list()) do
    if not appointment or appointment.volunteer ~= volunteer then
      offers[#offers + 1] = { name = Volunteers.name_of(volunteer), key = volunteer.key, address = volunteer.address }
      rows[#offers] = { "offered:", offers[#offers].name, volunteer.address }
    end
  end
  local successor = succession.successor or appointment and appointment.successor
  local data = { state = state, name = name, address = successor and successor.invite, offers = offers }
  data.lag_ms = appointment and appointment.feed and math.floor(appointment.feed:lag_s() * 1000)
  data.problem = state == "none" and succession.problem or nil
  local lines =
    { SENTENCES[state]:format(name) .. (data.problem and "; the last one ended because " .. data.problem or "") }
  local own = server.migration.standby
  if own and own:has_warrant() and own:has_lost_host() then table.insert(lines, own:describe_silence()) end
  if rows[1] then table.insert(lines, columns(rows)) end
  return table.concat(lines, "\n"), data
end

--- Raises, with the reason, unless the game runs on this server.
---@param server mw.Server
local function require_hosting(server)
  if server.migration:is_hosting() then return end
  error(describe(server) .. (server.migration.standby and "; run this command on the host" or ""), 0)
end

---@param server mw.Server
---@param is_forced boolean?
---@return string text
---@return table data
local function dismiss(server, is_forced)
  local succession = server.migration.succession
  if succession.state == "in_doubt" then
    local name = assert(succession.successor).name
    if not is_forced then
      text.fail("%s may have taken the game over; add --force if you are sure that it has not", name)
    end
    reign.reclaim()
    succession:go_on_alone "the operator says that it has not taken over"
    return "the game goes on from the data here", {}
  end
  require_hosting(server)
  if not succession.appointment and not reign.read().accepted then error("there is no standby", 0) end
  succession:dismiss "the operator dismissed it"
  return "the standby is dismissed", {}
end

---@type mw.CtlRun
local function standby(server, args, _, flags)
  if not args[1] then return describe(server) end
  if args[1] == "off" then return dismiss(server, flags["--force"]) end
  local migration = server.migration
  require_hosting(server)
  local is_found, volunteer = pcall(migration.volunteers.find, migration.volunteers, args[1])
  if not is_found then text.fail('%s; "standby" lists the offers', volunteer) end
  local current = migration.succession.appointment
  if current and current.volunteer ~= volunteer then
    text.fail('%s is the standby already; "standby off" dismisses it', current.name)
  end
  local record = reign.read()
  record.accepted = volunteer.key
  reign.write(record)
  if not current then migration.succession:appoint(volunteer) end
  local name = Volunteers.name_of(volunteer)
  return ('%s is accepted, and counts once it has caught up; "standby" shows when'):format(name), { name = name }
end

---@type mw.CtlRun
local function hand_over(server)
  local succession = server.migration.succession
  require_hosting(server)
  succession:hand_over()
  local successor = assert(assert(succession.appointment).successor)
  local message = ("the game moves to %s; players who come later join %s"):format(successor.name, successor.invite)
  return message, { name = successor.name, address = successor.invite }
end

---@type mw.CtlRun
local function take_over(server)
  local waiting = server.migration.standby
  if not waiting then error("this server is not a standby", 0) end
  if not waiting:has_warrant() then error("this server does not have the whole game", 0) end
  if not waiting:has_lost_host() then error('the host is still there; "handover" on it moves the game', 0) end
  waiting:succeed()
  if server.joins.is_closed then error("the game could not start; the log says why", 0) end
  return "this server hosts the game now", {}
end

---@type mw.CtlRun
local function follow(server, args)
  local target, problem = invite.read(args[1])
  if not server.migration.standby then error("this server is not a standby", 0) end
  if not target then error(problem, 0) end
  server.migration.standby:change_host(target)
  return "offering to stand by for " .. invite.describe(target), {}
end

---@type mw.CtlGroup
return {
  title = "A standby host",
  {
    name = "standby",
    arguments = "[--force] [PLAYER|off]",
    help = "accept an offer to be the standby, or dismiss it; show how it stands",
    details = "A server with no player is named by its key. `--force off` goes on without a standby that is silent. "
      .. GUIDE,
    acts = 1,
    is_prompt = true,
    needs_no_game = true,
    run = standby,
  },
  {
    name = "handover",
    help = "move the game to the standby",
    details = "It answers once the standby has taken over. A dedicated server then exits.",
    acts = true,
    needs_no_game = true,
    run = hand_over,
  },
  {
    name = "takeover",
    help = "on a standby whose host has gone: host the game",
    details = "It is for when too few players are there to decide. If the host does run, the game splits in two.",
    acts = true,
    needs_no_game = true,
    run = take_over,
  },
  {
    name = "standby_for",
    arguments = "ADDRESS",
    help = "on a standby: offer to stand by for another host",
    acts = true,
    needs_no_game = true,
    run = follow,
  },
}
