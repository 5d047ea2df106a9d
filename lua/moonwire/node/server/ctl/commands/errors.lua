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
  local remark = listed.is_rehearsed and " (in a rehearsal)" or listed.is_running_build and "" or " (not running)"
  return ("%s; build %s%s"):format(times, listed.build:sub(1, 8), remark)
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
  local lines =
    { ("%d. [%s %s] %s"):format(listed.number, listed.side, listed.mod or "(Moonwire)", describe_history(listed)) }
  lines[2] = listed.reported_by and "  as reported by " .. text.clean(table.concat(listed.reported_by, ", "))
  for line in table.concat(said, "\n"):gmatch "[^\n]+" do
    lines[#lines + 1] = listed.reported_by and "  > " .. text.clean(line):gsub("  +", " ") or "  " .. text.clean(line)
  end
  return table.concat(lines, "\n")
end

---@type mw.CtlRun
local function run(server, args, who, flags)
  if flags["--spec"] then
    local number = not flags["--clear"] and (args[1] or ""):find "^%d+$" and math.tointeger(tonumber(args[1]))
    if not number then error('usage: errors --spec N, where N is the number that "errors" shows', 0) end
    return words.leave_to_program(server, { kind = "error_spec", number = number })
  end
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
  arguments = "[--clear] [--spec] [MOD|N]",
  help = "each distinct script error, on the server or reported by a client",
  details = "`--clear` forgets them, "
    .. "and `--spec N` prints [a spec](../guide/rehearsal.md#from-an-error-to-a-spec) that raises one. "
    .. "See [finding errors](../guide/mod-authors.md#finding-errors).",
  is_prompt = true,
  run = run,
}
