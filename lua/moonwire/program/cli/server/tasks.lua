--- The program's part of the commands that need files or another process. The node accepts and logs such a command,
--- and answers with a task of one of these kinds.
local await_ticket = require "moonwire.program.base.await_ticket"
local refusal = require "moonwire.shared.refusal"

--- `run_next` has the node run another command, as a part of this one.
---@alias mw.RunNext fun(words: string[], notes: string[])
---@type table<string, fun(operator: mw.Operator, task: table, done: mw.OnAnswer, run_next: mw.RunNext)>
local tasks = {}

---@param done mw.OnAnswer
---@return fun(text: string?, data: table|string|nil) answer takes a text and its data, or nil and a problem
local function answering(done)
  return function(text, data) done(text and { ok = true, text = text, data = data } or refusal(tostring(data))) end
end

--- Applies the config file, and then reloads every mod that is not rolled back.
function tasks.reread(operator, task, done, run_next)
  local node = operator.server.node
  local ok, notes = pcall(operator.config.reread, operator.config, operator.server, task.dry_run)
  if not ok then return done(refusal(tostring(notes))) end
  local names = node:call "not_rolled_back"
  if names and not names[1] then
    table.insert(notes, "no mod was reloaded, since each stays rolled back")
    local answer = { ok = true, text = table.concat(notes, "\n"), data = { mods = {}, notes = notes } }
    return await_ticket(node, {}, function(problem) done(problem and refusal(problem) or answer) end)
  end
  local words = { "reload", table.unpack(names or {}) }
  if task.dry_run then table.insert(words, "--dry-run") end
  run_next(words, notes)
end

function tasks.backup(operator, task, done) operator.backups:take(task.file, answering(done)) end

function tasks.backups(operator, _, done) answering(done)(operator.backups:describe()) end

function tasks.restore_backup(operator, task, done) operator.going_back:begin(task.name, answering(done)) end

function tasks.error_spec(operator, task, done) operator.rehearsals:write_spec(task.number, answering(done)) end

function tasks.moderator(operator, task, done)
  local tokens = assert(operator.server.tokens)
  local ok, text, data = pcall(tokens[task.verb or "list"], tokens, task.name)
  if not ok then return done(refusal(tostring(text) .. (task.remark or ""))) end
  local answer = { ok = true, text = text .. (task.remark or ""), data = data }
  if not task.has_written then return done(answer) end
  await_ticket(operator.server.node, {}, function(problem) done(problem and refusal(problem) or answer) end)
end

return tasks
