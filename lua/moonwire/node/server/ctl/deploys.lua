--- The operator's commands that change which code runs.
local deploy = require "moonwire.node.server.deploy"
local probation = require "moonwire.node.server.probation"
local text = require "moonwire.shared.text"
local unload = require "moonwire.node.server.unload"
local verbs = require "moonwire.node.server.ctl.verbs"

---@param verb string
---@param deployed mw.Deployed[]
---@param dry_run boolean?
---@return string text
---@return table data
local function report(verb, deployed, dry_run)
  if not deployed[1] then return "no mods are running", { mods = deployed } end
  local lines, on_probation = {}, nil
  for _, mod in ipairs(deployed) do
    lines[#lines + 1] = deploy.describe(verb, mod)
    for _, warning in ipairs(mod.warnings) do
      lines[#lines + 1] = "  warning: " .. warning
    end
    mod.probation_s = not dry_run and probation.seconds_left(mod.name) or nil
    on_probation = on_probation or mod.probation_s
  end
  local ending = dry_run and "a dry run, so nothing was changed; it paused the server for %.1f ms"
    or "paused for %.1f ms"
  lines[#lines + 1] = ending:format(deployed[1].pause_ms)
    .. (on_probation and ("; on probation for %d s"):format(on_probation) or "")
  return table.concat(lines, "\n"), { mods = deployed, dry_run = dry_run, pause_ms = deployed[1].pause_ms }
end

--- The program runs the specs for --test, and takes that word out.
---@param args string[]
---@return string[] names
---@return boolean? dry_run
local function read_flags(args)
  local names, dry_run = {}, nil
  for _, word in ipairs(args) do
    if word == "--dry-run" then
      dry_run = true
    elseif word == "--test" then
      error("only the moonwire program can run specs", 0)
    elseif word:find "^%-" then
      text.fail('there is no option "%s"; there are --dry-run and --test', word)
    else
      names[#names + 1] = word
    end
  end
  return names, dry_run
end

verbs.act("reload [--dry-run] [--test] [MOD...]", "reload these mods together, or all", function(args)
  local names, dry_run = read_flags(args)
  return report(dry_run and "would reload" or "reloaded", deploy.reload(names, dry_run), dry_run)
end)

verbs.act("load [--dry-run] [--test] MOD...", "add mods, with their dependencies", function(args)
  local names, dry_run = read_flags(args)
  if not names[1] then text.fail("usage: %s", verbs.all.load.usage) end
  return report(dry_run and "would load" or "loaded", deploy.add(names, dry_run), dry_run)
end)

verbs.act("unload MOD...", "remove mods; what they saved stays", function(args)
  unload(args)
  return "unloaded " .. table.concat(args, ", "), { unloaded = args }
end)

verbs.act(
  "rollback MOD",
  "go back to the version before",
  function(args) return report("rolled back", deploy.rollback(args[1])) end
)
