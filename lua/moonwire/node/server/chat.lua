--- What players and the operator type: `/commands`, and the answers to them.
local accounts = require "moonwire.node.server.accounts"
local bucket = require "moonwire.node.bucket"
local commands = require "moonwire.node.commands"
local control = require "moonwire.node.control"
local outbox = require "moonwire.node.outbox"
local roster = require "moonwire.sys.roster"
local running = require "moonwire.node.mods.running"
local sessions = require "moonwire.node.server.sessions"
local text = require "moonwire.shared.text"

local LINES_PER_S, LINE_BURST = 10, 50

local chat = {}

--- Set while the operator's command runs its first stretch, to catch its answer.
local operator_call ---@type {ended: boolean?, reason: string?, answer: string?}?

--- As far as can be told without the command's arguments.
---@param by mw.By
---@param account mw.Account
---@return boolean
local function is_open_to(by, account)
  if by.name == "role" then return account.roles[by.args[1]] == true end
  return by.name ~= "host" or accounts.is_host(account)
end

---@param session mw.Session
local function show_help(session)
  local lines = commands.help(function(by) return is_open_to(by, session.account) end)
  for _, line in ipairs(lines[1] and lines or { "This server has no commands." }) do
    sessions.tell(session, line, "dim")
  end
end

---@param session mw.Session
---@param line any
function chat.receive(session, line)
  control.require(control.is_text(line, commands.MAX_LINE_BYTES) and utf8.len(line), "a malformed line")
  control.require(session.ready, "a line before the client was ready")
  session.may_type = session.may_type or bucket(LINES_PER_S, LINE_BURST)
  if not session.may_type() then
    sessions.refused(session.peer, "a line", "rate")
    return sessions.tell(session, "You are typing too fast; this was not sent: " .. text.cut(line, 40), "red")
  end
  local name, rest = commands.split(line)
  if name == "help" then return show_help(session) end
  local command = commands.collect(running.list)[name]
  if
    command
    and (command.by.name == "host" or command.by.name == "role")
    and is_open_to(command.by, session.account)
  then
    outbox.audit(("%s (#%d)"):format(session.account.name, session.account.id), line)
  end
  if commands.run(name, roster.player(session.account.id), rest) then return end
  sessions.refused(session.peer, "a line", "unknown")
  sessions.tell(
    session,
    name == "say" and "This server has no chat." or ("There is no /%s here. Try /help."):format(name),
    "red"
  )
end

---@param mod string
---@param id integer? the player; nil for the operator
---@param name string
---@param reason string|false if it was denied
---@param answer string?
function chat.command_ended(mod, id, name, reason, answer)
  local session = id and accounts.by_id[id].session
  if session then
    if reason then sessions.refused(session.peer, "/" .. name, reason) end
    if answer then sessions.tell(session, answer, reason and "red" or nil) end
  elseif not id and operator_call then
    operator_call.ended, operator_call.reason, operator_call.answer = true, reason or nil, answer
  elseif not id then
    outbox.log(reason and "warn" or "info", mod, ("/%s: %s"):format(name, answer or "done"))
  end
end

--- Runs a mod's command for the operator. Raises if it is denied.
---@param name string
---@param rest string
---@return string answer
function chat.operate(name, rest)
  local call = {}
  operator_call = call
  local ok, problem = pcall(commands.run, name, nil, rest)
  operator_call = nil
  if not ok then error(problem, 0) end
  if call.reason then text.fail("%s%s", call.answer, call.reason == "error" and " See the server's log." or "") end
  return call.answer or call.ended and "done" or "started; the server's log will say how it ends"
end

return chat
