--- Every `ctl` command. Each is declared once, in a file of commands/, and its help, its completion, its dashboard
--- route and its row in docs/reference/ctl.md all come from that declaration.
local columns = require "moonwire.shared.columns"
local complete = require "moonwire.node.server.ctl.complete"
local text = require "moonwire.text"

--- Runs a command, and returns a text for people and a table for `--json`. It raises to refuse.
---@alias mw.CtlRun fun(server: mw.Server, args: string[], who: string, command: mw.CtlCommand): string, table

--- Calls `offer` with each word that an argument could be.
---@alias mw.CtlCompletion fun(server: mw.Server, offer: fun(word: string))

---@class mw.CtlCommand
---@field name string
---@field arguments string? as in "PLAYER [REASON...]": placeholders in capitals, optional ones in brackets
---@field help string one line, for `ctl help`
---@field details string? more sentences for the reference, in Markdown
---@field acts true|integer|nil it changes something, and so is logged: always, or when it has this many arguments
---@field is_secret boolean? its argument is not logged, unless that is "off"
---@field is_slow boolean? it has a time limit of its own, so `moonwire ctl` waits for as long as it takes
---@field dashboard boolean? the dashboard offers it, as POST /api/NAME with one argument
---@field complete table<string, mw.CtlCompletion>? by placeholder, where complete.lua's default does not suit
---@field run mw.CtlRun
---@field group string? the title of its file; this and the next three are filled in here
---@field usage string?
---@field least integer? how many arguments it needs
---@field most number?

---@class mw.CtlGroup the commands of one file
---@field title string their heading in the reference
---@field [integer] mw.CtlCommand

local declarations = {
  list = {}, ---@type mw.CtlCommand[] in the order of the reference
  by_name = {}, ---@type table<string, mw.CtlCommand>
}

---@type mw.CtlRun
local function help(server)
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
  require "moonwire.node.server.ctl.commands.inspect",
  require "moonwire.node.server.ctl.commands.process",
  {
    title = "Help",
    { name = "help", help = "this list", details = "It also lists the mods' commands.", run = help },
    {
      name = "complete",
      arguments = "WORD...",
      help = "what the last of these words could become",
      run = complete_words,
    },
  },
}

for _, group in ipairs(GROUPS) do
  for _, command in ipairs(group) do
    assert(not declarations.by_name[command.name], command.name .. " is declared twice")
    local usage = command.name .. (command.arguments and " " .. command.arguments or "")
    command.group, command.usage = group.title, usage
    command.least = select(2, usage:gsub("%b[]", ""):gsub(" %a", ""))
    command.most = usage:find "%.%.%." and math.huge or select(2, usage:gsub(" ", ""))
    table.insert(declarations.list, command)
    declarations.by_name[command.name] = command
  end
end

return declarations
