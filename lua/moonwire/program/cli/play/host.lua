--- `moonwire host`: a server, and one player on it over a link in memory.
local Guest = require "moonwire.program.cli.play.guest"
local Session = require "moonwire.program.cli.play.session"
local config = require "moonwire.program.cli.config"
local core = require "moonwire.core"
local invite = require "moonwire.shared.invite"
local keys = require "moonwire.program.base.keys"
local log = require "moonwire.program.base.log"
local loop = require "moonwire.program.base.loop"
local start_server = require "moonwire.program.cli.server"
local uv = require "luv"
local words = require "moonwire.program.base.words"

--- The invite gets a line to itself, so that it is easy to copy whole.
---@param server mw.CoreNode
---@param session mw.PlaySession
local function show_invite(server, session)
  local data = server:call("ctl", { "invite" }, "the host", true).data
  local more = data.remarks[1] and " (" .. table.concat(data.remarks, "; ") .. ")" or ""
  session:show { type = "chat", text = words.say("host_invite", { remarks = more }), style = "grey" }
  session:show { type = "chat", text = data.link or data.invite, style = "cyan" }
end

--- The game has moved while this host was away, so its player is offered the way there, with the same account.
---@param flags table
---@param home string the folder of the player's key
---@param data string the server's folder
---@param successor mw.Notice
---@return integer? exit_code nil if the player chose to join
local function offer_to_join(flags, home, data, successor)
  local target = assert(invite.read(successor.address))
  loop.reset()
  local choice = not flags.headless and require("moonwire.program.cli.play.choose").successor(successor.name)
  if choice then
    flags.command, flags.target, flags.home, flags.standby = "join", target, home, choice == "standby"
    for _, key in ipairs { "data", "listen", "advertise" } do
      flags[key] = flags.standby and (flags[key] or key == "data" and data) or nil
    end
    return nil
  end
  local command = ("%s join %s --home %s"):format(flags.program, successor.address, home)
  log.fatal(words.say("host_superseded", { name = successor.name, command = command }))
  return loop.EXIT_SUPERSEDED
end

--- The host's player has followed the game to its next host, and is from now on a guest there like any other.
---@param session mw.PlaySession
---@param home string the folder of the player's key
---@param settings table<string, any>
---@param migrated mw.Notice
---@return mw.Guest
local function become_guest(session, home, settings, migrated)
  local flags = session.flags
  flags.command, flags.target, flags.home = "join", assert(invite.read(migrated.address)), home
  flags.password, flags.mods = settings.password, nil
  return Guest.new(flags, session)
end

--- Unless --home is given, the host's player key is kept in the server's data folder. A plain `join` on the same
--- machine then has another key, and so is a second player.
---@param flags table the command line
---@return integer? exit_code
return function(flags)
  Session.require_terminal(flags)
  words.choose_language(flags.language)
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
  local session = Session.new(flags, node, words.say "title_offline")
  local server, successor ---@type mw.ServerProcess, mw.Notice?
  local function begin_hosting()
    if not server.address then return end
    session.title = words.say("title_hosting", { address = server.address })
    show_invite(server.node, session)
  end
  local function show(notice)
    if notice.type == "hosting" then begin_hosting() end
    if notice.type == "superseded" then successor = notice end
    session:show(notice)
  end
  server = start_server(flags, settings, show)
  server.node:call("host", key)
  core.pair(server.node, node)
  session.operator = server.operator
  if server:is_hosting() then begin_hosting() end
  local guest ---@type mw.Guest? once the game has moved, and this player with it
  loop.add(node, function(notice)
    if notice.type == "migrated" and not guest then guest = become_guest(session, folder, settings, notice) end
    if guest then return guest:receive(notice) end
    show(notice)
  end)
  local exit_code = session:run()
  if successor and session.closed and session.closed.reason == "superseded" then
    return offer_to_join(flags, folder, settings.data, successor)
  end
  session:report_end()
  return exit_code
end
