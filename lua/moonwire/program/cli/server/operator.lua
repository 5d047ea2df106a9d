--- Carries out an operator's command, wherever it came from. The node does the command itself; this adds what takes
--- time, and so must not hold up the tick: running specs or a rehearsal first, and waiting for the clients afterwards.
local Backups = require "moonwire.program.backups"
local GoingBack = require "moonwire.program.backups.going_back"
local Rehearsals = require "moonwire.program.rehearsal"
local Trials = require "moonwire.program.cli.server.trials"
local await_ticket = require "moonwire.program.base.await_ticket"
local head_start = require "moonwire.program.cli.server.head_start"
local loop = require "moonwire.program.base.loop"
local read_ahead = require "moonwire.program.cli.server.read_ahead"
local refusal = require "moonwire.shared.refusal"
local tasks = require "moonwire.program.cli.server.tasks"
local uv = require "luv"

local SWAP_WAIT_MS, POLL_MS, TICK_POLL_MS = 3000, 25, 2

--- The commands that read the files of the mods that they name, if only to see whether those have changed.
local READS_FILES = { reload = true, load = true, unload = true, rollback = true }

local TRIAL_FLAGS = { ["--test"] = true, ["--rehearse"] = true }

---@alias mw.OnAnswer fun(answer: mw.Answer)

---@class mw.Operator
---@field server mw.ServerProcess
---@field config mw.ServerConfig
---@field backups mw.Backups
---@field going_back mw.GoingBack
---@field rehearsals mw.Rehearsals
---@field trials mw.Trials
---@field declarations mw.CtlCommand[]
---@field commands table<string, mw.CtlCommand> the same, by name
local Operator = {}
Operator.__index = Operator

---@param server mw.ServerProcess
---@param config mw.ServerConfig
---@return mw.Operator
function Operator.new(server, config)
  local self = { server = server, config = config, backups = Backups.new(server, config), commands = {} }
  self.going_back = GoingBack.new(self.backups)
  self.rehearsals = Rehearsals.new(server.node)
  self.trials = Trials.new(server.node, self.rehearsals)
  self.declarations = server.node:call "ctl_commands"
  for _, command in ipairs(self.declarations) do
    self.commands[command.name] = command
  end
  return setmetatable(self, Operator)
end

--- Adds to a reload's answer how many clients run the new code. The server never waits for a client; only the answer
--- does, for up to SWAP_WAIT_MS.
---@param node mw.CoreNode
---@param answer mw.Answer
---@param done fun(answer: mw.Answer)
local function count_swaps(node, answer, done)
  local names = {}
  for _, mod in ipairs(answer.data.mods) do
    names[#names + 1] = mod.client_changed and mod.name or nil
  end
  local timer, give_up = uv.new_timer(), uv.now() + SWAP_WAIT_MS
  local function poll()
    local counts = node:call("swapped", names)
    local waiting = counts.total - counts.swapped - counts.failed
    if waiting > 0 and uv.now() < give_up then return end
    timer:close()
    local line = not names[1] and "no client had to swap"
      or ("%d of %d clients have swapped"):format(counts.swapped, counts.total)
        .. (counts.failed > 0 and ('; %d cannot run it (see "players" and the log)'):format(counts.failed) or "")
        .. (waiting > 0 and ("; %d have yet to"):format(waiting) or "")
    answer.text, answer.data.clients =
      answer.text .. "\n" .. line, names[1] and counts or { total = 0, swapped = 0, failed = 0 }
    done(answer)
  end
  timer:start(POLL_MS, POLL_MS, loop.guard(poll))
  poll()
end

--- Waits for the next tick to end, and then adds to an answer's pause what the ticks since its command have paid for.
---@param node mw.CoreNode
---@param mark mw.PauseMark
---@param answer mw.Answer
---@param least_ms number the longest that the server was held up in preparing for it
---@param done fun()
local function complete_pause(node, mark, answer, least_ms, done)
  local timer, first = uv.new_timer(), select(2, node:call("pause_since", mark))
  local function poll()
    local pause_ms, ticks = node:call("pause_since", mark)
    if ticks == first and not loop.is_stopping() then return end
    timer:close()
    answer.data.command_ms = math.max(answer.data.pause_ms, least_ms)
    pause_ms = math.max(pause_ms, answer.data.command_ms)
    answer.text = answer.text:gsub("^(.*\npaused for )[%d.]+", ("%%1%.1f"):format(pause_ms))
    answer.data.pause_ms = pause_ms
    for _, mod in ipairs(answer.data.mods or {}) do
      mod.pause_ms = pause_ms
    end
    done()
  end
  timer:start(TICK_POLL_MS, TICK_POLL_MS, loop.guard(poll))
end

--- Lists the mods whose files a command will read.
---@param words string[]
---@return string[]? names none for all that run; nil if it reads no files
local function mods_read_by(words)
  local first = words[1] == "fleet" and 2 or 1
  if words[1] == "mods" then return {} end
  if not READS_FILES[words[first]] then return nil end
  local names = {}
  for _, word in ipairs { table.unpack(words, first + 1) } do
    names[#names + 1] = not word:find "^%-" and word or nil
  end
  return names
end

---@class mw.Request one command on its way
---@field who string for the log
---@field done mw.OnAnswer
---@field expected table? the builds that it must find; see mw.Sources.require_builds
---@field notes string[]? the results of earlier steps. With these, the command has already been logged

--- Has the node run a command, and answers once its results are in force.
---@param self mw.Operator
---@param words string[]
---@param request mw.Request
---@param has_read boolean? the assets that it needs have been read
---@param ahead mw.HeadStartResult? for a reload, once that has had its head start
local function run_on_node(self, words, request, has_read, ahead)
  local node, done, notes = self.server.node, request.done, request.notes
  if loop.is_stopping() then return done(refusal "the server is stopping") end
  local names = not has_read and mods_read_by(words)
  if names then
    return read_ahead(node, names, function() run_on_node(self, words, request, true) end)
  end
  if words[1] == "reload" and not ahead then
    return head_start(
      node,
      assert(mods_read_by(words)),
      function(result) run_on_node(self, words, request, true, result) end
    )
  end
  local mark = node:call "pause_mark"
  local answer, ticket = node:call("begin_ctl", words, request.who, notes ~= nil, request.expected, ahead and ahead.job)
  loop.deliver_notices()
  if not ticket then return done(answer) end -- the builds were not those expected, so it did not run
  if answer.data.task then
    local function run_next(next_words, results)
      run_on_node(self, next_words, { who = request.who, done = done, notes = results })
    end
    return tasks[answer.data.task.kind](self, answer.data.task, done, run_next)
  end
  if notes and notes[1] then
    local separator = answer.ok and "\n" or "\nno mod was changed: "
    answer.text, answer.data.notes = table.concat(notes, "\n") .. separator .. answer.text, notes
  end
  await_ticket(node, ticket, function(problem)
    if problem then return done(refusal(problem)) end
    if answer.data.later then return assert(self.server.fleet):await_answer(answer.data.later, done) end
    if not answer.data.pause_ms or answer.data.dry_run then return done(answer) end
    complete_pause(node, mark, answer, ahead and ahead.longest_ms or 0, function()
      if answer.data.mods then return count_swaps(node, answer, done) end
      done(answer)
    end)
  end)
end

--- Runs a command, and calls `done` with its answer, now or later.
---@param words string[]
---@param who string for the log
---@param done mw.OnAnswer
---@param expected table? the builds that it must find
function Operator:run(words, who, done, expected)
  local declared, flags, rest = (self.commands[words[1]] or {}).flags or {}, {}, {}
  for _, word in ipairs(words) do
    flags[word] = declared[word]
    rest[#rest + 1] = not (TRIAL_FLAGS[word] and declared[word]) and word or nil
  end
  if #rest == #words then return run_on_node(self, words, { who = who, done = done, expected = expected }) end
  local node, mods = self.server.node, assert(mods_read_by(words))
  node:call("audit", who, table.concat(words, " "))
  self.trials:run(mods, flags, function(result)
    local function with_report(answer)
      answer.data.rehearsal = result.rehearsal
      done(answer)
    end
    if not result.problem then
      return run_on_node(self, rest, { who = who, done = with_report, expected = expected, notes = result.notes })
    end
    if not flags["--dry-run"] and not loop.is_stopping() then node:call("record_refusal", mods, who, result.problem) end
    table.insert(result.notes, "nothing was changed, since " .. result.problem)
    with_report(refusal(table.concat(result.notes, "\n")))
  end)
end

return Operator
