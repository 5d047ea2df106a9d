--- Every `ctl` command. Each is declared once, in a file of commands/, and its help, its completion, its HTTP route
--- and its row in docs/reference/ctl.md all come from that declaration.
local columns = require "moonwire.shared.columns"
local complete = require "moonwire.node.server.ctl.complete"
local text = require "moonwire.text"

--- Runs a command, and returns a text for people and a table for `--json`. It raises to refuse.
--- Its `args` are the words that are not among the command's flags.
---@alias mw.Flags table<string, true>
---@alias mw.CtlRun fun(server: mw.Server, args: string[], who: string, flags: mw.Flags): string, table, mw.Chore?

--- Calls `offer` with each word that an argument could be.
---@alias mw.CtlCompletion fun(server: mw.Server, offer: fun(word: string))

---@class mw.CtlCommand
---@field name string
---@field arguments string? as in "[--force] SAVE": placeholders in capitals; flags and optional ones in brackets
---@field help string one line, for `ctl help`
---@field details string? more sentences for the reference, in Markdown
---@field acts true|integer|nil it changes something, and so is logged: always, or when it has this many arguments
---@field is_prompt boolean? it waits only for the unsynced data that it reads, so it works while the disk is stalled
---@field needs_no_game boolean? like a prompt one, it also works on a standby, and while the game is frozen
---@field is_secret boolean? its argument is not logged, unless that is "off"
---@field hides_value (fun(server: mw.Server, args: string[]): boolean)? if so, only its first argument is logged
---@field shows_script_data boolean? its JSON data may hold a secret, which is then hidden as it is in any text
---@field is_slow boolean? it can take long, so `moonwire ctl` waits for it without a time limit
---@field is_verbatim boolean? its arguments are another command's words, so a flag among them is not refused
---@field is_for_moderators true|integer|nil a moderator's token allows it: always, or with at most this many arguments
---@field is_replayed boolean? it runs scripts or changes what they read, so a recording has it
---@field complete table<string, mw.CtlCompletion>? by placeholder, where complete.lua's default does not suit
---@field run mw.CtlRun
---@field group string? the title of its file; this and the rest are filled in here
---@field usage string?
---@field flags table<string, true>?
---@field places string[]? its other arguments, without their brackets
---@field least integer? how many arguments it needs
---@field most number?

---@class mw.CtlGroup the commands of one file
---@field title string their heading in the reference
---@field [integer] mw.CtlCommand

local declarations = {
  list = {}, ---@type mw.CtlCommand[] in the order of the reference
  by_name = {}, ---@type table<string, mw.CtlCommand>
}

--- Finds a command by the name that an operator typed. Raises if there is none.
---@param server mw.Server
---@param name string a mod's command may have its slash
---@return mw.CtlCommand? own
---@return mw.ListedCommand? of_mod if it is not one of ctl's own
function declarations.find(server, name)
  if declarations.by_name[name] then return declarations.by_name[name] end
  local of_mod = server.commands:collect()[name:lower():gsub("^/", "")]
  if of_mod then return nil, of_mod end
  local hint = text.hint(name:match "^[^=]*", declarations.by_name)
  local shown = name:gsub("=.+", "=…") -- it may be a password
  text.fail('unknown command "%s"%s', shown, hint ~= "" and hint or '; "help" lists them')
end

--- Describes one command: one of ctl's own, or else a mod's.
---@param server mw.Server
---@param name string
---@return string text
---@return table data
local function help_with(server, name)
  local own, of_mod = declarations.find(server, name)
  local lines = { own and own.usage .. "  " .. own.help or server.commands:describe(assert(of_mod)) }
  lines[2] = own and own.details and own.details:gsub("%[(.-)%]%b()", "%1") -- a Markdown link becomes its text
  local all = table.concat(lines, "\n")
  return all, { text = all }
end

---@type mw.CtlCompletion
local function command_names(server, offer)
  for _, name in ipairs(complete(server, declarations.by_name, { "" })) do
    offer(name)
  end
end

---@type mw.CtlRun
local function help(server, args)
  if args[1] then return help_with(server, args[1]) end
  local rows = {}
  for index, name in ipairs(text.sorted_keys(declarations.by_name)) do
    rows[index] = { declarations.by_name[name].usage, declarations.by_name[name].help }
  end
  local lines = server.commands:help(function() return true end)
  local all = columns(rows) .. (lines[1] and "\n\nThe mods' commands:\n" .. table.concat(lines, "\n") or "")
  return all, { text = all }
end

---@type mw.CtlRun
local function complete_words(server, args)
  local list = complete(server, declarations.by_name, args)
  return table.concat(list, "\n"), { words = list }
end

---@type mw.CtlGroup[]
local GROUPS = {
  require "moonwire.node.server.ctl.commands.status",
  require "moonwire.node.server.ctl.commands.deploys",
  require "moonwire.node.server.ctl.commands.settings",
  require "moonwire.node.server.ctl.commands.moderation",
  require "moonwire.node.server.ctl.commands.access",
  require "moonwire.node.server.ctl.commands.saves",
  require "moonwire.node.server.ctl.commands.migration",
  require "moonwire.node.server.ctl.commands.inspect",
  require "moonwire.node.server.ctl.commands.process",
  {
    title = "Help",
    {
      name = "help",
      arguments = "[COMMAND]",
      help = "this list, or more about one command",
      details = "It also lists the mods' commands.",
      complete = { COMMAND = command_names },
      is_prompt = true,
      run = help,
    },
    {
      name = "complete",
      arguments = "WORD...",
      help = "what the last of these words could become",
      is_verbatim = true,
      is_prompt = true,
      run = complete_words,
    },
  },
}

--- Fills in the fields of a command that follow from its `arguments`.
---@param command mw.CtlCommand
local function read_arguments(command)
  local flags, places, least = {}, {}, 0
  for bracket, word in (command.arguments or ""):gmatch "(%[?)([^%s%]]+)" do
    if word:find "^%-" then
      flags[word] = true
    else
      places[#places + 1], least = word, bracket == "" and least + 1 or least
    end
  end
  command.usage = command.name .. (command.arguments and " " .. command.arguments or "")
  command.flags, command.places, command.least = flags, places, least
  command.most = command.usage:find "%.%.%." and math.huge or #places
end

for _, group in ipairs(GROUPS) do
  for _, command in ipairs(group) do
    assert(not declarations.by_name[command.name], command.name .. " is declared twice")
    command.group = group.title
    read_arguments(command)
    table.insert(declarations.list, command)
    declarations.by_name[command.name] = command
  end
end

return declarations
