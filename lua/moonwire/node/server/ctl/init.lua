--- Runs an operator's command, and logs who gave it. declarations.lua lists the commands.
local declarations = require "moonwire.node.server.ctl.declarations"
local note = require "moonwire.node.server.note"
local options = require "moonwire.shared.options"
local refusal = require "moonwire.shared.refusal"
local split_line = require "moonwire.shared.ctl_line"
local text = require "moonwire.text"
local tickets = require "moonwire.node.server.ctl.tickets"
local transaction = require "moonwire.sys.transaction"

--- The flags that some command takes. The others refuse them, instead of reading one as an argument.
local FLAGS = {}
for _, option in ipairs(options.of "ctl") do
  FLAGS[option.flag] = option.is_ctl_word
end

local ctl = {}

---@param words string[]
---@param text_from integer? the words from this one on are free text, and so get no quotes
---@return string
local function as_line(words, text_from)
  local quoted = {}
  for index, word in ipairs(words) do
    local needs_quotes = index < (text_from or math.huge) and (word == "" or word:find "%s")
    quoted[index] = needs_quotes and '"' .. word .. '"' or word
  end
  return table.concat(quoted, " ")
end

--- Writes out a mod's command as a player would have typed it.
---@param command mw.ListedCommand
---@param words string[]
---@return string
local function as_typed(command, words)
  local last = command.parameters[#command.parameters]
  local text_from = last and last.type == "text" and 1 + #command.parameters or nil -- the first word is the name
  return as_line(words, #words == 1 and 1 or text_from)
end

--- Separates a command's flags from its other arguments. Raises unless they fit its declaration.
---@param command mw.CtlCommand? nil for a mod's command, which takes no flags
---@param words string[] the command's name, and what follows it
---@return string[] args
---@return table<string, true> flags
local function read_words(command, words)
  local args, flags = {}, {}
  for index = 2, #words do
    local word = words[index]
    if command and command.flags[word] then
      flags[word] = true
    elseif FLAGS[word] and not (command and command.is_verbatim) then
      text.fail("%s does not take %s", words[1], word)
    else
      args[#args + 1] = word
    end
  end
  if command and (#args < command.least or #args > command.most) then text.fail("usage: %s", command.usage) end
  return args, flags
end

--- Returns what the log says of a command, or nil if the command changes nothing.
---@param command mw.CtlCommand
---@param words string[]
---@param is_value_hidden boolean?
---@return string?
local function audit_line(command, words, is_value_hidden)
  if command.acts ~= true and #words - 1 < (command.acts or math.huge) then return nil end
  if command.is_secret and words[2] ~= "off" then return command.name .. " (hidden)" end
  return as_line(is_value_hidden and { words[1], words[2], "(hidden)" } or words)
end

--- Runs one of ctl's own commands, or else a mod's.
---@param server mw.Server
---@param words string[]
---@param who string
---@param is_audited boolean?
---@return string text
---@return table data
---@return mw.Chore? chore
local function dispatch(server, words, who, is_audited)
  local name = words[1] or "help"
  local command, of_mod = declarations.find(server, #words == 1 and name:match "^(%S+)%s" or name)
  if command and name:find "%s" then text.fail("give each word of this command as an argument: %s", command.usage) end
  local args, flags = read_words(command, of_mod and #words == 1 and text.words(name) or words)
  local typed = of_mod and as_typed(of_mod, words)
  local is_hidden = command and command.hides_value and command.hides_value(server, args)
  local line = not is_audited and (typed or audit_line(assert(command), words, is_hidden))
  local needs_game = not (command and (command.needs_no_game or command.is_prompt))
  if needs_game and not server.migration:is_hosting() then
    text.fail 'the game is not running here just now; "standby" says why'
  end
  if line then server.outbox:audit(who, line) end
  if command and command.is_replayed and not is_hidden then note("ctl", 0, server.outbox:redact(words)) end
  if command then return server.deploy_log:on_behalf_of(who, command.run, server, args, who, flags) end
  typed = assert(typed):gsub("^/?", "/", 1)
  server.recorder:add_command(0, assert(of_mod), typed)
  local answer = server.chat:operate(server.commands:split(typed))
  return answer, { text = answer }
end

--- Runs a command. Its answer holds only once its ticket has nothing left to wait for.
---@param server mw.Server
---@param words string[]
---@param who string?
---@param is_audited boolean? the host has already logged the act that this is a part of
---@return mw.Answer
---@return mw.Ticket
function ctl.begin(server, words, who, is_audited)
  local acts = server.outbox.audited
  local ok, message, data, chore = pcall(dispatch, server, words, who or "the operator", is_audited)
  transaction.settle() -- the command's effects may write too
  local has_acted = server.outbox.audited > acts
  local command = declarations.by_name[words[1] or "help"]
  message = server.outbox:redact(message)
  if not command or command.shows_script_data then data = server.outbox:redact(data) end
  local ticket = tickets.issue(not has_acted and not is_audited and (not command or command.is_prompt == true), chore)
  if not server.migration:is_hosting() then
    ticket = { commit = 0, is_handover = ok and words[1] == "handover" or nil }
  end
  server.saving:commit()
  server.lobby:update_listing()
  if not ok and has_acted then server.outbox:log("info", nil, "that was refused: " .. message:match "[^\n]*") end
  return ok and { ok = true, text = message, data = data } or refusal(message), ticket
end

--- Runs a command, and waits until what it did is on the disk.
---@param server mw.Server
---@param words string[]
---@param who string?
---@param is_audited boolean?
---@return mw.Answer
function ctl.run(server, words, who, is_audited)
  local answer, ticket = ctl.begin(server, words, who, is_audited)
  local problem = tickets.wait(server, ticket)
  return problem and refusal(problem) or answer
end

---@param line string
---@return string[] words
function ctl.split(line) return split_line(line, declarations.list) end

--- Returns the declarations as plain data, for the command line, the dashboard and the generated pages.
---@return table[]
function ctl.describe()
  local list = {}
  for index, command in ipairs(declarations.list) do
    list[index] = {
      name = command.name,
      arguments = command.arguments,
      usage = command.usage,
      flags = command.flags,
      help = command.help,
      details = command.details,
      group = command.group,
      is_for_moderators = command.is_for_moderators,
      acts = command.acts,
      is_secret = command.is_secret,
      is_slow = command.is_slow,
    }
  end
  return list
end

return ctl
