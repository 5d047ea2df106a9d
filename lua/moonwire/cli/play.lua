--- `join` and `host`: a client node with a screen, or without one.
local config = require "moonwire.cli.config"
local core = require "moonwire.core"
local keys = require "moonwire.cli.keys"
local log = require "moonwire.cli.log"
local loop = require "moonwire.cli.loop"
local reconnect = require "moonwire.cli.reconnect"
local start_server = require "moonwire.cli.server"
local text = require "moonwire.text"
local uv = require "luv"

---@class mw.Play what a front needs
---@field node mw.CoreNode
---@field title string
---@field type_line fun(line: string)

---@class mw.Front
---@field notice fun(notice: mw.Notice)
---@field close fun()

local play = {}

---@param variable string
---@param fallback string within the user's home
---@return string
local function xdg_folder(variable, fallback)
  local base = os.getenv(variable)
  return (base and base:find "^/" and base or uv.os_homedir() .. "/" .. fallback) .. "/moonwire"
end

---@param options table
local function require_terminal(options)
  if options.headless or (uv.guess_handle(0) == "tty" and uv.guess_handle(1) == "tty") then return end
  error("this is not a terminal; add --headless to play without a screen", 0)
end

---@param options table
---@param more table
---@return mw.CoreNode
---@return string key
local function start_client(options, more)
  more.name = options.name or os.getenv "USER" or "Player"
  more.budget_ms, more.memory_mib = more.budget_ms or options.budget, more.memory_mib or options.memory
  more.any_name, more.trace = not options.name, options.trace
  more.scripts, more.download = not options.no_scripts, not options.no_download
  local node = core.node()
  return node, node:call("join", more).key
end

--- Notices are kept until `run` opens the front; it returns when the connection ends.
---@param options table
---@param session mw.Play
---@param hook fun(notice: mw.Notice) sees each notice first
---@return fun(notice: mw.Notice) show
---@return fun(on_notice: fun(notice: mw.Notice)): integer run
local function prepare(options, session, hook)
  local early = {}
  local front, farewell ---@type mw.Front?, string?
  local function show(notice)
    hook(notice)
    if notice.type == "closed" then
      local expected = notice.reason == "quit" or notice.reason == "stopped"
      farewell = notice.reason ~= "quit" and not (expected and options.command == "host") and notice.text or nil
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
      front = require(options.headless and "moonwire.cli.headless" or "moonwire.ui")(session)
      for _, notice in ipairs(early) do
        front.notice(notice)
      end
      local ok, result = pcall(loop.run)
      front.close()
      if not ok then error(result, 0) end
      if farewell then io.stderr:write("moonwire: ", text.clean_lines(farewell), "\n") end
      return result
    end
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

---@param options table the command line
---@return integer exit_code
function play.join(options)
  require_terminal(options)
  local home = options.home or xdg_folder("XDG_DATA_HOME", ".local/share")
  local cache = options.home and home .. "/cache" or xdg_folder("XDG_CACHE_HOME", ".cache")
  local host, port = options.address.host, options.address.port
  local address, servers = ("%s:%d"):format(host:lower(), port), home .. "/known_servers"
  local secret = keys.secret(home .. "/player.key")
  local known, line_number = keys.known_server(servers, address)
  keys.make_folder(cache)

  local function connect()
    return (
      start_client(options, {
        host = host,
        port = port,
        secret = secret,
        password = options.password or os.getenv "MOONWIRE_PASSWORD",
        server_key = known and text.unhex(known),
        cache = cache,
        database = home .. "/store.db",
        dir = options.mods,
      })
    )
  end
  local session = { node = connect(), title = address }
  function session.type_line(line) type_line(session.node, line) end
  local show, run = prepare(options, session, function(notice)
    if notice.type == "connected" and not known then
      keys.remember_server(servers, address, notice.key)
      known, line_number = keys.known_server(servers, address)
    end
    if notice.type == "closed" and notice.reason == "key" then
      local advice = "%s\nremembered: %s\npresented:  %s\nIf its operator confirms the new key, delete line %d of %s."
      notice.text = advice:format(notice.text, known, notice.key, line_number, servers)
    end
  end)
  return run(options.no_reconnect and show or reconnect(session, connect, show))
end

--- The host's key lives with the server's unless --home is given, so a plain `join` on this machine is a second player.
---@param options table the command line
---@return integer exit_code
function play.host(options)
  require_terminal(options)
  local chosen = config.resolve(options)
  local home = options.home or chosen.data
  log.format = chosen.log
  local node, key = start_client(options, {
    secret = keys.secret(home .. "/player.key"),
    database = home .. "/store.db",
    dir = uv.fs_stat(chosen.mods) and chosen.mods or config.shipped_mods(),
    only = chosen.load[1] and chosen.load,
    budget_ms = chosen.budget,
    memory_mib = chosen.memory,
  })
  local session = { node = node }
  local show, run = prepare(options, session, function() end)
  local server, address, operate = start_server(options, chosen, show)
  server:call("host", key)
  core.pair(server, node)

  session.title = address and "hosting on " .. address or "offline"
  function session.type_line(line)
    local words = text.words(line)
    if table.remove(words, 1) ~= "/ctl" then return type_line(node, line) end
    operate(words, "the host", function(result)
      for row in result.text:gmatch "[^\n]+" do
        show { type = "chat", text = row, style = result.ok and "dim" or "red" }
      end
    end)
  end
  return run(show)
end

return play
