--- Declares the options of the commands that neither serve a game nor play one. init.lua describes the fields.
local kinds = require "moonwire.shared.options.kinds"

local MAX_RATE_KIB = 1 << 24

---@type mw.OptionGroup[]
return {
  {
    title = "Relay",
    {
      key = "listen",
      kind = kinds.address "HOST:PORT",
      used_by = "relay",
      default = "0.0.0.0:27652",
      help = "The relay's UDP address.",
    },
    {
      key = "max_rooms",
      kind = kinds.integer("N", 1, 2000),
      used_by = "relay",
      default = 100,
      help = "The most hosts at once.",
    },
    {
      key = "room_rate",
      kind = kinds.integer("KIB", 1, MAX_RATE_KIB),
      used_by = "relay",
      default = 512,
      help = "The most that it forwards a second for one host.",
    },
    {
      key = "total_rate",
      kind = kinds.integer("KIB", 1, MAX_RATE_KIB),
      used_by = "relay",
      default = 8192,
      help = "The most that it forwards a second for all hosts together.",
    },
  },
  {
    title = "Bots",
    {
      key = "count",
      kind = kinds.integer("N", 1, 4000),
      used_by = "bots",
      default = 1,
      node_key = false,
      help = "How many bots join.",
    },
    {
      key = "name",
      kind = kinds.text "PREFIX",
      used_by = "bots",
      default = "Bot",
      help = "What their names start with.",
    },
    {
      key = "mods",
      kind = kinds.folder,
      used_by = "bots",
      node_key = "dir",
      help = "A folder of client-only mods, such as one that plays for them.",
    },
  },
  {
    title = "Restoring a backup",
    {
      key = "config",
      kind = kinds.file,
      used_by = "restore-backup",
      help = "Where the config file goes (default: server.lua). One that is there says where the rest goes.",
    },
    {
      key = "data",
      kind = kinds.folder,
      used_by = "restore-backup",
      help = "Where the world and the key go (default: data).",
    },
    {
      key = "mods",
      kind = kinds.folder,
      used_by = "restore-backup",
      help = "Where the mods go (default: mods).",
    },
  },
  {
    title = "Commands and their output",
    {
      key = "json",
      kind = kinds.switch,
      used_by = "ctl find check",
      help = "Answer in JSON.",
    },
    {
      key = "typescript",
      kind = kinds.file,
      used_by = "types",
      help = "Write the schemas to this file instead, as a TypeScript type for the JavaScript client.",
    },
    {
      key = "csharp",
      kind = kinds.file,
      used_by = "types",
      help = "Write the schemas to this file instead, as entities and messages for the C# binding.",
    },
    {
      key = "all",
      kind = kinds.switch,
      used_by = "ctl",
      is_ctl_word = true,
      help = "With allowlist or roles: list them all.",
    },
    {
      key = "clear",
      kind = kinds.switch,
      used_by = "ctl",
      is_ctl_word = true,
      help = "With errors: forget them.",
    },
    {
      key = "dry_run",
      kind = kinds.switch,
      used_by = "ctl",
      is_ctl_word = true,
      help = "With reload, load or reread: do everything but the swap.",
    },
    {
      key = "force",
      kind = kinds.switch,
      used_by = "ctl",
      is_ctl_word = true,
      help = "With restore or standby: go ahead, though the command has warned of a risk.",
    },
    {
      key = "link",
      kind = kinds.switch,
      used_by = "ctl",
      is_ctl_word = true,
      help = "With invite: a link for browsers, even if that shows the pass to a relay's operator.",
    },
    {
      key = "rehearse",
      kind = kinds.switch,
      used_by = "ctl",
      is_ctl_word = true,
      help = "With reload: first try the new code on recent play.",
    },
    {
      key = "spec",
      kind = kinds.switch,
      used_by = "ctl",
      is_ctl_word = true,
      help = "With errors and an error's number: print a spec that raises it.",
    },
    {
      key = "test",
      kind = kinds.switch,
      used_by = "ctl",
      is_ctl_word = true,
      help = "With reload or load: first run the mods' specs.",
    },
  },
}
