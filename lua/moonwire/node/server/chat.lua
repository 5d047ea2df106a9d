--- Runs the `/commands` that players and the operator type, and delivers their answers.
local Commands = require "moonwire.node.mods.commands"
local control = require "moonwire.node.base.control"
local phrase = require "moonwire.shared.phrase"
local roster = require "moonwire.sys.roster"
local text = require "moonwire.text"
local token_bucket = require "moonwire.node.base.token_bucket"

local LINES_PER_S, LINE_BURST = 10, 50

--- A client behaves differently when a mod defines one of these, so it is told which are defined.
local CLIENT_COMMANDS = { "say", "mute", "unmute" }

---@class mw.AwaitedCommand
---@field player integer? nil for the operator
---@field ended boolean?
---@field reason string?
---@field answer string?

---@class mw.Chat
---@field accounts mw.Accounts
---@field commands mw.Commands
---@field outbox mw.Outbox
---@field recorder mw.Recorder
---@field running mw.Running
---@field sessions mw.Sessions
---@field defined boolean[] whether some mod defines each of CLIENT_COMMANDS, as the clients were last told
---@field checked_list mw.Generation[]? the running mods when that was found out
---@field awaited mw.AwaitedCommand? set while a caller waits for a command's answer
local Chat = {}
Chat.__index = Chat

---@param server mw.Server
---@return mw.Chat
function Chat.new(server)
  return setmetatable({
    accounts = server.accounts,
    commands = server.commands,
    outbox = server.outbox,
    recorder = server.recorder,
    running = server.running,
    sessions = server.sessions,
    defined = {},
  }, Chat)
end

--- Tells the clients when one of those comes or goes, and brings their translations up to date. Deploys and unloads
--- replace `running.list`.
function Chat:tick()
  if self.checked_list == self.running.list then return end
  self.checked_list = self.running.list
  local commands, has_changed = self.commands:collect(), false
  for index, name in ipairs(CLIENT_COMMANDS) do
    has_changed = has_changed or (commands[name] ~= nil) ~= (self.defined[index] or false)
    self.defined[index] = commands[name] ~= nil
  end
  if has_changed then self.sessions:broadcast("chat", table.unpack(self.defined)) end
  for _, session in pairs(self.sessions.by_peer) do
    self.sessions:send_translations(session)
  end
end

--- Tells a player who has just joined the same. A client starts by assuming that none is defined.
---@param peer integer
function Chat:greet(peer)
  for _, is_defined in ipairs(self.defined) do
    if is_defined then return control.send(peer, "chat", table.unpack(self.defined)) end
  end
end

--- Whether an account may use a command, as far as that can be told without the command's arguments.
---@param self mw.Chat
---@param by mw.By
---@param account mw.Account
---@return boolean
local function is_open_to(self, by, account)
  if by.name == "role" then return self.accounts:has_role(account, by.args[1]) end
  return by.name ~= "host" or self.accounts:is_host(account)
end

---@param self mw.Chat
---@param session mw.Session
local function show_help(self, session)
  local lines = self.commands:help(function(by) return is_open_to(self, by, session.account) end, session.language)
  for _, line in ipairs(lines[1] and lines or { phrase.built_in "no_commands" }) do
    self.sessions:tell(session, line, "dim")
  end
end

--- Handles `line`. The use of a `host` or `role` command is logged as an administrative act.
---@param session mw.Session
---@param line any
function Chat:receive(session, line)
  control.require(control.is_text(line, Commands.MAX_LINE_BYTES) and utf8.len(line), "a malformed line")
  control.require(session.ready, "a line before the client was ready")
  session.lines_read = (session.lines_read or 0) + 1
  session.may_type = session.may_type or token_bucket(LINES_PER_S, LINE_BURST)
  if not session.may_type() then
    self.sessions:refused(session.peer, "a line", "rate")
    return self.sessions:tell(session, phrase.built_in("line_too_fast", { line = text.cut(line, 40) }), "red")
  end
  local name, rest = self.commands:split(line)
  if name == "help" then return show_help(self, session) end
  local command = self.commands:collect()[name]
  if command then self.recorder:add_command(session.account.id, command, line) end
  local is_privileged = command and (command.by.name == "host" or command.by.name == "role")
  if is_privileged and is_open_to(self, command.by, session.account) then
    self.outbox:audit(("%s (#%d)"):format(session.account.name, session.account.id), line)
  end
  if self.commands:run(name, roster.player(session.account.id), rest) then return end
  self.sessions:refused(session.peer, "a line", "unknown")
  local problem = phrase.built_in(name == "say" and "no_chat" or "no_such_command", { name = name })
  self.sessions:tell(session, problem, "red")
end

--- Delivers a command's answer. If an operator's command ends only after it has waited, the answer goes to the log.
---@param mod string
---@param id integer? the player; nil for the operator
---@param name string
---@param reason string|false if it was denied
---@param answer string?
function Chat:command_ended(mod, id, name, reason, answer)
  local session, awaited = id and self.accounts:session_of(id), self.awaited
  if awaited and awaited.player == id then
    awaited.ended, awaited.reason, awaited.answer = true, reason or nil, answer
  elseif session then
    if reason then self.sessions:refused(session.peer, "/" .. name, reason) end
    if answer then self.sessions:tell(session, answer, reason and "red" or nil) end
  elseif not id then
    self.outbox:log(reason and "warn" or "info", mod, ("/%s: %s"):format(name, answer or "done"))
  end
end

--- Runs a command, and returns how it ended, unless it is still waiting.
---@param self mw.Chat
---@param name string
---@param player integer?
---@param rest string
---@return mw.AwaitedCommand
local function run_awaited(self, name, player, rest)
  local call = { player = player }
  self.awaited = call
  local ok, result = pcall(self.commands.run, self.commands, name, player and roster.player(player), rest)
  self.awaited = nil
  if not ok then error(result, 0) end
  call.reason = call.reason or not result and "unknown" or nil
  return call
end

--- Runs a line from a recording.
---@param session mw.Session
---@param line string
---@return string? reason of a denial
---@return string? answer
function Chat:replay(session, line)
  local name, rest = self.commands:split(line)
  local call = run_awaited(self, name, session.account.id, rest)
  return call.reason, call.answer
end

--- Runs a mod's command for the operator. Raises if it is denied.
---@param name string
---@param rest string
---@return string answer
function Chat:operate(name, rest)
  local call = run_awaited(self, name, nil, rest)
  if call.reason then text.fail("%s%s", call.answer, call.reason == "error" and " See the server's log." or "") end
  return call.answer or call.ended and "done" or "started; the server's log will say how it ends"
end

return Chat
