--- The command line.
local argparse = require "argparse"
local core = require "moonwire.core"
local loop = require "moonwire.cli.loop"
local text = require "moonwire.text"
local uv = require "luv"

local DEFAULT_PORT, MAX_PLAYERS = 27650, 4000

---@param word string "HOST", "HOST:PORT" or ":PORT"
---@return {host: string, port: integer}?
---@return string? problem
local function read_address(word)
  local host, port = word:match "^([%w._%-]*):(%d+)$"
  host, port = host or word:match "^[%w._%-]+$", port and tonumber(port) or DEFAULT_PORT
  if host and not host:find "^%d+$" and port <= 65535 then
    return { host = host ~= "" and host or "127.0.0.1", port = port }
  end
  return nil,
    ('"%s" is not an address; write HOST or HOST:PORT, with a name or an IPv4 address'):format(text.clean(word))
end

---@param flag string
---@param most integer
---@return fun(word: string): integer?, string?
local function count_up_to(flag, most)
  return function(word)
    local number = word:match "^%d+$" and math.tointeger(tonumber(word))
    if number and number >= 1 and number <= most then return number end
    return nil, ("%s must be a whole number from 1 to %d"):format(flag, most)
  end
end

---@param command table
local function add_data_option(command) command:option("--data", "The server's data folder.", "data"):argname "DIR" end

---@param command table
local function add_budget_options(command)
  command
    :option("--budget", "The most time that one callback may take.", "20", count_up_to("--budget", 60000))
    :argname "MS"
  command
    :option("--memory", "The most memory that one mod may use.", "64", count_up_to("--memory", 65536))
    :argname "MIB"
end

---@param parser table
local function add_kit_commands(parser)
  parser
    :command("new", "Write a small working mod.", "Example: moonwire new mymod")
    :argument("name", "Its folder.")
    :argname "NAME"
  local check = parser:command("check", "Report what a load would refuse or warn of.", "Example: moonwire check mymod")
  check:flag("--json", "Answer in JSON.")
  local types =
    parser:command("types", "Write .types/ for your editor, from the schema.", "Example: moonwire types mymod")
  local test = parser:command("test", "Run a mod's specs.", "Example: moonwire test mymod -- --filter=reload")
  for _, command in ipairs { check, types, test } do
    command:argument("path", "A mod, or a folder of mods.", "."):argname "DIR"
  end
  test:argument("rest", "Options for busted, after --."):args("*"):argname "OPTION"
end

---@param command table
local function add_server_options(command)
  add_budget_options(command)
  command
    :argument("names", "Mods to load, with their dependencies. Without any, all in the folder.")
    :args("*")
    :argname "MOD"
  command:option("--mods", "The folder of mods.", "mods"):argname "DIR"
  add_data_option(command)
  command
    :option("--listen", "Where players join. Port 0 picks a free one.", "127.0.0.1:" .. DEFAULT_PORT, read_address)
    :argname "HOST:PORT"
  command:option("--tick", "Ticks a second.", "30", count_up_to("--tick", 1000)):argname "HZ"
  command
    :option("--max-players", "The most players at once.", "256", count_up_to("--max-players", MAX_PLAYERS))
    :argname "N"
  command:flag("--no-relay", "Refuse messages between clients (mw.peer).")
  command:flag("--watch", "Reload a mod when its files are saved.")
end

---@param command table
local function add_player_options(command)
  command:option("--name", "Your name in the game (default: $USER)."):argname "NAME"
  command:option("--home", "The folder for your key, known servers and mod cache."):argname "DIR"
  command:flag("--headless", "No screen: chat and commands on standard input and output.")
  command:option("--trace", "Log each send, effect and drop of a mod on this client."):count("*"):argname "MOD"
  command:flag("--no-scripts", "Run none of the server's scripts.")
end

local function build_parser()
  local parser = argparse("moonwire", "A multiplayer server whose rules are Lua mods that reload live.")
  parser:command_target("command"):help_max_width(100)
  parser:flag("--version", "Show the version and exit."):action(function()
    print("moonwire " .. core.version)
    os.exit(0)
  end)

  local serve = parser:command("serve", "Run a server.", "Example: moonwire serve crewswap chat --watch")
  add_server_options(serve)

  local host = parser:command(
    "host",
    "Run a server, and play on it in this terminal.",
    "Example: moonwire host crewswap chat --name Ada"
  )
  add_server_options(host)
  add_player_options(host)
  host:flag("--offline", "Single-player: open no socket.")

  local join = parser:command("join", "Play on a server.", "Example: moonwire join 127.0.0.1:27650 --name Ben")
  join:argument("address", "HOST or HOST:PORT.", nil, read_address):argname "ADDRESS"
  add_player_options(join)
  add_budget_options(join)
  join:option("--mods", "A folder of your own mods."):argname "DIR"
  join:flag("--no-download", "Use only mods that are in the cache or in --mods.")

  local bots = parser:command(
    "bots",
    "Join many players without screens, who run the client scripts.",
    "Example: moonwire bots 127.0.0.1:27650 --count 100"
  )
  bots:argument("address", "HOST or HOST:PORT.", nil, read_address):argname "ADDRESS"
  bots:option("--count", "How many.", "1", count_up_to("--count", MAX_PLAYERS)):argname "N"
  bots:option("--name", "What their names start with.", "Bot"):argname "NAME"
  bots:option("--mods", "A folder of client-only mods, such as one that plays for them."):argname "DIR"
  add_budget_options(bots)

  local ctl = parser:command("ctl", "Give a running server a command.", "Example: moonwire ctl reload crewswap")
  add_data_option(ctl)
  ctl:flag("--json", "Answer in JSON.")
  ctl:argument("words", 'A command; "help" lists them.'):args("*"):argname "COMMAND"
  add_kit_commands(parser)
  return parser
end

---@type table<string, fun(options: table): integer>
local commands = {
  serve = function(options)
    require "moonwire.cli.server"(options, require("moonwire.cli.log").write)
    return loop.run()
  end,
  host = function(options) return require("moonwire.cli.play").host(options) end,
  join = function(options) return require("moonwire.cli.play").join(options) end,
  bots = function(options) return require "moonwire.cli.bots"(options) end,
  ctl = function(options) return require("moonwire.cli.control").command(options) end,
}

--- A negative number is one of ctl's words, not an option.
local NEGATIVE = "\0"

---@param args string[]
---@return integer exit_code
return function(args)
  for index, word in ipairs(args) do
    if args[1] == "ctl" and word:find "^%-%.?%d" then args[index] = NEGATIVE .. word end
  end
  local options = build_parser():parse(args)
  for index, word in ipairs(options.words or {}) do
    options.words[index] = word:sub(1, 1) == NEGATIVE and word:sub(2) or word
  end
  local here, program = uv.cwd() .. "/", uv.exepath()
  options.program = program:sub(1, #here) == here and program:sub(#here + 1):gsub("^[^/]*$", "./%0") or program

  local ok, result = pcall(commands[options.command] or require("moonwire.cli.kit")[options.command], options)
  if not ok then io.stderr:write("moonwire: ", text.clean_lines(tostring(result)), "\n") end
  loop.close()
  return ok and result or 1
end
