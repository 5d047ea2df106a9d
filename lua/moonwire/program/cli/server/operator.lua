--- Carries out an operator's command, wherever it came from. The node does the command itself; this adds what takes
--- time, and so must not hold up the tick: running specs first, and waiting for the clients afterwards.
local SpecRunner = require "moonwire.program.cli.server.specs"
local loop = require "moonwire.program.base.loop"
local read_ahead = require "moonwire.program.cli.server.read_ahead"
local refusal = require "moonwire.shared.refusal"
local uv = require "luv"

local SWAP_WAIT_MS, POLL_MS, TICKET_POLL_MS = 3000, 25, 2

--- The commands that read the files of the mods that they name, if only to see whether those have changed.
local READS_FILES = { reload = true, load = true, unload = true, rollback = true }

---@alias mw.OnAnswer fun(answer: mw.Answer)

---@class mw.Operator
---@field server mw.ServerProcess
---@field config mw.ServerConfig
---@field specs mw.SpecRunner
---@field takes_test table<string, boolean> by command: whether its declaration lists "--test"
local Operator = {}
Operator.__index = Operator

---@param server mw.ServerProcess
---@param config mw.ServerConfig
---@return mw.Operator
function Operator.new(server, config)
  local self = { server = server, config = config, specs = SpecRunner.new(server.node), takes_test = {} }
  for _, command in ipairs(server.node:call "ctl_commands") do
    self.takes_test[command.name] = command.flags["--test"]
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

--- Answers once a command's ticket has nothing left to wait for: the disk, a save or the hashing of a password.
---@param node mw.CoreNode
---@param ticket mw.Ticket
---@param done mw.OnAnswer gets a refusal if the command fails meanwhile
---@param on_success fun()
local function await_ticket(node, ticket, done, on_success)
  local rest, problem = node:call("check_ticket", ticket)
  if problem then return done(refusal(problem)) end
  if not rest then return on_success() end
  local timer = uv.new_timer()
  local function retry()
    timer:close()
    await_ticket(node, rest, done, on_success)
  end
  timer:start(TICKET_POLL_MS, 0, loop.guard(retry))
end

--- Waits for the next tick to end, and then adds to an answer's pause what the ticks since its command have paid for.
---@param node mw.CoreNode
---@param mark mw.PauseMark
---@param answer mw.Answer
---@param done fun()
local function complete_pause(node, mark, answer, done)
  local timer, first = uv.new_timer(), select(2, node:call("pause_since", mark))
  local function poll()
    local pause_ms, ticks = node:call("pause_since", mark)
    if ticks == first and not loop.is_stopping() then return end
    timer:close()
    pause_ms = math.max(pause_ms, answer.data.pause_ms)
    answer.text = answer.text:gsub("^(.*\npaused for )[%d.]+", ("%%1%.1f"):format(pause_ms))
    answer.data.pause_ms = pause_ms
    for _, mod in ipairs(answer.data.mods or {}) do
      mod.pause_ms = pause_ms
    end
    done()
  end
  timer:start(TICKET_POLL_MS, TICKET_POLL_MS, loop.guard(poll))
end

--- Carries out `ctl reread`, once the node has accepted it: applies the config file, and then reloads every mod that is
--- not rolled back.
---@param self mw.Operator
---@param dry_run boolean?
---@param done mw.OnAnswer
---@param run_next fun(words: string[], notes: string[]) has the node run the reload
local function reread(self, dry_run, done, run_next)
  local node = self.server.node
  local ok, notes = pcall(self.config.reread, self.config, self.server, dry_run)
  if not ok then return done(refusal(tostring(notes))) end
  local names = node:call "not_rolled_back"
  if names and not names[1] then
    table.insert(notes, "no mod was reloaded, since each stays rolled back")
    local answer = { ok = true, text = table.concat(notes, "\n"), data = { mods = {}, notes = notes } }
    return await_ticket(node, {}, done, function() done(answer) end)
  end
  local words = { "reload", table.unpack(names or {}) }
  if dry_run then table.insert(words, "--dry-run") end
  run_next(words, notes)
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

--- Has the node run a command, and answers once its results are in force.
---@param self mw.Operator
---@param words string[]
---@param who string
---@param done mw.OnAnswer
---@param notes string[]? the results of earlier steps. With these, the command has already been logged
---@param has_read boolean? the assets that it needs have been read
local function run_on_node(self, words, who, done, notes, has_read)
  if loop.is_stopping() then return done(refusal "the server is stopping") end
  local node = self.server.node
  local names = not has_read and mods_read_by(words)
  if names then
    return read_ahead(node, names, function() run_on_node(self, words, who, done, notes, true) end)
  end
  local mark = node:call "pause_mark"
  local answer, ticket = node:call("begin_ctl", words, who, notes ~= nil)
  loop.deliver_notices()
  if answer.data.reread then
    local function run_next(reload, results) run_on_node(self, reload, who, done, results) end
    return reread(self, answer.data.reread.dry_run, done, run_next)
  end
  if notes and notes[1] then
    local separator = answer.ok and "\n" or "\nno mod was changed: "
    answer.text, answer.data.notes = table.concat(notes, "\n") .. separator .. answer.text, notes
  end
  await_ticket(node, ticket, done, function()
    if answer.data.later then return assert(self.server.fleet):await_answer(answer.data.later, done) end
    if not answer.data.pause_ms or answer.data.dry_run then return done(answer) end
    complete_pause(node, mark, answer, function()
      if answer.data.mods then return count_swaps(node, answer, done) end
      done(answer)
    end)
  end)
end

--- Runs a command, and calls `done` with its answer, now or later.
---@param words string[]
---@param who string for the log
---@param done mw.OnAnswer
function Operator:run(words, who, done)
  local without_test, mods = {}, {}
  for index, word in ipairs(words) do
    without_test[#without_test + 1] = word ~= "--test" and word or nil
    mods[#mods + 1] = index > 1 and not word:find "^%-" and word or nil
  end
  if #without_test == #words or not self.takes_test[words[1]] then return run_on_node(self, words, who, done) end
  self.server.node:call("audit", who, table.concat(words, " "))
  local function on_tested(problem, notes)
    if problem then return done(refusal("nothing was changed, since " .. problem)) end
    run_on_node(self, without_test, who, done, notes)
  end
  read_ahead(self.server.node, mods, function() self.specs:test(mods, on_tested) end)
end

return Operator
