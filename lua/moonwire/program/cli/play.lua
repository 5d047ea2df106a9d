--- `join` and `host`: a client node with a screen, or without one.
local config = require "moonwire.program.cli.config"
local core = require "moonwire.core"
local home = require "moonwire.program.cli.home"
local invite = require "moonwire.shared.invite"
local keys = require "moonwire.program.base.keys"
local log = require "moonwire.program.base.log"
local loop = require "moonwire.program.base.loop"
local options = require "moonwire.shared.options"
local reconnect = require "moonwire.program.cli.reconnect"
local start_server = require "moonwire.program.cli.server"
local text = require "moonwire.shared.text"
local travel = require "moonwire.program.cli.travel"
local uv = require "luv"

---@class mw.Play what a front needs
---@field node mw.CoreNode
---@field title string
---@field on_notice fun(notice: mw.Notice) of whichever node has the screen, or is to get it back
---@field type_line fun(line: string)

---@class mw.Front
---@field notice fun(notice: mw.Notice)
---@field close fun()

local ROUTES = { direct = "directly", punched = "directly, through a hole in the NAT", relayed = "through the relay" }

local play = {}

---@param flags table
local function require_terminal(flags)
  if flags.headless or (uv.guess_handle(0) == "tty" and uv.guess_handle(1) == "tty") then return end
  error("this is not a terminal; add --headless to play without a screen", 0)
end

---@param flags table
---@param more table
---@return mw.CoreNode
---@return string key
local function start_client(flags, more)
  local joining = options.for_node("join", options.from_flags("join", flags))
  joining.name, joining.any_name = flags.name or os.getenv "USER" or "Player", not flags.name
  joining.password, joining.dir = nil, nil -- these depend on which server is joined, so the caller gives them
  for key, value in pairs(more) do
    joining[key] = value
  end
  local node = core.node()
  return node, node:call("join", joining).key
end

--- Notices are kept until `run` opens the front; it returns when the connection ends.
---@param flags table
---@param session mw.Play
---@param hook fun(notice: mw.Notice) sees each notice first
---@return fun(notice: mw.Notice) show
---@return fun(on_notice: fun(notice: mw.Notice)): integer, mw.Notice? run
local function prepare(flags, session, hook)
  local early = {}
  local front, farewell ---@type mw.Front?, mw.Notice?
  local function show(notice)
    hook(notice)
    if notice.type == "closed" then
      local expected = notice.reason == "quit" or notice.reason == "stopped"
      farewell = notice.reason ~= "quit" and not (expected and flags.command == "host") and notice or nil
      loop.stop(expected and 0 or 1)
    end
    if front then
      front.notice(notice)
    else
      early[#early + 1] = notice
    end
  end
  return show,
    function(on_notice)
      loop.add(session.node, on_notice)
      front = require(flags.headless and "moonwire.program.cli.headless" or "moonwire.program.terminal")(session)
      for _, notice in ipairs(early) do
        front.notice(notice)
      end
      local ok, result = pcall(loop.run)
      front.close()
      if not ok then error(result, 0) end
      return result, farewell
    end
end

---@param exit_code integer
---@param farewell mw.Notice?
---@return integer exit_code
local function part(exit_code, farewell)
  if farewell then log.farewell(farewell.text) end
  return exit_code
end

---@param node mw.CoreNode
---@param line string
local function type_line(node, line)
  if text.trim(line) == "/quit" then
    loop.stop(0)
  else
    node:call("line", line)
  end
end

---@param flags table the command line
---@return integer exit_code
---@return mw.Notice? farewell with `has_played`
local function join_once(flags)
  local folder, cache = home.folders(flags)
  local target, servers = flags.target, folder .. "/known_servers"
  local address = not target.key and invite.write(target):lower() -- an invite has the key, and needs no memory of it
  local secret = keys.secret(folder .. "/player.key")
  local known, line_number
  if address then
    known, line_number = keys.known_server(servers, address)
  end
  keys.make_folder(cache)

  local has_joined, has_played, password = false, false, flags.password
  ---@param to mw.Target? another server, which the password is not for
  local function connect(to)
    local more = { secret = secret, cache = cache, database = folder .. "/store.db", dir = flags.mods, moves = true }
    more.password, more.server_key = not to and password or nil, known and text.unhex(known)
    return (start_client(flags, invite.apply(to or has_joined and home.without_old_pass(target) or target, more)))
  end
  local session = { node = connect(), title = address or invite.describe(target) }
  function session.type_line(line) type_line(session.node, line) end
  local show, run
  show, run = prepare(flags, session, function(notice)
    if notice.type == "connected" and address and not known then
      keys.remember_server(servers, address, notice.key)
      known, line_number = keys.known_server(servers, address)
    end
    if notice.type == "connected" and notice.route then session.title = ROUTES[notice.route] end
    if notice.type == "closed" then
      notice.has_played, session.title = has_played, address or invite.describe(target)
    end
    if notice.type == "ready" and not has_joined then
      has_joined, has_played = true, true
      local ok, problem = pcall(home.remember, folder, target, notice.server or "")
      if not ok then show { type = "link", text = "This server cannot be added to the recent ones: " .. problem } end
    end
    if notice.type == "closed" and notice.reason == "key" and address then
      local advice = "%s\nremembered: %s\npresented:  %s\nIf its operator confirms the new key, delete line %d of %s."
      notice.text = advice:format(notice.text, known, notice.key, line_number, servers)
    end
  end)
  local function settle_at(new)
    target, address, has_joined, password, session.title = new, false, false, nil, invite.describe(new)
  end
  session.on_notice =
    travel(session, connect, settle_at, flags.no_reconnect and show or reconnect(session, connect, show))
  return run(session.on_notice)
end

--- At a terminal, a refusal leads to the question for a password, or back to the list that the player came from.
--- A password is for one server: the one that the command names, or the first that is picked.
---@param flags table the command line
---@return integer exit_code
function play.join(flags)
  local from_list, problem = not flags.target, nil
  if from_list and (flags.headless or uv.guess_handle(0) ~= "tty") then
    error('give an address or an invite; "moonwire find" lists servers', 0)
  end
  require_terminal(flags)
  if not from_list then flags.password = flags.password or os.getenv "MOONWIRE_PASSWORD" end
  if flags.headless then return part(join_once(flags)) end
  local choose = require "moonwire.program.cli.choose"
  while flags.target or choose.server(flags, problem) do
    if flags.command == "host" then return play.host(flags) end
    local ok, code, farewell = pcall(join_once, flags)
    if not ok and not from_list then error(code, 0) end
    if not ok then farewell = { type = "closed", text = tostring(code) } end
    if not farewell or farewell.has_played then return part(code, farewell) end
    loop.reset()
    local is_locked = farewell.reason == "password" or farewell.reason == "invite"
    if not (is_locked and choose.password(flags, farewell.text)) then
      if not from_list or loop.is_stopping() then return part(1, farewell) end
      flags.target, flags.password, problem = nil, nil, farewell.text
    end
  end
  return 0
end

--- The invite has a line to itself, to be copied whole.
---@param server mw.CoreNode
---@param show fun(notice: mw.Notice)
local function show_invite(server, show)
  local data = server:call("ctl", { "invite" }, "the host", true).data
  local more = data.remarks[1] and " (" .. table.concat(data.remarks, "; ") .. ")" or ""
  show { type = "chat", text = ('The invite, for "moonwire join"%s:'):format(more), style = "grey" }
  show { type = "chat", text = data.invite, style = "cyan" }
end

--- The host's key lives with the server's unless --home is given, so a plain `join` on this machine is a second player.
---@param flags table the command line
---@return integer exit_code
function play.host(flags)
  require_terminal(flags)
  local settings = config.resolve(flags)
  local folder = flags.home or settings.data
  log.format = settings.log
  local node, key = start_client(flags, {
    secret = keys.secret(folder .. "/player.key"),
    database = folder .. "/store.db",
    dir = uv.fs_stat(settings.mods) and settings.mods or config.shipped_mods(),
    only = settings.load[1] and settings.load,
    budget_ms = settings.budget,
    memory_mib = settings.memory,
  })
  local session = { node = node }
  local show, run = prepare(flags, session, function() end)
  local server, address, operate = start_server(flags, settings, show)
  server:call("host", key)
  core.pair(server, node)

  session.title = address and "hosting on " .. address or "offline"
  function session.type_line(line)
    local words = text.words(line)
    if table.remove(words, 1) ~= "/ctl" then return type_line(node, line) end
    operate(words, "the host", function(result)
      for row in table.concat({ result.text, table.unpack(result.data.remarks or {}) }, "\n"):gmatch "[^\n]+" do
        show { type = "chat", text = row, style = result.ok and "dim" or "red" }
      end
    end)
  end
  if address then show_invite(server, show) end
  return part(run(show))
end

return play
