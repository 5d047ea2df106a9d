--- Words a rehearsal's report.
local text = require "moonwire.text"

local MAX_NAMED = 12

---@param count integer
---@param noun string
---@return string
local function counted(count, noun) return ("%d %s%s"):format(count, noun, count == 1 and "" or "s") end

---@param names string[]
---@return string
local function listed(names)
  local rest = #names > MAX_NAMED and (" and %d more"):format(#names - MAX_NAMED) or ""
  return table.concat(names, ", ", 1, math.min(#names, MAX_NAMED)) .. rest
end

---@param change mw.ChangedAnswers
---@return string
local function describe_change(change)
  local verb = change.count == 1 and "is" or "are"
  local how = not change.reason and ("%s no longer denied as %s"):format(verb, change.was)
    or ("%s now denied as %s%s"):format(verb, change.reason, change.was and ", and not as " .. change.was or "")
  if change.reason == change.was then
    local what = change.reason and ("denied as %s in other words"):format(change.reason) or "answered otherwise"
    how = ("%s now %s, such as %s where it was %s"):format(verb, what, change.example.new, change.example.old)
  end
  return text.clean(("  %s: %d of %d %s"):format(change.name, change.count, change.of, how))
end

---@param found mw.NewError
---@return string
local function describe_error(found)
  local kind, where = found.is_overrun and "overrun" or "error", found.label and " in " .. found.label or ""
  local head = ("  new %s %d, %s%s:"):format(kind, found.number, counted(found.count, "time"), where)
  return head .. "\n    " .. found.problem:gsub("[^\n]+", text.clean):gsub("\n", "\n    ")
end

---@param report mw.RehearsalReport
---@return string? objection
local function find_objection(report)
  if report.errors[1] then
    local advice = '; "errors --spec %d" writes a spec that raises it'
    local first = report.errors[1]
    return "the rehearsal found " .. counted(#report.errors, "new error") .. advice:format(first.number)
  end
  if report.unplayed[1] then
    local message =
      "nothing that players did with %s was recorded, so this is no pass; wait for play, or reload without --rehearse"
    return message:format(table.concat(report.unplayed, " or "))
  end
end

---@param report mw.RehearsalReport
---@return string note
---@return string? objection to the reload
return function(report)
  local span = report.seconds < 120 and ("%d s"):format(report.seconds) or ("%d min"):format(report.seconds // 60)
  local head = "rehearsed %s on %s of play: %s from %s"
  local mods = table.concat(report.mods, ", ")
  local lines = { head:format(mods, span, counted(report.events, "message"), counted(report.players, "player")) }
  for _, found in ipairs(report.errors) do
    lines[#lines + 1] = describe_error(found)
  end
  for _, change in ipairs(report.changes) do
    lines[#lines + 1] = describe_change(change)
  end
  if not lines[2] and not report.unplayed[1] then lines[2] = "  no new error, and no answer has changed" end
  if report.set_aside > 0 then
    lines[#lines + 1] = ("  set aside: %s that varied between runs of the old code"):format(
      counted(report.set_aside, "answer")
    )
  end
  if report.untried[1] then lines[#lines + 1] = "  not tried, since nobody sent them: " .. listed(report.untried) end
  if report.scrambled[1] then
    lines[#lines + 1] = "  tried with scrambled text, so perhaps not as in real play: " .. listed(report.scrambled)
  end
  for _, remark in ipairs(report.remarks) do
    lines[#lines + 1] = "  " .. text.clean(remark)
  end
  return table.concat(lines, "\n"), find_objection(report)
end
