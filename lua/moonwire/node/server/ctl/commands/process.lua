--- The commands that act on the server's process.
local text = require "moonwire.text"

---@type mw.CtlRun
local function stop(server, args)
  server.outbox:push { type = "stop", text = text.cut(table.concat(args, " "), 500) }
  return "stopping", {}
end

--- The program has the config file, and answers `reread` itself. So this runs only in a game that embeds the server.
local function reread() error("this server has no config file", 0) end

---@type mw.CtlGroup
return {
  title = "The process",
  {
    name = "stop",
    arguments = "[REASON...]",
    help = "save, tell the players, and exit",
    details = "It does what SIGTERM does, and the exit status is 0.",
    acts = true,
    run = stop,
  },
  {
    name = "reread",
    arguments = "[--dry-run]",
    help = "read the config file again and reload all mods, as SIGHUP does",
    acts = true,
    run = reread,
  },
}
