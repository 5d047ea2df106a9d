--- The commands that change which code runs.
local columns = require "moonwire.shared.columns"
local describe_deploy = require "moonwire.node.server.describe_deploy"
local pause = require "moonwire.node.server.pause"
local text = require "moonwire.text"
local unload = require "moonwire.node.server.unload"
local words = require "moonwire.node.server.ctl.commands.words"

--- Makes a deploy, and describes it.
---@param server mw.Server
---@param verb string
---@param deploy fun(): mw.Deployed[]
---@param dry_run boolean?
---@return string text
---@return table data
local function report(server, verb, deploy, dry_run)
  local pause_ms, deployed = pause.time(server, deploy)
  if not deployed[1] then return "no mods are running", { mods = deployed } end
  local lines, on_probation = {}, nil
  for _, mod in ipairs(deployed) do
    lines[#lines + 1] = describe_deploy(verb, mod)
    for _, warning in ipairs(mod.warnings) do
      lines[#lines + 1] = "  warning: " .. warning
    end
    mod.pause_ms = pause_ms
    mod.probation_s = not dry_run and server.probation:seconds_left(mod.name) or nil
    on_probation = on_probation or mod.probation_s
  end
  local ending = dry_run and "a dry run, so nothing was changed; it paused the server for %.1f ms"
    or "paused for %.1f ms"
  lines[#lines + 1] = ending:format(pause_ms)
    .. (on_probation and ("; on probation for %d s"):format(on_probation) or "")
  return table.concat(lines, "\n"), { mods = deployed, dry_run = dry_run, pause_ms = pause_ms }
end

--- Checks the words of `reload` and `load`. The program sees to --test and --rehearse, and removes those flags first.
---@param names string[]
---@param flags table<string, true>
local function check_deploy(names, flags)
  if flags["--test"] then error("only the moonwire program can run specs", 0) end
  if flags["--rehearse"] then error("only the moonwire program can rehearse", 0) end
  for _, name in ipairs(names) do
    if name:find "^%-" then text.fail('there is no option "%s"; there are --dry-run, --test and --rehearse', name) end
  end
end

---@type mw.CtlRun
local function reload(server, names, _, flags)
  check_deploy(names, flags)
  local dry_run = flags["--dry-run"]
  local function deploy() return server.deploy:reload(names, dry_run) end
  return report(server, dry_run and "would reload" or "reloaded", deploy, dry_run)
end

---@type mw.CtlRun
local function load_mods(server, names, _, flags)
  check_deploy(names, flags)
  local dry_run = flags["--dry-run"]
  local function deploy() return server.deploy:add(names, dry_run) end
  return report(server, dry_run and "would load" or "loaded", deploy, dry_run)
end

---@type mw.CtlRun
local function unload_mods(server, args)
  unload(server, args)
  return "unloaded " .. table.concat(args, ", "), { unloaded = args }
end

---@type mw.CtlRun
local function rollback(server, args)
  return report(server, "rolled back", function() return server.deploy:rollback(args[1]) end)
end

---@param entry mw.DeployEntry
---@return string
local function describe_ending(entry)
  local parts = { entry.outcome .. (entry.problem and ": " .. text.cut(entry.problem:match "[^\n]*", 200) or "") }
  parts[2] = entry.failed_clients > 0 and ("it failed on %d of %d clients"):format(entry.failed_clients, entry.clients)
    or nil
  return table.concat(parts, "; ")
end

---@type mw.CtlRun
local function list_deploys(server)
  local rows, list = { { "WHEN", "BY", "WHAT", "HOW IT ENDED" } }, {}
  for index = #server.deploy_log.entries, 1, -1 do
    local entry, mods = server.deploy_log.entries[index], {}
    for place, mod in ipairs(entry.mods) do
      mods[place] = mod.name .. (mod.build and " " .. mod.build:sub(1, 8) or "")
    end
    local what = entry.action .. " " .. table.concat(mods, ", ")
    list[#list + 1], rows[#rows + 1] = entry, { words.date(entry.at), entry.by, what, describe_ending(entry) }
  end
  return list[1] and columns(rows) or "nothing has been deployed", { deploys = list }
end

--- The answer comes later, by way of the program.
---@type mw.CtlRun
local function fleet(server, args)
  if not server.member then error("this server is in no fleet; start it with --fleet", 0) end
  local is_valid = args[1] == "status" and not args[2] or args[1] == "reload" and args[2]
  if not is_valid then error("usage: fleet status, or fleet reload MOD", 0) end
  return "", { later = server.member:start_command(args[2]) }
end

---@type mw.CtlCompletion
local function loadable_mods(server, offer)
  for _, name in ipairs(server.sources:loadable()) do
    offer(name)
  end
end

---@type mw.CtlGroup
return {
  title = "Deploying",
  {
    name = "reload",
    arguments = "[--dry-run] [--test] [--rehearse] [MOD...]",
    help = "reload these mods together, or all",
    details = "If any of them fails, all keep their old version. `--dry-run` tries the reload and undoes it, "
      .. "`--test` runs the mods' specs first, "
      .. "and `--rehearse` first [tries them](../guide/rehearsal.md) on recent play.",
    acts = true,
    run = reload,
  },
  {
    name = "load",
    arguments = "[--dry-run] [--test] MOD...",
    help = "add mods, with their dependencies",
    acts = true,
    complete = { MOD = loadable_mods },
    run = load_mods,
  },
  {
    name = "unload",
    arguments = "MOD...",
    help = "remove mods; what they saved stays",
    acts = true,
    run = unload_mods,
  },
  {
    name = "rollback",
    arguments = "MOD",
    help = "go back to the version before",
    details = "That is the code from before the mod's last change since the server started. "
      .. "A second rollback undoes the first.",
    acts = true,
    run = rollback,
  },
  {
    name = "deploys",
    help = "who loaded, reloaded or rolled back what, when, and how each ended",
    details = "It has the last 100, and outlasts a restart.",
    is_prompt = true,
    run = list_deploys,
  },
  {
    name = "fleet",
    arguments = "status|reload [MOD]",
    help = "show the fleet's servers; deploy a mod to all of them",
    details = "See the guide to [fleets](../guide/fleet.md).",
    acts = 2,
    is_slow = true,
    run = fleet,
  },
}
