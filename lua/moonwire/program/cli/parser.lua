--- Parses the command line. The commands and their plain arguments are declared here, and their flags in
--- shared/options.
local argparse = require "argparse"
local core = require "moonwire.core"
local invite = require "moonwire.shared.invite"
local options = require "moonwire.shared.options"
local system = require "moonwire.program.base.system"

--- Put before a negative number among ctl's words, so that argparse does not take it for a flag.
local NEGATIVE = "\0"

---@class mw.Argument
---@field field string where the parsed command line holds it
---@field placeholder string
---@field help string
---@field count "?"|"*"|nil exactly one by default
---@field default string?
---@field convert (fun(word: string): any, string?)?

local MOD_PATH = {
  field = "path",
  placeholder = "DIR",
  help = "A mod, or a folder of mods.",
  default = ".",
  convert = system.read_path,
}

---@param field string
---@param count "?"|"*"|nil
---@param help string
---@return mw.Argument
local function server_argument(field, count, help)
  return { field = field, placeholder = "ADDRESS", count = count, help = help, convert = invite.read }
end

---@type {name: string, help: string, example: string, [integer]: mw.Argument}[]
local COMMANDS = {
  { name = "serve", help = "Run a server.", example = "crewswap chat --watch" },
  { name = "host", help = "Run a server, and play on it in this terminal.", example = "crewswap chat --name Ada" },
  {
    name = "join",
    help = "Play on a server.",
    example = "127.0.0.1:27650 --name Ben",
    server_argument("target", "?", "HOST, HOST:PORT or an invite. Without one, pick from a list."),
  },
  {
    name = "bots",
    help = "Join many players without screens, who run the client scripts.",
    example = "127.0.0.1:27650 --count 100",
    server_argument("target", nil, "HOST, HOST:PORT or an invite."),
  },
  {
    name = "ctl",
    help = "Give a running server a command; without one, open a console.",
    example = "reload --test crewswap",
    { field = "words", placeholder = "COMMAND", count = "*", help = "A command of the server, or of one of its mods." },
  },
  {
    name = "find",
    help = "List servers, without joining them.",
    example = "--json",
    server_argument("targets", "*", "Ask these, by address or invite, and not the local network."),
  },
  {
    name = "restore-backup",
    help = "Put a backup's world, key, mods and config in place, and keep what they replace.",
    example = "auto-2030-01-01-060000.db",
    { field = "file", placeholder = "FILE", help = "The backup.", convert = system.read_path },
  },
  { name = "relay", help = "Bring together players who cannot reach each other.", example = "--max-rooms 20" },
  {
    name = "new",
    help = "Write a small working mod.",
    example = "mymod",
    { field = "name", placeholder = "NAME", help = "Its folder.", convert = system.read_path },
  },
  { name = "check", help = "Report what a load would refuse or warn of.", example = "mymod", MOD_PATH },
  { name = "types", help = "Write .types/ for your editor, from the schema.", example = "mymod", MOD_PATH },
  {
    name = "test",
    help = "Run a mod's specs.",
    example = "mymod -- --filter=reload",
    MOD_PATH,
    { field = "busted_args", placeholder = "OPTION", count = "*", help = "Options for busted, after --." },
  },
}

---@param command table argparse's
---@param argument mw.Argument
local function add_argument(command, argument)
  local added = command:argument(argument.field, argument.help, argument.default, argument.convert)
  added:argname(argument.placeholder)
  if argument.count then added:args(argument.count) end
end

--- An option of the config file is left nil when its flag is absent, so that the file can still set it.
---@param command table argparse's
---@param option mw.Option
local function add_option(command, option)
  local kind = option.kind
  if option.is_argument then
    return add_argument(
      command,
      { field = option.key, placeholder = kind.placeholder, count = "*", help = option.help }
    )
  end
  if not kind.placeholder then return command:flag(option.flag, option.help) end
  local help = option.default and ("%s Default: %s."):format(option.help, option.default) or option.help
  local added = command:option(option.flag, help):argname(kind.placeholder):convert(function(word)
    local value = kind.is_number and word:find "^%d*%.?%d+$" and tonumber(word) or word
    local problem = kind.check(kind.is_list and { value } or value)
    if problem then return nil, ("%s %s"):format(option.flag, problem) end
    if kind.is_path then return system.read_path(word) end
    return value
  end)
  if kind.is_list then added:count "*" end
  if option.default and options.server[option.key] ~= option then
    added:default(tostring(option.default)):show_default(false)
  end
end

--- The commands that a server takes, for `moonwire ctl --help`.
---@return string
local function list_ctl_commands()
  local lines = { "A server's commands:" }
  for _, command in ipairs(require "moonwire.program.cli.ctl_commands") do
    lines[#lines + 1] = ("   %s\n      %s"):format(command.usage, command.help)
  end
  return table.concat(lines, "\n") .. "\n\n"
end

---@param chosen string? the first word of the command line
---@return table parser argparse's
local function build(chosen)
  local parser = argparse(
    "moonwire",
    "A multiplayer server whose rules are Lua mods that reload live.",
    "Example: moonwire host crewswap chat"
  )
  parser:command_target("command"):help_max_width(100)
  parser:flag("--version", "Show the version and exit."):action(function()
    print("moonwire " .. core.version)
    os.exit(0)
  end)
  for _, declared in ipairs(COMMANDS) do
    local example = ("Example: moonwire %s %s"):format(declared.name, declared.example)
    if declared.name == "ctl" and chosen == "ctl" then example = list_ctl_commands() .. example end
    local command = parser:command(declared.name, declared.help, example)
    for _, argument in ipairs(declared) do
      add_argument(command, argument)
    end
    for _, option in ipairs(options.of(declared.name)) do
      add_option(command, option)
    end
  end
  return parser
end

--- Exits with the usage and an error if the command line is wrong.
---@param args string[]
---@return table flags `command`, the plain arguments, and each flag under its `options.flag_field`
return function(args)
  for index, word in ipairs(args) do
    if args[1] == "ctl" and word:find "^%-%.?%d" then args[index] = NEGATIVE .. word end
  end
  local flags = build(args[1]):parse(args)
  for index, word in ipairs(flags.words or {}) do
    flags.words[index] = word:sub(1, 1) == NEGATIVE and word:sub(2) or word
  end
  for _, option in ipairs(options.of(flags.command)) do
    if option.is_ctl_word and flags[options.flag_field(option)] then table.insert(flags.words, option.flag) end
  end
  return flags
end
