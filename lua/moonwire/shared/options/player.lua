--- Declares the options of a player, and those that a player shares with a server. init.lua describes the fields.
local kinds = require "moonwire.shared.options.kinds"

local EVERY_NODE = "serve host join bots config mw_serve mw_join"

---@type mw.OptionGroup[]
return {
  {
    title = "Player",
    {
      key = "address",
      kind = kinds.address_or_invite,
      used_by = "mw_join",
      node_key = "target",
      help = "The server, as HOST:PORT or an invite. Without it, use `mw_host` or `mw_pair`.",
    },
    {
      key = "player_name",
      kind = kinds.text "NAME",
      used_by = "host join",
      flag = "--name",
      node_key = "name",
      help = "Your name in the game (default: $USER).",
    },
    {
      key = "name",
      kind = kinds.text "NAME",
      used_by = "mw_join",
      default = "Player",
      help = "The player's name.",
    },
    {
      key = "any_name",
      kind = kinds.switch,
      used_by = "mw_join",
      help = "True if the player did not choose the name: the server may add a number to it, and does not "
        .. "reserve it.",
      details = "The default is `true` if there is no `name`.",
    },
    {
      key = "password",
      kind = kinds.password,
      used_by = "join bots mw_join",
      help = "The server's password (default for the program: $MOONWIRE_PASSWORD).",
    },
    {
      key = "server_key",
      kind = kinds.key,
      used_by = "mw_join",
      help = "Refuse a server with any other key. Store it from the first `connected` event.",
    },
    {
      key = "home",
      kind = kinds.folder,
      used_by = "host join find",
      node_key = false,
      help = "The folder for your key, known servers and mod cache (default: the XDG folders).",
    },
    {
      key = "cache",
      kind = kinds.folder,
      used_by = "mw_join",
      help = "A folder for downloaded mods.",
    },
    {
      key = "mods",
      kind = kinds.folder,
      used_by = "join find mw_join",
      node_key = "dir",
      help = "A folder of your own mods.",
    },
    {
      key = "headless",
      kind = kinds.switch,
      used_by = "host join",
      node_key = false,
      help = "No screen: chat and commands on standard input and output.",
    },
    {
      key = "trace",
      kind = kinds.mod_names,
      used_by = "host join",
      help = "Log each send, effect and drop of a mod on this client.",
    },
    {
      key = "scripts",
      kind = kinds.switch,
      used_by = "host join mw_join",
      default = true,
      help = "Run none of the server's scripts. Chat and commands still work.",
    },
    {
      key = "download",
      kind = kinds.switch,
      used_by = "join mw_join",
      default = true,
      help = "Download nothing: use only mods that are in the cache or in --mods.",
    },
    {
      key = "reconnect",
      kind = kinds.switch,
      used_by = "join",
      default = true,
      node_key = false,
      help = "Exit when the server is lost, instead of trying to get back.",
    },
    {
      key = "moves",
      kind = kinds.switch,
      used_by = "mw_join",
      default = false,
      help = "True if the game follows the events `move` and `stay`.",
    },
  },
  {
    title = "Voice",
    {
      key = "voice_threshold",
      kind = kinds.integer("DB", 1, 90),
      used_by = "host join",
      default = 40,
      node_key = false,
      help = "With voice activation, send sound that is within this many decibels of full scale. Raise it for a "
        .. "quiet microphone.",
    },
    {
      key = "voice_in",
      kind = kinds.file,
      used_by = "host join",
      node_key = false,
      help = "With --headless: speak this WAV file once, after joining.",
    },
    {
      key = "voice_out",
      kind = kinds.file,
      used_by = "host join",
      node_key = false,
      help = "With --headless: write all that is heard to this WAV file.",
    },
  },
  {
    title = "Finding servers",
    {
      key = "relay",
      kind = kinds.address "ADDRESS",
      used_by = "join find",
      node_key = false,
      help = "List this relay's servers too.",
    },
    {
      key = "lan",
      kind = kinds.switch,
      used_by = "join find",
      default = true,
      node_key = false,
      help = "Do not search this machine and its networks.",
    },
  },
  {
    title = "Servers and players alike",
    {
      key = "budget",
      kind = kinds.integer("MS", 1, 60000),
      used_by = EVERY_NODE,
      default = 20,
      node_key = "budget_ms",
      help = "The most CPU time that one callback may take.",
    },
    {
      key = "memory",
      kind = kinds.integer("MIB", 1, 65536),
      used_by = EVERY_NODE,
      default = 64,
      node_key = "memory_mib",
      help = "The most memory that one mod may use.",
    },
    {
      key = "secret",
      kind = kinds.key,
      used_by = "mw_serve mw_join",
      help = "The node's key, from `mw_new_secret`. Store it; without it the node has a new identity each time.",
    },
    {
      key = "database",
      kind = kinds.file,
      used_by = "mw_serve mw_join",
      help = "The file for the saved world, or for a client's `mw.store`. Without it nothing outlives the node.",
    },
    {
      key = "writer_thread",
      kind = kinds.switch,
      used_by = "mw_serve",
      default = true,
      help = "Write the database on a thread. With `false`, `mw_update` waits for the disk instead.",
    },
  },
}
