--- `moonwire host`: a server, and one player on it over a link in memory.
local Session = require "moonwire.program.cli.play.session"
local config = require "moonwire.program.cli.config"
local core = require "moonwire.core"
local keys = require "moonwire.program.base.keys"
local log = require "moonwire.program.base.log"
local loop = require "moonwire.program.base.loop"
local start_server = require "moonwire.program.cli.server"
local uv = require "luv"

--- The invite gets a line to itself, so that it is easy to copy whole.
---@param server mw.CoreNode
---@param session mw.PlaySession
local function show_invite(server, session)
  local data = server:call("ctl", { "invite" }, "the host", true).data
  local more = data.remarks[1] and " (" .. table.concat(data.remarks, "; ") .. ")" or ""
  session:show { type = "chat", text = ('The invite, for "moonwire join"%s:'):format(more), style = "grey" }
  session:show { type = "chat", text = data.invite, style = "cyan" }
end

--- Unless --home is given, the host's player key is kept in the server's data folder. A plain `join` on the same
--- machine then has another key, and so is a second player.
---@param flags table the command line
---@return integer exit_code
return function(flags)
  Session.require_terminal(flags)
  local settings = config.resolve(flags)
  local folder = flags.home or settings.data
  log.set_format(settings.log)
  local node, key = Session.start_node(flags, {
    secret = keys.secret(folder .. "/player.key"),
    database = folder .. "/store.db",
    dir = uv.fs_stat(settings.mods) and settings.mods or config.shipped_mods(),
    only = settings.load[1] and settings.load,
    budget_ms = settings.budget,
    memory_mib = settings.memory,
  })
  local session = Session.new(flags, node, "offline")
  local function show(notice) session:show(notice) end
  local server = start_server(flags, settings, show)
  server.node:call("host", key)
  core.pair(server.node, node)
  session.operator = server.operator
  if server.address then
    session.title = "hosting on " .. server.address
    show_invite(server.node, session)
  end
  loop.add(node, show)
  local exit_code = session:run()
  session:report_end()
  return exit_code
end
