--- The commands that say how the server is doing.
local columns = require "moonwire.shared.columns"
local overview = require "moonwire.node.server.overview"
local text = require "moonwire.text"
local words = require "moonwire.node.server.ctl.commands.words"

---@param map table<string, any>
---@return string
local function pairs_text(map)
  local parts = text.sorted_keys(map)
  for index, key in ipairs(parts) do
    parts[index] = key .. "=" .. map[key]
  end
  return parts[1] and table.concat(parts, " ") or "-"
end

---@type mw.CtlRun
local function status(server)
  local data, rows = overview.status(server), {}
  for index, key in ipairs(text.sorted_keys(data)) do
    rows[index] = { key, type(data[key]) == "table" and pairs_text(data[key]) or data[key] }
  end
  return columns(rows), data
end

---@type mw.CtlRun
local function list_players(server)
  local players = overview.players(server)
  local rows = { { "ID", "NAME", "PING", "LOSS", "ADDRESS", "ACCOUNT", "ROLES", "MODS" } }
  for index, player in ipairs(players) do
    rows[index + 1] = {
      "#" .. player.id,
      player.name,
      player.ping .. " ms",
      ("%.0f%%"):format(player.loss * 100),
      player.address .. (player.route == "relayed" and " (relayed)" or ""),
      player.account:sub(1, 8),
      player.roles[1] and table.concat(player.roles, ",") or "-",
      pairs_text(player.mod_status),
    }
    if player.room then
      rows[1][9], rows[index + 1][9] = "ROOM", tostring(player.room)
    end
  end
  for _, row in ipairs(rows[1][9] and rows or {}) do
    row[9] = row[9] or "-"
  end
  return players[1] and columns(rows) or "nobody is online", { players = players }
end

---@type mw.CtlRun
local function list_mods(server)
  local mods = overview.mods(server)
  local rows =
    { { "NAME", "VERSION", "GENERATION", "BUILD", "PREVIOUS", "DISK", "CLIENT", "MEMORY", "ERRORS", "NOTES" } }
  for index, mod in ipairs(mods) do
    mod.disk, mod.disk_hash, mod.disk_error, mod.disk_changes = server.sources:compare_disk(mod.name)
    local notes = { mod.probation_s and ("on probation for %d s more"):format(mod.probation_s) }
    notes[#notes + 1] = mod.switched_off[1] and "switched off: " .. table.concat(mod.switched_off, ", ")
    local deploy = mod.deploy or { failed_clients = 0 }
    notes[#notes + 1] = deploy.failed_clients > 0
        and ("failed on %d of %d clients"):format(deploy.failed_clients, deploy.clients)
      or nil
    notes[#notes + 1] = mod.folder ~= server.sources:own_root(mod.name) and "from " .. mod.folder or nil
    notes[#notes + 1] = mod.disk_error and mod.disk_error:match "[^\n]*"
    rows[index + 1] = {
      mod.name,
      mod.version,
      mod.generation,
      mod.hash:sub(1, 8),
      (mod.previous_hash or "-"):sub(1, 8),
      mod.disk,
      mod.client_hash:sub(1, 8),
      mod.memory_bytes // 1024 .. " KiB",
      mod.build_errors,
      notes[1] and table.concat(notes, "; ") or "-",
    }
  end
  return mods[1] and columns(rows) or "no mods are running", { mods = mods, loadable = server.sources:loadable() }
end

---@type mw.CtlRun
local function dashboard(server)
  local url = server.dashboard_url
    or text.fail "there is no dashboard; the moonwire program serves one with --http HOST:PORT"
  return url, { url = url }
end

---@type mw.CtlRun
local function moderator(server, args)
  dashboard(server, {}, "", {})
  if args[1] and not ((args[1] == "add" or args[1] == "remove") and args[2]) then
    error("usage: moderator add NAME, or moderator remove NAME", 0)
  end
  local task = { kind = "moderator", verb = args[1], name = args[2] }
  if task.verb == "remove" and not server.migration:is_hosting() then
    task.remark = '; the game is not running here, so withdraw their invites with "invite revoke" where it does'
  elseif task.verb == "remove" and server.passes:revoke_those_of(task.name) then
    task.remark, task.has_written = "; their invites no longer work", true
  end
  return words.leave_to_program(server, task)
end

---@type mw.CtlGroup
return {
  title = "Seeing how it runs",
  {
    name = "status",
    help = "uptime, players, traffic and refusals",
    details = "It also shows the tick time, and counts the refusals and the [ignored](limits.md) datagrams by reason.",
    is_prompt = true,
    run = status,
  },
  {
    name = "players",
    help = "who is online, and the state of their mods",
    details = "It shows ping, loss, roles and rooms too. Loss is the share of reliable datagrams that were sent "
      .. "again, smoothed over about a minute.",
    is_prompt = true,
    is_for_moderators = true,
    run = list_players,
  },
  {
    name = "mods",
    help = "what is running, and whether the files on disk differ",
    details = "It shows each mod's running and previous build, its memory, and the errors of the running build.",
    is_prompt = true,
    run = list_mods,
  },
  { name = "dashboard", help = "the dashboard's address, with its token", is_prompt = true, run = dashboard },
  {
    name = "moderator",
    arguments = "[add|remove] [NAME]",
    help = "make or withdraw a token for the dashboard's page of players; list who has one",
    details = "See [moderators](../guide/dashboard.md#moderators).",
    acts = 2,
    is_prompt = true,
    run = moderator,
  },
}
