--- A job that plays a recording through the running code and through the new, and reports how they differ.
local Player = require "moonwire.program.rehearsal.player"
local compare = require "moonwire.program.rehearsal.compare"
local core = require "moonwire.core"
local text = require "moonwire.text"

--- No further segment is begun after this much of the processor's time, and no further run of the old code either.
local BUDGET_S = 30

--- While differences remain, the old code runs again, up to this many times in all. The order of a table's keys can
--- decide many answers at once, so two runs often agree by chance.
local MAX_OLD_RUNS = 8

---@class mw.NewError
---@field mod string?
---@field problem string
---@field label string?
---@field file string?
---@field line integer?
---@field count integer
---@field is_overrun boolean
---@field number integer? in `ctl errors`

---@class mw.RehearsalReport
---@field mods string[] that have changed
---@field seconds integer of play
---@field events integer the messages and commands
---@field players integer who sent any
---@field errors mw.NewError[]
---@field changes mw.ChangedAnswers[]
---@field set_aside integer
---@field unplayed string[] the changed mods of which nothing was recorded
---@field untried string[] the messages and commands of the others that nobody sent
---@field scrambled string[] their commands that were tried with scrambled text
---@field remarks string[]

---@class mw.Tally what the segments have shown so far
---@field seconds number
---@field sent table<string, integer> by the events' kind
---@field scrambled table<string, true>
---@field players table<integer, true>
---@field calls table<string, integer> of each mod's callbacks
---@field takes table<string, string[]> by mod
---@field errors mw.ReplayedError[]
---@field changes table<string, mw.ChangedAnswers>
---@field set_aside integer

---@param found mw.ReplayedError
---@return boolean
local function is_overrun(found) return found.parsed.message:find "ran over its time budget" ~= nil end

--- An overrun depends on the machine too, so it counts only if a second run has it as well.
---@param errors mw.ReplayedError[]
---@param run_again fun(): mw.ReplayResult
---@return mw.ReplayedError[]
local function confirm_overruns(errors, run_again)
  local confirmed, again = {}, nil
  for _, found in ipairs(errors) do
    local is_sure = not is_overrun(found)
    again = again or not is_sure and run_again() or nil
    for _, other in ipairs(again and again.errors or {}) do
      is_sure = is_sure or is_overrun(other) and other.label == found.label
    end
    confirmed[#confirmed + 1] = is_sure and found or nil
  end
  return confirmed
end

---@param tally mw.Tally
---@param errors mw.ReplayedError[]
local function add_errors(tally, errors)
  for _, found in ipairs(errors) do
    local same
    for _, known in ipairs(tally.errors) do
      local is_same = known.parsed.line == found.parsed.line and compare.is_same_error(known, found)
      same = same or (is_same or is_overrun(known) and is_overrun(found) and known.label == found.label) and known
    end
    if same then same.count = same.count + found.count end
    tally.errors[#tally.errors + 1] = not same and found or nil
  end
end

---@param tally mw.Tally
---@param new mw.ReplayResult
local function add_coverage(tally, new)
  for event, kind in ipairs(new.kind_of) do
    local name, player = new.kinds[kind].name, new.player_of[event]
    if player > 0 then
      tally.sent[name], tally.players[player] = (tally.sent[name] or 0) + 1, true
      tally.scrambled[name] = tally.scrambled[name] or new.scrambled[name]
    end
  end
  for name, mod in pairs(new.mods) do
    tally.calls[name], tally.takes[name] = (tally.calls[name] or 0) + mod.calls, mod.takes
  end
end

--- Raises if either code cannot start from the segment's opening.
---@param player mw.RecordingPlayer
---@param number integer
---@param tally mw.Tally
---@param deadline number by os.clock
local function rehearse_segment(player, number, tally, deadline)
  local ballast = {} -- Lua orders some keys by their addresses, which each run would otherwise take over from the last
  local function play(version)
    ballast[#ballast + 1] = core.node()
    return player:play(number, { version = version, reloaded = player.header.changed, seed = 1 })
  end
  local olds, new = { play "old" }, play "new"
  local changes, set_aside, errors
  repeat
    table.insert(olds, play "old")
    changes, set_aside = compare.answers(olds, new)
    errors = compare.new_errors(olds, new)
  until not (next(changes) or errors[1]) or #olds == MAX_OLD_RUNS or os.clock() > deadline
  add_errors(tally, confirm_overruns(errors, function() return play "new" end))
  add_coverage(tally, new)
  for key, change in pairs(changes) do
    change.count = change.count + (tally.changes[key] and tally.changes[key].count or 0)
    tally.changes[key] = change
  end
  tally.seconds, tally.set_aside = tally.seconds + player.header.segments[number].seconds, tally.set_aside + set_aside
end

--- A mod has been played if one of its messages or commands was, or if it has none and any of its callbacks ran.
---@param report mw.RehearsalReport
---@param tally mw.Tally
local function report_coverage(report, tally)
  for _, name in ipairs(report.mods) do
    local takes, unsent = tally.takes[name], {}
    for _, kind in ipairs(takes) do
      unsent[#unsent + 1] = not tally.sent[kind] and kind or nil
      report.scrambled[#report.scrambled + 1] = tally.scrambled[kind] and kind or nil
    end
    table.sort(unsent)
    if #unsent < #takes or not takes[1] and tally.calls[name] > 0 then
      table.move(unsent, 1, #unsent, #report.untried + 1, report.untried)
    else
      table.insert(report.unplayed, name)
    end
  end
  table.sort(report.scrambled)
end

---@param mods string[]
---@param tally mw.Tally
---@param remarks string[]
---@return mw.RehearsalReport
local function make_report(mods, tally, remarks)
  local report = { mods = mods, seconds = math.ceil(tally.seconds), events = 0, remarks = remarks }
  report.players, report.set_aside = #text.sorted_keys(tally.players), tally.set_aside
  report.errors, report.changes, report.unplayed, report.untried, report.scrambled = {}, {}, {}, {}, {}
  for _, count in pairs(tally.sent) do
    report.events = report.events + count
  end
  for index, found in ipairs(tally.errors) do
    local listed = { mod = found.mod, problem = found.problem, label = found.label, count = found.count }
    listed.file, listed.line, listed.is_overrun = found.parsed.file, found.parsed.line, is_overrun(found)
    report.errors[index] = listed
  end
  for index, key in ipairs(text.sorted_keys(tally.changes)) do
    local change = tally.changes[key]
    report.changes[index], change.of = change, tally.sent[change.name] or change.count
  end
  report_coverage(report, tally)
  return report
end

---@param header mw.ExportHeader
---@param next_part fun(): integer?, string?
---@return mw.RehearsalReport
return function(header, next_part)
  local player, remarks, deadline = Player.new(header, next_part), {}, os.clock() + BUDGET_S
  local tally = {
    seconds = 0,
    sent = {},
    scrambled = {},
    players = {},
    calls = {},
    takes = {},
    errors = {},
    changes = {},
    set_aside = 0,
  }
  for number = #header.segments, 1, -1 do
    local is_newest, seconds = number == #header.segments, math.ceil(header.segments[number].seconds)
    local ok, problem = false, "there was no time for it" ---@type boolean, any
    if is_newest or os.clock() <= deadline then
      ok, problem = pcall(rehearse_segment, player, number, tally, deadline)
    end
    collectgarbage()
    if not ok and is_newest then error(problem, 0) end
    remarks[#remarks + 1] = not ok
        and ("%d s of earlier play were left out: %s"):format(seconds, problem:match "[^\n]*")
      or nil
  end
  return make_report(header.changed, tally, remarks)
end
