--- The commands that act on the server's process.
local text = require "moonwire.text"
local words = require "moonwire.node.server.ctl.commands.words"

---@type mw.CtlRun
local function stop(server, args)
  server.outbox:push { type = "stop", text = text.cut(table.concat(args, " "), 500) }
  return "stopping", {}
end

---@type mw.CtlRun
local function reread(server, _, _, flags)
  if not server.has_program then error("this server has no config file", 0) end
  return words.leave_to_program(server, { kind = "reread", dry_run = flags["--dry-run"] })
end

---@type mw.CtlGroup
return {
  title = "The process",
  {
    name = "stop",
    arguments = "[REASON...]",
    help = "save, tell the players, and exit",
    details = "It does what SIGTERM does, and the exit status is 0. If there is a standby, the game moves to it.",
    acts = true,
    needs_no_game = true,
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
