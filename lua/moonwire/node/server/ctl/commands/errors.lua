--- `ctl errors`: shows or clears the list that script_errors.lua keeps.
local text = require "moonwire.text"
local words = require "moonwire.node.server.ctl.commands.words"

--- Says how often and when an error happened, and in which build.
---@param listed mw.ScriptError
---@return string
local function describe_history(listed)
  local times = listed.count == 1 and "once, at " .. words.date(listed.last_utc)
    or ("%d times, from %s to %s"):format(listed.count, words.date(listed.first_utc), words.date(listed.last_utc))
  if not listed.build then return times end
  return ("%s; build %s%s"):format(times, listed.build:sub(1, 8), listed.is_running_build and "" or " (not running)")
end

--- Each line of what a client said is marked with ">", so that none can pass for the server's own words.
---@param listed mw.ScriptError
---@return string
local function describe(listed)
  local said = { (listed.file and ("%s:%d: "):format(listed.file, listed.line) or "") .. listed.message }
  for _, frame in ipairs(listed.traceback) do
    said[#said + 1] = "from " .. frame
  end
  said[#said + 1] = listed.callback and "in " .. listed.callback
  local lines = { ("[%s %s] %s"):format(listed.side, listed.mod or "(Moonwire)", describe_history(listed)) }
  lines[2] = listed.reported_by and "  as reported by " .. text.clean(table.concat(listed.reported_by, ", "))
  for line in table.concat(said, "\n"):gmatch "[^\n]+" do
    lines[#lines + 1] = listed.reported_by and "  > " .. text.clean(line):gsub("  +", " ") or "  " .. text.clean(line)
  end
  return table.concat(lines, "\n")
end

---@type mw.CtlRun
local function run(server, args, who, flags)
  local name = args[1]
  local list = server.script_errors:list(name)
  if name and not list[1] then server.running:find(name) end -- a mod that failed to load has errors, but does not run
  if flags["--clear"] then
    server.outbox:audit(who, "errors --clear" .. (name and " " .. name or ""))
    server.script_errors:clear(name)
    return ("cleared %d error%s"):format(#list, #list == 1 and "" or "s"), { cleared = #list }
  end
  local parts = {}
  for index, listed in ipairs(list) do
    parts[index] = describe(listed)
  end
  return parts[1] and table.concat(parts, "\n\n") or "no errors", { errors = list }
end

---@type mw.CtlCommand
return {
  name = "errors",
  arguments = "[--clear] [MOD]",
  help = "each distinct script error, on the server or reported by a client",
  details = "`--clear` forgets them. See [finding errors](../guide/mod-authors.md#finding-errors).",
  is_prompt = true,
  run = run,
}
