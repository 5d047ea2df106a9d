--- The grammar of the command line. A server's flags have no defaults here, since the config file comes between.
local argparse = require "argparse"
local core = require "moonwire.core"
local invite = require "moonwire.shared.invite"
local options = require "moonwire.shared.options"

---@param command table
---@param usage string the flag, and what it takes
---@param help string
---@param check mw.Check? by default, that of the option with the flag's name
---@return table option
local function add_option(command, usage, help, check)
  local flag, takes = usage:match "^(%S+) (%S+)$"
  check = check or options.problems[(flag:sub(3):gsub("-", "_"))]
  local counts = check(1) == nil
  return command:option(flag, help):argname(takes):convert(function(word)
    local value = counts and word:find "^%d+$" and tonumber(word) or word
    if check(value) then return nil, ("%s %s"):format(flag, check(value)) end
    return value
  end)
end

---@param command table
local function add_place_options(command)
  add_option(command, "--config FILE", "The server's config file. Flags win over it.", options.problems.data)
  add_option(command, "--data DIR", "The server's data folder (default: data).")
end

---@param command table
local function add_budget_options(command)
  add_option(command, "--budget MS", "The most time that one callback may take (default: 20).")
  add_option(command, "--memory MIB", "The most memory that one mod may use (default: 64).")
end

---@param command table
local function add_password_option(command)
  add_option(command, "--password TEXT", "The server's password (default: $MOONWIRE_PASSWORD).")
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
  command
    :argument("names", "Mods to load, with their dependencies. Without any, all in the folder.")
    :args("*")
    :argname "MOD"
  add_place_options(command)
  add_option(command, "--mods DIR", "The folder of mods (default: mods).")
  add_option(command, "--listen HOST:PORT", "Where players join (default: 127.0.0.1:27650). Port 0 picks a free one.")
  add_option(command, "--relay ADDRESS", "Let friends join by way of this relay, with no port forwarded.")
  command:flag("--listed", "Be on the relay's list, for anyone to find.")
  add_option(command, "--advertise ADDRESS", "The address that invites give, such as a router's with a forwarded port.")
  add_option(command, "--http HOST:PORT", "Serve the dashboard, /metrics and /healthz there.")
  add_option(command, "--fleet URL", "Join a fleet through NATS: nats://… or tls://…, several with commas.")
  add_option(command, "--fleet-name NAME", "What the fleet calls it (default: from --server-name, or its key).")
  add_option(command, "--fleet-creds FILE", "A NATS credentials file.")
  add_option(command, "--fleet-ca FILE", "The authority that signed NATS's certificate.")
  add_option(command, "--fleet-cert FILE", "This server's certificate for NATS.")
  add_option(command, "--fleet-key FILE", "Its key.")
  add_option(command, "--server-name NAME", "What players see it called.", options.problems.name)
  add_option(command, "--password TEXT", "What players must give to join. Other users can see a flag; prefer --config.")
  add_option(command, "--max-players N", "The most players at once (default: 256).")
  add_option(command, "--tick HZ", "Ticks a second (default: 30).")
  add_option(command, "--probation SECONDS", "How long failing callbacks undo a reload (default: 10); 0 for never.")
  add_option(command, "--log text|json", "The log's format (default: text).")
  add_budget_options(command)
  command:flag("--no-peer-messages", "Refuse messages between clients (mw.peer).")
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

---@param command table
local function add_search_options(command)
  add_option(command, "--relay ADDRESS", "List this relay's servers too.")
  command:flag("--no-lan", "Do not search this machine and its networks.")
end

---@param parser table
local function add_meeting_commands(parser)
  local find = parser:command("find", "List servers, without joining them.", "Example: moonwire find")
  find
    :argument("targets", "Ask these, by address or invite, and not the local network.", nil, invite.read)
    :args("*")
    :argname "ADDRESS"
  add_search_options(find)
  find:option("--home", "The folder with your mod cache."):argname "DIR"
  find:option("--mods", "A folder of your own mods, to compare."):argname "DIR"
  find:flag("--json", "Answer in JSON.")

  local relay =
    parser:command("relay", "Bring together players who cannot reach each other.", "Example: moonwire relay")
  local rate = options.count(1, 1 << 24)
  add_option(relay, "--listen HOST:PORT", "Its UDP port."):default "0.0.0.0:27652"
  add_option(relay, "--max-rooms N", "The most hosts at once.", options.count(1, 2000)):default "100"
  add_option(relay, "--room-rate KIB", "The most that it forwards a second for one host.", rate):default "512"
  add_option(relay, "--total-rate KIB", "The same, for all together.", rate):default "8192"
  add_option(relay, "--log text|json", "The log's format (default: text).")
end

---@return table parser
return function()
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
  join
    :argument("target", "HOST, HOST:PORT or an invite. Without one, pick from a list.", nil, invite.read)
    :args("?")
    :argname "ADDRESS"
  add_search_options(join)
  add_player_options(join)
  add_budget_options(join)
  add_password_option(join)
  join:flag("--no-reconnect", "Exit when the server is lost, instead of trying to get back.")
  join:option("--mods", "A folder of your own mods."):argname "DIR"
  join:flag("--no-download", "Use only mods that are in the cache or in --mods.")

  local bots = parser:command(
    "bots",
    "Join many players without screens, who run the client scripts.",
    "Example: moonwire bots 127.0.0.1:27650 --count 100"
  )
  bots:argument("target", "HOST, HOST:PORT or an invite.", nil, invite.read):argname "ADDRESS"
  add_option(bots, "--count N", "How many.", options.problems.max_players):default "1"
  add_password_option(bots)
  bots:option("--name", "What their names start with.", "Bot"):argname "PREFIX"
  bots:option("--mods", "A folder of client-only mods, such as one that plays for them."):argname "DIR"
  add_budget_options(bots)

  local ctl = parser:command(
    "ctl",
    "Give a running server a command; without one, open a console.",
    "Example: moonwire ctl reload --test crewswap"
  )
  add_place_options(ctl)
  ctl:flag("--json", "Answer in JSON.")
  ctl:flag("--dry-run", "With reload or load: do everything but the swap.")
  ctl:flag("--force", "With restore: even if players have since carried data between servers.")
  ctl:flag("--test", "With reload or load: first run the mods' specs.")
  ctl:argument("words", 'A command; "help" lists them.'):args("*"):argname "COMMAND"
  add_meeting_commands(parser)
  add_kit_commands(parser)
  return parser
end
